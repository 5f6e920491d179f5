#pragma once

#include <optional>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>
#include <sparloom/matrix/detail/spmv/engine.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/detail/borrowed.hpp>

namespace sparloom::detail {

/// The products of a setup, which are too few to pay for a conversion. They use the stored form of
/// the matrix if it has one, and else its rows, which it then borrows.
template <Scalar T>
class setup_product {
 public:
  /// Local.
  explicit setup_product(const basic_matrix<T>& stored) : a_(stored) {}

  /// Collective.
  explicit setup_product(const setup_matrix<T>& a) : a_(state_of(a).stored) {
    if (a_) return;
    parts_.emplace(state_of(a).a, a.team().threads());
    const network net(a.team());
    const entry_index nnz = state_of(a).nnz();
    const product_routes routes = routes_of<T>(net, state_of(a).a, state_of(a).halo(), nnz);
    a_.emplace(engine<T>(net, {borrowed_csr<T>{}, schedule::contiguous{}}, *parts_, {}, routes));
    sync_errors(a.team());
  }

  /// Collective, and free of allocation.
  void operator()(const T* x, T* y, const epilogue<T>& then = {}) const {
    engine_of(*a_).multiply(x, y, then);
  }

 private:
  std::optional<diag_offd<T>> parts_;
  std::optional<basic_matrix<T>> a_;
};

}  // namespace sparloom::detail
