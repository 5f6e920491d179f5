#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/solve/detail/vector/batched_sums.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom {

/// All but the personalisation must be the same on every rank.
template <std::floating_point T>
struct pagerank_options {
  double damping = 0.85;
  /// The scores are within this of the exact ones in the 1-norm, however many nodes there are.
  double tolerance = std::same_as<T, float> ? 1e-5 : 1e-10;
  int max_iterations = 10000;
  /// Whether links are followed in proportion to their entries. If not, all entries count alike.
  bool weighted = false;
  /// This rank's part of the teleportation vector, at any scale. Dangling nodes
  /// use it too. If it is empty on all ranks, all nodes count alike.
  std::span<const T> personalisation{};
};

/// All but the scores are the same on every rank.
template <std::floating_point T>
struct [[nodiscard]] pagerank_result {
  std::vector<T> scores;  ///< of this rank's nodes; all ranks' add up to 1
  sparloom::status status = status::iteration_limit;
  int iterations = 0;
  double error_bound = 2;  ///< in the 1-norm

  [[nodiscard]] bool converged() const { return status == status::converged; }
};

namespace detail {

/// Collective. The transposed matrix of transition probabilities. Sets `linked` to 1 for the owned
/// nodes that have an outgoing link, and to 0 for the dangling ones.
template <std::floating_point T>
engine<T> transitions(engine<T>& links, bool weighted, std::vector<T>& linked) {
  local_matrix<T> p = links.to_block();
  if (!weighted) std::ranges::fill(p.entries.values, T{1});
  std::vector<double> totals(p.rows.size());
  p.entries.visit([&](local_index i, local_index j, T weight) {
    if (weight < 0) {
      fail("the link from node ", p.rows.global(i), " to node ", p.cols.global(j),
           " (counted from 0) has the weight ", weight, "; weights cannot be negative");
    }
    totals[i] += weight;
  });
  add_to_owners<double>(links.team(), links.row_route(), totals);
  fetch_ghosts<double>(links.team(), links.row_route(), totals);
  for (local_index i = 0; i < p.rows.size(); ++i) {
    if (!is_finite(totals[i])) fail("the weights of node ", p.rows.global(i), " overflow");
    if (i < p.rows.owned()) linked.push_back(totals[i] > 0 ? 1 : 0);
    for (entry_index k = p.entries.offsets[i]; totals[i] > 0 && k < p.entries.offsets[i + 1]; ++k) {
      p.entries.values[k] = static_cast<T>(p.entries.values[k] / totals[i]);
    }
  }
  return links.make_transpose(p);
}

/// Collective. The teleportation vector, with a sum of 1.
template <std::floating_point T>
std::vector<T> teleportation(const any_team& team, const index_map& nodes,
                             std::span<const T> given) {
  std::vector<T> v(nodes.owned(), T{1});
  if (on_any_rank(team, !given.empty())) {
    check_length(given.size(), v.size(), "the personalisation", team.rank());
    v.assign(given.begin(), given.end());
  }
  for (local_index i = 0; i < nodes.owned(); ++i) {
    if (!is_finite(v[i]) || v[i] < 0) {
      fail("the personalisation of node ", nodes.global(i), " (counted from 0) is ", v[i],
           "; it must be finite and not negative");
    }
  }
  const double total = sum_all(team, std::accumulate(v.begin(), v.end(), 0.0));
  if (total == 0 || !is_finite(total)) fail("the personalisation adds up to ", total);
  for (T& share : v) share = static_cast<T>(share / total);
  return v;
}

template <std::floating_point T>
void check_pagerank(const basic_matrix<T>& links, const pagerank_options<T>& options) {
  if (links.rows() != links.cols() || links.rows() == 0) {
    fail("PageRank needs a square matrix with at least one node, but this one is ", links.rows(),
         " x ", links.cols());
  }
  if (links.row_owners() != links.column_owners()) {
    fail("PageRank needs each rank to own the same rows as columns");
  }
  if (is_nan(options.damping) || options.damping < 0 || options.damping >= 1) {
    fail("the damping is ", options.damping, "; it must be at least 0 and below 1");
  }
  if (is_nan(options.tolerance) || options.tolerance <= 0)
    fail("the tolerance is ", options.tolerance, ", not positive");
  if (options.max_iterations < 0) fail("the iteration limit is ", options.max_iterations);
  require_same(links.team(), options.damping, "the damping");
  require_same(links.team(), options.tolerance, "the tolerance");
  require_same(links.team(), options.max_iterations, "the iteration limit");
  require_same(links.team(), options.weighted, "whether links are weighted");
}

}  // namespace detail

/// The PageRank of the graph in which entry (i, j) of `links` is a link from node i to node j, by
/// power iteration. It runs on a transposed copy with the same policies.
///
/// Collective. Throws `error` for a matrix that is not square, a negative weight or a bad option.
/// Borrows nothing.
template <std::floating_point T>
pagerank_result<T> pagerank(const basic_matrix<T>& links, const pagerank_options<T>& options = {}) {
  const any_team& team = links.team();
  return detail::agree(team, [&] {
    detail::check_pagerank(links, options);
    const std::vector<T> v =
        detail::teleportation(team, engine_of(links).rows(), options.personalisation);
    std::vector<T> linked;
    detail::engine<T> follow = detail::transitions(engine_of(links), options.weighted, linked);
    detail::batched_sums add_up(std::ssize(v), team.threads());
    pagerank_result<T> result{v};
    std::vector<T>& x = result.scores;
    std::vector<T> next(x.size());
    const auto d = static_cast<T>(options.damping);
    double on_links = detail::sum_all(team, add_up(detail::real_terms(x.data(), linked.data()))[0]);

    // ‖x − x*‖₁ ≤ (d·‖step‖₁ + 4ε + |Σx − 1|) / (1 − d). The last two terms stand for rounding;
    // that in the long sums of a hub shows in Σx. A step that does not shrink means stagnation.
    constexpr double rounding = 4 * std::numeric_limits<T>::epsilon();
    double last_step = std::numeric_limits<double>::infinity();
    while (result.status == status::iteration_limit && result.iterations < options.max_iterations) {
      const auto teleported = static_cast<T>(1 - d * on_links);
      follow.multiply(x.data(), next.data(), {.omega = d, .beta = teleported, .u = v.data()});
      std::swap(x, next);
      const T* now = x.data();
      const auto change = [now, before = next.data()](entry_index i) {
        return static_cast<double>(std::abs(now[i] - before[i]));
      };
      std::array sums = add_up(change, detail::real_terms<T>(now, linked.data()),
                               [now](entry_index i) { return static_cast<double>(now[i]); });
      team.reduce(sums, reduction::sum);
      on_links = sums[1];
      ++result.iterations;
      result.error_bound =
          (options.damping * sums[0] + rounding + std::abs(sums[2] - 1)) / (1 - options.damping);
      if (sums[0] >= std::exchange(last_step, sums[0])) result.status = status::stagnation;
      if (result.error_bound <= options.tolerance) result.status = status::converged;
    }
    return result;
  });
}

struct ranked_node {
  global_index id;
  double score;
};

/// The `count` nodes with the highest scores, best first and ties by id, on every rank. `ids` names
/// this rank's nodes; if it is empty on all ranks, nodes are numbered from 0 in rank order.
///
/// Collective. Throws `error` for a negative count, a NaN or ids of the wrong length. Borrows
/// nothing.
template <Vector R>
requires std::floating_point<std::ranges::range_value_t<R>> std::vector<ranked_node> top_nodes(
    const any_team& team, const R& scores, global_index count,
    std::span<const global_index> ids = {}) {
  return detail::agree(team, [&] {
    detail::require_same(team, count, "the number of top nodes");
    if (count < 0) detail::fail("the number of top nodes is ", count);
    const global_index first = ownership::from_counts(team, std::ssize(scores)).begin(team.rank());
    if (detail::on_any_rank(team, !ids.empty())) {
      detail::check_length(ids.size(), scores.size(), "the list of ids", team.rank());
    }
    const auto best = [count](std::vector<ranked_node> nodes) {
      const auto end = nodes.begin() + std::min<global_index>(count, std::ssize(nodes));
      std::ranges::partial_sort(nodes, end, {},
                                [](ranked_node node) { return std::pair(-node.score, node.id); });
      return std::vector<ranked_node>(nodes.begin(), end);
    };
    std::vector<ranked_node> mine(scores.size());
    for (global_index i = 0; i < std::ssize(scores); ++i) {
      if (detail::is_nan(scores[i])) detail::fail("the score of node ", first + i, " is NaN");
      mine[i] = {ids.empty() ? first + i : ids[i], scores[i]};
    }
    return best(detail::gather_all<ranked_node>(team, best(std::move(mine))));
  });
}

}  // namespace sparloom
