// Coarse points and interpolation, against plain loops over the whole matrix.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <sparloom/amg/detail/aggregation.hpp>
#include <sparloom/amg/detail/classical.hpp>

#include "amg/stages.hpp"

namespace sl = sparloom;
using sl::global_index;
using sl::interpolation_fill;
using test::world;
using test::stages::at;
using test::stages::by_rows;
using test::stages::gap;
using test::stages::index_sets;
using test::stages::level;
using test::stages::level_of;
using test::stages::links_of;
using test::stages::network;
using test::stages::rows_of;
using test::stages::sparse;
using test::stages::strong_sets;
using test::stages::theta;

namespace {

double sum_of(const std::map<global_index, double>& row) {
  double sum = 0;
  for (const auto& [j, value] : row) sum += value;
  return sum;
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
by_rows prolongation_of(const level& fine, const C& method,
                        interpolation_fill fill = interpolation_fill::full) {
  return rows_of(fine.team(), state_of(method.coarsen(fine, fill).p).a);
}

}  // namespace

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
  const interpolation_fill fill = GENERATE(interpolation_fill::full, interpolation_fill::low);
  for (const by_rows& p : {prolongation_of(fine, sl::classical<sl::pmis>{theta, aggressive}, fill),
                           prolongation_of(fine, sl::classical<sl::hmis>{theta, aggressive}, fill),
                           prolongation_of(fine, sl::aggregation{}, fill)}) {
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
