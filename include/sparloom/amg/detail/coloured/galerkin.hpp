#pragma once

// Half a Galerkin product, with no symbolic phase: Pᵀ A P = C + Cᵀ, where C = Pᵀ W and
// W = (L + H/2 + D/2) P.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/half_product.hpp>
#include <sparloom/storage/detail/spgemm/row_builder.hpp>

namespace sparloom::detail {

/// The transpose of under 2²⁴ rows of P. An entry is 256 times its row, plus its steps.
struct short_restriction {
  /// Gaps go to spare columns at the end, which takes no branch.
  short_restriction(std::span<const short_row> rows, local_index cols)
      : offsets(cols + entry_index{2} + short_row::length, 0) {
    const auto for_entries = [&](const auto& f) {
      for (std::uint32_t i = 0; const short_row& row : rows) {
#pragma GCC unroll 4
        for (int k = 0; k < short_row::length; ++k)
          f(std::min<std::uint32_t>(row.column[k], cols + k), 256 * i + row.steps(k));
        ++i;
      }
    };
    std::uint32_t* const next = offsets.data() + 1;
    for_entries([=](entry_index c, std::uint32_t /*entry*/) { ++next[c + 1]; });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    entries.resize(offsets.back() + ahead + 1);
    for_entries(
        [=, out = entries.data()](entry_index c, std::uint32_t entry) { out[next[c]++] = entry; });
    std::fill(entries.end() - ahead - 1, entries.end(), 0);
  }

  static constexpr int ahead = 24;  ///< entries that may be read past the last
  buffer<std::uint32_t> offsets;
  buffer<std::uint32_t> entries;
};

/// One part's share of the coarse level: C + Cᵀ below the diagonal, and Pᵀ times two vectors.
template <std::floating_point F>
class coarse_share {
 public:
  explicit coarse_share(local_index cols)
      : sums(cols, {0, 0}), space_(cols), queue_(cols + queue_length + half_rows<F>::stride) {}

  /// Adds Pᵀ W, given the `rows` of P that `w` has.
  [[gnu::always_inline]] void restrict(const half_rows<F>& w, std::span<const short_row> rows) {
    const auto n = static_cast<local_index>(sums.size());
    const short_restriction r(rows, n);
    if (entries_.empty()) entries_.reserve(2 * w.terms.size());
    for (local_index c = 0; c < n; ++c) {
      if (r.offsets[c] == r.offsets[c + 1]) continue;
      sparse_accumulator<F> row(space_);
      add_rows(w, {&r.entries[r.offsets[c]], &r.entries[r.offsets[c + 1]]}, row, sums[c]);
      entries_.resize(entries_.size() + row.columns().size());
      entry* out = entries_.data() + entries_.size() - row.columns().size();
      for (const local_index j : row.columns()) *out++ = {std::max(c, j), std::min(c, j), row[j]};
      row.truncate(0);
    }
  }

  /// Makes `lower`, after the last `restrict`.
  void finish() {
    const auto n = static_cast<local_index>(sums.size());
    lower = {n, buffer<entry_index>(n + entry_index{2}, 0)};
    entry_index* const next = lower.offsets.data() + 1;
    for (const entry& e : entries_) ++next[e.row + 1];
    std::partial_sum(next, next + n + 1, next);
    lower.resize_entries(entries_.size());
    for (const entry& e : std::exchange(entries_, {})) {
      const entry_index at = next[e.row]++;
      lower.columns[at] = e.column;
      lower.values[at] = e.value;
    }
    lower.offsets.pop_back();
  }

  buffer<std::array<F, 2>> sums;
  local_csr<F> lower;  ///< unsorted and with repeats; its diagonal has no meaning
  lane_rows<F> g;

 private:
  struct entry {
    local_index row;
    local_index column;
    F value;
  };

  static constexpr entry_index queue_length = 1024;

  /// The scaled rows go end to end into a queue, each over the excess of the last. One loop then
  /// adds them, with no branch to mispredict where a row ends.
  [[gnu::always_inline]] void add_rows(const half_rows<F>& w,
                                       std::span<const std::uint32_t> weights,
                                       sparse_accumulator<F>& row, std::array<F, 2>& sum) {
    const auto* const headers = w.headers.data();
    const term<F>* const terms = w.terms.data();
    term<F>* const queue = queue_.data();
    std::array<F, 2> carried = sum;
    for (const std::uint32_t *e = weights.data(), *const last = e + weights.size(); e < last;) {
      term<F>* end = queue;
      for (; e < last && end < queue + queue_length; ++e) {
        prefetch_ahead(headers + e[short_restriction::ahead] / 256, 8);
        const term<F>* const soon = terms + headers[e[short_restriction::ahead / 2] / 256].start;
        for (const int bytes : {0, 64}) prefetch_ahead(soon, bytes);
        const auto* const h = headers + *e / 256;
        const F weight = short_row::step * static_cast<F>(static_cast<int>(*e % 256));
        carried = {carried[0] + weight * h->carried[0], carried[1] + weight * h->carried[1]};
        const term<F>* const from = terms + h->start;
        const entry_index length = h[1].start - h->start;
        entry_index k = 0;
        do {
#pragma GCC unroll 4
          for (int copied = 0; copied < half_rows<F>::stride; copied += 4, k += 4)
            copy_scaled(from + k, weight, end + k);
        } while (k < length);
        end += length;
      }
#pragma GCC unroll 4
      for (entry_index k = 0, count = end - queue; k < count; ++k)
        row.add_without_branch(queue[k].column, queue[k].value);
    }
    sum = carried;
  }

  typename sparse_accumulator<F>::workspace space_;
  buffer<term<F>> queue_;
  buffer<entry> entries_;
};

/// How much of the rows of G from `position` on may be dropped: 2% of D, unless their entries
/// cancel, as across a thin element. What G lost would then outweigh what remains.
template <std::floating_point F>
[[gnu::always_inline]] inline lanes<F> negligible_in(const coloured_matrix<F>& a,
                                                     local_index position) {
  const integers cancels = lanes<F>::at(&a.cancelled[position]) > lanes<F>{};
  return abs(a.diagonal_at(position)) *
         select(cancels, lanes<F>::all(std::numeric_limits<F>::epsilon()), lanes<F>::all(0.02F));
}

/// Local. Its `sums` are Pᵀ A P 1 and Pᵀ m, where `scale_of(position)` is m, the fine level's
/// `diagonal_scale`. W is the largest array of the setup, so a large part is taken in pieces, of
/// which a rank has about 8.
template <std::floating_point F, class ScaleOf>
coarse_share<F> share_of_part(const coloured_matrix<F>& a, int t, const short_prolongator& p,
                              const ScaleOf& scale_of) {
  const row_range mine = a.order->parts[t].positions;
  const local_index slices = (mine.end - mine.begin) / lane_count;
  const int pieces = std::max(std::min({slices / 4096, 4, 8 / static_cast<int>(a.parts.size())}),
                              1 + (slices >> 20));
  half_product<F> product(a.parts[t], p, slices * lane_count, pieces);
  half_rows<F>& w = product.w;
  coarse_share<F> share(p.cols.size());
  // With q = 1 − P 1, Pᵀ A P 1 = Pᵀ (A 1 − (L + H/2 + D/2) q) − Wᵀ q, in which nothing large
  // cancels.
  const auto add_slice = [&](local_index k, typename half_rows<F>::header * rows)
      __attribute__((always_inline)) {
    const local_index at = mine.begin + k * lane_count;
    const lanes<F> smooth = lanes<F>::at(&a.row_sum[at]) -
                            product.add_slice(k, at, a.diagonal_at(at), negligible_in(a, at), rows);
    for (int lane = 0; lane < lane_count; ++lane) {
      rows[lane].carried = {smooth[lane], scale_of(at + lane)};
      if (p.rows[at + lane].steps(short_row::length) == 0) continue;
      for (std::uint32_t e = rows[lane].start; e < rows[lane + 1].start; ++e)
        share.sums[w.terms[e].column][0] -= p.rows[at + lane].shortfall() * w.terms[e].value;
    }
  };
  for (int piece = 0; piece < pieces; ++piece) {
    const local_index first = split_point(slices, pieces, piece);
    const entry_index count = split_point(slices, pieces, piece + 1) - first;
    w.headers[0].start = 0;
    run_in_lanes([&]() __attribute__((always_inline)) {
      for (entry_index k = 0; k < count; ++k) add_slice(first + k, &w.headers[k * lane_count]);
    });
    run_in_lanes([&]() __attribute__((always_inline)) {
      share.restrict(
          w, std::span(p.rows).subspan(mine.begin + first * lane_count, count * lane_count));
    });
  }
  share.g = std::move(product.g);
  share.g.trim();
  w = {};
  share.finish();
  return share;
}

/// Local. `factor` times C + Cᵀ. The diagonal follows from the row sums, so rounding does
/// not touch the energy of smooth vectors, and a singular matrix stays singular.
template <Scalar T, std::floating_point F>
local_csr<T> coarse_rows(std::vector<coarse_share<F>> shares, T factor, int threads) {
  const local_index n = shares.front().lower.rows();
  buffer<entry_index> work(n + entry_index{1});
  parallel_for(std::ssize(work), threads, [&](entry_index c) {
    work[c] = 0;
    for (const coarse_share<F>& s : shares) work[c] += s.lower.offsets[c];
  });
  const auto terms = [&](local_index c, sparse_accumulator<F>& row) {
    row.add(c, 0);
    for (const coarse_share<F>& s : shares)
      s.lower.for_row(c, [&](local_index j, F value) { row.add_without_branch(j, value); });
  };
  const local_csr<F> lower = build_rows<F>(work, n, threads, column_order::sorted, terms);
  for (coarse_share<F>& s : shares) s.lower = {};
  const local_csr<F> upper = transposed(lower, threads);

  local_csr<T> both{n, std::move(work)};
  for (local_index c = 0; c <= n; ++c) both.offsets[c] = lower.offsets[c] + upper.offsets[c] - c;
  both.resize_entries(both.offsets.back());
  threads = threads_for(both.offsets.back(), threads);
  on_threads(threads, [&](int t) {
    for (auto [c, end] = balanced_range(both.offsets, threads, t); c < end; ++c) {
      entry_index at = both.offsets[c];
      double diagonal = 0;
      const auto copy = [&](const local_csr<F>& from, entry_index k, entry_index last) {
        for (; k < last; ++k) {
          both.columns[at] = from.columns[k];
          diagonal -= both.values[at++] = factor * from.values[k];
        }
      };
      copy(lower, lower.offsets[c], lower.offsets[c + 1] - 1);
      const entry_index middle = at++;
      copy(upper, upper.offsets[c] + 1, upper.offsets[c + 1]);
      for (const coarse_share<F>& s : shares) diagonal += factor * s.sums[c][0];
      both.columns[middle] = c;
      both.values[middle] = static_cast<T>(diagonal);
    }
  });
  return both;
}

}  // namespace sparloom::detail
