#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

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
/// Aggregates cross rank boundaries, so their quality depends little on the partition, and threads
/// have no influence at all. Roots whose neighbourhood is local are taken greedily in row order,
/// which tiles a structured grid; the others by MIS-2, by a hash of their global index.
/// With `two_rings`, a local root also takes the free rows two links away.
/// Along `lines`, every third row is a root.
template <Scalar T>
class aggregator {
 public:
  aggregator(const any_team& team, const local_matrix<T>& a, const route& halo,
             const strength<T>& links, bool two_rings = false)
      : team_(team),
        a_(a),
        halo_(halo),
        links_(links),
        lines_(team, a.cols, halo, links),
        two_rings_(two_rings),
        n_(a.rows.owned()),
        label_(a.cols.size(), no_aggregate) {}

  /// Collective.
  aggregates run() && {
    select_mis2_roots(claim_interior());
    bool waiting = true;
    for (int pass = 0; pass < 3; ++pass) {
      fetch_ghosts<global_index>(team_, halo_, label_);
      waiting = waiting && attach_leftovers();
    }
    for (local_index i = 0; i < n_; ++i) {
      if (is_free(i) && links_.coupled(i)) label_[i] = new_label(i);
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
  static constexpr global_index per_rank = global_index{1} << 31U;

  [[nodiscard]] bool is_free(local_index i) const { return label_[i] == no_aggregate; }

  global_index new_label(local_index root) {
    roots_.push_back(root);
    return team_.rank() * per_rank + std::ssize(roots_) - 1;
  }

  /// Whether row `i` has neighbours, and all of them are free.
  [[nodiscard]] bool could_be_root(local_index i) const {
    const local_csr<T>& a = a_.entries;
    bool any = false;
    for (entry_index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (!links_.symmetric_strong(i, a.columns[k], a.values[k])) continue;
      if (!is_free(a.columns[k])) return false;
      any = true;
    }
    return any;
  }

  /// Calls `f(j)` for the owned rows that are mutually strong neighbours of `i`.
  ///
  /// `symmetric_strong` takes aᵢⱼ for aⱼᵢ. A dense row would so gather every row that it names,
  /// though none depends on it. So for a row 8 times as long as row j, aⱼᵢ is looked up.
  template <class F>
  void for_own_neighbours(local_index i, const F& f) const {
    constexpr entry_index long_row = 64;
    const auto length = [&](local_index k) {
      return a_.entries.offsets[k + 1] - a_.entries.offsets[k];
    };
    const bool is_long = length(i) > long_row;
    links_.for_symmetric_strong(i, [&](local_index j) {
      if (j >= n_) return;
      bool mutual = !is_long || length(i) <= 8 * length(j);
      if (!mutual) links_.for_strong(j, [&](local_index k, T) { mutual |= k == i; });
      if (mutual) f(j);
    });
  }

  void make_root(local_index i) {
    label_[i] = new_label(i);
    for_own_neighbours(i, [&](local_index j) { label_[j] = label_[i]; });
  }

  void claim_second_ring(local_index root) {
    int degree = 0;
    links_.for_symmetric_strong(root, [&](local_index) { ++degree; });
    if (degree <= 2) return;  // a line of five is too long for the smoother
    for_own_neighbours(root, [&](local_index j) {
      for_own_neighbours(j, [&](local_index k) {
        if (is_free(k)) label_[k] = label_[root];
      });
    });
  }

  /// Returns the rows that were free when visited and have a neighbour on another rank.
  std::vector<local_index> claim_interior() {
    std::vector<local_index> border;
    for (local_index i = 0; i < n_; ++i) {
      if (!is_free(i)) continue;
      const bool preselected = lines_.has_root_at(i);
      if (!preselected && links_.crosses_ranks(i)) {
        border.push_back(i);
      } else if ((preselected || !lines_.holds(i)) && could_be_root(i)) {
        make_root(i);
        if (two_rings_) claim_second_ring(i);
      }
    }
    return border;
  }

  /// Rows with a neighbour on another rank, and their mutually strong neighbours.
  struct border_graph {
    std::vector<local_index> rows;
    buffer<entry_index> offsets;  ///< for every owned row
    buffer<local_index> neighbours{};

    [[nodiscard]] std::span<const local_index> of(local_index i) const {
      return {neighbours.data() + offsets[i], neighbours.data() + offsets[i + 1]};
    }
  };

  [[nodiscard]] border_graph graph_of(std::vector<local_index> rows) const {
    std::erase_if(rows, [&](local_index i) { return !is_free(i); });
    border_graph border{std::move(rows), buffer<entry_index>(n_ + entry_index{1})};
    entry_index count = 0;
    for (const local_index i : border.rows)
      count += a_.entries.offsets[i + 1] - a_.entries.offsets[i];
    border.neighbours.resize(count + 1);
    count = 0;
    for (const local_index i : border.rows) {
      border.offsets[i] = count;
      a_.entries.for_row(i, [&](local_index j, T value) {
        border.neighbours[count] = j;
        count +=
            static_cast<int>(links_.strong(i, value)) & static_cast<int>(links_.strong(j, value));
      });
      border.offsets[i + 1] = count;
    }
    return border;
  }

  /// Free border rows join a neighbour on another rank for which `is_root` holds.
  template <class IsRoot>
  void join_remote_roots(const border_graph& border, const IsRoot& is_root) {
    fetch_ghosts<global_index>(team_, halo_, label_);
    for (const local_index i : border.rows) {
      for (const local_index j : border.of(i)) {
        if (is_root(j) && j >= n_ && is_free(i)) label_[i] = label_[j];
      }
    }
  }

  /// MIS-2: a candidate becomes a root if its hashed measure is the highest within two edges.
  /// A round without candidates does no harm, so only every second one asks whether any are left.
  void select_mis2_roots(std::vector<local_index> rows) {
    if (halo_.stages.empty()) return;
    border_graph border = graph_of(std::move(rows));
    if (!lines_.empty())
      join_remote_roots(border, [&](local_index j) { return lines_.has_root_at(j); });
    std::vector<local_index> candidates = border.rows;
    buffer<std::uint64_t> measure(label_.size(), 0);
    buffer<std::uint64_t> highest(label_.size(), 0);
    const auto taken = [&](local_index i) { return !is_free(i); };
    for (int round = 1;; ++round) {
      fetch_ghosts<global_index>(team_, halo_, label_);
      std::erase_if(border.rows, taken);
      std::erase_if(candidates, [&](local_index i) {
        return taken(i) || border.of(i).empty() || std::ranges::any_of(border.of(i), taken);
      });
      if (round % 2 == 0 && !on_any_rank(team_, !candidates.empty())) return;

      for (const local_index i : candidates)
        measure[i] = std::max<std::uint64_t>(hash(a_.rows.global(i)), 1);
      find_highest_measures(border, candidates, measure, highest);
      std::erase_if(border.rows,
                    [&](local_index i) { return highest[i] == 0; });  // no candidate is near
      for (const local_index i : candidates) {
        const auto beaten = [&](local_index j) { return highest[j] > measure[i]; };
        if (!beaten(i) && std::ranges::none_of(border.of(i), beaten)) make_root(i);
      }
      join_remote_roots(border,
                        [&](local_index j) { return measure[j] == highest[j] && measure[j] != 0; });
      for (const local_index i : border.rows) measure[i] = highest[i] = 0;
      for (const local_index i : candidates) {
        for (const local_index j : border.of(i)) highest[j] = 0;
      }
    }
  }

  void find_highest_measures(const border_graph& border, const std::vector<local_index>& candidates,
                             buffer<std::uint64_t>& measure, buffer<std::uint64_t>& highest) const {
    fetch_ghosts<std::uint64_t>(team_, halo_, measure);
    for (const local_index i : candidates) {
      for (const local_index j : border.of(i)) highest[j] = std::max(highest[j], measure[i]);
    }
    for (const local_index i : border.rows) {
      std::uint64_t most = std::max(highest[i], measure[i]);
      for (const local_index j : border.of(i)) most = std::max(most, measure[j]);
      highest[i] = most;
    }
    fetch_ghosts<std::uint64_t>(team_, halo_, highest);
  }

  /// Each free row joins its strongest aggregated neighbour. Returns whether one here is still
  /// free.
  bool attach_leftovers() {
    const int threads = threads_for(n_, team_.threads());
    std::vector<std::vector<std::pair<local_index, global_index>>> choices(threads);
    on_threads(threads, [&](int t) {
      const local_index end = split_point(n_, threads, t + 1);
      for (local_index i = split_point(n_, threads, t); i < end; ++i) {
        if (is_free(i) && links_.coupled(i)) choices[t].emplace_back(i, strongest_aggregate(i));
      }
    });
    bool waiting = false;
    for (const auto& some : choices) {
      for (const auto& [i, label] : some) waiting |= (label_[i] = label) == no_aggregate;
    }
    return waiting;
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
  lines lines_;
  bool two_rings_;
  local_index n_;
  buffer<global_index> label_;  // of rows, then of ghosts: the root's rank and its number there
  buffer<local_index> roots_;
};

}  // namespace sparloom::detail
