#pragma once

// `registry`, with every preconditioner that it names.

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/pc/detail/ams.hpp>
#include <sparloom/pc/detail/cpr.hpp>
#include <sparloom/pc/detail/direct.hpp>
#include <sparloom/pc/detail/field_split.hpp>
#include <sparloom/pc/detail/ilu.hpp>
#include <sparloom/pc/detail/registry/members.hpp>
