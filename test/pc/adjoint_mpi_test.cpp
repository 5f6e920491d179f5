// Adjoints of the preconditioners, and transposed solves. The references are plain loops.

#include <complex>
#include <string>
#include <vector>

#include <sparloom/runtime/solver_settings.hpp>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using sl::transposition;
using complex = std::complex<double>;

/// Convection and diffusion on a square, with rows of unlike sizes and, if T allows, phases. With
/// `prescribed`, the first line's rows hold only their diagonal, and their columns stay.
template <class T>
test::whole_matrix<T> windy(global_index side, bool prescribed = false) {
  T wind = 0.3F;
  if constexpr (sl::detail::is_complex<T>) wind = {0.3F, 0.1F};
  test::whole_matrix<T> a{side * side, side * side};
  for (global_index i = 0; i < a.rows; ++i) {
    const auto add = [&](bool inside, global_index j, T value) {
      if (inside && (!prescribed || i >= side || j == i))
        a.entries.push_back({i, j, value * static_cast<double>(1 + i % 3)});
    };
    add(i >= side, i - side, -1);
    add(i % side > 0, i - 1, -1.0 - wind);
    add(true, i, 4.0 + wind / 3.0);
    add(i % side < side - 1, i + 1, -1.0 + wind);
    add(i + side < a.rows, i + side, -1);
  }
  return a;
}

template <class T>
std::vector<T> conjugated(std::vector<T> v) {
  for (T& entry : v) entry = sl::detail::conjugate(entry);
  return v;
}

template <class T>
std::vector<T> times(const test::whole_matrix<T>& a, transposition trans, const std::vector<T>& x) {
  if (trans == transposition::adjoint) return conjugated(a.transpose_times(conjugated(x)));
  return trans == transposition::none ? a.times(x) : a.transpose_times(x);
}

}  // namespace

TEMPLATE_TEST_CASE("every registered preconditioner has its adjoint", "", double, complex) {
  const auto whole = windy<TestType>(16);
  const auto a = test::spread(whole);
  sl::setup_context<TestType> context;
  for (global_index i = 0; i < whole.rows; ++i) context.fields.push_back(static_cast<int>(i % 2));
  context.fields = test::part_of(context.fields, a.row_owners(), a.team().rank());
  std::vector<std::string> all{"none",
                               "jacobi sweeps=2",
                               "l1_jacobi",
                               "chebyshev degree=3",
                               "gauss_seidel",
                               "gauss_seidel order=forward sweeps=2",
                               "amg",
                               "amg family=aggregation smoother=gauss_seidel precision=full",
                               "amg max_levels=2 smoother.type=ilu coarse.type=ilu",
                               "ilu",
                               "ilu block_size=2 levels=1",
                               "ilu drop_tolerance=0.01 overlap=2 matching=on",
                               "ilu ranks=1",
                               "block_jacobi block_size=2",
                               "block_jacobi block_size=4 inner.type=ilu",
                               "cpr block_size=2",
                               "field_split",
                               "field_split kind=diagonal",
                               "field_split kind=schur schur=blend",
                               "field_split schur=commutator",
                               "gmres rtol=1e-11 pc.type=ilu"};
  if (sl::detail::has_direct_solver<TestType>(a.team())) all.emplace_back("direct refinement=1");
  for (const std::string& options : all) {
    CAPTURE(options);
    const sl::any_operator<TestType> m =
        sl::registry<TestType>::standard()
            .make(sl::option_tree::parse("type=" + options))
            .build(a, options.starts_with("field") ? context : sl::setup_context<TestType>{});
    CHECK(test::adjoint_defect(m, a.rows()) < (m.traits().accuracy > 0 ? 1e-5 : 1e-9));
    CHECK(test::adjoint_defect(m.adjoint(), a.rows()) < 1e-5);
  }
}

TEMPLATE_TEST_CASE("a solver solves with the transpose and the adjoint, without another setup", "",
                   double, complex) {
  const auto exact = test::small_numbers<TestType>(400, 3);
  for (const bool prescribed : {false, true}) {
    const auto whole = windy<TestType>(20, prescribed);
    const auto a = test::spread(whole);
    for (const std::string option :
         {"direct=true", "direct=false", "preconditioner=amg", "solver=richardson"}) {
      sl::solver_settings settings;
      settings.set(option);
      sl::solver<TestType> solver(a, settings.for_scalar<TestType>());
      for (const auto trans :
           {transposition::transpose, transposition::none, transposition::adjoint}) {
        CAPTURE(prescribed, option, trans);
        const std::vector<TestType> b = times(whole, trans, exact);
        auto x = a.make_vector(1);
        const sl::solve_report report = solver.solve(test::mine(a, b), x, {.trans = trans});
        CHECK(report.converged());
        CHECK(test::distance(test::gathered(x), exact) < 1e-6);
        CHECK(report.relative_residual ==
              Approx(test::distance(times(whole, trans, test::gathered(x)), b)).margin(1e-14));
        CHECK((report.reuse == sl::reuse::built) == (trans == transposition::transpose));
      }
    }
  }
}

TEST_CASE("a Krylov method takes the adjoint of the caller's operator, or says that it lacks one") {
  const auto whole = windy<complex>(8);
  const auto a = test::spread(whole);
  const auto exact = test::small_numbers<complex>(whole.rows, 3);
  const auto b = test::mine(a, whole.transpose_times(exact));
  const auto forward = [&](auto x, auto y) { a.apply(x, y, sl::unchecked); };
  const auto backward = [adjoint = a.adjoint()](auto x, auto y) {
    adjoint.apply(x, y, sl::unchecked);
  };
  const sl::solve_options options{.trans = transposition::transpose};
  auto x = a.make_vector();
  CHECK_THROWS_WITH(sl::gmres(sl::matrix_free(a.team(), forward), b, x, options),
                    ContainsSubstring("apply_adjoint"));
  CHECK(sl::bicgstab(sl::matrix_free(a.team(), forward, backward), b, x,
                     sl::pc::ilu{}.build<complex>(a), options)
            .converged());
  CHECK(test::distance(test::gathered(x), exact) < 1e-6);
}

TEST_CASE("a transposed solve follows new values") {
  const auto first = windy<double>(12);
  auto second = first;
  for (auto& [i, j, value] : second.entries) value *= i == j ? 1.5 : 1;
  const auto exact = test::small_numbers<double>(first.rows, 3);
  for (const bool direct : {false, true}) {
    const sl::bra<double> a(test::world(), first.share(test::world()), {.refillable = true});
    sl::solver<double> solver(a, {.direct = direct});
    for (const auto& whole : {first, second}) {
      a.refill(whole.share(test::world()).values);
      auto x = a.make_vector();
      const auto b = test::mine(a, whole.transpose_times(exact));
      CHECK(solver.solve(b, x, {.trans = transposition::transpose}).converged());
      CHECK(test::distance(test::gathered(x), exact) < 1e-6);
    }
  }
}
