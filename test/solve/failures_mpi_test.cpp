// What the solvers say, and leave in x, when they cannot solve a system.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <sparloom/solve/detail/gauss_seidel.hpp>
#include <sparloom/solve/detail/nullspace.hpp>

#include "solve/methods.hpp"

namespace sl = sparloom;
using test::all_methods;
using test::cg_methods;
using test::definite;
using test::known_system;
using test::method;
using test::solve_by;

namespace {

bool on_last_rank() { return test::world().rank() == test::world().size() - 1; }

}  // namespace

TEST_CASE("huge rows do not hide the others") {
  const double penalty = GENERATE(1e30, 1e200, 1e300);
  auto penalised = definite(penalty < 1e300 ? 1 : 1e-100);
  penalised.entries.front().value = penalised.entries.back().value = penalty;
  known_system<double> s(penalised);
  s.exact.front() = 3;
  s.b = test::mine(s.a, penalised.times(s.exact));
  const sl::matrix_free exact_on_penalties(test::world(), [&](auto r, auto z) {
    const auto diagonal = [&](int i) {
      return i % 39 == 0 ? penalty : -4 * penalised.entries[1].value;
    };
    const auto first = static_cast<int>(s.a.row_owners().begin(test::world().rank()));
    for (int i = 0; i < std::ssize(r); ++i) z[i] = r[i] / diagonal(first + i);
  });
  for (const method how : all_methods) {
    CAPTURE(penalty, how);
    const auto result = s.solve(how);
    CHECK((result.converged() && s.error() < 1e-6));
    for (const sl::solve_options& options :
         std::vector<sl::solve_options>{{}, {.rtol = 1e-2}, {.fixed_steps = 1}}) {
      const auto other = s.solve_with(exact_on_penalties, how, options);
      CAPTURE(options.rtol, sl::to_string(other.status));
      CHECK((!other.converged() || s.error() < 3 * std::sqrt(options.rtol)));
      CHECK(other.iterations < 1500);
    }
  }
}

TEST_CASE("huge rows do not hide a small component that has no solution") {
  auto two_paths = test::paths(8, 4);
  for (auto& entry : two_paths.entries) entry.value *= entry.row < 4 ? 1 : 1e-12;
  known_system<double> s(two_paths);
  const auto labels = test::part_of<sl::global_index>({0, 0, 0, 0, 1, 1, 1, 1}, s.a.row_owners(),
                                                      test::world().rank());
  const auto kernel = sl::nullspace<double>::of_components(test::world(), labels);
  CHECK(s.solve(method::cg, {.nullspace = kernel}).converged());
  for (double& value : s.b) value += 1e-12;
  CHECK(s.solve(method::cg, {.nullspace = kernel}).status == sl::status::inconsistent);
  for (double& value : s.b) value += 1;
  CHECK(s.solve(method::cg, {.fixed_steps = 6, .nullspace = kernel}).status ==
        sl::status::inconsistent);
}

TEST_CASE("a NaN in x is found even where the matrix has no entries") {
  auto whole = test::tridiagonal(8, -1.0, 4.0, -1.0);
  whole.rows = whole.cols = 9;
  known_system<double> s(whole);
  for (const method how : all_methods) {
    std::vector<double> start = s.exact;
    start.back() = std::nan("");
    s.x = test::mine(s.a, start);
    CHECK(solve_by(how, s.a, s.b, s.x, s.m).status == sl::status::non_finite);
  }
}

TEST_CASE("a failure leaves an x about as good as the best that was seen") {
  // Near the least-squares solution of an inconsistent system, the iterates turn and run away.
  known_system<double> s(test::paths(30, 30));
  for (double& value : s.b) value += 1e-4;
  for (const method how : all_methods) {
    double best = 1;
    const auto watch = [&](const sl::iteration& now) {
      best = std::min(best, now.relative_residual);
    };
    const auto result = s.solve(how, {.monitor = watch});
    CAPTURE(how, sl::to_string(result.status), best);
    REQUIRE_FALSE(result.converged());
    // An x that has run far along the nullspace leaves that much rounding in its residual.
    const double x_over_b = test::distance(test::gathered(s.x), test::gathered(s.b));
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * x_over_b;
    CHECK(result.relative_residual == Approx(s.residual()).epsilon(1e-3).margin(rounding));
    // No true residual is below that of least squares. GMRES forms no x within a cycle.
    const std::vector<double> b = test::gathered(s.b);
    const double least =
        1e-4 * std::sqrt(30 / std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
    const double seen = how <= method::gmres ? 1e-3 : 2 * std::max(best, least);
    CHECK(result.relative_residual < (how == method::gmres ? std::max(seen, rounding) : seen));
  }
  known_system<double> skewed(test::tridiagonal(40, -3.0, 2.0, 2.5));
  for (const method how : all_methods) {
    CAPTURE(how);
    CHECK_FALSE(skewed.solve(how, {.max_iterations = 10}).converged());
    CHECK(skewed.residual() <= 1);
  }
}

TEST_CASE("a breakdown and an indefinite preconditioner are told apart") {
  const auto swap = test::spread(test::whole_matrix<double>{2, 2, {{0, 1, 1}, {1, 0, 1}}});
  const auto b = test::mine(swap, {1.0, 0.0});
  for (const method how : {method::cg, method::pipelined_cg, method::bicgstab}) {
    auto x = swap.make_vector();
    CHECK(solve_by(how, swap, b, x, sl::identity{}).status == sl::status::breakdown);
    CHECK(x == swap.make_vector());
  }
  known_system<double> s(definite());
  const auto signs = test::spread(test::tridiagonal(40, 1.0, 0.1, 1.0));
  for (const method how : cg_methods) {
    CHECK(s.solve_with(signs, how).status == sl::status::indefinite_preconditioner);
    CHECK(s.residual() <= 1);
  }
}

TEST_CASE("each failure has its status and leaves a finite x") {
  known_system<double> s(definite());
  known_system<double> skewed(test::tridiagonal(40, -3.0, 2.0, 2.5));
  for (const method how : all_methods) {
    CAPTURE(how);
    const auto limited = s.solve(how, {.max_iterations = 3});
    CHECK((limited.status == sl::status::iteration_limit && limited.iterations == 3));
    CHECK(limited.relative_residual == Approx(s.residual()));

    auto b = test::mine(s.a, std::vector<double>(40, 0.1));
    const auto unreachable = solve_by(how, s.a, b, s.x, s.m, {.rtol = 1e-30});
    CHECK(unreachable.status == sl::status::rounding_limited);
    CHECK((unreachable.iterations < 500 && unreachable.relative_residual < 1e-14));

    if (!b.empty() && s.a.row_owners().end(test::world().rank()) == 40) b.back() = std::nan("");
    const auto poisoned = solve_by(how, s.a, b, s.x, s.m);
    CHECK((poisoned.status == sl::status::non_finite && poisoned.iterations == 0));

    int calls = 0;
    const sl::matrix_free failing(test::world(), [&](auto r, auto z) {
      s.m.apply(r, z);
      if (++calls > 2) std::ranges::fill(z, std::numeric_limits<double>::infinity());
    });
    CHECK(s.solve_with(failing, how).status == sl::status::non_finite);
    CHECK(s.residual() <= 1);
  }
  for (const method how : cg_methods) {
    const auto result = skewed.solve(how);
    CHECK((result.status == sl::status::nonhermitian_matrix && result.iterations < 200));
  }
  CHECK(skewed.solve(method::richardson).status == sl::status::divergence);
  CHECK(skewed.residual() <= 1);
}

TEST_CASE("a monitor on one rank stops or fails all") {
  known_system<double> s(definite());
  for (const method how : all_methods) {
    CAPTURE(how);
    int seen = 0;
    std::vector<double> iterate(s.b.size());
    const auto watch = [&](const sl::iteration& now) {
      CHECK(now.number == ++seen);
      now.solution(iterate);
      CHECK(test::distance(s.whole.times(test::gathered(iterate)), test::gathered(s.b)) ==
            Approx(now.relative_residual).margin(1e-10));
    };
    const auto watched = s.solve(how, {.monitor = watch});
    CHECK((watched.converged() && watched.iterations == seen));

    sl::solve_options options;
    if (on_last_rank()) options.monitor = [](const sl::iteration& now) { return now.number < 2; };
    const auto stopped = s.solve(how, options);
    CHECK((stopped.status == sl::status::stopped && stopped.iterations <= 3));
    CHECK(stopped.relative_residual == Approx(s.residual()));

    if (on_last_rank())
      options.monitor = [](const sl::iteration&) { throw std::runtime_error("enough"); };
    CHECK_THROWS_WITH(s.solve(how, options), "enough");
  }
}

TEST_CASE("bad arguments are refused on every rank") {
  known_system<double> s(definite());
  s.x.resize(s.b.size() + (on_last_rank() ? 1 : 0));
  CHECK_THROWS_WITH(sl::cg(s.a, s.b, s.x), ContainsSubstring("x has"));
  CHECK_THROWS_WITH(s.solve(method::gmres, {.restart = 0}), ContainsSubstring("restart"));
  CHECK_THROWS_WITH(s.solve(method::cg, {.rtol = on_last_rank() ? -1.0 : 1.0}),
                    ContainsSubstring("rtol"));
  const auto in_float = sl::nullspace<float>(test::world(), {std::vector<float>(s.b.size(), 1)});
  CHECK_THROWS_WITH(s.solve(method::cg, {.nullspace = in_float}), ContainsSubstring("scalar type"));

  struct lopsided : sl::identity {
    static bool symmetric() { return false; }
  };
  CHECK_THROWS_WITH(sl::cg(s.a, s.b, s.x, lopsided{}), ContainsSubstring("symmetric"));
  const sl::relaxation one_way(s.a, sl::gauss_seidel{sl::sweep::forward});
  CHECK_THROWS_WITH(sl::cg(s.a, s.b, s.x, one_way), ContainsSubstring("symmetric"));
  CHECK(sl::flexible_cg(s.a, s.b, s.x, lopsided{}).converged());
}

TEST_CASE("an inconsistent system without its nullspace fails promptly") {
  known_system<double> s(test::paths(3, 3));
  s.b = test::mine(s.a, {1.0, 0.0, 0.3});
  for (const method how : all_methods) {
    const auto result = s.solve(how);
    CAPTURE(how, sl::to_string(result.status));
    CHECK((!result.converged() && result.iterations < 1100));
    CHECK(s.residual() <= 1);
  }
}
