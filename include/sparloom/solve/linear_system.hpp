#pragma once

// `identity`.

#include <sparloom/solve/any_operator.hpp>
