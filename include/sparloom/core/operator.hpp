#pragma once

#include <cstddef>
#include <functional>
#include <ranges>
#include <span>
#include <string_view>

#include <sparloom/core/error.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {

/// A rank's entries of a vector, such as a `std::vector` or a `std::span`.
template <class R>
concept Vector = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Scalar<std::ranges::range_value_t<R>>;

/// A linear map on vectors, of which each rank passes the entries that it owns. Matrices and
/// preconditioners are operators, and so is any class with such an `apply`.
///
/// An operator that spans several ranks says so with a member `team()`. If it has `local_rows()`
/// and `local_cols()`, solvers check the lengths of their vectors against them.
template <class O, class T>
concept Operator = Scalar<T> && requires(O& a, std::span<const T> x, std::span<T> y) {
  a.apply(x, y);
};

/// Tells an `apply` that the caller vouches for the vectors' lengths. Checking them on all ranks
/// takes a global reduction, which a solver needs only once.
struct unchecked_t {};
inline constexpr unchecked_t unchecked{};

namespace detail {

inline void check_length(std::size_t length, std::size_t owned, std::string_view name, int rank) {
  if (length != owned) {
    fail(name, " has ", length, " entries on rank ", rank, ", which owns ", owned);
  }
}

template <Scalar T>
void check_distinct(std::span<const T> a, std::span<const T> b, std::string_view names, int rank) {
  const std::less<const T*> before;
  if (!a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
      before(b.data(), a.data() + a.size())) {
    fail(names, " overlap in memory on rank ", rank);
  }
}

/// Local. The checks of y = A x.
template <Scalar T>
void check_product(std::span<const T> x, std::size_t cols, std::span<const T> y, std::size_t rows,
                   int rank) {
  check_length(x.size(), cols, "the input vector", rank);
  check_length(y.size(), rows, "the output vector", rank);
  check_distinct(x, y, "the input and output vectors", rank);
}

}  // namespace detail
}  // namespace sparloom
