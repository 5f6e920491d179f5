#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>

namespace sparloom::detail {

/// The right factor's values are read in chunks of four, and each row begins a chunk.
inline constexpr int chunk_length = 4;

/// Where each row begins once all are padded with zeros to whole chunks, at least one.
inline buffer<entry_index> chunked_offsets(std::span<const entry_index> offsets) {
  buffer<entry_index> chunked(offsets.size());
  chunked[0] = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const entry_index length = std::max<entry_index>(offsets[i] - offsets[i - 1], 1);
    chunked[i] = chunked[i - 1] + (length + chunk_length - 1) / chunk_length * chunk_length;
  }
  return chunked;
}

/// C = A B for factors whose patterns do not change. Where each term goes is worked out once, which
/// leaves a loop without a search, a sort, or a branch that depends on the rows of B.
class numeric_product {
 public:
  /// The rows of C may have this many entries, and B this many chunks.
  static constexpr entry_index longest_row =
      std::numeric_limits<std::uint16_t>::max() - chunk_length;
  static constexpr entry_index most_chunks = std::numeric_limits<std::int32_t>::max();

  /// `c` has the pattern of `a` times `b`.
  template <Scalar T>
  numeric_product(const local_csr<T>& a, const local_csr<T>& b, const local_csr<T>& c, int threads)
      : threads_(threads_for(a.offsets.back(), threads)), first_step_(a.offsets.size()) {
    const buffer<entry_index> chunked = chunked_offsets(b.offsets);
    first_step_[0] = 0;
    for (local_index i = 0; i < a.rows(); ++i) {
      entry_index terms = 0;
      a.for_row(i, [&](local_index k, T) { terms += chunked[k + 1] - chunked[k]; });
      first_step_[i + 1] = first_step_[i] + terms / chunk_length;
      spare_ = std::max(spare_, static_cast<std::uint16_t>(c.offsets[i + 1] - c.offsets[i]));
    }
    steps_.resize(first_step_.back());
    on_threads(threads_, [&](int t) {
      std::vector<std::uint16_t> place(c.cols);
      for (auto [i, end] = balanced_range(first_step_, threads_, t); i < end; ++i) {
        std::uint16_t count = 0;
        c.for_row(i, [&](local_index j, T) { place[j] = count++; });
        step* next = steps_.data() + first_step_[i];
        a.for_row(i, [&](local_index k, T) {
          for (entry_index at = chunked[k], e = b.offsets[k]; at < chunked[k + 1]; ++next) {
            next->chunk = static_cast<std::uint32_t>(at / chunk_length) << 1U;
            if ((at += chunk_length) == chunked[k + 1]) next->chunk |= 1U;
            for (int lane = 0; lane < chunk_length; ++lane, ++e)
              next->places[lane] = e < b.offsets[k + 1] ? place[b.columns[e]] : spare_ + lane;
          }
        });
      }
    });
  }

  /// Writes row i of C from `offsets[i]` up to the next, which may leave room for zeros.
  template <Scalar T>
  void operator()(const local_csr<T>& a, const T* chunks, std::span<const entry_index> offsets,
                  T* c) const {
    constexpr entry_index look_ahead = 24;
    on_threads(threads_, [&](int t) {
      std::vector<T> row(spare_ + 2 * chunk_length);
      T* const sums = row.data();
      const step* const steps = steps_.data();
      const entry_index last = std::ssize(steps_) - 1;
      for (auto [i, end] = balanced_range(first_step_, threads_, t); i < end; ++i) {
        const T* factor = a.values.data() + a.offsets[i];
        for (entry_index s = first_step_[i], stop = first_step_[i + 1]; s < stop; ++s) {
          __builtin_prefetch(chunks + steps[std::min(s + look_ahead, last)].first_value());
          const step now = steps[s];
          const T left = *factor;
          const T* const right = chunks + now.first_value();
#pragma GCC unroll 4
          for (int lane = 0; lane < chunk_length; ++lane)
            sums[now.places[lane]] += times(left, right[lane]);
          factor += now.chunk & 1U;
        }
        for (entry_index k = 0; k < offsets[i + 1] - offsets[i]; ++k)
          c[offsets[i] + k] = std::exchange(sums[k], T{});
      }
    });
  }

 private:
  /// One entry of A times one chunk of B.
  struct step {
    std::uint32_t chunk;                             ///< times 2, plus 1 if it ends its row
    std::array<std::uint16_t, chunk_length> places;  ///< in the row of C

    [[nodiscard]] std::size_t first_value() const {
      return std::size_t{chunk >> 1U} * chunk_length;
    }
  };

  int threads_;
  std::uint16_t spare_ = 0;  // the first place that no row has, where the zeros go
  buffer<entry_index> first_step_;
  buffer<step> steps_;
};

/// `rap_of` for new values of A, with the same R and P. It holds about 30 bytes for each entry of
/// A. Its functions are collective.
template <Scalar T>
class numeric_rap {
 public:
  /// Where the rows of P are long, as in elasticity, this would take much memory and gain little.
  static bool pays(const any_team& team, const local_matrix<T>& a, const local_matrix<T>& p) {
    const bool too_large = a.entries.offsets.back() > numeric_product::most_chunks / 4;
    const bool long_rows = sum_all(team, p.entries.offsets.back()) > 8 * p.rows.owners.size();
    return !on_any_rank(team, too_large) && !long_rows;
  }

  numeric_rap(const any_team& team, const local_matrix<T>& r, const local_matrix<T>& a,
              const route& halo, local_matrix<T> p)
      : partial_{r.rows, p.cols} {
    const int threads = team.threads();
    keep_owned_rows(p);
    append_ghost_rows(team, halo, a.cols.ghosts, p);
    const local_csr<T> ap = product_of_rows(a.entries, p.entries, threads, column_order::any);
    partial_.cols = p.cols;
    partial_.entries = product_of_rows(r.entries, ap, threads, column_order::sorted);
    p_ = std::move(p.entries);
    const auto too_long = [](entry_index begin, entry_index end) {
      return end - begin > numeric_product::longest_row;
    };
    const auto fits = [&](const local_csr<T>& c) {
      return std::ranges::adjacent_find(c.offsets, too_long) == c.offsets.end();
    };
    if (!fits(ap) || !fits(partial_.entries)) return;
    a_times_p_.emplace(a.entries, p_, ap, threads);
    r_times_ap_.emplace(r.entries, ap, partial_.entries, threads);
    ap_offsets_ = chunked_offsets(ap.offsets);
    const buffer<entry_index> chunked = chunked_offsets(p_.offsets);
    p_chunks_.assign(chunked.back(), T{});
    for (local_index i = 0; i < p_.rows(); ++i)
      std::copy(p_.values.data() + p_.offsets[i], p_.values.data() + p_.offsets[i + 1],
                &p_chunks_[chunked[i]]);
    p_ = {};
    partial_.entries.values = {};
  }

  [[nodiscard]] local_matrix<T> product(const any_team& team, const local_matrix<T>& r,
                                        const route& way, const local_matrix<T>& a) const {
    local_matrix<T> c = partial_;
    if (a_times_p_) {
      buffer<T> ap(ap_offsets_.back());
      c.entries.values.resize(c.entries.columns.size());
      (*a_times_p_)(a.entries, p_chunks_.data(), ap_offsets_, ap.data());
      (*r_times_ap_)(r.entries, ap.data(), c.entries.offsets, c.entries.values.data());
    } else {
      const int threads = team.threads();
      c.entries =
          product_of_rows(r.entries, product_of_rows(a.entries, p_, threads, column_order::any),
                          threads, column_order::sorted);
    }
    c = row_distributed(team, way, std::move(c));
    drop_unused_ghosts(c);
    return c;
  }

 private:
  local_matrix<T> partial_;  // the pattern of this rank's terms of R A P
  local_csr<T> p_;  // with its ghost rows, only where a row is too long for a `numeric_product`
  std::optional<numeric_product> a_times_p_;
  std::optional<numeric_product> r_times_ap_;
  buffer<entry_index> ap_offsets_;
  buffer<T> p_chunks_;
};

}  // namespace sparloom::detail
