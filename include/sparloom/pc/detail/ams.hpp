#pragma once

// The definition of `pc::ams`. Between two smoothing steps it adds Σ P (PᴴAP)⁻¹ Pᴴ r, where P is
// the gradient G and each component Π of the interpolation from nodal vector fields.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/comm/check_options.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/solve/detail/hermitian.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

namespace sparloom {
namespace detail {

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

/// Collective. GᴴAG. The curl cancels in it and leaves its rounding error, which is not Hermitian.
template <Scalar T>
setup_matrix<T> on_gradients(const setup_matrix<T>& a, const setup_matrix<T>& g) {
  setup_matrix<T> nodal = a.galerkin(g);
  const double rounding = std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
  if (asymmetry(nodal) < rounding / 100 || asymmetry(a) >= rounding) return nodal;
  const std::vector<T> half(nodal.local_rows(), T{0.5});
  return nodal.plus(nodal.adjoint()).scaled(half, {});
}

/// x += P (PᴴAP)⁻¹ Pᴴ r
template <Scalar T>
struct auxiliary_space {
  basic_matrix<T> p;
  basic_matrix<T> restriction;
  any_operator<T> inverse;
  buffer<T> b;
  buffer<T> x;
};

/// Collective. Adds that of P to the `spaces`. Where β = 0, A annihilates gradients, and `nodal` =
/// PᴴAP is rounding error beside the scale Σₑ |pₑᵥ|² |aₑₑ|. Those vertices are left out, and a
/// shift of that size keeps the rest definite around floating conductors. A `least_shift`
/// bounds how far the space magnifies the rounding of a residual along those gradients.
template <Scalar T>
void add_auxiliary_space(const setup_matrix<T>& a, setup_matrix<T> p, setup_matrix<T> nodal,
                         const factory<T>& solver, double least_shift,
                         std::vector<auxiliary_space<T>>& spaces) {
  setup_matrix<T> restriction = p.adjoint();
  const std::vector<T> d = restriction.with_ghosts(a.diagonal());
  const buffer<T> scale = vector_space(nodal).of([&](local_index v) {
    const sparse_row<T> row = restriction.row(v);
    T sum{};
    for (std::size_t k = 0; k < row.size(); ++k)
      sum += std::norm(row.values[k]) * d[row.columns[k]];
    return sum;
  });

  // A diagonal entry of the wrong sign shows the error of data with few digits.
  double noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  const auto relative = [&](local_index v) {
    return scale[v] == T{} ? T{} : nodal.diagonal()[v] / scale[v];
  };
  for (local_index v = 0; v < nodal.local_rows(); ++v) {
    const double wrong = -std::real(relative(v));
    if (wrong < 1e-6) noise = std::max(noise, wrong);
  }
  noise = max_over_ranks(a.team(), noise);

  const int threads = a.team().threads();
  const row_subset kept(nodal.local_rows(), threads,
                        [&](local_index v) { return std::abs(relative(v)) > 8 * noise; });
  const global_index count = sum_over_ranks(a.team(), kept.rows().size());
  if (count == 0) return;
  const buffer<T> shift = vector_space(nodal).of([&](local_index v) {
    return static_cast<real_t<T>>(std::max(noise, least_shift)) * scale[v];
  });
  nodal = nodal.plus(nodal.with_rows(diagonal_rows<T>(nodal, shift)));
  if (count < nodal.rows()) {
    const row_subset edges(a.local_rows(), threads, [](local_index) { return true; });
    p = p.submatrix(edges.rows(), kept.rows());
    restriction = restriction.submatrix(kept.rows(), edges.rows());
    nodal = nodal.submatrix(kept.rows(), kept.rows());
  }
  // Not coloured: where β = 0, many vectors have less energy than a product in float rounds away.
  const bool hermitian = matrix_analysis(nodal).hermitian();
  const factory<T> cycle = pc::amg<T>{
      {.smoother = hermitian ? amg_smoother::chebyshev : amg_smoother::automatic, .block_size = 1}};
  const vector_space<T> space(nodal);
  spaces.push_back({p.matrix(), restriction.matrix(), built(solver ? solver : cycle, nodal),
                    space.zeros(), space.zeros()});
}

/// Collective. The corrections from the `spaces`, between two steps of the `smoother`.
template <Scalar T>
any_operator<T> auxiliary_space_cycle(const setup_matrix<T>& a, const any_smoother<T>& smoother,
                                      std::vector<auxiliary_space<T>> spaces) {
  operator_traits traits;
  for (const auto& space : spaces) traits = joint_traits(true, {traits, space.inverse.traits()});
  const vector_space<T> edges(a);
  auto cycle = [smoother, edges, product = a.matrix(), spaces = std::move(spaces),
                residual = edges.zeros(),
                correction = edges.zeros()](std::span<const T> r, std::span<T> z) mutable {
    smoother.pre(r.data(), z.data());
    product.apply(z, residual, unchecked);
    edges.update(1, r, -1, residual);
    for (auxiliary_space<T>& space : spaces) {
      space.restriction.apply(residual, space.b, unchecked);
      space.inverse.apply(space.b, space.x, unchecked);
      space.p.apply(space.x, correction, unchecked);
      edges.update(1, correction, 1, z);
    }
    smoother.post(r.data(), z.data());
  };
  return {a.team(), a.local_rows(), std::move(cycle), traits};
}

}  // namespace detail

template <Scalar T>
any_operator<T> pc::ams<T>::build(const setup_matrix<T>& a, const setup_context<T>& context) const {
  return collectively(a.team(), [&] {
    check_options(a.team(), *this);
    detail::check_square_owners(a, "AMS");
    const setup_matrix<T> g = detail::gradient_of(a, context.gradient);
    const dense_rows<T> extents = detail::edge_vectors(g, context.coordinates);
    const any_smoother<T> smoother(
        a, chebyshev{degree, std::clamp(0.8 / (degree * degree), 0.02, 0.3)});
    std::vector<detail::auxiliary_space<T>> spaces;
    detail::add_auxiliary_space(a, g, detail::on_gradients(a, g), gradient_space, 0, spaces);
    for (int d = 0; d < extents.cols; ++d) {
      const setup_matrix<T> pi = detail::nodal_interpolation(g, extents, d);
      // What has less energy than this shift is a gradient, which has its own space.
      detail::add_auxiliary_space(a, pi, a.galerkin(pi), vector_space, 1e-11, spaces);
    }
    return detail::auxiliary_space_cycle(a, smoother, std::move(spaces));
  });
}

}  // namespace sparloom
