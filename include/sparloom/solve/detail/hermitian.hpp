#pragma once

#include <algorithm>

#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>
#include <sparloom/solve/detail/smoother.hpp>
#include <sparloom/solve/hermitian.hpp>

namespace sparloom {

template <Scalar T>
double asymmetry(const setup_matrix<T>& a) {
  return detail::agree(a.team(), [&] {
    detail::check_square_owners(a, "a test of symmetry");
    // Rows are weighed by their l1 norms, because the diagonal may be zero.
    const auto sums = a.l1_norms();
    const auto largest = static_cast<real_t<T>>(
        detail::max_all(a.team(), sums.empty() ? 0 : std::ranges::max(sums)));
    detail::buffer<T> weights(sums.size());
    std::ranges::transform(sums, weights.begin(),
                           [&](auto sum) { return sum == 0 ? largest : sum; });
    return detail::asymmetry_of<T>(a, weights);
  });
}

}  // namespace sparloom
