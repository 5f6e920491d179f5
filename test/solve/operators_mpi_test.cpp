// Operators that nest, the solver object, MINRES and the multigrid cycle.

#include <complex>
#include <stdexcept>
#include <string>
#include <utility>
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

const test::whole_matrix<double>& poisson() {
  static const auto whole = test::whole_gallery("poisson5:24");
  return whole;
}

double residual(const test::whole_matrix<double>& a, const std::vector<double>& x,
                const std::vector<double>& b) {
  return test::distance(a.times(test::gathered(x)), test::gathered(b));
}

sl::factory<double> from_text(const std::string& words) {
  return sl::registry<double>::standard().make(sl::option_tree::parse(words));
}

/// Throws on the last rank, in its second application.
struct treacherous {
  static void list(auto& /*self*/, auto& /*table*/) {}

  [[nodiscard]] static sl::any_operator<double> build(
      const sl::setup_matrix<double>& a, const sl::setup_context<double>& /*context*/) {
    return {a.team(), a.local_rows(),
            [calls = 0](std::span<const double> r, std::span<double> z) mutable {
              if (++calls == 2 && world().rank() == world().size() - 1)
                throw std::runtime_error("treason");
              std::ranges::copy(r, z.begin());
            }};
  }
};

struct counting_schedule {
  int* calls;

  [[nodiscard]] sl::thread_blocks assign(std::span<const sl::entry_index> work, int threads) const {
    ++*calls;
    return sl::schedule::contiguous::assign(work, threads);
  }
};

}  // namespace

TEST_CASE("preconditioners nest from text") {
  const std::string words =
      GENERATE("type=amg max_levels=2 coarse.type=cg coarse.rtol=1e-3 coarse.pc.type=jacobi",
               "type=amg smoother.type=ilu smoother.levels=1",
               "TYPE=gmres max-iterations=3 pc.type=amg pc.family=classical");
  CAPTURE(words);
  const auto a = test::spread(poisson());
  const auto b = a.make_vector(1);
  auto x = a.make_vector();
  const auto result = sl::gmres(a, b, x, from_text(words).build(a));
  REQUIRE(residual(poisson(), x, b) <= 1e-8);
  REQUIRE(result.iterations <= 20);
}

TEST_CASE("a key that nothing reads is refused with the nearest") {
  for (const auto& refused :
       {std::pair("type=amg coarse.type=ilu coarse.levles=1", "did you mean 'coarse.levels'"),
        std::pair("type=amg corase.type=ilu", "did you mean 'coarse.type'"),
        std::pair("type=jacobi degree=3", "unknown option 'degree'"),
        std::pair("type=gmres pc.type=amgg", "did you mean 'amg'"),
        std::pair("type=cg pc.type=amg pc.strength=1", "pc.strength")})
    REQUIRE_THROWS_WITH(from_text(refused.first), ContainsSubstring(refused.second));
}

TEST_CASE("one rank's exception deep in a nest reaches every rank") {
  const auto a = test::spread(poisson());
  const auto m = sl::pc::amg<double>{.coarse = treacherous{}}.build(a);
  const auto b = a.make_vector(1);
  auto x = a.make_vector();
  REQUIRE_THROWS_WITH(sl::gmres(a, b, x, m), ContainsSubstring("treason"));
  REQUIRE(sl::cg(a, b, x).converged());
}

TEST_CASE("a solver object repeats the call's bits, and stops at an absolute tolerance") {
  const auto a = test::spread(poisson());
  const sl::amg m(a);
  const sl::krylov solver(sl::cg, a, m);
  const auto b = a.make_vector(1000);
  auto once = a.make_vector();
  const int iterations = sl::cg(a, b, once, m).iterations;
  for (int again = 0; again < 2; ++again) {
    auto x = a.make_vector();
    REQUIRE(solver.solve(b, x).iterations == iterations);
    REQUIRE(x == once);
  }
  auto x = a.make_vector();
  const auto rough = solver.solve(b, x, {.atol = 24});  // a thousandth of ‖b‖
  REQUIRE(rough.converged());
  REQUIRE(rough.iterations < iterations);
  REQUIRE(residual(poisson(), x, b) <= 1e-3);
  REQUIRE_THROWS_WITH(sl::cg(a, b, x, solver), ContainsSubstring("inner solve"));
}

TEST_CASE("MINRES solves an indefinite system in no more steps than it has eigenvalues") {
  constexpr global_index n = 30;
  const double sign = GENERATE(1.0, -1.0);
  const auto whole = test::tridiagonal<std::complex<double>>(n, {-1, 0.5}, 0.7, {-1, -0.5});
  const auto a = test::spread(whole);
  const sl::relaxation m(test::spread(test::tridiagonal<std::complex<double>>(n, 0, 3 * sign, 0)),
                         sl::jacobi{});
  const auto exact = test::noise<std::complex<double>>(n);
  auto x = a.make_vector();
  const auto result = sl::minres(a, test::mine(a, whole.times(exact)), x, m, {.rtol = 1e-11});
  REQUIRE(result.converged());
  REQUIRE(result.iterations <= n + 2);
  REQUIRE(test::distance(test::gathered(x), exact) < 1e-8);
}

TEST_CASE("a cycle takes anyone's levels: geometric multigrid on a line") {
  global_index n = 255;
  const auto whole = test::tridiagonal<double>(n, -1, 2, -1);
  const auto finest = test::spread(whole);
  sl::setup_matrix<double> a = finest;
  std::vector<sl::mg_level<double>> levels;
  for (; n > 1; n /= 2) {
    std::vector<sl::triplet<double>> weights;
    for (global_index c = 0; c < n / 2 && world().rank() == 0; ++c) {
      weights.insert(weights.end(), {{2 * c, c, 0.5}, {2 * c + 1, c, 1}, {2 * c + 2, c, 0.5}});
    }
    const auto p = a.with_rows(sl::assemble(world(), a.row_owners(), n / 2, weights));
    levels.push_back({a.matrix(), p.matrix(), p.adjoint().matrix(), {a, sl::chebyshev{}}});
    a = a.galerkin(p);
  }
  const sl::relaxation coarse(a, sl::jacobi{.weight = 1});
  const auto b = finest.make_vector(1);
  auto x = finest.make_vector();
  REQUIRE(sl::cg(finest, b, x, sl::multigrid<double>(levels, coarse)).iterations <= 8);
  REQUIRE(residual(whole, x, b) <= 1e-8);
  levels.pop_back();
  REQUIRE_THROWS_WITH(sl::multigrid<double>(levels, coarse), ContainsSubstring("P of level 5"));
}

TEST_CASE("pipelined CG loses nothing to a float cycle, and makes one reduction an iteration") {
  const sl::bra<double> a(world(), sl::gallery(world(), "elasticity:12"));
  const sl::amg m(
      a, {.coordinates = {3, sl::gallery_coordinates(world(), "elasticity:12")}, .profile = true});
  REQUIRE(m.report().single_precision);
  const auto b = a.make_vector(1);
  auto x = a.make_vector();
  const int plain = sl::cg(a, b, x, m).iterations;
  x = a.make_vector();
  REQUIRE(sl::pipelined_cg(a, b, x, m).iterations <= plain + 1);
  REQUIRE(m.profile().solve.front().collectives == 0);
}

TEST_CASE("AMG refuses smoothers that differ, and a precision that its smoother lacks") {
  const auto a = test::spread(poisson());
  REQUIRE_THROWS_WITH(sl::pc::amg<double>({.options = {.precision = sl::amg_precision::single},
                                           .smoother = sl::pc::ilu{}})
                          .build(a),
                      ContainsSubstring("no form for float"));
  if (world().size() == 1) return;
  const bool odd = world().rank() == 1;
  const auto mixed = [&] { return odd ? sl::amg(a, sl::jacobi{}) : sl::amg(a, sl::l1_jacobi{}); };
  const auto unequal = [&] { return sl::amg(a, sl::jacobi{.weight = odd ? 0.5 : 0.6}); };
  REQUIRE_THROWS_WITH(mixed(), ContainsSubstring("disagree on the smoother"));
  REQUIRE_THROWS_WITH(unequal(), ContainsSubstring("disagree on the smoother's weight"));
}

TEST_CASE("the schedule that the caller names reaches the coarse levels") {
  int calls = 0;
  const sl::ibee<double, sl::csr, counting_schedule> a(sl::self(1), poisson().share(sl::self(1)),
                                                       {.schedule = {&calls}});
  calls = 0;
  const sl::amg m(a, {.smoother = sl::amg_smoother::chebyshev});  // coloured levels have their own
  REQUIRE(m.report().single_precision);
  REQUIRE(calls == std::ssize(m.report().levels));
}
