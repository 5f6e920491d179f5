// The singular value decomposition.

#include <nlohmann/json.hpp>

#include <cmath>
#include <complex>
#include <fstream>
#include <numbers>
#include <vector>

#include <sparloom/io/matrix_market.hpp>
#include <sparloom/spectral/svd.hpp>

#include "spectral/composed.hpp"
#include "support/shared.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::composed;
using test::gathered;
using test::refusal;
using test::world;

namespace {

using complex = std::complex<double>;
using reals = std::vector<double>;
using whole_matrix = test::whole_matrix<double>;

template <class T>
std::vector<std::vector<complex>> columns_of(const sl::dense_rows<T>& mine) {
  std::vector<std::vector<complex>> columns(mine.cols);
  for (int k = 0; const T value : gathered(mine.values))
    columns[k++ % mine.cols].emplace_back(value);
  return columns;
}

complex dot(const std::vector<complex>& x, const std::vector<complex>& y) {
  complex sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += std::conj(x[i]) * y[i];
  return sum;
}

/// Checks the values, and by plain loops that the vectors are orthonormal and belong to them.
template <class T>
void check_svd(const test::whole_matrix<T>& a, const reals& expected,
               const char* partitioner = "bra") {
  const int count = static_cast<int>(expected.size());
  CAPTURE(a.rows, a.cols, count, partitioner);
  const double accuracy = std::same_as<sl::real_t<T>, float> ? 2e-5 : 2e-10;
  const double scale = expected.front() > 0 ? expected.front() : 1;
  const auto found = sl::svd(composed(a.share(world()), partitioner), count);
  REQUIRE(found.converged());
  const auto U = columns_of(found.left);
  const auto V = columns_of(found.right);
  for (int c = 0; c < count; ++c) {
    REQUIRE(found.values[c] / scale == Approx(expected[c] / scale).epsilon(0).margin(accuracy));
    auto left = U[c];
    auto right = V[c];
    for (auto& x : left) x *= found.values[c] / scale;
    for (auto& x : right) x *= found.values[c] / scale;
    for (const auto& [i, j, value] : a.entries) {
      const complex entry = complex(value) / scale;
      left[i] -= entry * V[c][j];
      right[j] -= std::conj(entry) * U[c][i];
    }
    const double residual = std::sqrt(std::real(dot(left, left) + dot(right, right)));
    REQUIRE(residual == Approx(found.residuals[c] / scale).margin(accuracy / 20));
    REQUIRE(residual < accuracy);
    for (int d = 0; d <= c; ++d) {
      REQUIRE(std::abs(dot(U[c], U[d]) - (d == c ? 1.0 : 0.0)) < accuracy);
      REQUIRE(std::abs(dot(V[c], V[d]) - (d == c ? 1.0 : 0.0)) < accuracy);
    }
  }
}

/// `copies` of the (n + 1) x n difference matrix along the diagonal, times `factor`.
template <class T>
test::whole_matrix<T> differences(global_index n, int copies, T factor) {
  test::whole_matrix<T> a{(n + 1) * copies, n * copies};
  for (global_index i = 0; i < a.rows; ++i) {
    const global_index j = i - i / (n + 1);
    if (i % (n + 1) > 0) a.entries.push_back({i, j - 1, -factor});
    if (i % (n + 1) < n) a.entries.push_back({i, j, factor});
  }
  return a;
}

/// Its `count` largest singular values, for a factor of this `size`.
reals difference_values(int n, int copies, int count, double size = 1) {
  reals values;
  for (int k = 0; k < count; ++k) {
    const int mode = k / copies + 1;
    values.push_back(2 * size * std::cos(mode * std::numbers::pi / (2 * n + 2)));
  }
  return values;
}

}  // namespace

TEST_CASE("Singular triplets match a formula, with their multiplicity") {
  for (const char* partitioner : test::partitioners) {
    check_svd(differences(4, 4, 1.0), difference_values(4, 4, 5), partitioner);
  }
  check_svd(differences(20, 4, 1.0), difference_values(20, 4, 5));
  check_svd(differences(70, 1, 1e200), difference_values(70, 1, 1, 1e200));
  check_svd(differences(3, 2, 1e-200), difference_values(3, 2, 6, 1e-200));
  check_svd(differences<std::complex<float>>(30, 2, {3, 4}), difference_values(30, 2, 3, 5), "bba");
}

TEST_CASE("Singular values beyond the rank are zeros with orthonormal vectors") {
  whole_matrix two{4, 7, {{0, 0, 3}, {0, 6, 4}, {2, 1, 1}, {2, 2, 1}, {3, 1, 1}, {3, 2, 1}}};
  check_svd(two, {5, 2, 0});
  check_svd(two, {5, 2, 0, 0}, "bca");
  two.rows = 90;
  two.cols = 120;
  check_svd(two, {5, 2, 0, 0, 0}, "bba");
  check_svd(whole_matrix{80, 60}, {0, 0});
  auto ones = test::full(100, 64);
  for (auto& entry : ones.entries) entry.value = 1;
  check_svd(ones, {80, 0, 0});
}

TEST_CASE("The SVD says why it stops, and refuses a bad count") {
  const auto a = composed(differences(45, 1, 1.0).share(world()));
  CHECK(sl::svd(a, 1, {.max_iterations = 1}).status == sl::status::iteration_limit);
  CHECK(sl::svd(a, 2, {.tolerance = 1e-30}).status == sl::status::stagnation);
  for (const int count : {0, 46}) {
    CHECK_THAT(refusal(world(), [&] { static_cast<void>(sl::svd(a, count)); }),
               ContainsSubstring("a 46 x 45 matrix has 45"));
  }
}

TEST_CASE("Singular values match the reference on real matrices") {
  const auto folder = test::shared_file("matrices");
  if (!folder) return;
  const auto reference = nlohmann::json::parse(std::ifstream(*folder / "reference.json"));
  for (const char* name : {"bibd_49_3.mtx.gz", "illc1850.mtx"}) {
    if (world().size() > 4) break;  // crowded ranks make its many reductions slow
    const auto found = sl::svd(composed(sl::read_matrix_market(world(), *folder / name)), 5);
    REQUIRE(found.converged());
    for (int k = 0; k < 5; ++k) {
      CAPTURE(name, k);
      REQUIRE(found.values[k] ==
              Approx(reference[name]["singular_values"][k].get<double>()).epsilon(1e-12));
    }
  }
}
