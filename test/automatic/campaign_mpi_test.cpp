// A seeded campaign that judges x itself, against a dense solution. It crosses the families with
// boundary rows, units, starts, updates, and the ways to call a solver.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/solve/detail/vector/batched_sums.hpp>

#include "automatic/random_systems.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace {

namespace sl = sparloom;
using test::family;
using test::random_system;
using test::world;
using complexes = std::vector<test::complex>;

template <class T>
T narrowed(test::complex value) {
  return sl::detail::from_parts<T>(value.real(), value.imag());
}

template <class T>
sl::csr_rows<T> own_rows(const random_system& s) {
  test::whole_matrix<T> a{s.a.rows, s.a.cols};
  for (const auto& [i, j, value] : s.a.entries) a.entries.push_back({i, j, narrowed<T>(value)});
  return a.share(world());
}

template <class T>
std::vector<T> own_entries(const sl::basic_matrix<T>& a, const complexes& whole) {
  std::vector<T> all(whole.size());
  std::ranges::transform(whole, all.begin(), narrowed<T>);
  return test::mine(a, all);
}

/// Zero, the boundary's level, the solution with a smooth error, or noise.
complexes start_of(random_system& s, const complexes& exact) {
  const auto kind = s.draw(4);
  complexes x = test::noise<test::complex>(s.a.rows);
  for (sl::global_index i = 0; i < s.a.rows; ++i) {
    const double smooth = 1 + 2e-3 * static_cast<double>(i) / static_cast<double>(s.a.rows);
    const test::complex level = s.fields[i] == 0 ? s.level : 0;
    x[i] = std::array<test::complex, 4>{0, level, smooth * exact[i], x[i]}[kind];
  }
  return x;
}

/// maxᵢ |b − A x|ᵢ / (|A| |x| + |b|)ᵢ, where no |xⱼ| counts as below `floor` times x's root mean
/// square.
double backward_error(const random_system& s, const complexes& x, double floor) {
  const double least = floor * std::sqrt(test::inner(x, x).real() / static_cast<double>(x.size()));
  const complexes image = s.a.times(x);
  std::vector<double> sizes(x.size());
  for (const auto& [i, j, value] : s.a.entries)
    sizes[i] += std::abs(value) * std::max(std::abs(x[j]), least);
  double most = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (image[i] != s.b[i])
      most = std::max(most, std::abs(s.b[i] - image[i]) / (sizes[i] + std::abs(s.b[i])));
  }
  return most;
}

enum class call { solve, update, refill, columns, by_name };

template <class T>
sl::solve_result solve_by(call way, random_system& s, std::uint64_t seed, complexes& whole_x) {
  const bool changes = way == call::update || way == call::refill;
  const random_system first(s.kind, seed, changes ? 1 : 0);
  const sl::bra<T> a(world(), own_rows<T>(first), {.refillable = true});
  std::vector<T> b = own_entries(a, s.b);
  std::vector<T> x = own_entries(a, whole_x);
  sl::solver_options<T> how{.direct = s.draw(2) == 0, .history = static_cast<int>(s.draw(2))};
  if (s.kind == family::saddle_point && s.draw(2) == 0)
    how.context.fields = test::part_of(s.fields, a.row_owners(), world().rank());
  sl::solve_result result;
  if (way == call::by_name) {
    const sl::any_operator<T> m = sl::pc::ilu{.drop_tolerance = 1e-3, .ranks = 1}.build<T>(a);
    result = sl::gmres(a, b, x, m, {.max_iterations = 500});
  } else {
    sl::solver<T> solver(a, how);
    if (changes) {
      std::vector<T> before = a.make_vector();
      static_cast<void>(solver.solve(own_entries(a, first.b), before));
      a.refill(own_rows<T>(s).values);
    }
    if (way == call::update) solver.update(a);
    const int columns = way == call::columns ? 4 : 1;
    const std::size_t n = b.size();
    b.resize(columns * n, 0);
    x.resize(b.size());
    for (std::size_t i = n; i < b.size(); ++i) b[i] = T(2) * b[i - n];
    result = solver.solve_columns(b, x, columns).front();
    x.resize(n);
  }
  const std::vector<T> all = test::gathered(x);
  whole_x.assign(all.begin(), all.end());
  return result;
}

void run_campaign(std::uint64_t seeds) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  int successes = 0;
  int well_estimated = 0;
  for (std::uint64_t k = 0; k < seeds; ++k) {
    const std::uint64_t seed = 1'000'000 * std::uint64_t{1} * world().size() + k;
    random_system s(static_cast<family>(k % 7), seed, 0);
    const auto way = static_cast<call>(k / 7 % 5);
    const complexes exact = s.solution();
    complexes x = start_of(s, exact);
    const sl::solve_result result = s.kind == family::damped
                                        ? solve_by<test::complex>(way, s, seed, x)
                                        : solve_by<double>(way, s, seed, x);
    if (way == call::by_name) std::ranges::fill(s.fields, 0);  // which it does not know
    const double error = s.error_of(x, exact);
    CAPTURE(seed, s.kind, way, s.unit, s.penalty, s.level, to_string(result.status),
            result.iterations, error, result.error_estimate);
    if (s.kind == family::inconsistent) CHECK_FALSE(result.succeeded());
    if (s.kind != family::inconsistent && way != call::by_name) CHECK(result.succeeded());
    if (!result.succeeded()) continue;
    CHECK(error < 2e-4);
    if (result.converged()) CHECK(test::distance(s.a.times(x), s.b) < 2e-8);
    if (!result.converged())
      CHECK(backward_error(s, x, way == call::by_name ? 1e-4 : 0) < 30 * epsilon);
    const double ratio = result.error_estimate / std::max(error, epsilon);
    ++successes;
    well_estimated += 1.0 / 30 < ratio && ratio < 30 ? 1 : 0;
  }
  CHECK(10 * well_estimated >= 9 * successes);
}

}  // namespace

TEST_CASE("a success has the right x, and a sound system is a success") {
  SKIP_UNLESS(world().size() <= 3);
  run_campaign(world().size() < 3 ? 280 : 140);
}

TEST_CASE("so it is on 7,000 systems", "[.][thorough]") { run_campaign(7000); }
