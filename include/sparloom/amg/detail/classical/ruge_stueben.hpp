#pragma once

// The first pass of Ruge and Stüben's coarsening, which is sequential, on one run of points.

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <sparloom/amg/detail/classical/strength_graph.hpp>

namespace sparloom::detail {

/// A priority queue of the items 0 to n − 1 with small measures, first come first served among
/// equals. Each measure has a ring of items, closed by a node of its own.
class bucket_queue {
 public:
  bucket_queue(local_index n, local_index highest_measure)
      : n_(n), nodes_(std::size_t{1} + n + highest_measure) {
    for (local_index k = 0; k < std::ssize(nodes_); ++k) nodes_[k] = {k, k, absent};
  }

  [[nodiscard]] bool contains(local_index item) const { return nodes_[item].measure != absent; }

  void insert(local_index item, local_index measure) {
    const local_index ring = n_ + measure;
    nodes_[item] = {nodes_[ring].previous, ring, measure};
    nodes_[nodes_[ring].previous].next = item;
    nodes_[ring].previous = item;
    top_ = std::max(top_, measure);
  }

  void erase(local_index item) {
    node& gone = nodes_[item];
    nodes_[gone.previous].next = gone.next;
    nodes_[gone.next].previous = gone.previous;
    gone.measure = absent;
  }

  /// Changes the measure of `item`, if it is in the queue.
  void adjust(local_index item, local_index change) {
    if (!contains(item)) return;
    const local_index measure = nodes_[item].measure + change;
    erase(item);
    insert(item, measure);
  }

  /// The first item of the highest measure, or n if no measure is positive.
  local_index best() {
    while (top_ > 0 && nodes_[n_ + top_].next >= n_) --top_;
    return top_ > 0 ? nodes_[n_ + top_].next : n_;
  }

 private:
  static constexpr local_index absent = -1;

  struct node {
    local_index previous;
    local_index next;
    local_index measure;
  };

  local_index n_;
  local_index top_ = 0;
  buffer<node> nodes_;
};

/// Local. Marks coarse points among `run`, as if there were no others: always the point on which
/// most depend, with fine points counting twice. Those that depend on a point outside the run are
/// left unmarked.
inline void mark_ruge_stueben(const strength_graph& graph, row_range run, coarse_marks& marks) {
  const local_index n = run.end - run.begin;
  const auto inside = [&](local_index j) { return j >= run.begin && j < run.end; };
  const auto for_targets = [&](local_index i, const auto& f) {
    for (const local_index j : graph.of(run.begin + i)) {
      if (inside(j)) f(j - run.begin);
    }
  };

  std::vector<entry_index> starts(n + entry_index{1}, 0);
  for (local_index i = 0; i < n; ++i) for_targets(i, [&](local_index j) { ++starts[j]; });
  bucket_queue undecided(n, 2 * static_cast<local_index>(std::ranges::max(starts)));
  for (local_index i = 0; i < n; ++i) {
    if (graph.degree[run.begin + i] > 0) undecided.insert(i, static_cast<local_index>(starts[i]));
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  buffer<local_index> dependants(starts.back());
  for (local_index i = n - 1; i >= 0; --i) {
    for_targets(i, [&](local_index j) { dependants[--starts[j]] = i; });
  }

  for (local_index c = undecided.best(); c != n; c = undecided.best()) {
    undecided.erase(c);
    marks[run.begin + c] = std::ranges::all_of(graph.of(run.begin + c), inside) ? 1 : 0;
    for (entry_index k = starts[c]; k < starts[c + 1]; ++k) {
      if (!undecided.contains(dependants[k])) continue;
      undecided.erase(dependants[k]);
      for_targets(dependants[k], [&](local_index j) { undecided.adjust(j, 1); });
    }
    for_targets(c, [&](local_index j) { undecided.adjust(j, -1); });
  }
}

}  // namespace sparloom::detail
