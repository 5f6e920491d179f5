#pragma once

namespace sparloom::detail {

[[gnu::weak]] int blas_threads() __asm__("openblas_get_num_threads");
[[gnu::weak]] void set_blas_threads(int threads) __asm__("openblas_set_num_threads");

/// While it lives, OpenBLAS uses no more threads than these. Left alone, it takes every core on
/// every rank.
class blas_thread_limit {
 public:
  explicit blas_thread_limit(int threads) {
    if (blas_threads == nullptr || blas_threads() <= threads) return;
    before_ = blas_threads();
    set_blas_threads(threads);
  }
  blas_thread_limit(const blas_thread_limit&) = delete;
  blas_thread_limit& operator=(const blas_thread_limit&) = delete;
  ~blas_thread_limit() {
    if (before_ > 0) set_blas_threads(before_);
  }

 private:
  int before_ = 0;
};

}  // namespace sparloom::detail
