// The smoothers, and what is learnt from a matrix before a solve.

#include <cmath>
#include <complex>
#include <numeric>
#include <string>
#include <vector>

#include <sparloom/graph/diagnose.hpp>
#include <sparloom/graph/multicolour.hpp>
#include <sparloom/solve/detail/gauss_seidel.hpp>
#include <sparloom/solve/detail/hermitian.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

#include "support/catch.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;

namespace {

double inner(const std::vector<double>& u, const std::vector<double>& v) {
  return sl::detail::sum_all(test::world(), std::inner_product(u.begin(), u.end(), v.begin(), 0.0));
}

/// A smoother's sweeps on a matrix whose D⁻¹A has a spectral radius of at most 2.
template <class Smoother>
auto sweeps_of(const sl::basic_matrix<double>& a, const Smoother& smoother) {
  const auto facts = sl::detail::diagonal_and_l1_norms_of(local_rows_of(a), 1);
  return smoother.prepare(sl::smoother_input<double>{a, facts.diagonal, facts.l1_norm, 2});
}

template <class Smoother>
std::vector<double> smoothed(const sl::basic_matrix<double>& a, const Smoother& smoother,
                             const std::vector<double>& b) {
  auto x = a.make_vector(std::nan(""));
  sweeps_of(a, smoother).pre(test::mine(a, b).data(), x.data());
  return test::gathered(x);
}

/// `post` is the adjoint of `pre`, and both lower the error's energy.
template <class Smoother>
void check_sweeps(const sl::basic_matrix<double>& a, const Smoother& smoother) {
  auto sweeps = sweeps_of(a, smoother);
  const auto u = test::mine(a, test::small_numbers<double>(a.rows(), 1));
  const auto v = test::mine(a, test::small_numbers<double>(a.rows(), 2));
  auto pre_u = a.make_vector();
  auto post_v = a.make_vector();
  sweeps.pre(u.data(), pre_u.data());
  sweeps.post(v.data(), post_v.data());
  CHECK(inner(v, pre_u) == Approx(inner(u, post_v)).epsilon(1e-10));

  auto product = a.make_vector();
  a.apply(u, product);
  const double before = inner(u, product);
  CHECK(inner(u, pre_u) * before > 0);
  auto error = u;
  sweeps.post(a.make_vector().data(), error.data());
  a.apply(error, product);
  CHECK(inner(error, product) / before < 0.5);
}

bool mentions(const sl::diagnosis& d, const std::string& words) {
  return std::ranges::any_of(
      d.findings, [&](const std::string& f) { return f.find(words) != std::string::npos; });
}

}  // namespace

TEST_CASE("post is the adjoint of pre, on any layout and for either sign") {
  const auto check_all = [](const sl::basic_matrix<double>& a) {
    check_sweeps(a, sl::jacobi{.sweeps = 2});
    check_sweeps(a, sl::l1_jacobi{});
    check_sweeps(a, sl::chebyshev{.degree = 3});
    for (const sl::sweep order : {sl::sweep::forward, sl::sweep::backward, sl::sweep::symmetric}) {
      check_sweeps(a, sl::gauss_seidel{order, 2});
      check_sweeps(a, sl::multicolour_gauss_seidel{order});
    }
  };
  check_all(test::spread(test::paths(12000, 100, 7001)));
  check_all(test::spread<double, sl::bba<double, sl::csr>>(test::tridiagonal(30, 1.0, -2.0, 1.0)));
}

TEST_CASE("polynomial smoothers follow their formulas on an eigenvector") {
  constexpr int n = 20;
  const auto a = test::spread(test::tridiagonal(n, -1.0, 2.0, -1.0));
  const double angle = 13 * std::acos(-1.0) / (n + 1);
  const double lambda = 1 - std::cos(angle);
  std::vector<double> b(n);
  for (int i = 0; i < n; ++i) b[i] = std::sin((i + 1) * angle);
  const auto error_factor = [&](const auto& smoother) {
    return 1 - smoothed(a, smoother, b)[9] / b[9] * 2 * lambda;
  };
  const auto cubic = [](double t) { return 4 * t * t * t - 3 * t; };
  CHECK(error_factor(sl::jacobi{3, 0.5}) == Approx(std::pow(1 - lambda / 2, 3)));
  CHECK(error_factor(sl::l1_jacobi{}) == Approx(1 - lambda / 2));
  CHECK(error_factor(sl::chebyshev{3, 0.2}) == Approx(cubic((1.2 - lambda) / 0.8) / cubic(1.5)));
}

TEST_CASE("Gauss-Seidel is substitution within each rank, with the l1 diagonal") {
  constexpr int n = 20;
  auto whole = test::tridiagonal(n, -1.5, 2.0, -0.5);
  whole.entries.back().value = 0;  // the last row takes no part
  const auto a = test::spread(whole);
  const auto b = test::small_numbers<double>(n, 3);
  std::vector<double> expected(n);
  for (int i = 0; i + 1 < n; ++i) {
    const auto remote = [&](int j) {
      return j >= 0 && a.row_owners().owner(j) != a.row_owners().owner(i);
    };
    const double extra = ((remote(i - 1) ? 1.5 : 0) + (remote(i + 1) ? 0.5 : 0)) / 2;
    const double known = i > 0 && !remote(i - 1) ? 1.5 * expected[i - 1] : 0;
    expected[i] = (b[i] + known) / (extra > 2.0 / 3 ? 2 + extra : 2);
  }
  CHECK(test::distance(smoothed(a, sl::gauss_seidel{sl::sweep::forward}, b), expected) < 1e-14);
  CHECK_THROWS_WITH(sl::relaxation<double>(a, sl::gauss_seidel{}), ContainsSubstring("row 19"));
}

TEST_CASE("the multicolour sweep has the same bits on any number of threads") {
  SKIP_UNLESS(test::world().size() <= 1);
  const auto whole = test::tridiagonal(30000, -1.0, 2.0, -1.0);
  const auto b = test::small_numbers<double>(whole.rows, 4);
  const auto on = [&](int threads) {
    const sl::self team(threads);
    return smoothed(sl::ibee<double, sl::csr>(team, whole.share(team)),
                    sl::multicolour_gauss_seidel{sl::sweep::forward}, b);
  };
  const auto x = on(1);
  CHECK(x == on(3));
  CHECK(x[10] == b[10] / 2);
  CHECK(x[11] == Approx((b[11] + x[10] + x[12]) / 2));
}

TEST_CASE("floating components are found however they are scattered over the ranks") {
  CHECK(sl::find_nullspace(test::spread(test::tridiagonal(50, -1.0, 2.0, -1.0))).dimension() == 0);
  CHECK(sl::find_nullspace(test::spread(test::paths(5000, 5000, 1237))).dimension() == 1);
  CHECK(sl::find_nullspace(test::spread(test::paths(9, 1))).dimension() == 9);

  auto whole = test::paths(6001, 3, 1237);  // 2000 paths and a row of zeros
  whole.entries.front().value *= 1 + 1e-9;  // ties one down
  const auto a = test::spread<double, sl::bba<double, sl::csr>>(whole);
  const auto kernel = sl::find_nullspace(a);
  CHECK(kernel.dimension() == 2000);
  auto v = a.make_vector(1);
  kernel.remove_from(test::world(), v);
  CHECK(inner(v, v) == 3);

  const test::whole_matrix<double> rows_only{2, 2, {{0, 0, 1}, {0, 1, -1}, {1, 0, -2}, {1, 1, 2}}};
  CHECK(sl::find_nullspace(test::spread(rows_only)).dimension() == 0);
}

TEST_CASE("symmetry is judged beyond rounding, whatever the diagonal") {
  const auto hermitian = [](const auto& whole) {
    const auto a = test::spread(whole);
    CHECK(sl::diagnose(a).hermitian == sl::is_hermitian(a));
    return sl::is_hermitian(a);
  };
  using complex = std::complex<double>;
  CHECK(hermitian(test::tridiagonal(30, -1e100, 2e100, -1e100 * (1 + 1e-14))));
  CHECK(hermitian(test::tridiagonal(30, 1.0, 0.0, 1.0)));
  CHECK(hermitian(test::tridiagonal<complex>(30, {1, 1}, 4, {1, -1})));
  CHECK_FALSE(hermitian(test::tridiagonal<complex>(30, {1, 1}, 4, {1, 1})));
  CHECK_FALSE(hermitian(test::tridiagonal(30, -1e-100, 2e-100, -1.001e-100)));
  CHECK_FALSE(hermitian(test::tridiagonal(30, 1.0, 0.0, -1.0)));
  CHECK_FALSE(hermitian(test::full(3, 4)));
}

TEST_CASE("a diagnosis names each trouble and its remedy") {
  CHECK(sl::diagnose(test::spread(test::tridiagonal(50, -1.0, 2.0, -1.0))).findings.empty());
  CHECK(mentions(sl::diagnose(test::spread(test::paths(50, 25))), "2 floating components"));

  const test::whole_matrix<double> odd{
      5, 5, {{0, 0, 1e12}, {1, 1, -3}, {1, 2, 1}, {2, 1, 1}, {3, 0, 1}, {3, 3, 3}}};
  const sl::diagnosis d = sl::diagnose(test::spread(odd));
  CHECK(d.asymmetry == 0.25);
  CHECK(d.scale_ratio == 1e12);
  CHECK((d.positive_diagonals == 2 && d.negative_diagonals == 1 && d.zero_diagonals == 1));
  CHECK((d.zero_rows == 1 && d.floating_components == 1));
  for (const char* words :
       {"--solver bicgstab", "zero in 1 row,", "not definite", "--rtol", "of zeros"})
    CHECK(mentions(d, words));

  std::vector<sl::global_index> starts(test::world().size() + 1, 500);
  starts.front() = 0;
  const auto rows =
      test::tridiagonal(500, -1.0, 2.0, -1.0).share(sl::ownership(starts), test::world().rank());
  const sl::diagnosis lopsided = sl::diagnose(test::rows_matrix<double>(test::world(), rows));
  CHECK(lopsided.imbalance == test::world().size());
  CHECK(mentions(lopsided, "--balance nonzeros") == (test::world().size() > 1));
}
