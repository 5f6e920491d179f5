// Field splits on flow in a closed box, and on matrices with a border.

#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using sl::pc::schur_approximation;
using sl::pc::split_kind;
using split = sl::pc::field_split<double>;

/// σ u − div(ν grad u) + w ∂u/∂x + grad p = f and div u = c Δp on n × n cells of size 1.
struct flow {
  int n = 24;
  double sigma = 0;
  double viscosity = 1;
  double contrast = 1;      ///< of the viscosity, from the bottom to the top
  double fault = 1;         ///< its factor in two thin, oblique zones
  double permeability = 0;  ///< with which Darcy's fluxes are further unknowns
  double wind = 0;
  double stabilisation = 0;
  double divergence_sign = 1;
  bool symmetric_gradient = false;
  bool by_field = false;  ///< or else cell by cell
  bool mean_multiplier = false;

  [[nodiscard]] global_index rows() const {
    return (permeability > 0 ? 5 : 3) * n * n + (mean_multiplier ? 1 : 0);
  }

  [[nodiscard]] double viscosity_at(int x, int y) const {
    const bool weak =
        std::min(std::abs(x - 0.3 * n - 0.5 * y), std::abs(x - 0.9 * n + 0.3 * y)) < 0.03 * n;
    return viscosity * std::pow(contrast, 1.0 * y / n) * (weak ? fault : 1);
  }

  /// Component c of a cell: the flux through its left or its lower face, or its pressure.
  [[nodiscard]] global_index row(int c, int x, int y) const {
    return by_field ? (c * n + y) * n + x : 3 * (y * n + x) + c;
  }

  [[nodiscard]] global_index flux(int c, int x, int y) const {
    const bool inside = x >= 1 - c && y >= c && x < n && y < n;
    return inside ? row(c, x, y) : -1;
  }

  void add_face(test::assembly& k, int c, int x, int y) const {
    const global_index i = flux(c, x, y);
    const double nu = viscosity_at(x, y);
    k.link(i, flux(c, x + 1, y), nu);
    k.link(i, flux(c, x, y + 1), nu);
    if (i < 0) return;
    k.add(i, i, sigma + wind);
    k.add(i, flux(c, x - 1, y), -wind);
    const global_index here = row(2, x, y);
    const global_index before = row(2, x - 1 + c, y - c);
    for (const auto& [p, sign] : {std::pair(here, 1.0), std::pair(before, -1.0)}) {
      k.add(i, p, sign);
      k.add(p, i, sign * divergence_sign);
      if (permeability == 0) continue;
      k.add(rows() - 1 - i, p, sign);
      k.add(p, rows() - 1 - i, sign);
    }
    if (stabilisation > 0) k.link(here, before, -stabilisation * divergence_sign);
  }

  /// With a constant ν, the symmetric gradient adds ν grad div to the Laplacian.
  void add_divergence(test::assembly& k, int x, int y) const {
    const std::array faces{flux(0, x, y), flux(1, x, y), flux(0, x + 1, y), flux(1, x, y + 1)};
    const double nu = viscosity_at(x, y);
    for (int i = 0; i < 16; ++i)
      k.add(faces.at(i / 4), faces.at(i % 4), i / 8 == i % 4 / 2 ? nu : -nu);
  }

  [[nodiscard]] test::whole_matrix<double> matrix() const {
    test::assembly k;
    for (int cell = 0; cell < (n + 1) * (n + 1); ++cell) {
      const int x = cell % (n + 1) - 1;
      const int y = cell / (n + 1) - 1;
      for (const int c : {0, 1}) add_face(k, c, x, y);
      if (x < 0 || y < 0) continue;
      if (symmetric_gradient) add_divergence(k, x, y);
      if (x == 0) k.add(row(0, x, y), row(0, x, y), 1);
      if (y == 0) k.add(row(1, x, y), row(1, x, y), 1);
      if (!mean_multiplier) continue;
      k.add(rows() - 1, row(2, x, y), 1);
      k.add(row(2, x, y), rows() - 1, 1);
    }
    for (int i = 3 * n * n; i < rows() && permeability > 0; ++i) k.add(i, i, 1 / permeability);
    return k.matrix(rows(), rows());
  }

  /// `numbers` are those of the two velocities and the pressure.
  [[nodiscard]] std::vector<int> fields(const std::array<int, 3>& numbers) const {
    std::vector<int> all(rows(), 2);
    for (int i = 0; i < 3 * n * n; ++i) all[i] = numbers.at(by_field ? i / (n * n) : i % 3);
    return all;
  }
};

struct outcome {
  int iterations;
  std::string description;
};

outcome solved(const test::whole_matrix<double>& whole, const split& how = {},
               const std::vector<int>& fields = {}) {
  const auto a = test::spread(whole);
  sl::setup_context<double> context;
  if (!fields.empty()) context.fields = test::part_of(fields, a.row_owners(), a.team().rank());
  const sl::any_operator<double> m = how.build(a, context);
  return {test::iterations(sl::gmres, whole, a, m), state_of(m)->info.description};
}

/// The Neumann Laplacian on n × n points, with `borders` rows that fix the means of strips.
test::whole_matrix<double> bordered(int n, int borders) {
  test::assembly k;
  for (int i = 0; i < n * n; ++i) {
    if (i % n > 0) k.link(i, i - 1, 1);
    if (i >= n) k.link(i, i - n, 1);
    if (borders == 0) continue;
    k.add(i, n * n + i * borders / (n * n), 1e-4);
    k.add(n * n + i * borders / (n * n), i, 1e-4);
  }
  return k.matrix(n * n + borders, n * n + borders);
}

}  // namespace

TEST_CASE("the fields of a saddle point are found in any order") {
  for (const flow& f : {flow{}, flow{.by_field = true}, flow{.stabilisation = 0.1},
                        flow{.divergence_sign = -1}, flow{.mean_multiplier = true}}) {
    const auto a = test::spread(f.matrix());
    const auto found = sl::detail::saddle_point_fields<double>(a);
    REQUIRE(found.has_value());
    REQUIRE(test::gathered(*found) == f.fields({0, 0, 1}));
  }
}

TEST_CASE("other matrices are not taken for saddle points") {
  auto scattered = test::scattered(400, 400, 5);
  for (global_index i = 0; i < 400; ++i) {
    if (i % 10 != 0) scattered.entries.push_back({i, i, 30});
  }
  std::ranges::stable_sort(scattered.entries, {}, &sl::triplet<double>::row);
  for (const auto& whole : {bordered(10, 0), test::tridiagonal(50, 1.0, 0.0, 1.0), scattered}) {
    REQUIRE_FALSE(sl::detail::saddle_point_fields<double>(test::spread(whole)).has_value());
  }
}

TEST_CASE("the defaults solve enclosed flows") {
  for (const flow& f : {flow{}, flow{.n = 48}, flow{.by_field = true}, flow{.viscosity = 1e-6},
                        flow{.viscosity = 1e6}, flow{.contrast = 1e3}, flow{.stabilisation = 0.1},
                        flow{.divergence_sign = -1}, flow{.mean_multiplier = true}}) {
    const outcome got = solved(f.matrix());
    CAPTURE(got.description, f.n, f.viscosity, f.contrast, f.stabilisation);
    CHECK(got.iterations <= (f.viscosity == 1 ? 50 : 100));  // unlike scales ask for more digits
  }
}

TEST_CASE("the Schur approximation follows the equations") {
  const auto check = [](const flow& f, const std::string& choice, int most) {
    const outcome got = solved(f.matrix());
    CHECK_THAT(got.description, ContainsSubstring(choice));
    CHECK(got.iterations <= most);
  };
  check({}, "AMG; division on a diagonal", 30);
  check({.sigma = 1, .viscosity = 0}, "division; AMG on a product", 24);
  check({.sigma = 1, .viscosity = 0.02}, "AMG; AMG on a product", 24);
  check({.sigma = 1, .viscosity = -0.1}, "relaxation; ", 30);  // a consistent mass matrix
  check({.sigma = 0.5}, "on a diagonal plus AMG on a product", 30);
  check({.wind = 4}, "on a diagonal", 70);
  check({.n = 40, .wind = 100}, "commutator", 70);
}

TEST_CASE("each shape works with each approximation") {
  const auto whole = flow{.n = 12, .sigma = 0.2}.matrix();
  for (const auto kind : {split_kind::diagonal, split_kind::triangular, split_kind::schur}) {
    for (const auto schur : {schur_approximation::diagonal, schur_approximation::product,
                             schur_approximation::blend, schur_approximation::commutator}) {
      CHECK(solved(whole, {kind, schur}).iterations <= 100);
    }
  }
}

TEST_CASE("exact blocks give the iteration counts of the theory") {
  const auto whole = flow{.n = 5}.matrix();
  const sl::factory<double> inverse =
      sl::pc::amg<double>{{.coarsest_rows = 100, .precision = sl::amg_precision::full}};
  const auto count = [&](split_kind kind) {
    return solved(whole, {kind, schur_approximation::exact, {inverse}}).iterations;
  };
  CHECK(count(split_kind::schur) == 1);
  CHECK(count(split_kind::triangular) == 2);
  CHECK(count(split_kind::diagonal) == 3);
}

TEST_CASE("the block diagonal suits MINRES, with a given pressure mass matrix") {
  const flow f{.by_field = true};
  const auto whole = f.matrix();
  const auto a = test::spread(whole);
  const auto pressures =
      std::ranges::count(test::part_of(f.fields({0, 0, 1}), a.row_owners(), a.team().rank()), 1);
  const auto mass = test::tridiagonal(f.rows() / 3, 0.0, 7.0, 0.0);
  const auto m = split{split_kind::diagonal}.build(
      a, {.schur = mass.share(sl::ownership::from_counts(a.team(), pressures), a.team().rank())});
  CHECK_THAT(state_of(m)->info.description, ContainsSubstring("the given matrix"));
  CHECK(m.symmetric());
  CHECK(test::iterations(sl::minres, whole, a, m) <= 70);
}

TEST_CASE("given fields may have any numbers and their own preconditioners") {
  const flow f{.stabilisation = 0.1, .divergence_sign = -1};
  CHECK(solved(f.matrix(), {}, f.fields({0, 1, 2})).iterations <= 35);
  const sl::factory<double> amg = sl::pc::amg<double>{};
  const outcome got = solved(flow{}.matrix(), {.blocks = {{}, {}, amg}}, f.fields({5, 2, 0}));
  CHECK_THAT(got.description,
             ContainsSubstring("(block triangular: the given preconditioner; AMG); division"));
  CHECK(got.iterations <= 35);
}

TEST_CASE("a definite matrix gets block Gauss-Seidel") {
  std::vector<int> fields(90);
  for (int i = 0; i < 90; ++i) fields[i] = i % 3;
  const outcome got = solved(test::tridiagonal(90, -1.0, 3.0, -1.0), {}, fields);
  CHECK(got.description == "block triangular: (block triangular: division; division); division");
  CHECK(got.iterations <= 15);
}

TEST_CASE("dense constraints at most double the iterations of the Neumann problem") {
  const auto neumann = bordered(60, 0);
  const auto a = test::spread(neumann);
  const int alone = test::iterations<double>(sl::gmres, neumann, a, sl::amg<double>(a));
  for (const int borders : {1, 4}) {
    const outcome got = solved(bordered(60, borders));
    CHECK_THAT(got.description, ContainsSubstring("exact"));
    CHECK(got.iterations <= 2 * alone);
  }
}

TEMPLATE_TEST_CASE("every scalar is split", "", float, std::complex<float>, std::complex<double>) {
  const auto whole = test::as<TestType>(flow{.n = 12}.matrix());
  const auto a = test::spread(whole);
  const auto m = sl::pc::field_split<TestType>{}.build(a);
  CHECK(test::iterations<TestType>(sl::gmres, whole, a, m, 1e-4) <= 20);
}

TEST_CASE("what does not fit a split is refused on every rank") {
  const flow f{.n = 10};
  const auto a = test::spread(f.matrix());
  const auto refusal = [&](const split& how, const std::vector<int>& fields,
                           std::optional<sl::csr_rows<double>> schur = {}, bool cut = false) {
    auto own = test::part_of(fields, a.row_owners(), a.team().rank());
    if (cut && !own.empty() && a.row_owners().end(a.team().rank()) == a.rows()) own.pop_back();
    return test::refusal(a.team(), [&] { (void)how.build(a, {.fields = own, .schur = schur}); });
  };
  const std::vector<int> good = f.fields({0, 0, 1});
  std::vector<int> bad = good;
  bad[217] = -1;
  CHECK_THAT(refusal({}, bad), ContainsSubstring("row 217"));
  CHECK_THAT(refusal({}, good, {}, true), ContainsSubstring("row 299"));
  CHECK_THAT(refusal({}, f.fields({1, 1, 1})), ContainsSubstring("at least two fields"));
  CHECK_THAT(refusal({}, good, sl::csr_rows<double>{100}),
             ContainsSubstring("Schur approximation"));
  CHECK_THAT(refusal({.schur = schur_approximation::none}, good),
             ContainsSubstring("field 1 has zeros"));
  CHECK_THAT(refusal({.schur = schur_approximation::exact}, good), ContainsSubstring("100 rows"));
  CHECK_THAT(refusal({.blocks = {{}, {}, sl::pc::ilu{}}}, good), ContainsSubstring("field 2"));
  CHECK_THAT(refusal({.blocks = {sl::pc::ilu{.levels = -1}}}, good),
             ContainsSubstring("in the block of field 0: levels is -1"));
  const auto definite = test::spread(bordered(5, 0));
  CHECK_THAT(test::refusal(a.team(), [&] { (void)split{}.build(definite); }),
             ContainsSubstring("none are given"));
}

TEST_CASE("the components of a staggered velocity get AMG one by one") {
  const outcome found =
      solved(flow{.n = 40, .symmetric_gradient = true, .by_field = true}.matrix());
  CHECK_THAT(found.description, ContainsSubstring("on each component"));
  CHECK(found.iterations <= 50);
}

TEST_CASE("weak zones get the commutator") {
  const outcome found =
      solved(flow{.n = 60, .fault = 1e-3, .symmetric_gradient = true, .by_field = true}.matrix());
  CHECK_THAT(found.description, ContainsSubstring("commutator"));
  CHECK(found.iterations <= 100);
}

TEST_CASE("poroelasticity in three fields takes few iterations at any permeability") {
  for (const double permeability : {1e-2, 1.0, 1e2}) {
    const flow biot{.n = 40, .permeability = permeability, .by_field = true};
    CAPTURE(permeability);
    CHECK(solved(biot.matrix(), {}, biot.fields({0, 0, 1})).iterations <= 45);
  }
}
