#pragma once

#include <algorithm>
#include <concepts>

#include <sparloom/core/error.hpp>
#include <sparloom/storage/detail/sliced/sell.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom::detail {

/// SELL that multiplies `interleaved::width` vectors at once, one to a vector lane.
template <std::floating_point T>
class interleaved_rows {
 public:
  explicit interleaved_rows(const row_view<T>& a)
      : rows_(a.rows()),
        sell_(a, {256, 16}, [](local_index /*row*/) { return true; }),
        sums_((sell_.tile_rows() + 1) * width, T{}) {}

  void multiply(const T* x, T* y, const epilogue<T>& then) {
    run_vectorised<T>(
        std::min(best_instruction_set(), instruction_set::avx2), [&](auto bytes) __attribute__((
                                                                     always_inline)) {
          multiply_tiles(x, y, then, bytes);
        });
  }

  template <class F>
  void visit(const F& f) const {
    sell_.visit(f);
  }

 private:
  static constexpr entry_index width = interleaved::width;

  template <int Bytes>
  [[gnu::always_inline]] void multiply_tiles(const T* x, T* y, const epilogue<T> then,
                                             detail::width<Bytes> /*bytes*/) {
    using pack = simd<T, std::min(Bytes, 32)>;
    T* const sums = sums_.data();
    for (entry_index tile = 0, row = 0; row < rows_; ++tile, row += sell_.tile_rows()) {
      sell_.template accumulate_interleaved<Bytes, width>(tile, x, sums);
      const entry_index count = std::min<entry_index>(sell_.tile_rows(), rows_ - row) * width;
      for (entry_index k = 0; k < count; k += pack::lanes) {
        typename pack::vector sum;
        load(sum, sums + k);
        store(sums + k, typename pack::vector{});
        then.finish(sum, y, row * width + k);
      }
    }
  }

  local_index rows_;
  sell_slices<T> sell_;
  buffer<T> sums_;  // of one tile; zero between tiles
};

template <Scalar T>
any_stored_rows<T> interleaved::store([[maybe_unused]] const row_view<T>& a) const {
  if constexpr (is_complex<T>) {
    fail("complex vectors are not interleaved");
  } else {
    return any_stored_rows<T>(interleaved_rows<T>(a));
  }
}

}  // namespace sparloom::detail
