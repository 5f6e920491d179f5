#pragma once

// Smoothed aggregation's P = (I − ω D⁻¹A) T in blocks, where D has the nodes' diagonal blocks.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/tentative.hpp>
#include <sparloom/amg/detail/nodal/layout.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>

namespace sparloom::detail {

template <int Side, int Modes>
struct nodal_prolongator {
  index_map cols;
  std::vector<block_rows<Side, Modes>> parts;  ///< and last the rows of the ghosts
};

/// Collective. T is `q` in the columns of each row's aggregate. The `groups` cover the ghosts. A
/// hub, which would join its many aggregates to all its neighbours, keeps its row of T, as all
/// do unless each node has its `omega`.
template <int Side, int Modes>
nodal_prolongator<Side, Modes> smoothed_in_blocks(const level<double>& fine,
                                                  const node_layout& layout,
                                                  const local_aggregates& groups, buffer<double> q,
                                                  std::span<const float> omega) {
  using block = dense_block<Side, Modes>;
  constexpr std::size_t most_aggregates = 48;
  q.resize(entry_index{fine.a.cols.size()} * Modes);
  fetch_ghosts<double>(fine.team(), fine.halo, q, Modes);
  constexpr int area = Side * Modes;
  buffer<float> t(entry_index{layout.nodes} * area + padded<Modes>, 0);
  buffer<local_index> aggregate(layout.nodes, local_aggregates::none);
  const auto copy_row = [&](entry_index j) {
    const unsigned at = layout.place[j];
    const std::size_t row = std::size_t{at / padded<Side>} * Side + at % padded<Side>;
    std::copy_n(&q[j * Modes], Modes, &t[row * Modes]);
  };
  parallel_for(std::ssize(layout.place), layout.threads, copy_row);
  q = buffer<double>();
  for (std::size_t j = 0; j < layout.place.size(); ++j)
    aggregate[layout.place[j] / padded<Side>] = groups.of[j];
  const block_row<Side, Modes> tentative{{}, t.data()};

  nodal_prolongator<Side, Modes> p{widened(groups.numbering, Modes), {}};
  p.parts.resize(layout.threads + 1);
  layout.on_parts([&](int part) __attribute__((always_inline)) {
    node_reader<Side> a(fine.a.entries, layout);
    block_accumulator<block> product(groups.numbering.size());
    block_rows<Side, Modes>& out = p.parts[part];
    const auto [first, end] = layout.part(part);
    out.reserve(end - first, entry_index{8} * (end - first));
    for (local_index i = first; i < end; out.end_row(), ++i) {
      if (aggregate[i] == local_aggregates::none) continue;
      a.read(i);
      product.clear();
      product[aggregate[i]];
      for (std::size_t k = 0; !omega.empty() && k < a.nodes.size(); ++k) {
        if (const local_index j = a.nodes[k]; aggregate[j] != local_aggregates::none)
          add_product(product[aggregate[j]], a.block(k), tentative.widened(j));
      }
      const bool is_hub = product.columns().size() > most_aggregates;
      const auto step = [inverse = inverted(node_diagonal(fine, layout, a, i)),
                         factor = is_hub || omega.empty() ? 0.0 : -omega[i]](
                            std::size_t r, std::size_t c) { return factor * inverse[r][c]; };
      for (std::size_t k = 0; k < (is_hub ? 1 : product.columns().size()); ++k) {
        block sum = k == 0 ? tentative.widened(i) : block{};
        add_product(sum, step, product.blocks[k]);
        out.append(product.columns()[k], [&](int r, int c) { return sum[r][c]; });
      }
    }
  });
  return p;
}

/// Calls `f(column, value)` for the scalar row of `p` that has this `place` in a padded vector.
template <int Side, int Modes, class F>
void for_row_of(std::span<const block_row<Side, Modes>> p, unsigned place, const F& f) {
  const block_row<Side, Modes>& blocks = p[place / padded<Side>];
  for (std::size_t k = 0; k < blocks.columns.size(); ++k) {
    const float* const row = blocks.values + (k * Side + place % padded<Side>)*Modes;
    for (int c = 0; c < Modes; ++c) f(blocks.columns[k] * Modes + c, row[c]);
  }
}

/// Collective. Fills in the ghosts' rows of P, and returns all rows by node. They borrow from `p`.
template <int Side, int Modes>
buffer<block_row<Side, Modes>> with_ghost_rows(const level<double>& fine, const node_layout& layout,
                                               nodal_prolongator<Side, Modes>& p) {
  buffer<block_row<Side, Modes>> rows(layout.nodes);
  on_threads(layout.threads, [&](int t) {
    const auto [first, end] = layout.part(t);
    for (local_index i = first; i < end; ++i) rows[i] = p.parts[t].at(i - first);
  });
  const route& halo = fine.halo;
  if (halo.stages.empty()) return rows;
  const auto arrived = fetch_rows_by<float>(
      fine.team(), halo, p.cols,
      [&](local_index i, const auto& add) { for_row_of<Side, Modes>(rows, layout.place[i], add); });
  const auto theirs = arrived.between(halo.owned, halo.owned + halo.wanted);
  const merged_columns merged(p.cols, theirs);
  on_threads(layout.threads, [&](int t) {
    for (local_index& c : p.parts[t].columns()) {
      if (c * Modes >= p.cols.owned()) c = merged.of_global(p.cols.global(c * Modes)) / Modes;
    }
  });
  p.cols = merged.cols;

  block_rows<Side, Modes>& ghosts = p.parts.back();
  block_accumulator<std::array<float, block_row<Side, Modes>::area>> sums(p.cols.size() / Modes);
  auto next = theirs.begin();
  for (local_index node = layout.owned(); node < layout.nodes; ghosts.end_row(), ++node) {
    sums.clear();
    for (; next != theirs.end() && layout.place[next->slot] / padded<Side> == node; ++next) {
      for (const auto& [column, weight] : next->entries) {
        const local_index c = merged.of_global(column);
        sums[c / Modes][layout.place[next->slot] % padded<Side> * Modes + c % Modes] = weight;
      }
    }
    for (const local_index c : sums.columns())
      ghosts.append(c, [&block = sums[c]](int r, int k) { return block[r * Modes + k]; });
  }
  for (local_index i = layout.owned(); i < layout.nodes; ++i)
    rows[i] = ghosts.at(i - layout.owned());
  return rows;
}

/// Local. |P|ᵀ m |P| 1, for the `diagonal_scale` m.
template <int Side, int Modes>
buffer<double> restricted_scale(const level<double>& fine, const node_layout& layout,
                                std::span<const block_row<Side, Modes>> p, local_index cols) {
  std::vector<buffer<double>> shares(layout.threads);
  on_threads(layout.threads, [&](int t) {
    shares[t].assign(cols, 0);
    const local_index end = split_point(fine.size(), layout.threads, t + 1);
    for (local_index i = split_point(fine.size(), layout.threads, t); i < end; ++i) {
      float sum = 0;
      for_row_of(p, layout.place[i], [&](local_index, float weight) { sum += std::abs(weight); });
      const double m = sum * fine.scale_of(i);
      for_row_of(p, layout.place[i],
                 [&](local_index c, float weight) { shares[t][c] += std::abs(weight) * m; });
    }
  });
  for (int t = 1; t < layout.threads; ++t) {
    for (local_index c = 0; c < cols; ++c) shares[0][c] += shares[t][c];
  }
  return std::move(shares[0]);
}

}  // namespace sparloom::detail
