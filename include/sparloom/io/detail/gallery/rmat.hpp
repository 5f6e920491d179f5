#pragma once

// The R-MAT graph of Chakrabarti, Zhan and Faloutsos (2004), on 2^scale vertices.

#include <cstdint>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/matrix/detail/assemble.hpp>

namespace sparloom::detail {

inline constexpr int rmat_edges_per_vertex = 16;

/// A fixed permutation of the numbers below 2^scale. Each step can be undone: a sum, a product
/// with an odd number, and an exclusive or with the upper half.
constexpr global_index shuffled_label(std::uint64_t label, unsigned scale) {
  const std::uint64_t mask = (std::uint64_t{1} << scale) - 1;
  for (const std::uint64_t key : {hash(1), hash(2), hash(3)}) {
    label = (label + key) * (key | 1U) & mask;
    label ^= label >> (scale / 2 + 1);
  }
  return static_cast<global_index>(label);
}

/// An edge that depends on its number alone. At each level it picks a quadrant with the
/// probabilities 0.57, 0.19, 0.19 and 0.05, from 16 random bits. Its weight is in (0, 1].
inline triplet<double> rmat_edge(std::uint64_t number, unsigned scale) {
  constexpr unsigned range = 1U << 16U;
  const std::uint64_t seed = hash(number);
  std::uint64_t row = 0;
  std::uint64_t column = 0;
  std::uint64_t bits = 0;
  for (unsigned level = 0; level < scale; ++level, bits /= range) {
    if (level % 4 == 0) bits = hash(seed + level + 1);
    const auto reaches = [&](unsigned percent) {
      return static_cast<unsigned>(bits % range >= range * percent / 100);
    };
    const unsigned quadrant = reaches(57) + reaches(57 + 19) + reaches(57 + 19 + 19);
    row = 2 * row + quadrant / 2;
    column = 2 * column + quadrant % 2;
  }
  return {shuffled_label(row, scale), shuffled_label(column, scale), 1 - uniform(seed)};
}

/// Collective. Each rank draws a run of the edges and sends them to their rows' owners. They arrive
/// in the order of their numbers, so repeats sum to the same bits at every rank count.
inline csr_rows<double> rmat_rows(const any_team& team, unsigned scale) {
  const global_index vertices = global_index{1} << scale;
  const auto rows = ownership::even(vertices, team.size());
  const entry_index first = rmat_edges_per_vertex * rows.begin(team.rank());
  buffer<triplet<double>> edges(rmat_edges_per_vertex * rows.end(team.rank()) - first);
  parallel_for(std::ssize(edges), team.threads(),
               [&](entry_index k) { edges[k] = rmat_edge(first + k, scale); });
  if (team.size() > 1) {
    const auto owner = [&](const triplet<double>& edge) { return rows.owner(edge.row); };
    const auto outgoing = grouped_by_rank<triplet<double>>(team, edges, owner);
    edges = buffer<triplet<double>>();
    edges = sparse_all_to_all(team, outgoing).items;
  }
  return owned_rows<double>(team, rows, vertices, edges);
}

}  // namespace sparloom::detail
