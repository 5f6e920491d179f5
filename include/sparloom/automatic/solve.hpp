#pragma once

// `solve` and `solver`, with every method that they may call.

#include <sparloom/automatic/members.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/registry.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/nullspace.hpp>
