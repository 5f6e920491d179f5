#pragma once

// W = (L + H/2 + D/2) P, of which the coarse matrix is made, and from the same sums the cycle's
// G = (L + H) P.

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>

#include <sparloom/amg/detail/coloured/short_rows.hpp>
#include <sparloom/amg/detail/coloured/slots.hpp>
#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/storage/detail/spgemm/sparse_accumulator.hpp>

namespace sparloom::detail {

/// Some rows of W. All that the restriction needs of one lies in two places.
template <std::floating_point F>
struct half_rows {
  struct header {
    std::uint32_t start;       ///< in the `terms`
    std::array<F, 2> carried;  ///< of two vectors that are restricted with W
  };

  static constexpr int stride = 12;  ///< terms that may be read at once, also past the last

  buffer<header> headers;  ///< one more than the rows
  buffer<term<F>> terms;
};

/// One part's W and G, slice by slice.
template <std::floating_point F>
class half_product {
 public:
  /// It borrows its arguments. W holds one of so many `pieces` of the part at a time.
  half_product(const triangles_and_halo<F>& a, const short_prolongator& p, local_index rows,
               int pieces)
      : a_(a), p_(p.rows.data()), cols_(p.cols.size()) {
    // Room that stays unused would keep pages that earlier arrays have freed from later ones.
    const std::size_t slices = rows / lane_count;
    const std::size_t links = a.lower.most_entries() + a.halo.most_entries();
    w.headers.resize(rows / pieces + lane_count + entry_index{1});
    w.terms.reserve(std::min(links + 4 * slices, 10 * slices) * lane_count / pieces);
    g.reserve(slices, std::min(links + 2 * slices, 6 * slices));
  }

  /// Writes the rows of W from `to` on, and appends those of G, less what is `negligible`. Returns
  /// the slice of (L + H/2 + D/2) (1 − P 1).
  [[gnu::always_inline]] lanes<F> add_slice(local_index slice, local_index first,
                                            const lanes<F>& diagonal, const lanes<F>& negligible,
                                            typename half_rows<F>::header* to) {
    const entry_index room =
        short_row::length * (entry_index{a_.lower.width(slice)} + a_.halo.width(slice) + 1);
    half_.reserve(std::min<entry_index>(room, cols_));
    whole_.reserve(std::min<entry_index>(room, cols_));
    half_.resize(0);
    lanes<F> shortfall = add(half_, a_.lower, slice);
    whole_.assign(half_);
    if (!a_.halo.is_empty(slice)) {
      shortfall += add(whole_, a_.halo, slice) * 0.5F;
      // Half of H is the mean of none and all, and the slots of the one begin those of the other.
      half_.resize(whole_.size());
      for (local_index k = 0; k < half_.size(); ++k)
        half_[k].set(whole_[k].column, (half_[k].value + whole_[k].value) * 0.5F);
    }
    std::array<local_index, lane_count> own{};
    std::iota(own.begin(), own.end(), first);
    half_.add(scaled_rows(p_, own.data(), diagonal * 0.5F, shortfall));
    write_w(to);
    write_g(negligible);
    return shortfall;
  }

  half_rows<F> w;
  lane_rows<F> g;

 private:
  /// Adds the slice times P to the `sums`, and returns the slice times 1 − P 1.
  [[gnu::always_inline]] lanes<F> add(slot_sums<F>& sums, const lane_rows<F>& rows,
                                      local_index slice) {
    constexpr local_index long_slice = 64;
    const bool is_long = rows.width(slice) > long_slice;
    if (is_long) add_by_lane(sums, rows, slice);
    lanes<F> shortfall{};
    rows.for_entries(
        slice, [&](const auto& e, local_index base) __attribute__((always_inline)) {
          const auto terms = scaled_rows(shifted(p_, base), e.offset.data(), e.values(), shortfall);
          if (!is_long) sums.add(terms);
        });
    return shortfall;
  }

  /// Scanning the slots of long rows would take quadratic time.
  [[gnu::noinline]] void add_by_lane(slot_sums<F>& sums, const lane_rows<F>& rows,
                                     local_index slice) {
    if (!space_) space_.emplace(cols_);
    for (int lane = 0; lane < lane_count; ++lane) {
      sparse_accumulator<F> row(*space_);
      for (local_index k = 0; k < sums.size() && sums[k].column[lane] >= 0; ++k)
        row.add(sums[k].column[lane], sums[k].value[lane]);
      rows.for_entries(slice, [&](const auto& e, local_index base) {
        const short_row& p = p_[base + e.offset[lane]];
        for (int k = 0; k < short_row::length && e.value[lane] != 0; ++k) {
          if (p.column[k] >= 0) row.add_without_branch(p.column[k], e.value[lane] * p.weight(k));
        }
      });
      sums.resize(std::max<local_index>(sums.size(), std::ssize(row.columns())));
      for (local_index k = 0; const local_index c : row.columns()) sums[k++].set(lane, {c, row[c]});
      row.truncate(0);
    }
  }

  /// Each row is written with all the slots, from the last, so later rows cover its excess.
  [[gnu::always_inline]] void write_w(typename half_rows<F>::header* to) {
    const local_index slots = half_.size();
    entry_index at = to->start;
    const entry_index end = at + entry_index{slots} * lane_count + half_rows<F>::stride;
    if (end > std::ssize(w.terms))
      w.terms.resize(narrow<std::uint32_t>(end + 1024, "a piece of a Galerkin product"));
    integers lengths{};
    for (local_index k = 0; k < slots; ++k) lengths += -(half_[k].column > integers::all(-1));
    std::array<term<F>*, lane_count> rows{};
#pragma GCC unroll 8
    for (int lane = 0; lane < lane_count; ++lane) {
      rows[lane] = w.terms.data() + at;
      to[lane + 1].start = static_cast<std::uint32_t>(at += lengths[lane]);
    }
    const term_lanes<F>* const sums = half_.first(slots).data();
    for (entry_index k = slots; k-- > 0;) {
      std::array<term<F>, lane_count> terms;
      sums[k].store(terms.data());
      keep_in_memory(terms);
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) rows[lane][k] = terms[lane];
    }
  }

  /// Keeps the largest entries, 48 at most, until the rest are `negligible` in the root mean square
  /// of the lanes. Those that stay share what is dropped, so G keeps its row sums.
  [[gnu::always_inline]] void write_g(const lanes<F>& negligible) {
    const lanes<F> unit = inverse(negligible);
    lanes<F> rest{};
    for (local_index k = 0; k < whole_.size(); ++k) rest += abs(whole_[k].value);
    lanes<F> kept = lanes<F>::all(tiny<F>);
    local_index width = 0;
    for (; width < std::min(whole_.size(), 48); ++width) {
      if (width > 0 && sum_of(rest * unit * (rest * unit)) <= lane_count) break;
      whole_.raise(width);
      rest += -abs(whole_[width].value);
      kept += abs(whole_[width].value);
    }
    lanes<F> dropped{};
    for (local_index k = width; k < whole_.size(); ++k) dropped += whole_[k].value;
    for (local_index k = 0; k < width; ++k)
      whole_[k].value += dropped / kept * abs(whole_[k].value);
    g.append(whole_.first(width));
  }

  const triangles_and_halo<F>& a_;
  const short_row* p_;
  local_index cols_;
  slot_sums<F> half_;
  slot_sums<F> whole_;
  std::optional<typename sparse_accumulator<F>::workspace> space_;
};

}  // namespace sparloom::detail
