#pragma once

#include <sparloom/matrix/matrix.hpp>
#include <sparloom/mpi/api/compositions.hpp>
