#pragma once

// `registry`, with every preconditioner that it names.

#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/pc/inner_solve.hpp>
#include <sparloom/pc/registry/members.hpp>
#include <sparloom/pc/relaxation.hpp>
