#pragma once

// Test matrices that are generated in place, by name. docs/gallery.md defines them.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/io/gallery/name.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom {
namespace detail {

/// Local. Refuses a matrix before building it, because the system may well grant the memory and
/// kill the process when it is touched.
inline void require_room(const any_team& team, const gallery_recipe& recipe) {
  const double rows = recipe.rows / team.size();
  constexpr local_index most_rows = std::numeric_limits<local_index>::max();
  if (rows > most_rows) {
    fail("it has ", rows, " rows per rank, above the limit of ", most_rows);
  }
  const double per_entry = sizeof(global_index) + sizeof(double) + recipe.workspace_per_entry;
  const auto ranks_here = std::ranges::count(team.nodes(), team.nodes()[team.rank()]);
  const double needed = static_cast<double>(ranks_here) * rows *
                        (sizeof(entry_index) + recipe.entries_per_row * per_entry);
  if (const double memory = node_memory(); needed > memory) {
    const auto gigabytes = [](double bytes) { return std::round(bytes / 1e8) / 10; };
    fail("it needs about ", gigabytes(needed), " GB of memory on a node that has ",
         gigabytes(memory), " GB");
  }
}

/// Collective, inside `agree`. The recipe for a name that all ranks give and have room for.
inline gallery_recipe checked_recipe(const any_team& team, std::string_view name) {
  const auto digest = static_cast<std::int64_t>(std::hash<std::string_view>{}(name));
  if (min_all(team, digest) != digest) {
    fail("the ranks disagree on the gallery name: rank ", team.rank(), " has '", name, "'");
  }
  sync_errors(team);
  try {
    gallery_recipe recipe = parse_gallery_name(name);
    require_room(team, recipe);
    return recipe;
  } catch (const error& cause) {
    std::string forms;
    for (const std::string_view form : gallery_forms)
      forms += text(forms.empty() ? "" : ", ", form);
    fail("gallery matrix '", name, "': ", cause.what(), ". The forms are ", forms);
  }
}

}  // namespace detail

/// Whether the part of `name` before its first colon is a family of the gallery. The parameters are
/// not checked. Not collective; throws nothing.
inline bool is_gallery_name(std::string_view name) {
  return std::ranges::any_of(detail::gallery_forms, [&](std::string_view form) {
    return detail::gallery_family(form) == detail::gallery_family(name);
  });
}

/// This rank's rows of the matrix called `name`, such as "poisson7:100", with rising columns and no
/// repeats. The rows are shared evenly (for elasticity, the nodes are). The matrix has the same
/// bits at every rank and thread count.
///
/// Collective. Throws `error` for a bad name, or a matrix too large for the team. Borrows nothing.
template <Scalar T = double>
csr_rows<T> gallery(const any_team& team, std::string_view name) {
  return detail::agree(team, [&] {
    csr_rows<double> a = detail::checked_recipe(team, name).build(team);
    if constexpr (std::same_as<T, double>) {
      return a;
    } else {
      std::vector<T> values(a.values.size());
      std::ranges::transform(a.values, values.begin(),
                             [](double value) { return static_cast<real_t<T>>(value); });
      return csr_rows<T>{a.cols, std::move(a.offsets), std::move(a.columns), std::move(values)};
    }
  });
}

/// The x, y and z of each of this rank's nodes for an elasticity matrix, so one number per row.
/// Empty for the other families.
///
/// Collective. Throws as `gallery` does. Borrows nothing.
inline std::vector<double> gallery_coordinates(const any_team& team, std::string_view name) {
  return detail::agree(team, [&] {
    const detail::gallery_recipe recipe = detail::checked_recipe(team, name);
    return recipe.coordinates ? recipe.coordinates(team) : std::vector<double>{};
  });
}

}  // namespace sparloom
