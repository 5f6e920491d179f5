#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/io/gallery.hpp>

#include "support/catch.hpp"
#include "support/team.hpp"

namespace sl = sparloom;

namespace {

using rows = sl::csr_rows<double>;
using vector = std::vector<double>;
using std::numbers::pi;

rows whole(const std::string& name) { return sl::gallery(sl::self{1}, name); }

vector product(const rows& a, const vector& x) {
  vector y(a.size(), 0.0);
  for (int i = 0; i < a.size(); ++i) {
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) y[i] += a.values[k] * x[a.columns[k]];
  }
  return y;
}

double dot(const vector& x, const vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

/// Not a number where nothing is stored.
double entry(const rows& a, sl::global_index i, sl::global_index j) {
  const auto end = a.columns.begin() + a.offsets[i + 1];
  const auto place = std::find(a.columns.begin() + a.offsets[i], end, j);
  return place == end ? std::nan("") : a.values[place - a.columns.begin()];
}

/// The number of entries that differ from their mirror image by more than `tolerance`.
int asymmetric_entries(const rows& a, double tolerance) {
  int count = 0;
  for (int i = 0; i < a.size(); ++i) {
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      count += std::abs(a.values[k] - entry(a, a.columns[k], i)) <= tolerance ? 0 : 1;
    }
  }
  return count;
}

/// `f(x, y, z)` at the first `size` points of a grid that is n wide and n deep.
vector sampled(int size, int n, const std::function<double(int, int, int)>& f) {
  vector u(size);
  for (int i = 0; i < size; ++i) u[i] = f(i % n, i / n % n, i / n / n);
  return u;
}

using triple = std::array<double, 3>;

vector displaced(const vector& coordinates, const std::function<triple(triple)>& field) {
  vector u;
  for (auto p = coordinates.begin(); p != coordinates.end(); p += 3) {
    for (const double part : field({p[0], p[1], p[2]})) u.push_back(part);
  }
  return u;
}

template <class V>
std::vector<V> slice(const std::vector<V>& all, sl::entry_index begin, sl::entry_index end) {
  return {all.begin() + begin, all.begin() + end};
}

}  // namespace

TEST_CASE("each rank gets its share of the same bits, with rising columns") {
  // The last three are large enough to run on threads.
  const std::string name =
      GENERATE("poisson5:9", "poisson7:1", "poisson7:6", "poisson27:5", "jumps:1", "jumps:11",
               "rotated:9:8", "elasticity:2", "elasticity:5", "elasticity:5:varied", "nas:S",
               "rmat:1", "rmat:7", "jumps:33", "elasticity:19:varied", "rmat:12");
  CAPTURE(name);
  const auto& team = test::world();
  const rows mine = sl::gallery(team, name);
  const vector my_coordinates = sl::gallery_coordinates(team, name);
  const rows all = whole(name);

  const int per_node = name.starts_with("elasticity") ? 3 : 1;
  const auto nodes = sl::ownership::even(all.size() / per_node, team.size());
  const auto first = per_node * nodes.begin(team.rank());
  const auto end = per_node * nodes.end(team.rank());
  auto offsets = slice(all.offsets, first, end + 1);
  for (auto& offset : offsets) offset -= all.offsets[first];
  CHECK(mine.cols == all.size());
  REQUIRE(mine.offsets == offsets);
  CHECK(mine.columns == slice(all.columns, all.offsets[first], all.offsets[end]));
  CHECK(mine.values == slice(all.values, all.offsets[first], all.offsets[end]));
  CHECK(my_coordinates ==
        (per_node == 3 ? slice(sl::gallery_coordinates(sl::self{1}, name), first, end) : vector{}));

  int disordered = 0;
  for (int i = 0; i < mine.size(); ++i) {
    sl::global_index previous = -1;
    for (const auto column : slice(mine.columns, mine.offsets[i], mine.offsets[i + 1]))
      disordered += std::exchange(previous, column) < column && column < mine.cols ? 0 : 1;
  }
  CHECK(disordered == 0);
}

TEST_CASE("rows and entries follow their formulas") {
  const int n = GENERATE(2, 7);
  const auto counts = [&](const std::string& family, const std::string& rest = "") {
    const rows a = whole(family + ":" + std::to_string(n) + rest);
    return std::pair(a.size(), static_cast<int>(a.values.size()));
  };
  const int line = 3 * n - 2;  // entries of a tridiagonal matrix
  CHECK(counts("poisson5") == std::pair(n * n, 5 * n * n - 4 * n));
  CHECK(counts("poisson7") == std::pair(n * n * n, 7 * n * n * n - 6 * n * n));
  CHECK(counts("jumps") == counts("poisson7"));
  CHECK(counts("poisson27") == std::pair(n * n * n, line * line * line));
  CHECK(counts("rotated", ":4") == std::pair(n * n, line * line));
  CHECK(counts("elasticity") == std::pair(3 * n * n * (n - 1), 9 * line * line * (line - 3)));
  CHECK(counts("elasticity", ":varied") == counts("elasticity"));
}

TEST_CASE("the matrices of differential operators are exactly symmetric") {
  const std::string name = GENERATE("poisson5:4", "poisson7:4", "poisson27:4", "jumps:12",
                                    "rotated:6:8", "elasticity:4", "elasticity:5:varied");
  CAPTURE(name);
  CHECK(asymmetric_entries(whole(name), 0) == 0);
}

TEST_CASE("products of sines are eigenvectors of the Laplacians") {
  constexpr int n = 6;
  constexpr double t = pi / (n + 1);
  const double cx = 2 * std::cos(t);
  const double cy = 2 * std::cos(2 * t);
  const double cz = 2 * std::cos(3 * t);
  const auto check = [&](const std::string& name, double eigenvalue) {
    CAPTURE(name);
    const rows a = whole(name);
    const vector u = sampled(a.size(), n, [&](int x, int y, int z) {
      return std::sin(t * (x + 1)) * std::sin(2 * t * (y + 1)) * std::sin(3 * t * (z + 1));
    });
    const vector au = product(a, u);
    for (int i = 0; i < a.size(); ++i) CHECK(au[i] == Approx(eigenvalue * u[i]).margin(1e-13));
  };
  check("poisson5:6", 4 - cx - cy);
  check("poisson7:6", 6 - cx - cy - cz);
  check("poisson27:6", 27 - (1 + cx) * (1 + cy) * (1 + cz));
}

TEST_CASE("jumps has one coefficient per cube, and harmonic means between cubes") {
  constexpr int n = 20;
  const rows a = whole("jumps:20");
  const vector coefficient = sampled(a.size(), n, [&](int x, int y, int z) {
    const int centre = ((z / 5 * 5 + 2) * n + y / 5 * 5 + 2) * n + x / 5 * 5 + 2;
    return entry(a, centre, centre) / 6;
  });
  const std::set<double> distinct(coefficient.begin(), coefficient.end());
  CHECK(distinct.size() == 64);
  CHECK(std::log10(*distinct.begin()) == Approx(-2.75).margin(0.25));
  CHECK(std::log10(*distinct.rbegin()) == Approx(2.75).margin(0.25));

  double worst = 0;
  for (int i = 0; i < a.size(); ++i) {
    const auto boundary_faces = 7 - (a.offsets[i + 1] - a.offsets[i]);
    double diagonal = static_cast<double>(boundary_faces) * coefficient[i];
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (a.columns[k] == i) continue;
      const double face = 2 / (1 / coefficient[i] + 1 / coefficient[a.columns[k]]);
      worst = std::max(worst, std::abs(a.values[k] / face + 1));
      diagonal += face;
    }
    worst = std::max(worst, std::abs(entry(a, i, i) / diagonal - 1));
  }
  CHECK(worst < 1e-14);
}

TEST_CASE("rotated diffuses at 1 along its angle and at 0.001 across it") {
  const int divisor = GENERATE(1, 2, 4, 8);
  const rows a = whole("rotated:5:" + std::to_string(divisor));
  const double c = std::cos(pi / divisor);
  const double s = std::sin(pi / divisor);
  const auto at_centre = [&](const std::function<double(double, double)>& f) {
    const auto turned = [&](int x, int y, int /*z*/) { return f(c * x + s * y, c * y - s * x); };
    return product(a, sampled(25, 5, turned))[12];
  };
  CHECK(at_centre([](double u, double /*v*/) { return u * u; }) == Approx(-2));
  CHECK(at_centre([](double /*u*/, double v) { return v * v; }) == Approx(-0.002));
  CHECK(at_centre([](double u, double v) { return u * v + u - v + 1; }) == Approx(0).margin(1e-13));
  CHECK(entry(a, 12, 12) == Approx(1.001 * 4 / 3));
}

TEST_CASE("rigid motions strain only the elements at the clamped face") {
  const std::string name = GENERATE("elasticity:4", "elasticity:4:varied");
  const int axis = GENERATE(0, 1, 2);
  const bool rotate = GENERATE(false, true);
  CAPTURE(name, axis, rotate);
  const auto motion = [&](triple p) {
    triple u{};
    u[axis] = rotate ? p[(axis + 1) % 3] : 1;
    u[(axis + 1) % 3] = rotate ? -p[axis] : 0;
    return u;
  };
  const vector force =
      product(whole(name), displaced(sl::gallery_coordinates(sl::self{1}, name), motion));
  constexpr int first_layer = 3 * 4 * 4;
  const vector near = slice(force, 0, first_layer);
  const vector far = slice(force, first_layer, std::ssize(force));
  CHECK(dot(near, near) > 1e-3);
  CHECK(dot(far, far) < 1e-28);
}

TEST_CASE("uniform strains of the unit cube have the energy that its moduli give") {
  const vector coordinates = sl::gallery_coordinates(sl::self{1}, "elasticity:6");
  const vector stretch = displaced(coordinates, [](triple p) { return triple{0, 0, p[2]}; });
  const vector shear = displaced(coordinates, [](triple p) { return triple{p[2], 0, 0}; });
  const rows a = whole("elasticity:6");
  CHECK(dot(stretch, product(a, stretch)) == Approx(0.7 / (1.3 * 0.4)));
  CHECK(dot(shear, product(a, shear)) == Approx(1 / 2.6));

  const rows varied = whole("elasticity:6:varied");
  CHECK(dot(shear, product(varied, shear)) == Approx(1 / 2.6).epsilon(0.1));
  std::set<double> diagonals;
  for (int i = 0; i < varied.size(); i += 3) diagonals.insert(entry(varied, i, i));
  CHECK(std::ssize(diagonals) == varied.size() / 3);
}

TEST_CASE("the NAS matrices have the benchmark's entry counts") {
  const auto entries = [](const std::string& name) {
    return sl::detail::sum_all(test::world(), sl::gallery(test::world(), name).offsets.back());
  };
  CHECK(entries("nas:S") == 78148);
  CHECK(entries("nas:W") == 508402);
  CHECK(asymmetric_entries(whole("nas:S"), 1e-15) == 0);
}

TEST_CASE("inverse iteration on nas:S gives the benchmark's zeta") {
  const auto& problem = sl::find_nas_class("S");
  const rows a = whole("nas:S");
  vector x(problem.na, 1.0);
  double zeta = 0;
  for (int outer = 0; outer < problem.niter; ++outer) {
    vector z(problem.na, 0.0);
    vector r = x;
    vector p = x;
    for (int step = 0; step < 25; ++step) {
      const vector q = product(a, p);
      const double rho = dot(r, r);
      const double alpha = rho / dot(p, q);
      for (int i = 0; i < problem.na; ++i) {
        z[i] += alpha * p[i];
        r[i] -= alpha * q[i];
      }
      const double beta = dot(r, r) / rho;
      for (int i = 0; i < problem.na; ++i) p[i] = r[i] + beta * p[i];
    }
    zeta = problem.shift + 1 / dot(x, z);
    const double norm = std::sqrt(dot(z, z));
    for (int i = 0; i < problem.na; ++i) x[i] = z[i] / norm;
  }
  CHECK(zeta == Approx(problem.zeta).epsilon(1e-10));
}

TEST_CASE("R-MAT's weight gathers where its probabilities say") {
  constexpr int scale = 10;
  const rows a = whole("rmat:10");
  REQUIRE(a.size() == 1 << scale);
  const double total = std::reduce(a.values.begin(), a.values.end());
  CHECK(total == Approx(0.5 * 16 * a.size()).epsilon(0.02));

  const vector out = product(a, vector(a.size(), 1.0));
  const auto hub = std::ranges::max_element(out) - out.begin();
  vector at_hub(a.size(), 0.0);
  at_hub[hub] = 1;
  const vector in = product(a, at_hub);
  CHECK(hub != 0);
  CHECK(out[hub] / total == Approx(std::pow(0.76, scale)).epsilon(0.15));
  CHECK(std::reduce(in.begin(), in.end()) / total == Approx(std::pow(0.76, scale)).epsilon(0.15));

  double trace = 0;
  for (int i = 0; i < a.size(); ++i) trace += std::isnan(entry(a, i, i)) ? 0 : entry(a, i, i);
  CHECK(trace / total == Approx(std::pow(0.57 + 0.05, scale)).epsilon(0.3));
}

TEST_CASE("R-MAT's labels are a permutation") {
  const unsigned scale = GENERATE(1U, 2U, 5U, 12U);
  std::vector<sl::global_index> labels(1U << scale);
  std::iota(labels.begin(), labels.end(), 0);
  auto shuffled = labels;
  for (auto& label : shuffled) label = sl::detail::shuffled_label(label, scale);
  std::ranges::sort(shuffled);
  CHECK(shuffled == labels);
}

TEST_CASE("other scalars hold the rounded values") {
  const rows exact = sl::gallery(test::world(), "jumps:6");
  const auto rounded = sl::gallery<std::complex<float>>(test::world(), "jumps:6");
  const std::vector<float> expected(exact.values.begin(), exact.values.end());
  CHECK(rounded.cols == exact.cols);
  CHECK(rounded.offsets == exact.offsets);
  CHECK(rounded.columns == exact.columns);
  CHECK(rounded.values == std::vector<std::complex<float>>(expected.begin(), expected.end()));
}

TEST_CASE("a gallery name is known by its family") {
  for (const char* name : {"poisson7:10", "nas:S", "rmat", "jumps:x", "elasticity:4:varied"}) {
    CHECK(sl::is_gallery_name(name));
  }
  for (const char* name : {"", ":", "poisson", "poisson7.mtx", "./nas:S", "poisson9:4"}) {
    CHECK_FALSE(sl::is_gallery_name(name));
  }
}

TEST_CASE("a bad name is refused on every rank, with the cause and the valid forms") {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"", "no family ''"},
      {"poisson9:4", "no family 'poisson9'"},
      {"poisson7", "N is missing"},
      {"poisson7:", "not ''"},
      {"poisson7:0", "N must be a whole number from 1"},
      {"poisson7:-3", "not '-3'"},
      {"poisson7:1e2", "not '1e2'"},
      {"poisson7:99999999999999999999", "not '99999999999999999999'"},
      {"poisson7:4:", "unexpected ':'"},
      {"rotated:4", "D is missing"},
      {"rotated:4:0", "D must be"},
      {"elasticity:1", "from 2"},
      {"elasticity:4:soft", "unexpected ':soft'"},
      {"nas:E", "S, W, A, B, C or D, not 'E'"},
      {"rmat:64", "from 1 to 58"},
      {"rmat:40", "rows per rank"},
      {"poisson27:2000000000", "rows per rank"},
      {"elasticity:890", "GB of memory"}};
  for (const auto& refusal : refusals) {
    const std::string& name = refusal.first;
    CHECK_THROWS_WITH(sl::gallery(test::world(), name), ContainsSubstring("'" + name + "'") &&
                                                            ContainsSubstring(refusal.second) &&
                                                            ContainsSubstring("rotated:N:D"));
    CHECK_THROWS_AS(sl::gallery_coordinates(test::world(), name), sl::error);
  }
}

TEST_CASE("ranks that give different names are refused") {
  const auto& team = test::world();
  const std::string name = team.rank() == 0 ? "rmat:3" : "poisson7:2";
  if (team.size() > 1) {
    CHECK_THROWS_WITH(sl::gallery(team, name), ContainsSubstring("disagree on the gallery name"));
  }
  CHECK(sl::gallery(team, "poisson7:2").cols == 8);
}
