#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/greedy_roots.hpp>
#include <sparloom/amg/detail/aggregation/lines.hpp>
#include <sparloom/core/detail/hash.hpp>

namespace sparloom::detail {

inline constexpr global_index no_aggregate = -1;

struct aggregates {
  ownership owners;             ///< an aggregate belongs to the rank of its root
  buffer<global_index> of;      ///< each owned row's aggregate, or `no_aggregate`
  buffer<local_index> roots{};  ///< the first row of the root of each of this rank's aggregates
};

/// Groups rows into aggregates: a root with all its mutually strong neighbours, then the rest.
///
/// Aggregates cross rank boundaries, so their quality depends little on the partition. Rows whose
/// neighbourhood is local become `greedy_roots`; the others are chosen by MIS-2, by a hash of their
/// global index. Along `lines`, every third row is a root.
template <Scalar T>
class aggregator {
 public:
  /// It borrows its arguments.
  aggregator(const any_team& team, const local_matrix<T>& a, const route& halo,
             const strength<T>& links, root_order order = {})
      : team_(team),
        a_(a),
        halo_(halo),
        links_(links),
        graph_(a.entries, links, team.threads()),
        lines_(team, a.cols, halo, graph_),
        order_(order),
        n_(a.rows.owned()),
        label_(a.cols.size()) {}

  /// Collective.
  aggregates run() && {
    select_mis2_roots(claim_interior());
    std::vector<std::vector<leftover>> waiting = leftovers();
    for (int pass = 0; pass < 3; ++pass) {
      fetch_ghosts<global_index>(team_, halo_, label_);
      attach(waiting);
    }
    for (const std::vector<leftover>& some : waiting) {
      for (const leftover& left : some) {
        label_[left.row] = next_label();
        roots_.push_back(left.row);
      }
    }
    ownership owners = owners_by_count(team_, std::ssize(roots_));
    label_.resize(n_);
    parallel_for(n_, team_.threads(), [&](local_index i) {
      if (is_free(i)) return;
      label_[i] = owners.begin(static_cast<int>(label_[i] / per_rank)) + label_[i] % per_rank;
    });
    return {std::move(owners), std::move(label_), std::move(roots_)};
  }

 private:
  using verdict = greedy_roots::verdict;
  static constexpr global_index per_rank = global_index{1} << 31U;
  static constexpr global_index foreign = -per_rank;  // a ghost's label, which no root here takes

  [[nodiscard]] bool is_free(local_index i) const { return label_[i] < 0; }
  [[nodiscard]] global_index next_label() const {
    return team_.rank() * per_rank + std::ssize(roots_);
  }

  /// Calls `choose(greedy)` on this thread, for roots anywhere among the rank's rows.
  template <class Choose>
  void add_roots(bool two_rings, const Choose& choose) {
    std::fill(label_.begin() + n_, label_.end(), foreign);
    greedy_roots greedy(graph_, label_.data(), two_rings, no_aggregate, next_label());
    choose(greedy);
    roots_.insert(roots_.end(), greedy.roots.begin(), greedy.roots.end());
  }

  template <class F>
  void for_rows_of(int thread, const F& f) const {
    const local_index end = split_point(n_, order_.threads, thread + 1);
    for (local_index k = split_point(n_, order_.threads, thread); k < end; ++k)
      f(order_.sequence.empty() ? k : order_.sequence[k]);
  }

  /// The roots among a thread's rows, whose label is −1 − `thread` while they are free. It lists
  /// those that are `left` for later.
  buffer<local_index> claim_rows_of(int thread, std::vector<local_index>& left) {
    greedy_roots greedy(graph_, label_.data(), order_.two_rings, -1 - thread, 0);
    for_rows_of(thread, [&](local_index i) {
      if (!is_free(i)) return;
      if (is_border(i)) return left.push_back(i);
      if (lines_.holds(i) && !lines_.has_root_at(i)) return;
      const verdict found = greedy.judge(i);
      if (found == verdict::never) return;
      // A line's roots keep their order even at a border, so that the next level has `lines` too.
      if (found == verdict::root || lines_.holds(i)) return greedy.take(i);
      left.push_back(i);
    });
    return std::move(greedy.roots);
  }

  /// The threads' rows, and then the seams between them. Returns the rows that were free when
  /// visited and have a neighbour on another rank.
  std::vector<local_index> claim_interior() {
    const int threads = order_.threads;
    std::fill(label_.begin() + n_, label_.end(), foreign);
    on_threads(threads, [&](int t) { for_rows_of(t, [&](local_index i) { label_[i] = -1 - t; }); });
    std::vector<buffer<local_index>> roots(threads);
    std::vector<std::vector<local_index>> left(threads);
    on_threads(threads, [&](int t) { roots[t] = claim_rows_of(t, left[t]); });
    std::vector<global_index> first(threads);
    std::vector<local_index> rest;
    for (int t = 0; t < threads; ++t) {
      first[t] = next_label();
      roots_.insert(roots_.end(), roots[t].begin(), roots[t].end());
      rest.insert(rest.end(), left[t].begin(), left[t].end());
    }
    on_threads(threads, [&](int t) {
      for_rows_of(
          t, [&](local_index i) { label_[i] = is_free(i) ? no_aggregate : label_[i] + first[t]; });
    });
    std::vector<local_index> border;
    add_roots(order_.two_rings, [&](greedy_roots& greedy) {
      for (const local_index i : rest) {
        if (is_border(i)) {
          border.push_back(i);
        } else if (is_free(i) && greedy.judge(i) != verdict::never) {
          greedy.take(i);
        }
      }
    });
    std::ranges::sort(border);
    return border;
  }

  [[nodiscard]] bool is_border(local_index i) const {
    return !lines_.has_root_at(i) && !a_.cols.ghosts.empty() && graph_.crosses_ranks(i);
  }

  /// Free border rows join a neighbour on another rank for which `is_root` holds.
  template <class IsRoot>
  void join_remote_roots(const std::vector<local_index>& border, const IsRoot& is_root) {
    fetch_ghosts<global_index>(team_, halo_, label_);
    for (const local_index i : border) {
      for (const local_index j : graph_.of(i)) {
        if (is_root(j) && j >= n_ && is_free(i)) label_[i] = label_[j];
      }
    }
  }

  /// MIS-2: a candidate becomes a root if its hashed measure is the highest within two edges.
  /// A round without candidates does no harm, so only every second one asks whether any are left.
  void select_mis2_roots(std::vector<local_index> border) {
    if (halo_.stages.empty()) return;
    if (!lines_.empty())
      join_remote_roots(border, [&](local_index j) { return lines_.has_root_at(j); });
    std::vector<local_index> candidates = border;
    buffer<std::uint64_t> measure(label_.size(), 0);
    buffer<std::uint64_t> highest(label_.size(), 0);
    const auto taken = [&](local_index i) { return !is_free(i); };
    for (int round = 1;; ++round) {
      fetch_ghosts<global_index>(team_, halo_, label_);
      std::erase_if(border, taken);
      std::erase_if(candidates, [&](local_index i) {
        return taken(i) || graph_.of(i).empty() || std::ranges::any_of(graph_.of(i), taken);
      });
      if (round % 2 == 0 && !on_any_rank(team_, !candidates.empty())) return;

      for (const local_index i : candidates)
        measure[i] = std::max<std::uint64_t>(hash(a_.rows.global(i)), 1);
      find_highest_measures(border, candidates, measure, highest);
      std::erase_if(border,
                    [&](local_index i) { return highest[i] == 0; });  // no candidate is near
      add_roots(false, [&](greedy_roots& greedy) {
        for (const local_index i : candidates) {
          const auto beaten = [&](local_index j) { return highest[j] > measure[i]; };
          if (!beaten(i) && std::ranges::none_of(graph_.of(i), beaten)) greedy.take(i);
        }
      });
      join_remote_roots(border,
                        [&](local_index j) { return measure[j] == highest[j] && measure[j] != 0; });
      for (const local_index i : border) measure[i] = highest[i] = 0;
      for (const local_index i : candidates) {
        for (const local_index j : graph_.of(i)) highest[j] = 0;
      }
    }
  }

  void find_highest_measures(const std::vector<local_index>& border,
                             const std::vector<local_index>& candidates,
                             buffer<std::uint64_t>& measure, buffer<std::uint64_t>& highest) const {
    fetch_ghosts<std::uint64_t>(team_, halo_, measure);
    for (const local_index i : candidates) {
      for (const local_index j : graph_.of(i)) highest[j] = std::max(highest[j], measure[i]);
    }
    for (const local_index i : border) {
      std::uint64_t most = std::max(highest[i], measure[i]);
      for (const local_index j : graph_.of(i)) most = std::max(most, measure[j]);
      highest[i] = most;
    }
    fetch_ghosts<std::uint64_t>(team_, halo_, highest);
  }

  struct leftover {
    local_index row;
    global_index choice;
  };

  /// By thread.
  [[nodiscard]] std::vector<std::vector<leftover>> leftovers() const {
    const int threads = threads_for(n_, team_.threads());
    std::vector<std::vector<leftover>> waiting(threads);
    on_threads(threads, [&](int t) {
      const local_index end = split_point(n_, threads, t + 1);
      for (local_index i = split_point(n_, threads, t); i < end; ++i) {
        if (is_free(i) && links_.coupled(i)) waiting[t].push_back({i, no_aggregate});
      }
    });
    return waiting;
  }

  /// Each row joins its strongest aggregated neighbour, or else goes on `waiting`.
  void attach(std::vector<std::vector<leftover>>& waiting) {
    const auto threads = static_cast<int>(waiting.size());
    on_threads(threads, [&, a = a_.entries.pointers()](int t) {
      for (leftover& left : waiting[t]) {
        const entry_index soon = a.offsets[std::min(&left + 4, &waiting[t].back())->row];
        prefetch_ahead(a.columns + soon, 0);
        for (const int line : {0, 1}) prefetch_ahead(a.values + soon, 64 * line);
        left.choice = strongest_aggregate(left.row);
      }
    });
    on_threads(threads, [&](int t) {
      std::erase_if(waiting[t],
                    [&](leftover left) { return (label_[left.row] = left.choice) >= 0; });
    });
  }

  [[nodiscard]] global_index strongest_aggregate(local_index i) const {
    constexpr real_t<T> beyond_rounding = 1.001F;
    global_index chosen = no_aggregate;
    real_t<T> strongest = 0;
    a_.entries.for_row(i, [&, is_strong = links_.test_for(i)](local_index j, T value) {
      const real_t<T> weight = links_.weight(i, value);
      const int better = static_cast<int>(is_strong(value)) & static_cast<int>(!is_free(j)) &
                         static_cast<int>(weight > beyond_rounding * strongest);
      strongest = std::max(strongest, weight * better);
      chosen += (label_[j] - chosen) * better;
    });
    return chosen;
  }

  const any_team& team_;
  const local_matrix<T>& a_;
  const route& halo_;
  const strength<T>& links_;
  strong_graph graph_;
  lines lines_;
  root_order order_;
  local_index n_;
  buffer<global_index> label_;  // of rows, then of ghosts: the root's rank and its number there
  buffer<local_index> roots_;
};

}  // namespace sparloom::detail
