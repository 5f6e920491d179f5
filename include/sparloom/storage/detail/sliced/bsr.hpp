#pragma once

// Block sparse rows (BSR) with 3 × 3 blocks, for three unknowns on each mesh node. If the rows are
// exactly symmetric, only the upper triangle is stored: block Aᵢⱼ also serves as Aⱼᵢ = Aᵢⱼᵀ, its
// mirror image, which halves the memory traffic.

#include <algorithm>
#include <array>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/detail/sliced/padding.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// Where the blocks are. The rows may begin and end within a node.
struct bsr_pattern {
  static constexpr int side = 3;
  static constexpr int area = side * side;
  static constexpr int padded_side = 4;  ///< what a vector load takes

  /// Its plain blocks come first, and each kind is in column order.
  struct node {
    local_index plain;
    local_index mirrored;
  };

  /// The row at which node `n` begins, or would begin.
  [[nodiscard]] local_index row_of(local_index n) const { return side * n - skipped; }

  [[nodiscard]] row_range rows_of(local_index n) const {
    return {std::max(row_of(n), 0), std::min(row_of(n) + side, rows)};
  }

  local_index rows = 0;
  local_index skipped = 0;     ///< the rows of node 0 that come before row 0
  local_index first_node = 0;  ///< the block column of node 0
  local_index block_cols = 0;
  buffer<node> nodes{};
  buffer<local_index> columns{};  ///< of the blocks, in nodes
};

template <Scalar T>
class bsr_blocks : bsr_pattern {
 public:
  /// Takes all rows of `a` or none. It has no complex kernel.
  explicit bsr_blocks(const row_view<T>& a)
      : bsr_pattern{a.rows(), a.first_row % side, a.first_row / side, a.cols / side} {
    const local_index count = (entry_index{rows} + skipped + side - 1) / side;
    if (is_complex<T> || a.cols == 0 || a.cols % side != 0 || mostly_repeats(a)) return;
    for (local_index n = 0; n < count; ++n) {
      if (!has_full_blocks(a, rows_of(n))) return;
    }
    nodes.resize(count);
    const row_range whole_nodes{skipped == 0 ? 0 : 1, (rows + skipped) / side};
    if (!take(a, whole_nodes)) take(a, {0, 0});
    carried_.assign(padded_side * nodes.size(), T{});
  }

  /// `factor` times `wide`, in lower precision.
  template <Scalar Wide>
  bsr_blocks(const bsr_blocks<Wide>& wide, Wide factor)
      // NOLINTNEXTLINE(cppcoreguidelines-slicing): it takes the pattern and leaves the values
      : bsr_pattern(wide),
        values_(narrowed_values<T>(wide.values_, factor)),
        carried_(wide.carried_.size(), T{}) {}

  [[nodiscard]] bool empty() const { return nodes.empty(); }

  /// A row of a block is loaded as 4 values, of which the fourth is ignored.
  template <int Bytes>
  [[gnu::always_inline]] void multiply(const T* x, T* y, const epilogue<T> then) {
    using pack = simd<T, std::min<int>(Bytes, padded_side * sizeof(T))>;
    using lanes = std::array<typename pack::vector, padded_side / pack::lanes>;
    const local_index last = block_cols - 1;
    std::array<T, padded_side> end_of_x{};
    std::copy_n(x + entry_index{side} * last, side, end_of_x.begin());
    const T* values = values_.data();
    const local_index* column = columns.data();
    T* const carried = carried_.data();

    for (local_index n = 0, origin = first_node; n < std::ssize(nodes); ++n) {
      std::array<lanes, side> sums{};
      const auto x_of = [&](entry_index j) { return j < last ? x + side * j : end_of_x.data(); };
      for (local_index b = nodes[n].plain; b > 0; --b, ++column, values += area) {
        add_block(sums, values, x_of(*column));
      }
      for (local_index b = nodes[n].mirrored; b > 0; --b, ++column, values += area) {
        add_block(sums, values, x_of(*column));
        add_mirror_image<lanes>(carried + entry_index{padded_side} * (*column - origin), values,
                                x + entry_index{side} * (origin + n));
      }
      std::array<std::array<T, padded_side>, side> terms;
      store(terms.front().data(), sums);
      T* const mine = carried + entry_index{padded_side} * n;
      for (auto [i, end] = rows_of(n); i < end; ++i) {
        const int r = i - row_of(n);
        T sum = mine[r] + terms[r][0] + terms[r][1] + terms[r][2];
        then.finish(sum, y, i);
      }
      store(mine, lanes{});
    }
  }

  template <class F>
  void visit(const F& f) const {
    const auto entries = [&](local_index n, entry_index b) {
      for (auto [i, end] = rows_of(n); i < end; ++i) {
        const T* row = &values_[area * b + side * (i - row_of(n))];
        for (int c = 0; c < side; ++c) f(i, side * columns[b] + c, row[c]);
      }
    };
    // Plain blocks on the left come before the mirror images, which earlier nodes give.
    for (const bool left : {true, false}) {
      entry_index begin = 0;
      for (local_index n = 0; n < std::ssize(nodes); ++n) {
        const entry_index mirrored = begin + nodes[n].plain;
        const entry_index end = mirrored + nodes[n].mirrored;
        entry_index b = begin;
        for (; b < mirrored && columns[b] <= first_node + n; ++b) {
          if (left == (columns[b] < first_node + n)) entries(n, b);
        }
        for (entry_index m = mirrored; m < end && !left; ++m) {
          entries(n, m);
          for (int k = 0; k < area; ++k) {
            f(row_of(columns[m] - first_node) + k % side, side * (first_node + n) + k / side,
              values_[area * m + k]);
          }
        }
        for (; b < mirrored && !left; ++b) entries(n, b);
        begin = end;
      }
    }
  }

 private:
  template <Scalar>
  friend class bsr_blocks;

  template <class Lanes>
  [[gnu::always_inline]] static void add_block(std::array<Lanes, side>& sums, const T* block,
                                               const T* x) {
    prefetch_ahead(block);
    using vector = typename Lanes::value_type;
    constexpr std::size_t step = padded_side / std::tuple_size_v<Lanes>;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < padded_side; at += step) {
      vector xs;
      load(xs, x + at);
#pragma GCC unroll 3
      for (int r = 0; r < side; ++r) {
        vector a;
        load(a, block + side * r + at);
        sums[r][at / step] += a * xs;
      }
    }
  }

  template <class Lanes>
  [[gnu::always_inline]] static void add_mirror_image(T* sums, const T* block, const T* x) {
    using vector = typename Lanes::value_type;
    constexpr std::size_t step = padded_side / std::tuple_size_v<Lanes>;
    const std::array<T, side> factors{x[0], x[1], x[2]};
#pragma GCC unroll 4
    for (std::size_t at = 0; at < padded_side; at += step) {
      vector sum;
      load(sum, sums + at);
#pragma GCC unroll 3
      for (int r = 0; r < side; ++r) {
        vector a;
        load(a, block + side * r + at);
        sum += a * factors[r];
      }
      store(sums + at, sum);
    }
  }

  /// Whether most of 64 sampled rows equal the next node's. DIA stores such a constant stencil
  /// once.
  static bool mostly_repeats(const row_view<T>& a) {
    int balance = 0;
    for (entry_index i = 0; i + side < a.rows(); i += 1 + a.rows() / 64) {
      if (a.begin[i] == a.end[i]) continue;
      const bool repeats = std::equal(a.values + a.begin[i], a.values + a.end[i],
                                      a.values + a.begin[i + side], a.values + a.end[i + side]);
      balance += repeats ? 1 : -1;
    }
    return balance > 0;
  }

  static bool has_full_blocks(const row_view<T>& a, row_range node) {
    const entry_index begin = a.begin[node.begin];
    const entry_index end = a.end[node.begin];
    bool full = (end - begin) % side == 0;
    for (entry_index k = begin; full && k < end; k += side) {
      full = a.column(k) % side == 0 && a.column(k + side - 1) == a.column(k) + side - 1;
    }
    for (local_index i = node.begin + 1; full && i < node.end; ++i) {
      full = std::equal(a.indices + begin, a.indices + end, a.indices + a.begin[i],
                        a.indices + a.end[i]);
    }
    return full;
  }

  /// Stores the blocks, mirrored among the nodes of `square`. Returns whether that is symmetric.
  bool take(const row_view<T>& a, row_range square) {
    const auto inside = [&](local_index n) { return n >= square.begin && n < square.end; };
    columns.clear();
    values_.clear();
    columns.reserve(a.count(0, rows) / area + 2 * std::min(block_cols, 1024));
    values_.reserve(area * columns.capacity() + 1);
    buffer<entry_index> unmatched(nodes.size());  // each node's first block without its image
    buffer<entry_index> ends(nodes.size());
    entry_index waiting = 0;
    for (local_index n = 0; n < std::ssize(nodes); ++n) {
      const local_index i = rows_of(n).begin;
      const entry_index length = a.end[i] - a.begin[i];
      const auto node_at = [&](entry_index k) { return a.column(a.begin[i] + k) / side; };
      const entry_index begin = std::ssize(columns);
      for (entry_index k = 0; k < length; k += side) {
        const local_index other = node_at(k) - first_node;
        if (!inside(n) || !inside(other) || other == n) {
          append(node_at(k), block_at(a, n, k));
        } else if (other < n) {
          const entry_index twin = unmatched[other]++;
          if (twin == ends[other] || !mirrors(twin, n, block_at(a, n, k))) return false;
          --waiting;
        }
      }
      unmatched[n] = std::ssize(columns);
      for (entry_index k = 0; k < length && inside(n); k += side) {
        const local_index other = node_at(k) - first_node;
        if (other > n && inside(other)) append(node_at(k), block_at(a, n, k));
      }
      ends[n] = std::ssize(columns);
      nodes[n] = {static_cast<local_index>(unmatched[n] - begin),
                  static_cast<local_index>(ends[n] - unmatched[n])};
      waiting += nodes[n].mirrored;
    }
    values_.push_back(T{});  // for the last lane of the last load
    return waiting == 0;
  }

  /// The block that begins `k` entries into the rows of node `n`.
  [[nodiscard]] std::array<T, area> block_at(const row_view<T>& a, local_index n,
                                             entry_index k) const {
    std::array<T, area> block{};
    for (auto [i, end] = rows_of(n); i < end; ++i) {
      const T* from = a.values + a.begin[i] + k;
      for (int c = 0; c < side; ++c) block[side * (i - row_of(n)) + c] = from[c];
    }
    return block;
  }

  void append(local_index column, const std::array<T, area>& block) {
    columns.push_back(column);
    values_.resize(values_.size() + area);
    store(&values_[values_.size() - area], block);
  }

  [[nodiscard]] bool mirrors(entry_index twin, local_index n,
                             const std::array<T, area>& block) const {
    bool same = columns[twin] == first_node + n;
    const T* image = &values_[area * twin];
    for (int r = 0; r < side; ++r) {
      for (int c = 0; c < side; ++c) same &= block[side * r + c] == image[side * c + r];
    }
    return same;
  }

  buffer<T> values_;
  buffer<T> carried_;  // Σ Aᵢⱼᵀ xᵢ for each later node j; zero between products
};

}  // namespace sparloom::detail
