#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>
#include <sparloom/storage/detail/spgemm/numeric_product.hpp>

namespace sparloom::detail {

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
