#pragma once

#include <algorithm>

#include <sparloom/storage/detail/spgemm/transpose.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom {
namespace detail {

template <Scalar T>
class compressed_columns {
 public:
  explicit compressed_columns(const row_view<T>& a)
      : by_column_(transposed(csr{}.store(a), 1)), sums_(a.rows()) {
    auto& offsets = by_column_.offsets;
    for (local_index j = 0; j < a.cols; ++j) {
      if (offsets[j + 1] > offsets[j]) used_.push_back(j);
    }
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    offsets.shrink_to_fit();
  }

  void multiply(const T* x, T* y, const epilogue<T> then) {
    std::ranges::fill(sums_, T{});
    for (local_index c = 0; c < by_column_.rows(); ++c) {
      const T xj = x[used_[c]];
      by_column_.for_row(c, [&](local_index i, T a) { sums_[i] += times(a, xj); });
    }
    for (entry_index i = 0; i < std::ssize(sums_); ++i) then.finish(sums_[i], y, i);
  }

  template <class F>
  void visit(const F& f) const {
    by_column_.visit([&](local_index c, local_index i, T a) { f(i, used_[c], a); });
  }

 private:
  local_csr<T> by_column_;    // its row c is column used_[c]
  buffer<local_index> used_;  // the columns that have entries
  buffer<T> sums_;
};

}  // namespace detail

template <Scalar T>
detail::any_stored_rows<T> csc::store(const row_view<T>& a) const {
  return detail::any_stored_rows<T>(detail::compressed_columns<T>(a));
}

}  // namespace sparloom
