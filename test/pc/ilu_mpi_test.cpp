// Incomplete factorisations, against dense elimination.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <vector>

#include <sparloom/pc/detail/ilu/matching.hpp>
#include <sparloom/pc/detail/ilu/minimum_degree.hpp>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

template <class T>
sl::detail::operator_info info_of(const sl::any_operator<T>& m) {
  return state_of(m)->info;
}

using complex = std::complex<double>;
using sl::global_index;
using sl::pc::ilu;
using sl::pc::ilu_ordering;
using sl::pc::ilu_switch;
using test::image;
using test::whole_matrix;

template <class T>
using dense = std::vector<std::vector<T>>;

template <class T>
constexpr double rounding = 1e3 * std::numeric_limits<sl::real_t<T>>::epsilon();

/// Nonsymmetric, also in its pattern.
template <class T>
whole_matrix<T> dominant(global_index n, int per_row = 3) {
  auto a = test::patterned<T>(
      n, n, [=](global_index) { return per_row + 1; },
      [=](global_index i, global_index k) { return k == 0 ? i : test::pick(n, i, k); });
  for (auto& [i, j, value] : a.entries) value += i == j ? 6 * (per_row + 1) : 0;
  return a;
}

/// The five-point stencil.
whole_matrix<double> grid(global_index side) {
  auto a = test::banded(side * side, {-side, -1, 0, 1, side});
  for (auto& [i, j, value] : a.entries) value = i == j ? 4 : -1;
  return a;
}

template <class T>
sl::any_operator<T> built(const ilu& options, const whole_matrix<T>& a) {
  return options.build(sl::setup_matrix<T>(test::spread(a)));
}

/// How far M⁻¹ A x is from x.
template <class T>
double error_of(const ilu& options, const whole_matrix<T>& a) {
  auto x = test::small_numbers<T>(a.rows, 1);
  for (T& value : x) value += 0.5;
  return test::distance(image(built(options, a), a.times(x)), x);
}

/// The sorted rows within `layers` edges of those from `begin` up to `end`.
template <class T>
std::vector<global_index> widened(const whole_matrix<T>& a, global_index begin, global_index end,
                                  int layers) {
  std::vector<int> depth(a.rows, layers + 1);
  std::fill(depth.begin() + begin, depth.begin() + end, 0);
  for (int layer = 0; layer < layers; ++layer) {
    for (const auto& [i, j, value] : a.entries) depth[j] = std::min(depth[j], depth[i] + 1);
  }
  std::vector<global_index> rows;
  for (global_index i = 0; i < a.rows; ++i) {
    if (depth[i] <= layers) rows.push_back(i);
  }
  return rows;
}

/// L and U of A(rows, rows) in one array, with a level of fill for each pair of nodes.
template <class T>
dense<T> dense_ilu(const whole_matrix<T>& a, const std::vector<global_index>& rows,
                   const ilu& options) {
  const auto n = std::ssize(rows);
  dense<T> lu(n, std::vector<T>(n));
  dense<int> levels(a.rows, std::vector<int>(a.rows, 10000));
  const auto level = [&](global_index i, global_index j) -> int& {
    return levels[rows[i] / options.block_size][rows[j] / options.block_size];
  };
  for (const auto& entry : a.entries) {
    const auto i = std::ranges::find(rows, entry.row) - rows.begin();
    const auto j = std::ranges::find(rows, entry.column) - rows.begin();
    if (i == n || j == n) continue;
    lu[i][j] = entry.value;
    level(i, j) = 0;
  }
  for (global_index k = 0; k < n; ++k) {
    for (global_index i = k + 1; i < n; ++i) {
      lu[i][k] = level(i, k) > options.levels ? T{} : lu[i][k] / lu[k][k];
      for (global_index j = k + 1; j < n; ++j) {
        if (level(k, j) > options.levels) lu[k][j] = T{};
        lu[i][j] -= lu[i][k] * lu[k][j];
        level(i, j) = std::min(level(i, j), level(i, k) + level(k, j) + 1);
      }
    }
  }
  return lu;
}

/// Restricted additive Schwarz with one subdomain for each of the `owners`.
template <class T>
std::vector<T> dense_schwarz(const whole_matrix<T>& a, const sl::ownership& owners,
                             const ilu& options, const std::vector<T>& x) {
  std::vector<T> y(a.rows);
  for (int r = 0; r < owners.ranks(); ++r) {
    const auto rows = widened(a, owners.begin(r), owners.end(r), options.overlap);
    const auto n = std::ssize(rows);
    const dense<T> lu = dense_ilu(a, rows, options);
    std::vector<T> z(n);
    for (global_index i = 0; i < n; ++i) {
      z[i] = x[rows[i]] - std::inner_product(z.begin(), z.begin() + i, lu[i].begin(), T{});
    }
    for (global_index i = n - 1; i >= 0; --i) {
      z[i] -= std::inner_product(z.begin() + i + 1, z.end(), lu[i].begin() + i + 1, T{});
      z[i] /= lu[i][i];
      if (owners.owner(rows[i]) == r) y[rows[i]] = z[i];
    }
  }
  return y;
}

template <class T>
void check_against_dense(const whole_matrix<T>& a, ilu options) {
  CAPTURE(options.levels, options.overlap, options.block_size);
  const auto x = test::small_numbers<T>(a.rows, 1);
  const auto expected = dense_schwarz(a, test::spread(a).row_owners(), options, x);
  CHECK(test::distance(image(built(options, a), x), expected) < 1e-6);
  options.single_precision = ilu_switch::off;
  CHECK(test::distance(image(built(options, a), x), expected) < rounding<T>);
}

template <class T>
sl::detail::local_csr<T> local(const whole_matrix<T>& a) {
  const auto rows = a.share(sl::ownership::even(a.rows, 1), 0);
  sl::detail::local_csr<T> out{static_cast<sl::local_index>(a.cols)};
  out.offsets.assign(rows.offsets.begin(), rows.offsets.end());
  out.columns.assign(rows.columns.begin(), rows.columns.end());
  out.values.assign(rows.values.begin(), rows.values.end());
  return out;
}

}  // namespace

TEMPLATE_TEST_CASE("ILU(k) is dense elimination confined to its levels", "", double, float, complex,
                   std::complex<float>) {
  const auto a = dominant<TestType>(47);
  for (const int levels : {0, 1, 2}) {
    check_against_dense(a, {.levels = levels});
    check_against_dense(a, {.levels = levels, .overlap = 1 + levels % 2});
    check_against_dense(a, {.levels = levels, .block_size = 3, .overlap = levels % 2});
  }
}

TEST_CASE("ILU(0) of an arrow matrix searches the dense row") {
  auto a = test::patterned<double>(
      150, 150, [](global_index i) { return i == 0 ? 150 : 3; },
      [](global_index i, global_index k) { return i == 0 || k == 0 ? k : i + k - 1; });
  for (auto& [i, j, value] : a.entries) value = i == j ? 30 : value;
  check_against_dense(a, {});
  CHECK(info_of(built({.ranks = 1}, a)).multiply_adds < 3 * a.rows);
}

TEMPLATE_TEST_CASE("With all fill and all coupling, ILU is exact", "", double, float, complex,
                   std::complex<float>) {
  const auto a = dominant<TestType>(60);
  const double bound = rounding<TestType>;
  CHECK(error_of({.levels = 60, .ranks = 1, .single_precision = ilu_switch::off}, a) < bound);
  CHECK(error_of({.levels = 60, .ranks = 1, .ordering = ilu_ordering::minimum_degree}, a) < 1e-5);
  CHECK(error_of({.drop_tolerance = 0, .fill = 60, .ranks = 1}, a) < bound);
  CHECK(error_of({.drop_tolerance = 0, .fill = 60, .overlap = 60}, a) < bound);
  CHECK(error_of({.drop_tolerance = 0, .fill = 60, .block_size = 4, .overlap = 60, .ranks = 2}, a) <
        bound);
}

TEMPLATE_TEST_CASE("Matching and pivoting each undo a permutation with bad units", "", double,
                   complex) {
  auto a = dominant<TestType>(61);
  for (auto& [i, j, value] : a.entries) {
    j = (7 * j + 30) % 61;
    value *= std::pow(10.0, test::pick(25, i) - 12);
  }
  CHECK(error_of({.levels = 61, .ranks = 1, .single_precision = ilu_switch::off}, a) < 1e-12);
  CHECK(error_of({.drop_tolerance = 0, .fill = 61, .matching = ilu_switch::off, .ranks = 1}, a) <
        1e-10);
  CHECK(error_of({.drop_tolerance = 1e-4, .ranks = 1}, a) < 1e-2);
  CHECK(error_of({.ranks = 1}, a) < 0.1);
}

TEST_CASE("Node blocks need no diagonal") {
  auto a = test::patterned<double>(
      40, 40, [](global_index) { return 1; }, [](global_index i, global_index) { return i ^ 1; });
  for (auto& [i, j, value] : a.entries) value += 5;
  CHECK(error_of({.block_size = 2, .overlap = 1, .matching = ilu_switch::off}, a) < 1e-14);
}

TEST_CASE("The matching has the largest product, and its duals scale it to 1") {
  for (int n = 3; n <= 7; ++n) {
    auto a = test::full(n, n);
    dense<double> size(n, std::vector<double>(n));
    for (auto& [i, j, value] : a.entries) size[i][j] = std::abs(value *= 1 + test::pick(99, j, i));
    const auto product = [&](const std::vector<sl::local_index>& row_of) {
      double all = 1;
      for (int j = 0; j < n; ++j) all *= size[row_of[j]][j];
      return all;
    };
    std::vector<sl::local_index> rows(n);
    std::iota(rows.begin(), rows.end(), 0);
    double best = product(rows);
    while (std::next_permutation(rows.begin(), rows.end())) best = std::max(best, product(rows));
    const auto m = sl::detail::assignment_solver(local(a)).solve();
    CHECK(product(m.row_of) == Approx(best));
    for (const auto& [i, j, value] : a.entries) {
      const double scaled = std::abs(value) * std::exp(m.u[i] + m.v[j]);
      CHECK(scaled < 1 + 1e-9);
      CHECK((m.row_of[j] != i || scaled > 1 - 1e-9));
    }
  }
}

TEST_CASE("Minimum degree is a permutation that saves fill") {
  for (const auto& a : {grid(9), test::scattered(200, 200, 1), test::full(150, 150)}) {
    std::vector<sl::local_index> all(a.rows);
    std::iota(all.begin(), all.end(), 0);
    CHECK(std::ranges::is_permutation(sl::detail::minimum_degree(local(a)).order(), all));
  }
  const auto entries = [](const whole_matrix<double>& a, ilu_ordering ordering) {
    const ilu complete{.levels = 1000, .ranks = 1, .ordering = ordering};
    return info_of(built(complete, a)).factor_entries;
  };
  const auto tree = test::paths(101, 101, 17);
  CHECK(entries(tree, ilu_ordering::minimum_degree) == 3 * 101 - 2);
  CHECK(entries(grid(30), ilu_ordering::minimum_degree) <
        0.5 * entries(grid(30), ilu_ordering::natural));
}

TEST_CASE("The cost is counted, and threshold ILU keeps to its fill") {
  const auto cost = info_of(built({.ranks = 1}, test::tridiagonal(50, -1.0, 3.0, -1.0)));
  CHECK(cost.factor_entries == 3 * 50 - 2);
  CHECK(cost.multiply_adds == 49);
  const auto a = dominant<double>(150, 5);
  CHECK(info_of(sl::pc::none{}.build<double>(test::spread(a))).factor_entries == 0);
  for (const double fill : {1.0, 1.5, 4.0}) {
    const ilu options{.drop_tolerance = 0, .fill = fill, .ranks = 1};
    CHECK(info_of(built(options, a)).factor_entries <= fill * std::ssize(a.entries));
    CHECK(error_of(options, a) < 0.1);
  }
}

TEMPLATE_TEST_CASE("Singular matrices give finite results", "", double, float) {
  const auto tiny = std::numeric_limits<TestType>::denorm_min();
  const std::vector<whole_matrix<TestType>> matrices{
      {0, 0},
      {9, 9},
      test::scattered<TestType>(30, 30, 2),
      test::banded<TestType>(20, {1}),
      test::tridiagonal<TestType>(21, 1, 0, 1),
      test::tridiagonal<TestType>(20, 1, 1, 1),
      test::tridiagonal<TestType>(20, 1, tiny, 1),
      test::tridiagonal<TestType>(20, tiny, tiny, tiny)};
  const std::vector<ilu> choices{
      {},
      {.matching = ilu_switch::off},
      {.levels = 2, .overlap = 1},
      {.block_size = 2},
      {.drop_tolerance = 1e-4},
      {.drop_tolerance = 0, .matching = ilu_switch::off, .ranks = 1, .pivot_threshold = 0}};
  for (std::size_t m = 0; m < matrices.size(); ++m) {
    for (std::size_t c = 0; c < choices.size(); ++c) {
      CAPTURE(m, c);
      const std::vector<TestType> ones(matrices[m].rows, 1);
      CHECK(std::ranges::all_of(image(built(choices[c], matrices[m]), ones),
                                sl::detail::is_finite<TestType>));
    }
  }
}

TEST_CASE("ILU says whether it is Hermitian") {
  auto a = test::banded<complex>(60, {-7, -1, 0, 1, 7});
  for (auto& [i, j, value] : a.entries) value = i == j ? complex(9) : complex(-1, 0.2 * (j - i));
  const auto u = test::small_numbers<complex>(60, 1);
  const auto v = test::small_numbers<complex>(60, 2);
  for (const ilu& options :
       {ilu{}, ilu{.levels = 2}, ilu{.block_size = 3}, ilu{.matching = ilu_switch::on}}) {
    const auto m = built(options, a);
    CHECK(m.traits().hermitian);
    CHECK(m.traits().accuracy == 1e-7);
    CHECK(std::abs(test::inner(u, image(m, v)) - test::inner(image(m, u), v)) < 1e-5);
  }
  CHECK(built({.single_precision = ilu_switch::off}, a).traits().accuracy == 0);
  CHECK_FALSE(built({.drop_tolerance = 1e-2}, a).traits().hermitian);
  CHECK_FALSE(built({}, test::tridiagonal(60, -1.0, 4.0, -2.0)).traits().hermitian);
  CHECK_FALSE(built({}, test::tridiagonal<complex>(60, -1, {4, 1}, -1)).traits().hermitian);
  if (test::world().size() > 2) CHECK_FALSE(built({.overlap = 1}, a).traits().hermitian);
}

TEST_CASE("Each thread has a subdomain, unless ranks are named") {
  SKIP_UNLESS(test::world().size() == 1);
  const auto a = test::tridiagonal(12000, -1.0, 2.5, -0.5);
  CHECK(info_of(built({}, a)).factor_entries == std::ssize(a.entries) - 2);
  const double apart = error_of({}, a);
  CHECK(apart > 1e-4);
  CHECK(error_of({.overlap = 8}, a) < apart / 10);
  CHECK(error_of({.ranks = 1}, a) < 1e-6);
}

TEST_CASE("ILU refuses bad input on every rank") {
  auto a = dominant<double>(20);
  CHECK_THROWS_WITH(built({.levels = -1}, a), ContainsSubstring("levels is -1"));
  CHECK_THROWS_WITH(built({.drop_tolerance = 1}, a), ContainsSubstring("drop_tolerance is 1"));
  CHECK_THROWS_WITH(built({.fill = 0.5}, a), ContainsSubstring("fill is 0.5"));
  CHECK_THROWS_WITH(built({.block_size = 0}, a), ContainsSubstring("block_size is 0"));
  CHECK_THROWS_WITH(built({.ranks = 0}, a), ContainsSubstring("ranks is 0"));
  CHECK_THROWS_WITH(built({}, test::full(4, 5)), ContainsSubstring("not 4 by 5"));
  if (test::world().size() > 1) {
    CHECK_THROWS_WITH(built({.overlap = test::world().rank()}, a),
                      ContainsSubstring("disagree on overlap"));
  }
  a.entries.back().value = test::not_a_number;
  CHECK_THROWS_WITH(built({}, a), ContainsSubstring("row 19"));
}
