#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/detail/local_format.hpp>

namespace sparloom::detail {

/// Refuses `blocks` that do not cover each of the `rows` exactly once.
inline void check_schedule(const thread_blocks& blocks, local_index rows) {
  std::vector<row_range> sorted;
  for (const auto& of_thread : blocks) {
    for (const auto [begin, end] : of_thread) {
      if (begin < 0 || end < begin || end > rows) {
        fail("the schedule has a block from row ", begin, " up to ", end, ", but there are ", rows,
             " rows");
      }
      if (begin < end) sorted.push_back({begin, end});
    }
  }
  std::ranges::sort(sorted, {}, &row_range::begin);
  sorted.push_back({rows, rows});
  for (local_index next = 0; const auto [begin, end] : sorted) {
    if (begin > next) fail("the schedule gives row ", next, " of ", rows, " to no thread");
    if (begin < next) fail("the schedule has row ", begin, " of ", rows, " in two blocks");
    next = end;
  }
}

/// Where each row would begin without gaps between them. It may borrow from `a`.
template <Scalar T>
buffer<entry_index> offsets_of(const row_view<T>& a) {
  if (a.rows() > 0 && a.end.data() == a.begin.data() + 1 && a.begin[0] == 0)
    return view_of<entry_index>({a.begin.data(), a.begin.size() + 1});
  buffer<entry_index> offsets(a.rows() + entry_index{1});
  offsets[0] = 0;
  for (local_index i = 0; i < a.rows(); ++i) offsets[i + 1] = offsets[i] + (a.end[i] - a.begin[i]);
  return offsets;
}

/// Whether a product stores every row of y, or only adds to those that have entries.
enum class coverage { all_rows, rows_with_entries };

/// Rows shared out by a schedule, with each thread's blocks in a storage of their own.
template <Scalar T>
class threaded_rows {
 public:
  threaded_rows() = default;

  threaded_rows(const row_view<T>& a, const local_format<T>& format, int threads, coverage covers)
      : width_(format.width) {
    const buffer<entry_index> work = offsets_of(a);
    const entry_index accesses = work.back() + (covers == coverage::all_rows ? a.rows() : 0);
    threads = threads_for(accesses * (width_ / 4 + 1), threads);
    const thread_blocks blocks = format.assign(work, threads);
    check_schedule(blocks, a.rows());
    shares_.resize(blocks.size());
    on_threads(static_cast<int>(shares_.size()), [&](int t) {
      for (const row_range block : blocks[t]) {
        for (const auto [begin, end] : covered(block, work, covers)) {
          shares_[t].push_back({begin, end - begin, format.store(a.subrows(begin, end - begin))});
        }
      }
    });
  }

  /// The same blocks on the same threads, each stored as `convert` of the other's `part`.
  template <Scalar Other, class Convert>
  threaded_rows(const threaded_rows<Other>& other, const Convert& convert)
      : width_(other.width_), shares_(other.shares_.size()) {
    if (shares_.empty()) return;
    on_threads(static_cast<int>(shares_.size()), [&](int t) {
      for (const auto& p : other.shares_[t]) shares_[t].push_back({p.first, p.count, convert(p)});
    });
  }

  /// The same blocks on the same threads, with the values of `a`, which has their pattern.
  [[nodiscard]] threaded_rows refilled(const row_view<T>& a, const local_format<T>& format) const {
    return threaded_rows(*this, [&](const part& p) {
      const row_view<T> block = a.subrows(p.first, p.count);
      any_stored_rows<T> same = p.rows.refilled(block);
      return same ? std::move(same) : format.store(block);
    });
  }

  void multiply(const T* x, T* y, const epilogue<T>& then) {
    for_each_part(shares_, [&](part& p) {
      p.rows.multiply(x, y + p.first * width_, then.from(p.first * width_));
    });
  }

  /// Calls `f(block, its first row)` on each block's thread. Every block must be a `Part`.
  template <class Part, class F>
  void for_each_block(const F& f) {
    for_each_part(shares_, [&](part& p) { f(p.rows.template get<Part>(), p.first); });
  }

  /// Whether every block does.
  [[nodiscard]] bool narrows() const {
    return std::ranges::all_of(shares_, [](const std::vector<part>& share) {
      return std::ranges::all_of(share, [](const part& p) { return p.rows.narrows(); });
    });
  }

  /// Writes row i's entries into `out` from position `next[i]` on, which it advances.
  void copy_to(local_csr<T>& out, entry_index* next, local_index first_column) const {
    for_each_part(shares_, [&](const part& p) {
      p.rows.copy_to({next + p.first, out.columns.data(), out.values.data(), first_column});
    });
  }

 private:
  template <Scalar>
  friend class threaded_rows;

  struct part {
    local_index first;
    local_index count;
    any_stored_rows<T> rows;
  };

  /// `block` itself, or what is left of it without its long runs of empty rows.
  static std::vector<row_range> covered(row_range block, std::span<const entry_index> work,
                                        coverage covers) {
    constexpr local_index worth_skipping = 1024;
    if (covers == coverage::all_rows && block.end > block.begin) return {block};
    std::vector<row_range> runs;
    for (local_index i = block.begin; i < block.end; ++i) {
      if (work[i + 1] == work[i]) continue;
      if (runs.empty() || i - runs.back().end >= worth_skipping) runs.push_back({i, i});
      runs.back().end = i + 1;
    }
    return runs;
  }

  template <class Shares, class F>
  static void for_each_part(Shares& shares, const F& f) {
    if (shares.empty()) return;
    on_threads(static_cast<int>(shares.size()), [&](int t) {
      for (auto& p : shares[t]) f(p);
    });
  }

  entry_index width_ = 1;
  std::vector<std::vector<part>> shares_;  // by thread
};

}  // namespace sparloom::detail
