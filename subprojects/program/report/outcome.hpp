#pragma once

// What the automatic solver would do, or has done. Everything is local.

#include "../shell/context.hpp"

namespace program {

/// The method that would be tried first, and what could slow it.
void report_plan(context& run, const sl::solve_report& plan);

/// The attempts, the status and the advice.
void report_outcome(context& run, const sl::solve_report& result);

/// Local. Reports the `cause`, unless it is empty, and the `remedy` in the terms of the command
/// line.
void report_advice(context& run, std::string_view cause, sl::remedy remedy);

}  // namespace program
