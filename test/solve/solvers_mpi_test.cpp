#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <fstream>
#include <limits>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <sparloom/io/matrix_market.hpp>
#include <sparloom/solve/bicgstab.hpp>
#include <sparloom/solve/cg.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/gmres.hpp>
#include <sparloom/solve/nullspace.hpp>
#include <sparloom/solve/pipelined_cg.hpp>
#include <sparloom/solve/polynomial.hpp>
#include <sparloom/solve/richardson.hpp>

#include "support/catch.hpp"
#include "support/shared.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;

namespace {

enum class method {
  cg,
  flexible_cg,
  single_reduction_cg,
  pipelined_cg,
  gmres,
  bicgstab,
  richardson
};

constexpr std::array cg_methods{method::cg, method::flexible_cg, method::single_reduction_cg,
                                method::pipelined_cg};
constexpr std::array general_methods{method::gmres, method::bicgstab, method::richardson};
constexpr std::array all_methods{
    method::cg,    method::flexible_cg, method::single_reduction_cg, method::pipelined_cg,
    method::gmres, method::bicgstab,    method::richardson};

template <class A, class T, class M>
sl::solve_result solve_by(method how, const A& a, const std::vector<T>& b, std::vector<T>& x,
                          const M& m, const sl::solve_options& options = {}) {
  switch (how) {
    case method::cg: return sl::cg(a, b, x, m, options);
    case method::flexible_cg: return sl::flexible_cg(a, b, x, m, options);
    case method::single_reduction_cg: return sl::single_reduction_cg(a, b, x, m, options);
    case method::pipelined_cg: return sl::pipelined_cg(a, b, x, m, options);
    case method::gmres: return sl::gmres(a, b, x, m, options);
    case method::bicgstab: return sl::bicgstab(a, b, x, m, options);
    default: return sl::richardson(a, b, x, m, options);
  }
}

/// A system with a known solution, and a Jacobi preconditioner.
template <class T>
struct known_system {
  explicit known_system(const test::whole_matrix<T>& given)
      : whole(given),
        a(test::spread(given)),
        m(a, sl::jacobi{}),
        exact(test::small_numbers<T>(given.rows, 5)),
        b(test::mine(a, given.times(exact))) {}

  sl::solve_result solve(method how, const sl::solve_options& options = {}) {
    x = a.make_vector();
    return solve_by(how, a, b, x, m, options);
  }

  [[nodiscard]] double error() const { return test::distance(test::gathered(x), exact); }
  [[nodiscard]] double residual() const {
    return test::distance(whole.times(test::gathered(x)), test::gathered(b));
  }

  test::whole_matrix<T> whole;
  test::rows_matrix<T> a;
  sl::relaxation<T> m;
  std::vector<T> exact;
  std::vector<T> b;
  std::vector<T> x;
};

test::whole_matrix<double> definite(double scale = 1) {
  return test::tridiagonal(40, -scale, 4 * scale, -scale);
}

bool on_last_rank() { return test::world().rank() == test::world().size() - 1; }

}  // namespace

TEST_CASE("every solver finds the solution and reports the true residual") {
  using complex = std::complex<double>;
  known_system<double> real(definite());
  known_system<double> tiny(test::tridiagonal(3, -1.0, 4.0, -1.0));
  known_system<complex> hermitian(test::tridiagonal<complex>(40, {-1, 0.5}, 4, {-1, -0.5}));
  for (const method how : all_methods) {
    CAPTURE(how);
    const auto result = real.solve(how);
    REQUIRE(result.converged());
    CHECK(result.relative_residual == Approx(real.residual()).epsilon(1e-4));
    CHECK(real.error() < 1e-7);
    REQUIRE(tiny.solve(how).converged());
    CHECK(tiny.error() < 1e-7);
    REQUIRE(hermitian.solve(how).converged());
    CHECK(hermitian.error() < 1e-7);
  }
  known_system<complex> general(test::tridiagonal<complex>(40, {-1, 1}, {4, 2}, {0.3, 0.5}));
  for (const method how : general_methods) {
    REQUIRE(general.solve(how, {.restart = 5}).converged());
    CHECK(general.error() < 1e-7);
  }
}

TEST_CASE("Krylov methods end after as many steps as there are eigenvalues") {
  known_system<double> s(test::tridiagonal(6, -1.0, 2.0, -1.0));
  for (const method how : all_methods) {
    if (how != method::richardson) CHECK(s.solve(how).iterations == 6);
  }
}

TEST_CASE("the forms of CG take the same fixed steps, on an indefinite matrix too") {
  known_system<double> s(test::tridiagonal(40, -1.0, 0.7, -1.0));
  REQUIRE(s.solve(method::cg, {.fixed_steps = 7}).status == sl::status::stopped);
  const std::vector<double> reference = test::gathered(s.x);
  for (const method how : all_methods) {
    CAPTURE(how);
    CHECK(s.solve(how, {.max_iterations = 2, .fixed_steps = 7}).iterations == 7);
    if (how < method::gmres) CHECK(test::distance(test::gathered(s.x), reference) < 1e-8);
  }
  for (const method how : cg_methods) CHECK(s.solve(how).status == sl::status::indefinite_matrix);
}

TEST_CASE("scale and sign change nothing") {
  known_system<double> plain(definite());
  for (const double scale : {-1.0, 1e100, -1e-100}) {
    known_system<double> scaled(definite(scale));
    for (const method how : all_methods) {
      CAPTURE(scale, how);
      CHECK(scaled.solve(how).iterations == plain.solve(how).iterations);
      CHECK(scaled.error() < 1e-7);
      if (how == method::richardson) continue;
      scaled.x = scaled.a.make_vector();
      CHECK(solve_by(how, scaled.a, scaled.b, scaled.x, sl::identity{}).converged());
    }
  }
}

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
    CHECK((result.converged() || how > method::pipelined_cg || penalty > 1e30));
    CHECK((!result.converged() || s.error() < 1e-4));
    for (const sl::solve_options& options :
         std::vector<sl::solve_options>{{}, {.rtol = 1e-2}, {.fixed_steps = 1}}) {
      s.x = s.a.make_vector();
      const auto other = solve_by(how, s.a, s.b, s.x, exact_on_penalties, options);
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
    CHECK(result.relative_residual < (how <= method::gmres ? 1e-3 : 2 * best));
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
    s.x = s.a.make_vector();
    CHECK(solve_by(how, s.a, s.b, s.x, signs).status == sl::status::indefinite_preconditioner);
    CHECK(s.residual() <= 1);
  }
}

TEST_CASE("a solve starts from x, and takes no step if it need not") {
  known_system<double> s(definite());
  for (const method how : all_methods) {
    CAPTURE(how);
    s.x = test::mine(s.a, s.exact);
    const auto exact = solve_by(how, s.a, s.b, s.x, s.m, {.rtol = 0});
    CHECK((exact.converged() && exact.iterations == 0));
    const auto zero = solve_by(how, s.a, s.a.make_vector(), s.x, s.m);
    CHECK((zero.converged() && zero.iterations == 0 && s.x == s.a.make_vector()));

    CHECK(s.solve(how, {.rtol = 1e-2}).relative_residual > 1e-5);
    CHECK(solve_by(how, s.a, s.b, s.x, s.m, {.rtol = 1e-12}).converged());
    CHECK(s.residual() < 1.01e-12);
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
    CHECK(unreachable.status == sl::status::stagnation);
    CHECK((unreachable.iterations < 500 && unreachable.relative_residual < 1e-14));

    if (!b.empty() && s.a.row_owners().end(test::world().rank()) == 40) b.back() = std::nan("");
    const auto poisoned = solve_by(how, s.a, b, s.x, s.m);
    CHECK((poisoned.status == sl::status::non_finite && poisoned.iterations == 0));

    int calls = 0;
    const sl::matrix_free failing(test::world(), [&](auto r, auto z) {
      s.m.apply(r, z);
      if (++calls > 2) std::ranges::fill(z, std::numeric_limits<double>::infinity());
    });
    s.x = s.a.make_vector();
    CHECK(solve_by(how, s.a, s.b, s.x, failing).status == sl::status::non_finite);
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
    const auto watched =
        s.solve(how, {.monitor = [&](const sl::iteration& now) { CHECK(now.number == ++seen); }});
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

TEST_CASE("flexible methods take a matrix-free operator and an inner solve") {
  known_system<double> s(test::tridiagonal(40, -1.0, 2.1, -1.0));
  const sl::matrix_free a(test::world(),
                          [&](std::span<const double> x, std::span<double> y) { s.a.apply(x, y); });
  const sl::matrix_free inner(test::world(), [&](std::span<const double> r, std::span<double> z) {
    std::ranges::fill(z, 0);
    CHECK(sl::cg(a, r, z, {.rtol = 0.1}).converged());
  });
  for (const method how : {method::flexible_cg, method::gmres}) {
    s.x = s.a.make_vector();
    CHECK(solve_by(how, a, s.b, s.x, inner).iterations <= 8);
    CHECK(s.error() < 1e-6);
  }
}

TEST_CASE("singular systems are solved, or reported as inconsistent") {
  known_system<double> s(test::paths(24, 4));
  std::vector<sl::global_index> labels(24);
  std::vector<std::vector<double>> steps;  // neither orthogonal nor independent
  for (int i = 0; i < 24; ++i) labels[i] = i / 4;
  for (const int end : {4, 8, 8, 12, 16, 20, 24}) {
    std::vector<double> step(24);
    std::fill_n(step.begin(), end, 1e-200);
    steps.push_back(test::mine(s.a, step));
  }
  labels = test::part_of(labels, s.a.row_owners(), test::world().rank());
  const std::vector<double> consistent = s.b;
  for (const auto& kernel : {sl::nullspace<double>(test::world(), steps),
                             sl::nullspace<double>::of_components(test::world(), labels)}) {
    REQUIRE(kernel.dimension() == 6);
    for (const method how : all_methods) {
      CAPTURE(how);
      s.b = consistent;
      CHECK(s.solve(how, {.nullspace = kernel}).converged());
      const std::vector<double> least_norm = test::gathered(s.x);
      CHECK(std::accumulate(least_norm.begin(), least_norm.begin() + 4, 0.0) ==
            Approx(0).margin(1e-12));

      for (double& value : s.b) value += 0.5;
      const auto result = s.solve(how, {.nullspace = kernel});
      CHECK(result.status == sl::status::inconsistent);
      CHECK(result.relative_residual == Approx(s.residual()));
      CHECK(test::distance(test::gathered(s.x), least_norm) < 1e-6);
    }
    kernel.remove_from(test::world(), s.b);
    CHECK(test::distance(test::gathered(s.b), test::gathered(consistent)) < 1e-14);
  }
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

TEST_CASE("Jacobi's iteration counts are those of the reference") {
  const auto list = test::shared_file("matrices/reference.json");
  if (!list) return;
  const auto references = nlohmann::json::parse(std::ifstream(*list));
  for (const std::string name : {"bar.mtx.gz", "unit_square_neumann.mtx", "cage8.mtx.gz"}) {
    const test::rows_matrix<double> a(
        test::world(), sl::read_matrix_market(test::world(), list->parent_path() / name));
    std::vector<double> exact(a.rows());
    for (std::size_t i = 0; i < exact.size(); ++i) exact[i] = 1 + static_cast<double>(i % 7) / 8;
    auto b = a.make_vector();
    a.apply(test::mine(a, exact), b);
    const bool symmetric = references[name].contains("cg");
    const double expected = references[name][symmetric ? "cg" : "gmres"]["jacobi"];
    for (const method how : all_methods) {
      if (symmetric ? how >= method::gmres : how != method::gmres) continue;
      CAPTURE(name, how);
      auto x = a.make_vector();
      const auto result = solve_by(how, a, b, x, sl::relaxation<double>(a, sl::jacobi{}));
      CHECK(result.converged());
      CHECK(result.iterations == Approx(expected).epsilon(0.06).margin(1));
    }
  }
}
