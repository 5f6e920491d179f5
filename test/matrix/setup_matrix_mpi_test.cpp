// The public setup matrix, against plain loops over dense copies.

#include <complex>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "matrix/serial_algebra.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"
#include "support/team.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;

namespace {

using scalar = std::complex<double>;
using dense = std::vector<std::vector<scalar>>;

dense dense_of(const test::whole_matrix<scalar>& a) {
  dense all(a.rows, std::vector<scalar>(a.cols));
  for (const auto& [i, j, value] : a.entries) all[i][j] += value;
  return all;
}

dense dense_of(const sl::setup_matrix<scalar>& a) {
  return dense_of(test::joined(a.team(), a.to_rows()));
}

constexpr global_index n = 41;

}  // namespace

TEST_CASE("sums, products and RAP are those of a plain loop") {
  const auto whole = test::scattered<scalar>(n, n, 3);
  const auto other = test::banded<scalar>(n, {-7, 0, 20});
  const auto tall = test::scattered<scalar>(n, 9, 2);
  const sl::setup_matrix<scalar> a = test::spread(whole);
  const sl::setup_matrix<scalar> b = test::spread(other);
  const auto p = a.with_rows(tall.share(a.row_owners(), world().rank()));
  REQUIRE(dense_of(a.times(b)) == dense_of(serial_product(whole, other)));
  REQUIRE(dense_of(p.adjoint()) == dense_of(serial_adjoint(tall)));
  const auto ap = serial_product(whole, tall);
  REQUIRE(dense_of(a.galerkin(p)) == dense_of(serial_product(serial_adjoint(tall), ap)));
  REQUIRE(dense_of(a.rap(b, p)) == dense_of(serial_product(other, ap)));
  dense sum = dense_of(whole);
  for (const auto& [i, j, value] : other.entries) sum[i][j] -= 2.0 * value;
  REQUIRE(dense_of(a.plus(b, -2)) == sum);
  REQUIRE_THROWS_WITH(p.times(a), ContainsSubstring("number 9 and 41"));
}

TEST_CASE("a submatrix has the rows and columns that are listed") {
  const auto whole = test::scattered<scalar>(n, n, 6);
  const sl::setup_matrix<scalar> a = test::spread(whole);
  const auto every = [&](global_index step) {
    std::vector<sl::local_index> list;
    for (sl::local_index i = 0; i < a.local_rows(); ++i) {
      if (a.global_column(i) % step == 0) list.push_back(i);
    }
    return list;
  };
  dense expected(21, std::vector<scalar>(14));
  for (const auto& [i, j, value] : whole.entries) {
    if (i % 2 == 0 && j % 3 == 0) expected[i / 2][j / 3] += value;
  }
  REQUIRE(dense_of(a.submatrix(every(2), every(3))) == expected);
  const std::vector<sl::local_index> beyond(world().rank() == 0 ? 1 : 0, n);
  REQUIRE_THROWS_WITH(a.submatrix(beyond, {}), ContainsSubstring("rows on rank 0 is 41"));
}

TEST_CASE("a subdomain reaches as many layers as are asked") {
  const int layers = GENERATE(0, 1, 3);
  const auto whole = test::tridiagonal<scalar>(n, -1, 5, -2);
  const sl::setup_matrix<scalar> a = test::spread(whole);
  const sl::subdomain<scalar> mine = a.with_overlap(layers);
  const global_index first = a.row_owners().begin(world().rank());
  const global_index end = first + a.local_rows();
  std::vector<global_index> rows;
  for (global_index i = first; i < end; ++i) rows.push_back(i);
  for (global_index i = std::max<global_index>(first - layers, 0);
       end > first && i < std::min(end + layers, n); ++i) {
    if (i < first || i >= end) rows.push_back(i);
  }
  const dense all = dense_of(whole);
  dense expected;
  for (const global_index i : rows) {
    expected.emplace_back();
    for (const global_index j : rows) expected.back().push_back(all[i][j]);
  }
  REQUIRE(dense_of(mine.matrix()) == expected);
  const std::vector<scalar> numbers(rows.begin(), rows.begin() + a.local_rows());
  const auto fetched = mine.fetch_overlap(numbers);
  REQUIRE(std::vector<scalar>(fetched.begin(), fetched.end()) ==
          std::vector<scalar>(rows.begin() + a.local_rows(), rows.end()));
}
