#pragma once

// The entries of eight sparse rows: one by one in memory, and side by side in lanes.

#include <concepts>
#include <type_traits>

#include <sparloom/storage/detail/sliced/double_lanes.hpp>

namespace sparloom::detail {

template <std::floating_point F>
struct term {
  local_index column;
  F value;
};

/// One term in each lane. Without one, the column is −1 and the value 0.
template <std::floating_point F>
struct term_lanes {
  integers column;
  lanes<F> value;

  [[gnu::always_inline]] static term_lanes at(const term<F>* from) {
    if constexpr (std::is_same_v<F, float>) {
      const floats first = floats::at(from);
      const floats second = floats::at(from + 4);
      const auto bits = __builtin_shufflevector(first.v, second.v, 0, 2, 4, 6, 8, 10, 12, 14);
      return {{(integers::vector)bits},  // NOLINT: the same bits
              {__builtin_shufflevector(first.v, second.v, 1, 3, 5, 7, 9, 11, 13, 15)}};
    } else {
      term_lanes made{};
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) made.set(lane, from[lane]);
      return made;
    }
  }

  [[gnu::always_inline]] void store(term<F>* to) const {
    if constexpr (std::is_same_v<F, float>) {
      const auto bits = (integers::vector)value.v;  // NOLINT: the same bits
      integers{__builtin_shufflevector(column.v, bits, 0, 8, 1, 9, 2, 10, 3, 11)}.store(to);
      integers{__builtin_shufflevector(column.v, bits, 4, 12, 5, 13, 6, 14, 7, 15)}.store(to + 4);
    } else {
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) to[lane] = {column[lane], value[lane]};
    }
  }

  /// Assignment would move it in halves, which stalls the next load.
  [[gnu::always_inline]] void set(const integers& columns, const lanes<F>& values) {
    column.v = columns.v;
    value.v = values.v;
  }

  [[gnu::always_inline]] void set(int lane, const term<F>& given) {
    column.set(lane, given.column);
    value.set(lane, given.value);
  }
};

/// Copies four terms, times `factor`.
template <std::floating_point F>
[[gnu::always_inline]] inline void copy_scaled(const term<F>* from, F factor, term<F>* to) {
  if constexpr (std::is_same_v<F, float>) {
    const integers values{{0, -1, 0, -1, 0, -1, 0, -1}};
    const floats both = floats::at(from);
    select(values, where(values, both) * factor, both).store(to);
  } else {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) to[k] = {from[k].column, factor * from[k].value};
  }
}

}  // namespace sparloom::detail
