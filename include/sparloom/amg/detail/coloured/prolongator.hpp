#pragma once

// Smoothed aggregation's P = (I − ω D⁻¹A) T on a coloured matrix, cut to three entries a row.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <vector>

#include <sparloom/amg/detail/aggregation/tentative.hpp>
#include <sparloom/amg/detail/coloured/short_rows.hpp>
#include <sparloom/amg/detail/coloured/slots.hpp>
#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/amg/detail/setup/stage_links.hpp>

namespace sparloom::detail {

/// Keeps the largest weights, unless they are under 5% of the first, and gives them the sum
/// `total`, which is at most 1.
template <std::floating_point F>
[[gnu::always_inline]] inline void write_largest(slot_sums<F>& row, const lanes<F>& total,
                                                 short_row* out) {
  const auto steps_in = [](const lanes<F>& weight) __attribute__((always_inline)) {
    const auto steps = rounded_to<float>(weight).v / short_row::step + 0.5F;
    return integers{__builtin_convertvector(steps, integers::vector)};
  };
  row.resize(std::max(row.size(), short_row::length));
  lanes<F> kept = lanes<F>::all(tiny<F>);
#pragma GCC unroll 4
  for (int k = 0; k < short_row::length; ++k) {
    row.raise(k);
    kept += row[k].value = where(row[k].value > row[0].value * 0.05F, row[k].value);
  }
  integers rest = steps_in(total);
  short_row_lanes words;
  words[3] = short_row::whole - rest.v;
#pragma GCC unroll 4
  for (int k = short_row::length - 1; k >= 0; --k) {
    const integers steps = k == 0 ? rest : steps_in(row[k].value / kept * total);
    rest = rest - steps;
    words[k] = (row[k].column | steps.equals(integers{})).v;
    words[3] = words[3] << 8 | steps.v;
  }
  store_rows(words, out);
}

/// Local. Links that cancel, or are under `strength` times a row's strongest, are lumped on the
/// diagonal. That leaves D⁻¹A a radius of at most 2, so ω needs no eigenvalue. It is 0.8, or along
/// a line 2/3, which interpolates linearly. A hub sees its first 32 aggregates. Without a
/// `strength`, P is T.
template <std::floating_point F>
short_prolongator smoothed_on_slices(const coloured_matrix<F>& a, const local_aggregates& groups,
                                     std::optional<float> strength) {
  constexpr local_index most_aggregates = 32;
  const sweep_order& order = *a.order;
  const auto rows = std::ssize(order.row);
  const entry_index ghosts = std::ssize(order.position) - order.parts.back().visits.end;
  buffer<local_index> aggregate(rows + ghosts);
  for (auto j = std::ssize(groups.of) - ghosts; j < std::ssize(groups.of); ++j)
    aggregate[order.position[j]] = groups.of[j];
  parallel_for(rows, static_cast<int>(a.parts.size()), [&](entry_index p) {
    const local_index i = order.row[p];
    aggregate[p] = i == sweep_order::padding ? local_aggregates::none : groups.of[i];
  });

  short_prolongator made{groups.numbering, buffer<short_row>(aggregate.size())};
  a.on_parts([&](int t) __attribute__((always_inline)) {
    slot_sums<F> row;
    row.reserve(most_aggregates + 1);
    local_index slice = 0;
    for (auto [p, end] = order.parts[t].positions; p < end; p += lane_count, ++slice) {
      const lanes<F> sign = against(lanes<F>::at(&a.diagonal[p]));
      const lanes<F> strongest = lanes<F>::at(&a.strongest[p]);
      const lanes<F> pull =
          strength ? larger(strongest * *strength, lanes<F>::at(&a.cancelled[p])) : lanes<F>{};
      const lanes<F> least =
          select(pull > lanes<F>{}, pull, lanes<F>::all(std::numeric_limits<F>::max()));
      lanes<F> strong{};
      lanes<F> interpolated{};
      integers links{};
      row.resize(1);
      row[0].set(integers::at(&aggregate[p]), lanes<F>{});
      const auto add = [&](const auto& e, local_index base) __attribute__((always_inline)) {
        const lanes<F> link = sign * e.values();
        const integers is_strong = link > least;
        const integers to = e.of(shifted(aggregate.data(), base)) | ~is_strong;
        const lanes<F> weight = where(to > integers::all(-1), link);
        strong += where(is_strong, link);
        interpolated += weight;
        links += -is_strong;
        row.add(std::array{term_lanes<F>{to, weight}});
        row.resize(std::min(row.size(), most_aggregates));
      };
      a.parts[t].for_links(slice, add);
      const lanes<F> diagonal = strong + larger(-sign * lanes<F>::at(&a.row_sum[p]), lanes<F>{}) +
                                lanes<F>::all(1e5F * tiny<F>);
      const integers own = integers::at(&aggregate[p]);
      const lanes<F> omega =
          select(links > integers::all(2), lanes<F>::all(0.8F), lanes<F>::all(2.0F / 3));
      const lanes<F> stays = where(own > integers::all(-1), diagonal / omega - diagonal);
      row.add(std::array{term_lanes<F>{own, stays}});
      const lanes<F> total =
          (interpolated + stays) * (strength ? omega : lanes<F>::all(2)) / diagonal;
      write_largest(row, total, &made.rows[p]);
    }
  });
  return made;
}

/// A row of P between ranks. An entry is 256 times its column plus its steps, and a gap is 0.
using global_row = std::array<global_index, short_row::length>;

inline global_row global_form(const short_row& row, const index_map& cols) {
  global_row made{};
  for (int k = 0; k < short_row::length; ++k) {
    if (row.column[k] >= 0) made[k] = 256 * cols.global(row.column[k]) + row.steps(k);
  }
  return made;
}

/// `cols` has adopted the `ghosts`.
inline short_row local_form(const global_row& row, const index_map& cols, const index_set& ghosts) {
  short_row made{{}, short_row::whole};
  for (const global_index entry : row) made.bytes -= entry % 256;
  for (int k = short_row::length - 1; k >= 0; --k) {
    made.column[k] = row[k] == 0 ? -1 : cols.local(row[k] / 256, ghosts);
    made.bytes = made.bytes << 8U | static_cast<std::uint32_t>(row[k] % 256);
  }
  return made;
}

/// Collective. Fills in the rows of P for the ghosts of the matrix, which `halo` brings.
inline void fetch_ghost_rows(const any_team& team, const route& halo, const sweep_order& order,
                             short_prolongator& p) {
  if (halo.stages.empty()) return;
  std::vector<global_row> rows;
  buffer<local_index> place(halo.owned, -1);
  for (const stage& s : halo.stages) {
    for (const local_index i : s.moves.send.slots) {
      if (i >= halo.owned || place[i] >= 0) continue;
      place[i] = static_cast<local_index>(rows.size());
      rows.push_back(global_form(p.rows[order.position[i]], p.cols));
    }
  }
  const auto sent = static_cast<local_index>(rows.size());
  rows.resize(rows.size() + halo.wanted);
  fetch_ghosts<global_row>(team, by_place(halo, place, sent), rows);
  const std::span<const global_row> arrived = std::span(rows).subspan(sent);

  index_map wider = p.cols;
  index_set ghosts;
  ghosts.insert(p.cols.ghosts);
  for (const global_row& row : arrived) {
    for (const global_index entry : row) {
      if (entry != 0 && !wider.owns(entry / 256)) ghosts.insert(entry / 256);
    }
  }
  wider.adopt(ghosts);
  parallel_for(std::ssize(order.row), team.threads(), [&, owned = p.cols.owned()](entry_index k) {
    for (local_index& c : p.rows[k].column) {
      if (c >= owned) c = ghosts.number(p.cols.global(c));
    }
  });
  for (local_index j = halo.owned; const global_row& row : arrived)
    p.rows[order.position[j++]] = local_form(row, wider, ghosts);
  p.cols = std::move(wider);
}

}  // namespace sparloom::detail
