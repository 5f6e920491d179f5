#pragma once

// The first phase of aggregation: in order, a row whose neighbours are all free becomes a root and
// takes them. That tiles a structured grid.

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/strong_graph.hpp>

namespace sparloom::detail {

/// How roots are chosen.
struct root_order {
  bool two_rings = false;  ///< whether a root also takes the free rows two links away
  std::span<const local_index> sequence{};  ///< of the rows, unless that is their own
  int threads = 1;                          ///< each of which takes a run of it
};

/// One thread's roots. It takes only rows whose label is `free`, and others may change theirs
/// meanwhile. Any label below 0 is that of a row without an aggregate.
class greedy_roots {
 public:
  enum class verdict { never, root, blocked };

  /// It borrows its arguments. The roots' labels count from `first`.
  greedy_roots(const strong_graph& graph, global_index* labels, bool two_rings, global_index free,
               global_index first)
      : graph_(graph), labels_(labels), two_rings_(two_rings), free_(free), first_(first) {}

  /// `blocked` by a neighbour that is not this thread's, or `never` if one is taken or it has none.
  [[nodiscard]] verdict judge(local_index i) const {
    global_index highest = -1;
    bool all_free = true;
    for (const local_index j : graph_.of(i)) {
      const global_index theirs = label(j).load(std::memory_order_relaxed);
      highest = std::max(highest, theirs);
      all_free &= theirs == free_;
    }
    if (highest >= 0 || graph_.of(i).empty()) return verdict::never;
    return all_free ? verdict::root : verdict::blocked;
  }

  /// Makes `i` a root, with the neighbours that are free.
  void take(local_index i) {
    const global_index own = first_ + std::ssize(roots);
    roots.push_back(i);
    label(i).store(own, std::memory_order_relaxed);
    const std::span<local_index> taken = claim(graph_.of(i), own, first_ring_);
    if (!two_rings_) return;
    // Five are too many for the smoother along a line.
    if (graph_.of(i).size() <= 2 && (taken.size() < 2 || !is_loop(i, taken[0], taken[1]))) return;
    for (const local_index j : taken) prefetch_ahead(graph_.of(j).data(), 0);
    for (const local_index j : taken) claim(graph_.of(j), own, second_ring_);
  }

  buffer<local_index> roots;

 private:
  [[nodiscard]] std::atomic_ref<global_index> label(local_index i) const {
    return std::atomic_ref(labels_[i]);
  }

  /// Whether the line from `root` through `next` comes round to its `other` neighbour by free rows,
  /// with at most 8 in all, as DG's unknowns around a vertex do.
  [[nodiscard]] bool is_loop(local_index root, local_index next, local_index other) const {
    for (local_index count = 3, from = root; count <= 8; ++count) {
      const std::span<const local_index> both = graph_.of(next);
      if (both.size() != 2) return false;
      from = std::exchange(next, both[0] == from ? both[1] : both[0]);
      if (next == other) return true;
      if (label(next).load(std::memory_order_relaxed) != free_) return false;
    }
    return false;
  }

  /// Returns those of the `rows` that were free, in the `room`.
  std::span<local_index> claim(std::span<const local_index> rows, global_index own,
                               std::vector<local_index>& room) const {
    if (room.size() < rows.size()) room.resize(2 * rows.size());
    local_index* end = room.data();
    for (const local_index j : rows) {
      *end = j;
      end += label(j).load(std::memory_order_relaxed) == free_ ? 1 : 0;
    }
    const std::span<local_index> taken(room.data(), end);
    for (const local_index j : taken) label(j).store(own, std::memory_order_relaxed);
    return taken;
  }

  const strong_graph& graph_;
  global_index* labels_;
  bool two_rings_;
  global_index free_;
  global_index first_;
  std::vector<local_index> first_ring_;
  std::vector<local_index> second_ring_;
};

}  // namespace sparloom::detail
