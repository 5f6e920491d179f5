#pragma once

// `pc::amg`, with all that it calls.

#include <sparloom/amg/amg.hpp>
#include <sparloom/pc/api/amg.hpp>
