#pragma once

// The definition of `pc::ams`. Between two smoothing steps it adds Σ P (PᴴAP)⁻¹ Pᴴ r, where P is
// the gradient G and each component Π of the interpolation from nodal vector fields.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/comm/check_options.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/detail/ams_matrices.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

namespace sparloom {
namespace detail {

/// One P. Where β = 0, A annihilates gradients, and PᴴAP is rounding error beside the `scale`.
template <Scalar T>
struct auxiliary_space {
  /// Collective.
  auxiliary_space(const setup_matrix<T>& a, const setup_matrix<T>& given, setup_matrix<T> product)
      : p(given), restriction(given.adjoint()), nodal(std::move(product)) {
    const std::vector<T> d = restriction.with_ghosts(a.diagonal());
    scale = vector_space(restriction).of([&](local_index v) {
      const sparse_row<T> row = restriction.row(v);
      T sum{};
      for (std::size_t k = 0; k < row.size(); ++k)
        sum += std::norm(row.values[k]) * d[row.columns[k]];
      return sum;
    });
  }

  setup_matrix<T> p;
  setup_matrix<T> restriction;
  setup_matrix<T> nodal;  ///< PᴴAP
  buffer<T> scale{};      ///< Σₑ |pₑᵥ|² aₑₑ
};

/// Collective. Whether β h² / α is at least 10⁻⁷ everywhere. Otherwise many vectors have less
/// energy than a Galerkin product in float rounds away.
template <Scalar T>
bool has_mass(const auxiliary_space<T>& gradients) {
  return vector_space(gradients.nodal).sum([&, d = gradients.nodal.diagonal()](local_index v) {
    return gradients.scale[v] != T{} && std::real(d[v] / gradients.scale[v]) < 1e-7 ? 1 : 0;
  }) == 0;
}

/// Collective. For a wave, A = K − k²M, and GᴴAG shows k²M. The cycle is then that of
/// K − k²M + (1 ± i) k²M, damped the way that A is; or in real numbers, that of K + k²M.
template <Scalar T>
std::optional<setup_matrix<T>> shifted_wave(const setup_matrix<T>& a,
                                            const auxiliary_space<T>& gradients) {
  const setup_matrix<T>& g = gradients.p;
  const buffer<T>& scale = gradients.scale;
  std::vector<double> mass(scale.size());  // over the diagonal of A
  double damping = 0;
  global_index negative = 0;
  for (std::size_t v = 0; v < scale.size(); ++v) {
    const T relative = scale[v] == T{} ? T{} : gradients.nodal.diagonal()[v] / std::real(scale[v]);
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

/// Collective. Adds P (PᴴAP)⁻¹ Pᴴ to the `spaces`. Vertices with only rounding error are left out,
/// and a shift of that size keeps the rest definite around floating conductors. A `least_shift`
/// bounds how far the space magnifies the rounding of a residual along their gradients.
template <Scalar T>
void add_correction(const setup_matrix<T>& a, auxiliary_space<T> space, const factory<T>& solver,
                    bool coloured, double least_shift, std::vector<any_operator<T>>& spaces) {
  setup_matrix<T>& nodal = space.nodal;
  // A diagonal entry of the wrong sign shows the error of data with few digits.
  double noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  const auto relative = [&](local_index v) {
    return space.scale[v] == T{} ? T{} : nodal.diagonal()[v] / space.scale[v];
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
    return static_cast<real_t<T>>(std::max(noise, least_shift)) * space.scale[v];
  });
  nodal = plus_diagonal(nodal, shift);
  if (count < nodal.rows()) {
    const row_subset edges(a.local_rows(), threads, [](local_index) { return true; });
    space.p = space.p.submatrix(edges.rows(), kept.rows());
    space.restriction = space.restriction.submatrix(kept.rows(), edges.rows());
    nodal = nodal.submatrix(kept.rows(), kept.rows());
  }
  // G annihilates the constant, and Π takes it to a gradient, so no smoother vector need be sought.
  pc::amg<T> usual{{.block_size = 1}};
  if (const bool hermitian = matrix_analysis(nodal).hermitian(); hermitian && coloured) {
    usual.options.rescale = false;
  } else if (hermitian) {
    usual.options.smoother = amg_smoother::chebyshev;
    usual.options.near_nullspace = {1, std::vector<double>(nodal.local_rows(), 1)};
  }
  const factory<T> cycle = usual;
  const any_operator<T> inverse = built(solver ? solver : cycle, nodal);
  spaces.push_back(chained<T>({space.restriction.matrix(), inverse, space.p.matrix()}, true));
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
    std::vector<setup_matrix<T>> nodal = detail::nodal_matrices(a, g, extents);
    detail::auxiliary_space<T> gradients(a, g, nodal[0]);
    const std::optional<setup_matrix<T>> shifted = detail::shifted_wave(a, gradients);
    const setup_matrix<T>& b = shifted ? *shifted : a;
    if (shifted) {
      nodal = detail::nodal_matrices(b, g, extents);
      gradients = {b, g, nodal[0]};
    }

    const bool massive = detail::has_mass(gradients);
    const any_smoother<T> smoother(
        b, chebyshev{degree, std::clamp(0.8 / (degree * degree), 0.02, 0.3)});
    std::vector<any_operator<T>> spaces;
    // The gradients keep Chebyshev's stronger cycle, which saves a quarter of the iterations.
    detail::add_correction(b, std::move(gradients), gradient_space, false, 0, spaces);
    for (int d = 0; d < extents.cols; ++d) {
      const setup_matrix<T> pi = detail::nodal_interpolation(g, extents, d);
      // What has less energy than this shift is a gradient, which has its own space.
      detail::add_correction<T>(b, {b, pi, std::move(nodal[d + 1])}, vector_space, massive, 1e-11,
                                spaces);
    }
    return detail::auxiliary_space_cycle(b.matrix(), smoother, spaces);
  });
}

}  // namespace sparloom
