#pragma once

// The order in which Gauss-Seidel relaxes a rank's rows. Each thread has a part of them. A part is
// cut into windows, which keep a sweep in cache, and a window is coloured, so that the eight rows
// of a slice can be relaxed at once.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/core/detail/counting_sort.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/storage/detail/sliced/lane_rows.hpp>

namespace sparloom::detail {

struct sweep_order {
  static constexpr local_index padding = -1;
  static constexpr local_index window = 4096;  ///< its usual rows

  /// The most entries that its rows have in each triangle and in the halo.
  struct slice {
    local_index lower = 0;
    local_index upper = 0;
    local_index halo = 0;
    row_range colour;  ///< the positions of its colour in its window, from the part's first
  };

  struct part {
    row_range visits;       ///< in the `sequence`
    row_range positions{};  ///< whole slices
    buffer<slice> slices{};
  };

  [[nodiscard]] local_index visited(local_index k) const {
    return sequence.empty() ? k : sequence[k];
  }

  buffer<local_index> sequence;  ///< the rows, with neighbours close; empty if they are so already
  std::vector<part> parts{};
  buffer<local_index> row{};       ///< by position, or `padding`
  buffer<local_index> position{};  ///< by row, and then by ghost, whose positions come last
};

/// Local. Asks for the columns, and perhaps the values, of a row that is `soon` to be read, and for
/// the offsets of one that comes `later`.
template <bool Values, Scalar T>
[[gnu::always_inline]] inline void prefetch_rows(csr_pointers<T> a, local_index soon,
                                                 local_index later) {
  __builtin_prefetch(a.offsets + later);
  const entry_index first = a.offsets[soon];
  const entry_index end = a.offsets[soon + 1];
  prefetch_ahead(a.columns + first, 0);
  prefetch_ahead(a.columns + end, 0);
  if constexpr (Values) {
    for (const int line : {0, 1, 2}) prefetch_ahead(a.values + first, 64 * line);
    prefetch_ahead(a.values + end, 0);
  }
}

/// Lays out one part. Rows of the last colour may be linked; such links count as halo.
template <Scalar T>
class window_colouring {
 public:
  static constexpr unsigned colours = 64;
  static constexpr unsigned uncoloured = colours - 1;

  /// A row's `stage` is `colours` times its window plus its colour. It borrows its arguments.
  window_colouring(const local_csr<T>& a, const sweep_order& order, sweep_order::part& part,
                   unsigned* stages, unsigned first_stage)
      : a_(a.pointers()),
        order_(order),
        part_(part),
        stages_(stages),
        first_(first_stage),
        end_(first_ + colours * windows_in(part.visits)),
        coarseness_(std::bit_width<std::uint64_t>(a.offsets.back() / std::max(a.rows(), 1) / 24)) {}

  /// A small part stays in cache anyway, and with longer windows its slices have less padding.
  static unsigned windows_in(row_range visits) {
    const entry_index rows = visits.end - visits.begin;
    const entry_index most = (rows < 65536 ? 4 : 1) * entry_index{sweep_order::window};
    return (rows + most - 1) / most;
  }

  /// Must precede `run` in every part.
  void mark_windows() const {
    for (unsigned base = first_; base < end_; base += colours) {
      for (auto [k, end] = window_at(base); k < end; ++k)
        stages_[order_.visited(k)] = base + uncoloured;
    }
  }

  /// Fills in the part's slices, and returns its rows by position.
  buffer<local_index> run() {
    const local_index count = part_.visits.end - part_.visits.begin;
    rows_.reserve(count + count / 16);
    part_.slices.reserve(rows_.capacity() / lane_count);
    for (unsigned base = first_; base < end_; base += colours) {
      colour(window_at(base), base);
      count_entries(window_at(base), base);
      sort_items();
      cut_into_slices();
    }
    return std::move(rows_);
  }

 private:
  struct item {
    local_index row;
    local_index lower;
    local_index upper;
    local_index halo;
    std::array<std::uint8_t, 3> keys;  // from the least significant
  };

  /// They are equally long, since the slices of a short one would be mostly padding.
  [[nodiscard]] row_range window_at(unsigned base) const {
    const auto [begin, end] = part_.visits;
    const unsigned count = (end_ - first_) / colours;
    const unsigned k = (base - first_) / colours;
    return {begin + split_point(end - begin, count, k),
            begin + split_point(end - begin, count, k + 1)};
  }

  /// Other threads change the colours of their rows meanwhile, but not the windows.
  [[nodiscard]] std::atomic_ref<unsigned> stage(local_index i) const {
    return std::atomic_ref(stages_[i]);
  }

  void colour(row_range visits, unsigned base) const {
    const local_index last = part_.visits.end - 1;
    for (auto [k, end] = visits; k < end; ++k) {
      if (!order_.sequence.empty()) {
        prefetch_rows<false>(a_, order_.sequence[k + std::min(12, last - k)],
                             order_.sequence[k + std::min(24, last - k)]);
      }
      const local_index i = order_.visited(k);
      std::uint64_t taken = 0;
      a_.for_row(i, [&, stages = stages_](local_index j, T /*value*/) {
        const unsigned theirs = std::atomic_ref(stages[j]).load(std::memory_order_relaxed);
        taken |= std::uint64_t{1} << std::min(theirs - base, uncoloured);
      });
      const unsigned free = std::min<unsigned>(std::countr_one(taken), uncoloured - 1);
      stage(i).store(base + free, std::memory_order_relaxed);
    }
  }

  /// Within a colour, rows go by the length of L, and then by that of U, up and down in turn.
  void count_entries(row_range visits, unsigned base) {
    items_.resize(visits.end - visits.begin);
    for (local_index k = visits.begin; item & made : items_) {
      const local_index i = order_.visited(k++);
      const unsigned own = stage(i).load(std::memory_order_relaxed);
      local_index lower = 0;
      local_index upper = 0;
      local_index others = 0;
      a_.for_row(i, [&, stages = stages_, first = first_, end = end_](local_index j, T /*value*/) {
        const unsigned theirs = std::atomic_ref(stages[j]).load(std::memory_order_relaxed);
        lower += theirs - first < own - first ? 1 : 0;
        upper += theirs - own - 1 < end - own - 1 ? 1 : 0;
        others += j == i ? 0 : 1;
      });
      const local_index halo = others - lower - upper;
      const auto by_lower = static_cast<std::uint8_t>(std::min(lower >> coarseness_, 255));
      const auto by_upper = static_cast<std::uint8_t>(std::min(upper, 255) ^ -(by_lower % 2));
      const auto by_colour = static_cast<std::uint8_t>(2 * (own - base) + (halo > 0 ? 1 : 0));
      made = {i, lower, upper, halo, {by_upper, by_lower, by_colour}};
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
  unsigned* stages_;
  unsigned first_;
  unsigned end_;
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
  buffer<unsigned> stages(a.cols.size());
  std::fill(stages.begin() + n, stages.end(), UINT32_MAX);
  std::vector<window_colouring<T>> colourings;
  for (unsigned first = 0; sweep_order::part & part : order.parts) {
    colourings.emplace_back(a.entries, order, part, stages.data(), first);
    first += window_colouring<T>::colours * window_colouring<T>::windows_in(part.visits);
  }
  std::vector<buffer<local_index>> rows(threads);
  on_threads(threads, [&](int t) { colourings[t].mark_windows(); });
  on_threads(threads, [&](int t) { rows[t] = colourings[t].run(); });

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
