#pragma once

// Making a `coloured_matrix` of rows in CSR.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <sparloom/amg/detail/coloured/colouring.hpp>
#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>

namespace sparloom::detail {

/// The one pass over the values, for one part: it renumbers, converts, splits and slices them.
template <std::floating_point F>
class slice_writer {
 public:
  /// It borrows its arguments.
  slice_writer(const local_csr<double>& a, const diagonal_and_l1_norms<double>& norms,
               coloured_matrix<F>& out, int t)
      : a_(a.pointers()),
        entries_(a.offsets.back()),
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
    room_ = narrow<local_index>(3 * (widest + entry_index{1}) * lane_count, "a slice's size") / 3;
    terms_.assign(3 * room_ + 1, {});
  }

  [[gnu::always_inline]] void run() {
    for (local_index k = 0, p = part_.positions.begin; p < part_.positions.end;
         ++k, p += lane_count) {
      if (part_.positions.end - p > 5 * lane_count) prefetch_after(order_.row.data() + p);
      write(k, p, sort_out(part_.slices[k], p));
    }
    for (lane_rows<F>* rows : to_) rows->trim();
  }

 private:
  /// Of L, U and H: where each lane's terms end.
  using list_ends = std::array<integers, 3>;

  static std::array<local_index, 3> widths_of(const sweep_order::slice& s) {
    return {s.lower, s.upper, s.halo + (s.halo > 0 ? 1 : 0)};
  }

  /// For the slices after the one with these `rows`.
  [[gnu::always_inline]] void prefetch_after(const local_index* rows) {
    const entry_index* const offsets = a_.offsets;
    const double* const diagonal = norms_.diagonal.data();
    const double* const row_sum = norms_.row_sum.data();
    const auto soon = rows_or_first(rows + entry_index{2} * lane_count);
    const auto later = rows_or_first(rows + entry_index{4} * lane_count);
#pragma GCC unroll 8
    for (int lane = 0; lane < lane_count; ++lane) {
      prefetch_ahead(offsets + later[lane], 0);
      prefetch_ahead(diagonal + soon[lane], 0);
      prefetch_ahead(row_sum + soon[lane], 0);
      coming_[lane] = offsets[soon[lane]];
    }
  }

  /// Asks for a piece of one of the `coming_` rows. A processor drops what it is asked all at once.
  [[gnu::always_inline]] void prefetch_piece(const csr_pointers<double>& a, unsigned step) const {
    const entry_index first = coming_[step % lane_count];
    const std::uintptr_t done = step - step % lane_count;
#pragma GCC unroll 3
    for (std::uintptr_t line = 0; line < 3; ++line)
      prefetch_ahead(a.values + first, 8 * done + 64 * line);
#pragma GCC unroll 2
    for (std::uintptr_t line = 0; line < 2; ++line)
      prefetch_ahead(a.columns + first, 4 * done + 64 * line);
  }

  /// Goes along the slice's rows side by side, and puts each entry at the end of its lane's list.
  /// Short rows run on into the next, or start early if the arrays end there.
  [[gnu::always_inline]] list_ends sort_out(const sweep_order::slice& s, local_index p) {
    const auto rows = rows_or_first(&order_.row[p]);
    std::array<entry_index, lane_count> start{};
    std::array<local_index, lane_count> lengths{};
#pragma GCC unroll 8
    for (int lane = 0; lane < lane_count; ++lane) {
      start[lane] = a_.offsets[rows[lane]];
      lengths[lane] = static_cast<local_index>(a_.offsets[rows[lane] + 1] - start[lane]);
    }
    const integers length =
        select(integers::at(&order_.row[p]), integers{}, integers::at(lengths.data()));
    const local_index longest = largest_of(length);
    std::array<local_index, lane_count> early{};
    if (a_.offsets[largest_of(integers::at(rows.data()))] + longest > entries_) {
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) {
        early[lane] =
            static_cast<local_index>(std::max<entry_index>(start[lane] + longest - entries_, 0));
        start[lane] -= early[lane];
      }
    }

    const local_index first = part_.positions.begin;
    const integers own = integers::all(p) + lane_numbers();
    const integers before = integers::all(first + s.colour.begin);
    const integers after = integers::all(first + s.colour.end - 1);
    const integers outside = integers::all(first - 1);
    const integers end = integers::all(part_.positions.end);
    const integers nowhere = integers::all(3 * room_);
    integers in_lower = lane_numbers();
    integers in_upper = in_lower + integers::all(room_);
    integers in_halo = in_upper + integers::all(room_);
    const local_index* const position = order_.position.data();
    term<F>* const terms = terms_.data();
    const double scale = scale_;
    integers k = -integers::at(early.data());
    const csr_pointers<double> a = a_;
    for (local_index step = 0; step < longest; ++step) {
      const local_index* const j = shifted(a.columns, step);
      const double* const values = shifted(a.values, step);
      prefetch_piece(a, step);
      const integers given{integers::vector{position[j[start[0]]], position[j[start[1]]],
                                            position[j[start[2]]], position[j[start[3]]],
                                            position[j[start[4]]], position[j[start[5]]],
                                            position[j[start[6]]], position[j[start[7]]]}};
      const integers c = select(k | ~(k < length), own, given);
      const integers lower = (c > outside) & (c < before);
      const integers upper = (c > after) & (c < end);
      const integers halo = ~(lower | upper | c.equals(own));
      std::array<std::uint32_t, lane_count> to;
      select(lower, in_lower, select(upper, in_upper, select(halo, in_halo, nowhere))).store(&to);
      std::array<term<F>, lane_count> made;
      term_lanes<F>{c, gathered_as<F>(values, start.data(), scale)}.store(made.data());
      keep_in_memory(to, made);
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) terms[to[lane]] = made[lane];
      in_lower += lower & integers::all(lane_count);
      in_upper += upper & integers::all(lane_count);
      in_halo += halo & integers::all(lane_count);
      k += integers::all(1);
    }
    return {{{in_lower.v}, {in_upper.v}, {in_halo.v}}};
  }

  /// A slice of the `values`, which are by row, scaled.
  [[nodiscard, gnu::always_inline]] lanes<F> slice_of(const buffer<double>& values,
                                                      local_index p) const {
    return select(integers::at(&order_.row[p]), lanes<F>{},
                  gathered_as<F>(values.data(), rows_or_first(&order_.row[p]).data(), scale_));
  }

  /// D − H must be definite. Where ¾ Σ|H| exceeds D / 2, the excess moves from the diagonal of H to
  /// D, as in l1 Gauss-Seidel.
  [[gnu::always_inline]] void write(local_index slice, local_index p, const list_ends& ends) {
    lanes<F> diagonal = slice_of(norms_.diagonal, p);
    slice_of(norms_.row_sum, p).store(&out_.row_sum[p]);
    const lanes<F> sign = against(diagonal);
    const integers takes_part = abs(diagonal) > lanes<F>{};
    lanes<F> strongest{};
    lanes<F> along{};  // the sum of the entries of the diagonal's sign
    lanes<F> most{};   // and the largest
    term_lanes<F>* const across = across_.data();
    for (int k = 0; const local_index width : widths_of(part_.slices[slice])) {
      lanes<F> size{};
      const term<F>* terms = terms_.data() + k * room_;
      integers left = ends[k] - integers::all(k * room_ + lane_count);
      for (local_index w = 0; w < width; ++w, terms += lane_count) {
        const term_lanes<F> given = term_lanes<F>::at(terms);
        const lanes<F> values = select(left, lanes<F>{}, given.value);
        across[w].set(select(left, integers::all(-1), given.column), values);
        left += integers::all(-lane_count);
        strongest = larger(strongest, sign * values);
        along += larger(-sign * values, lanes<F>{});
        most = larger(most, -sign * values);
        size += abs(values);
      }
      if (to_[k] == &made_.halo && width > 0) {
        const lanes<F> moved =
            sign * where(takes_part, larger(size * 0.75F - abs(diagonal) * 0.5F, lanes<F>{}));
        across[width - 1].set(integers::all(p) + lane_numbers(), moved);
        diagonal += -moved;
        made_.with_halo.push_back(slice);
      }
      to_[k++]->append(std::span(across, width));
    }
    cancelled_up_to(abs(diagonal), strongest, along, most).store(&out_.cancelled[p]);
    diagonal.store(&out_.diagonal[p]);
    where(takes_part, strongest).store(&out_.strongest[p]);
  }

  csr_pointers<double> a_;
  entry_index entries_;
  const diagonal_and_l1_norms<double>& norms_;
  double scale_;
  const sweep_order& order_;
  const sweep_order::part& part_;
  coloured_matrix<F>& out_;
  triangles_and_halo<F>& made_;
  std::array<lane_rows<F>*, 3> to_;
  local_index room_;       // for each of them in the `terms_`
  buffer<term<F>> terms_;  // of one slice, entry by entry and then lane by lane; and a spare
  buffer<term_lanes<F>> across_;
  std::array<entry_index, lane_count> coming_{};  // where the rows of a later slice begin
};

/// Local. `scale` times `a`, in an `order` that may be null.
template <std::floating_point F, std::floating_point T>
std::shared_ptr<coloured_matrix<F>> coloured_form(const setup_matrix<T>& a, T scale,
                                                  std::shared_ptr<const sweep_order> order) {
  setup_state<T>& held = state_of(a);
  if (!order)
    order =
        std::make_shared<const sweep_order>(sweep_order_of(held.a, {}, held.net.team.threads()));
  const diagonal_and_l1_norms<T>& norms = held.norms();
  coloured_matrix<F> made{std::move(order), scale};
  made.parts.resize(made.order->parts.size());
  for (buffer<F>* v : {&made.diagonal, &made.cancelled, &made.strongest, &made.row_sum})
    v->resize(made.order->row.size());
  on_threads(static_cast<int>(made.parts.size()), [&](int t) {
    slice_writer<F> writer(held.a.entries, norms, made, t);
    run_in_lanes([&]() __attribute__((always_inline)) { writer.run(); });
  });
  return std::make_shared<coloured_matrix<F>>(std::move(made));
}

}  // namespace sparloom::detail
