#pragma once

// A level's one copy for the cycle, on which the setup works too: A = L + D + U + H, in float and
// by position. L and U are the triangles within a thread's part. The halo H has the links to other
// threads and ranks.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/order.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>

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

/// The one pass over the values, for one part: it renumbers, converts, splits and slices them.
template <std::floating_point T>
class slice_writer {
 public:
  /// It borrows its arguments.
  slice_writer(const local_csr<T>& a, const diagonal_and_l1_norms<T>& norms, coloured_matrix& out,
               int t)
      : a_(a.pointers()),
        norms_(norms),
        scale_(out.scale),
        order_(*out.order),
        part_(order_.parts[t]),
        out_(out),
        made_(out.parts[t]),
        to_{&made_.lower, &made_.upper, &made_.halo} {
    local_index widest = 0;
    std::array<std::size_t, 3> entries{};
    for (const sweep_order::slice& s : part_.slices) {
      for (std::size_t k = 0; const local_index width : widths_of(s)) {
        entries[k++] += width;
        widest = std::max(widest, width);
      }
    }
    for (std::size_t k = 0; k < to_.size(); ++k) to_[k]->reserve(part_.slices.size(), entries[k]);
    across_.resize(widest);
    for (buffer<term>& terms : terms_) terms.assign((widest + entry_index{1}) * lane_count, {});
  }

  [[gnu::always_inline]] void run() {
    for (local_index k = 0, p = part_.positions.begin; p < part_.positions.end;
         ++k, p += lane_count) {
      const sweep_order::slice& s = part_.slices[k];
      for (int lane = 0; lane < lane_count; ++lane) {
        s.halo > 0 ? sort_out<true>(s, p + lane) : sort_out<false>(s, p + lane);
      }
      write(k, p);
    }
    for (lane_rows* rows : to_) rows->trim();
  }

 private:
  /// A column, and above it the bits of a value.
  using term = std::uint64_t;

  static std::array<local_index, 3> widths_of(const sweep_order::slice& s) {
    return {s.lower, s.upper, s.halo + (s.halo > 0 ? 1 : 0)};
  }

  /// Each entry goes to the end of all three lists, and one of them grows, which takes no branch.
  template <bool Halo>
  [[gnu::always_inline]] void sort_out(const sweep_order::slice& s, local_index p) {
    const local_index* const row = order_.row.data();
    if (part_.positions.end - p > 32) {
      const local_index soon = std::max(row[p + 16], 0);
      prefetch_rows<true>(a_, soon, std::max(row[p + 32], 0));
      prefetch_ahead(norms_.diagonal.data() + soon, 0);
      prefetch_ahead(norms_.row_sum.data() + soon, 0);
      // A row's last column is the one that earlier rows are least likely to have had.
      const entry_index end = a_.offsets[std::max(row[p + 8], 0) + 1];
      if (end > 0) prefetch_ahead(order_.position.data() + a_.columns[end - 1], 0);
    }
    const int lane = p % lane_count;
    term* lower = &terms_[0][lane];
    term* upper = &terms_[1][lane];
    term* halo = &terms_[2][lane];
    const local_index i = row[p];
    if (i != sweep_order::padding) {
      const unsigned first = part_.positions.begin;
      const unsigned after = first + s.colour.end;
      const unsigned before_count = s.colour.begin;
      const unsigned after_count = part_.positions.end - after;
      a_.for_row(i, [&, position = order_.position.data(), scale = scale_](local_index j, T value) {
        const local_index c = position[j];
        const term made = term{std::bit_cast<std::uint32_t>(static_cast<float>(scale * value))}
                              << 32U |
                          static_cast<std::uint32_t>(c);
        const entry_index is_lower = Halo ? c - first < before_count : c < p;
        const entry_index is_upper = Halo ? c - after < after_count : c > p;
        *lower = *upper = made;
        lower += is_lower * lane_count;
        upper += is_upper * lane_count;
        if constexpr (Halo) {
          *halo = made;
          halo += (static_cast<entry_index>(c != p) - is_lower - is_upper) * lane_count;
        }
      });
    }
    for (std::size_t k = 0; const term* end : {lower, upper, halo}) {
      counts_[k][lane] = static_cast<local_index>((end - terms_[k].data()) / lane_count);
      ++k;
    }
    out_.diagonal[p] =
        i == sweep_order::padding ? 0 : static_cast<float>(scale_ * norms_.diagonal[i]);
    out_.row_sum[p] =
        i == sweep_order::padding ? 0 : static_cast<float>(scale_ * norms_.row_sum[i]);
  }

  /// D − H must be definite. Where ¾ Σ|H| exceeds D / 2, the excess moves from the diagonal of H to
  /// D, as in l1 Gauss-Seidel.
  [[gnu::always_inline]] void write(local_index slice, local_index p) {
    const integers own = integers::all(p) + integers{{0, 1, 2, 3, 4, 5, 6, 7}};
    floats diagonal = floats::at(&out_.diagonal[p]);
    const floats sign = against(diagonal);
    const integers takes_part = abs(diagonal) > floats{};
    floats strongest{};
    floats along{};  // the sum of the entries of the diagonal's sign
    floats most{};   // and the largest
    for (std::size_t k = 0; const local_index width : widths_of(part_.slices[slice])) {
      const integers count = integers::at(counts_[k].data());
      floats size{};
      for (local_index w = 0; w < width; ++w) {
        const term* terms = &terms_[k][entry_index{w} * lane_count];
        const integers::vector first = integers::at(terms).v;
        const integers::vector second = integers::at(terms + lane_count / 2).v;
        integers columns{__builtin_shufflevector(first, second, 0, 2, 4, 6, 8, 10, 12, 14)};
        integers bits{__builtin_shufflevector(first, second, 1, 3, 5, 7, 9, 11, 13, 15)};
        if constexpr (std::endian::native == std::endian::big) std::swap(columns, bits);
        const integers present = count > integers::all(w);
        const floats values = where(present, {(floats::vector)bits.v});  // NOLINT: the same bits
        across_[w].set(columns | ~present, values);
        strongest = larger(strongest, sign * values);
        along += larger(-sign * values, floats{});
        most = larger(most, -sign * values);
        size += abs(values);
      }
      if (to_[k] == &made_.halo && width > 0) {
        const floats moved =
            sign * where(takes_part, larger(size * 0.75F - abs(diagonal) * 0.5F, floats{}));
        across_[width - 1].set(own, moved);
        diagonal += -moved;
        made_.with_halo.push_back(slice);
      }
      to_[k++]->append(std::span(across_).first(width));
    }
    cancelled_up_to(abs(diagonal), strongest, along, most).store(&out_.cancelled[p]);
    diagonal.store(&out_.diagonal[p]);
    where(takes_part, strongest).store(&out_.strongest[p]);
  }

  csr_pointers<T> a_;
  const diagonal_and_l1_norms<T>& norms_;
  T scale_;
  const sweep_order& order_;
  const sweep_order::part& part_;
  coloured_matrix& out_;
  triangles_and_halo& made_;
  std::array<lane_rows*, 3> to_;
  std::array<buffer<term>, 3> terms_;  // of one slice, entry by entry and then lane by lane
  std::array<std::array<local_index, lane_count>, 3> counts_{};
  buffer<term_lanes> across_;
};

/// Local. `scale` times `a`, in an `order` that may be null.
template <std::floating_point T>
std::shared_ptr<coloured_matrix> coloured_form(const setup_matrix<T>& a, T scale,
                                               std::shared_ptr<const sweep_order> order) {
  setup_state<T>& held = state_of(a);
  if (!order)
    order =
        std::make_shared<const sweep_order>(sweep_order_of(held.a, {}, held.net.team.threads()));
  const diagonal_and_l1_norms<T>& norms = held.norms();
  coloured_matrix made{std::move(order), scale};
  made.parts.resize(made.order->parts.size());
  for (buffer<float>* v : {&made.diagonal, &made.cancelled, &made.strongest, &made.row_sum})
    v->resize(made.order->row.size());
  on_threads(static_cast<int>(made.parts.size()), [&](int t) {
    slice_writer<T> writer(held.a.entries, norms, made, t);
    run_in_lanes([&]() __attribute__((always_inline)) { writer.run(); });
  });
  return std::make_shared<coloured_matrix>(std::move(made));
}

}  // namespace sparloom::detail
