// Precompiled for the program's sources.

#include <fmt/format.h>

#include "../shell/context.hpp"
