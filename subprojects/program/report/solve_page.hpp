#pragma once

// The page that `solve --report` writes.

#include <string>
#include <vector>

#include "../shell/context.hpp"
#include "charts.hpp"

namespace program {

/// Collective. Writes what `run` has reported of a solve with `a`, and the `history` of its way to
/// `rtol`. Each rank copies its entries once more to draw them. It is compiled for `double` and
/// `complex`.
template <sl::Scalar T>
void write_solve_page(context& run, const std::string& path, const sl::basic_matrix<T>& a,
                      const std::vector<html::residual_at>& history, double rtol);

}  // namespace program
