#pragma once

// Smoothed aggregation's P = (I − ω D⁻¹A) T on a coloured matrix, cut to four entries a row.

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include <sparloom/amg/detail/aggregation/tentative.hpp>
#include <sparloom/amg/detail/coloured/slots.hpp>
#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>

namespace sparloom::detail {

/// A row of P. Weights are multiples of 1/256, so that their sum is exact. Gaps are zeros.
struct alignas(32) short_row {
  static constexpr int length = 4;
  std::array<local_index, length> column;
  std::array<float, length> weight;
};

/// Swaps the lanes with the vectors, in each half of four vectors.
template <class V>
[[gnu::always_inline]] inline void transpose_halves(std::array<V, 4>& m) {
  const V low01 = __builtin_shufflevector(m[0], m[1], 0, 8, 1, 9, 4, 12, 5, 13);
  const V high01 = __builtin_shufflevector(m[0], m[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const V low23 = __builtin_shufflevector(m[2], m[3], 0, 8, 1, 9, 4, 12, 5, 13);
  const V high23 = __builtin_shufflevector(m[2], m[3], 2, 10, 3, 11, 6, 14, 7, 15);
  m[0] = __builtin_shufflevector(low01, low23, 0, 1, 8, 9, 4, 5, 12, 13);
  m[1] = __builtin_shufflevector(low01, low23, 2, 3, 10, 11, 6, 7, 14, 15);
  m[2] = __builtin_shufflevector(high01, high23, 0, 1, 8, 9, 4, 5, 12, 13);
  m[3] = __builtin_shufflevector(high01, high23, 2, 3, 10, 11, 6, 7, 14, 15);
}

/// In each lane, `factor` times the row of `p` at that lane's `position`. It adds `factor` times
/// what that row's sum lacks of 1 to the `shortfall`.
template <class Index>
[[gnu::always_inline]] inline std::array<term_lanes, short_row::length> scaled_rows(
    const short_row* p, const Index* position, const floats& factor, floats& shortfall) {
  std::array<integers::vector, short_row::length> columns;
  std::array<floats::vector, short_row::length> weights;
#pragma GCC unroll 4
  for (int k = 0; k < short_row::length; ++k) {
    const floats::vector first = floats::at(p + position[k]).v;
    const floats::vector second = floats::at(p + position[k + 4]).v;
    // NOLINTNEXTLINE: the same bits
    columns[k] = (integers::vector)__builtin_shufflevector(first, second, 0, 1, 2, 3, 8, 9, 10, 11);
    weights[k] = __builtin_shufflevector(first, second, 4, 5, 6, 7, 12, 13, 14, 15);
  }
  transpose_halves(columns);
  transpose_halves(weights);
  shortfall += factor * floats{1 - (weights[0] + weights[1]) - (weights[2] + weights[3])};
  std::array<term_lanes, short_row::length> terms;
#pragma GCC unroll 4
  for (int k = 0; k < short_row::length; ++k) {
    const floats value = floats{weights[k]} * factor;
    terms[k] = {integers{columns[k]} | value.equals(floats{}), value};
  }
  return terms;
}

struct short_prolongator {
  index_map cols;
  buffer<short_row> rows;  ///< by position, with those of the ghosts
};

/// Keeps the four largest weights, unless they are under 2% of the first, and gives them the sum
/// `total`.
[[gnu::always_inline]] inline void write_largest(slot_sums& row, const floats& total,
                                                 short_row* out) {
  const auto rounded = [](const floats& weight) __attribute__((always_inline)) {
    const auto steps = __builtin_convertvector(weight.v * 256 + 0.5F, integers::vector);
    return floats{__builtin_convertvector(steps, floats::vector) / 256};
  };
  row.resize(std::max(row.size(), short_row::length));
  floats kept = floats::all(1e-35F);
  for (int k = 0; k < short_row::length; ++k) {
    row.raise(k);
    kept += row[k].value = where(row[k].value > row[0].value * 0.02F, row[k].value);
  }
  const floats sum = rounded(total);
  floats rest = sum;
  std::array<integers::vector, short_row::length> columns;
  std::array<floats::vector, short_row::length> weights;
  for (int k = short_row::length; k-- > 0;) {
    const floats weight = k == 0 ? rest : rounded(row[k].value / kept * sum);
    rest = rest - weight;
    columns[k] = select(weight > floats{}, row[k].column, integers{}).v;
    weights[k] = larger(weight, floats{}).v;
  }
  transpose_halves(columns);
  transpose_halves(weights);
  for (int k = 0; k < short_row::length; ++k) {
    const auto bits = (floats::vector)columns[k];  // NOLINT: the same bits
    floats{__builtin_shufflevector(bits, weights[k], 0, 1, 2, 3, 8, 9, 10, 11)}.store(out + k);
    floats{__builtin_shufflevector(bits, weights[k], 4, 5, 6, 7, 12, 13, 14, 15)}.store(out + k +
                                                                                        4);
  }
}

/// Local. Links under `strength` times a row's strongest are lumped on the diagonal, which leaves
/// D⁻¹A a radius of at most 2, so ω needs no eigenvalue. It is 0.8, or along a line 2/3, which
/// interpolates linearly. A hub sees its first 32 aggregates. Without a `strength`, P is T.
inline short_prolongator smoothed_on_slices(const coloured_matrix& a,
                                            const local_aggregates& groups,
                                            std::optional<float> strength) {
  constexpr local_index most_aggregates = 32;
  const sweep_order& order = *a.order;
  const auto rows = std::ssize(order.row);
  const entry_index ghosts = std::ssize(order.position) - order.parts.back().visits.end;
  buffer<local_index> aggregate(rows + ghosts);
  std::copy_n(groups.of.end() - ghosts, ghosts, aggregate.begin() + rows);
  parallel_for(rows, static_cast<int>(a.parts.size()), [&](entry_index p) {
    const local_index i = order.row[p];
    aggregate[p] = i == sweep_order::padding ? local_aggregates::none : groups.of[i];
  });

  short_prolongator made{groups.numbering, buffer<short_row>(aggregate.size())};
  a.on_parts([&](int t) __attribute__((always_inline)) {
    slot_sums row;
    row.reserve(most_aggregates + 1);
    local_index slice = 0;
    for (auto [p, end] = order.parts[t].positions; p < end; p += lane_count, ++slice) {
      const floats sign = against(floats::at(&a.diagonal[p]));
      const floats strongest = floats::at(&a.strongest[p]);
      const floats pull = strongest * strength.value_or(0);
      const floats least = select(pull > floats{}, pull, floats::all(3e38F));
      floats strong{};
      floats interpolated{};
      integers links{};
      row.resize(1);
      row[0].set(integers::at(&aggregate[p]), floats{});
      const auto add = [&](const auto& e, local_index base) __attribute__((always_inline)) {
        const floats link = sign * e.values();
        const integers is_strong = link > least;
        const integers to = e.of(lane_rows::from(aggregate.data(), base)) | ~is_strong;
        const floats weight = where(to > integers::all(-1), link);
        strong += where(is_strong, link);
        interpolated += weight;
        links += -is_strong;
        row.add(std::array{term_lanes{to, weight}});
        row.resize(std::min(row.size(), most_aggregates));
      };
      a.parts[t].for_links(slice, add);
      const floats diagonal =
          strong + larger(-sign * floats::at(&a.row_sum[p]), floats{}) + floats::all(1e-30F);
      const integers own = integers::at(&aggregate[p]);
      const floats omega =
          select(links > integers::all(2), floats::all(0.8F), floats::all(2.0F / 3));
      const floats stays = where(own > integers::all(-1), diagonal / omega - diagonal);
      row.add(std::array{term_lanes{own, stays}});
      const floats total = (interpolated + stays) * (strength ? omega : floats::all(2)) / diagonal;
      write_largest(row, total, &made.rows[p]);
    }
  });
  return made;
}

/// Collective. Fills in the rows of P for the ghosts of the matrix, which `halo` brings.
inline void fetch_ghost_rows(const any_team& team, const route& halo, const sweep_order& order,
                             short_prolongator& p) {
  if (halo.stages.empty()) return;
  const auto arrived =
      fetch_rows_by<float>(team, halo, p.cols, [&](local_index i, const auto& add) {
        const auto& [column, weight] = p.rows[order.position[i]];
        for (int k = 0; k < short_row::length; ++k) {
          if (weight[k] != 0) add(column[k], weight[k]);
        }
      });
  const auto theirs = arrived.between(halo.owned, halo.owned + halo.wanted);
  const merged_columns merged(p.cols, theirs);
  parallel_for(std::ssize(order.row), team.threads(), [&, owned = p.cols.owned()](entry_index k) {
    short_row& row = p.rows[k];
    for (int e = 0; e < short_row::length; ++e) {
      if (row.column[e] >= owned && row.weight[e] != 0)
        row.column[e] = merged.of_global(p.cols.global(row.column[e]));
    }
  });
  for (const auto& [slot, entries] : theirs) {
    const local_index at = order.position[slot];
    p.rows[at] = {};
    for (int k = 0; const auto& [column, weight] : entries) {
      p.rows[at].column[k] = merged.of_global(column);
      p.rows[at].weight[k++] = weight;
    }
  }
  p.cols = merged.cols;
}

}  // namespace sparloom::detail
