#pragma once

// The matrix of the NAS CG benchmark: the sum of g_i v_i v_i^T over na random sparse vectors v_i,
// with weights g_i that fall from 1 to rcond, plus (rcond - shift) I.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/io/detail/gallery/generate.hpp>
#include <sparloom/io/gallery_api.hpp>
#include <sparloom/matrix/detail/assemble.hpp>

namespace sparloom::detail {

inline constexpr double nas_rcond = 0.1;

/// The benchmark's linear congruential generator on (0, 1).
inline double nas_random(std::uint64_t& state) {
  state = state * 1220703125U % (std::uint64_t{1} << 46U);
  return static_cast<double>(state) * 0x1p-46;
}

struct nas_entry {
  local_index position;
  double value;
};

/// Draws v_i, which must be the next vector of the stream.
inline std::vector<nas_entry> nas_vector(const nas_class& problem, local_index i,
                                         std::uint64_t& state) {
  const double range = std::bit_ceil(static_cast<std::uint32_t>(problem.na));
  std::vector<nas_entry> v;
  v.reserve(problem.nonzer + 1);
  const auto find = [&](local_index at) { return std::ranges::find(v, at, &nas_entry::position); };
  while (std::ssize(v) < problem.nonzer) {
    const double value = nas_random(state);
    const auto position = static_cast<local_index>(range * nas_random(state));
    if (position < problem.na && find(position) == v.end()) v.push_back({position, value});
  }
  if (const auto own = find(i); own != v.end()) v.erase(own);
  v.push_back({i, 0.5});
  return v;
}

/// Local. The stream cannot skip to a vector, so every rank draws them all, and keeps those that
/// touch its rows.
inline csr_rows<double> nas_rows(const any_team& team, const nas_class& problem) {
  const auto rows = ownership::even(problem.na, team.size());
  const global_index first = rows.begin(team.rank());
  const global_index end = rows.end(team.rank());

  // Row r is the sum over i of factors(r, i) v_i, where factors(r, i) = g_i v_i[r].
  std::vector<std::vector<nas_entry>> vectors(problem.na);
  std::vector<triplet<double>> multipliers;
  std::uint64_t state = 314159265;
  nas_random(state);  // the first draw is discarded
  const double ratio = std::pow(nas_rcond, 1.0 / problem.na);
  double weight = 1;
  for (local_index i = 0; i < problem.na; ++i, weight *= ratio) {
    const std::vector<nas_entry> v = nas_vector(problem, i, state);
    for (const auto& [position, value] : v) {
      if (position < first || position >= end) continue;
      multipliers.push_back({position, i, weight * value});
      if (vectors[i].empty()) vectors[i] = v;
    }
  }
  const auto factors = owned_rows<double>(team, rows, problem.na, multipliers);

  const auto row = [&](global_index r, const auto& emit) {
    for (entry_index k = factors.offsets[r - first]; k < factors.offsets[r - first + 1]; ++k) {
      for (const auto& [position, value] : vectors[factors.columns[k]]) {
        emit(position, factors.values[k] * value);
      }
    }
    emit(r, nas_rcond - problem.shift);
  };
  const auto length = [&](global_index r) {
    entry_index count = 0;
    row(r, [&](global_index /*column*/, double /*value*/) { ++count; });
    return count;
  };
  csr_rows<double> a = generate_rows(team, rows, length, row);
  normalise(a, team.threads());
  return a;
}

}  // namespace sparloom::detail
