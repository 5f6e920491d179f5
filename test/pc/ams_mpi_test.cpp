// The auxiliary-space preconditioner on Yee's grid, in two and three dimensions.

#include <array>
#include <complex>
#include <vector>

#include "pc/systems.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;

/// curl α curl + β with natural boundaries, on n vertices in each direction. α is 1 outside of a
/// block in the middle.
struct maxwell {
  int dimensions = 3;
  int n = 9;
  double beta = 0.01;
  double inner_beta = beta;
  double inner_alpha = 1;

  [[nodiscard]] int stride(int d) const { return std::array{1, n, n * n, n * n * n}.at(d); }
  [[nodiscard]] int at(int vertex, int d) const { return vertex / stride(d) % n; }

  [[nodiscard]] bool inner(int vertex) const {
    bool inside = true;
    for (int d = 0; d < dimensions; ++d) inside = inside && 3 * at(vertex, d) / n == 1;
    return inside;
  }
};

struct edge_system {
  test::whole_matrix<double> a;
  test::whole_matrix<double> gradient;
  std::vector<double> coordinates;
  int dimensions;

  explicit edge_system(const maxwell& m) : dimensions(m.dimensions) {
    const int vertices = m.stride(dimensions);
    std::vector<std::array<global_index, 3>> edge(vertices, {-1, -1, -1});
    test::assembly k;
    test::assembly g;
    global_index edges = 0;
    for (int v = 0; v < vertices; ++v) {
      for (int d = 0; d < dimensions; ++d) {
        coordinates.push_back(m.at(v, d));
        if (m.at(v, d) + 1 == m.n) continue;
        k.add(edges, edges, m.inner(v) ? m.inner_beta : m.beta);
        g.add(edges, v, -1);
        g.add(edges, v + m.stride(d), 1);
        edge[v].at(d) = edges++;
      }
    }
    for (int v = 0; v < vertices; ++v) {
      for (const auto& [d, e] : {std::pair(0, 1), std::pair(0, 2), std::pair(1, 2)}) {
        if (edge[v].at(d) < 0 || edge[v].at(e) < 0) continue;
        const std::array face{edge[v].at(d), edge[v + m.stride(d)].at(e),
                              edge[v + m.stride(e)].at(d), edge[v].at(e)};
        add_curl(k, face, m.inner(v) ? m.inner_alpha : 1);
      }
    }
    a = k.matrix(edges, edges);
    gradient = g.matrix(edges, vertices);
  }

  static void add_curl(test::assembly& k, const std::array<global_index, 4>& face, double alpha) {
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j) k.add(face.at(i), face.at(j), i / 2 == j / 2 ? alpha : -alpha);
    }
  }

  /// The ranks give other runs of vertices than the gradient's columns have.
  template <class T>
  [[nodiscard]] sl::setup_context<T> context(const sl::basic_matrix<T>& matrix) const {
    const int rank = matrix.team().rank();
    const auto owners = test::ragged(std::ssize(coordinates) / dimensions, matrix.team().size(), 2);
    return {.coordinates = {dimensions, test::part_of(coordinates, owners, rank, dimensions)},
            .gradient = test::as<T>(gradient).share(matrix.row_owners(), rank)};
  }
};

template <class T = double>
int iterations(const edge_system& s, const sl::pc::ams<T>& how = {}, double rtol = 1e-8) {
  const auto whole = test::as<T>(s.a);
  const auto a = test::spread(whole);
  return test::iterations<T>(sl::cg, whole, a, how.build(a, s.context<T>(a)), rtol);
}

}  // namespace

TEST_CASE("AMS needs few iterations, with jumps and without conductivity") {
  for (const auto& [dimensions, n] : {std::pair(2, 12), std::pair(2, 48), std::pair(3, 12)}) {
    for (const auto& [beta, inner_beta, inner_alpha] : std::vector<std::array<double, 3>>{
             {0.01, 0.01, 1}, {1e-9, 1e-9, 0.3}, {0.01, 100, 1e-3}, {0, 1, 0.3}, {0, 0, 0.3}}) {
      CAPTURE(dimensions, n, beta, inner_beta, inner_alpha);
      CHECK(iterations(edge_system({dimensions, n, beta, inner_beta, inner_alpha})) <=
            (beta == inner_beta ? 30 : 60));
    }
  }
}

TEST_CASE("AMS damps a wave, and has its adjoint") {
  const edge_system s({.n = 11, .beta = -0.4});
  auto whole = test::as<std::complex<double>>(s.a);
  for (auto& [i, j, value] : whole.entries) value -= std::complex(0.0, i == j ? 0.1 : 0);
  const auto a = test::spread(whole);
  const auto m = sl::pc::ams<std::complex<double>>{}.build(a, s.context(a));
  CHECK(test::iterations(sl::gmres, whole, a, m) <= 100);
  CHECK(test::adjoint_defect(m, a.rows()) < 1e-5);
}

TEST_CASE("AMS takes prescribed edges, and other solvers for its spaces") {
  edge_system s({});
  const auto fixed = [](global_index e) { return e < 100; };
  std::erase_if(s.a.entries, [&](const auto& x) {
    return x.row != x.column && (fixed(x.row) || fixed(x.column));
  });
  const int usual = iterations(s);
  CHECK(usual <= 20);
  const sl::factory<double> weak = sl::pc::relaxation{sl::jacobi{}};
  CHECK(iterations<double>(s, {.gradient_space = weak}) > usual);
  CHECK(iterations<double>(s, {.degree = 6}) < iterations<double>(s, {.degree = 1}));
}

TEMPLATE_TEST_CASE("AMS works in every scalar", "", float, std::complex<float>,
                   std::complex<double>) {
  CHECK(iterations<TestType>(edge_system({.n = 6, .beta = 0.1}), {}, 1e-4) <= 12);
}

TEST_CASE("a gradient or coordinates that do not fit are refused on every rank") {
  const edge_system good({.dimensions = 2, .n = 5});
  const auto a = test::spread(good.a);
  const auto check_refusal = [&](const char* phrase, void (*spoil)(edge_system&)) {
    edge_system s = good;
    spoil(s);
    const auto build = [&] { (void)sl::pc::ams<double>{}.build(a, s.context<double>(a)); };
    CHECK_THAT(test::refusal(a.team(), build), ContainsSubstring(phrase));
  };
  check_refusal("row 31", [](edge_system& s) { s.gradient.entries[62].value = 1; });
  check_refusal("row 39", [](edge_system& s) { s.gradient.entries.pop_back(); });
  check_refusal("row 24", [](edge_system& s) { s.coordinates.resize(48); });
  check_refusal("edge of row 0", [](edge_system& s) { s.coordinates[2] = 0; });
  check_refusal("edge of row 0", [](edge_system& s) { s.coordinates[0] = test::not_a_number; });
  CHECK_THAT(test::refusal(a.team(), [&] { (void)sl::pc::ams<double>{}.build(a); }),
             ContainsSubstring("needs the discrete gradient"));
}
