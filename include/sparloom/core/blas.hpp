#pragma once

// Dense products and small singular value decompositions, on column-major arrays. lapack.hpp
// explains the declarations.

#include <algorithm>
#include <complex>
#include <cstddef>
#include <vector>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {

/// What a product does to an operand first. The values are the letters of BLAS.
enum class op : char { none = 'N', transpose = 'T', adjoint = 'C' };

namespace detail {
namespace blas {

template <Scalar T>
using gemm_routine = void(const op& op_a, const op& op_b, const int& m, const int& n, const int& k,
                          const T& alpha, const T* a, const int& lda, const T* b, const int& ldb,
                          const T& beta, T* c, const int& ldc, std::size_t, std::size_t);

gemm_routine<float> gemm __asm__("sgemm_");
gemm_routine<double> gemm __asm__("dgemm_");
gemm_routine<std::complex<float>> gemm __asm__("cgemm_");
gemm_routine<std::complex<double>> gemm __asm__("zgemm_");

}  // namespace blas

namespace lapack {

void gesvd(const char& jobu, const char& jobvt, const int& m, const int& n, double* a,
           const int& lda, double* s, double* u, const int& ldu, double* vt, const int& ldvt,
           double* work, const int& lwork, int& info, std::size_t = 1,
           std::size_t = 1) __asm__("dgesvd_");
void gesvd(const char& jobu, const char& jobvt, const int& m, const int& n, complex* a,
           const int& lda, double* s, complex* u, const int& ldu, complex* vt, const int& ldvt,
           complex* work, const int& lwork, double* rwork, int& info, std::size_t = 1,
           std::size_t = 1) __asm__("zgesvd_");

}  // namespace lapack

/// A factor of a product: a column-major array, and what is done to it.
template <Scalar T>
struct factor {
  const T* data;
  int stride;  ///< the leading dimension
  op form = op::none;
};

/// C ← alpha·a·b + beta·C, where C is m × n and the inner dimension is k. Any size may be 0.
template <Scalar T>
void local_gemm(int m, int n, int k, T alpha, factor<T> a, factor<T> b, T beta, T* c, int ldc) {
  if (m == 0 || n == 0) return;
  blas::require_ready();
  blas::gemm(a.form, b.form, m, n, k, alpha, a.data, std::max(a.stride, 1), b.data,
             std::max(b.stride, 1), beta, c, ldc, 1, 1);
}

/// A = left · diag(values) · rightᴴ, with descending singular values and column-major factors.
template <Scalar T>
struct square_svd {
  /// Of the n × n matrix at `a`, which must be finite.
  square_svd(int n, const T* a, std::size_t stride) : values(n) {
    blas::require_ready();
    const std::size_t size = n;
    std::vector<wide_t<T>> copy(lapack::room_for(size));
    for (std::size_t j = 0; j < size; ++j) std::copy_n(a + j * stride, n, &copy[j * size]);
    std::vector<wide_t<T>> u(copy.size());
    std::vector<wide_t<T>> vt(copy.size());
    std::vector<wide_t<T>> work(70 * size);  // room for LAPACK's blocked reductions
    const auto lwork = static_cast<int>(work.size());
    int info = 0;
    if constexpr (is_complex<T>) {
      std::vector<double> real_work(5 * size);
      lapack::gesvd('A', 'A', n, n, copy.data(), n, values.data(), u.data(), n, vt.data(), n,
                    work.data(), lwork, real_work.data(), info);
    } else {
      lapack::gesvd('A', 'A', n, n, copy.data(), n, values.data(), u.data(), n, vt.data(), n,
                    work.data(), lwork, info);
    }
    if (info != 0) fail("LAPACK's gesvd failed with the code ", info);
    for (std::size_t k = 0; k < size * size; ++k) {
      left.push_back(static_cast<T>(u[k]));
      right.push_back(static_cast<T>(conjugate(vt[k % size * size + k / size])));
    }
  }

  std::vector<double> values;
  std::vector<T> left;
  std::vector<T> right;
};

}  // namespace detail
}  // namespace sparloom
