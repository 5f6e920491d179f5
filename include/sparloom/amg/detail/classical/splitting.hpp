#pragma once

// Splitting the points into coarse and fine ones, after De Sterck, Yang and Heys (2006).

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/classical/strength_graph.hpp>
#include <sparloom/core/detail/hash.hpp>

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

/// Local. Ruge and Stüben's first pass, which is sequential. It marks coarse points among `run`, as
/// if there were no others: always the point on which most depend, with fine points counting twice.
/// Those that depend on a point outside the run are left unmarked.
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

/// Collective. How many points, on any rank, depend on each owned point.
inline buffer<local_index> count_dependants(const strength_graph& graph) {
  buffer<local_index> near(graph.points.owned(), 0);  // from the same thread's share: no atomics
  buffer<local_index> all(graph.points.size(), 0);
  on_threads(threads_of(graph), [&](int t) {
    const row_range mine = share_of(graph, t);
    for (local_index i = mine.begin; i < mine.end; ++i) {
      for (const local_index j : graph.of(i)) {
        if (j >= mine.begin && j < mine.end) {
          ++near[j];
        } else {
          std::atomic_ref(all[j]).fetch_add(1, std::memory_order_relaxed);
        }
      }
    }
  });
  parallel_for(graph.points.owned(), threads_of(graph), [&](local_index i) { all[i] += near[i]; });
  add_to_owners<local_index>(graph.team, graph.halo, all);
  return all;
}

/// Collective. Sets `beaten` for the loser of each edge from an `undecided` point.
inline void compare_measures(const strength_graph& graph,
                             const std::vector<buffer<local_index>>& undecided,
                             buffer<std::uint64_t>& measures, buffer<local_index>& beaten) {
  fetch_ghosts<std::uint64_t>(graph.team, graph.halo, measures);
  std::fill(beaten.begin() + graph.points.owned(), beaten.end(), 0);
  on_threads(threads_of(graph), [&](int t) {
    const std::uint64_t* const measure = measures.data();
    local_index* const lost = beaten.data();
    for (const local_index i : undecided[t]) {
      const std::uint64_t mine = measure[i];
      for (const local_index j : graph.of(i)) {
        if (measure[j] == mine) continue;  // both may win, which is better than neither
        std::atomic_ref(lost[measure[j] < mine ? j : i]).store(1, std::memory_order_relaxed);
      }
    }
  });
  add_to_owners<local_index>(graph.team, graph.halo, beaten);
}

/// Collective. PMIS completes the `marks` in rounds. A point that depends on a coarse one becomes
/// fine, and one whose measure beats all its undecided neighbours, in either direction, becomes
/// coarse. The measure is the number of dependants, and below it a hash that breaks ties.
///
/// In the end every fine point depends on a coarse one, unless it depends on nothing.
inline void mark_pmis(const strength_graph& graph, coarse_marks& marks) {
  buffer<std::uint64_t> measure(marks.size());  // 0 once a point is decided
  buffer<local_index> beaten = count_dependants(graph);
  std::vector<buffer<local_index>> undecided(threads_of(graph));
  on_threads(threads_of(graph), [&, first = graph.points.first()](int t) {
    const row_range mine = share_of(graph, t);
    buffer<local_index> open;
    open.reserve(mine.end - mine.begin);
    for (local_index i = mine.begin; i < mine.end; ++i) {
      const std::uint64_t dependants = std::exchange(beaten[i], 0);
      const bool competes = graph.degree[i] > 0 && marks[i] == 0;
      measure[i] = competes ? (dependants + 1) << 32U | hash(first + i) >> 32U : 0;
      if (competes) open.push_back(i);
    }
    undecided[t] = std::move(open);
  });

  // Takes the points for which `now_decided(i)` holds out of the contest.
  const auto settle = [&](const auto& now_decided) {
    on_threads(threads_of(graph), [&](int t) {
      buffer<local_index>& open = undecided[t];
      std::size_t kept = 0;
      for (const local_index i : open) {
        const std::size_t stays = now_decided(i) ? 0 : 1;
        measure[i] *= stays;
        beaten[i] = 0;
        open[kept] = i;
        kept += stays;
      }
      open.resize(kept);
    });
  };
  const auto settle_dependants = [&] {
    fetch_ghosts<local_index>(graph.team, graph.halo, marks);
    settle([&](local_index i) {
      local_index covered = 0;
      for (const local_index j : graph.of(i)) covered |= marks[j];
      return covered != 0;
    });
  };
  const auto marked = [](local_index mark) { return mark != 0; };
  const auto waiting = [](const buffer<local_index>& some) { return !some.empty(); };
  if (on_any_rank(graph.team, std::ranges::any_of(marks, marked))) settle_dependants();
  while (on_any_rank(graph.team, std::ranges::any_of(undecided, waiting))) {
    compare_measures(graph, undecided, measure, beaten);
    settle([&](local_index i) { return (marks[i] = 1 - std::min(beaten[i], 1)) != 0; });
    settle_dependants();
  }
}

template <class Deferred>
coarse_marks split_points(const strength_graph& graph, bool first_pass) {
  coarse_marks marks(graph.size(), 0);
  if (first_pass)
    on_threads(threads_of(graph),
               [&](int t) { mark_ruge_stueben(graph, share_of(graph, t), marks); });
  mark_pmis(graph, marks);
  return marks;
}

}  // namespace sparloom::detail
