#pragma once

// Small dense blocks whose rows are vectors, and sparse rows of them. A row of N values is padded
// to a power of two. The lanes beyond N hold finite values that mean nothing.

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <type_traits>

#include <sparloom/amg/coarsening.hpp>
#include <sparloom/storage/detail/sliced/lanes.hpp>

namespace sparloom::detail {

/// Calls `f(unknowns of a node, modes)` with two constants, if there are kernels for them: those of
/// plane and of solid bodies, with and without rotations. Returns whether there are.
template <Scalar T, class F>
bool with_block_sizes(const near_nullspace<T>& unknowns, const F& f) {
  const auto call = [&]<int Side, int Modes>() {
    if (unknowns.block_size != Side || unknowns.modes.cols != Modes) return false;
    f(std::integral_constant<int, Side>{}, std::integral_constant<int, Modes>{});
    return true;
  };
  return call.template operator()<2, 3>() || call.template operator()<3, 3>() ||
         call.template operator()<3, 6>() || call.template operator()<6, 6>() ||
         call.template operator()<2, 2>();
}

template <int N>
inline constexpr int padded = std::bit_ceil(unsigned{N});

template <int N>
using short_vector = lanes<float, padded<N>>;

/// N doubles, in vectors that AVX2 can hold.
template <int N>
struct dense_row {
  static constexpr int width = std::min(padded<N>, 4);
  using piece = lanes<double, width>;
  static constexpr std::size_t count = padded<N> / width;
  std::array<piece, count> pieces;

  [[gnu::always_inline]] double operator[](std::size_t c) const {
    return pieces[c / width].v[c % width];
  }

  /// It reads `padded<N>` values.
  template <class E>
  [[gnu::always_inline]] void load(const E* from) {
#pragma GCC unroll 2
    for (std::size_t k = 0; k < count; ++k) {
      pieces[k].v =
          __builtin_convertvector(lanes<E, width>::at(from + k * width).v, typename piece::vector);
    }
  }
};

template <int Rows, int Cols>
using dense_block = std::array<dense_row<Cols>, Rows>;

/// `sum` += `left` `right`, where `left(r, c)` gives an entry.
template <class Row, std::size_t Rows, std::size_t Inner, class Left>
[[gnu::always_inline]] inline void add_product(std::array<Row, Rows>& sum, const Left& left,
                                               const std::array<Row, Inner>& right) {
#pragma GCC unroll 6
  for (std::size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 2
    for (std::size_t k = 0; k < Row::count; ++k) {
      auto piece = Row::piece::at(&sum[r].pieces[k]);
#pragma GCC unroll 6
      for (std::size_t c = 0; c < Inner; ++c) piece += right[c].pieces[k] * left(r, c);
      sum[r].pieces[k].v = piece.v;
    }
  }
}

/// Gustavson's sparse accumulator, for one row of blocks.
template <class Block>
class block_accumulator {
 public:
  explicit block_accumulator(local_index cols) : slots_(cols, -1) {}

  [[gnu::always_inline]] Block& operator[](local_index column) {
    if (slots_[column] < 0) {
      if (count_ == blocks.size()) grow();
      blocks[count_] = {};
      columns_[count_] = column;
      slots_[column] = static_cast<local_index>(count_++);
    }
    return blocks[slots_[column]];
  }

  void clear() {
    for (const local_index column : columns()) slots_[column] = -1;
    count_ = 0;
  }

  /// In the order in which they first came, which is that of the `blocks`.
  [[nodiscard]] std::span<const local_index> columns() const { return {columns_.data(), count_}; }

  buffer<Block> blocks;

 private:
  [[gnu::noinline]] void grow() {
    blocks.resize(2 * count_ + 32);
    columns_.resize(blocks.size());
  }

  buffer<local_index> slots_;
  buffer<local_index> columns_;
  std::size_t count_ = 0;
};

/// One row of blocks in float, each stored row by row without padding. It borrows them.
template <int Rows, int Cols>
struct block_row {
  static constexpr int area = Rows * Cols;
  using vector = short_vector<Cols>;
  using result = std::array<float, Rows>;

  std::span<const local_index> columns{};
  const float* values = nullptr;

  /// The row times x, which is padded. It asks for the blocks that lie `ahead` bytes on.
  [[gnu::always_inline]] result times(const float* x, int ahead) const {
    std::array<vector, Rows> sums{};
    for (const float* block = values; const entry_index j : columns) {
      prefetch(block, ahead);
      const vector part = vector::at(x + j * padded<Cols>);
#pragma GCC unroll 6
      for (entry_index r = 0; r < Rows; ++r) sums[r] += vector::at(block + r * Cols) * part;
      block += area;
    }
    result y{};
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 6
      for (int c = 0; c < Cols; ++c) y[r] += sums[r][c];
    }
    return y;
  }

  /// y += the row's transpose times `v`. Likewise, unless `ahead` is 0.
  [[gnu::always_inline]] void add_transposed(const result& v, float* y, int ahead = 0) const {
    for (const float* block = values; const entry_index j : columns) {
      prefetch(block, ahead);
      vector sum = vector::at(y + j * padded<Cols>);
#pragma GCC unroll 6
      for (entry_index r = 0; r < Rows; ++r) sum += vector::at(block + r * Cols) * v[r];
      sum.store(y + j * padded<Cols>);
      block += area;
    }
  }

  [[gnu::always_inline]] dense_block<Rows, Cols> widened(std::size_t k) const {
    dense_block<Rows, Cols> block;
#pragma GCC unroll 6
    for (entry_index r = 0; r < Rows; ++r) block[r].load(values + k * area + r * Cols);
    return block;
  }

  [[gnu::always_inline]] static void prefetch(const float* block, int ahead) {
    if (ahead == 0) return;
#pragma GCC unroll 3
    for (int k = 0; k < area; k += 16) prefetch_ahead(block + k, ahead);
  }
};

/// Block sparse rows (BSR), written one block after another.
template <int Rows, int Cols>
class block_rows {
 public:
  using row = block_row<Rows, Cols>;

  /// Pages that are never written cost no memory.
  [[gnu::noinline]] void reserve(local_index rows, entry_index blocks) {
    offsets_.reserve(rows + entry_index{1});
    columns_.reserve(blocks);
    values_.reserve(blocks * row::area + 2 * stride);
  }

  /// To the row that is being written. `entry(r, c)` gives its values.
  template <class Entry>
  [[gnu::always_inline]] void append(local_index column, const Entry& entry) {
    float* const to = next_block(column);
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 6
      for (int c = 0; c < Cols; ++c) to[r * Cols + c] = static_cast<float>(entry(r, c));
    }
  }

  [[gnu::noinline]] void end_row() { offsets_.push_back(std::ssize(columns_)); }

  [[gnu::always_inline]] row at(local_index i) const {
    return {{columns_.data() + offsets_[i], columns_.data() + offsets_[i + 1]},
            values_.data() + offsets_[i] * row::area};
  }

  [[nodiscard]] std::span<local_index> columns() { return columns_; }

 private:
  static constexpr int slack = padded<Cols> - Cols;  // which the last load reads
  static constexpr int stride = 1024;

  [[gnu::noinline]] float* next_block(local_index column) {
    const std::size_t at = columns_.size() * row::area;
    if (at + row::area + slack > values_.size()) values_.resize(at + stride, 0.0F);
    columns_.push_back(column);
    return &values_[at];
  }

  buffer<entry_index> offsets_{0};
  buffer<local_index> columns_;
  buffer<float> values_;
};

}  // namespace sparloom::detail
