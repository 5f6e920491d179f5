#pragma once

// Making a `sweep_order`: greedy colouring, window by window.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/order.hpp>
#include <sparloom/core/detail/counting_sort.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>

namespace sparloom::detail {

/// When each column is relaxed. A row's stage is `colours` times its window plus its colour. Parts
/// and ghosts lie so far apart that the difference of two stages tells what their link is.
class sweep_stages {
 public:
  static constexpr int colours = 64;
  static constexpr int uncoloured = colours - 1;

  /// For `parts` of at most so many `windows`.
  sweep_stages(local_index rows, local_index cols, int parts, int windows)
      : of(cols),
        span_(colours * windows),
        reach_(first_of(parts)),
        bits_(2 * reach_ + 1),
        sides_(bits_.size()) {
    std::fill(of.begin() + rows, of.end(), reach_);
    for (int c = 0; c < uncoloured; ++c) bits_[reach_ + c] = std::uint64_t{1} << c;
    std::fill_n(&sides_[reach_ - span_ + 1], span_ - 1, 1);
    std::fill_n(&sides_[reach_ + 1], span_ - 1, std::uint64_t{1} << 32U);
  }

  [[nodiscard]] int first_of(int part) const { return 2 * span_ * part; }

  /// By stage: the bit of its colour if it is in the `window`, and else 0.
  [[nodiscard]] const std::uint64_t* bits_in(int window) const { return &bits_[reach_ - window]; }

  /// By stage: 1 if a link to it from `own` is in L, 2³² if that is in U, and else 0.
  [[nodiscard]] const std::uint64_t* sides_from(int own) const { return &sides_[reach_ - own]; }

  buffer<int> of;

 private:
  int span_;
  int reach_;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint64_t> sides_;
};

/// A small part stays in cache anyway, and with longer windows its slices have less padding.
inline int windows_in(const sweep_order::part& part) {
  const entry_index rows = part.visits.end - part.visits.begin;
  const entry_index most = (rows < 65536 ? 4 : 1) * entry_index{sweep_order::window};
  return static_cast<int>((rows + most - 1) / most);
}

/// Lays out one part. Rows of the last colour may be linked; such links count as halo.
template <Scalar T>
class window_colouring {
 public:
  /// It borrows its arguments.
  window_colouring(const local_csr<T>& a, sweep_order& order, sweep_stages& stages, int t)
      : a_(a.pointers()),
        order_(order),
        part_(order.parts[t]),
        stages_(stages),
        first_(stages.first_of(t)),
        end_(first_ + colours * windows_in(part_)),
        coarseness_(std::bit_width<std::uint64_t>(a.offsets.back() / std::max(a.rows(), 1) / 24)) {}

  /// Must precede `run` in every part.
  void mark_windows() const {
    for (int base = first_; base < end_; base += colours) {
      for (auto [k, end] = window_at(base); k < end; ++k)
        stages_.of[order_.visited(k)] = base + sweep_stages::uncoloured;
    }
  }

  /// Fills in the part's slices, and returns its rows by position.
  buffer<local_index> run() {
    const local_index count = part_.visits.end - part_.visits.begin;
    rows_.reserve(count + count / 16);
    part_.slices.reserve(rows_.capacity() / lane_count);
    for (int base = first_; base < end_; base += colours) {
      colour(window_at(base), base);
      count_entries(window_at(base), base);
      sort_items();
      cut_into_slices();
    }
    return std::move(rows_);
  }

 private:
  static constexpr int colours = sweep_stages::colours;

  struct item {
    local_index row;
    local_index lower;
    local_index upper;
    local_index halo;
    std::array<std::uint8_t, 3> keys;  // from the least significant
  };

  /// They are equally long, since the slices of a short one would be mostly padding.
  [[nodiscard]] row_range window_at(int base) const {
    const auto [begin, end] = part_.visits;
    const int count = (end_ - first_) / colours;
    const int k = (base - first_) / colours;
    return {begin + split_point(end - begin, count, k),
            begin + split_point(end - begin, count, k + 1)};
  }

  /// The entries of the `table` for the stages along row i, combined. Other threads change the
  /// colours of their rows meanwhile, which makes no difference to those entries.
  template <class Combine>
  [[nodiscard]] static std::uint64_t along(const csr_pointers<T>& a, local_index i, int* stages,
                                           const std::uint64_t* table, Combine combine) {
    std::uint64_t all = 0;
    a.for_row(i, [&](local_index j, T /*value*/) {
      const auto stage = std::atomic_ref(stages[j]).load(std::memory_order_relaxed);
      all = combine(all, table[static_cast<unsigned>(stage)]);
    });
    return all;
  }

  void colour(row_range visits, int base) const {
    const csr_pointers<T> a = a_;
    const std::span<const local_index> sequence = order_.sequence;
    const std::uint64_t* const bits = stages_.bits_in(base);
    int* const stages = stages_.of.data();
    for (auto [k, end] = visits; k < end; ++k) {
      if (std::ssize(sequence) - k > 24) {
        prefetch_ahead(a.offsets + sequence[k + 24], 0);
        for (const int side : {0, 1})
          prefetch_ahead(a.columns + a.offsets[sequence[k + 12] + side], 0);
      }
      const local_index i = sequence.empty() ? k : sequence[k];
      const int free = std::countr_one(along(a, i, stages, bits, std::bit_or{}));
      std::atomic_ref(stages[i]).store(base + std::min(free, sweep_stages::uncoloured - 1),
                                       std::memory_order_relaxed);
    }
  }

  /// Within a colour, rows go by the length of L, and then by that of U, up and down in turn. A row
  /// without a diagonal entry has only zeros, so it does no harm that its halo comes out short.
  void count_entries(row_range visits, int base) {
    const csr_pointers<T> a = a_;
    const std::span<const local_index> sequence = order_.sequence;
    const std::uint64_t* const sides = stages_.sides_from(0);
    int* const stages = stages_.of.data();
    const int coarseness = coarseness_;
    items_.resize(visits.end - visits.begin);
    for (local_index k = visits.begin; item & made : items_) {
      const local_index i = sequence.empty() ? k : sequence[k];
      ++k;
      const int own = stages[i];
      const std::uint64_t both = along(a, i, stages, sides - own, std::plus{});
      made.row = i;
      const local_index lower = made.lower = static_cast<local_index>(both & UINT32_MAX);
      const local_index upper = made.upper = static_cast<local_index>(both >> 32U);
      const local_index halo = made.halo =
          static_cast<local_index>(a.offsets[i + 1] - a.offsets[i]) - lower - upper - 1;
      const int by_lower = std::min(lower >> coarseness, 255);
      made.keys = {static_cast<std::uint8_t>(std::min(upper, 255) ^ -(by_lower & 1)),
                   static_cast<std::uint8_t>(by_lower),
                   static_cast<std::uint8_t>(2 * (own - base) + (halo > 0 ? 1 : 0))};
    }
  }

  /// Radix sort.
  void sort_items() {
    std::array<std::array<local_index, 257>, 3> next{};
    for (const item& it : items_) {
#pragma GCC unroll 3
      for (int key = 0; key < 3; ++key) ++next[key][it.keys[key] + 1];
    }
    sorted_.resize(items_.size());
    for (int key = 0; key < 3; ++key, items_.swap(sorted_)) {
      std::partial_sum(next[key].begin(), next[key].end(), next[key].begin());
      item* const out = sorted_.data();
      for (const item& it : items_) out[next[key][it.keys[key]]++] = it;
    }
  }

  void cut_into_slices() {
    for (auto next = items_.begin(); next != items_.end();) {
      const auto end = std::partition_point(
          next, items_.end(), [&](const item& it) { return it.keys[2] / 2 == next->keys[2] / 2; });
      const entry_index first = std::ssize(rows_);
      const auto last =
          narrow<local_index>(first + (end - next + lane_count - 1) / lane_count * lane_count,
                              "the number of a rank's rows, with their padding");
      rows_.resize(last, sweep_order::padding);
      for (entry_index p = first; next != end; ++next, ++p) {
        if (p % lane_count == 0)
          part_.slices.push_back({.colour = {static_cast<local_index>(first), last}});
        sweep_order::slice& s = part_.slices.back();
        s.lower = std::max(s.lower, next->lower);
        s.upper = std::max(s.upper, next->upper);
        s.halo = std::max(s.halo, next->halo);
        rows_[p] = next->row;
      }
    }
  }

  csr_pointers<T> a_;
  const sweep_order& order_;
  sweep_order::part& part_;
  sweep_stages& stages_;
  int first_;
  int end_;
  int coarseness_;  // long rows are sorted by L's length over 2^coarseness
  buffer<item> items_;
  buffer<item> sorted_;
  buffer<local_index> rows_;
};

/// Local. Where the rows have been put in sequence, the ghosts follow those that touch them.
template <Scalar T>
void place_ghosts(const local_csr<T>& a, sweep_order& order) {
  const local_index n = a.rows();
  auto next = static_cast<local_index>(order.row.size());
  std::vector<local_index> ghosts(a.cols - n);
  std::iota(ghosts.begin(), ghosts.end(), n);
  if (!order.sequence.empty() && !ghosts.empty()) {
    std::vector<local_index> near(ghosts.size());
    for (local_index i = 0; i < n; ++i) {
      for (entry_index k = a.offsets[i + 1]; k-- > a.offsets[i] && a.columns[k] >= n;)
        near[a.columns[k] - n] = order.position[i] / sweep_order::window;
    }
    counting_sort(ghosts, next / sweep_order::window + 1,
                  [&](local_index j) { return near[j - n]; });
  }
  for (const local_index j : ghosts) order.position[j] = next++;
}

/// Local. It reads only the pattern of the square `a`.
template <Scalar T>
sweep_order sweep_order_of(const local_matrix<T>& a, buffer<local_index> sequence, int threads) {
  const local_index n = a.rows.owned();
  threads = threads_for(a.entries.offsets.back() / 2, threads);
  sweep_order order{std::move(sequence)};
  for (int t = 0; t < threads; ++t) {
    order.parts.push_back({order.sequence.empty() ? balanced_range(a.entries.offsets, threads, t)
                                                  : row_range{split_point(n, threads, t),
                                                              split_point(n, threads, t + 1)}});
  }
  sweep_stages stages(n, a.cols.size(), threads,
                      std::max(windows_in(std::ranges::max(order.parts, {}, windows_in)), 1));
  const auto colouring = [&](int t) { return window_colouring<T>(a.entries, order, stages, t); };
  std::vector<buffer<local_index>> rows(threads);
  on_threads(threads, [&](int t) { colouring(t).mark_windows(); });
  on_threads(threads, [&](int t) { rows[t] = colouring(t).run(); });

  entry_index count = 0;
  for (const buffer<local_index>& some : rows) count += std::ssize(some);
  narrow<local_index>(count + a.cols.size() - n, "the number of a rank's rows, with their padding");
  for (local_index t = 0, first = 0; sweep_order::part & part : order.parts) {
    part.positions = {first, first + static_cast<local_index>(rows[t++].size())};
    first = part.positions.end;
  }
  order.row.resize(count);
  order.position.resize(a.cols.size());
  on_threads(threads, [&](int t) {
    for (local_index p = order.parts[t].positions.begin; const local_index i : rows[t]) {
      if (i != sweep_order::padding) order.position[i] = p;
      order.row[p++] = i;
    }
  });
  place_ghosts(a.entries, order);
  return order;
}

}  // namespace sparloom::detail
