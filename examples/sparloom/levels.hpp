#pragma once

#include <vector>

#include <sparloom/amg/options.hpp>

#include "context.hpp"

namespace program {

/// Local. Reports what AMG chose, and shows the table of its levels.
void report_hierarchy(context& run, const sl::amg_report& amg);

/// Local. Sets the JSON key "levels".
void set_levels(context& run, const std::vector<sl::amg_level>& levels);

}  // namespace program
