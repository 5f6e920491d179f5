#pragma once

// The definition of `pc::ams`. Between two smoothing steps it adds Σ P (PᴴAP)⁻¹ Pᴴ r, where P is
// the gradient G and each component Π of the interpolation from nodal vector fields.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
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

/// Collective. Σₑ |pₑᵥ|² aₑₑ for each vertex, given Pᴴ.
template <Scalar T>
buffer<T> diagonal_scale(const setup_matrix<T>& a, const setup_matrix<T>& restriction) {
  const std::vector<T> d = restriction.with_ghosts(a.diagonal());
  return vector_space(restriction).of([&](local_index v) {
    const sparse_row<T> row = restriction.row(v);
    T sum{};
    for (std::size_t k = 0; k < row.size(); ++k)
      sum += std::norm(row.values[k]) * d[row.columns[k]];
    return sum;
  });
}

/// Collective. For a wave, A = K − k²M, and `nodal` = GᴴAG shows k²M. The cycle is then that of
/// K − k²M + (1 ± i) k²M, damped the way that A is; or in real numbers, that of K + k²M.
template <Scalar T>
std::optional<setup_matrix<T>> shifted_wave(const setup_matrix<T>& a, const setup_matrix<T>& g,
                                            const setup_matrix<T>& nodal) {
  const setup_matrix<T> restriction = g.adjoint();
  const buffer<T> scale = diagonal_scale(a, restriction);
  std::vector<double> mass(scale.size());  // over the diagonal of A
  double damping = 0;
  global_index negative = 0;
  for (std::size_t v = 0; v < scale.size(); ++v) {
    const T relative = scale[v] == T{} ? T{} : nodal.diagonal()[v] / std::real(scale[v]);
    if (std::real(relative) > -1e-6) continue;
    mass[v] = -std::real(relative);
    damping += std::imag(relative);
    ++negative;
  }
  if (sum_over_ranks(a.team(), negative) == 0) return std::nullopt;
  T factor = 2;
  if constexpr (is_complex<T>) factor = {1, sum_over_ranks(a.team(), damping) > 0 ? 1.F : -1.F};
  mass = g.with_ghosts(mass);
  const buffer<T> shift = vector_space(a).of([&](local_index e) {
    double most = 0;
    for (const local_index v : g.row(e).columns) most = std::max(most, mass[v]);
    return factor * static_cast<real_t<T>>(most * std::real(a.diagonal()[e]));
  });
  return plus_diagonal(a, shift);
}

/// Collective. Adds P (PᴴAP)⁻¹ Pᴴ to the `spaces`. Where β = 0, A annihilates gradients, and
/// `nodal` = PᴴAP is rounding error beside the scale Σₑ |pₑᵥ|² |aₑₑ|. Those vertices are left out,
/// and a shift of that size keeps the rest definite around floating conductors. A `least_shift`
/// bounds how far the space magnifies the rounding of a residual along those gradients.
template <Scalar T>
void add_auxiliary_space(const setup_matrix<T>& a, setup_matrix<T> p, setup_matrix<T> nodal,
                         const factory<T>& solver, double least_shift,
                         std::vector<any_operator<T>>& spaces) {
  setup_matrix<T> restriction = p.adjoint();
  const buffer<T> scale = diagonal_scale(a, restriction);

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
  nodal = plus_diagonal(nodal, shift);
  if (count < nodal.rows()) {
    const row_subset edges(a.local_rows(), threads, [](local_index) { return true; });
    p = p.submatrix(edges.rows(), kept.rows());
    restriction = restriction.submatrix(kept.rows(), edges.rows());
    nodal = nodal.submatrix(kept.rows(), kept.rows());
  }
  // Not coloured: where β = 0, many vectors have less energy than a product in float rounds away.
  const bool hermitian = matrix_analysis(nodal).hermitian();
  pc::amg<T> usual{
      {.smoother = hermitian ? amg_smoother::chebyshev : amg_smoother::automatic, .block_size = 1}};
  // G annihilates the constant, and Π takes it to a gradient, so no smoother vector need be sought.
  if (hermitian) usual.options.near_nullspace = {1, std::vector<double>(nodal.local_rows(), 1)};
  const factory<T> cycle = usual;
  const any_operator<T> inverse = built(solver ? solver : cycle, nodal);
  spaces.push_back(chained<T>({restriction.matrix(), inverse, p.matrix()}, true));
}

/// Local. The corrections from the `spaces`, between two steps of the `smoother`.
template <Scalar T>
any_operator<T> auxiliary_space_cycle(const basic_matrix<T>& a, const any_smoother<T>& smoother,
                                      const std::vector<any_operator<T>>& spaces) {
  operator_traits traits;
  for (const any_operator<T>& space : spaces) traits = joint_traits(true, {traits, space.traits()});
  const local_index n = a.local_rows();
  auto cycle = [=, edges = vector_kernels<T>(n, a.team().threads()), residual = buffer<T>(n),
                correction = buffer<T>(n)](const T* r, T* z) mutable {
    constexpr real_t<T> one = 1;
    smoother.pre(r, z);
    engine_of(a).multiply(z, residual.data(), {.omega = -1, .b = r});
    for (const any_operator<T>& space : spaces) {
      space.apply(residual, correction, unchecked);
      edges.axpby(one, correction.data(), one, z);
    }
    smoother.post(r, z);
  };
  return operator_by<T>(a.team(), n, n, traits, std::move(cycle), [=] {
    std::vector<any_operator<T>> others = spaces;
    for (any_operator<T>& space : others) space = space.adjoint();
    const any_smoother<T> sweeps = smoother.adjoint();
    return auxiliary_space_cycle(a.adjoint(), sweeps, others);
  });
}

}  // namespace detail

template <Scalar T>
any_operator<T> pc::ams<T>::build(const setup_matrix<T>& a, const setup_context<T>& context) const {
  return collectively(a.team(), [&] {
    check_options(a.team(), *this);
    detail::check_square_owners(a, "AMS");
    const setup_matrix<T> g = detail::gradient_of(a, context.gradient);
    const dense_rows<T> extents = detail::edge_vectors(g, context.coordinates);
    setup_matrix<T> nodal = detail::on_gradients(a, g);
    const std::optional<setup_matrix<T>> shifted = detail::shifted_wave(a, g, nodal);
    const setup_matrix<T>& b = shifted ? *shifted : a;
    if (shifted) nodal = detail::on_gradients(b, g);
    const any_smoother<T> smoother(
        b, chebyshev{degree, std::clamp(0.8 / (degree * degree), 0.02, 0.3)});
    std::vector<any_operator<T>> spaces;
    detail::add_auxiliary_space(b, g, std::move(nodal), gradient_space, 0, spaces);
    for (int d = 0; d < extents.cols; ++d) {
      const setup_matrix<T> pi = detail::nodal_interpolation(g, extents, d);
      // What has less energy than this shift is a gradient, which has its own space.
      detail::add_auxiliary_space(b, pi, b.galerkin(pi), vector_space, 1e-11, spaces);
    }
    return detail::auxiliary_space_cycle(b.matrix(), smoother, spaces);
  });
}

}  // namespace sparloom
