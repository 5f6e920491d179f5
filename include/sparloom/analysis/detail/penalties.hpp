#pragma once

// Links far above the usual diagonal, as a penalty for contact or for a constraint leaves them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <sparloom/matrix/detail/setup/state.hpp>

namespace sparloom::detail {

/// The same on every rank.
struct penalty_links {
  double usual = 0;    ///< the geometric mean of the diagonal
  double largest = 0;  ///< of the links, or 0 if the matrix has none

  [[nodiscard]] bool is_stiff(double size) const { return size > 30 * usual; }
};

/// Collective. They count as such if they lie in at most 5% of the rows, and are at most a third of
/// those rows' entries. In a stiff inclusion they are nearly all.
template <Scalar T>
penalty_links find_penalties(const setup_matrix<T>& a) {
  const auto diagonal = a.diagonal();
  const auto l1_norms = a.l1_norms();
  std::array<std::int64_t, 2> sums{};  // of the exponents, and of the rows
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    const double size = std::abs(diagonal[i]);
    if (size > 0 && l1_norms[i] > 1.001 * size) sums = {sums[0] + std::ilogb(size), sums[1] + 1};
  }
  sum_each(a.team(), sums);
  penalty_links found{
      1.5 * std::exp2(static_cast<double>(sums[0]) / std::max(1.0, static_cast<double>(sums[1])))};
  std::array<std::int64_t, 3> counts{};
  auto& [rows, links, entries] = counts;
  for (local_index i = 0; i < a.local_rows(); ++i) {
    if (!found.is_stiff(l1_norms[i])) continue;
    int stiff = 0;
    state_of(a).a.entries.for_row(i, [&](local_index j, T value) {
      if (j == i || !found.is_stiff(std::abs(value))) return;
      found.largest = std::max<double>(found.largest, std::abs(value));
      ++stiff;
    });
    if (stiff > 0) counts = {rows + 1, links + stiff, entries + std::ssize(a.row(i).values)};
  }
  sum_each(a.team(), counts);
  const bool few = rows > 0 && 20 * rows <= a.rows() && 3 * links <= entries;
  found.largest = few ? max_all(a.team(), found.largest) : 0;
  if (found.largest < 1000 * found.usual) found.largest = 0;  // which AMG bears
  return found;
}

}  // namespace sparloom::detail
