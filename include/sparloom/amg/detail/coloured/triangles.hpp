#pragma once

// A level's one copy for the cycle, on which the setup works too: A = L + D + U + H, in float and
// by position. L and U are the triangles within a thread's part. The halo H has the links to other
// threads and ranks.

#include <cstdint>
#include <memory>
#include <vector>

#include <sparloom/amg/detail/coloured/order.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

/// A matrix in float errs by up to ε κ in the energy of a smooth vector. Past this, the restarts of
/// CG in float cost more than it saves.
inline constexpr double largest_float_condition = 5e7;

struct triangles_and_halo {
  lane_rows lower;
  lane_rows upper;
  lane_rows halo;  ///< the last entry of a slice that has any is on the diagonal
  std::vector<local_index> with_halo;  ///< those slices

  /// Calls `f(entry, base)` for each of the slice's entries off the diagonal.
  template <class F>
  [[gnu::always_inline]] void for_links(local_index slice, const F& f) const {
    for (const lane_rows* rows : {&lower, &upper, &halo}) {
      local_index left = rows == &halo ? halo.width(slice) - 1 : INT32_MAX;
      rows->for_entries(
          slice, [&](const auto& e, local_index base) __attribute__((always_inline)) {
            if (left-- > 0) f(e, base);
          });
    }
  }
};

struct coloured_matrix {
  std::shared_ptr<const sweep_order> order;
  double scale;  ///< by which the entries have been multiplied
  std::vector<triangles_and_halo> parts{};
  buffer<float> diagonal{};  ///< zero in the rows that take no part

  // The cycle needs none of these.
  buffer<float> cancelled{};  ///< see `cancelled_up_to`
  buffer<float> strongest{};  ///< the largest entry against the sign of the diagonal, or 0
  buffer<float> row_sum{};    ///< added up before the entries were rounded

  [[nodiscard, gnu::always_inline]] floats diagonal_at(local_index position) const {
    return floats::at(diagonal.data() + position);
  }

  /// Runs `kernel(t)` for each part, on its thread.
  template <class Kernel>
  void on_parts(const Kernel& kernel) const {
    on_threads(static_cast<int>(parts.size()),
               [&](int t) { run_in_lanes([&]() __attribute__((always_inline)) { kernel(t); }); });
  }
};

/// ±1, opposite to the `diagonal`, so that a strong link times this is positive.
[[gnu::always_inline]] inline floats against(const floats& diagonal) {
  return select(diagonal < floats{}, floats::all(1), floats::all(-1));
}

/// 1 / `diagonal`, or 0.
[[gnu::always_inline]] inline floats inverse(const floats& diagonal) {
  const integers is_zero = diagonal.equals(floats{});
  return where(~is_zero, floats::all(1) / select(is_zero, floats::all(1), diagonal));
}

/// A thin element couples two lines of nodes by entries that add up to 0: a positive one, and
/// negative ones that are no larger, however large beside the `strongest`. The same holds for the
/// planes of a long element. Given the `sum` of the positive entries and the `most` of them, this
/// is the size that a link must exceed to be strong, or 0 in other rows. A boundary layer of thin
/// quadrilaterals takes 20 iterations with it, and 800 without.
[[gnu::always_inline]] inline floats cancelled_up_to(const floats& diagonal,
                                                     const floats& strongest, const floats& sum,
                                                     const floats& most) {
  const integers is_thin = strongest > diagonal * 0.4F;
  const integers is_long = most > strongest;
  return where((sum > diagonal * 0.25F) & (is_thin | is_long),
               smaller(most * 1.1F, strongest * 0.7F));
}

}  // namespace sparloom::detail
