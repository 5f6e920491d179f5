#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/solve/result.hpp>
#include <sparloom/spectral/detail/lanczos.hpp>

namespace sparloom {

/// The same on every rank.
struct svd_options {
  /// Converged means that no residual is above this times the largest singular value. By default
  /// 1e-10, or 1e-5 in single precision.
  std::optional<double> tolerance{};
  /// An iteration multiplies one block by A and one by Aᴴ. The limit is checked at each restart.
  int max_iterations = 10000;
};

/// A v = σ u and Aᴴ u = σ v for each value σ, with its columns u of `left` and v of `right`. All
/// but the vectors are the same on every rank.
template <Scalar T>
struct [[nodiscard]] svd_result {
  std::vector<double> values{};  ///< descending, with multiplicity
  std::vector<double> residuals{};  ///< √(‖A v − σ u‖² + ‖Aᴴ u − σ v‖²), computed afresh
  dense_rows<T> left{};             ///< orthonormal columns, with rows owned like those of A
  dense_rows<T> right{};            ///< the same, with rows owned like the columns of A
  sparloom::status status = status::iteration_limit;
  int iterations = 0;

  [[nodiscard]] bool converged() const { return status == status::converged; }
};

namespace detail {

/// Collective. Brings the largest entry near 1 by a power of two, so that squares of lengths stay
/// in range. Returns the exponent that undoes it.
template <Scalar T>
int rescale(const any_team& team, buffer<T>& values) {
  const std::span parts(reinterpret_cast<real_t<T>*>(values.data()),
                        values.size() * (is_complex<T> ? 2 : 1));
  real_t<T> mine = 0;
  for (const real_t<T> part : parts) mine = std::max(mine, std::abs(part));
  const double largest = max_all(team, mine);
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  for (real_t<T>& part : parts) part = std::ldexp(part, -exponent);
  return exponent;
}

}  // namespace detail

/// The `count` largest singular triplets of `a`, by block Lanczos. Values beyond the rank are zero
/// to within the tolerance, and have orthonormal vectors too. It holds two copies of the entries,
/// and about max(11 · count, 50) vectors of each of the two lengths.
///
/// Collective. Throws `error` for a bad option, or a count that is not from 1 to the smaller
/// dimension. Borrows nothing.
template <Scalar T>
svd_result<T> svd(const basic_matrix<T>& a, int count, const svd_options& options = {}) {
  const any_team& team = a.team();
  const double tolerance =
      options.tolerance.value_or(std::same_as<real_t<T>, float> ? 1e-5 : 1e-10);
  return detail::agree(team, [&] {
    if (detail::is_nan(tolerance) || tolerance <= 0)
      detail::fail("the tolerance is ", tolerance, ", not positive");
    if (options.max_iterations < 0) detail::fail("the iteration limit is ", options.max_iterations);
    detail::require_same(team, count, "the number of singular values");
    detail::require_same(team, tolerance, "the tolerance");
    detail::require_same(team, options.max_iterations, "the iteration limit");
    if (const global_index most = std::min(a.rows(), a.cols()); count < 1 || count > most) {
      detail::fail("cannot find ", count, " singular values: a ", a.rows(), " x ", a.cols(),
                   " matrix has ", most, ", and the count must be from 1 to that");
    }

    const detail::engine<T>& held = engine_of(a);
    const bool wide = a.cols() > a.rows();
    detail::local_matrix<T> tall =
        wide ? adjoint(held.to_block(), team.threads()) : held.to_block();
    const int exponent = detail::rescale(team, tall.entries.values);
    detail::block_lanczos<T> lanczos(held, tall, wide ? held.routes().transposed() : held.routes(),
                                     count);
    tall.entries = {};

    const double aim = std::max<double>(tolerance / 2, std::numeric_limits<real_t<T>>::epsilon());
    bool settled = false;
    do {
      const double residual = lanczos.cycle();
      settled = residual <= aim * lanczos.values().front();
    } while (!settled && lanczos.steps() < options.max_iterations);

    svd_result<T> result{.values = lanczos.values(), .iterations = lanczos.steps()};
    result.residuals =
        lanczos.extract(wide ? result.right : result.left, wide ? result.left : result.right);
    if (settled) result.status = status::stagnation;
    if (std::ranges::max(result.residuals) <= tolerance * result.values.front()) {
      result.status = status::converged;
    }
    for (double& value : result.values) value = std::ldexp(value, exponent);
    for (double& residual : result.residuals) residual = std::ldexp(residual, exponent);
    if (!detail::is_finite(result.values.front())) result.status = status::non_finite;
    return result;
  });
}

}  // namespace sparloom
