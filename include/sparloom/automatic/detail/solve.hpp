#pragma once

// `solve` and `solver`, with every method that they may call.

#include <sparloom/automatic/detail/members.hpp>
#include <sparloom/pc/detail/direct.hpp>
#include <sparloom/pc/detail/registry.hpp>
#include <sparloom/solve/detail/hermitian.hpp>
#include <sparloom/solve/detail/nullspace.hpp>
