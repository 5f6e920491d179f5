#pragma once

// References for sparse products and transposes, by plain loops.

#include <algorithm>
#include <map>
#include <utility>

#include "support/whole_matrix.hpp"

namespace test {

/// A B, with an entry wherever the patterns give one.
template <class T>
whole_matrix<T> serial_product(const whole_matrix<T>& a, const whole_matrix<T>& b) {
  std::map<std::pair<global_index, global_index>, T> sums;
  for (const auto& [i, k, left] : a.entries) {
    auto right = std::ranges::lower_bound(b.entries, k, {}, &sparloom::triplet<T>::row);
    for (; right != b.entries.end() && right->row == k; ++right)
      sums[{i, right->column}] += left * right->value;
  }
  whole_matrix<T> ab{a.rows, b.cols};
  for (const auto& [at, value] : sums) ab.entries.push_back({at.first, at.second, value});
  return ab;
}

template <class T>
whole_matrix<T> serial_adjoint(const whole_matrix<T>& a) {
  whole_matrix<T> at{a.cols, a.rows};
  for (const auto& [i, j, value] : a.entries)
    at.entries.push_back({j, i, sparloom::detail::conjugate(value)});
  std::ranges::stable_sort(at.entries, {}, &sparloom::triplet<T>::row);
  return at;
}

}  // namespace test
