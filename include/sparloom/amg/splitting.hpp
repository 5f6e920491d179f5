#pragma once

// Splitting the points into coarse and fine ones, after De Sterck, Yang and Heys (2006).

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/amg/classical/ruge_stueben.hpp>
#include <sparloom/core/hash.hpp>

namespace sparloom {
namespace detail {

/// Collective. How many points, on any rank, depend on each owned point.
inline buffer<local_index> count_dependants(const dependencies& graph) {
  buffer<local_index> near(graph.points.owned(), 0);  // from the same thread's share: no atomics
  buffer<local_index> all(graph.points.size(), 0);
  on_threads(graph.threads(), [&](int t) {
    const row_range mine = graph.share(t);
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
  parallel_for(graph.points.owned(), graph.threads(), [&](local_index i) { all[i] += near[i]; });
  add_to_owners<local_index>(graph.team, graph.halo, all);
  return all;
}

/// Completes a set of coarse points in rounds. A point that depends on a coarse one becomes fine,
/// and one that outbids all its undecided neighbours, in either direction, becomes coarse.
///
/// In the end every fine point depends on a coarse one, unless it depends on nothing.
class pmis_rounds {
 public:
  /// Collective. It borrows the graph.
  pmis_rounds(const dependencies& graph, coarse_marks marks)
      : graph_(graph),
        marks_(std::move(marks)),
        bid_(marks_.size()),
        outbid_(count_dependants(graph)),
        undecided_(graph.threads()) {
    on_threads(graph.threads(), [&](int t) {
      const row_range mine = graph.share(t);
      const global_index first = graph.points.first();
      buffer<local_index> open;
      open.reserve(mine.end - mine.begin);
      for (local_index i = mine.begin; i < mine.end; ++i) {
        const local_index dependants = std::exchange(outbid_[i], 0);
        bid_[i] = graph.degree[i] > 0 && marks_[i] == 0 ? bid_of(dependants, first + i) : decided;
        if (bid_[i] != decided) open.push_back(i);
      }
      undecided_[t] = std::move(open);
    });
  }

  /// Collective.
  coarse_marks run() && {
    const any_team& team = graph_.team;
    const auto marked = [](local_index mark) { return mark != 0; };
    const auto waiting = [](const buffer<local_index>& some) { return !some.empty(); };
    if (on_any_rank(team, std::ranges::any_of(marks_, marked))) settle_dependants();
    while (on_any_rank(team, std::ranges::any_of(undecided_, waiting))) {
      compare_bids();
      settle([&](local_index i) { return (marks_[i] = 1 - std::min(outbid_[i], 1)) != 0; });
      settle_dependants();
    }
    return std::move(marks_);
  }

 private:
  static constexpr std::uint64_t decided = 0;

  /// The number of dependants, and below it a hash that breaks ties.
  static std::uint64_t bid_of(local_index dependants, global_index point) {
    return (dependants + std::uint64_t{1}) << 32U | hash(point) >> 32U;
  }

  void compare_bids() {
    fetch_ghosts<std::uint64_t>(graph_.team, graph_.halo, bid_);
    std::fill(outbid_.begin() + graph_.points.owned(), outbid_.end(), 0);
    on_threads(graph_.threads(), [&](int t) {
      const std::uint64_t* const bid = bid_.data();
      local_index* const outbid = outbid_.data();
      for (const local_index i : undecided_[t]) {
        const std::uint64_t mine = bid[i];
        for (const local_index j : graph_.of(i)) {
          if (bid[j] == mine) continue;  // both may win, which is better than neither
          std::atomic_ref(outbid[bid[j] < mine ? j : i]).store(1, std::memory_order_relaxed);
        }
      }
    });
    add_to_owners<local_index>(graph_.team, graph_.halo, outbid_);
  }

  void settle_dependants() {
    fetch_ghosts<local_index>(graph_.team, graph_.halo, marks_);
    settle([&](local_index i) {
      local_index covered = 0;
      for (const local_index j : graph_.of(i)) covered |= marks_[j];
      return covered != 0;
    });
  }

  /// Takes the points for which `now_decided(i)` holds out of the contest.
  template <class Decide>
  void settle(const Decide& now_decided) {
    on_threads(graph_.threads(), [&](int t) {
      buffer<local_index>& open = undecided_[t];
      std::size_t kept = 0;
      for (const local_index i : open) {
        const std::size_t stays = now_decided(i) ? 0 : 1;
        bid_[i] *= stays;
        outbid_[i] = 0;
        open[kept] = i;
        kept += stays;
      }
      open.resize(kept);
    });
  }

  const dependencies& graph_;
  coarse_marks marks_;
  buffer<std::uint64_t> bid_;
  buffer<local_index> outbid_;
  std::vector<buffer<local_index>> undecided_;  // by thread
};

}  // namespace detail

/// Chooses the coarse points of a classical coarsening. The models are `pmis` and `hmis`; what
/// they exchange with it is internal.
template <class S>
concept Splitting = requires(const detail::dependencies& graph) {
  { S::split(graph) } -> std::same_as<detail::coarse_marks>;
  { S::name } -> std::convertible_to<std::string_view>;
};

/// Parallel modified independent sets. The result is the same at any rank and thread count.
struct pmis {
  static constexpr std::string_view name = "PMIS";

  /// Collective.
  static detail::coarse_marks split(const detail::dependencies& graph) {
    return detail::pmis_rounds(graph, detail::coarse_marks(graph.points.size(), 0)).run();
  }
};

/// Ruge and Stüben's first pass within each thread's rows, and PMIS for the seams between them. It
/// gives more regular coarse grids than `pmis`, but they depend on the ranks and threads.
struct hmis {
  static constexpr std::string_view name = "HMIS";

  /// Collective.
  static detail::coarse_marks split(const detail::dependencies& graph) {
    detail::coarse_marks marks(graph.points.size(), 0);
    detail::on_threads(graph.threads(),
                       [&](int t) { detail::mark_ruge_stueben(graph, graph.share(t), marks); });
    return detail::pmis_rounds(graph, std::move(marks)).run();
  }
};

}  // namespace sparloom
