// Block Jacobi and the constrained pressure residual, with cells that straddle ranks.

#include <complex>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;

/// Water and oil on n × n cells, flowing to the right. A cell has its saturation and then its
/// pressure. The equation of oil is scaled by 1000.
test::whole_matrix<double> two_phases(int n) {
  test::assembly k;
  for (int cell = 0; cell < n * n; ++cell) {
    const double water = 0.2 + 0.6 * (cell % n) / n;
    for (const auto& [phase, scale, mobility] :
         {std::tuple(0, 1.0, water), std::tuple(1, -1000.0, water - 1)}) {
      const int row = 2 * cell + phase;
      const auto flux_to = [&, scale = scale, mobility = mobility](int other) {
        k.add(row, 2 * cell + 1, scale * mobility);
        k.add(row, other < 0 ? -1 : 2 * other + 1, -scale * mobility);
      };
      k.add(row, row - phase, scale * 1.5);
      if (cell % n > 0) k.add(row, row - phase - 2, -scale * 0.5);
      flux_to(cell % n > 0 ? cell - 1 : -1);
      if (cell % n + 1 < n) flux_to(cell + 1);
      if (cell >= n) flux_to(cell - n);
      if (cell + n < n * n) flux_to(cell + n);
    }
  }
  return k.matrix(2L * n * n, 2L * n * n);
}

/// Blocks of 5 x 5 that need pivoting: a cyclic shift, with small entries beside it.
template <class T>
test::whole_matrix<T> shifts(global_index blocks) {
  test::whole_matrix<T> a{5 * blocks, 5 * blocks};
  for (global_index i = 0; i < a.rows; ++i) {
    for (global_index j = i / 5 * 5; j < i / 5 * 5 + 5; ++j) {
      const T value = j % 5 == (i + 1) % 5 ? T{40} : test::small_number<T>(i, j);
      if (i != j) a.entries.push_back({i, j, value});
    }
  }
  return a;
}

}  // namespace

TEMPLATE_TEST_CASE("block Jacobi inverts a block diagonal matrix", "", float, double,
                   std::complex<double>) {
  for (const global_index blocks : {1, 13}) {
    const auto whole = shifts<TestType>(blocks);
    const auto a = test::spread(whole);
    const auto x = test::small_numbers<TestType>(whole.rows, 3);
    for (const sl::factory<TestType>& inner :
         {sl::factory<TestType>(), sl::factory<TestType>(sl::pc::relaxation{sl::jacobi{1, 1.0}})}) {
      const auto m = sl::pc::block_jacobi<TestType>{5, inner}.build(a);
      CHECK(test::distance(test::image(m, whole.times(x)), x) < 1e-6);
    }
  }
}

TEST_CASE("CPR's iterations do not grow with the grid, as those of its second stage do") {
  const auto count = [](int n, const sl::factory<double>& how) {
    const auto whole = two_phases(n);
    const auto a = test::spread(whole);
    return test::iterations(sl::gmres, whole, a, how.build(a));
  };
  const sl::pc::cpr<double> cpr{.block_size = 2, .pressure = 1};
  const int fine = count(48, cpr);
  CHECK(fine <= 15);
  CHECK(fine <= count(12, cpr) + 5);
  CHECK(count(48, sl::pc::block_jacobi<double>{2, sl::pc::ilu{}}) > 3 * fine);
}

TEST_CASE("cells that do not fit are refused on every rank") {
  auto whole = shifts<double>(6);
  std::erase_if(whole.entries, [](const auto& x) { return x.column == 17; });
  const auto a = test::spread(whole);
  const auto refusal = [&](const sl::pc::cpr<double>& how) {
    return test::refusal(a.team(), [&] { (void)how.build(a); });
  };
  CHECK_THAT(refusal({5}), ContainsSubstring("starts at row 15"));
  CHECK_THAT(refusal({4}), ContainsSubstring("does not divide the 30 rows"));
  CHECK_THAT(refusal({0}), ContainsSubstring("block_size is 0"));
  CHECK_THAT(refusal({5, 5}), ContainsSubstring("pressure is 5"));
}
