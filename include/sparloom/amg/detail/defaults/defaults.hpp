#pragma once

// Choosing what the options leave open, from the matrix alone.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <sparloom/amg/amg.hpp>
#include <sparloom/amg/detail/defaults/measured_strength.hpp>
#include <sparloom/amg/detail/nodal/blocks.hpp>
#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/solve/detail/smoother.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom::detail {

/// Collective. The factor that centres the matrices in float's range, if they fit it and the
/// smoother and the storage have a form for it.
template <Scalar T>
std::optional<real_t<T>> single_precision_scale(const setup_matrix<T>& a, const amg_parts<T>& parts,
                                                amg_precision precision) {
  if (std::is_same_v<real_t<T>, float> || precision == amg_precision::full) return {};
  const bool asked = precision == amg_precision::single;
  if (!asked && !state_of(a).format.store_single) return {};
  const bool lacks_form =
      !parts.single_smoother.prepare && (parts.smoother.prepare || parts.smoothing_step);
  double least = std::numeric_limits<double>::max();
  double most = 0;
  const auto range_in = [=, d = a.diagonal()](local_index i, local_index end) {
    std::pair found(least, most);
    for (; i < end; ++i) {
      const double size = std::abs(d[i]);
      found = {std::min(found.first, size > 0 ? size : least), std::max(found.second, size)};
    }
    return found;
  };
  for (const auto& [low, high] : of_ranges(a.local_rows(), a.team().threads(), range_in)) {
    least = std::min(least, low);
    most = std::max(most, high);
  }
  const reduction_payload range = checked_reduce(
      a.team(),
      {.least = {to_key(least)}, .greatest = {to_key(most)}, .counts = {lacks_form ? 1 : 0}});
  if (range.counts[0] > 0) {
    if (asked) fail("precision is single, but the smoother has no form for float");
    return {};
  }
  least = from_key(range.least[0]);
  most = from_key(range.greatest[0]);
  constexpr double widest_range = 1e24;
  if (most / least > widest_range) {
    if (!asked) return {};
    fail("the diagonal runs from ", least, " to ", most, ", too wide a range for single precision");
  }
  return normaliser<real_t<T>>(std::sqrt(least) * std::sqrt(most));
}

/// Collective. A real symmetric problem that one sweep of Gauss-Seidel can smooth gets levels in
/// their own form, unless the caller asks for something else.
template <Scalar T>
level_form chosen_form(const setup_matrix<T>& a, const near_nullspace<T>& unknowns,
                       const amg_parts<T>& given, const amg_options& o) {
  using enum level_form;
  if (!std::is_same_v<T, double> || !given.all_built_in || o.family == amg_family::classical ||
      o.sweeps || o.smoother != amg_smoother::automatic || o.sparsify != amg_sparsify::none ||
      (o.precision != amg_precision::single && !state_of(a).format.store_single))
    return general;
  const matrix_analysis analysis(a);
  if (unknowns.block_size > 1 || unknowns.modes.cols > 0) {
    // Only one triangle is read, so any asymmetry would give the modes energy.
    const bool has_kernels = with_block_sizes(unknowns, [](auto /*side*/, auto /*modes*/) {});
    return has_kernels && analysis.asymmetry() < 1e-12 ? nodal : general;
  }
  const bool smooths =
      analysis.hermitian() && (o.max_levels == 1 || !analysis.rows().positive_off_diagonals() ||
                               analysis.rows().smooth_constant());
  return smooths ? coloured : general;
}

/// Local. Degree 2 on [0.2, 1] · λmax, or 3 for aggressive aggregates. With positive
/// off-diagonals, no near-nullspace, and nonzero row sums or blocks, degree 4 on [0.05, 1] · λmax
/// instead.
template <Scalar T>
chebyshev chosen_chebyshev(const level<T>& finest, row_statistics rows, const amg_options& o,
                           bool aggressive) {
  const bool has_modes = finest.unknowns.modes.cols > finest.unknowns.block_size;
  const bool hard = rows.positive_off_diagonals() && !has_modes &&
                    (!rows.smooth_constant() || finest.unknowns.block_size > 1);
  const int degree = o.sweeps.value_or(hard ? 4 : 2 + static_cast<int>(aggressive));
  return {degree, std::clamp(0.8 / (1.0 * degree * degree), 0.02, 0.3)};
}

/// Collective. Whether the smoother amplifies some error: on A e = 0 from hashed values, one of
/// three sweeps makes ‖e‖ grow by more than 5%.
template <Scalar L>
bool diverges(const basic_matrix<L>& a, const any_smoother<L>& smoother,
              std::span<const L> diagonal) {
  const any_team& team = a.team();
  vector_loops loops(a.local_rows(), team.threads());
  const buffer<L> zero = loops.make<L>();
  buffer<L> error(a.local_rows());
  loops.for_each([e = error.data(), d = diagonal.data(),
                  first = a.row_owners().begin(team.rank())](entry_index i) {
    e[i] = d[i] == L{} ? 0 : static_cast<real_t<L>>(uniform(first + i) - 0.5);
  });
  double before = sum_all(team, loops.dot(error.data(), error.data()));
  for (int sweep = 0; sweep < 3; ++sweep) {
    smoother.post(zero.data(), error.data());
    const double after = sum_all(team, loops.dot(error.data(), error.data()));
    if (!is_finite(after) || after > 1.1 * std::exchange(before, after)) return true;
  }
  return false;
}

/// Collective. Chebyshev is the fastest and does not depend on ranks or threads, but it needs a
/// nearly real spectrum. A nonsymmetric level gets l1-Jacobi if its smoother `diverges`.
template <Scalar T>
void choose_smoother(amg_parts<T>& parts, const level<T>& finest, row_statistics rows,
                     const amg_options& o, bool aggressive) {
  amg_smoother kind = o.smoother;
  if (kind == amg_smoother::automatic) {
    kind = matrix_analysis(finest.matrix).convective() ? amg_smoother::symmetric_gauss_seidel
                                                       : amg_smoother::chebyshev;
    parts.guarded = !finest.hermitian;
  }
  const int sweeps = o.sweeps.value_or(1);
  const auto take = [&](const auto& smoother, const char* name) {
    parts.smoothed_by(smoother, text(name, ", ", sweeps, sweeps == 1 ? " sweep" : " sweeps"));
  };
  switch (kind) {
    case amg_smoother::jacobi: return take(jacobi{sweeps}, "Jacobi");
    case amg_smoother::l1_jacobi: return take(l1_jacobi{sweeps}, "l1-Jacobi");
    case amg_smoother::gauss_seidel:
      return take(gauss_seidel{sweep::forward, sweeps}, "l1 Gauss-Seidel");
    case amg_smoother::symmetric_gauss_seidel:
      return take(gauss_seidel{sweep::symmetric, sweeps}, "symmetric l1 Gauss-Seidel");
    default: break;
  }
  const chebyshev polynomial = chosen_chebyshev(finest, rows, o, aggressive);
  parts.smoothed_by(polynomial, text("Chebyshev, degree ", polynomial.degree));
}

/// Collective. Aggregation is the cheaper family, and the one that can use blocks and modes.
/// Classical interpolation follows the direction of flow.
template <Scalar T>
amg_parts<T> completed(amg_parts<T> parts, const level<T>& finest, const amg_options& o) {
  const matrix_analysis analysis(finest.matrix);
  const row_statistics rows = analysis.rows();
  const int modes = finest.unknowns.modes.cols;
  const bool follows_flow = analysis.convective() && modes == 0;
  const bool aggressive = !follows_flow && o.family != amg_family::classical && !parts.coarsen &&
                          (modes == 0 || modes > finest.unknowns.block_size) &&
                          o.smoother == amg_smoother::automatic && !parts.smoother.prepare &&
                          analysis.sparse_in_3d(std::max(modes, 1));
  if (!parts.coarsen) {
    const double threshold = o.strength.value_or(classical<>{}.strength);
    if (o.family == amg_family::aggregation ||
        (o.family == amg_family::automatic && !follows_flow)) {
      parts.coarsened_by(
          aggregation{o.strength ? threshold : measured_strength(finest, rows), aggressive});
    } else if (o.splitting == amg_splitting::hmis) {
      parts.coarsened_by(classical<hmis>{threshold, o.aggressive_levels, o.truncation});
    } else {
      parts.coarsened_by(classical<pmis>{threshold, o.aggressive_levels, o.truncation});
    }
  }
  if (!parts.smoother.prepare && !parts.smoothing_step)
    choose_smoother(parts, finest, rows, o, aggressive);
  return parts;
}

/// Collective.
template <Scalar T>
void require_same_method(const any_team& team, const amg_parts<T>& parts) {
  const std::string mine = text(parts.coarsening_name, "; ", parts.smoother_name,
                                parts.coarse ? "; a coarse solver" : "");
  const std::uint64_t code = std::hash<std::string>{}(mine) >> 1U;
  if (same_on_all_ranks(team, hash(code) + parts.smoother.type)) return;
  if (max_all(team, code) != static_cast<std::int64_t>(code)) {
    fail("the ranks disagree on the AMG method; rank ", team.rank(), " has ", mine);
  }
  require_same_smoother(team, parts.smoother.type);
}

}  // namespace sparloom::detail
