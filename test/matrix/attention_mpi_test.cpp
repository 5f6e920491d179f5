// Sparse attention and its masks.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <sparloom/matrix/attention.hpp>
#include <sparloom/matrix/masks.hpp>

#include "matrix/layouts.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::composed;
using test::not_a_number;
using test::part_of;
using test::refusal;
using test::world;

namespace {

using reals = std::vector<double>;

/// Attention as it is written for dense matrices, with scores of minus infinity outside the mask.
reals dense_attention(const test::whole_matrix<double>& mask, const reals& q, const reals& k,
                      const reals& v, const sl::attention_options& with) {
  const int d = with.key_width;
  std::vector<reals> scores(mask.rows, reals(mask.cols, -HUGE_VAL));
  for (const auto& [i, j, ignored] : mask.entries) {
    scores[i][j] = std::inner_product(&q[i * d], &q[i * d] + d, &k[j * d], 0.0) *
                   with.scale.value_or(1 / std::sqrt(d));
  }
  reals out;
  for (reals& row : scores) {
    const double peak = std::max(std::ranges::max(row), -1e300);
    for (double& score : row) score = std::exp(score - peak);
    const double total = std::max(std::accumulate(row.begin(), row.end(), 0.0), 1e-300);
    for (int c = 0; c < with.value_width; ++c) {
      double& sum = out.emplace_back();
      for (global_index j = 0; j < mask.cols; ++j)
        sum += row[j] / total * v[j * with.value_width + c];
    }
  }
  return out;
}

}  // namespace

TEST_CASE("Attention matches a dense reference, even where exp would overflow") {
  const auto mask = test::patterned<double>(
      150, 140, [](global_index i) { return i % 7 * 9; },
      [](global_index i, global_index k) { return test::pick(140, i, k); });
  const reals q = test::small_numbers<double>(mask.rows * 19, 1);
  const reals k = test::small_numbers<double>(mask.cols * 19, 2);
  const reals v = test::small_numbers<double>(mask.cols * 5, 3);
  const int rank = world().rank();
  const auto check = [&](const sl::basic_matrix<double>& a) {
    for (const auto& with : {sl::attention_options{19, 5}, sl::attention_options{19, 5, 300}}) {
      sl::attention<double> layer(a, with);
      const reals expected = part_of(dense_attention(mask, q, k, v, with), a.row_owners(), rank, 5);
      reals out(expected.size(), not_a_number);
      for (int round = 0; round < 2; ++round) {
        layer.apply(part_of(q, a.row_owners(), rank, 19), part_of(k, a.column_owners(), rank, 19),
                    part_of(v, a.column_owners(), rank, 5), out);
        REQUIRE(std::ranges::equal(out, expected,
                                   [](double x, double y) { return std::abs(x - y) < 1e-12; }));
      }
      const auto weights = layer.weights();
      REQUIRE(weights.columns == mask.share(a.row_owners(), rank).columns);
      const double total = std::accumulate(weights.values.begin(), weights.values.end(), 0.0);
      REQUIRE(sl::detail::sum_all(world(), total) == Approx(150 - 22));  // the rows with entries
      CHECK_THAT(refusal(a.team(), [&] { layer.sample({}, {}); }), ContainsSubstring(" has 0"));
    }
  };
  for (const char* name : test::partitioners) check(composed(mask, name));
  for (const char* name : {"collective", "put", "tap-get"}) check(composed(mask, "bba", name));
}

TEST_CASE("Masks have the entries that their definitions give") {
  const auto expect = [](const sl::csr_rows<double>& mask, const auto& sees) {
    const auto whole = test::patterned<double>(
        11, 11, [](global_index) { return 11; },
        [&](auto i, auto j) { return sees(i, j) ? j : -1; });
    REQUIRE(mask.offsets == whole.share(world()).offsets);
    REQUIRE(mask.columns == whole.share(world()).columns);
  };
  expect(sl::window_mask(world(), 11, 3, 1),
         [](auto i, auto j) { return i - 3 <= j && j <= i + 1; });
  expect(sl::block_mask(world(), 11, 4), [](auto i, auto j) { return i / 4 == j / 4; });
  expect(sl::random_mask(world(), 11, 20), [](auto, auto) { return true; });

  const auto serial = sl::random_mask(sl::self(1), 11, 4, 5);
  expect(sl::random_mask(world(), 11, 4, 5), [&](auto i, auto j) {
    return std::count(&serial.columns[4 * i], &serial.columns[4 * i] + 4, j) == 1;
  });
  CHECK(serial.columns != sl::random_mask(sl::self(1), 11, 4, 6).columns);
  CHECK_THAT(refusal(world(), [] { sl::block_mask(world(), 11, 0); }),
             ContainsSubstring("at least 1"));
}
