// R A P against plain loops. The numbers are small integers, so results compare with ==.

#include <sparloom/storage/detail/spgemm/transpose.hpp>
#include <sparloom/storage/detail/spgemm/triple_product.hpp>

#include "matrix/serial_algebra.hpp"
#include "support/catch.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using local_csr = sl::detail::local_csr<double>;
using whole_matrix = test::whole_matrix<double>;

local_csr compressed(const whole_matrix& a) {
  const auto rows = a.share(sl::ownership::even(a.rows, 1), 0);
  return {static_cast<sl::local_index>(a.cols),
          {rows.offsets.begin(), rows.offsets.end()},
          {rows.columns.begin(), rows.columns.end()},
          {rows.values.begin(), rows.values.end()}};
}

/// Each row reaches two aggregates of `run` columns. A few rows break their runs, and a stretch of
/// more than a slab is empty.
whole_matrix interpolation(global_index n, global_index run) {
  const auto length = [=](global_index i) {
    return i > 700 && i < 1300 ? 0 : 2 * run - (i % 50 == 0 ? 1 : 0);
  };
  const auto column = [=](global_index i, global_index k) { return i / 8 * run + k; };
  return test::patterned<double>(n, (n / 8 + 2) * run, length, column);
}

void check_product(const whole_matrix& a, const whole_matrix& p) {
  const local_csr sums = compressed(serial_product(serial_adjoint(p), serial_product(a, p)));
  const local_csr r = sl::detail::transposed(compressed(p), 1);
  for (const int threads : {1, 2, 5}) {
    CAPTURE(threads);
    const local_csr found = sl::detail::product_of_three(r, compressed(a), compressed(p), threads);
    REQUIRE(found.offsets == sums.offsets);
    REQUIRE(found.columns == sums.columns);
    REQUIRE(found.values == sums.values);
  }
}

}  // namespace

TEST_CASE("the triple product is right whether slabs are reused, shared or never needed") {
  const global_index n = GENERATE(0, 5, 2048, 3000);
  const bool local = GENERATE(true, false);
  const int run = GENERATE(1, 3, 6);
  const whole_matrix a = local ? test::banded(n, {-90, -1, 0, 1, 90}) : test::scattered(n, n, 3);
  CAPTURE(n, local, run);
  check_product(a, interpolation(n, run));
}

TEST_CASE("the triple product is right on irregular rows, however many terms they queue") {
  constexpr global_index n = 600;
  const global_index longest = GENERATE(3, 40);
  const auto length = [=](global_index i) {
    return i == n / 2 ? 1100 : static_cast<global_index>(sl::detail::hash(i) % longest);
  };
  const auto column = [](global_index i, global_index k) { return i / 8 + 2 * k; };
  const whole_matrix p = test::patterned<double>(n, 2400, length, column);
  REQUIRE_FALSE(sl::detail::has_periodic_row_lengths(compressed(p).offsets));
  REQUIRE(sl::detail::has_periodic_row_lengths(compressed(interpolation(3000, 1)).offsets));
  check_product(test::banded(n, {-90, -1, 0, 1, 90}), p);
}
