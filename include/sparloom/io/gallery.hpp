#pragma once

// Test matrices that are generated in place, by name. docs/files.md defines them.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <system_error>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/io/detail/gallery/diffusion.hpp>
#include <sparloom/io/detail/gallery/elasticity.hpp>
#include <sparloom/io/detail/gallery/nas.hpp>
#include <sparloom/io/detail/gallery/rmat.hpp>
#include <sparloom/io/gallery_api.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail {

/// How to build a matrix, and what it will take. The sizes are real, so that none overflows.
struct gallery_recipe {
  double rows;
  double entries_per_row;  ///< at most, on average
  std::function<csr_rows<double>(const any_team&)> build;
  std::function<std::vector<double>(const any_team&)> coordinates{};
  double workspace_per_entry = 0;  ///< bytes that `build` needs besides its result
};

/// The parameters of a name, taken from left to right.
class gallery_parameters {
 public:
  explicit gallery_parameters(std::string_view name)
      : rest_(name.substr(gallery_family(name).size())) {}

  /// What has not been taken, with its leading colon.
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view word(std::string_view what) {
    if (rest_.empty()) fail(what, " is missing");
    const std::string_view taken = rest_.substr(1, rest_.find(':', 1) - 1);
    rest_.remove_prefix(1 + taken.size());
    return taken;
  }

  global_index number(std::string_view what, global_index least = 1,
                      global_index most = std::numeric_limits<local_index>::max()) {
    const std::string_view digits = word(what);
    global_index value = 0;
    const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (status != std::errc{} || end != digits.data() + digits.size() || value < least ||
        value > most) {
      fail(what, " must be a whole number from ", least, " to ", most, ", not '", digits, "'");
    }
    return value;
  }

 private:
  std::string_view rest_;
};

inline gallery_recipe family_recipe(std::string_view family, gallery_parameters& given) {
  using team = const any_team&;
  if (family == "poisson5") {
    const global_index n = given.number("N");
    return {std::pow(n, 2), 5, [=](team t) { return poisson_rows(t, {n, n, 1}, star_steps, 4); }};
  }
  if (family == "poisson7") {
    const global_index n = given.number("N");
    return {std::pow(n, 3), 7, [=](team t) { return poisson_rows(t, {n, n, n}, star_steps, 6); }};
  }
  if (family == "poisson27") {
    const global_index n = given.number("N");
    return {std::pow(n, 3), 27, [=](team t) { return poisson_rows(t, {n, n, n}, box_steps, 26); }};
  }
  if (family == "jumps") {
    const global_index n = given.number("N");
    return {std::pow(n, 3), 7, [=](team t) { return jumps_rows(t, n); }};
  }
  if (family == "rotated") {
    const global_index n = given.number("N");
    const global_index divisor = given.number("D");
    return {std::pow(n, 2), 9, [=](team t) { return rotated_rows(t, n, divisor); }};
  }
  if (family == "elasticity") {
    const global_index n = given.number("N", 2);
    const bool varied = given.rest() == ":varied";
    if (varied) given.word("varied");
    return {3 * std::pow(n, 2) * static_cast<double>(n - 1), 81,
            [=](team t) { return elasticity_rows(t, n, varied); },
            [=](team t) { return elasticity_coordinates(t, n); }};
  }
  if (family == "nas") {
    const nas_class problem = find_nas_class(given.word("the class"));
    return {static_cast<double>(problem.na), std::pow(problem.nonzer + 1, 2) + 1,
            [=](team t) { return nas_rows(t, problem); }, nullptr, 4};
  }
  if (family == "rmat") {
    const auto scale = static_cast<unsigned>(given.number("S", 1, 58));
    return {std::pow(2, scale), rmat_edges_per_vertex, [=](team t) { return rmat_rows(t, scale); },
            nullptr, 32};
  }
  fail("there is no family '", family, "'");
}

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
    gallery_parameters given(name);
    gallery_recipe recipe = family_recipe(gallery_family(name), given);
    if (!given.rest().empty()) fail("unexpected '", given.rest(), "' at the end");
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
