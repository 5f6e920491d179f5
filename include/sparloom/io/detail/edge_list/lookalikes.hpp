#pragma once

// Files that parse as edge lists but are more likely something else.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail::edges {

/// The first line of numbers in a file whose heading does not name the source and the target.
struct first_line {
  std::int64_t number = 0;
  global_index fields = 0;    ///< without a data frame's row numbers; 0 unless all are numbers
  triplet<double> numbers{};  ///< the first two and the last
};

/// Collective. `others` is this rank's share of the edges after the `first`.
inline void refuse_lookalikes(const any_team& team, const std::filesystem::path& path,
                              const first_line& first, std::span<const triplet<double>> others) {
  constexpr const char* if_edges =
      "; if these are edges, put the line \"source target\" above them";
  global_index largest = 0;
  for (const auto& edge : others) largest = std::max({largest, edge.row, edge.column});
  largest = max_all(team, largest);
  const std::int64_t count = sum_all(team, std::ssize(others));
  const auto [a, b, c] = first.numbers;

  // Three weighted edges are a 3 x 3 table too, but they have more than the ids 0 and 1.
  const global_index n = first.fields;
  if (count + 1 == n && (n > 3 || (n == 3 && std::max({largest, a, b}) <= 1))) {
    fail(name_of(path), ": this looks like a ", n, " x ", n,
         " adjacency table, not a list of edges; ",
         "write it as Matrix Market, as scipy.io.mmwrite does", if_edges);
  }
  const bool matrix_sizes = n == 3 && count > 0 && a == b && c == static_cast<double>(count);
  const bool graph_sizes = n == 2 && count > 2 && b == count;
  if ((matrix_sizes || graph_sizes) && largest <= a) {
    fail_at(path, first.number, "this looks like a size line for ", a, " nodes and ", count,
            " edges; remove it", matrix_sizes ? " or add a Matrix Market banner" : "", if_edges);
  }
}

}  // namespace sparloom::detail::edges
