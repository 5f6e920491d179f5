// The plan and the decisions of `solve`, without a matrix.

#include <algorithm>
#include <cmath>
#include <vector>

#include <sparloom/automatic/detail/decide.hpp>

#include "support/catch.hpp"

namespace {

namespace choice = sparloom::detail;
using choice::action;
using choice::ending;
using choice::pc_kind;
using sparloom::krylov_method;

const choice::matrix_profile diffusion{.rows = 1e5, .nnz = 7e5, .hermitian = true};
const choice::resources with_direct{.direct_allowed = true, .direct_present = true};

std::vector<pc_kind> planned(const choice::matrix_profile& a, const choice::resources& given) {
  const std::vector<choice::step> steps = make_plan(a, given).steps;
  std::vector<pc_kind> kinds(steps.size());
  std::ranges::transform(steps, kinds.begin(), &choice::step::kind);
  return kinds;
}

choice::decision after(const choice::solve_plan& plan, const std::vector<choice::attempt>& past) {
  return decide(plan, past);
}

/// The iteration, from the twelfth, after which the first step is left; or 0.
int left_after(const choice::solve_plan& plan, const std::vector<double>& residuals, double work) {
  choice::convergence_forecast forecast;
  for (int k = 1; const double residual : residuals) {
    forecast.add(residual);
    const choice::attempt now{0, ending::running, k * work,
                              std::min(forecast.remaining(1e-8), 1e6) * work};
    if (k >= 12 && after(plan, {now}).action != action::proceed) return k;
    ++k;
  }
  return 0;
}

std::vector<double> at_rate(double rate, int count) {
  std::vector<double> residuals;
  for (int k = 1; k <= count; ++k) residuals.push_back(std::pow(rate, k));
  return residuals;
}

}  // namespace

TEST_CASE("a plan goes from the most promising step to the strongest") {
  using enum pc_kind;
  CHECK(planned(diffusion, with_direct) ==
        std::vector{amg, amg, threshold_ilu, gathered_ilu, gathered_ilu, direct});
  CHECK(planned(diffusion, {.copies = 5}) == std::vector{amg, amg, threshold_ilu});
  choice::matrix_profile flow{.rows = 1e5, .nnz = 7e5, .radius = 30, .convective = true};
  CHECK(planned(flow, {.copies = 5}) == std::vector{ilu, flow_amg, threshold_ilu});
  flow.radius = 300;
  CHECK(planned(flow, {.copies = 5}) == std::vector{flow_amg, ilu, threshold_ilu});
}

TEST_CASE("a method that is named gets a preconditioner that suits it") {
  choice::matrix_profile stokes = diffusion;
  stokes.zero_diagonal = stokes.weak_diagonal = stokes.saddle_point = true;
  CHECK(planned(stokes, {.method = krylov_method::minres}) == std::vector{pc_kind::diagonal_split});
  CHECK(planned(stokes, {.method = krylov_method::cg}) == std::vector{pc_kind::none});
  choice::matrix_profile skewed = diffusion;
  skewed.hermitian = false;
  const choice::step first =
      make_plan(skewed, {.method = krylov_method::flexible_cg}).steps.front();
  CHECK((first.kind == pc_kind::amg && first.method == krylov_method::flexible_cg));
}

TEST_CASE("a method is left once it has spent a third of the next one's work, if it is slow") {
  const choice::solve_plan plan = make_plan(diffusion, {});  // the next takes 2500 products
  CHECK(left_after(plan, at_rate(0.3, 15), 10) == 0);
  CHECK(left_after(plan, at_rate(0.95, 359), 10) == 0);
  CHECK(left_after(plan, at_rate(0.99, 1800), 10) == 84);
  CHECK(left_after(plan, std::vector(200, 0.7), 10) == 84);
}

TEST_CASE("the direct solver is analysed when enough is at stake, and taken where it is cheaper") {
  choice::solve_plan plan = make_plan(diffusion, with_direct);
  const int direct = static_cast<int>(plan.steps.size()) - 1;
  CHECK(after(plan, {}).step == 0);
  CHECK(after(plan, {{0, ending::running, 120, 300}}).action == action::proceed);
  const std::vector<choice::attempt> slow{{0, ending::running, 120, 3000}};
  CHECK(after(plan, slow).action == action::analyse);
  plan.steps[direct].work = 2100;
  CHECK(after(plan, slow).action == action::proceed);
  plan.steps[direct].work = 1900;
  CHECK((after(plan, slow).action == action::take && after(plan, slow).step == direct));
  CHECK(after(plan, {{0, ending::too_slow}, {direct, ending::failed}}).action == action::stop);
  CHECK(after(plan, {{0, ending::too_slow}, {direct, ending::setup_failed}}).step == 2);
}

TEST_CASE("GMRES follows CG only where CG does not apply") {
  const choice::solve_plan plan = make_plan(diffusion, {});
  CHECK(after(plan, {{0, ending::not_definite}}).step == 1);
  CHECK(after(plan, {{0, ending::failed}}).step == 2);
}

TEST_CASE("a setup may take the work of the best alternative, to which the plan then returns") {
  const choice::solve_plan plan = make_plan(diffusion, {});
  std::vector<choice::attempt> past{{0, ending::too_slow, 900, 9000}};
  CHECK((after(plan, past).step == 2 && after(plan, past).most_work == 9000));
  CHECK(after(plan, {{0, ending::too_slow, 900, 1e6}}).most_work == Approx(4 * 2500));
  past.push_back({2, ending::setup_failed});
  CHECK((after(plan, past).step == 0 && after(plan, past).why == choice::reason::least_slow));
  past.push_back({0, ending::running, 5000, 1e6});
  CHECK(after(plan, past).action == action::proceed);
  past.back().end = ending::failed;
  CHECK(after(plan, past).action == action::stop);
}

TEST_CASE("an end is final where no other step could do better") {
  using enum sparloom::status;
  for (const auto status : {converged, rounding_limited, inconsistent, stopped, iteration_limit})
    CHECK(choice::is_final({status}, {}, {}, {}));
  for (const auto status : {stagnation, divergence, non_finite, breakdown, indefinite_matrix})
    CHECK_FALSE(choice::is_final({status}, {}, {}, {}));
  CHECK(choice::is_final({breakdown}, {.fixed_steps = 5}, {}, {}));
  CHECK(choice::is_final({stagnation}, {}, {.at_rounding = true}, {}));
  CHECK(choice::is_final({non_finite}, {}, {.bad_input = true}, {}));
  const choice::resources named{.method = krylov_method::cg};
  CHECK(choice::is_final({indefinite_matrix}, {}, {}, named));
  CHECK_FALSE(choice::is_final({stagnation}, {}, {}, named));
}

TEST_CASE("a preconditioner that is named is treated like the plan's AMG if it is one") {
  const choice::step named = make_plan(diffusion, {.given_preconditioner = true}).steps.front();
  CHECK((named.is_trusted(true) && named.restart_for(true) == 30));
  CHECK((!named.is_trusted(false) && named.restart_for(false) == 100));
  CHECK(make_plan(diffusion, {}).steps[1].restart_for(true) == 100);
  CHECK(make_plan(diffusion, {.has_gradient = true}).steps.front().is_trusted(false));
}

TEST_CASE("a small system is factored first, and iterated if that fails") {
  choice::solve_plan plan = make_plan({.rows = 1000, .nnz = 5000, .hermitian = true}, with_direct);
  CHECK(after(plan, {}).action == action::analyse);
  plan.steps[0].work = 400;
  CHECK(plan.steps[after(plan, {}).step].kind == pc_kind::direct);
  CHECK(plan.steps[after(plan, {{0, ending::failed}}).step].kind == pc_kind::amg);
  plan.steps[0].why = choice::reason::least_slow;
  CHECK(after(plan, {{0, ending::too_slow, 10, 50}, {0, ending::too_slow, 10, 50}}).step == 1);
}

TEST_CASE("a matrix is factored once its solves have paid for that") {
  choice::solve_plan plan = make_plan(diffusion, with_direct);
  CHECK(decide_on_reuse(plan, {}, 1, 200).action == action::proceed);
  CHECK(decide_on_reuse(plan, {}, 10, 200).action == action::analyse);
  CHECK(decide_on_reuse(plan, {}, 50, 40).action == action::proceed);  // too little to gain
  plan.steps.back().work = 3000;
  plan.steps.back().application = 20;  // so that each solve saves 150
  CHECK(decide_on_reuse(plan, {}, 19, 200).action == action::proceed);
  CHECK(decide_on_reuse(plan, {}, 21, 200).action == action::take);
  CHECK(decide_on_reuse(plan, {}, 1e6, 45).action == action::proceed);
}
