#pragma once

// `registry`, with every preconditioner that it names.

#include <sparloom/amg/amg.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/pc/registry/members.hpp>
