// What users bring: their own arrays, vectors and communicators, Eigen's types and Boost's graphs.

#include <Eigen/Dense>
#include <Eigen/IterativeLinearSolvers>
#include <boost/graph/adjacency_list.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <memory_resource>
#include <valarray>
#include <vector>

#include <sparloom/api_mpi.hpp>  // first, so that its `get` is there to be mistaken for Boost's

#include <sparloom/adapters/eigen.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/graph/links.hpp>

#include "support/products.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;

namespace {

using matrix = test::rows_matrix<double>;
using whole_matrix = test::whole_matrix<double>;
using eigen_matrix = Eigen::SparseMatrix<double>;

/// A rank's rows as a program with this kind of index would keep them.
template <class Index>
struct foreign_rows {
  foreign_rows(const sl::csr_rows<double>& rows, int base) : rows(rows), base(base) {
    for (const auto k : rows.offsets) offsets.push_back(k + base);
    for (const auto j : rows.columns) columns.push_back(j + base);
  }

  [[nodiscard]] sl::csr_arrays<double, Index, Index> view() const {
    return {.cols = rows.cols,
            .offsets = offsets,
            .columns = columns,
            .values = rows.values,
            .index_base = base};
  }

  sl::csr_rows<double> rows;
  int base;
  std::vector<Index> offsets;
  std::vector<Index> columns;
};

eigen_matrix to_eigen(const whole_matrix& whole) {
  eigen_matrix a(whole.rows, whole.cols);
  for (const auto& [i, j, value] : whole.entries) a.insert(i, j) = value;
  return a;
}

}  // namespace

TEST_CASE("CSR arrays may have any index type, and count from 0 or 1") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(40, 33, 4);
  const auto rows = whole.share(test::ragged(whole.rows, team.size(), 1), team.rank());
  for (const int base : {0, 1}) {
    test::check_product(matrix(team, foreign_rows<std::int32_t>(rows, base).view()), whole);
    test::check_product(matrix(team, foreign_rows<std::int64_t>(rows, base).view()), whole);
    test::check_product(matrix(team, foreign_rows<std::size_t>(rows, base).view()), whole);
  }
}

TEST_CASE("errors in arrays that count from 1 count so too") {
  const auto& team = test::world();
  const whole_matrix whole = test::banded(30, {0});
  const auto refusal = [&](const auto& spoil) {
    foreign_rows<int> given(whole.share(team), 1);
    if (team.rank() == team.size() - 1) spoil(given);
    return test::refusal(team, [&] { const matrix a(team, given.view()); });
  };
  CHECK_THAT(refusal([](auto& a) { a.columns.back() = 0; }),
             ContainsSubstring("row 30 ") && ContainsSubstring("column 0, outside 1 to 30"));
  CHECK_THAT(refusal([](auto& a) { a.columns.back() = 31; }), ContainsSubstring("column 31,"));
  CHECK_THAT(refusal([](auto& a) { a.rows.values.back() = NAN; }),
             ContainsSubstring("in column 30"));
  CHECK_THAT(refusal([](auto& a) { a.base = 0; }), ContainsSubstring("set index_base"));
  CHECK_THAT(refusal([](auto& a) { a.base = 2; }), ContainsSubstring("index_base is 2"));
}

TEST_CASE("a policy's name may be spelled as its type is") {
  const auto number = [](const char* name) {
    return sl::detail::named<int>(name, {{"bba", 1}, {"bba-aligned", 2}}, "partitioner");
  };
  CHECK(number("bba_aligned") == 2);
  CHECK_THROWS_WITH(number("bba aligned"), ContainsSubstring("did you mean 'bba-aligned'"));
}

TEST_CASE("a raw communicator and any contiguous range will do") {
  MPI_Comm alone = MPI_COMM_NULL;
  MPI_Comm_split(test::world().communicator(), test::world().rank(), 0, &alone);
  const sl::mpi::team team(alone, {.threads = 1});
  MPI_Comm_free(&alone);
  const matrix A(team, test::tridiagonal(3, -1.0, 2.0, -1.0).share(team));

  const auto check = [&](const auto& b, auto&& x) {
    REQUIRE(sl::cg(A, b, x).converged());
    CHECK(x[1] == Approx(2));
    std::array<double, 3> y{};
    A.apply(x, y);
    CHECK(y[2] == Approx(4));
  };
  double plain[3]{};  // NOLINT(modernize-avoid-c-arrays): users have them
  check(std::array{0.0, 0.0, 4.0}, plain);
  check(std::valarray{0.0, 0.0, 4.0}, std::pmr::vector<double>(3));
  Eigen::VectorXd longer = Eigen::VectorXd::Zero(5);
  check(sl::span_of(Eigen::Vector3d(0, 0, 4)), sl::span_of(longer.tail(3)));
  CHECK(longer[4] == Approx(3));
  static_assert(!sl::EigenVector<Eigen::MatrixXd> && !sl::EigenVector<Eigen::MatrixXd::RowXpr>);
}

TEST_CASE("Eigen's sparse matrices give their rows") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(23, 17, 3);
  const auto all = whole.share(sl::ownership::even(whole.rows, 1), 0);
  eigen_matrix a(whole.rows, whole.cols);
  a.reserve(Eigen::VectorXi::Constant(whole.cols, 23));
  for (const auto& [i, j, value] : whole.entries) a.insert(i, j) = value;
  REQUIRE_FALSE(a.isCompressed());
  CHECK(test::same_rows(sl::from_eigen(a), all));
  const Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t> by_rows = a;
  CHECK(test::same_rows(sl::from_eigen(by_rows), all));

  const auto owners = test::ragged(whole.rows, team.size(), 1);
  const auto mine = by_rows.middleRows(owners.begin(team.rank()), owners.count(team.rank()));
  test::check_product(matrix(team, sl::from_eigen(mine)), whole);
}

TEST_CASE("AMG preconditions Eigen's solvers") {
  if (test::world().rank() != 0) return;
  constexpr int n = 1000;  // CG alone takes hundreds of iterations
  const eigen_matrix a = to_eigen(test::tridiagonal(n, -1.0, 2.0, -1.0));
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(n, 1, 2);
  const auto check = [&](const auto& solver, const Eigen::VectorXd& b) {
    const Eigen::VectorXd found = solver.solve(b);
    CHECK(solver.info() == Eigen::Success);
    CHECK(solver.iterations() < 30);
    CHECK((found - x).norm() < 1e-6 * x.norm());
  };

  Eigen::BiCGSTAB<eigen_matrix, sl::eigen_amg<double>> general;
  CHECK_THROWS_WITH(general.preconditioner().solve(x), ContainsSubstring("no matrix"));
  general.setTolerance(1e-12).compute(a);
  check(general, a * x);
  const eigen_matrix heavier = to_eigen(test::tridiagonal(n, -3.0, 6.001, -3.0));
  check(general.factorize(heavier), heavier * x);

  const eigen_matrix smaller = to_eigen(test::tridiagonal(9, -1.0, 2.0, -1.0));
  CHECK_THROWS_WITH(general.factorize(smaller), ContainsSubstring("other rows"));
  general.preconditioner().options.max_levels = 0;
  CHECK_THROWS_WITH(general.compute(smaller), ContainsSubstring("max_levels"));

  const eigen_matrix lower = a.triangularView<Eigen::Lower>();
  Eigen::ConjugateGradient<eigen_matrix, Eigen::Lower, sl::eigen_amg<double, Eigen::Lower>> cg;
  check(cg.setTolerance(1e-12).compute(lower), a * x);
}

TEST_CASE("a Boost graph gives its Laplacian") {
  const auto& team = test::world();
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, boost::no_property,
                        boost::property<boost::edge_weight_t, int>>
      graph(4);
  add_edge(0, 1, 2, graph);
  add_edge(1, 0, 3, graph);
  add_edge(1, 3, 4, graph);
  add_edge(3, 3, 9, graph);  // a loop; and node 2 is isolated

  const whole_matrix weighted{
      4, 4, {{0, 0, 5}, {0, 1, -5}, {1, 0, -5}, {1, 1, 9}, {1, 3, -4}, {3, 1, -4}, {3, 3, 4}}};
  CHECK(test::same_rows(sl::laplacian_of(team, graph, get(boost::edge_weight, graph)),
                        weighted.share(team)));
  const whole_matrix counted{
      4, 4, {{0, 0, 2}, {0, 1, -2}, {1, 0, -2}, {1, 1, 3}, {1, 3, -1}, {3, 1, -1}, {3, 3, 1}}};
  CHECK(test::same_rows(sl::laplacian_of(team, graph), counted.share(team)));
}
