#pragma once

// What the automatic solver would do, or has done. Everything is local.

#include "../shell/context.hpp"

namespace program {

/// The method that would be tried first, and what could slow it.
void report_plan(context& run, const sl::solve_report& plan);

/// The attempts, the status and the advice.
void report_outcome(context& run, const sl::solve_report& result);

}  // namespace program
