#pragma once

// SuperLU 5.2 or later as the `pc::serial_lu`. It takes columns, so it factors Bᵀ.

#include <memory>
#include <new>
#include <numeric>
#include <vector>

#include <sparloom/core/detail/blas_threads.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/pc/detail/superlu/library.hpp>

// Last, because they define common words as macros.
#include <slu_ddefs.h>
#include <slu_zdefs.h>

namespace sparloom::detail {

template <Scalar W>
class superlu {
 public:
  explicit superlu(int n) : n_(n), columns_(n), rows_(n) {
    blas::require_ready();
    StatInit(&counters_);
  }
  superlu(const superlu&) = delete;
  superlu& operator=(const superlu&) = delete;

  ~superlu() {
    if (l_.Store != nullptr) Destroy_SuperNode_Matrix(&l_);
    if (u_.Store != nullptr) Destroy_CompCol_Matrix(&u_);
    StatFree(&counters_);
  }

  /// Returns false if a pivot is zero.
  bool factor(const csr_arrays<W, entry_index, local_index>& b, double threshold) {
    std::vector<int_t> offsets(b.offsets.begin(), b.offsets.end());
    std::vector<int_t> indices(b.columns.begin(), b.columns.end());
    std::vector<int> tree(n_);
    std::iota(columns_.begin(), columns_.end(), 0);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): nothing is written
    NCformat entries{offsets.back(), const_cast<W*>(b.values.data()), indices.data(),
                     offsets.data()};
    SuperMatrix given{SLU_NC, scalar, SLU_GE, n_, n_, &entries};
    superlu_options_t options;
    set_default_options(&options);
    options.ColPerm = NATURAL;
    options.SymmetricMode = YES;
    options.DiagPivotThresh = threshold;
    SuperMatrix postordered;
    sp_preorder(&options, &given, columns_.data(), tree.data(), &postordered);
    constexpr int relaxed = 1;  // larger supernodes at the leaves can double the fill
    constexpr int panel = 4;    // 10 to 30% quicker than the usual 20 columns
    const blas_thread_limit limit(1);
    GlobalLU_t workspace;
    int_t info = 0;
    (is_complex<W> ? zgstrf : dgstrf)(&options, &postordered, relaxed, panel, tree.data(), nullptr,
                                      0, columns_.data(), rows_.data(), &l_, &u_, &workspace,
                                      &counters_, &info);
    Destroy_CompCol_Permuted(&postordered);
    if (info > n_) throw std::bad_alloc();
    return info == 0;
  }

  void solve(W* x, bool transposed) {
    DNformat values{n_, x};
    SuperMatrix right{SLU_DN, scalar, SLU_GE, n_, 1, &values};
    const blas_thread_limit limit(1);
    int info = 0;
    (is_complex<W> ? zgstrs : dgstrs)(transposed ? NOTRANS : TRANS, &l_, &u_, columns_.data(),
                                      rows_.data(), &right, &counters_, &info);
  }

 private:
  static constexpr Dtype_t scalar = is_complex<W> ? SLU_Z : SLU_D;

  int n_;
  std::vector<int> columns_;  // these two are its permutations
  std::vector<int> rows_;
  SuperMatrix l_{};
  SuperMatrix u_{};
  SuperLUStat_t counters_{};
};

template <Scalar W>
pc::lu_solve<W> superlu_factors(const csr_arrays<W, entry_index, local_index>& b,
                                double threshold) {
  const auto factors = std::make_shared<superlu<W>>(static_cast<int>(b.cols));
  if (!factors->factor(b, threshold)) return {};
  return [factors](W* x, bool transposed) { factors->solve(x, transposed); };
}

}  // namespace sparloom::detail
