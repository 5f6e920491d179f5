#pragma once

// Test matrices that are generated in place, by name. docs/files.md defines them.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom {

/// What is known of a gallery matrix before it is generated. All of them are square.
struct gallery_header {
  global_index rows = 0;
  int block_size = 1;  ///< the unknowns of a mesh node, which one rank owns together
};

/// One size of the NAS CG benchmark, whose matrix is the gallery's "nas:NAME", under the
/// benchmark's own names.
struct nas_class {
  std::string_view name;
  local_index na;  ///< rows
  int nonzer;      ///< random entries in each vector
  int niter;       ///< steps of inverse iteration
  double shift;
  double zeta;  ///< the answer that verifies a run

  static constexpr int cgitmax = 25;  ///< steps of CG in each solve

  /// The operations that the benchmark credits a run with.
  [[nodiscard]] constexpr double operations() const {
    const double m = nonzer * (nonzer + 1);
    return 2.0 * niter * na * (3 + m + cgitmax * (5 + m) + 3);
  }
};

inline constexpr std::array<nas_class, 6> nas_classes{{
    {"S", 1400, 7, 15, 10, 8.5971775078648},
    {"W", 7000, 8, 15, 12, 10.362595087124},
    {"A", 14000, 11, 15, 20, 17.130235054029},
    {"B", 75000, 13, 75, 60, 22.712745482631},
    {"C", 150000, 15, 75, 110, 28.973605592845},
    {"D", 1500000, 21, 100, 500, 52.514532105794},
}};

/// Not collective. Throws `error` for an unknown name.
inline const nas_class& find_nas_class(std::string_view name) {
  for (const nas_class& known : nas_classes) {
    if (known.name == name) return known;
  }
  detail::fail("the NAS class must be S, W, A, B, C or D, not '", name, "'");
}

namespace detail {

inline constexpr std::array<std::string_view, 9> gallery_forms{
    "poisson5:N",   "poisson7:N",          "poisson27:N",     "jumps:N", "rotated:N:D",
    "elasticity:N", "elasticity:N:varied", "nas:S|W|A|B|C|D", "rmat:S"};

inline std::string_view gallery_family(std::string_view name) {
  return name.substr(0, name.find(':'));
}

// Templates only so that libsparloom can hold them: see instances.hpp.
template <class = void>
csr_rows<double> generate_gallery(const any_team& team, std::string_view name);
template <class = void>
std::vector<double> generate_coordinates(const any_team& team, std::string_view name);
template <class = void>
gallery_header describe_gallery(const any_team& team, std::string_view name);

}  // namespace detail

/// Whether the part of `name` before its first colon is a family of the gallery. The parameters are
/// not checked. Not collective; throws nothing.
inline bool is_gallery_name(std::string_view name) {
  return std::ranges::any_of(detail::gallery_forms, [&](std::string_view form) {
    return detail::gallery_family(form) == detail::gallery_family(name);
  });
}

/// This rank's rows of the matrix called `name`, such as "poisson7:100", with sorted columns and no
/// repeats. The rows are shared evenly (for elasticity, the nodes are). The matrix has the same
/// bits at every rank and thread count.
///
/// Collective. Throws `error` for a bad name, or a matrix too large for the team. Borrows nothing.
template <Scalar T = double>
csr_rows<T> gallery(const any_team& team, std::string_view name) {
  csr_rows<double> a = detail::generate_gallery(team, name);
  if constexpr (std::same_as<T, double>) {
    return a;
  } else {
    return detail::agree(team, [&] {
      std::vector<T> values(a.values.size());
      std::ranges::transform(a.values, values.begin(),
                             [](double value) { return static_cast<real_t<T>>(value); });
      return csr_rows<T>{a.cols, std::move(a.offsets), std::move(a.columns), std::move(values)};
    });
  }
}

/// The x, y and z of each of this rank's nodes for an elasticity matrix, so one number per row.
/// Empty for the other families.
///
/// Collective. Throws as `gallery` does. Borrows nothing.
inline std::vector<double> gallery_coordinates(const any_team& team, std::string_view name) {
  return detail::generate_coordinates(team, name);
}

/// The size of the matrix called `name`, without generating it.
///
/// Collective. Throws as `gallery` does. Borrows nothing.
inline gallery_header gallery_header_of(const any_team& team, std::string_view name) {
  return detail::describe_gallery(team, name);
}

/// Entry (i, j) of one fixed, unbounded matrix whose entries are uniform in [−1, 1). It is a hash
/// of i and j, so any rank can compute any entry. Not collective; throws nothing.
constexpr double random_entry(global_index i, global_index j) {
  const std::uint64_t column = detail::hash(static_cast<std::uint64_t>(j));
  return 2 * detail::uniform(column + static_cast<std::uint64_t>(i)) - 1;
}

}  // namespace sparloom
