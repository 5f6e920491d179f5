#pragma once

// Test matrices that are generated in place, by name. docs/files.md defines them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/io/detail/gallery/name.hpp>
#include <sparloom/io/gallery_api.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail {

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
    fail("gallery matrix '", name, "': ", cause.what(), ". The forms are ",
         comma_separated(gallery_forms));
  }
}

template <class>
csr_rows<double> generate_gallery(const any_team& team, std::string_view name) {
  return agree(team, [&] { return checked_recipe(team, name).build(team); });
}

template <class>
std::vector<double> generate_coordinates(const any_team& team, std::string_view name) {
  return agree(team, [&] {
    const gallery_recipe recipe = checked_recipe(team, name);
    return recipe.coordinates ? recipe.coordinates(team) : std::vector<double>{};
  });
}

template <class>
gallery_header describe_gallery(const any_team& team, std::string_view name) {
  return agree(team, [&] {
    const gallery_recipe recipe = checked_recipe(team, name);
    return gallery_header{std::llround(recipe.rows), recipe.coordinates ? 3 : 1};
  });
}

}  // namespace sparloom::detail
