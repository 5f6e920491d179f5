// The direct solver. Its references are products by plain loops.

#include <algorithm>
#include <array>
#include <complex>
#include <future>
#include <limits>
#include <utility>
#include <vector>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

#ifdef SPARLOOM_WITH_MUMPS
constexpr bool built_with_mumps = true;
#else
constexpr bool built_with_mumps = false;
#endif
#ifdef SPARLOOM_WITH_SUPERLU
constexpr bool built_with_superlu = true;
#else
constexpr bool built_with_superlu = false;
#endif

using complex = std::complex<double>;

/// While it lives, MUMPS is not installed.
struct without_mumps {
  without_mumps() = default;
  without_mumps(const without_mumps&) = delete;
  without_mumps& operator=(const without_mumps&) = delete;
  ~without_mumps() {
    sl::detail::installed_direct_library<double> = first;
    sl::detail::installed_direct_library<complex> = second;
  }

  sl::detail::direct_library<double> first =
      std::exchange(sl::detail::installed_direct_library<double>, {});
  sl::detail::direct_library<complex> second =
      std::exchange(sl::detail::installed_direct_library<complex>, {});
};

template <class T>
sl::setup_matrix<T> set_up(const test::whole_matrix<T>& a) {
  return sl::setup_matrix<T>(test::spread(a));
}

sl::setup_matrix<double> set_up_alone(const test::whole_matrix<double>& a) {
  const sl::self alone(1);
  return sl::ibee<double>(alone, a.share(alone));
}

template <class T>
sl::any_operator<T> inverse_of(const test::whole_matrix<T>& a, const sl::pc::direct& options = {}) {
  return options.build(set_up(a));
}

/// ‖b − A M b‖ / ‖b‖, for a b in the range of A.
template <class T>
double residual_by(const sl::any_operator<T>& m, const test::whole_matrix<T>& a, int seed = 1) {
  std::vector<T> x = test::small_numbers<T>(a.rows, seed);
  for (T& value : x) value += 0.5F;
  const std::vector<T> b = a.times(x);
  return test::distance(a.times(test::image(m, b)), b);
}

template <class T>
double residual(const test::whole_matrix<T>& a, const sl::pc::direct& options = {}) {
  return residual_by(inverse_of(a, options), a);
}

/// ‖M A x − x‖ / ‖x‖
double error_by(const sl::any_operator<double>& m, const test::whole_matrix<double>& a) {
  const auto x = test::small_numbers<double>(a.rows, 1);
  return test::distance(test::image(m, a.times(x)), x);
}

/// The 7-point stencil on a cube, with −1 off the diagonal.
test::whole_matrix<double> cube(sl::global_index side, double diagonal) {
  test::whole_matrix<double> a{side * side * side, side * side * side};
  for (sl::global_index i = 0; i < a.rows; ++i) {
    a.entries.push_back({i, i, diagonal});
    for (const sl::global_index step : {sl::global_index{1}, side, side * side}) {
      if (i / step % side > 0) a.entries.push_back({i, i - step, -1});
      if (i / step % side < side - 1) a.entries.push_back({i, i + step, -1});
    }
  }
  return a;
}

}  // namespace

TEST_CASE("without a library, the direct solver says how to get one") {
  CHECK(sl::detail::has_direct_solver<double>(test::world()) ==
        (built_with_mumps || built_with_superlu));
  const without_mumps only_serial;
  const auto installed = std::exchange(sl::pc::serial_lu<double>, nullptr);
  CHECK_FALSE(sl::detail::has_direct_solver<float>(test::world()));
  CHECK_THROWS_WITH(residual(cube(2, 6)), ContainsSubstring("libsuperlu-dev"));
  sl::pc::serial_lu<double> = installed;
}

TEST_CASE("SuperLU alone pivots, and solves singular systems") {
  SKIP_UNLESS(built_with_superlu);
  const without_mumps only_serial;
  for (const int side : {1, 2, 9}) CHECK(residual(cube(side, 6)) < 1e-13);
  CHECK(residual(test::tridiagonal<complex>(100, {1, 1}, 0, 2)) < 1e-13);
  CHECK(residual(test::tridiagonal<float>(200, -1, 5, 2)) < 1e-5);
  CHECK(residual(test::banded(300, {-7, -1, 3, 20})) < 1e-8);
  CHECK(residual(cube(10, 1e-3), {.refinement = 2}) < 1e-13);
  CHECK(residual(test::paths(303, 101, 7)) < 1e-12);
  CHECK(residual(test::whole_matrix<double>{3, 3, {{0, 1, 1}, {1, 0, 2}, {2, 0, 3}}}) < 1e-13);
  CHECK(residual(test::tridiagonal<double>(101, 1, 0, 1)) < 1e-12);
  CHECK_THROWS_WITH(residual(cube(9, 6), {.gigabytes = 1e-5}), ContainsSubstring("needs at least"));
}

TEST_CASE("new values are factored by the old analysis") {
  SKIP_UNLESS(built_with_mumps && built_with_superlu);
  const auto check = [] {
    const auto m = inverse_of(cube(6, 6));
    CHECK(state_of(m)->update(set_up(cube(6, 9))));
    CHECK(residual_by(m, cube(6, 9)) < 1e-13);
    CHECK_FALSE(state_of(m)->update(set_up(test::tridiagonal<double>(216, -1, 4, -1))));
  };
  check();
  const without_mumps only_serial;
  check();
}

TEMPLATE_TEST_CASE("the direct solver inverts each kind of matrix", "", float, double, complex,
                   std::complex<float>) {
  SKIP_UNLESS(built_with_mumps);
  const double tolerance = 100 * std::numeric_limits<sl::real_t<TestType>>::epsilon();
  TestType link = -1;
  if constexpr (sl::detail::is_complex<TestType>) link = TestType(-1, 1);
  for (const TestType above : {link, sl::detail::conjugate(link), TestType(2)}) {
    const auto whole = test::tridiagonal<TestType>(200, link, 5, above);
    const auto m = inverse_of(whole);
    CHECK(m.traits().hermitian == (above == sl::detail::conjugate(link)));
    for (const int seed : {1, 2}) CHECK(residual_by(m, whole, seed) < tolerance);
  }
}

TEST_CASE("the direct solver takes any size and ordering") {
  SKIP_UNLESS(built_with_mumps);
  using enum sl::pc::fill_ordering;
  for (const auto ordering : {automatic, minimum_degree, minimum_fill, nested_dissection}) {
    for (const int side : {1, 2, 9}) CHECK(residual(cube(side, 6), {ordering}) < 1e-13);
    CHECK(residual(test::full(12, 12), {ordering}) < 1e-12);
    CHECK(residual(test::banded(50, {0}), {ordering}) < 1e-13);
  }
  CHECK(test::image(inverse_of(test::whole_matrix<double>{}), {}).empty());
}

TEST_CASE("the direct solver pivots, and refinement mends what that costs") {
  SKIP_UNLESS(built_with_mumps);
  CHECK(residual(test::tridiagonal<double>(100, 1, 0, 1)) < 1e-13);
  CHECK(residual(test::banded(300, {-7, -1, 3, 20})) < 1e-8);
  CHECK(residual(cube(14, 1e-3)) < 1e-8);  // most pivots are delayed
  CHECK(residual(cube(14, 1e-3), {.refinement = 2}) < 1e-14);
}

TEST_CASE("the direct solver gives a bounded solution of a singular system") {
  SKIP_UNLESS(built_with_mumps);
  const auto whole = test::paths(303, 101, 7);
  const auto m = inverse_of(whole);
  CHECK(residual_by(m, whole) < 1e-12);
  for (const double x : test::image(m, std::vector<double>(303, 1))) CHECK(std::abs(x) < 1e5);

  // No matching of rows to columns is perfect here.
  CHECK(residual(test::whole_matrix<double>{3, 3, {{0, 1, 1}, {1, 0, 2}, {2, 0, 3}}}) < 1e-14);
  CHECK(residual(test::tridiagonal<double>(101, 1, 0, 1)) < 1e-13);

  const std::vector<double> zeros(5);
  CHECK(test::image(inverse_of(test::whole_matrix<double>{5, 5}), zeros) == zeros);
}

TEST_CASE("the direct solver finds the null pivot of a Neumann problem") {
  SKIP_UNLESS(built_with_mumps);
  auto whole = cube(20, 0);
  std::vector<double> degrees(whole.rows);
  for (auto& [i, j, value] : whole.entries) {
    value *= 1 + 0.1 * static_cast<double>((i + j) % 7);
    degrees[i] -= value;
  }
  for (auto& [i, j, value] : whole.entries) value += i == j ? degrees[i] : 0;
  const auto m = inverse_of(whole);
  CHECK(residual_by(m, whole) < 1e-12);
  CHECK(std::abs(test::image(m, std::vector<double>(whole.rows, 1)).front()) < 1e6);
}

TEST_CASE("the analysis counts the work before any is done") {
  SKIP_UNLESS(built_with_mumps);
  constexpr double n = 60;
  const auto whole = test::full(60, 60);
  const auto analysis = sl::detail::analyse_direct(set_up(whole), false);
  CHECK(analysis.cost.factor_entries == Approx(n * n).epsilon(0.01));  // some entries are zero
  CHECK(analysis.cost.flops == Approx(2 * n * n * n / 3).epsilon(0.05));
  CHECK(analysis.cost.bytes >= 8 * n * n);
  CHECK(residual_by(analysis.factor(), whole) < 1e-11);
  CHECK_THROWS_WITH(analysis.factor(), ContainsSubstring("only once"));
}

TEST_CASE("rows out of order cost no more than a matching") {
  SKIP_UNLESS(built_with_mumps);
  auto whole = test::tridiagonal<double>(1000, -1, 4, -2);
  for (auto& entry : whole.entries) entry.column = (entry.column * 377 + 5) % 1000;
  CHECK(sl::detail::analyse_direct(set_up(whole), false).cost.factor_entries < 10000);
  CHECK(residual(whole) < 1e-14);
}

TEST_CASE("the direct solver refuses on every rank") {
  SKIP_UNLESS(built_with_mumps);
  CHECK_THROWS_WITH(residual(cube(9, 6), {.gigabytes = 1e-5}), ContainsSubstring("needs at least"));
  CHECK_THROWS_WITH(residual(cube(2, 6), {.refinement = -1}), ContainsSubstring("refinement"));
  CHECK_THROWS_WITH(inverse_of(test::full(4, 6)), ContainsSubstring("4 and 6"));
  auto whole = cube(3, 6);
  whole.entries.back().value = test::not_a_number;
  CHECK_THROWS_WITH(inverse_of(whole), ContainsSubstring("row 26"));
}

TEST_CASE("each rank can factor a matrix of its own") {
  SKIP_UNLESS(built_with_mumps);
  const auto whole = cube(3 + test::world().rank(), 6);
  CHECK(error_by(sl::pc::direct{}.build(set_up_alone(whole)), whole) < 1e-13);
}

TEST_CASE("the direct solver serves only a thread that may call MPI") {
  SKIP_UNLESS(built_with_mumps &&
              boost::mpi::environment::thread_level() == boost::mpi::threading::funneled);
  const auto whole = cube(3, 6);
  const auto a = set_up_alone(whole);
  const auto elsewhere = [](auto work) { return std::async(std::launch::async, work).get(); };
  CHECK(elsewhere([&] { return sl::detail::has_direct_solver<double>(a.team()); }) ==
        built_with_superlu);

  auto m = sl::pc::direct{}.build(a);
  CHECK_THROWS_WITH(elsewhere([&] { error_by(m, whole); }),
                    ContainsSubstring("MPI_THREAD_MULTIPLE"));
  elsewhere([&] { m = {}; });
  CHECK(error_by(sl::pc::direct{}.build(a), whole) < 1e-13);
}

TEST_CASE("threads take turns with their factors", "[multiple]") {
  SKIP_UNLESS(built_with_mumps &&
              boost::mpi::environment::thread_level() == boost::mpi::threading::multiple);
  const auto worst_error = [](const auto& team, int side) {
    const auto whole = cube(side, 6);
    const sl::setup_matrix<double> a([&] {
      if constexpr (std::same_as<decltype(team), const sl::self&>) {
        return sl::ibee<double>(team, whole.share(team));
      } else {
        return sl::bra<double>(team, whole.share(team));
      }
    }());
    const auto all = test::small_numbers<double>(whole.rows, 1);
    const auto b = test::part_of(whole.times(all), a.row_owners(), team.rank());
    const auto expected = test::part_of(all, a.row_owners(), team.rank());
    double worst = 0;
    for (int round = 0; round < 6; ++round) {
      std::vector<double> x(b.size());
      sl::pc::direct{}.build(a).apply(b, x);
      worst = std::max(worst, test::distance(x, expected));
    }
    return worst;
  };
  const sl::mpi::team first(boost::mpi::communicator(), {.threads = 1});
  const sl::mpi::team second(boost::mpi::communicator(), {.threads = 1});
  for (auto& error :
       std::array{std::async(std::launch::async, [&] { return worst_error(first, 9); }),
                  std::async(std::launch::async, [&] { return worst_error(second, 10); }),
                  std::async(std::launch::async, [&] { return worst_error(sl::self(1), 11); })}) {
    CHECK(error.get() < 1e-12);
  }
}

TEST_CASE("factors end on each rank at its own time, even after MPI") {
  SKIP_UNLESS(built_with_mumps);
  const auto whole = cube(8, 6);
  const auto a = set_up(whole);
  static sl::any_operator<double> outlives_mpi;
  outlives_mpi = sl::pc::direct{}.build(a);
  auto early = sl::pc::direct{}.build(a);
  if (test::world().rank() % 2 == 1) early = {};
  CHECK(residual_by(outlives_mpi, whole) < 1e-13);
}
