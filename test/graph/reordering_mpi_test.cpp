// New owners and new numbers for rows and vectors.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/graph/cuthill_mckee.hpp>
#ifdef SPARLOOM_WITH_METIS
#include <sparloom/graph/metis.hpp>
#endif
#include <sparloom/matrix/scattering.hpp>
#ifdef SPARLOOM_WITH_PTSCOTCH
#include <sparloom/mpi/ptscotch.hpp>
#endif

#include "support/products.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using numbers = std::vector<global_index>;
using whole_matrix = test::whole_matrix<double>;

numbers counting(global_index n) {
  numbers all(n);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

numbers shuffled(global_index n) {
  numbers all = counting(n);
  std::ranges::sort(all, {}, sl::detail::hash);
  return all;
}

whole_matrix renumbered(whole_matrix a, const numbers& new_number) {
  for (auto& entry : a.entries) {
    entry = {new_number[entry.row], new_number[entry.column], entry.value};
  }
  std::ranges::sort(a.entries, {}, [](const auto& e) { return std::pair(e.row, e.column); });
  return a;
}

/// The 5-point pattern on a mesh of `width` × `height` points, numbered line by line.
whole_matrix plain_mesh(int width, int height) {
  whole_matrix a = test::banded(global_index{width} * height, {-width, -1, 0, 1, width});
  std::erase_if(a.entries,
                [&](const auto& e) { return std::abs(e.row % width - e.column % width) > 1; });
  return a;
}

whole_matrix scrambled_mesh(int width, int height) {
  return renumbered(plain_mesh(width, height), shuffled(global_index{width} * height));
}

/// The edges between two ranks, in a symmetric pattern.
[[maybe_unused]] global_index cut_of(const whole_matrix& a, const sl::ownership& owners) {
  return std::ranges::count_if(a.entries, [&](const auto& e) {
    return e.row < e.column && owners.owner(e.row) != owners.owner(e.column);
  });
}

/// Every entry's new number, which must make a permutation.
numbers new_numbers_of(const sl::any_team& team, const sl::reordering& order) {
  const numbers all = counting(order.owners().size());
  const numbers mine = order.to_user(test::part_of(all, order.owners(), team.rank()));
  numbers gathered = sl::detail::gather_all<global_index>(team, mine);
  numbers sorted = gathered;
  std::ranges::sort(sorted);
  REQUIRE((sorted == all));
  return gathered;
}

global_index bandwidth(const whole_matrix& a) {
  global_index widest = 0;
  for (const auto& [i, j, value] : a.entries) widest = std::max(widest, std::abs(i - j));
  return widest;
}

global_index bandwidth_after_cuthill_mckee(const whole_matrix& a) {
  const auto& team = test::world();
  const auto owners = test::ragged(a.rows, team.size(), 0);
  const auto order = sl::reverse_cuthill_mckee(team, a.share(owners, team.rank()));
  REQUIRE(order.owners() == owners);
  return bandwidth(renumbered(a, new_numbers_of(team, order)));
}

void refused(const std::string& words, const std::function<void()>& action) {
  CHECK_THAT(test::refusal(test::world(), action), ContainsSubstring(words));
}

}  // namespace

TEST_CASE("rows and vectors move to any other ownership") {
  const auto& team = test::world();
  const int rank = team.rank();
  for (const whole_matrix& whole :
       {test::scattered(83, 83, 3), test::scattered(50, 9, 2), test::full(2, 2), {0, 0}}) {
    const auto from = test::ragged(whole.rows, team.size(), 0);
    const auto to = test::ragged(whole.rows, team.size(), 1);
    auto rows = whole.share(from, rank);
    rows.owned_cols = test::ragged(whole.cols, team.size(), 0).count(rank);
    const auto moved = sl::redistribute(team, rows, to);
    CHECK(test::same_rows(moved, whole.share(to, rank)));
    CHECK(moved.owned_cols == (whole.rows == whole.cols ? std::nullopt : rows.owned_cols));
    for (const int width : {1, 3}) {
      const numbers v = shuffled(whole.rows * width);
      CHECK(sl::redistribute(team, test::part_of(v, from, rank, width), to, width) ==
            test::part_of(v, to, rank, width));
    }
  }
}

TEST_CASE("ownership by nonzeros is within one row of the mean") {
  const auto& team = test::world();
  const auto whole = test::patterned<double>(
      600, 600, [](global_index i) { return i < 100 ? 30 : i % 3; }, std::plus<global_index>{});
  const auto rows = whole.share(test::ragged(600, team.size(), 0), team.rank());
  const sl::ownership owners = sl::balanced_by_nonzeros(team, rows);
  const auto mean = std::ssize(whole.entries) / team.size();
  CHECK(std::abs(std::ssize(whole.share(owners, team.rank()).values) - mean) <= 30);
  CHECK(owners.size() == 600);

  const whole_matrix lone{9, 9, {{4, 4, 1}}};
  CHECK(sl::balanced_by_nonzeros(team, lone.share(team)).size() == 9);
  CHECK(sl::balanced_by_nonzeros(team, whole_matrix{9, 9}.share(team)) ==
        sl::ownership::even(9, team.size()));
}

TEST_CASE("a reordering permutes matrices and vectors, and brings results back") {
  const auto& team = test::world();
  const int rank = team.rank();
  for (const global_index n : {0, 2, 97}) {
    const numbers new_number = shuffled(n);
    const auto user = test::ragged(n, team.size(), 0);
    const auto owners = test::ragged(n, team.size(), 2);
    const sl::reordering order(team, test::part_of(new_number, user, rank), owners);
    REQUIRE(order.owners() == owners);

    const whole_matrix a = test::scattered(n, n, 4);
    CHECK(test::same_rows(order.permute(a.share(user, rank)),
                          renumbered(a, new_number).share(owners, rank)));
    for (const int width : {1, 3}) {
      const numbers v = counting(n * width);
      numbers permuted(v.size());
      for (const global_index k : v) permuted[new_number[k / width] * width + k % width] = k;
      const numbers before = test::part_of(v, user, rank, width);
      const numbers after = test::part_of(permuted, owners, rank, width);
      CHECK(order.to_new(before, width) == after);
      CHECK(order.to_user(after, width) == before);
    }
  }
}

TEST_CASE("bad numbers, lengths and shapes on one rank give every rank the same error") {
  const auto& team = test::world();
  const bool culprit = team.rank() == team.size() - 1;
  const global_index n = global_index{4} * team.size();
  const auto even = sl::ownership::even(n, team.size());
  const numbers mine = test::part_of(counting(n), even, team.rank());
  const auto ending_in = [&](global_index number) {
    numbers given = mine;
    if (culprit) given.back() = number;
    return [&team, given] { sl::reordering(team, given); };
  };
  refused("the new number 1 is given twice", ending_in(1));
  refused(sl::detail::text("entry ", n - 1, " has the new number ", n), ending_in(n));
  const auto longer = sl::ownership::even(n + 1, team.size());
  refused("the new ownership is for", [&] { sl::reordering(team, mine, longer); });
  refused("the new ownership is for", [&] { sl::redistribute(team, mine, longer); });
  refused("no multiple of the width 3", [&] { sl::redistribute(team, mine, even, 3); });
  refused("the width is 0", [&] { sl::redistribute(team, mine, even, 0); });

  const sl::reordering order(team, mine);
  refused("has 5 entries on rank", [&] { return order.to_new(numbers(culprit ? 5 : 4)); });
  refused("5 rows, but the reordering has 4",
          [&] { return order.permute(test::full(n + 1, n + 1).share(team)); });
  refused("needs a square matrix, not 3 x 5",
          [&] { sl::reverse_cuthill_mckee(team, test::full(3, 5).share(team)); });
  CHECK(order.to_user(mine) == mine);
}

TEST_CASE("reverse Cuthill-McKee finds the band of a scrambled matrix") {
  const whole_matrix mesh = scrambled_mesh(6, 50);
  REQUIRE(bandwidth(mesh) > 250);
  CHECK(bandwidth_after_cuthill_mckee(mesh) <= 7);
  // One triangle alone gives the same graph. These are three paths.
  CHECK(bandwidth_after_cuthill_mckee(renumbered(test::banded(200, {3}), shuffled(200))) == 1);
  CHECK(bandwidth_after_cuthill_mckee({0, 0}) == 0);
}

TEST_CASE("reverse Cuthill-McKee puts a hub late, and is the same at any rank count") {
  const auto& team = test::world();
  whole_matrix star{20, 20};
  for (int j = 1; j < 20; ++j) star.entries.push_back({0, j, 1});
  CHECK(new_numbers_of(team, sl::reverse_cuthill_mckee(team, star.share(team)))[0] == 18);

  const sl::self alone(1);
  const whole_matrix a = test::scattered(150, 150, 1);
  CHECK(new_numbers_of(team, sl::reverse_cuthill_mckee(team, a.share(team))) ==
        new_numbers_of(alone, sl::reverse_cuthill_mckee(alone, a.share(alone))));
}

TEST_CASE("reverse Cuthill-McKee copes with very many components") {
  SKIP_UNLESS(test::world().size() <= 2);
  CHECK(bandwidth_after_cuthill_mckee({500000, 500000, {{7, 499000, 1}}}) == 1);
}

#ifdef SPARLOOM_WITH_METIS
TEST_CASE("METIS gives each rank a compact part of a scrambled mesh") {
  const auto& team = test::world();
  const whole_matrix mesh = scrambled_mesh(30, 30);
  const auto order = sl::metis_partition(team, mesh.share(team));
  const sl::ownership& owners = order.owners();
  const whole_matrix parted = renumbered(mesh, new_numbers_of(team, order));
  CHECK(test::same_rows(order.permute(mesh.share(team)), parted.share(owners, team.rank())));
  CHECK(owners.count(team.rank()) == Approx(900.0 / team.size()).epsilon(0.1));
  const int cut_by_strips = 30 * (team.size() - 1);
  CHECK(cut_of(parted, owners) <= cut_by_strips * 3 / 2);
}

TEST_CASE("METIS takes matrices that are tiny or have no edges") {
  const auto& team = test::world();
  for (const whole_matrix& a : {whole_matrix{0, 0}, test::full(3, 3), test::banded(100, {0})}) {
    CHECK(std::ssize(new_numbers_of(team, sl::metis_partition(team, a.share(team)))) == a.rows);
  }
}
#endif

#ifdef SPARLOOM_WITH_PTSCOTCH
TEST_CASE("PT-Scotch cuts a scrambled mesh about as boxes do, and alike each time", "[wide]") {
  const auto& team = test::world();
  constexpr int side = 110;  // more points than its coarsest graph has
  const whole_matrix mesh = scrambled_mesh(side, side);
  whole_matrix triangle = mesh;
  std::erase_if(triangle.entries, [](const auto& e) { return e.column > e.row; });
  const auto order = sl::ptscotch_partition(
      team, triangle.share(test::ragged(mesh.rows, team.size(), 0), team.rank()));
  const numbers new_number = new_numbers_of(team, order);
  CHECK(order.owners().count(team.rank()) <= 1.031 * side * side / team.size());

  int cut_by_boxes = side * side;
  for (int across = 1; across <= team.size(); ++across) {
    if (team.size() % across == 0)
      cut_by_boxes = std::min(cut_by_boxes, side * (across + team.size() / across - 2));
  }
  CHECK(cut_of(renumbered(mesh, new_number), order.owners()) <= cut_by_boxes * 13 / 10);

  const numbers members = order.to_new(
      test::part_of(counting(mesh.rows), test::ragged(mesh.rows, team.size(), 0), team.rank()));
  CHECK(std::ranges::is_sorted(members));
  CHECK((new_numbers_of(team, sl::ptscotch_partition(team, mesh.share(team))) == new_number));
}

TEST_CASE("PT-Scotch takes matrices that are tiny or have few edges") {
  const auto& team = test::world();
  whole_matrix star{60, 60};
  for (int j = 1; j < 60; ++j) star.entries.push_back({0, j, 1});
  for (const whole_matrix& a : {whole_matrix{0, 0}, test::full(3, 3), test::full(8, 8), star,
                                test::banded(100, {0}), whole_matrix{100, 100, {{0, 1, 1}}}}) {
    const auto order = sl::ptscotch_partition(team, a.share(team));
    CHECK(std::ssize(new_numbers_of(team, order)) == a.rows);
    CHECK(order.owners().count(team.rank()) <= a.rows / team.size() + 2);
  }
  refused("needs a square matrix, not 3 x 5",
          [&] { sl::ptscotch_partition(team, test::full(3, 5).share(team)); });
}

TEST_CASE("PT-Scotch partitions for ranks that are not launched") {
  SKIP_UNLESS(test::world().size() <= 2);
  const sl::self alone(1);
  const whole_matrix mesh = scrambled_mesh(40, 40);
  const auto [order, owners] = sl::ptscotch_partition_for(16, alone, mesh.share(alone));
  for (int r = 0; r < 16; ++r) CHECK(owners.count(r) <= 103);
  CHECK(cut_of(renumbered(mesh, new_numbers_of(alone, order)), owners) <= 6 * 40 * 13 / 10);
}

TEST_CASE("what troubles PT-Scotch becomes an error") {
  const auto& team = test::world();
  const auto wide = sl::ownership::even(global_index{1} << 31U, 2);
  if constexpr (sizeof(SCOTCH_Num) == 4) {
    const auto a = sl::detail::square_block(team, test::full(3, 3).share(team));
    refused("rows to give to PT-Scotch is 2147483648",
            [&] { sl::detail::agree(team, [&] { sl::detail::shared_pattern(team, a, wide); }); });
  }
  sl::detail::scotch_listener listener;  // NOLINT(misc-const-correctness): Scotch writes to it
  sl::detail::scotch_object<SCOTCH_Strat, SCOTCH_stratExit> strategy(SCOTCH_stratInit);
  CHECK_THROWS_WITH(sl::detail::check_scotch(SCOTCH_stratDgraphMap(strategy.get(), "z")),
                    ContainsSubstring("invalid method name"));
}

TEST_CASE("Scotch's other users still get its complaints") {
  std::FILE* log = std::tmpfile();
  const int before = ::dup(STDERR_FILENO);
  ::dup2(::fileno(log), STDERR_FILENO);
  SCOTCH_Strat strategy;
  SCOTCH_stratInit(&strategy);
  SCOTCH_stratDgraphMap(&strategy, "z");
  SCOTCH_stratExit(&strategy);
  ::dup2(before, STDERR_FILENO);
  ::close(before);
  std::string said(256, ' ');
  std::rewind(log);
  said.resize(std::fread(said.data(), 1, said.size(), log));
  std::fclose(log);
  CHECK_THAT(said, ContainsSubstring("invalid method name"));
}
#endif

TEST_CASE("a scrambled mesh is scattered, by figures that a plain count confirms") {
  const auto& team = test::world();
  const whole_matrix mesh = scrambled_mesh(60, 60);
  const auto owners = test::ragged(mesh.rows, team.size(), 1);
  std::set<std::pair<int, global_index>> ghosts;
  std::set<std::pair<int, int>> neighbours;
  std::set<int> active;
  for (const auto& [i, j, value] : mesh.entries) {
    active.insert(owners.owner(i));
    if (owners.owner(i) == owners.owner(j)) continue;
    ghosts.emplace(owners.owner(i), j);
    neighbours.emplace(owners.owner(i), owners.owner(j));
  }
  const sl::self alone(1);
  const sl::setup_matrix<double> a(sl::bra<double>(team, mesh.share(owners, team.rank())));
  for (const auto& found :
       {sl::find_scattering(a), sl::find_scattering_for(owners, alone, mesh.share(alone))}) {
    REQUIRE(found.has_value() == (active.size() > 1));
    if (!found) continue;
    CHECK(found->rows * active.size() == Approx(3600));
    CHECK(found->ghosts * active.size() == Approx(ghosts.size()));
    CHECK(found->neighbours * active.size() == Approx(neighbours.size()));
    // A diamond of m points has √(8 m) around it, and a quarter of one in a corner √(2 m).
    CHECK(found->compact_ghosts <= 1.1 * std::sqrt(8 * found->rows));
    CHECK(found->compact_ghosts >= 0.9 * std::sqrt(2 * found->rows));
  }
}

TEST_CASE("neither a stencil with few rows a rank nor a random graph is scattered") {
  SKIP_UNLESS(test::world().size() == 1);
  const sl::self alone(1);
  const auto is_scattered = [&](const sl::csr_rows<double>& a, int ranks) {
    return sl::find_scattering_for(sl::ownership::even(a.size(), ranks), alone, a).has_value();
  };
  for (const int ranks : {2, 4, 30, 400}) {
    CAPTURE(ranks);
    CHECK(is_scattered(scrambled_mesh(100, 100).share(alone), ranks));
    CHECK_FALSE(is_scattered(plain_mesh(100, 100).share(alone), ranks));
    CHECK_FALSE(is_scattered(sl::gallery(alone, "poisson27:12"), ranks));
    CHECK_FALSE(is_scattered(test::scattered(30000, 30000, 4).share(alone), ranks));
  }
}
