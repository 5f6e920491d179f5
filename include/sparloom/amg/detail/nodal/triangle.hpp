#pragma once

// A level's one copy for the nodal cycle: A = L + D + Lᵀ + H, in blocks of float. L is the lower
// triangle within a thread's part, and the halo H has the links to other threads and ranks.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <sparloom/amg/detail/nodal/layout.hpp>

namespace sparloom::detail {

/// D − H must be definite, so some of each row's Σ|H|, its `size`, moves from the diagonal of H to
/// D, as in l1 Gauss-Seidel. With D ≥ c diag(D), `size` / 2 − c diag(D) / 3 leaves D − H ≥ D / 3.
template <std::size_t Side>
[[gnu::noinline]] std::array<double, Side> l1_term(const node_block<Side>& d,
                                                   std::array<double, Side> size) {
  const node_block<Side> inverse = inverted(d);
  double reciprocal = 1;  // of c, by Gershgorin
  for (std::size_t r = 0; r < Side; ++r) {
    size[r] = d[r][r] == 0 ? 0 : size[r] / std::abs(d[r][r]);
    double sum = 0;
    for (std::size_t c = 0; c < Side; ++c)
      sum += std::abs(inverse[r][c]) * std::sqrt(std::abs(d[r][r] * d[c][c]));
    reciprocal = std::max(reciprocal, sum);
  }
  for (std::size_t r = 0; r < Side; ++r)
    size[r] = std::max(size[r] / 2 - 1 / (3 * reciprocal), 0.0) * d[r][r];
  return size;
}

/// One part's rows.
template <int Side>
struct nodal_triangle {
  /// Adds `scale` times node `i`, which has this `row` and the diagonal block `d`.
  [[gnu::always_inline]] void add(const node_reader<Side>& row, node_block<Side> d, local_index i,
                                  row_range part, double scale) {
    std::array<double, Side> moved{};
    for (std::size_t k = 0; k < row.nodes.size(); ++k) {
      const local_index j = row.nodes[k];
      const auto scaled = [&, block = row.block(k)](int r, int c) { return scale * block(r, c); };
      if (j >= part.begin && j < i) lower.append(j, scaled);
      if (j >= part.begin && j < part.end) continue;
      halo.append(j, scaled);
      for (int e = 0; e < Side * Side; ++e)
        moved[e / Side] += std::abs(row.block(k)(e / Side, e % Side));
    }
    if (moved != decltype(moved){}) {
      moved = l1_term(d, moved);
      for (int r = 0; r < Side; ++r) d[r][r] += moved[r];
      halo.append(i, [&](int r, int c) { return r == c ? -scale * moved[r] : 0; });
    }
    diagonal.append(i, [&](int r, int c) { return scale * d[r][c]; });
    inverse.append(i, [scale, made = inverted(d)](int r, int c) { return made[r][c] / scale; });
    for (auto* rows : {&lower, &halo, &diagonal, &inverse}) rows->end_row();
  }

  block_rows<Side, Side> lower;
  block_rows<Side, Side> halo;
  block_rows<Side, Side> diagonal;
  block_rows<Side, Side> inverse;
};

/// Local. `scale` times the level's matrix.
template <int Side>
std::vector<nodal_triangle<Side>> triangles_of(const level<double>& fine, const node_layout& layout,
                                               double scale) {
  std::vector<nodal_triangle<Side>> parts(layout.threads);
  layout.on_parts([&](int t) __attribute__((always_inline)) {
    nodal_triangle<Side>& made = parts[t];
    const row_range part = layout.part(t);
    const local_index count = part.end - part.begin;
    made.lower.reserve(count, fine.a.entries.offsets.back() / Side / Side / layout.threads);
    for (auto* rows : {&made.halo, &made.diagonal, &made.inverse}) rows->reserve(count, count);
    node_reader<Side> row(fine.a.entries, layout);
    for (local_index i = part.begin; i < part.end; ++i) {
      row.read(i);
      made.add(row, node_diagonal(fine, layout, row, i), i, part, scale);
    }
  });
  return parts;
}

}  // namespace sparloom::detail
