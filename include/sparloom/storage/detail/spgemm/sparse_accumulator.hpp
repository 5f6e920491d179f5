#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

template <int Bytes>
struct indices {
  using vector [[gnu::vector_size(Bytes)]] = local_index;
};

/// How many indices may be read, or written, past the end of a row while it is sorted.
inline constexpr std::size_t sorting_slack = 16;

/// For each of the `columns`, how many of them are `smaller`.
inline void count_smaller(std::span<const local_index> columns, local_index* smaller,
                          instruction_set set) {
  run_vectorised<float>(
      set, [=](auto bytes) __attribute__((always_inline)) {
        using lanes = typename indices<decltype(bytes)::value>::vector;
        for (std::size_t k = 0; k < columns.size(); k += sizeof(lanes) / sizeof(local_index)) {
          lanes these;
          std::memcpy(&these, &columns[k], sizeof these);
          lanes count{};
          for (const local_index other : columns) count -= other < these;
          std::memcpy(smaller + k, &count, sizeof count);
        }
      });
}

/// Writes the distinct `columns` in rising order, each with its `value(position)`. In a short row
/// each goes straight to its place, which is the number of smaller ones. That leaves no branch to
/// mispredict.
template <Scalar T, class Value>
[[gnu::always_inline]] inline void write_sorted(std::span<const local_index> columns,
                                                const Value& value, local_index* columns_out,
                                                T* values_out, instruction_set set) {
  constexpr std::size_t short_row = 192;
  if (columns.size() > short_row) {
    std::iota(columns_out, columns_out + columns.size(), 0);
    std::sort(columns_out, columns_out + columns.size(),
              [columns](local_index k, local_index l) { return columns[k] < columns[l]; });
    for (std::size_t k = 0; k < columns.size(); ++k) {
      values_out[k] = value(columns_out[k]);
      columns_out[k] = columns[columns_out[k]];
    }
    return;
  }
  std::array<local_index, short_row + sorting_slack> places;
  count_smaller(columns, places.data(), set);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    columns_out[places[k]] = columns[k];
    values_out[places[k]] = value(k);
  }
}

/// Gustavson's sparse accumulator (SPA): sums the terms of one row by column.
template <Scalar T>
class sparse_accumulator {
  enum class mark : std::uint8_t { seen = 0, unseen = 1, starts_run = 2 };

 public:
  /// The workspace, which each row leaves cleared for the next.
  struct workspace {
    explicit workspace(local_index cols)
        : sums(cols, T{}), marks(cols, mark::unseen), list(cols + sorting_slack) {}

    buffer<T> sums;
    buffer<mark> marks;
    buffer<local_index> list;
  };

  explicit sparse_accumulator(workspace& space)
      : sums_(space.sums.data()),
        marks_(space.marks.data()),
        list_(space.list.data()),
        end_(list_) {}

  void add(local_index column, T term) {
    sums_[column] += term;
    see(column);
  }

  /// The same without a branch, for irregular rows. The row must have no runs.
  void add_without_branch(local_index column, T term) {
    sums_[column] += term;
    *end_ = column;
    end_ += static_cast<std::size_t>(std::exchange(marks_[column], mark::seen));
  }

  /// Adds `factor` times the terms to `Run` columns from `first` on. `Run` is fixed within a row.
  template <int Run>
  void add_run(local_index first, T factor, const T* terms) {
    std::array<T, Run> sums;
#pragma GCC unroll 8
    for (int k = 0; k < Run; ++k) sums[k] = sums_[first + k] + times(factor, terms[k]);
#pragma GCC unroll 8
    for (int k = 0; k < Run; ++k) sums_[first + k] = sums[k];
    if (marks_[first] == mark::starts_run) return;
    for (int k = 0; k < Run; ++k) see(first + k);
    marks_[first] = mark::starts_run;
  }

  /// The columns so far, in the order in which they first came.
  [[nodiscard]] std::span<local_index> columns() const { return {list_, end_}; }
  [[nodiscard]] T& operator[](local_index column) const { return sums_[column]; }

  /// Keeps only the first `count` of `columns()`.
  void truncate(std::size_t count) {
    for (const local_index column : columns().subspan(count)) take(column);
    end_ = list_ + count;
  }

  /// Writes the row out and starts an empty one.
  void move_to(local_index* columns_out, T* values_out) {
    for (const local_index column : columns()) {
      *columns_out++ = column;
      *values_out++ = take(column);
    }
    end_ = list_;
  }

  /// The same with sorted columns.
  [[gnu::always_inline]] void move_sorted_to(local_index* columns_out, T* values_out,
                                             instruction_set set) {
    write_sorted(
        columns(), [this](std::size_t k) { return take(list_[k]); }, columns_out, values_out, set);
    end_ = list_;
  }

 private:
  void see(local_index column) {
    if (marks_[column] != mark::unseen) return;
    marks_[column] = mark::seen;
    *end_++ = column;
  }

  T take(local_index column) {
    marks_[column] = mark::unseen;
    return std::exchange(sums_[column], T{});
  }

  T* sums_;
  mark* marks_;
  local_index* list_;
  local_index* end_;
};

}  // namespace sparloom::detail
