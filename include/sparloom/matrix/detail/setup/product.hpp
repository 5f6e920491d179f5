#pragma once

#include <optional>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>
#include <sparloom/matrix/detail/spmv/engine.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/csr.hpp>

namespace sparloom::detail {

/// A storage that copies nothing: it multiplies the rows where they lie.
struct borrowed_csr {
  template <Scalar T>
  struct rows {
    row_view<T> a;

    void multiply(const T* x, T* y, const epilogue<T> then) const {
      const row_view<T> in = a;
      for (local_index i = 0; i < in.rows(); ++i) {
        prefetch_ahead(in.values + in.begin[i]);
        T sum{};
        for (entry_index k = in.begin[i]; k < in.end[i]; ++k)
          sum += times(in.values[k], x[in.column(k)]);
        then.finish(sum, y, i);
      }
    }

    template <class F>
    void visit(const F& f) const {
      for (local_index i = 0; i < a.rows(); ++i) {
        for (entry_index k = a.begin[i]; k < a.end[i]; ++k) f(i, a.column(k), a.values[k]);
      }
    }
  };

  template <Scalar T>
  [[nodiscard]] rows<T> store(const row_view<T>& a) const {
    return {a};
  }
};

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
    a_.emplace(engine<T>(net, {borrowed_csr{}, schedule::contiguous{}}, *parts_, {}, routes));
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
