#pragma once

// Half a Galerkin product, with no symbolic phase: Pᵀ A P = C + Cᵀ, where C = Pᵀ W and
// W = (L + H/2 + D/2) P. The same sums give the cycle's G = (L + H) P.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/prolongator.hpp>
#include <sparloom/storage/detail/spgemm/term_queue.hpp>

namespace sparloom::detail {

/// One part's W and G, slice by slice.
class half_product {
 public:
  /// It borrows its arguments. W holds one of so many `pieces` of the part at a time.
  half_product(const triangles_and_halo& a, const short_prolongator& p, local_index rows,
               int pieces)
      : w{p.cols.size()}, a_(a), p_(p.rows.data()) {
    const std::size_t expected = a.lower.most_entries() + a.halo.most_entries() + rows / 2;
    w.offsets.reserve(rows / pieces + lane_count + entry_index{1});
    w.columns.reserve(2 * expected * lane_count / pieces);
    w.values.reserve(w.columns.capacity());
    g.reserve(rows / lane_count, 2 * expected);
  }

  /// Returns the slice of (L + H/2 + D/2) (1 − P 1).
  [[gnu::always_inline]] floats add_slice(local_index slice, local_index first,
                                          const floats& diagonal, const floats& negligible) {
    const entry_index room =
        short_row::length * (entry_index{a_.lower.width(slice)} + a_.halo.width(slice) + 1);
    half_.reserve(std::min<entry_index>(room, w.cols));
    whole_.reserve(std::min<entry_index>(room, w.cols));
    half_.resize(0);
    floats shortfall = add(half_, a_.lower, slice);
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
    write_w();
    write_g(negligible);
    return shortfall;
  }

  local_csr<float> w;
  lane_rows g;

 private:
  /// Adds the slice times P to the `sums`, and returns the slice times 1 − P 1.
  [[gnu::always_inline]] floats add(slot_sums& sums, const lane_rows& rows, local_index slice) {
    constexpr local_index long_slice = 64;
    const bool is_long = rows.width(slice) > long_slice;
    if (is_long) add_by_lane(sums, rows, slice);
    floats shortfall{};
    rows.for_entries(
        slice, [&](const auto& e, local_index base) __attribute__((always_inline)) {
          auto terms =
              scaled_rows(lane_rows::from(p_, base), e.offset.data(), e.values(), shortfall);
          if (!is_long) sums.add(std::move(terms));
        });
    return shortfall;
  }

  /// Scanning the slots of long rows would take quadratic time.
  [[gnu::noinline]] void add_by_lane(slot_sums& sums, const lane_rows& rows, local_index slice) {
    if (!space_) space_.emplace(w.cols);
    for (int lane = 0; lane < lane_count; ++lane) {
      sparse_accumulator<float> row(*space_);
      for (local_index k = 0; k < sums.size() && sums[k].column[lane] >= 0; ++k)
        row.add(sums[k].column[lane], sums[k].value[lane]);
      rows.for_entries(slice, [&](const auto& e, local_index base) {
        const auto& [column, weight] = p_[base + e.offset[lane]];
        for (int k = 0; k < short_row::length && e.value[lane] != 0; ++k) {
          if (weight[k] != 0) row.add_without_branch(column[k], e.value[lane] * weight[k]);
        }
      });
      sums.resize(std::max<local_index>(sums.size(), std::ssize(row.columns())));
      for (local_index k = 0; const local_index c : row.columns()) {
        sums[k].column.v[lane] = c;
        sums[k++].value.v[lane] = row[c];
      }
      row.truncate(0);
    }
  }

  /// Each row is written with all the slots, and the next row over its excess.
  [[gnu::always_inline]] void write_w() {
    const local_index slots = half_.size();
    integers lengths{};
    for (local_index k = 0; k < slots; ++k) lengths += -(half_[k].column > integers::all(-1));
    entry_index at = w.offsets.back();
    if (const entry_index end = at + entry_index{slots} * lane_count; end > std::ssize(w.values)) {
      w.columns.resize(end + 1024);
      w.values.resize(end + 1024);
    }
    for (int lane = 0; lane < lane_count; ++lane) {
      local_index* const columns = w.columns.data() + at;
      float* const values = w.values.data() + at;
      for (local_index k = 0; k < slots; ++k) {
        columns[k] = half_[k].column[lane];
        values[k] = half_[k].value[lane];
      }
      w.offsets.push_back(at += lengths[lane]);
    }
  }

  /// Keeps the largest entries, 48 at most, until the rest are `negligible` in every lane.
  /// Those share what is dropped, so G keeps its row sums.
  [[gnu::always_inline]] void write_g(const floats& negligible) {
    floats rest{};
    for (local_index k = 0; k < whole_.size(); ++k) rest += abs(whole_[k].value);
    floats kept = floats::all(1e-35F);
    local_index width = 0;
    for (; width < std::min(whole_.size(), 48); ++width) {
      if (width > 0 && !any(rest > negligible)) break;
      whole_.raise(width);
      rest += -abs(whole_[width].value);
      kept += abs(whole_[width].value);
    }
    floats dropped{};
    for (local_index k = width; k < whole_.size(); ++k) dropped += whole_[k].value;
    for (local_index k = 0; k < width; ++k)
      whole_[k].value += dropped / kept * abs(whole_[k].value);
    g.append(whole_.first(width));
  }

  const triangles_and_halo& a_;
  const short_row* p_;
  slot_sums half_;
  slot_sums whole_;
  std::optional<sparse_accumulator<float>::workspace> space_;
};

/// The transpose of some rows of P.
struct short_restriction {
  struct entry {
    local_index row;
    float weight;
  };

  /// Gaps go to spare counters and a spare entry, which takes no branch.
  short_restriction(std::span<const short_row> rows, local_index cols)
      : offsets(cols + entry_index{6}, 0) {
    const auto for_entries = [&](const auto& f) {
      for (local_index i = 0; const auto& [column, weight] : rows) {
#pragma GCC unroll 4
        for (int k = 0; k < short_row::length; ++k)
          f(i, column[k] + (std::bit_cast<int>(weight[k]) == 0 ? cols + k : 0), weight[k]);
        ++i;
      }
    };
    std::uint32_t* const next = offsets.data() + 1;
    for_entries([=](local_index, local_index c, float) { ++next[c + 1]; });
    std::partial_sum(next, next + cols + 1, next);
    std::fill_n(next + cols, short_row::length, std::uint32_t{next[cols]});
    entries.resize(next[cols] + ahead + 1);
    for_entries([=, out = entries.data()](local_index i, local_index c, float weight) {
      out[next[c]] = {i, weight};
      next[c] += c < cols ? 1 : 0;
    });
    std::fill(entries.end() - ahead - 1, entries.end(), entry{});
  }

  static constexpr int ahead = 16;  ///< entries that may be read past the last
  buffer<std::uint32_t> offsets;
  buffer<entry> entries;
};

/// How much of the rows of G from `position` on may be dropped: 2% of D, unless their entries
/// cancel, as across a thin element. What G lost would then outweigh what remains.
[[gnu::always_inline]] inline floats negligible_in(const coloured_matrix& a, local_index position) {
  const integers cancels{
      __builtin_convertvector(lanes<std::int8_t>::at(&a.cancels[position]).v, integers::vector)};
  return abs(a.diagonal_at(position)) * select(cancels, floats::all(1e-7F), floats::all(0.02F));
}

/// Local. Pᵀ W, given the `rows` of P that W has.
inline local_csr<float> restricted(const local_csr<float>& w, std::span<const short_row> rows) {
  const local_index n = w.cols;
  const short_restriction r(rows, n);
  local_csr<float> c{n, buffer<entry_index>(n + entry_index{1}, 0)};
  c.columns.reserve(w.offsets.back() / 2);
  c.values.reserve(w.offsets.back() / 2);
  const auto terms = [&r, in = w.pointers(), room = std::ssize(w.values)](
                         local_index i, sparse_accumulator<float>& row) {
    term_queue<float, 16> queue(row);
    const auto* const end = &r.entries[r.offsets[i + 1]];
    for (const auto* e = &r.entries[r.offsets[i]]; e < end; ++e) {
      prefetch_ahead(in.offsets + e[short_restriction::ahead].row, 0);
      const entry_index soon = in.offsets[e[short_restriction::ahead / 2].row];
      prefetch_ahead(in.columns + soon, 16);
      prefetch_ahead(in.values + soon, 16);
      queue.add(in, room, e->row, e->weight);
    }
    queue.flush();
  };
  sparse_accumulator<float>::workspace space(n);
  append_rows<float>({0, n}, column_order::any, terms, space, c, c.offsets.data() + 1);
  return c;
}

/// Local. C + Cᵀ, where C is the sum of the `terms`. Its rows are unsorted, and have repeats.
inline local_csr<float> plus_transposes(std::vector<local_csr<float>> terms) {
  const local_index n = terms.front().rows();
  local_csr<float> sum{n, buffer<entry_index>(n + entry_index{2}, 0)};
  entry_index* const next = sum.offsets.data() + 1;
  for (const local_csr<float>& c : terms) {
    for (local_index i = 0; i < n; ++i) next[i + 1] += c.offsets[i + 1] - c.offsets[i];
    for (entry_index k = 0; k < c.offsets.back(); ++k) ++next[c.columns[k] + 1];
  }
  std::partial_sum(next, next + n + 1, next);
  sum.resize_entries(next[n]);
  local_index* const columns = sum.columns.data();
  float* const values = sum.values.data();
  for (local_csr<float>& c : terms) {
    for (local_index i = 0; i < n; ++i) {
      entry_index own = std::exchange(next[i], next[i] + c.offsets[i + 1] - c.offsets[i]);
      c.for_row(i, [&](local_index j, float value) {
        const entry_index mirror = next[j]++;
        columns[own] = j;
        columns[mirror] = i;
        values[own++] = values[mirror] = value;
      });
    }
    c = {};
  }
  sum.offsets.pop_back();
  return sum;
}

/// What one part adds to the coarse level.
struct coarse_share {
  lane_rows g{};
  local_csr<float> terms{};             ///< of C + Cᵀ
  buffer<std::array<float, 2>> sums{};  ///< Pᵀ A P 1, and Pᵀ m
};

/// Local. `scale_of(position)` is the fine level's m, a `level::diagonal_scale`. W is the largest
/// array of the setup, so a large part is taken in pieces, of which a rank has about 8.
template <class ScaleOf>
coarse_share share_of_part(const coloured_matrix& a, int t, const short_prolongator& p,
                           const ScaleOf& scale_of) {
  const triangles_and_halo& part = a.parts[t];
  const row_range mine = a.order->parts[t].positions;
  const local_index slices = (mine.end - mine.begin) / lane_count;
  const int pieces = std::max(std::min({slices / 4096, 4, 8 / static_cast<int>(a.parts.size())}),
                              1 + (slices >> 26));  // so that P has under 2³² entries in each
  const local_index n = p.cols.size();
  half_product product(part, p, slices * lane_count, pieces);
  coarse_share share{.sums = buffer<std::array<float, 2>>(n + entry_index{1}, {0, 0})};
  std::vector<local_csr<float>> terms;
  // With q = 1 − P 1, Pᵀ A P 1 = Pᵀ (A 1 − (L + H/2 + D/2) q) − Wᵀ q, in which nothing large
  // cancels.
  const auto add_slice =
      [&, sums = share.sums.data() ](local_index k) __attribute__((always_inline)) {
    const local_index at = mine.begin + k * lane_count;
    const floats smooth = floats::at(&a.row_sum[at]) -
                          product.add_slice(k, at, a.diagonal_at(at), negligible_in(a, at));
    for (int lane = 0; lane < lane_count; ++lane) {
      const float scale = scale_of(at + lane);
      const auto& [column, weight] = p.rows[at + lane];
      float q = 1;
#pragma GCC unroll 4
      for (int e = 0; e < short_row::length; ++e) {
        std::array<float, 2>& sum = sums[weight[e] == 0 ? n : column[e]];
        sum = {sum[0] + weight[e] * smooth[lane], sum[1] + weight[e] * scale};
        q -= weight[e];
      }
      if (q == 0) continue;
      product.w.for_row(product.w.rows() - lane_count + lane,
                        [&](local_index c, float value) { sums[c][0] -= q * value; });
    }
  };
  for (int piece = 0; piece < pieces; ++piece) {
    const local_index first = split_point(slices, pieces, piece);
    const local_index end = split_point(slices, pieces, piece + 1);
    product.w.offsets.resize(1);
    run_in_lanes([&]() __attribute__((always_inline)) {
      for (local_index k = first; k < end; ++k) add_slice(k);
    });
    terms.push_back(restricted(
        product.w, std::span(p.rows).subspan(mine.begin + first * lane_count, product.w.rows())));
  }
  share.g = std::move(product.g);
  product.w = {};
  share.terms = plus_transposes(std::move(terms));
  return share;
}

/// Local. `factor` times C + Cᵀ. The diagonal follows from the row sums, so rounding
/// to float does not touch the energy of smooth vectors, and a singular matrix stays singular.
template <Scalar T>
local_csr<T> coarse_rows(const std::vector<coarse_share>& shares, T factor, int threads) {
  const local_index n = shares.front().terms.rows();
  buffer<entry_index> work(n + entry_index{1});
  parallel_for(std::ssize(work), threads, [&](entry_index c) {
    work[c] = 0;
    for (const coarse_share& s : shares) work[c] += s.terms.offsets[c];
  });
  const auto terms = [&](local_index c, sparse_accumulator<T>& row) {
    double diagonal = 0;
    for (const coarse_share& s : shares) {
      s.terms.for_row(
          c, [&](local_index j, float value) { row.add_without_branch(j, factor * value); });
      diagonal += factor * s.sums[c][0];
    }
    if (row.columns().empty() && diagonal == 0) return;  // a ghost may have only its share of Wᵀ q
    row.add(c, 0);
    row[c] = 0;
    for (const local_index j : row.columns()) diagonal -= row[j];
    row[c] = static_cast<T>(diagonal);
  };
  return build_rows<T>(work, n, threads, column_order::sorted, terms);
}

}  // namespace sparloom::detail
