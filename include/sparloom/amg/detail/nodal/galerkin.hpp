#pragma once

// Half a Galerkin product in blocks: Pᵀ A P = C + Cᵀ, where C = Pᵀ W and W = (L + H/2 + D/2) P. It
// is in double, since the modes have little energy. A row of W is used as soon as it is formed.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/nodal/layout.hpp>
#include <sparloom/comm/detail/collectives.hpp>

namespace sparloom::detail {

/// One part's blocks of C. One below the diagonal is added to its mirror image.
template <int Modes>
struct coarse_blocks {
  index_set places;  ///< row · 2³² + column
  buffer<dense_block<Modes, Modes>> blocks;

  /// Block (`row`, `column`) += `left`ᵀ `right`.
  template <class Tall>
  [[gnu::always_inline]] void add(local_index row, const Tall& left, local_index column,
                                  const Tall& right) {
    const auto [low, high] = std::minmax(row, column);
    const std::size_t k = places.insert(global_index{low} << 32U | high);
    if (k == blocks.size()) blocks.push_back({});
    const Tall& first = row <= column ? left : right;
    add_product(
        blocks[k],
        [&](std::size_t r, std::size_t c) __attribute__((always_inline)) { return first[c][r]; },
        row <= column ? right : left);
  }
};

/// Row `i` of W, given that `row` of A.
template <int Side, int Modes>
[[gnu::always_inline]] inline void half_row(const node_reader<Side>& row, local_index i,
                                            local_index owned,
                                            std::span<const block_row<Side, Modes>> p,
                                            block_accumulator<dense_block<Side, Modes>>& w) {
  w.clear();
  for (std::size_t k = 0; k < row.nodes.size(); ++k) {
    const local_index j = row.nodes[k];
    if (j > i && j < owned) continue;
    node_block<Side> left;
#pragma GCC unroll 36
    for (int e = 0; e < Side * Side; ++e)
      left[e / Side][e % Side] = (j < i ? 1 : 0.5) * row.block(k)(e / Side, e % Side);
    for (std::size_t e = 0; e < p[j].columns.size(); ++e) {
      add_product(
          w[p[j].columns[e]], [&](std::size_t r, std::size_t c) { return left[r][c]; },
          p[j].widened(e));
    }
  }
}

/// Local. `p` has the rows of P by node, in `cols` columns of blocks.
template <int Side, int Modes>
std::vector<coarse_blocks<Modes>> half_product_of(const local_csr<double>& a,
                                                  const node_layout& layout,
                                                  std::span<const block_row<Side, Modes>> p,
                                                  local_index cols) {
  std::vector<coarse_blocks<Modes>> shares(layout.threads);
  layout.on_parts([&](int t) __attribute__((always_inline)) {
    node_reader<Side> row(a, layout);
    block_accumulator<dense_block<Side, Modes>> w(cols);
    shares[t].blocks.reserve(entry_index{32} * cols / layout.threads);
    for (auto [i, end] = layout.part(t); i < end; ++i) {
      if (p[i].columns.empty()) continue;
      row.read(i);
      half_row<Side, Modes>(row, i, layout.owned(), p, w);
      for (std::size_t e = 0; e < p[i].columns.size(); ++e) {
        const dense_block<Side, Modes> left = p[i].widened(e);
        for (std::size_t k = 0; k < w.columns().size(); ++k)
          shares[t].add(p[i].columns[e], left, w.columns()[k], w.blocks[k]);
      }
    }
  });
  return shares;
}

/// A block of C, or of Cᵀ, in some row.
template <int Modes>
struct coarse_term {
  local_index column;
  bool transposed;
  const dense_block<Modes, Modes>* block;

  double operator()(int r, int c) const { return transposed ? (*block)[c][r] : (*block)[r][c]; }
};

/// Local. They borrow from the `shares`.
template <int Modes>
ragged_array<coarse_term<Modes>> terms_by_row(const std::vector<coarse_blocks<Modes>>& shares,
                                              local_index nodes) {
  using term = coarse_term<Modes>;
  const auto for_terms = [&](const auto& f) {
    for (const coarse_blocks<Modes>& share : shares) {
      for (const auto* block = share.blocks.data();
           const global_index at : share.places.members()) {
        const auto row = static_cast<local_index>(at >> 32U);
        const auto column = static_cast<local_index>(at);
        f(row, term{column, false, block});
        f(column, term{row, true, block++});
      }
    }
  };
  std::vector<entry_index> starts(nodes + 2, 0);
  for_terms([&](local_index row, const term&) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  buffer<term> terms(starts.back());
  for_terms([&](local_index row, const term& made) { terms[starts[row + 1]++] = made; });
  starts.pop_back();
  return {std::move(starts), std::move(terms)};
}

/// Local. C + Cᵀ in scalar rows, of `nodes` blocks a side.
template <int Modes>
local_csr<double> symmetric_sum(const std::vector<coarse_blocks<Modes>>& shares, local_index nodes,
                                int threads) {
  using term = coarse_term<Modes>;
  ragged_array<term> terms = terms_by_row(shares, nodes);
  local_csr<double> c{nodes * Modes, buffer<entry_index>(entry_index{nodes} * Modes + 1, 0)};
  threads = threads_for(std::ssize(terms.items) * Modes * Modes, threads);
  const auto for_rows = [&](const auto& f) {
    on_threads(threads, [&, all = terms.items.data()](int t) {
      for (auto [i, end] = balanced_range(terms.offsets, threads, t); i < end; ++i) {
        f(std::span(all + terms.offsets[i], all + terms.offsets[i + 1]),
          &c.offsets[entry_index{i} * Modes]);
      }
    });
  };
  for_rows([&](std::span<term> row, entry_index* offsets) {
    std::ranges::sort(row, {}, &term::column);
    entry_index length = 0;
    for (local_index last = -1; const term& next : row)
      length += next.column != std::exchange(last, next.column) ? Modes : 0;
    std::fill_n(offsets + 1, Modes, length);
  });
  std::partial_sum(c.offsets.begin(), c.offsets.end(), c.offsets.begin());
  c.resize_entries(c.offsets.back());
  for_rows([&](std::span<term> row, const entry_index* offsets) {
    entry_index at = -Modes;
    for (local_index last = -1; const term& next : row) {
      const bool is_new = next.column != std::exchange(last, next.column);
      at += is_new ? Modes : 0;
      for (int r = 0; r < Modes; ++r) {
        for (int k = 0; k < Modes; ++k) {
          const entry_index e = offsets[r] + at + k;
          c.columns[e] = next.column * Modes + k;
          c.values[e] = (is_new ? 0 : c.values[e]) + next(r, k);
        }
      }
    }
  });
  return c;
}

}  // namespace sparloom::detail
