// Systems on which the residual misleads, and options that `solve` must honour.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using test::world;
using whole = test::whole_matrix<double>;
using reals = std::vector<double>;

struct outcome {
  sl::solve_report report;
  reals x;
};

outcome solved(const whole& matrix, const reals& b,
               const sl::solver_options<double>& how = {.direct = false},
               const sl::solve_options& options = {}, double start = 0) {
  const sl::bra<double> a(world(), matrix.share(world()));
  reals x = a.make_vector(start);
  const sl::solve_report report = sl::solve(a, test::mine(a, b), x, options, how);
  return {report, test::gathered(x)};
}

whole with_boundary(global_index side, double penalty) {
  return test::changed(
      test::whole_gallery("poisson5:" + std::to_string(side)), [&](auto i, auto j, double v) {
        if (i >= side) return v;
        return penalty > 0 ? v + (i == j ? penalty : 0) : static_cast<double>(i == j);
      });
}

/// [K Bᵀ; B 0] on a staggered grid with walls all round. The constant pressure is a null vector.
struct cavity {
  explicit cavity(global_index n) : velocities(2 * n * (n - 1)) {
    test::laplacian k{velocities + n * n};
    for (global_index u = 0; u < velocities; ++u) {
      const global_index face = u % (n * (n - 1));
      const auto [along, across] = std::pair(face % (n - 1), face / (n - 1));
      if (along > 0) k.link(u, u - 1);
      if (across > 0) k.link(u, u - (n - 1));
      k.ground(u, (along % (n - 2) == 0 ? 1 : 0) + (across % (n - 1) == 0 ? 2 : 0));
      const global_index before =
          velocities + (u == face ? across * n + along : along * n + across);
      const global_index after = before + (u == face ? 1 : n);
      k.entries.insert(k.entries.end(),
                       {{u, before, -1}, {before, u, -1}, {u, after, 1}, {after, u, 1}});
    }
    matrix = k.matrix();
  }

  global_index velocities;
  whole matrix;
};

}  // namespace

TEST_CASE("penalty rows get the answer of identity rows, from a warm start too") {
  constexpr global_index side = 40;
  reals b(side * side, 1e-3);
  std::fill_n(b.begin(), side, 300);
  const reals expected = solved(with_boundary(side, 0), b, {}, {.rtol = 1e-12}).x;
  for (const double penalty : {1e8, 1e30, 1e250}) {
    std::fill_n(b.begin(), side, 300 * penalty);
    const whole matrix = with_boundary(side, penalty);
    for (const double start : {0, 300}) {
      CAPTURE(penalty, start);
      const auto [report, x] = solved(matrix, b, {}, {}, start);
      CHECK((report.converged() && report.iterations < 15));
      CHECK(test::distance(x, expected) < 1e-6);
      const sl::bra<double> a(world(), matrix.share(world()));
      reals by_name = a.make_vector(start);
      CHECK(sl::cg(a, test::mine(a, b), by_name, sl::amg(a)).converged());
      CHECK(test::distance(test::gathered(by_name), expected) < 1e-5);
    }
  }
}

TEST_CASE("NaN in a Dirichlet row is no success, and a failure is no worse than its start") {
  reals b(400, 1);
  b[0] = test::not_a_number;
  const auto [report, x] = solved(with_boundary(20, 0), b);
  CHECK((report.status == sl::status::non_finite && x == reals(400)));
  const whole unsolvable{2, 2, {{0, 0, 1}, {1, 0, -2}}};
  const outcome failed = solved(unsolvable, {1, 1});
  CHECK_FALSE(failed.report.succeeded());
  CHECK(test::distance(unsolvable.times(failed.x), {1, 1}) <= 1);
}

TEST_CASE("a long beam is as right as rounding allows, and that is a success") {
  // u'''' = 1, simply supported: u = (t⁴ − 2 L t³ + (L³ + L) t − t²) / 24
  constexpr global_index n = 300;
  whole beam = test::banded(n, {-2, -1, 0, 1, 2});
  for (auto& [i, j, value] : beam.entries)
    value = i != j ? (std::abs(i - j) == 1 ? -4 : 1) : (i % (n - 1) == 0 ? 5 : 6);
  reals exact;
  for (global_index i = 1; i <= n; ++i) {
    const auto t = static_cast<double>(i);
    exact.push_back(
        0.1 * (t * t * t * (t - 2 * (n + 1)) + (std::pow(n + 1, 3) + n + 1) * t - t * t) / 24);
  }
  const auto [report, x] =
      solved(beam, reals(n, 0.1), {.direct = GENERATE(true, false)}, {.rtol = 1e-10});
  CHECK(report.status == sl::status::rounding_limited);
  CHECK(test::distance(x, exact) < std::min(1e-6, 30 * report.error_estimate));
}

TEST_CASE("a check of the error can be left for another method, and x stays") {
  const whole matrix = test::whole_gallery("poisson5:30");
  const sl::bra<double> a(world(), matrix.share(world()));
  const reals exact = test::noise(matrix.rows);
  const bool leaves = GENERATE(false, true);
  int passes = 0;
  sl::detail::system_facts<double> facts{.doubtful = true};
  facts.proceed = [&](const sl::iteration& now, double /*goal*/) {
    passes += now.number == 1 ? 1 : 0;
    return passes == 1 || !leaves;
  };
  reals x = a.make_vector();
  const sl::krylov<double> cg(sl::krylov_method::cg, a);
  const sl::solve_result end = cg.solve(test::mine(a, matrix.times(exact)), x, {}, facts);
  CHECK(end.status == (leaves ? sl::status::stopped : sl::status::converged));
  CHECK(passes == 2);
  CHECK(test::distance(test::gathered(x), exact) < 1e-5);
}

TEST_CASE("a fluid at rest has no velocity") {
  const cavity box(12);
  reals rest(box.matrix.rows);
  for (global_index i = box.velocities; i < box.matrix.rows; ++i)
    rest[i] = static_cast<double>(i) / 7;
  const auto [report, x] = solved(box.matrix, box.matrix.times(rest), {.direct = false});
  REQUIRE(report.converged());
  for (global_index i = 0; i < box.velocities; ++i) REQUIRE(std::abs(x[i]) < 1e-12);
}

TEST_CASE("a net inflow is found to be inconsistent before any stronger method is built") {
  const cavity box(24);
  const sl::solve_report report =
      solved(box.matrix, reals(box.matrix.rows, 1), {.direct = GENERATE(true, false)}).report;
  CHECK((report.status == sl::status::inconsistent && report.attempts.size() == 1));
  CHECK(report.remedy == sl::remedy::consistent_right_side);
}

TEST_CASE("the multipliers of an interior-point system are right") {
  constexpr global_index side = 14;
  constexpr global_index edges = 2 * side * (side - 1);
  std::vector<sl::triplet<double>> entries;
  reals wanted = test::noise(edges + side * side - 1);
  for (global_index e = 0; e < edges; ++e) {
    const double weight = (test::pick(2, e) == 0 ? 1e-8 : 1e8) * (1 + wanted[e]);
    wanted[e] /= std::max(weight, 1.0);
    entries.push_back({e, e, weight + 1e-8});
    const global_index k = e % (edges / 2);
    const global_index from = e == k ? k : k + k / (side - 1);
    for (const auto& [node, sign] : {std::pair(from, -1.0), {from + (e == k ? side : 1), 1.0}}) {
      if (node > 0)
        entries.insert(entries.end(), {{e, edges + node - 1, sign}, {edges + node - 1, e, sign}});
    }
  }
  for (global_index i = edges; i < std::ssize(wanted); ++i) entries.push_back({i, i, -1e-8});
  const whole matrix = test::summed(std::ssize(wanted), entries);
  const auto [report, x] = solved(matrix, matrix.times(wanted), {.direct = GENERATE(true, false)});
  REQUIRE(report.succeeded());
  CHECK(test::distance(reals(x.begin() + edges, x.end()),
                       reals(wanted.begin() + edges, wanted.end())) < 1e-4);
}

TEST_CASE("new values may bring a zero diagonal, and history serves several columns") {
  const whole first = test::whole_gallery("poisson5:20");
  const whole second =
      test::changed(first, [](auto i, auto j, double v) { return i == j && i % 23 == 0 ? 0 : v; });
  const sl::bra<double> a(world(), first.share(world()), {.refillable = true});
  sl::solver<double> solver(a, {.history = 2});
  const reals b(2 * static_cast<std::size_t>(a.local_rows()), 1);
  reals x(b.size());
  CHECK(solver.solve_columns(b, x, 2).back().iterations <= 1);
  a.refill(second.share(world()).values);
  x = a.make_vector();
  REQUIRE(solver.solve(a.make_vector(1), x).converged());
  CHECK(test::distance(second.times(test::gathered(x)), reals(first.rows, 1)) < 1.01e-8);
}

TEST_CASE("what is named is kept") {
  const cavity box(16);
  const reals b = box.matrix.times(test::noise(box.matrix.rows));
  const sl::solve_report by_minres = solved(box.matrix, b, {.method = sl::minres}).report;
  CHECK((by_minres.converged() && by_minres.preconditioner == "field_split" &&
         by_minres.iterations < 100));

  const whole grid = test::whole_gallery("poisson5:30");
  const reals noise = test::noise(grid.rows);
  const whole skewed =
      test::changed(grid, [](auto i, auto j, double v) { return j == i + 1 ? 0.99 * v : v; });
  CHECK(solved(skewed, noise, {.method = sl::flexible_cg}).report.iterations < 20);
  CHECK(
      solved(grid, noise, {.preconditioner = sl::pc::amg<double>{}, .preconditioner_name = "none"})
          .report.iterations < 20);

  const sl::bra<double> a(world(), grid.share(world()));
  reals x = a.make_vector();
  CHECK(
      solved(grid, noise, {.method = sl::gmres, .preconditioner = sl::pc::none{}}, {.restart = 30})
          .report.iterations == sl::gmres(a, test::mine(a, noise), x).iterations);
}

TEST_CASE("the asymmetry is that of the reduced matrix, to a few percent") {
  const whole skewed =
      test::changed(test::whole_gallery("poisson5:40"),
                    [](auto i, auto j, double v) { return j == i + 1 ? 0.9 * v : v; });
  const auto asymmetry = [](const whole& matrix) {
    return sl::solver<double>(sl::bra<double>(world(), matrix.share(world()))).report().asymmetry;
  };
  CHECK(asymmetry(skewed) == Approx(std::sqrt(2 * 0.01 / 19.81)).epsilon(0.08));
  whole held = cavity(10).matrix;
  std::erase_if(held.entries, [](const auto& e) { return e.row < 9 && e.row != e.column; });
  CHECK(asymmetry(held) < 1e-12);
}

TEST_CASE("threshold ILU keeps to the work that it may take") {
  const sl::bra<double> a(world(), sl::gallery(world(), "poisson7:10"));
  sl::pc::ilu how{.drop_tolerance = 1e-6, .ranks = 1, .most_work = 5};
  CHECK_THROWS_WITH(how.build<double>(a), ContainsSubstring("work"));
  how.most_work = 1e4;
  CHECK(state_of(how.build<double>(a))->info.multiply_adds > 5 * a.nnz());
}
