#pragma once

#include <vector>

#include <sparloom/amg/options.hpp>

#include "../shell/context.hpp"

namespace program {

/// Local. Reports what AMG chose, and its levels.
void report_hierarchy(context& run, const sl::amg_report& amg);

/// Local. Adds to those levels what each has cost.
void report_profile(context& run, const sl::amg_profile& profile);

/// Local. Sets the JSON key "levels".
void set_levels(context& run, const std::vector<sl::amg_level>& levels);

}  // namespace program
