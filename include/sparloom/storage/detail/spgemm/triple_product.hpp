#pragma once

// The local product R A P.
//
// Storing A P is twice as fast as forming each row of R A on the fly, whose short, irregular loops
// defeat the processor. But A P is larger than A, so it is made in slabs of rows, each of which
// lives only from the first row of R that needs it to the last.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <sparloom/storage/detail/spgemm/row_builder.hpp>
#include <sparloom/storage/detail/spgemm/term_queue.hpp>

namespace sparloom::detail {

/// Whether row `i` is made of runs of `run` consecutive columns.
template <Scalar T>
bool has_runs(const local_csr<T>& b, local_index i, int run) {
  if ((b.offsets[i + 1] - b.offsets[i]) % run != 0) return false;
  local_index gaps = 0;
  for (entry_index k = b.offsets[i]; k < b.offsets[i + 1] && gaps == 0; k += run) {
    for (int step = 1; step < run; ++step) gaps |= b.columns[k + step] - b.columns[k] - step;
  }
  return gaps == 0;
}

/// Whether most entries are in such rows, judged from a sample.
template <Scalar T>
bool mostly_runs(const local_csr<T>& b, int run) {
  entry_index balance = 0;
  for (entry_index i = 0; i < b.rows(); i += 1 + b.rows() / 64) {
    const entry_index length = b.offsets[i + 1] - b.offsets[i];
    balance += has_runs(b, static_cast<local_index>(i), run) ? length : -length;
  }
  return balance > 0;
}

/// Borrowed rows that are added to sums, `Run` columns at a time where they allow it.
template <int Run, Scalar T>
class addends {
 public:
  addends() = default;

  /// It fills and borrows `in_runs`.
  addends(const local_csr<T>& b, buffer<std::uint8_t>& in_runs, int threads)
      : rows_(b.pointers()), entries_(b.offsets.back()) {
    if constexpr (Run > 1) {
      in_runs.resize(b.rows());
      parallel_for(b.rows(), threads,
                   [&](local_index k) { in_runs[k] = has_runs(b, k, Run) ? 1 : 0; });
      in_runs_ = in_runs.data();
    }
  }

  [[gnu::always_inline]] void add_to(sparse_accumulator<T>& sum, local_index k, T factor) const {
    if (Run > 1 && in_runs_[k] != 0) {
      const csr_pointers<T> in = rows_;
      for (entry_index e = in.offsets[k], end = in.offsets[k + 1]; e < end; e += Run) {
        sum.template add_run<Run>(in.columns[e], factor, in.values + e);
      }
    } else {
      rows_.for_row(k, [&](local_index j, T value) { sum.add(j, times(factor, value)); });
    }
  }

  template <class Queue>
  [[gnu::always_inline]] void add_to(Queue& queue, local_index k, T factor) const {
    queue.add(rows_, entries_, k, factor);
  }

 private:
  csr_pointers<T> rows_{};
  entry_index entries_ = 0;
  const std::uint8_t* in_runs_ = nullptr;
};

/// Which slabs of A P each thread's rows of R need, and when.
struct slab_lifetimes {
  static constexpr unsigned slab_bits = 8;
  static constexpr local_index slab_rows = 1U << slab_bits;

  struct need {
    local_index slab;
    row_range by;  ///< the rows of R
  };

  template <Scalar T>
  slab_lifetimes(const local_csr<T>& r, int threads) : slabs(r.cols / slab_rows + 1), own(threads) {
    on_threads(threads, [&](int t) {
      std::vector<row_range> by(slabs);
      for (auto [c, end] = balanced_range(r.offsets, threads, t); c < end; ++c) {
        r.for_row(c, [&by, row = c](local_index i, T /*value*/) {
          row_range& rows = by[i >> slab_bits];
          rows = {rows.end == 0 ? row : rows.begin, row + 1};
        });
      }
      for (local_index s = 0; s < slabs; ++s) {
        if (by[s].end > 0) own[t].push_back({s, by[s]});
      }
    });
    std::vector<int> users(slabs);
    for (const std::vector<need>& needs : own) {
      for (const need& n : needs) {
        if (++users[n.slab] == 2) shared.push_back(n.slab);
      }
    }
    for (std::vector<need>& needs : own) {
      std::erase_if(needs, [&](const need& n) { return users[n.slab] > 1; });
    }
  }

  /// Those of one thread, latest first, by the `begin` or the `end` of their rows.
  [[nodiscard]] std::vector<need> queue(int thread, local_index row_range::*when) const {
    std::vector<need> needs = own[thread];
    std::ranges::sort(needs, std::greater{}, [when](const need& n) { return n.by.*when; });
    return needs;
  }

  local_index slabs;
  std::vector<std::vector<need>> own;  ///< by thread
  std::vector<local_index> shared;     ///< these are made beforehand, and stay
};

/// It borrows the three factors.
template <int Run, Scalar T>
class triple_product {
 public:
  triple_product(const local_csr<T>& r, const local_csr<T>& a, const local_csr<T>& p, int threads)
      : r_(r),
        a_(a),
        cols_(p.cols),
        threads_(threads_for(4 * a.offsets.back(), threads)),
        queued_(can_queue && !has_periodic_row_lengths(p.offsets)),
        lifetimes_(r, threads_),
        p_(p, p_in_runs_, threads_),
        slabs_(lifetimes_.slabs),
        ap_(lifetimes_.slabs) {}

  local_csr<T> build() && {
    const std::vector<local_index>& shared = lifetimes_.shared;
    on_threads(shared.empty() ? 1 : threads_, [&](int t) {
      workspace space(shared.empty() ? 0 : cols_);
      for (std::size_t k = t; k < shared.size(); k += threads_) make(shared[k], space);
    });
    return build_in_shares<T>(r_.offsets, cols_, threads_,
                              [this](const row_share<T>& share) { fill(share); });
  }

 private:
  using workspace = typename sparse_accumulator<T>::workspace;
  using need = slab_lifetimes::need;
  static constexpr local_index slab_rows = slab_lifetimes::slab_rows;

  static constexpr bool can_queue = Run == 1 && !is_complex<T>;

  struct slab {
    local_csr<T> rows;
    buffer<std::uint8_t> in_runs;
  };

  /// `append_rows`, where `terms` takes a sum or a queue in front of one.
  template <int Stride, class Terms>
  void append(row_range rows, column_order order, const Terms& terms, workspace& space,
              local_csr<T>& out, entry_index* ends) const {
    if constexpr (can_queue) {
      const auto through_queue = [terms](local_index i, sparse_accumulator<T>& row) {
        term_queue<T, Stride> queue(row);
        terms(i, queue);
        queue.flush();
      };
      if (queued_) return append_rows(rows, order, through_queue, space, out, ends);
    }
    append_rows(rows, order, terms, space, out, ends);
  }

  void make(local_index s, workspace& space) {
    const local_index count = std::min(slab_rows, a_.rows() - s * slab_rows);
    local_csr<T>& out = slabs_[s].rows;
    out.offsets.resize(count + 1);
    out.resize_entries(0);
    const auto terms = [a = a_.pointers(), p = p_](local_index i, auto& row) {
      a.for_row(i, [&](local_index k, T value) { p.add_to(row, k, value); });
    };
    append<8>({s * slab_rows, s * slab_rows + count}, column_order::any, terms, space, out,
              out.offsets.data() + 1);
    ap_[s] = {out, slabs_[s].in_runs, 1};
  }

  void fill(const row_share<T>& share) {
    constexpr local_index batch_rows = 32;
    std::vector<need> coming = lifetimes_.queue(share.thread, &row_range::begin);
    std::vector<need> going = lifetimes_.queue(share.thread, &row_range::end);
    const auto terms = [r = r_.pointers(), ap = ap_.data()](local_index c, auto& row) {
      r.for_row(c, [&](local_index i, T weight) {
        ap[i >> slab_lifetimes::slab_bits].add_to(row, i & (slab_rows - 1), weight);
      });
    };

    workspace space(cols_);
    std::vector<local_index> spent;  // slabs whose memory the next ones take over
    share.reserve(a_.offsets.back() / threads_);
    for (row_range batch{0, share.rows.begin}; batch.end < share.rows.end;) {
      batch = {batch.end, batch.end + std::min(batch_rows, share.rows.end - batch.end)};
      for (; !coming.empty() && coming.back().by.begin < batch.end; coming.pop_back()) {
        if (!spent.empty()) {
          std::swap(slabs_[coming.back().slab], slabs_[spent.back()]);
          spent.pop_back();
        }
        make(coming.back().slab, space);
      }
      append<16>(batch, column_order::sorted, terms, space, share.out,
                 share.ends + (batch.begin - share.rows.begin));
      for (; !going.empty() && going.back().by.end <= batch.end; going.pop_back()) {
        spent.push_back(going.back().slab);
      }
    }
  }

  const local_csr<T>& r_;
  const local_csr<T>& a_;
  local_index cols_;
  int threads_;
  bool queued_;
  slab_lifetimes lifetimes_;
  buffer<std::uint8_t> p_in_runs_;
  addends<Run, T> p_;
  std::vector<slab> slabs_;
  std::vector<addends<Run, T>> ap_;  // by slab
};

/// R A P, with sorted columns. The interpolation of a system of equations has its columns in runs,
/// one for each mode: six for a solid, three for a plane body or a flow.
template <Scalar T>
local_csr<T> product_of_three(const local_csr<T>& r, const local_csr<T>& a, const local_csr<T>& p,
                              int threads) {
  if constexpr (!is_complex<T>) {
    if (mostly_runs(p, 6)) return triple_product<6, T>(r, a, p, threads).build();
    if (mostly_runs(p, 3)) return triple_product<3, T>(r, a, p, threads).build();
  }
  return triple_product<1, T>(r, a, p, threads).build();
}

}  // namespace sparloom::detail
