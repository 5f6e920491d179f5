#pragma once

// A level's one copy for the cycle, on which the setup works too: A = L + D + U + H, by
// position. L and U are the triangles within a thread's part. The halo H has the links to other
// threads and ranks.

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include <sparloom/amg/detail/coloured/order.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

/// Added to a divisor that may be 0.
template <std::floating_point F>
inline constexpr F tiny = 1000 * std::numeric_limits<F>::min();

template <std::floating_point F>
struct triangles_and_halo {
  lane_rows<F> lower;
  lane_rows<F> upper;
  lane_rows<F> halo;  ///< the last entry of a slice that has any is on the diagonal
  std::vector<local_index> with_halo;  ///< those slices

  /// Calls `f(entry, base)` for each of the slice's entries off the diagonal.
  template <class Visit>
  [[gnu::always_inline]] void for_links(local_index slice, const Visit& f) const {
    for (const lane_rows<F>* rows : {&lower, &upper, &halo}) {
      local_index left = rows == &halo ? halo.width(slice) - 1 : INT32_MAX;
      rows->for_entries(
          slice, [&](const auto& e, local_index base) __attribute__((always_inline)) {
            if (left-- > 0) f(e, base);
          });
    }
  }
};

template <std::floating_point F>
struct coloured_matrix {
  std::shared_ptr<const sweep_order> order;
  double scale;  ///< by which the entries have been multiplied
  std::vector<triangles_and_halo<F>> parts{};
  buffer<F> diagonal{};  ///< zero in the rows that take no part

  // The cycle needs none of these.
  buffer<F> cancelled{};  ///< see `cancelled_up_to`
  buffer<F> strongest{};  ///< the largest entry against the sign of the diagonal, or 0
  buffer<F> row_sum{};    ///< added up before the entries were rounded

  void shed() {
    for (buffer<F>* v : {&cancelled, &strongest, &row_sum}) *v = buffer<F>();
  }

  [[nodiscard, gnu::always_inline]] lanes<F> diagonal_at(local_index position) const {
    return lanes<F>::at(diagonal.data() + position);
  }

  /// Runs `kernel(t)` for each part, on its thread.
  template <class Kernel>
  void on_parts(const Kernel& kernel) const {
    on_threads(static_cast<int>(parts.size()),
               [&](int t) { run_in_lanes([&]() __attribute__((always_inline)) { kernel(t); }); });
  }
};

/// ±1, opposite to the `diagonal`, so that a strong link times this is positive.
template <std::floating_point F>
[[gnu::always_inline]] inline lanes<F> against(const lanes<F>& diagonal) {
  return select(diagonal < lanes<F>{}, lanes<F>::all(1), lanes<F>::all(-1));
}

/// 1 / `diagonal`, or 0.
template <std::floating_point F>
[[gnu::always_inline]] inline lanes<F> inverse(const lanes<F>& diagonal) {
  const integers is_zero = diagonal.equals(lanes<F>{});
  return where(~is_zero, lanes<F>::all(1) / select(is_zero, lanes<F>::all(1), diagonal));
}

/// A thin element couples two lines of nodes by entries that add up to 0: a positive one, and
/// negative ones that are no larger, however large beside the `strongest`. The same holds for the
/// planes of a long element. Given the `sum` of the positive entries and the `most` of them, this
/// is the size that a link must exceed to be strong, or 0 in other rows. A boundary layer of thin
/// quadrilaterals takes 20 iterations with it, and 800 without.
template <std::floating_point F>
[[gnu::always_inline]] inline lanes<F> cancelled_up_to(const lanes<F>& diagonal,
                                                       const lanes<F>& strongest,
                                                       const lanes<F>& sum, const lanes<F>& most) {
  const integers is_thin = strongest > diagonal * 0.4F;
  const integers is_long = most > strongest;
  return where((sum > diagonal * 0.25F) & (is_thin | is_long),
               smaller(most * 1.1F, strongest * 0.7F));
}

}  // namespace sparloom::detail
