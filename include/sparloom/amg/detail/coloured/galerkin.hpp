#pragma once

// Half a Galerkin product, with no symbolic phase: Pᵀ A P = C + Cᵀ, where C = Pᵀ W and
// W = (L + H/2 + D/2) P. The same sums give the cycle's G = (L + H) P.

#include <algorithm>
#include <array>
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
    const std::size_t expected = a.lower.entries.size() + a.halo.entries.size() + rows / 2;
    w.offsets.reserve(rows / pieces + lane_count + entry_index{1});
    w.columns.reserve(2 * expected * lane_count / pieces);
    w.values.reserve(w.columns.capacity());
    g.offsets.reserve(rows / lane_count + 1);
    g.entries.reserve(2 * expected);
  }

  [[gnu::always_inline]] void add_slice(local_index slice, local_index first,
                                        const floats& diagonal, const floats& negligible) {
    const auto room = short_row::length * (a_.lower[slice].size() + a_.halo[slice].size() + 1);
    half_.reserve(std::min<entry_index>(room, w.cols));
    whole_.reserve(std::min<entry_index>(room, w.cols));
    half_.resize(0);
    add(half_, a_.lower[slice], 1);
    whole_.assign(half_);
    add(whole_, a_.halo[slice], 1);
    add(half_, a_.halo[slice], 0.5F);
    std::array<local_index, lane_count> own{};
    std::iota(own.begin(), own.end(), first);
    half_.add(scaled_rows(p_, own.data(), diagonal * 0.5F));
    write_w();
    write_g(negligible);
  }

  local_csr<float> w;
  lane_rows g;

 private:
  [[gnu::always_inline]] void add(slot_sums& sums, std::span<const entry_lanes> entries,
                                  float factor) {
    constexpr std::size_t long_slice = 64;
    if (entries.size() > long_slice) return add_by_lane(sums, entries, factor);
    for (const entry_lanes& e : entries) {
      prefetch_ahead(&e);
      sums.add(scaled_rows(p_, e.column.data(), e.values() * factor));
    }
  }

  /// Scanning the slots of long rows would take quadratic time.
  [[gnu::noinline]] void add_by_lane(slot_sums& sums, std::span<const entry_lanes> entries,
                                     float factor) {
    if (!space_) space_.emplace(w.cols);
    for (int lane = 0; lane < lane_count; ++lane) {
      sparse_accumulator<float> row(*space_);
      for (local_index k = 0; k < sums.size() && sums[k].column[lane] >= 0; ++k)
        row.add(sums[k].column[lane], sums[k].value[lane]);
      for (const entry_lanes& e : entries) {
        const auto& [column, weight] = p_[e.column[lane]];
        for (int k = 0; k < short_row::length && e.value[lane] != 0; ++k) {
          if (weight[k] != 0) row.add_without_branch(column[k], factor * e.value[lane] * weight[k]);
        }
      }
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
    g.offsets.push_back(g.offsets.back() + width);
    g.entries.resize(g.offsets.back());
    for (local_index k = 0; k < width; ++k) {
      const auto& [column, value] = whole_[k];
      entry_lanes& e = g.entries.end()[k - width];
      (value + dropped / kept * abs(value)).store(e.value.data());
      select(column, integers{}, column).store(e.column.data());
    }
  }

  const triangles_and_halo& a_;
  const short_row* p_;
  slot_sums half_;
  slot_sums whole_;
  std::optional<sparse_accumulator<float>::workspace> space_;
};

/// Local. The transpose of some `rows` of P. Gaps go to a spare row, which takes no branch.
inline local_csr<float> restriction_of(std::span<const short_row> rows, local_index cols) {
  local_csr<float> r{static_cast<local_index>(rows.size()), buffer<entry_index>(cols + 6, 0)};
  const auto for_entries = [&](const auto& f) {
    for (local_index i = 0; const auto& [column, weight] : rows) {
      for (int k = 0; k < short_row::length; ++k)
        f(i, column[k] + (weight[k] == 0 ? cols + k : 0), weight[k]);
      ++i;
    }
  };
  entry_index* const next = r.offsets.data() + 1;
  for_entries([=](local_index, local_index c, float) { ++next[c + 1]; });
  std::partial_sum(next, next + cols + 1, next);
  std::fill_n(next + cols, short_row::length, entry_index{next[cols]});
  r.columns.resize(next[cols] + 1);
  r.values.resize(next[cols] + 1);
  for_entries([=, columns = r.columns.data(), values = r.values.data()](
                  local_index i, local_index c, float weight) {
    columns[next[c]] = i;
    values[next[c]] = weight;
    next[c] += c < cols ? 1 : 0;
  });
  r.offsets.resize(cols + entry_index{1});
  return r;
}

/// How much of a row of G may be dropped: 2% of D, unless the entries of D's sign add up to a
/// quarter of it. Those cancel others, as across a thin element, and what G lost would outweigh
/// what remains.
[[gnu::always_inline]] inline floats negligible_in(const triangles_and_halo& a, local_index slice,
                                                   const floats& diagonal) {
  floats along{};
  a.for_links(
      slice, [&, sign = -against(diagonal) ](const entry_lanes& e)
                 __attribute__((always_inline)) { along += larger(sign * e.values(), floats{}); });
  return abs(diagonal) *
         select(along > abs(diagonal) * 0.25F, floats::all(1e-7F), floats::all(0.02F));
}

/// Local. Pᵀ W, given the `rows` of P that W has.
inline local_csr<float> restricted(const local_csr<float>& w, std::span<const short_row> rows) {
  const local_index n = w.cols;
  const local_csr<float> r = restriction_of(rows, n);
  local_csr<float> c{n, buffer<entry_index>(n + entry_index{1}, 0)};
  c.columns.reserve(w.offsets.back() / 2);
  c.values.reserve(w.offsets.back() / 2);
  const auto terms = [&r, in = w.pointers(), room = std::ssize(w.values),
                      last = r.offsets.back() - 1](local_index i, sparse_accumulator<float>& row) {
    term_queue<float, 16> queue(row);
    for (entry_index k = r.offsets[i]; k < r.offsets[i + 1]; ++k) {
      prefetch_ahead(in.offsets + r.columns[std::min(k + 16, last)], 0);
      const entry_index soon = in.offsets[r.columns[std::min(k + 8, last)]];
      prefetch_ahead(in.columns + soon, 16);
      prefetch_ahead(in.values + soon, 16);
      queue.add(in, room, r.columns[k], r.values[k]);
    }
    queue.flush();
  };
  sparse_accumulator<float>::workspace space(n);
  append_rows<float>({0, n}, column_order::any, terms, space, c, c.offsets.data() + 1);
  return c;
}

/// What one part adds to the coarse level.
struct coarse_share {
  lane_rows g{};
  std::vector<local_csr<float>> terms{};  ///< whose sum is C
  buffer<std::array<float, 2>> sums{};    ///< Pᵀ A P 1, and Pᵀ m
};

/// Local. `scale_of(position)` is the fine level's m, a `level::diagonal_scale`. W is the largest
/// array of the setup, so a large part is taken in pieces, of which a rank has at most 8.
template <class ScaleOf>
coarse_share share_of_part(const coloured_matrix& a, int t, const short_prolongator& p,
                           const ScaleOf& scale_of) {
  const triangles_and_halo& part = a.parts[t];
  const row_range mine = a.order->parts[t].positions;
  const local_index slices = (mine.end - mine.begin) / lane_count;
  const int pieces =
      std::max(std::min({slices / 4096, 4, 8 / static_cast<int>(a.parts.size())}), 1);
  const local_index n = p.cols.size();
  half_product product(part, p, slices * lane_count, pieces);
  coarse_share share{.sums = buffer<std::array<float, 2>>(n + entry_index{1}, {0, 0})};
  const auto add_slice = [&, q = p.shortfall.data(), sums = share.sums.data() ](local_index k)
      __attribute__((always_inline)) {
    const local_index at = mine.begin + k * lane_count;
    const floats diagonal = a.diagonal_at(at);
    product.add_slice(k, at, diagonal, negligible_in(part, k, diagonal));
    // A P 1 = A 1 − A (1 − P 1), in which nothing large cancels.
    const floats smooth = floats::at(&a.row_sum[at]) - diagonal * floats::at(q + at) -
                          part.lower.times(k, q) - part.upper.times(k, q) - part.halo.times(k, q);
    for (int lane = 0; lane < lane_count; ++lane) {
      const float scale = scale_of(at + lane);
      const auto& [column, weight] = p.rows[at + lane];
#pragma GCC unroll 4
      for (int e = 0; e < short_row::length; ++e) {
        std::array<float, 2>& sum = sums[weight[e] == 0 ? n : column[e]];
        sum = {sum[0] + weight[e] * smooth[lane], sum[1] + weight[e] * scale};
      }
    }
  };
  for (int piece = 0; piece < pieces; ++piece) {
    const local_index first = split_point(slices, pieces, piece);
    const local_index end = split_point(slices, pieces, piece + 1);
    product.w.offsets.resize(1);
    run_in_lanes([&]() __attribute__((always_inline)) {
      for (local_index k = first; k < end; ++k) add_slice(k);
    });
    share.terms.push_back(restricted(
        product.w, std::span(p.rows).subspan(mine.begin + first * lane_count, product.w.rows())));
  }
  share.g = std::move(product.g);
  return share;
}

/// Local. `factor` times C + Cᵀ. The diagonal follows from the row sums, so rounding
/// to float does not touch the energy of smooth vectors, and a singular matrix stays singular.
template <Scalar T>
local_csr<T> coarse_rows(std::vector<coarse_share>& shares, T factor, int threads) {
  const local_index n = shares.front().terms.front().rows();
  on_threads(static_cast<int>(shares.size()), [&](int t) {
    std::vector<local_csr<float>>& terms = shares[t].terms;
    for (std::size_t k = 0, count = terms.size(); k < count; ++k)
      terms.push_back(transposed(terms[k], 1));
  });
  buffer<entry_index> work(n + entry_index{1});
  parallel_for(std::ssize(work), threads, [&](entry_index c) {
    work[c] = 0;
    for (const coarse_share& s : shares) {
      for (const local_csr<float>& term : s.terms) work[c] += term.offsets[c];
    }
  });
  const auto terms = [&](local_index c, sparse_accumulator<T>& row) {
    double diagonal = 0;
    for (const coarse_share& s : shares) {
      const auto add = [&](local_index j, float value) {
        row.add_without_branch(j, factor * value);
      };
      for (const local_csr<float>& term : s.terms) term.for_row(c, add);
      diagonal += factor * s.sums[c][0];
    }
    if (row.columns().empty()) return;
    row.add(c, 0);
    row[c] = 0;
    for (const local_index j : row.columns()) diagonal -= row[j];
    row[c] = static_cast<T>(diagonal);
  };
  return build_rows<T>(work, n, threads, column_order::sorted, terms);
}

}  // namespace sparloom::detail
