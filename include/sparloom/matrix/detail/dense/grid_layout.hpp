#pragma once

// A dense matrix on a process grid: each row belongs to a grid row, and each column to a grid
// column. Block rows, block columns, BBA and ScaLAPACK's block-cyclic layout all have this form.

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/partition/partitioner.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom::detail {

/// The holder of each index of one dimension, as a table of runs that repeats with a period. A
/// holder keeps its indices in order.
class grid_axis {
 public:
  /// An empty table, which `append` fills.
  grid_axis(global_index size, int holders) : size_(size), by_holder_(holders) {}

  /// Blocks of `block` indices, dealt to the `holders` in turn.
  static grid_axis cyclic(global_index size, global_index block, int holders) {
    grid_axis axis(size, holders);
    for (int h = 0; h < holders; ++h) axis.append(std::min(block, size + 1), h);
    return axis;
  }

  /// Gives the next `length` indices of the period to `holder`.
  void append(global_index length, int holder) {
    if (holder >= holders()) by_holder_.resize(holder + 1);
    held_runs& held = by_holder_[holder];
    if (runs_.empty() || runs_.back().holder != holder) {
      runs_.push_back({period_, held.count, holder});
      held.runs.push_back(runs_.back());
    }
    held.count += length;
    period_ += length;
  }

  [[nodiscard]] global_index size() const { return size_; }
  [[nodiscard]] int holders() const { return static_cast<int>(by_holder_.size()); }
  [[nodiscard]] global_index period() const { return period_; }
  [[nodiscard]] global_index count_per_period(int holder) const { return by_holder_[holder].count; }
  [[nodiscard]] global_index runs_per_period(int holder) const {
    return std::ssize(by_holder_[holder].runs);
  }

  [[nodiscard]] int holder(global_index i) const { return run_after(i)[-1].holder; }

  /// The position of index `i` on its holder.
  [[nodiscard]] global_index local(global_index i) const {
    const run& r = run_after(i)[-1];
    return i / period_ * count_per_period(r.holder) + r.local + (i % period_ - r.first);
  }

  /// The index at `position` on `holder`.
  [[nodiscard]] global_index global(int holder, global_index position) const {
    const auto& [runs, count] = by_holder_[holder];
    const run& r = std::ranges::upper_bound(runs, position % count, {}, &run::local)[-1];
    return position / count * period_ + r.first + (position % count - r.local);
  }

  /// The indices from `i` to the end of its run.
  [[nodiscard]] global_index rest_of_run(global_index i) const {
    const auto next = run_after(i);
    return std::min((next == runs_.end() ? period_ : next->first) - i % period_, size_ - i);
  }

  /// The indices that `holder` has.
  [[nodiscard]] global_index count(int holder) const {
    if (size_ == 0) return 0;
    global_index total = size_ / period_ * count_per_period(holder);
    for (const run& r : by_holder_[holder].runs) {
      if (r.first >= size_ % period_) break;
      total += std::min(rest_of_run(r.first), size_ % period_ - r.first);
    }
    return total;
  }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t sum = hash(period_) + holders();
    for (const run& r : runs_) sum = hash(hash(sum) + r.first) + r.holder;
    return sum;
  }

  bool operator==(const grid_axis& other) const {
    return size_ == other.size_ && period_ == other.period_ && runs_ == other.runs_;
  }

 private:
  struct run {
    global_index first;
    global_index local;
    int holder;

    bool operator==(const run&) const = default;
  };

  struct held_runs {
    std::vector<run> runs;
    global_index count = 0;
  };

  [[nodiscard]] std::vector<run>::const_iterator run_after(global_index i) const {
    return std::ranges::upper_bound(runs_, i % period_, {}, &run::first);
  }

  global_index size_;
  global_index period_ = 0;
  std::vector<run> runs_;
  std::vector<held_runs> by_holder_;
};

/// The common refinement of two axes: one holder for each pair of their holders that occurs.
inline grid_axis common_refinement(const grid_axis& a, const grid_axis& b) {
  grid_axis both(a.size(), 0);
  std::map<std::pair<int, int>, int> numbers;
  for (global_index i = 0; i < a.size(); i = both.period()) {
    const auto found = numbers.try_emplace({a.holder(i), b.holder(i)}, both.holders()).first;
    both.append(std::min(a.rest_of_run(i), b.rest_of_run(i)), found->second);
  }
  return both;
}

/// Ranks fill the grid row by row. Each holds its entries as one column-major array.
struct grid_layout {
  grid_axis rows;
  grid_axis cols;

  [[nodiscard]] process_grid grid() const { return {rows.holders(), cols.holders()}; }
  [[nodiscard]] global_index local_rows(int rank) const {
    return rows.count(rank / cols.holders());
  }
  [[nodiscard]] global_index local_cols(int rank) const {
    return cols.count(rank % cols.holders());
  }
};

/// Collective. The layout that `where` gives a dense matrix: row i goes to the grid row of entry
/// (i, 0), and column j to the grid column of entry (0, j). Each rank checks one more entry in each
/// of its rows, and refuses a placement that is not of this form.
inline grid_layout layout_of(const any_team& team, const placement& where, const ownership& rows,
                             global_index cols) {
  if (where.holder && where.grid == process_grid{}) {
    fail("the partitioner names no process grid, which a dense product needs");
  }
  const process_grid grid =
      fitted(where.holder ? where.grid : process_grid{team.size(), 1}, team.size());
  const auto rank_of = [&](global_index i, global_index j) {
    const bool placed = where.holder && rows.size() > 0 && cols > 0;
    if (placed) return checked_holder(where.holder, i, j, team.size());
    return rows.size() > 0 ? rows.owner(i) : 0;
  };
  grid_layout layout{{rows.size(), grid.rows}, {cols, grid.cols}};
  for (global_index i = 0; i < rows.size(); ++i) layout.rows.append(1, rank_of(i, 0) / grid.cols);
  for (global_index j = 0; j < cols; ++j) layout.cols.append(1, rank_of(0, j) % grid.cols);
  if (!same_on_all_ranks(team, hash(layout.rows.digest()) + layout.cols.digest())) {
    fail("the ranks disagree on the partitioner");
  }
  for (global_index i = rows.begin(team.rank()); cols > 0 && i < rows.end(team.rank()); ++i) {
    const auto j = static_cast<global_index>(hash(i) % cols);
    const int expected = layout.rows.holder(i) * grid.cols + layout.cols.holder(j);
    if (rank_of(i, j) == expected) continue;
    fail("a dense product needs each row in one grid row and each column in one grid column, but ",
         "the partitioner puts entry (", i, ", ", j, ") on rank ", rank_of(i, j), ", not ",
         expected);
  }
  narrow<local_index>(layout.local_rows(team.rank()),
                      "the number of a dense matrix's rows on one rank");
  return layout;
}

/// A rank's column-major part of a matrix on a grid. Its values are borrowed.
template <class T>
struct grid_view {
  grid_layout layout;
  T* values;
  global_index stride;
};

/// Calls `f(position, length, holder)` for each run of entries with one holder in the rows that
/// `rank` owns. The position is among their row-major values.
template <class F>
void for_each_run(const grid_layout& layout, const ownership& owners, int rank, const F& f) {
  const auto& [rows, cols] = layout;
  for (global_index i = 0; cols.size() > 0 && i < owners.count(rank); ++i) {
    const int first = rows.holder(owners.begin(rank) + i) * cols.holders();
    for (global_index j = 0; j < cols.size();) {
      const global_index length = cols.rest_of_run(j);
      f(i * cols.size() + j, length, first + cols.holder(j));
      j += length;
    }
  }
}

/// Collective. This rank's column-major array in `layout` of `a`, whose rows have these `owners`.
template <Scalar T>
std::vector<T> to_grid(const any_team& team, const dense_rows<T>& a, const ownership& owners,
                       const grid_layout& layout) {
  const int rank = team.rank();
  rank_buffers<T> moving{std::vector<std::int64_t>(team.size() + 1, 0), buffer<T>(a.values.size())};
  for_each_run(layout, owners, rank, [&](global_index /*at*/, global_index length, int to) {
    moving.offsets[to + 1] += length;
  });
  std::partial_sum(moving.offsets.begin(), moving.offsets.end(), moving.offsets.begin());
  std::vector<std::int64_t> next = moving.offsets;
  for_each_run(layout, owners, rank, [&](global_index at, global_index length, int to) {
    std::copy_n(&a.values[at], length, &moving.items[next[to]]);
    next[to] += length;
  });
  moving = sparse_all_to_all(team, moving);

  const global_index rows = layout.local_rows(rank);
  const global_index cols = layout.local_cols(rank);
  std::vector<T> by_columns(moving.items.size());
  for (global_index i = 0; i < rows; ++i) {
    for (global_index j = 0; j < cols; ++j) by_columns[i + j * rows] = moving.items[i * cols + j];
  }
  return by_columns;
}

/// Collective. The rows of `a` that `owners` gives to this rank.
template <Scalar T>
dense_rows<T> from_grid(const any_team& team, const grid_view<const T>& a,
                        const ownership& owners) {
  const int rank = team.rank();
  const global_index rows = a.layout.local_rows(rank);
  const global_index cols = a.layout.local_cols(rank);
  rank_buffers<T> moving{std::vector<std::int64_t>(team.size() + 1, 0), buffer<T>(rows * cols)};
  for (global_index i = 0; i < rows; ++i) {
    const global_index row = a.layout.rows.global(rank / a.layout.cols.holders(), i);
    moving.offsets[owners.owner(row) + 1] += cols;
    for (global_index j = 0; j < cols; ++j) moving.items[i * cols + j] = a.values[i + j * a.stride];
  }
  std::partial_sum(moving.offsets.begin(), moving.offsets.end(), moving.offsets.begin());
  moving = sparse_all_to_all(team, moving);

  dense_rows<T> out{narrow<local_index>(a.layout.cols.size(), "the length of a dense row"),
                    std::vector<T>(moving.items.size())};
  for_each_run(a.layout, owners, rank, [&](global_index at, global_index length, int from) {
    std::copy_n(&moving.items[moving.offsets[from]], length, &out.values[at]);
    moving.offsets[from] += length;
  });
  return out;
}

}  // namespace sparloom::detail
