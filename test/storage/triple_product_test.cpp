// R A P against plain loops. The numbers are small integers, so results compare with ==.

#include <map>
#include <vector>

#include <sparloom/storage/detail/spgemm/transpose.hpp>
#include <sparloom/storage/detail/spgemm/triple_product.hpp>

#include "support/catch.hpp"
#include "support/whole_matrix.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using local_csr = sl::detail::local_csr<double>;

local_csr compressed(const test::whole_matrix<double>& a) {
  local_csr rows{static_cast<sl::local_index>(a.cols)};
  auto next = a.entries.begin();
  for (global_index i = 0; i < a.rows; ++i) {
    for (; next != a.entries.end() && next->row == i; ++next) {
      rows.columns.push_back(static_cast<sl::local_index>(next->column));
      rows.values.push_back(next->value);
    }
    rows.offsets.push_back(std::ssize(rows.values));
  }
  return rows;
}

/// Each row reaches two aggregates of `run` columns. A few rows break their runs, and a stretch of
/// more than a slab is empty.
local_csr interpolation(global_index n, global_index run) {
  const auto length = [=](global_index i) {
    return i > 700 && i < 1300 ? 0 : 2 * run - (i % 50 == 0 ? 1 : 0);
  };
  const auto column = [=](global_index i, global_index k) { return i / 8 * run + k; };
  return compressed(test::patterned<double>(n, (n / 8 + 2) * run, length, column));
}

void check_product(const local_csr& a, const local_csr& p) {
  const local_csr r = sl::detail::transposed(p, 1);

  std::vector<std::map<int, double>> expected(r.rows());
  r.visit([&](int c, int i, double left) {
    a.for_row(i, [&](int k, double middle) {
      p.for_row(k, [&](int j, double right) { expected[c][j] += left * middle * right; });
    });
  });
  local_csr sums{p.cols};
  for (const auto& row : expected) {
    for (const auto& [j, value] : row) {
      sums.columns.push_back(j);
      sums.values.push_back(value);
    }
    sums.offsets.push_back(std::ssize(sums.values));
  }

  for (const int threads : {1, 2, 5}) {
    CAPTURE(threads);
    const local_csr found = sl::detail::product_of_three(r, a, p, threads);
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
  const local_csr a = compressed(local ? test::banded<double>(n, {-90, -1, 0, 1, 90})
                                       : test::scattered<double>(n, n, 3));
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
  const local_csr p = compressed(test::patterned<double>(n, 2400, length, column));
  REQUIRE_FALSE(sl::detail::has_periodic_row_lengths(p.offsets));
  REQUIRE(sl::detail::has_periodic_row_lengths(interpolation(3000, 1).offsets));
  check_product(compressed(test::banded<double>(n, {-90, -1, 0, 1, 90})), p);
}
