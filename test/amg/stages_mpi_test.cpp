// Each stage of the setup on its own, against plain loops over the whole matrix.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include <sparloom/amg/aggregation.hpp>
#include <sparloom/amg/classical.hpp>
#include <sparloom/amg/hierarchy.hpp>
#include <sparloom/amg/modes.hpp>
#include <sparloom/mpi/compositions.hpp>

#include "amg/systems.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using sl::detail::thrift;
using sl::detail::uniform;
using test::world;
using sparse = test::whole_matrix<double>;
using level = sl::detail::level<double>;
using by_rows = std::vector<std::map<global_index, double>>;
using index_sets = std::vector<std::set<global_index>>;

constexpr double theta = 0.25;

/// A grid with uneven weights and long links, some of the wrong sign, and some rows that their
/// diagonal dwarfs. If `directed`, the two ways along a link differ, and some links go one way.
sparse network(global_index side, bool directed) {
  test::laplacian graph{side * side};
  const auto connect = [&](global_index i, global_index j, double factor) {
    const double weight = factor * std::pow(10, uniform(i * graph.n + j));
    graph.pull(i, j, weight);
    if (directed && test::pick(4, i, j) == 0) return;
    graph.pull(j, i, directed ? weight * std::pow(4, uniform(j * graph.n + i)) : weight);
  };
  for (global_index i = 0; i < graph.n; ++i) {
    if (i % side > 0) connect(i, i - 1, 1);
    if (i >= side) connect(i, i - side, 1);
    if (i > side && i % 3 == 0) connect(i, i - side - 1, -0.02);
    if (i > 0 && i % 5 == 0) connect(i, test::pick(i, i), 0.5);
    graph.ground(i, i % 37 == 0 ? 1e4 : 0.01);
  }
  return graph.matrix();
}

level level_of(const sparse& a, const sl::ownership& owners) {
  return sl::detail::finest_level<double>(
      sl::bra<double>(world(), a.share(owners, world().rank())));
}

level level_of(const sparse& a) { return level_of(a, test::ragged(a.rows, world().size(), 1)); }

by_rows rows_of(const sparse& a) {
  by_rows rows(a.rows);
  for (const auto& [i, j, value] : a.entries) rows[i][j] = value;
  return rows;
}

by_rows rows_of(const sl::any_team& team, const sl::detail::block<double>& a) {
  return rows_of(test::joined(team, sl::detail::globalised(a, 1)));
}

double at(const by_rows& a, global_index i, global_index j) {
  return a[i].contains(j) ? a[i].at(j) : 0;
}

double sum_of(const std::map<global_index, double>& row) {
  double sum = 0;
  for (const auto& [j, value] : row) sum += value;
  return sum;
}

/// The largest difference between two entries, where a NaN counts as infinite.
double gap(const by_rows& a, const by_rows& b) {
  REQUIRE(a.size() == b.size());
  double most = 0;
  const auto note = [&](double difference) {
    most = std::isnan(difference) ? HUGE_VAL : std::max(most, difference);
  };
  for (global_index i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) note(std::abs(value - at(b, i, j)));
    for (const auto& [j, value] : b[i]) note(std::abs(value - at(a, i, j)));
  }
  return most;
}

by_rows product(const by_rows& a, const by_rows& b) {
  by_rows ab(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const auto& [k, left] : a[i]) {
      for (const auto& [j, right] : b[k]) ab[i][j] += left * right;
    }
  }
  return ab;
}

by_rows transpose(const by_rows& a, global_index cols) {
  by_rows turned(cols);
  for (global_index i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) turned[j][i] = value;
  }
  return turned;
}

by_rows rows_of(const sl::dense_rows<double>& mine) {
  const std::vector<double> values = test::joined(world(), mine.values);
  by_rows rows(values.size() / mine.cols);
  for (global_index k = 0; k < std::ssize(values); ++k)
    rows[k / mine.cols][k % mine.cols] = values[k];
  return rows;
}

/// By the definition, for a positive diagonal.
index_sets strong_sets(const by_rows& a) {
  index_sets strong(a.size());
  for (global_index i = 0; i < std::ssize(a); ++i) {
    double largest = 0;
    for (const auto& [j, value] : a[i]) largest = std::max(largest, -value);
    if (a[i].at(i) > 100 * largest) continue;
    for (const auto& [j, value] : a[i]) {
      if (value < 0 && -value >= theta * largest) strong[i].insert(j);
    }
  }
  return strong;
}

sl::detail::strength<double> links_of(const level& fine) {
  return {fine.team(), fine.a, fine.halo, fine.facts, theta};
}

/// Each point's coarse number, or −1.
template <class S>
std::vector<global_index> coarse_numbers(const level& fine, bool aggressive = false) {
  const auto points = sl::detail::choose_coarse_points(fine, links_of(fine), &S::split, aggressive);
  std::vector<global_index> mine(fine.size(), -1);
  for (int i = 0; i < fine.size(); ++i) {
    if (points.contains(i)) mine[i] = points.coarse.global(points.number[i]);
  }
  return test::joined(fine.team(), mine);
}

/// The points that have strong connections, and no coarse point within `steps` of them.
int count_uncovered(const index_sets& strong, const std::vector<global_index>& number, int steps) {
  std::vector<bool> covered(number.size());
  for (std::size_t i = 0; i < number.size(); ++i) covered[i] = number[i] >= 0;
  for (int step = 0; step < steps; ++step) {
    const std::vector<bool> before = covered;
    for (std::size_t i = 0; i < strong.size(); ++i) {
      for (const global_index j : strong[i]) covered[i] = covered[i] || before[j];
    }
  }
  int count = 0;
  for (std::size_t i = 0; i < strong.size(); ++i) count += covered[i] || strong[i].empty() ? 0 : 1;
  return count;
}

/// The pairs of coarse points that depend on each other.
int count_adjacent(const index_sets& strong, const std::vector<global_index>& number) {
  int count = 0;
  for (global_index i = 0; i < std::ssize(strong); ++i) {
    for (const global_index j : strong[i]) {
      count += number[i] >= 0 && number[j] >= 0 && strong[j].contains(i) ? 1 : 0;
    }
  }
  return count;
}

/// The interpolations of a fine point as the papers write them, with every sum over all points.
/// Points without strong connections count as having no error.
struct formulas {
  by_rows a;
  std::vector<global_index> number;
  index_sets strong = strong_sets(a);
  global_index n = std::ssize(a);

  [[nodiscard]] double negative(global_index k, global_index l) const {
    return std::min(at(a, k, l), 0.0);
  }

  [[nodiscard]] std::set<global_index> strong_coarse(global_index i) const {
    std::set<global_index> coarse = strong[i];
    std::erase_if(coarse, [&](global_index j) { return number[j] < 0; });
    return coarse;
  }

  [[nodiscard]] std::map<global_index, double> direct(global_index i) const {
    double negatives = 0;
    double diagonal = 0;
    double used = 0;
    for (global_index k = 0; k < n; ++k) {
      if (!strong[k].empty()) (at(a, i, k) < 0 ? negatives : diagonal) += at(a, i, k);
    }
    for (const global_index j : strong_coarse(i)) used += at(a, i, j);
    std::map<global_index, double> w;
    for (const global_index j : strong_coarse(i)) {
      w[number[j]] = -negatives / used * at(a, i, j) / diagonal;
    }
    return w;
  }

  [[nodiscard]] std::map<global_index, double> extended_i(global_index i) const {
    std::set<global_index> sources = strong_coarse(i);
    for (const global_index k : strong[i]) {
      if (number[k] < 0) sources.merge(strong_coarse(k));
    }
    std::map<global_index, double> w;
    double diagonal = 0;
    for (global_index k = 0; k < n; ++k) {
      if (strong[k].empty()) continue;
      if (sources.contains(k)) {
        w[number[k]] += at(a, i, k);
      } else if (!strong[i].contains(k)) {
        diagonal += at(a, i, k);
      } else {
        double sum = negative(k, i);
        for (const global_index l : sources) sum += negative(k, l);
        for (const global_index j : sources) w[number[j]] += at(a, i, k) * negative(k, j) / sum;
        diagonal += at(a, i, k) * negative(k, i) / sum;
      }
    }
    for (auto& [j, weight] : w) weight /= -diagonal;
    return w;
  }

  template <class Row>
  [[nodiscard]] by_rows prolongation(Row row) const {
    by_rows p(n);
    for (global_index i = 0; i < n; ++i) {
      if (number[i] >= 0) p[i][number[i]] = 1;
      if (number[i] < 0 && !strong[i].empty()) p[i] = (this->*row)(i);
    }
    return p;
  }
};

template <class C>
by_rows prolongation_of(const level& fine, const C& method, thrift care = thrift::usual) {
  return rows_of(fine.team(), method.coarsen(fine, care).p);
}

by_rows inverse_rows(const sparse& a) {
  return rows_of(world(), sl::detail::inverse_of(level_of(a)).rows);
}

}  // namespace

TEST_CASE("strong connections follow their definition, for either sign") {
  const sparse a = network(14, GENERATE(false, true));
  const level fine = level_of(test::scaled(a, GENERATE(1.0, -1.0)));
  const auto links = links_of(fine);
  const index_sets expected = strong_sets(rows_of(a));
  for (int i = 0; i < fine.size(); ++i) {
    std::set<global_index> found;
    links.for_strong(i, [&](int j, double /*value*/) { found.insert(fine.a.cols.global(j)); });
    REQUIRE(found == expected[fine.a.rows.global(i)]);
  }
  for (int j = 0; j < fine.a.cols.size(); ++j) {
    REQUIRE(links.coupled(j) == !expected[fine.a.cols.global(j)].empty());
  }
}

TEST_CASE("aggregates are connected, and hold every row that has a strong connection") {
  const sparse a = network(70, false);
  const level fine = level_of(a);
  const auto links = links_of(fine);
  const auto groups = sl::detail::aggregator<double>(world(), fine.a, fine.halo, links).run();
  const auto of = test::joined(world(), std::vector(groups.of.begin(), groups.of.end()));
  const index_sets strong = strong_sets(rows_of(a));

  std::vector<global_index> parent(a.rows);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](global_index i) {
    while (parent[i] != i) i = parent[i];
    return i;
  };
  for (global_index i = 0; i < a.rows; ++i) {
    REQUIRE((of[i] == sl::detail::no_aggregate) == strong[i].empty());
    for (const global_index j : strong[i]) {
      if (of[j] == of[i]) parent[root(i)] = root(j);
    }
  }
  index_sets pieces(groups.owners.size());
  for (global_index i = 0; i < a.rows; ++i) {
    if (!strong[i].empty()) pieces.at(of[i]).insert(root(i));
  }
  REQUIRE(std::ranges::all_of(pieces, [](const auto& roots) { return roots.size() == 1; }));
  REQUIRE(groups.owners.size() < a.rows / 3);
}

TEST_CASE("the tentative prolongator is orthonormal and reproduces the modes") {
  const sparse a = test::whole_gallery("elasticity:6");
  level fine = level_of(a, sl::ownership::even(a.rows, world().size()));
  sl::amg_options options;
  options.coordinates = {3, sl::gallery_coordinates(world(), "elasticity:6")};
  fine.shape = sl::detail::unknowns_of(fine, options);
  const by_rows modes = rows_of(fine.shape.modes);
  REQUIRE(fine.shape.modes.cols == 6);

  const by_rows forces = product(rows_of(a), modes);
  const auto strained = std::ranges::count_if(forces, [](const auto& row) {
    return std::ranges::any_of(row,
                               [](const auto& entry) { return std::abs(entry.second) > 1e-10; });
  });
  REQUIRE(strained <= a.rows / 3);  // the clamped layer of nodes, and the next of the six

  const sl::detail::local_aggregates groups(sl::detail::aggregate_nodes(fine, 0.1), world().rank(),
                                            1);
  const auto made = sl::detail::piecewise_orthonormal(fine, groups);
  const by_rows t = rows_of(world(), made.p);
  by_rows expected = modes;
  const by_rows entries = rows_of(a);
  for (global_index i = 0; i < a.rows; ++i) {
    const auto off_diagonal = [&](const auto& entry) {
      return entry.first != i && entry.second != 0;
    };
    if (std::ranges::none_of(entries[i], off_diagonal)) expected[i].clear();
  }
  REQUIRE(gap(product(t, rows_of(made.coarse.modes)), expected) < 1e-10);

  const by_rows gram = product(transpose(t, made.p.cols.owners.size()), t);
  by_rows identity(gram.size());
  for (global_index c = 0; c < std::ssize(gram); ++c) identity[c][c] = gram[c].empty() ? 0 : 1;
  REQUIRE(gap(gram, identity) < 1e-9);
}

TEST_CASE("coarse points are independent, and cover the fine ones", "[wide]") {
  const sparse a = network(70, GENERATE(false, true));
  const level fine = level_of(a);
  const index_sets strong = strong_sets(rows_of(a));
  const auto check = [&]<class S>(S /*splitting*/) {
    INFO(S::name);
    const auto once = coarse_numbers<S>(fine);
    REQUIRE(count_adjacent(strong, once) == 0);
    REQUIRE(count_uncovered(strong, once, 1) == 0);

    const auto twice = coarse_numbers<S>(fine, true);
    REQUIRE(count_uncovered(strong, twice, 3) == 0);
    REQUIRE(std::ranges::max(twice) < std::ranges::max(once) * 2 / 3);
    REQUIRE(std::ranges::equal(twice, once, [](auto kept, auto c) { return kept < 0 || c >= 0; }));
  };
  check(sl::pmis{});
  check(sl::hmis{});
}

TEST_CASE("HMIS on one thread colours a five-point grid like a chessboard") {
  constexpr global_index side = 15;
  test::laplacian grid{side * side};
  grid.add_grid(0, side);
  const sl::ibee<double> a(sl::self(1), grid.matrix().share(sl::self(1)));
  const auto number = coarse_numbers<sl::hmis>(sl::detail::finest_level<double>(a));
  for (global_index i = 1; i < grid.n; ++i) REQUIRE((number[i] < 0) != (number[i - 1] < 0));
}

TEST_CASE("the interpolations follow their formulas, for either sign") {
  const sparse a = network(14, GENERATE(false, true));
  const level fine = level_of(test::scaled(a, GENERATE(1.0, -1e100, 1e-100)));
  const formulas expected{rows_of(a), coarse_numbers<sl::pmis>(fine)};
  REQUIRE(gap(prolongation_of(fine, sl::classical<>{theta, 0, 0}),
              expected.prolongation(&formulas::extended_i)) < 1e-12);
  REQUIRE(gap(prolongation_of(fine, sl::classical<sl::pmis, sl::direct>{theta, 0, 0}),
              expected.prolongation(&formulas::direct)) < 1e-12);
}

TEST_CASE("truncation keeps the largest weights, and the row sum") {
  const level fine = level_of(network(14, true));
  const std::size_t most = GENERATE(1, 2, 4);
  const by_rows whole = prolongation_of(fine, sl::classical<>{theta, 0, 0});
  const by_rows cut = prolongation_of(fine, sl::classical<>{theta, 0, static_cast<int>(most)});
  REQUIRE(std::ranges::any_of(whole, [&](const auto& row) { return row.size() > most; }));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    REQUIRE(cut[i].size() == std::min(most, whole[i].size()));
    REQUIRE(sum_of(cut[i]) == Approx(sum_of(whole[i])).epsilon(1e-12));
    for (const auto& [j, weight] : whole[i]) {
      if (cut[i].contains(j)) continue;
      for (const auto& kept : cut[i]) {
        REQUIRE(std::abs(weight) <= std::abs(whole[i].at(kept.first)) + 1e-3);
      }
    }
  }
}

TEST_CASE("every interpolation reproduces constants on a Laplacian") {
  test::laplacian grid{900};
  grid.add_grid(0, 30);
  const level fine = level_of(grid.matrix());
  const int aggressive = GENERATE(0, 1);
  const thrift care = GENERATE(thrift::usual, thrift::sparing);
  for (const by_rows& p : {prolongation_of(fine, sl::classical<sl::pmis>{theta, aggressive}, care),
                           prolongation_of(fine, sl::classical<sl::hmis>{theta, aggressive}, care),
                           prolongation_of(fine, sl::aggregation{}, care)}) {
    REQUIRE(
        std::ranges::all_of(p, [](const auto& row) { return std::abs(sum_of(row) - 1) < 1e-12; }));
  }
}

TEST_CASE("weights stay bounded where lumping cancels the diagonal") {
  // Each row has 1 on the diagonal, two strong entries, and weak ones that add up to −1.
  constexpr global_index n = 200;
  std::vector<sl::triplet<double>> entries;
  for (global_index i = 0; i < n; ++i) {
    entries.insert(entries.end(), {{i, i, 1}, {i, (i + 1) % n, -2}, {i, (i + n - 1) % n, -2}});
    for (const global_index far : {20, 40, 160, 180}) entries.push_back({i, (i + far) % n, -0.25});
  }
  for (const auto& row : prolongation_of(level_of(test::summed(n, entries)), sl::classical<>{})) {
    REQUIRE(sum_of(row) > 0);
    REQUIRE(sum_of(row) <= 4);
  }
}

TEST_CASE("PMIS and its interpolation are the same at any rank and thread count", "[wide]") {
  const std::string name = GENERATE("poisson27:12", "rotated:50:4", "network");
  const sparse a = name == "network" ? network(64, true) : test::whole_gallery(name);
  const sl::classical<> method{.aggressive_levels = GENERATE(0, 1)};
  INFO(name << ", " << method.describe());
  const sl::self alone(world().size() == 1 ? 5 : 1);
  const level serial = sl::detail::finest_level<double>(sl::ibee<double>(alone, a.share(alone)));
  REQUIRE(gap(prolongation_of(level_of(a), method), prolongation_of(serial, method)) < 1e-12);
}

TEST_CASE("the Galerkin product is the triple product") {
  const sparse a = network(GENERATE(3, 40), true);
  const level fine = level_of(a);
  auto made = GENERATE(false, true) ? sl::aggregation{}.coarsen(fine, thrift::usual)
                                    : sl::classical<>{}.coarsen(fine, thrift::usual);
  const by_rows p = rows_of(world(), made.p);
  if (GENERATE(false, true)) sl::detail::agglomerate(world(), made);
  const auto coarse = sl::detail::galerkin_product(fine, sl::detail::adjoint(made.p, 1), made.p);
  const by_rows r = transpose(p, coarse.rows.owners.size());
  REQUIRE(gap(rows_of(world(), coarse), product(r, product(rows_of(a), p))) < 1e-10);
  REQUIRE(rows_of(world(), made.p) == p);
}

TEST_CASE("the coarse inverse inverts") {
  const sparse a = test::scaled(network(6, GENERATE(false, true)), GENERATE(1.0, -1e50));
  by_rows identity(a.rows);
  for (global_index i = 0; i < a.rows; ++i) identity[i][i] = 1;
  REQUIRE(gap(product(inverse_rows(a), rows_of(a)), identity) < 1e-10);
}

TEST_CASE("a singular coarse matrix gets a generalised inverse of ordinary size") {
  test::laplacian graph{26};  // two grids, and a vertex on its own
  graph.add_grid(0, 4);
  graph.add_grid(17, 3);
  const bool directed = GENERATE(false, true);
  if (directed) graph.pull(0, 5, 0.3);
  const by_rows a = rows_of(graph.matrix());
  const by_rows g = inverse_rows(graph.matrix());
  REQUIRE(gap(product(a, product(g, a)), a) < 1e-10);
  REQUIRE(gap(g, by_rows(g.size())) < 10);
  if (!directed) REQUIRE(gap(g, transpose(g, graph.n)) < 1e-12);
}
