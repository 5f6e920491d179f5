// Iterations must not depend on the units, signs and phases of the rows and unknowns.

#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"
#include "support/team.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;

namespace {

using complex = std::complex<double>;

template <class T>
int iterations(const test::whole_matrix<T>& whole, const sl::amg_options& options = {}) {
  const sl::bra<T> a(world(), whole.share(world()));
  const std::vector<T> b = whole.times(test::noise<T>(whole.rows));
  auto x = a.make_vector();
  const sl::amg m(a, options);
  const auto result = m.symmetric() ? sl::cg(a, test::part_for(a, b), x, m)
                                    : sl::gmres(a, test::part_for(a, b), x, m);
  REQUIRE(test::distance(whole.times(test::gathered(x)), b) <= 1.01e-8);
  return result.iterations;
}

/// From 10⁻² to 10².
double factor(global_index i) { return std::pow(10, 4 * sl::detail::uniform(i + 12345) - 2); }
double sign(global_index i) { return sl::detail::uniform(i + 999) < 0.5 ? -1 : 1; }

/// `a` in the order `old_of[new]`.
test::whole_matrix<double> renumbered(const test::whole_matrix<double>& a,
                                      const std::vector<global_index>& old_of) {
  std::vector<global_index> new_of(a.rows, -1);
  for (global_index i = 0; i < std::ssize(old_of); ++i) new_of[old_of[i]] = i;
  std::vector<sl::triplet<double>> entries;
  for (const auto& [i, j, value] : a.entries) {
    if (new_of[i] >= 0 && new_of[j] >= 0) entries.push_back({new_of[i], new_of[j], value});
  }
  return test::summed(std::ssize(old_of), entries);
}

}  // namespace

TEST_CASE("scalings, signs and a small shift cost at most half as many iterations again") {
  const std::string name = GENERATE("poisson5:50", "jumps:16", "rotated:50:2", "rotated:50:8");
  CAPTURE(name);
  const auto plain = test::whole_gallery(name);
  std::vector<double> root(plain.rows);
  for (const auto& [i, j, value] : plain.entries) root[i] += i == j ? std::sqrt(value) : 0;
  const double most = 1.5 * iterations(plain) + 3;
  const auto with = [&](const auto& change) { return iterations(test::changed(plain, change)); };
  CHECK(with([](auto i, auto, double v) { return factor(i) * v; }) <= most);
  CHECK(with([](auto i, auto, double v) { return sign(i) * v; }) <= most);
  CHECK(with([](auto i, auto j, double v) { return factor(i) * v * factor(j); }) <= most);
  CHECK(with([&](auto i, auto j, double v) { return v / root[i] / root[j]; }) <= most);
  CHECK(with([](auto i, auto j, double v) { return sign(i) * v * sign(j); }) <= most);
  CHECK(with([](auto i, auto j, double v) { return i == j ? 1.0005 * v : v; }) <= most);
}

TEST_CASE("so do complex phases") {
  const auto plain = test::whole_gallery<complex>("poisson5:50");
  const double most = 1.5 * iterations(plain) + 3;
  const auto with = [&](const auto& change) { return iterations(test::changed(plain, change)); };
  const auto phase = [](global_index i) { return std::polar(1.0, factor(i)); };
  CHECK(with([](auto, auto, complex v) { return complex(0, 1) * v; }) <= most);
  CHECK(with([](auto i, auto j, complex v) {
          return complex(0, 100) * v + (i == j ? 1.0 : 0.0);
        }) <= most);
  CHECK(with([&](auto i, auto j, complex v) { return std::conj(phase(i)) * v * phase(j); }) <=
        most);
}

TEST_CASE("so do the units of a flow's rows and unknowns") {
  const auto plain =
      test::changed(test::whole_gallery("poisson5:50"), [](auto i, auto j, double v) {
        return v + (i == j ? 3 : 0) - (i == j + 1 ? 3 : 0);  // upwind, at a cell Péclet number of 3
      });
  const double most = 1.5 * iterations(plain) + 3;
  const auto with = [&](const auto& change) { return iterations(test::changed(plain, change)); };
  CHECK(with([](auto i, auto, double v) { return sign(i) * factor(i) * v; }) <= most);
  CHECK(with([](auto, auto j, double v) { return v * factor(j); }) <= most);
  CHECK(with([](auto i, auto j, double v) { return factor(i) * v * factor(j); }) <= most);
}

TEST_CASE("so do the units of displacements") {
  const auto plain = test::whole_gallery("elasticity:8");
  const auto scaled =
      test::changed(plain, [](auto i, auto j, double v) { return factor(i) * v * factor(j); });
  CHECK(iterations(scaled) <= 1.5 * iterations(plain) + 3);
}

TEST_CASE("the strength threshold is high for anisotropy, whatever the shift") {
  const double shift = GENERATE(0.0, 3e-4, 5e-4, 1e-2);
  const auto whole =
      test::changed(test::whole_gallery("rotated:60:2"),
                    [&](auto i, auto j, double v) { return i == j ? v + shift : v; });
  REQUIRE(iterations(whole) <= 14);
}

TEST_CASE("a smoother that diverges on a level is replaced there") {
  auto whole = test::whole_gallery("poisson5:60");
  whole = test::changed(whole, [](global_index i, global_index j, double v) {
    return std::abs(i - j) == 1 ? v + 2.5 * static_cast<double>(j - i) : v;
  });
  REQUIRE(iterations(whole) <= 60);
  REQUIRE_THAT(sl::amg(sl::bra<double>(world(), whole.share(world()))).report().notes.back(),
               ContainsSubstring("l1-Jacobi"));
}

TEST_CASE("unknowns may be numbered by component, or be missing") {
  const auto by_node = test::whole_gallery("elasticity:8");
  const std::vector<double> all = sl::gallery_coordinates(sl::self(1), "elasticity:8");
  const sl::dense_rows<double> coordinates{3, world().rank() == 0 ? all : std::vector<double>()};
  const double most = 1.5 * iterations(by_node, {.coordinates = coordinates});
  std::vector<global_index> order;
  for (global_index c = 0; c < 3; ++c) {
    for (global_index i = c; i < by_node.rows; i += 3) order.push_back(i);
  }
  CHECK(iterations(renumbered(by_node, order), {.coordinates = coordinates}) <= most);
  CHECK(iterations(renumbered(by_node, order)) <= 1.5 * iterations(by_node));

  order.clear();
  for (global_index i = 0; i < by_node.rows; ++i) {
    if (i % 3 != 1 || all[i] != all[1]) order.push_back(i);  // rollers on one side
  }
  const auto rollers = renumbered(by_node, order);
  sl::amg_options options{.coordinates = coordinates};
  for (const global_index i :
       test::part_of(order, sl::ownership::even(rollers.rows, world().size()), world().rank())) {
    options.nodes.push_back(i / 3);
    options.components.push_back(static_cast<int>(i % 3));
  }
  CHECK(iterations(rollers, options) <= most);
  if (world().rank() == 0) options.components[1] = options.components[0];
  REQUIRE_THROWS_WITH(iterations(rollers, options),
                      ContainsSubstring("rows 0 and 1 are both component 0"));
}

TEST_CASE("coordinates in the wrong order get a note") {
  const sl::bra<double> a(world(), sl::gallery(world(), "elasticity:8"));
  std::vector<double> xyz = sl::gallery_coordinates(world(), "elasticity:8");
  REQUIRE(sl::amg(a, {.coordinates = {3, xyz}}).report().notes.empty());
  for (std::size_t k = 0; k < xyz.size(); ++k) xyz[k] = sl::detail::uniform(k);
  REQUIRE_THAT(sl::amg(a, {.coordinates = {3, xyz}}).report().notes.at(0),
               ContainsSubstring("far from annihilating"));
}
