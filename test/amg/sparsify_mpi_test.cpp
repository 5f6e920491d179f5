// Sparsified hierarchies against dense arithmetic, the adaptive solve, and the profile.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include <sparloom/amg/detail/defaults/defaults.hpp>
#include <sparloom/amg/detail/defaults/modes.hpp>
#include <sparloom/amg/detail/sparsify/sparsifier.hpp>

#include "amg/solves.hpp"
#include "amg/stages.hpp"

namespace {

namespace sl = sparloom;
using sl::amg_sparsify;
using sl::global_index;
using test::world;
using test::solves::distance_between;
using test::solves::iterations;
using test::stages::level_of;
using dense = std::vector<std::vector<double>>;

dense zeros(std::size_t rows, std::size_t cols) { return {rows, std::vector<double>(cols)}; }

dense dense_of(const sl::detail::local_matrix<double>& mine) {
  const auto whole = test::joined(world(), sl::detail::globalised(mine, 1));
  dense a = zeros(whole.rows, whole.cols);
  for (const auto& [i, j, value] : whole.entries) a[i][j] = value;
  return a;
}

dense magnitudes(dense a) {
  for (auto& row : a) {
    for (double& value : row) value = std::abs(value);
  }
  return a;
}

/// Rᵀ A P
dense triple_product(const dense& r, const dense& a, const dense& p) {
  const std::size_t cols = p.front().size();
  dense ap = zeros(a.size(), cols);
  dense rap = zeros(cols, cols);
  const auto add = [](std::vector<double>& to, double factor, const std::vector<double>& row) {
    for (std::size_t j = 0; j < row.size() && factor != 0; ++j) to[j] += factor * row[j];
  };
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t k = 0; k < a.size(); ++k) add(ap[i], a[i][k], p[k]);
    for (std::size_t c = 0; c < cols; ++c) add(rap[c], r[i][c], ap[i]);
  }
  return rap;
}

/// Nonzero where `coarse` keeps its entry.
dense kept_of(const dense& coarse, const dense& fine, const dense& p, const dense& injection,
              double tolerance) {
  const dense left = triple_product(injection, magnitudes(fine), magnitudes(p));
  const dense right = triple_product(magnitudes(p), magnitudes(fine), injection);
  const std::size_t n = coarse.size();
  dense kept = zeros(n, n);
  for (std::size_t i = 0; i < n; ++i) {
    double largest = 0;
    for (std::size_t j = 0; j < n; ++j)
      largest = std::max(largest, i == j ? 0 : std::abs(coarse[i][j]));
    for (std::size_t j = 0; j < n; ++j) {
      const bool needed = i == j || left[i][j] + right[i][j] > 0;
      if (coarse[i][j] != 0 && (needed || std::abs(coarse[i][j]) >= tolerance * largest))
        kept[i][j] = kept[j][i] = 1;
    }
  }
  return kept;
}

/// How row `i` shares out its entry (i, j) among the strong neighbours of j. It may have none.
std::vector<double> shares_of(const dense& a, const dense& kept, std::size_t i, std::size_t j) {
  const double strongest = -std::ranges::min(a[j]);
  std::vector<double> shares(a.size());
  double total = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const bool takes = kept[i][k] != 0 && a[i][k] != 0 && -a[j][k] >= 0.9999 * strongest / 4;
    if (takes) total += shares[k] = -a[j][k];
  }
  if (total == 0) return {};
  for (double& share : shares) share *= a[i][j] / total;
  return shares;
}

dense lumped(const dense& a, const dense& kept, bool on_neighbours, bool symmetric) {
  dense thin = a;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) {
      if (kept[i][j] != 0 || a[i][j] == 0) continue;
      thin[i][j] = 0;
      const auto shares = on_neighbours ? shares_of(a, kept, i, j) : std::vector<double>{};
      if (shares.empty()) thin[i][i] += a[i][j];
      for (std::size_t k = 0; k < shares.size(); ++k) {
        thin[i][k] += shares[k];
        thin[k][i] += symmetric ? shares[k] : 0;
        thin[k][k] -= symmetric ? shares[k] : 0;
      }
    }
  }
  return thin;
}

/// Requires the same pattern and values, and the row sums of `galerkin`.
void check_level(const dense& found, const dense& expected, const dense& galerkin, bool symmetric) {
  int wrong = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto count_unless_small = [&](double gap) {
      wrong += std::abs(gap) <= 1e-11 * galerkin[i][i] ? 0 : 1;
    };
    double sum = 0;
    for (std::size_t j = 0; j < found.size(); ++j) {
      wrong += (found[i][j] == 0) == (expected[i][j] == 0) ? 0 : 1;
      count_unless_small(found[i][j] - expected[i][j]);
      if (symmetric) count_unless_small(found[i][j] - found[j][i]);
      sum += found[i][j] - galerkin[i][j];
    }
    count_unless_small(sum);
  }
  REQUIRE(wrong == 0);
}

/// A grid with uneven weights and `width` coupled unknowns at each point.
test::whole_matrix<double> uneven_grid(global_index side, int width, bool symmetric) {
  test::laplacian graph{side * side * width};
  const auto weight = [](global_index i, global_index j) {
    return std::pow(4, sl::detail::uniform(i * 10007 + j));
  };
  const auto connect = [&](global_index from, global_index to) {
    for (int k = 0; k < width * width; ++k) {
      const global_index i = from * width + k / width;
      const global_index j = to * width + k % width;
      graph.pull(i, j, weight(i, j));
      graph.pull(j, i, symmetric ? weight(i, j) : weight(j, i));
    }
  };
  for (global_index k = 0; k < side * side; ++k) {
    if (k % side > 0) connect(k, k - 1);
    if (k >= side) connect(k, k - side);
    if (width > 1) graph.link(k * width, k * width + 1, weight(k, k));
  }
  for (global_index i = 0; i < graph.n; ++i) graph.ground(i, 0.001);
  return graph.matrix();
}

sl::detail::hierarchy<double> hierarchy_of(const test::whole_matrix<double>& whole,
                                           const sl::amg_options& options) {
  sl::detail::sparsifier<double> thinner(options);
  sl::detail::hierarchy<double> h(level_of(whole));
  h.last().unknowns = sl::detail::near_nullspace_of(h.last().matrix, options,
                                                    {.modes = options.near_nullspace.cols});
  h.coarsen(sl::detail::coarsener_of(sl::detail::completed<double>({}, h.last(), options).coarsen),
            8, options, thinner.while_coarsening());
  thinner.finish(h, false);
  return h;
}

/// P̂ from the roots. Each must be interpolated from its own coarse unknown, and a coarse point from
/// nothing else.
dense injection_from(const sl::detail::transfer<double>& between, const dense& p, bool classical) {
  const auto& [first_rows, fine_width, coarse_width] = between.roots;
  std::vector<sl::triplet<double>> ones;
  const auto roots = sl::ownership::from_counts(world(), std::ssize(first_rows));
  for (global_index root = roots.begin(world().rank()); const int first : first_rows) {
    for (int i = first; i < std::min(first + fine_width, between.p.rows.owned()); ++i) {
      for (int c = 0; c < coarse_width; ++c)
        ones.push_back({between.p.rows.global(i), root * coarse_width + c, 1});
    }
    ++root;
  }
  REQUIRE(roots.size() * coarse_width == std::ssize(p.front()));
  dense injection = zeros(p.size(), p.front().size());
  for (const auto& [i, c, one] : test::joined(world(), ones)) {
    injection[i][c] = one;
    REQUIRE(p[i][c] != 0);
    if (classical) REQUIRE(p[i] == injection[i]);
  }
  return injection;
}

sl::bra<double> gallery_matrix(const std::string& name) {
  return {world(), sl::gallery(world(), name)};
}

std::vector<double> right_side(const sl::basic_matrix<double>& a) {
  return test::part_for(a, test::noise(a.rows()));
}

}  // namespace

TEST_CASE("each sparsification matches its definition") {
  const auto method =
      GENERATE(amg_sparsify::non_galerkin, amg_sparsify::sparse, amg_sparsify::hybrid);
  const auto [family, width, symmetric] =
      GENERATE(table<sl::amg_family, int, bool>({{sl::amg_family::classical, 1, true},
                                                 {sl::amg_family::classical, 1, false},
                                                 {sl::amg_family::aggregation, 1, true},
                                                 {sl::amg_family::aggregation, 2, true}}));
  CAPTURE(method, family, width, symmetric);
  const std::vector<double> tolerances{0.3, 0.1, 0.1};
  const auto h = hierarchy_of(uneven_grid(width == 1 ? 20 : 16, width, symmetric),
                              {.family = family,
                               .block_size = width,
                               .max_levels = 4,
                               .sparsify = method,
                               .drop_tolerances = {0.3, 0.1}});
  REQUIRE(h.levels.size() >= 3);

  dense galerkin = dense_of(h.levels[0]->a);
  dense thin = galerkin;
  for (std::size_t l = 0; l < h.transfers.size(); ++l) {
    CAPTURE(l);
    const bool non_galerkin = method == amg_sparsify::non_galerkin;
    const dense p = dense_of(h.transfers[l]->p);
    const dense injection = injection_from(*h.transfers[l], p, family == sl::amg_family::classical);
    const dense coarse = triple_product(p, non_galerkin ? thin : galerkin, p);
    const dense& fine = method == amg_sparsify::sparse ? galerkin : thin;
    thin =
        lumped(coarse, kept_of(coarse, fine, p, injection, tolerances[l]), non_galerkin, symmetric);
    galerkin = coarse;
    if (l == 0) REQUIRE(thin != galerkin);
    check_level(dense_of(h.levels[l + 1]->a), thin, galerkin, symmetric);
  }
}

TEST_CASE("a row keeps the entries that would take its diagonal away") {
  test::laplacian unit{36};
  test::laplacian grid{36};
  for (global_index i = 0; i < unit.n; ++i) unit.ground(i, 1);
  grid.add_grid(0, 6);

  // Below the identity, the minimal pattern is the diagonal alone.
  const auto fine = level_of(unit.matrix());
  sl::detail::transfer<double> same{fine.a, fine.a, {}};
  for (int i = 0; i < fine.size(); ++i) same.roots.first_rows.push_back(i);
  const auto coarse = level_of(grid.matrix()).a;
  const sl::detail::weighted_matrix<double> ranked(fine, same, coarse, 2);
  REQUIRE(dense_of(sl::detail::lumped(fine.net, true, ranked, 2)) == dense_of(coarse));
}

TEST_CASE("a sparsified cycle is definite and sends less; without a tolerance it is Galerkin's") {
  const auto a = gallery_matrix("poisson7:16");
  sl::amg_options options{.family = sl::amg_family::classical};
  const sl::amg galerkin(a, options);
  for (const auto method :
       {amg_sparsify::non_galerkin, amg_sparsify::sparse, amg_sparsify::hybrid}) {
    CAPTURE(method);
    options.sparsify = method;
    options.drop_tolerances = {0};
    REQUIRE(distance_between(a, sl::amg(a, options), galerkin) == 0);

    options.drop_tolerances = {0.1};
    sl::amg m(a, options);
    const sl::amg_level thin = m.report().levels[1];
    const sl::amg_level full = galerkin.report().levels[1];
    REQUIRE(thin.drop_tolerance == 0.1);
    REQUIRE(thin.nnz < full.nnz);
    if (full.active_ranks > 1) REQUIRE(thin.traffic.words < full.traffic.words);
    REQUIRE(m.restorable() == (method != amg_sparsify::non_galerkin));
    test::check_hermitian_definite(a, m, 1e-5);
    REQUIRE(iterations(a, m, 200) <= iterations(a, galerkin, 200) + 3);

    const sl::amg before(a, options);
    m.update(a);
    REQUIRE(distance_between(a, m, before) == 0);
  }
}

TEST_CASE("entries come back on the finest level first, until the cycle is Galerkin's") {
  const auto a = gallery_matrix("poisson5:64");
  sl::amg_options options{.family = sl::amg_family::classical};
  const sl::amg galerkin(a, options);
  options.sparsify = amg_sparsify::hybrid;
  options.drop_tolerances = {1};
  sl::amg m(a, options);
  const auto tolerance = [&](int depth) { return m.report().levels[depth].drop_tolerance; };
  m.restore();
  REQUIRE(tolerance(1) <= 0.1);
  REQUIRE(tolerance(2) == 1);
  while (m.restorable()) m.restore();
  m.restore();
  REQUIRE(m.report().operator_complexity == galerkin.report().operator_complexity);
  REQUIRE(distance_between(a, m, galerkin) == 0);
}

TEST_CASE("the adaptive solve recovers from a tolerance that is far too large") {
  const auto a = gallery_matrix("rotated:96:8");
  sl::amg m(a, {.sparsify = amg_sparsify::hybrid, .drop_tolerances = {100}});
  const double complexity = m.report().operator_complexity;
  const auto b = right_side(a);
  auto x = a.make_vector();

  SECTION("its iterations form one series") {
    const int galerkin = iterations(a, sl::amg(a), 200);
    const sl::adaptive_options as_galerkin{.slowest_rate = std::pow(1e-8, 1.0 / galerkin)};
    int seen = 0;
    bool in_order = true;
    const auto watch = [&](const sl::iteration& now) { in_order &= now.number == ++seen; };
    const auto result = sl::adaptive_solve(sl::cg, a, b, x, m, {.monitor = watch}, as_galerkin);
    REQUIRE(result.converged());
    REQUIRE(result.iterations <= 2 * galerkin);
    REQUIRE((in_order && seen == result.iterations));
    REQUIRE(m.report().operator_complexity > complexity);
  }
  SECTION("limits hold across restarts") {
    const sl::adaptive_options impatient{.slowest_rate = 0, .window = 1};
    const auto result = sl::adaptive_solve(sl::cg, a, b, x, m, {.max_iterations = 3}, impatient);
    REQUIRE(result.status == sl::status::iteration_limit);
    REQUIRE(result.iterations == 3);
  }
  SECTION("one rank's monitor stops it for good") {
    const auto stop = [](const sl::iteration& now) { return world().rank() > 0 || now.number < 2; };
    const auto result =
        sl::adaptive_solve(sl::cg, a, b, x, m, {.monitor = stop}, {.slowest_rate = 0, .window = 1});
    REQUIRE(result.status == sl::status::stopped);
    REQUIRE(m.report().operator_complexity == complexity);
  }
}

TEST_CASE("the profile counts what the cycles send, within and between nodes") {
  const sl::mpi::team team(world().communicator(), {.threads = 1, .node = world().rank() / 2});
  const sl::bra<double> a(team, sl::gallery(team, "poisson5:24"));
  const auto profile_after_two_cycles = [&](int levels) {
    const sl::amg m(a, {.smoother = sl::amg_smoother::chebyshev,
                        .max_levels = levels,
                        .precision = sl::amg_precision::full,
                        .profile = true});
    auto z = a.make_vector();
    m.apply(right_side(a), z);
    a.apply(right_side(a), z);
    m.apply(right_side(a), z);
    return m.profile();
  };

  // On its own, a level takes one product to smooth from zero and two to go on.
  const sl::traffic product = a.traffic();
  const sl::amg_profile alone = profile_after_two_cycles(1);
  const sl::amg_cost& cost = alone.solve.at(0);
  REQUIRE(alone.cycles == 2);
  REQUIRE(cost.internode_messages == 6 * product.internode_messages);
  REQUIRE(cost.intranode_messages == 6 * (product.messages - product.internode_messages));
  REQUIRE(cost.internode_bytes == 48 * product.internode_words);
  REQUIRE(cost.intranode_bytes == 48 * (product.words - product.internode_words));
  REQUIRE(cost.collectives == 0);

  // Level 1 is inverted, so in a cycle each of its owners sends once to each other.
  const std::int64_t owners = sl::amg(a, {.smoother = sl::amg_smoother::chebyshev,
                                          .max_levels = 2,
                                          .precision = sl::amg_precision::full})
                                  .report()
                                  .levels.at(1)
                                  .active_ranks;
  const sl::amg_profile two = profile_after_two_cycles(2);
  REQUIRE((two.setup.size() == 2 && two.solve.size() == 2));
  REQUIRE(two.solve[1].intranode_messages + two.solve[1].internode_messages ==
          2 * owners * (owners - 1));
  REQUIRE(two.solve[1].computation_seconds > 0);
  REQUIRE((two.setup[0].internode_bytes > 0) == (team.size() > 2));
  if (team.size() > 1) REQUIRE(two.setup[0].communication_seconds > 0);
}

TEST_CASE("bad options for sparsification are refused") {
  const auto a = gallery_matrix("poisson5:6");
  REQUIRE_THROWS_WITH(sl::amg(a, {.drop_tolerances = {0, -1}}),
                      ContainsSubstring("drop_tolerances is -1"));
  REQUIRE_THROWS_WITH(sl::amg(a, {.drop_tolerances = {std::nan("")}}),
                      ContainsSubstring("not a number from 0 up"));
  if (world().size() > 1) {
    REQUIRE_THROWS_WITH(sl::amg(a, {.drop_tolerances = {0.1 * world().rank()}}),
                        ContainsSubstring("disagree on drop_tolerances"));
  }
  sl::amg m(a);
  auto x = a.make_vector();
  REQUIRE_THROWS_WITH(m.profile(), ContainsSubstring("the option profile"));
  REQUIRE_THROWS_WITH(sl::adaptive_solve(sl::cg, a, right_side(a), x, m, {}, {.window = 0}),
                      ContainsSubstring("window is 0"));
}
