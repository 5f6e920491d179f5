#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include <sparloom/core/error.hpp>
#include <sparloom/storage/detail/sliced/bsr.hpp>
#include <sparloom/storage/detail/sliced/dia_builder.hpp>
#include <sparloom/storage/detail/sliced/sell.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom {
namespace detail {

/// Cache blocking for SELL, from the mean bandwidth of 1,024 sampled rows. A panel is 32 KiB of x
/// if a row has more than 6 entries in each, and otherwise 2¹⁶ columns. Rows wider than two such
/// panels get tiles of 65,504 rows instead of 512, so that a panel of x is reused once it is
/// loaded.
template <Scalar T>
tiling choose_tiling(const row_view<T>& a) {
  double entries = 0;
  double reach = 0;
  double rows = 0;
  for (entry_index i = 0; i < a.rows(); i += 1 + a.rows() / 1024) {
    if (a.end[i] == a.begin[i]) continue;
    entries += static_cast<double>(a.end[i] - a.begin[i]);
    reach += a.column(a.end[i] - 1) - a.column(a.begin[i]) + 1;
    ++rows;
  }
  constexpr unsigned narrow = 32768 / sizeof(T);
  constexpr int wide_bits = 16;
  if (reach > 1.25 * narrow * rows && entries * narrow > 6 * reach) {
    return {2048, std::countr_zero(narrow)};
  }
  return {reach > (2 << wide_bits) * rows ? 65504 : 512, wide_bits};
}

template <Scalar T>
class sliced_rows {
 public:
  sliced_rows(const row_view<T>& a, instruction_set kernel)
      : kernel_(kernel),
        bsr_(a),
        rows_(bsr_.empty() ? a.rows() : 0),
        dia_(by_diagonals(a, rows_)),
        sell_(remaining_slices(a)),
        sums_(sell_.tile_rows + 1, T{}) {}

  /// BSR and DIA share equal values, so they are laid out again. They take the same rows as before,
  /// unless the values now decide for or against BSR.
  sliced_rows(same_layout tag, const sliced_rows& like, const row_view<T>& a)
      : kernel_(like.kernel_),
        bsr_(a),
        rows_(bsr_.empty() ? a.rows() : 0),
        dia_(by_diagonals(a, rows_ == like.rows_ && like.dia_.empty() ? 0 : rows_)),
        sell_(rows_ == like.rows_ && dia_.has_rows_of(like.dia_)
                  ? sell_slices<T>(tag, like.sell_, a)
                  : remaining_slices(a)),
        sums_(sell_.tile_rows + 1, T{}) {}

  /// `factor` times `wide`, in lower precision.
  template <Scalar Wide>
  sliced_rows(const sliced_rows<Wide>& wide, Wide factor)
      : kernel_(wide.kernel_),
        bsr_(wide.bsr_, factor),
        rows_(wide.rows_),
        // NOLINTNEXTLINE(cppcoreguidelines-slicing): it takes the pattern and leaves the values
        dia_{wide.dia_, narrowed_values<T>(wide.dia_.pool, factor)},
        sell_(wide.sell_, factor),
        sums_(wide.sums_.size(), T{}) {}

  void multiply(const T* x, T* y, const epilogue<T>& then) {
    // An unaligned 64-byte load always spans two cache lines, which is slow when they miss.
    const auto widest = dia_.streams() ? instruction_set::avx2 : instruction_set::avx512;
    run_vectorised<real_t<T>>(
        std::min(kernel_, widest), [&](auto bytes) __attribute__((always_inline)) {
          if constexpr (!is_complex<T>) {
            if (!bsr_.empty()) bsr_.template multiply<decltype(bytes)::value>(x, y, then);
          }
          multiply_tiles<decltype(bytes)::value>(x, y, then);
        });
  }

  [[nodiscard]] sliced_rows<single_t<T>> narrowed(T factor) const requires std::same_as<T, double> {
    return {*this, factor};
  }

  /// Changes to `kernel`, unless DIA has left SELL under one entry a row.
  void use_if_irregular(instruction_set kernel) {
    if (dia_.empty() || std::ssize(sell_.panel_columns) >= rows_) kernel_ = kernel;
  }

  template <class F>
  void visit(const F& f) const {
    bsr_.visit(f);
    dia_.visit(f);
    sell_.visit(f);
  }

 private:
  template <Scalar>
  friend class sliced_rows;
  static constexpr local_index height = dia_pattern::height;

  /// Of the first `rows` of `a`. DIA has no complex kernel.
  static dia_slices<T> by_diagonals([[maybe_unused]] const row_view<T>& a,
                                    [[maybe_unused]] local_index rows) {
    if constexpr (!is_complex<T>) return dia_builder<T>(a.subrows(0, rows)).build();
    return {};
  }

  [[nodiscard]] sell_slices<T> remaining_slices(const row_view<T>& a) const {
    return {a.subrows(0, rows_), choose_tiling(a), [&](local_index i) { return !dia_.holds(i); }};
  }

  /// For each tile, the SELL part adds into `sums_`, which is zero between tiles. Then each slice
  /// of 32 rows adds its DIA part and applies the epilogue.
  template <int Bytes>
  [[gnu::always_inline]] void multiply_tiles(const T* x, T* y, const epilogue<T> then) {
    using pack = simd<T, Bytes>;
    const bool has_dia = !dia_.empty();
    for (local_index tile = 0, row = 0; row < rows_; ++tile) {
      const bool has_sell = !sell_.empty(tile);
      sell_.template accumulate<Bytes>(tile, x, sums_.data());
      T* carried = sums_.data();
      const local_index end = row + std::min(sell_.tile_rows, rows_ - row);
      for (; !is_complex<T> && end - row >= height; row += height, carried += height) {
        std::array<typename pack::vector, height / pack::lanes> sums;
#pragma GCC unroll 16
        for (std::size_t v = 0; v < sums.size(); ++v) {
          sums[v] = typename pack::vector{};
          if (!has_sell) continue;
          load(sums[v], carried + v * pack::lanes);
          store(carried + v * pack::lanes, typename pack::vector{});
        }
        if (has_dia) dia_.accumulate(row, x, sums);
        finish_each(then, std::span(sums), y, row);
      }
      for (; row < end; ++row, ++carried) {
        T sum = std::exchange(*carried, T{});
        then.finish(sum, y, row);
      }
    }
  }

  instruction_set kernel_;
  bsr_blocks<T> bsr_;
  local_index rows_;  // left for DIA and SELL: all, or none if BSR took them
  dia_slices<T> dia_;
  sell_slices<T> sell_;
  buffer<T> sums_;
};

}  // namespace detail

template <Scalar T>
detail::any_stored_rows<T> sliced::store(const row_view<T>& a) const {
  if (kernel > best_instruction_set()) {
    detail::fail("this processor lacks the instruction set asked of the sliced storage");
  }
  return detail::any_stored_rows<T>(detail::sliced_rows<T>(a, kernel));
}

template <Scalar T>
detail::any_stored_rows<T> automatic::store(const row_view<T>& a) const {
  detail::sliced_rows<T> rows(a, best_instruction_set());
  rows.use_if_irregular(detail::fastest_instruction_set());
  return detail::any_stored_rows<T>(std::move(rows));
}

}  // namespace sparloom
