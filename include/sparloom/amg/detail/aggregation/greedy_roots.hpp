#pragma once

// The first phase of aggregation: in order, a row whose neighbours are all free becomes a root and
// takes them. That tiles a structured grid.

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/strength.hpp>

namespace sparloom::detail {

/// How roots are chosen.
struct root_order {
  bool two_rings = false;  ///< whether a root also takes the free rows two links away
  std::span<const local_index> sequence{};  ///< of the rows, unless that is their own
  int threads = 1;                          ///< each of which takes a run of it
};

/// One thread's roots. It takes only rows whose label is `free`, and others may change theirs
/// meanwhile. Any label below 0 is that of a row without an aggregate.
template <Scalar T>
class greedy_roots {
 public:
  enum class verdict { never, root, blocked };

  /// It borrows its arguments. The roots' labels count from `first`.
  greedy_roots(const local_csr<T>& a, const strength<T>& links, global_index* labels,
               bool two_rings, global_index free, global_index first)
      : a_(a.pointers()),
        links_(links),
        labels_(labels),
        two_rings_(two_rings),
        free_(free),
        first_(first) {}

  /// `blocked` by a neighbour that is not this thread's, or `never` if one is taken or it has none.
  [[nodiscard]] verdict judge(local_index i) const {
    verdict so_far = verdict::never;
    for (entry_index k = a_.offsets[i]; k < a_.offsets[i + 1]; ++k) {
      const global_index theirs = label(a_.columns[k]).load(std::memory_order_relaxed);
      const bool counts = links_.symmetric_strong(i, a_.columns[k], a_.values[k]);
      if ((static_cast<int>(counts) & static_cast<int>(theirs >= 0)) != 0) return verdict::never;
      so_far = std::max(so_far, !counts           ? verdict::never
                                : theirs == free_ ? verdict::root
                                                  : verdict::blocked);
    }
    return so_far;
  }

  /// Makes `i` a root, with the neighbours that are free.
  void take(local_index i) {
    const global_index own = first_ + std::ssize(roots);
    roots.push_back(i);
    label(i).store(own, std::memory_order_relaxed);
    const std::span<local_index> ring = neighbours(i, first_ring_);
    const auto taken = claim(ring, own);
    if (!two_rings_) return;
    // Five are too many for the smoother along a line.
    if (ring.size() <= 2 && (taken.size() < 2 || !is_loop(i, taken[0], taken[1]))) return;
    for (const local_index j : taken) {
      prefetch_ahead(a_.columns + a_.offsets[j], 0);
      for (const int line : {0, 1}) prefetch_ahead(a_.values + a_.offsets[j], 64 * line);
    }
    for (const local_index j : taken) claim(neighbours(j, second_ring_), own);
  }

  buffer<local_index> roots;

 private:
  [[nodiscard]] std::atomic_ref<global_index> label(local_index i) const {
    return std::atomic_ref(labels_[i]);
  }

  [[nodiscard]] entry_index length(local_index i) const {
    return a_.offsets[i + 1] - a_.offsets[i];
  }

  /// Whether the line from `root` through `next` comes round to its `other` neighbour by free rows,
  /// with at most 8 in all, as DG's unknowns around a vertex do.
  bool is_loop(local_index root, local_index next, local_index other) {
    for (local_index count = 3, from = root; count <= 8; ++count) {
      const std::span<local_index> both = neighbours(next, second_ring_);
      if (both.size() != 2) return false;
      from = std::exchange(next, both[0] == from ? both[1] : both[0]);
      if (next == other) return true;
      if (label(next).load(std::memory_order_relaxed) != free_) return false;
    }
    return false;
  }

  /// The mutually strong ones.
  std::span<local_index> neighbours(local_index i, std::vector<local_index>& room) const {
    if (std::ssize(room) < length(i)) room.resize(2 * length(i));
    local_index* end = room.data();
    a_.for_row(i, [&, is_strong = links_.test_for(i)](local_index j, T value) {
      *end = j;
      end += static_cast<int>(is_strong(value)) & static_cast<int>(links_.strong(j, value));
    });
    // That takes aᵢⱼ for aⱼᵢ. A dense row would so gather every row that it names, though none
    // depends on it. So for a row 8 times as long as row j, aⱼᵢ is looked up.
    const auto is_one_sided = [&](local_index j) {
      if (label(j).load(std::memory_order_relaxed) != free_ || length(i) <= 8 * length(j))
        return false;
      bool mutual = false;
      links_.for_strong(j, [&](local_index k, T) { mutual |= k == i; });
      return !mutual;
    };
    return {room.data(), length(i) > 64 ? std::remove_if(room.data(), end, is_one_sided) : end};
  }

  /// Returns those of the `rows` that were free, in their place.
  std::span<local_index> claim(std::span<local_index> rows, global_index own) const {
    std::size_t count = 0;
    for (const local_index j : rows) {
      rows[count] = j;
      count += label(j).load(std::memory_order_relaxed) == free_ ? 1 : 0;
    }
    for (const local_index j : rows.first(count)) label(j).store(own, std::memory_order_relaxed);
    return rows.first(count);
  }

  csr_pointers<T> a_;
  const strength<T>& links_;
  global_index* labels_;
  bool two_rings_;
  global_index free_;
  global_index first_;
  std::vector<local_index> first_ring_;
  std::vector<local_index> second_ring_;
};

}  // namespace sparloom::detail
