#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/classical/interpolation.hpp>

namespace sparloom {
namespace detail {

/// One row of the extended+i interpolation. Its sources Ĉ are the strong coarse neighbours of i and
/// of i's strong fine neighbours k. With ā for the entries opposite in sign to their diagonal,
///
///     w(i, j) = −(a(i, j) + Σₖ a(i, k) ā(k, j) / sₖ) / d,    sₖ = Σ ā(k, l) over l in Ĉ ∪ {i},
///     d = a(i, i) + Σₖ a(i, k) ā(k, i) / sₖ + the weak a(i, l) outside Ĉ.
///
/// Neighbours without strong connections are left out, since smoothing leaves no error there.
template <Scalar T>
class extended_i_row {
 public:
  /// It borrows its arguments. A Hermitian matrix needs no `ghost_rows`.
  extended_i_row(const cf_splitting<T>& split, const local_matrix<T>& reach,
                 const arrived_rows<T>& ghost_rows, int truncation)
      : fine_(split.fine),
        a_(split.fine.a.entries),
        links_(split.links),
        points_(split.points),
        reach_(reach.entries),
        ghost_rows_(ghost_rows),
        truncate_(reach.cols, truncation) {}

  void operator()(local_index i, sparse_accumulator<T>& row) {
    if (points_.contains(i)) return row.add(column_of(i), T{1});
    if (!links_.coupled(i)) return;
    sort_entries(i);
    find_sources(row);
    T d{};
    for (const auto& [k, a_ik] : weak_) {
      if (points_.contains(k) && is_source(column_of(k))) {
        row[column_of(k)] += a_ik;
      } else if (links_.coupled(k)) {
        d += a_ik;
      }
    }
    for (const auto& [k, a_ik] : strong_) d += distribute(i, k, a_ik, row);
    divide(row, d, fine_.norms.diagonal[i]);
    truncate_(row);
  }

 private:
  using real = real_t<T>;

  struct entry {
    local_index k;
    T value;
  };

  [[nodiscard]] local_index column_of(local_index coarse_point) const {
    return reach_.columns[reach_.offsets[coarse_point]];
  }
  [[nodiscard]] bool is_source(local_index column) const { return visit_of_[column] == visit_; }

  /// a(k, i), for an owned `i`.
  [[nodiscard]] T entry_at(local_index k, local_index i) const {
    if (k < fine_.size()) {
      const auto end = a_.columns.begin() + a_.offsets[k + 1];
      const auto at = std::lower_bound(a_.columns.begin() + a_.offsets[k], end, i);
      return at != end && *at == i ? a_.values[at - a_.columns.begin()] : T{};
    }
    const global_index wanted = fine_.a.rows.global(i);
    for (const auto& [column, value] : ghost_rows_.of(k).front().entries) {
      if (column == wanted) return value;
    }
    return {};
  }

  /// Into `strong_` and `weak_`, without a branch. The diagonal is among the weak.
  void sort_entries(local_index i) {
    const auto length = static_cast<std::size_t>(a_.offsets[i + 1] - a_.offsets[i]);
    if (room_.size() < 2 * length) room_.resize(2 * length);
    entry* strong = room_.data();
    entry* weak = strong + length;
    a_.for_row(i, [&](local_index k, T value) {
      const int is_strong = static_cast<int>(links_.strong(i, value)) & links_.coupled(k);
      *strong = *weak = {k, value};
      strong += is_strong;
      weak += 1 - is_strong;
    });
    strong_ = {room_.data(), strong};
    weak_ = {room_.data() + length, weak};
  }

  void find_sources(sparse_accumulator<T>& row) {
    if (visit_of_.empty()) visit_of_.resize(reach_.cols);
    ++visit_;
    for (const entry& e : strong_) {
      const bool coarse = points_.contains(e.k);
      reach_.for_row(e.k, [&](local_index j, T value) {
        if (coarse || links_.strong(e.k, value)) row.add(j, T{});
      });
    }
    for (const local_index j : row.columns()) visit_of_[j] = visit_;
  }

  /// Shares a(i, k) out among the sources that k is linked to, and returns the share of i itself.
  T distribute(local_index i, local_index k, T a_ik, sparse_accumulator<T>& row) const {
    if (points_.contains(k)) {
      row[column_of(k)] += a_ik;
      return {};
    }
    const T a_ki = fine_.hermitian ? conjugate(a_ik) : entry_at(k, i);
    const T back = links_.weight(k, a_ki) > 0 ? a_ki : T{};
    T sum = back;
    reach_.for_row(k, [&](local_index j, T value) { sum += only_source(j, value); });
    if (sum == T{}) return a_ik;
    const T factor = a_ik / sum;
    reach_.for_row(k,
                   [&](local_index j, T value) { row[j] += times(factor, only_source(j, value)); });
    return times(factor, back);
  }

  [[nodiscard]] T only_source(local_index j, T value) const {
    return static_cast<real>(is_source(j)) * value;
  }

  /// By −d, unless lumping has cancelled so much of the diagonal that the weights would be large.
  static void divide(sparse_accumulator<T>& row, T d, T diagonal) {
    constexpr real largest_sum = 4;
    const real sign = std::real(diagonal) < 0 ? -1 : 1;
    real size = 0;
    for (const local_index j : row.columns()) size += std::abs(row[j]);
    if (size == 0) return row.truncate(0);
    const T factor = real{-1} / (sign * std::real(d) * largest_sum > size ? d : T{sign * size});
    for (const local_index j : row.columns()) row[j] = times(factor, row[j]);
  }

  const level<T>& fine_;
  const local_csr<T>& a_;
  const strength<T>& links_;
  const coarse_points& points_;
  const local_csr<T>& reach_;
  const arrived_rows<T>& ghost_rows_;
  truncator<T> truncate_;
  std::vector<entry> room_;
  std::span<const entry> strong_;
  std::span<const entry> weak_;
  std::vector<std::uint32_t> visit_of_;  // by coarse column: when it was last a source
  std::uint32_t visit_ = 0;
};

}  // namespace detail

template <Scalar T>
setup_matrix<T> extended_i::interpolate(const split_level<T>& level, int truncation) {
  const auto& split = detail::cf_splitting<T>::of(level);
  const detail::local_matrix<T> reach = detail::links_to_coarse(split);
  const detail::level<T>& fine = split.fine;
  detail::arrived_rows<T> ghost_rows;
  if (!fine.hermitian) ghost_rows = detail::fetch_rows(fine.team(), fine.halo, fine.a);
  detail::local_matrix<T> p =
      fine.rows_by(reach.cols, detail::column_order::sorted,
                   detail::extended_i_row<T>(split, reach, ghost_rows, truncation));
  detail::drop_unused_ghosts(p);
  return detail::with_same_layout(split.matrix(), std::move(p));
}

}  // namespace sparloom
