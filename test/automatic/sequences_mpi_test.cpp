// Sequences of solves: new values on one pattern, earlier solutions, and several right sides.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "support/catch.hpp"
#include "support/products.hpp"
#include "support/systems.hpp"
#include "support/team.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;

namespace {

using whole = test::whole_matrix<double>;

/// I + Δt (−∇·K∇ + wind ∂/∂x) on a square, upwind. K is `inside` within `radius` of the centre.
struct heat {
  double dt = 100;
  double wind = 0;
  double along_y = 1;
  double radius = 0;
  double inside = 1000;
  global_index n = 48;
  bool shuffled = false;

  [[nodiscard]] whole matrix() const {
    whole a{n * n, n * n};
    const auto resistance = [&](global_index x, global_index y) {
      return std::hypot(2 * x - n, 2 * y - n) < 2 * radius * static_cast<double>(n) ? 1 / inside
                                                                                    : 1;
    };
    std::vector<global_index> numbers(n * n);
    std::iota(numbers.begin(), numbers.end(), 0);
    if (shuffled) std::ranges::shuffle(numbers, std::mt19937(1));
    const auto row = [&](global_index x, global_index y) { return numbers[y * n + x]; };
    for (global_index cell = 0; cell < n * n; ++cell) {
      const global_index x = cell % n;
      const global_index y = cell / n;
      double diagonal = 1;
      for (const auto& [dx, dy] :
           {std::pair(0, -1), std::pair(-1, 0), std::pair(1, 0), std::pair(0, 1)}) {
        const double k =
            (dy != 0 ? along_y : 1) * 2 / (resistance(x, y) + resistance(x + dx, y + dy));
        const double weight = dt * (k + (dx < 0 ? wind : 0));
        diagonal += weight;
        if (std::min(x + dx, y + dy) >= 0 && std::max(x + dx, y + dy) < n)
          a.entries.push_back({row(x, y), row(x + dx, y + dy), -weight});
      }
      a.entries.push_back({row(x, y), row(x, y), diagonal});
    }
    std::ranges::sort(a.entries, {}, [](const auto& e) { return std::pair(e.row, e.column); });
    return a;
  }
};

template <class Matrix = sl::bra<double>>
Matrix refillable(const whole& a) {
  return Matrix(world(), a.share(world()), {.refillable = true});
}

/// Checks the residual by a plain loop. Without a `b` it takes noise.
sl::solve_report checked_solve(sl::solver<double>& solver, const sl::basic_matrix<double>& a,
                               const whole& matrix, std::vector<double> b = {}) {
  if (b.empty()) b = test::noise(matrix.rows);
  auto x = a.make_vector();
  sl::solve_report report = solver.solve(test::mine(a, b), x);
  REQUIRE(report.converged());
  REQUIRE(test::distance(matrix.times(test::gathered(x)), b) <= 1.01e-8);
  int iterations = 0;
  for (const sl::solve_attempt& attempt : report.attempts) iterations += attempt.iterations;
  REQUIRE(iterations == report.iterations);
  return report;
}

int iterations_with(const sl::amg<double>& m, const sl::basic_matrix<double>& a) {
  auto x = a.make_vector();
  const auto result = sl::gmres(a, test::mine(a, test::noise(a.rows())), x, m);
  REQUIRE(result.converged());
  return result.iterations;
}

}  // namespace

TEMPLATE_TEST_CASE("a refilled matrix multiplies like a new one", "", sl::bra<double>,
                   sl::bba<double>, (sl::bra<double, sl::csc>)) {
  for (whole matrix : {heat{.n = 70}.matrix(), test::scattered(300, 300, 9)}) {
    for (const bool sorted : {true, false}) {
      const auto rows_of = [&](whole from) {
        const auto backwards = [](const auto& e) { return std::pair(e.row, -e.column); };
        if (!sorted) std::ranges::sort(from.entries, {}, backwards);
        return from.share(world());
      };
      const TestType a(world(), rows_of(matrix), {.refillable = true});
      const std::vector<double> x = test::noise(matrix.rows);
      auto y = a.make_vector();
      a.apply_transpose(test::mine(a, x), y);
      for (std::size_t k = 0; k < matrix.entries.size(); ++k)
        matrix.entries[k].value = static_cast<double>((k + (sorted ? 0 : 1)) % 5) - 1;
      a.refill(rows_of(matrix).values);
      a.apply(test::mine(a, x), y);
      CHECK(test::distance(test::gathered(y), matrix.times(x)) < 1e-14);
      CHECK(a.to_rows().values == matrix.share(world()).values);
      a.apply_transpose(test::mine(a, x), y);
      CHECK(test::distance(test::gathered(y), matrix.transpose_times(x)) < 1e-14);
    }
  }
}

TEST_CASE("a bad refill is refused on every rank, and changes nothing") {
  const whole matrix = heat{.n = 8}.matrix();
  const auto a = refillable(matrix);
  std::vector<double> values = matrix.share(world()).values;
  const auto refusal = [&](const sl::basic_matrix<double>& to) {
    return test::refusal(world(), [&] { to.refill(values); });
  };
  CHECK_THAT(refusal(sl::bra<double>(world(), matrix.share(world()))),
             ContainsSubstring("refillable"));
  for (double& value : values) value *= 2;
  if (world().rank() == 0) values[1] = test::not_a_number;
  CHECK_THAT(refusal(a), ContainsSubstring("row 0") && ContainsSubstring("column 1"));
  if (world().rank() == 0) values.pop_back();
  CHECK_THAT(refusal(a), ContainsSubstring("new values on rank 0"));
  CHECK(a.to_rows().values == matrix.share(world()).values);
}

TEST_CASE("an update gives the cycle of a setup with the same interpolation") {
  for (const bool shuffled : {false, true}) {
    for (const auto precision : {sl::amg_precision::single, sl::amg_precision::full}) {
      whole matrix = heat{.radius = 0.3, .n = shuffled ? 200 : 48, .shuffled = shuffled}.matrix();
      const auto a = refillable(matrix);
      sl::amg m(a, {.precision = precision});
      const auto r = test::mine(a, test::noise(a.rows()));
      auto before = a.make_vector();
      auto after = a.make_vector();
      m.apply(r, before);
      for (const double factor : {3.0, 0.7}) {
        for (auto& entry : matrix.entries) entry.value *= factor;
        a.refill(matrix.share(world()).values);
        m.apply(r, after);
        CHECK(after == before);
        m.update(a);
        m.apply(r, after);
        for (double& z : before) z /= factor;
        CHECK(test::distance(test::gathered(after), test::gathered(before)) <
              (precision == sl::amg_precision::full ? 1e-9 : 1e-3));
        before = after;
      }
    }
  }
}

TEST_CASE("an update builds anew when the old hierarchy no longer suits") {
  for (const auto& [from, to] :
       {std::pair(heat{.dt = 1e-3}, heat{.dt = 1e3}), std::pair(heat{.dt = 0.7}, heat{.dt = 1e3}),
        std::pair(heat{}, heat{.wind = 50}),
        std::pair(heat{.along_y = 1e3}, heat{.along_y = 1e-3})}) {
    const auto a = refillable(from.matrix());
    sl::amg m(a);
    a.refill(to.matrix().share(world()).values);
    m.update(a);
    CAPTURE(from.dt, to.wind, to.along_y);
    CHECK(iterations_with(m, a) <= iterations_with(sl::amg(a), a) + 3);
  }
}

TEST_CASE("a solver keeps, updates or rebuilds its preconditioner") {
  const auto after = [&](const heat& from, const heat& to) {
    const auto a = refillable(from.matrix());
    sl::solver<double> solver(a, {.direct = false});
    REQUIRE(checked_solve(solver, a, from.matrix()).reuse == sl::reuse::built);
    a.refill(to.matrix().share(world()).values);
    solver.update(a);
    return checked_solve(solver, a, to.matrix());
  };
  CHECK(after({}, {.dt = 110}).reuse == sl::reuse::kept);
  CHECK(after({.radius = 0.3, .inside = 100}, {.radius = 0.3, .inside = 1e4}).reuse ==
        sl::reuse::updated);
  const sl::solve_report flow = after({}, {.wind = 50});
  CHECK(flow.reuse == sl::reuse::built);
  CHECK(flow.solver != "cg");
  CHECK(after({.dt = 1e-3}, {.dt = 1e3}).iterations < 40);
}

TEST_CASE("a solver takes another matrix, and learns what is not worth trying") {
  sl::solver<double> solver(refillable(heat{}.matrix()), {.direct = false});
  std::size_t attempts = 0;
  for (int step = 0; step < 12; ++step) {
    const whole matrix = heat{.along_y = step % 2 == 0 ? 1e3 : 1e-3}.matrix();
    const sl::bra<double> a(world(), matrix.share(world()));
    solver.update(a);
    attempts += checked_solve(solver, a, matrix).attempts.size();
  }
  CHECK(attempts <= 16);
  CHECK_THAT(test::refusal(world(), [&] { solver.update(refillable(heat{.n = 9}.matrix())); }),
             ContainsSubstring("another size"));
}

TEST_CASE("a right side in the span of earlier ones needs next to no iterations") {
  const whole matrix = heat{}.matrix();
  const auto a = refillable(matrix);
  sl::solver<double> solver(a, {.history = 3});
  const std::vector<double> one = test::noise(matrix.rows);
  std::vector<double> b(one.size(), 1.0);
  const int usual = checked_solve(solver, a, matrix, one).iterations;
  CHECK(checked_solve(solver, a, matrix, b).iterations >= usual - 2);
  CHECK(checked_solve(solver, a, matrix, b).iterations == 0);
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = 0.5 - 3 * one[i];
  CHECK(checked_solve(solver, a, matrix, b).iterations <= 1);
}

TEST_CASE("each of several right sides gets the solve that it would get alone") {
  whole pinned = heat{.shuffled = true}.matrix();
  std::erase_if(pinned.entries, [](const auto& e) { return e.row < 48 && e.row != e.column; });
  for (const whole& matrix :
       {heat{.radius = 0.3, .shuffled = true}.matrix(), heat{.n = 200, .shuffled = true}.matrix(),
        pinned, heat{.wind = 50}.matrix()}) {
    constexpr int columns = 13;
    constexpr int zero = 2;
    constexpr int spoilt = 5;
    const auto a = refillable(matrix);
    const auto column = [&](int c) {
      std::vector<double> b = test::noise(matrix.rows);
      std::rotate(b.begin(), b.begin() + c, b.end());
      for (double& entry : b) entry *= c == zero ? 0 : std::pow(1e10, c - 6);
      if (c == spoilt) b[100] = test::not_a_number;
      return b;
    };
    std::vector<double> b;
    for (int c = 0; c < columns; ++c)
      std::ranges::copy(test::mine(a, column(c)), std::back_inserter(b));
    std::vector<double> x(b.size());
    sl::solver<double> solver(a);
    int monitored = 0;
    const auto reports = solver.solve_columns(
        b, x, columns, {.monitor = [&](const sl::iteration&) { ++monitored; }});
    const sl::solve_report alone = checked_solve(solver, a, matrix, column(0));
    for (int c = 0; c < columns; ++c) {
      CAPTURE(c, matrix.rows, alone.solver);
      CHECK(reports.at(c).status == (c == spoilt ? sl::status::non_finite : sl::status::converged));
      if (c == zero || c == spoilt) continue;
      const auto first = x.begin() + std::ptrdiff_t{c} * a.local_rows();
      CHECK(test::distance(matrix.times(test::gathered(std::vector(first, first + a.local_rows()))),
                           column(c)) <= 1.01e-8);
      CHECK(std::abs(reports[c].iterations - alone.iterations) <= 3);
    }
    CHECK(monitored == std::transform_reduce(reports.begin(), reports.end(), 0, std::plus{},
                                             [](const auto& one) { return one.iterations; }));
  }
}
