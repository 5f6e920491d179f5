#pragma once

// From a step of the plan to its preconditioner.

#include <optional>
#include <utility>

#include <sparloom/automatic/detail/plan.hpp>
#include <sparloom/automatic/solve.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/detail/surrogates.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/relaxation.hpp>

namespace sparloom::detail {

constexpr bool is_amg(pc_kind kind) { return kind == pc_kind::amg || kind == pc_kind::flow_amg; }

/// Local. Whether an error in the step's setup is about what the caller gave, and so is the
/// solve's.
template <Scalar T>
bool uses_hints(pc_kind kind, const matrix_profile& a, const solver_options<T>& given) {
  if (kind == pc_kind::field_split || kind == pc_kind::diagonal_split)
    return a.has_fields || given.context.schur;
  return kind == pc_kind::amg || kind == pc_kind::ams || kind == pc_kind::given;
}

/// Collective. For any step but the direct one. Threshold ILU throws after `most_work` products.
/// AMG frees the `rows` as soon as it has read them, if it holds their only handle.
template <Scalar T>
any_operator<T> preconditioner_of(const step& s, setup_matrix<T> rows, const matrix_profile& a,
                                  const solver_options<T>& given, double most_work) {
  const setup_context<T>& context = given.context;
  pc::amg<T> multigrid{given.amg};
  pc::ilu threshold{.drop_tolerance = s.drop_tolerance, .fill = s.fill};
  const auto limit = [&](double cores) -> std::optional<double> {
    if (most_work == infinite_work) return std::nullopt;
    return most_work / a.products(a.nnz) / elimination_entries * cores / a.cores;
  };
  switch (s.kind) {
    case pc_kind::jacobi: return pc::relaxation{l1_jacobi{}}.build(rows);
    case pc_kind::flow_amg: multigrid.options.strength = 0.5; [[fallthrough]];
    case pc_kind::amg:
      // The pipelined recurrences cannot use a float cycle.
      if (s.method == krylov_method::pipelined_cg &&
          given.amg.precision == amg_precision::automatic)
        multigrid.options.precision = amg_precision::full;
      return multigrid.build(std::move(rows), context);
    case pc_kind::wave_amg: return shifted_laplacian(rows, a.wave);
    case pc_kind::penalty_amg: return around_penalties(rows, multigrid, context);
    case pc_kind::ilu: return pc::ilu{.block_size = a.block_size}.build(rows);
    case pc_kind::threshold_ilu:
      threshold.overlap = 1;
      threshold.most_work = limit(a.cores);
      return threshold.build(rows);
    case pc_kind::gathered_ilu:
      threshold.ranks = 1;
      threshold.most_work = limit(1);
      return threshold.build(rows);
    case pc_kind::cpr: return pc::cpr<T>{.block_size = a.block_size}.build(rows, context);
    case pc_kind::field_split: return pc::field_split<T>{}.build(rows, context);
    case pc_kind::diagonal_split:
      return pc::field_split<T>{.kind = pc::split_kind::diagonal}.build(rows, context);
    case pc_kind::ams: return pc::ams<T>{}.build(rows, context);
    case pc_kind::given: return given.preconditioner.build(rows, context);
    default: return {};
  }
}

}  // namespace sparloom::detail
