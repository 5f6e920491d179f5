#pragma once

#include <utility>

#include <sparloom/amg/level.hpp>
#include <sparloom/matrix/sparse_product.hpp>

namespace sparloom::detail {

/// The terms of one row of R A P. The row of R A lives only in a thread's workspace, so no
/// intermediate matrix is ever stored.
template <Scalar T>
class triple_product_row {
 public:
  triple_product_row(const local_csr<T>& r, const local_csr<T>& a, const local_csr<T>& p)
      : r_(r), a_(a), p_(p) {}

  void operator()(local_index row, row_sum<T>& rap) {
    if (list_.empty()) {
      cells_.resize(a_.cols);
      list_.resize(a_.cols + entry_index{1});
    }
    row_sum<T> ra(cells_.data(), list_.data());
    r_.for_row(row, [&](local_index i, T left) {
      a_.for_row(i, [&](local_index k, T middle) { ra.add(k, times(left, middle)); });
    });
    for (const local_index k : ra.columns()) {
      const T left = std::exchange(cells_[k], {}).value;
      p_.for_row(k, [&](local_index j, T right) { rap.add(j, times(left, right)); });
    }
  }

 private:
  const local_csr<T>& r_;
  const local_csr<T>& a_;
  const local_csr<T>& p_;
  buffer<typename row_sum<T>::cell> cells_;
  buffer<local_index> list_;
};

/// Collective. R A P in whole rows, where `r` is the local adjoint of `p`. Each rank multiplies out
/// its own rows of A, and partial coarse rows are added up at their owners. `p` borrows its ghost
/// rows meanwhile, and is left as it was.
template <Scalar T>
block<T> galerkin_product(const level<T>& fine, const block<T>& r, block<T>& p) {
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.others, p);
  block<T> partial{
      r.rows, p.cols,
      build_rows<T>(r.entries.offsets, p.cols.size(), fine.team().threads(), column_order::rising,
                    triple_product_row<T>(r.entries, fine.a.entries, p.entries))};
  remove_ghost_rows(p);
  drop_unused_ghosts(partial);
  return whole_rows(fine.net, std::move(partial));
}

/// Collective. The coarse level's mass: the absolute row sums of |R| M |P|.
template <Scalar T>
buffer<real_t<T>> coarse_mass(const level<T>& fine, const block<T>& r, const block<T>& p) {
  using real = real_t<T>;
  buffer<real> spread(fine.size());
  parallel_for(fine.size(), fine.team().threads(), [&](local_index i) {
    real sum = 0;
    p.entries.for_row(i, [&](local_index, T weight) { sum += std::abs(weight); });
    spread[i] = fine.mass[i] * sum;
  });
  buffer<real> mass(r.rows.size());
  parallel_for(r.rows.size(), fine.team().threads(), [&](local_index c) {
    real sum = 0;
    r.entries.for_row(c, [&](local_index i, T weight) { sum += std::abs(weight) * spread[i]; });
    mass[c] = sum;
  });
  add_to_owners<real>(fine.team(), halo_route(fine.net, r.rows.owners, r.rows.others), mass);
  mass.resize(r.rows.owned());
  return mass;
}

}  // namespace sparloom::detail
