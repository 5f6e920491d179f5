#pragma once

#include <exception>
#include <functional>
#include <utility>

#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// A storage that copies nothing: it multiplies the rows where they lie. Given a `faster` one, it
/// moves there once its products have lost about as much time as the move takes.
template <Scalar T>
struct borrowed_csr {
  std::function<any_stored_rows<T>(const row_view<T>&)> faster{};

  struct rows {
    row_view<T> a;
    std::function<any_stored_rows<T>(const row_view<T>&)> faster;
    int products_left = 16;
    any_stored_rows<T> moved{};

    void multiply(const T* x, T* y, const epilogue<T> then) {
      if (faster && products_left-- == 0) {
        try {
          moved = std::exchange(faster, {})(a);
        } catch (const std::exception&) {
          moved = {};  // a product may not fail, and the rows still serve
        }
      }
      if (moved) return moved.multiply(x, y, then);
      const row_view<T> in = a;
      for (local_index i = 0; i < in.rows(); ++i) {
        prefetch_ahead(in.values + in.begin[i]);
        prefetch_ahead(in.indices + in.begin[i]);
        T sum{};
        for (entry_index k = in.begin[i], end = in.end[i]; k < end; ++k)
          sum += times(in.values[k], x[in.indices[k] - entry_index{in.first_column}]);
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

  [[nodiscard]] rows store(const row_view<T>& a) const { return {a, faster}; }
};

}  // namespace sparloom::detail
