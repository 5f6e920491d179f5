#pragma once

// The matrices of AMS: the gradient G, each component Π of the interpolation from nodal vector
// fields, and their Galerkin products.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/solve/detail/hermitian.hpp>

namespace sparloom::detail {

/// Collective. G, checked. The rows of edges with prescribed values are zero.
template <Scalar T>
setup_matrix<T> gradient_of(const setup_matrix<T>& a, const std::optional<csr_rows<T>>& given) {
  if (!on_any_rank(a.team(), given.has_value())) fail("AMS needs the discrete gradient");
  const csr_rows<T> none{max_over_ranks(a.team(), given ? given->cols : 0)};
  check_one_for_each_row(a, given ? given->size() : 0, "rows of the gradient");
  const setup_matrix<T> g = a.with_rows(given ? *given : none);
  buffer<T> free(a.local_rows());
  for (local_index e = 0; e < a.local_rows(); ++e) {
    free[e] = a.l1_norms()[e] > std::abs(a.diagonal()[e]) ? T{1} : T{};
    const auto values = g.row(e).values;
    const auto ends = std::ssize(values) - std::ranges::count(values, T{});
    const T sum = std::accumulate(values.begin(), values.end(), T{});
    if (free[e] == T{} || (ends == 2 && std::abs(sum) <= 1e-6 * g.l1_norms()[e])) continue;
    fail("row ", a.global_column(e), " (counted from 0) of the gradient has ", ends,
         " entries that sum to ", sum, "; an edge needs -1 and 1 at its two vertices");
  }
  return g.scaled(free, {});
}

/// Collective. G x for the coordinates x: each edge's extent in each direction.
template <Scalar T>
dense_rows<T> edge_vectors(const setup_matrix<T>& g, const dense_rows<double>& coordinates) {
  const any_team& team = g.team();
  const auto width = static_cast<int>(max_over_ranks(team, coordinates.cols));
  if (width != 2 && width != 3) fail("AMS needs 2 or 3 coordinates for each vertex, not ", width);
  const global_index vertices =
      sum_over_ranks(team, whole_rows_in(std::ssize(coordinates.values), width, team.rank()));
  if (vertices != g.cols()) {
    fail("the gradient has ", g.cols(), " vertices and the coordinates ", vertices, ", so row ",
         std::min(vertices, g.cols()), " (counted from 0) of the coordinates is ",
         vertices < g.cols() ? "missing" : "extra");
  }
  const std::vector<double> at =
      g.with_ghosts(redistribute(team, coordinates.values, g.column_owners(), width), width);

  const std::size_t w = width;
  dense_rows<T> extents{width, std::vector<T>(w * g.local_rows())};
  for (local_index e = 0; e < g.local_rows(); ++e) {
    const sparse_row<T> row = g.row(e);
    double length = 0;
    for (std::size_t d = 0; d < w; ++d) {
      wide_t<T> extent{};
      for (std::size_t k = 0; k < row.size(); ++k) {
        extent += wide_t<T>(row.values[k]) * at[row.columns[k] * w + d];
      }
      extents.values[e * w + d] = static_cast<T>(extent);
      length += std::abs(extent);
    }
    if (is_finite(length) && (length > 0 || g.l1_norms()[e] == 0)) continue;
    fail("by the coordinates, the edge of row ", g.row_owners().begin(team.rank()) + e,
         " (counted from 0) has the length ", length);
  }
  return extents;
}

/// Collective. Π for direction d: both vertices of an edge weigh half its extent.
template <Scalar T>
setup_matrix<T> nodal_interpolation(const setup_matrix<T>& g, const dense_rows<T>& extents, int d) {
  csr_rows<T> pi{.cols = g.cols(), .owned_cols = g.local_cols()};
  pi.offsets.reserve(g.local_rows() + 1);
  pi.columns.reserve(g.local_nnz());
  pi.values.reserve(g.local_nnz());
  for (local_index e = 0; e < g.local_rows(); ++e) {
    const T half = extents.values[std::size_t{1} * e * extents.cols + d] / real_t<T>{2};
    const sparse_row<T> row = g.row(e);
    for (std::size_t k = 0; k < row.size(); ++k) {
      if (half == T{} || row.values[k] == T{}) continue;
      pi.columns.push_back(g.global_column(row.columns[k]));
      pi.values.push_back(half);
    }
    pi.offsets.push_back(std::ssize(pi.values));
  }
  return g.with_rows(pi);
}

/// An edge's rows of G and Π.
template <Scalar T>
struct edge_weights {
  std::array<local_index, 2> ends{-1, -1};  ///< none if its value is prescribed
  std::array<T, 2> gradient{};
  std::array<T, 3> half{};  ///< of its extent in each direction
};

/// Local. `g` and the `extents` have the ghosts' rows too.
template <Scalar T>
buffer<edge_weights<T>> weights_of_edges(const local_csr<T>& g, const dense_rows<T>& extents,
                                         int threads) {
  buffer<edge_weights<T>> all(g.rows());
  parallel_for(g.rows(), threads, [&](local_index e) {
    g.for_row(e, [&edge = all[e]](local_index v, T value) {
      if (value == T{}) return;
      edge.ends = {v, edge.ends[0]};
      edge.gradient = {value, edge.gradient[0]};
    });
    for (int d = 0; d < extents.cols; ++d)
      all[e].half[d] = extents.values[entry_index{e} * extents.cols + d] / real_t<T>{2};
  });
  return all;
}

/// Collective. GᴴAG and each ΠᴴAΠ side by side, in four columns for each vertex. They have one
/// pattern, so one pass forms them all.
template <Scalar T>
setup_matrix<T> interleaved_products(const setup_matrix<T>& a, const setup_matrix<T>& g,
                                     const dense_rows<T>& extents) {
  const int threads = a.team().threads();
  local_matrix<T> p = state_of(g).a;
  const local_matrix<T> r = adjoint(p, threads);
  append_ghost_rows(a.team(), state_of(a).halo(), state_of(a).a.cols.ghosts, p);
  const buffer<edge_weights<T>> weights = weights_of_edges<T>(
      p.entries, {extents.cols, a.with_ghosts(extents.values, extents.cols)}, threads);
  const auto terms = [at = r.entries.pointers(), in = state_of(a).a.entries.pointers(),
                      edges = weights.data()](local_index v, sparse_accumulator<T>& sums) {
    sparse_accumulator<T> row = sums;  // which then stays in registers
    at.for_row(
        v, [&](local_index e, T gradient) __attribute__((always_inline)) {
          if (gradient == T{}) return;
          std::array<T, 3> half = edges[e].half;
          conjugate_each<T>(half);
          in.for_row(
              e, [&](local_index j, T value) __attribute__((always_inline)) {
                const edge_weights<T>& f = edges[j];
                if (f.ends[0] < 0) return;
                std::array<T, 4> both{times(gradient, f.gradient[0]), times(half[0], f.half[0]),
                                      times(half[1], f.half[1]), times(half[2], f.half[2])};
                row.template add_run<4>(4 * f.ends[0], value, both.data());
                both[0] = times(gradient, f.gradient[1]);
                row.template add_run<4>(4 * f.ends[1], value, both.data());
              });
        });
    sums = row;
  };
  local_matrix<T> partial{r.rows, widened(p.cols, 4)};
  partial.entries =
      build_rows<T>(r.entries.offsets, partial.cols.size(), threads, column_order::sorted, terms);
  return with_same_layout(a, row_distributed(state_of(a).net, std::move(partial)));
}

/// Collective. Those products one by one. The curl cancels in GᴴAG and leaves its rounding error,
/// which is not Hermitian.
template <Scalar T>
std::vector<setup_matrix<T>> nodal_matrices(const setup_matrix<T>& a, const setup_matrix<T>& g,
                                            const dense_rows<T>& extents) {
  const setup_matrix<T> all = interleaved_products(a, g, extents);
  std::vector<local_index> rows(all.local_rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<setup_matrix<T>> nodal;
  for (int space = 0; space <= extents.cols; ++space) {
    std::vector<local_index> columns = rows;
    for (local_index& j : columns) j = 4 * j + space;
    nodal.push_back(all.submatrix(rows, columns));
  }
  const double rounding = std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
  if (asymmetry(nodal[0]) >= rounding / 100 && asymmetry(a) < rounding)
    nodal[0] = nodal[0].plus(nodal[0].adjoint()).scaled(std::vector<T>(rows.size(), T{0.5}), {});
  return nodal;
}

}  // namespace sparloom::detail
