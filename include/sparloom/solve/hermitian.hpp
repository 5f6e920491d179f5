#pragma once

#include <cmath>
#include <limits>

#include <sparloom/matrix/setup_matrix.hpp>

namespace sparloom {

/// An estimate of ‖A − Aᴴ‖ / ‖A‖, with every row and column scaled to one size, from products
/// with hashed vectors. `diagnose` compares entry by entry instead.
///
/// Collective. Throws `error` unless A is square with the same owners for x and y. Borrows nothing.
template <Scalar T>
double asymmetry(const setup_matrix<T>& a);

/// Whether A equals its conjugate transpose up to rounding: its `asymmetry` is below √ε. A matrix
/// that is not square does not.
///
/// Collective. Throws `error` if x and y of a square matrix have different owners. Borrows nothing.
template <Scalar T>
bool is_hermitian(const basic_matrix<T>& a) {
  return a.rows() == a.cols() &&
         asymmetry<T>(a) < std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
}

}  // namespace sparloom
