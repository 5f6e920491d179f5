#pragma once

// A rank's nodes in the order of its sweeps, and their rows of blocks, read from the scalar rows.
// Where two ranks split a node, each part of it counts as a node.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/amg/detail/nodal/blocks.hpp>

namespace sparloom::detail {

template <std::size_t Side>
using node_block = std::array<std::array<double, Side>, Side>;

struct node_layout {
  /// Local. The `sequence`, unless it is empty, orders the nodes that begin on this rank.
  node_layout(const local_matrix<double>& a, int side, std::span<const local_index> sequence,
              int most_threads)
      : threads(threads_for(a.entries.offsets.back() / 2, most_threads)), place(a.cols.size()) {
    const local_index n = a.rows.owned();
    const auto skipped = static_cast<local_index>(n > 0 ? a.rows.first() % side : 0);
    const local_index split = skipped > 0 ? 1 : 0;
    const int stride = static_cast<int>(std::bit_ceil<unsigned>(side));
    nodes = static_cast<local_index>((entry_index{n} + skipped + side - 1) / side);
    narrow<local_index>((nodes + std::ssize(a.cols.ghosts)) * stride,
                        "the number of a rank's rows, with their padding");
    first_row.resize(nodes);
    parallel_for(nodes, threads, [&](local_index p) {
      const local_index node = sequence.empty() || p < split ? p : sequence[p - split] + split;
      const local_index first = first_row[p] = node * side - skipped;
      for (local_index i = std::max(first, 0); i < std::min(first + side, n); ++i)
        place[i] = p * stride + i - first;
    });
    for (local_index j = n; j < a.cols.size(); ++j) {
      const global_index column = a.cols.global(j);
      if (j == n || column / side != a.cols.global(j - 1) / side) ++nodes;
      place[j] = (nodes - 1) * stride + static_cast<local_index>(column % side);
    }
  }

  [[nodiscard]] local_index owned() const { return static_cast<local_index>(first_row.size()); }

  [[nodiscard]] row_range part(int t) const {
    return {split_point(owned(), threads, t), split_point(owned(), threads, t + 1)};
  }

  /// Runs `kernel(t)` for each part, on its thread.
  template <class Kernel>
  void on_parts(const Kernel& kernel) const {
    on_threads(threads,
               [&](int t) { run_in_lanes([&]() __attribute__((always_inline)) { kernel(t); }); });
  }

  int threads;
  local_index nodes = 0;          ///< with the ghosts, which come last
  buffer<local_index> place;      ///< in a padded vector, of each row and then of each ghost
  buffer<local_index> first_row;  ///< of each owned node, had it all its rows
};

/// One node's row of blocks at a time. It reads them in place if they are full.
template <int Side>
class node_reader {
 public:
  /// It borrows its arguments.
  [[gnu::noinline]] node_reader(const local_csr<double>& a, const node_layout& layout)
      : a_(a), layout_(layout), sums_(layout.nodes) {}

  [[gnu::noinline]] void read(local_index node) {
    const local_index first = layout_.first_row[node];
    if (first < 0 || first + Side > a_.rows() || !read_in_place(first)) gather(first);
    prefetch(layout_.first_row[std::min(node + 2, layout_.owned() - 1)]);
  }

  /// Block `k`, as a function of its row and its column.
  [[nodiscard, gnu::always_inline]] auto block(std::size_t k) const {
    return [ rows = rows_, at = k * step_ ](std::size_t r, std::size_t c)
        __attribute__((always_inline)) {
      return rows[r][at + c];
    };
  }

  /// The diagonal block, whole.
  [[nodiscard, gnu::noinline]] node_block<Side> diagonal(local_index node) const {
    node_block<Side> d{};
    const std::size_t k = std::ranges::find(nodes, node) - nodes.begin();
    for (int r = 0; r < Side && k < nodes.size(); ++r)
      std::copy_n(rows_[r] + k * step_, Side, d[r].begin());
    return d;
  }

  std::span<const local_index> nodes;  ///< the column of each block

 private:
  static constexpr unsigned stride = padded<Side>;
  static constexpr int area = Side * Side;

  [[gnu::always_inline]] void prefetch(local_index first) const {
    const entry_index end = a_.offsets[std::min(first + Side, a_.rows())];
    for (entry_index k = a_.offsets[std::max(first, 0)]; k < end; k += 16) {
      prefetch_ahead(a_.columns.data() + k, 0);
      for (const int bytes : {0, 64}) prefetch_ahead(a_.values.data() + k, bytes);
    }
  }

  bool read_in_place(local_index first) {
    const entry_index* const offsets = &a_.offsets[first];
    const local_index* const columns = a_.columns.data() + offsets[0];
    const entry_index length = offsets[1] - offsets[0];
    if (length % Side != 0) return false;
    for (int r = 0; r < Side; ++r) {
      if (r > 0 && !std::equal(columns, columns + length, a_.columns.data() + offsets[r],
                               a_.columns.data() + offsets[r + 1]))
        return false;
      rows_[r] = a_.values.data() + offsets[r];
    }
    found_.resize(length / Side);
    unsigned gaps = 0;
    for (std::size_t k = 0; k < found_.size(); ++k) {
      const unsigned at = layout_.place[columns[k * Side]];
      gaps |= at % stride | (layout_.place[columns[k * Side + Side - 1]] - at - (Side - 1));
      found_[k] = static_cast<local_index>(at / stride);
    }
    nodes = found_;
    step_ = Side;
    return gaps == 0;
  }

  void gather(local_index first) {
    sums_.clear();
    for (local_index i = std::max(first, 0); i < std::min(first + Side, a_.rows()); ++i) {
      a_.for_row(i, [&, row = (i - first) * Side](local_index j, double value) {
        const unsigned at = layout_.place[j];
        sums_[static_cast<local_index>(at / stride)][row + at % stride] = value;
      });
    }
    nodes = sums_.columns();
    for (int r = 0; r < Side && !nodes.empty(); ++r) rows_[r] = &sums_.blocks[0][r * Side];
    step_ = area;
  }

  const local_csr<double>& a_;
  const node_layout& layout_;
  buffer<local_index> found_;
  block_accumulator<std::array<double, area>> sums_;
  std::array<const double*, Side> rows_{};
  std::size_t step_ = 0;  // from one block to the next
};

/// Local. A level's diagonal block, without the rows that are only rounding.
template <int Side>
auto node_diagonal(const level<double>& fine, const node_layout& layout,
                   const node_reader<Side>& row, local_index node) {
  auto d = row.diagonal(node);
  for (int r = 0; r < Side; ++r) {
    if (d[r][r] != 0) d[r][r] = fine.norms.diagonal[layout.first_row[node] + r];
  }
  return d;
}

/// The inverse of the symmetric definite `d`, by Gauss-Jordan. It is zero in the rows and columns
/// of a zero diagonal. A pivot keeps 10⁻⁵ of its diagonal entry, so the inverse is definite in
/// float too.
template <std::size_t Side>
[[gnu::noinline]] node_block<Side> inverted(node_block<Side> d) {
  const auto given = d;
  for (std::size_t k = 0; k < Side; ++k) {
    const double least = 1e-5 * given[k][k];
    const double inverse =
        least == 0 ? 0 : 1 / (std::abs(d[k][k]) > std::abs(least) ? d[k][k] : least);
    d[k][k] = 1;
    for (double& value : d[k]) value *= inverse;
    for (std::size_t r = 0; r < Side; ++r) {
      if (r == k) continue;
      const double factor = std::exchange(d[r][k], 0);
      for (std::size_t c = 0; c < Side; ++c) d[r][c] -= factor * d[k][c];
    }
  }
  return d;
}

}  // namespace sparloom::detail
