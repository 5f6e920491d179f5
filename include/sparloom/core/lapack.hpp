#pragma once

// The LAPACK routines that the library calls, overloaded by scalar type. The assembler names keep
// them from clashing with the declarations in a user's own headers. Each character argument has a
// hidden length at the end, as Fortran passes it.

#include <complex>
#include <cstddef>
#include <type_traits>

#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

/// The double-precision type that holds a `T`. Small dense problems are always solved in it.
template <Scalar T>
using wide_t = std::conditional_t<is_complex<T>, std::complex<double>, double>;

namespace lapack {

using complex = std::complex<double>;

/// The elements to allocate for an n × n matrix. OpenBLAS's complex kernels read one past the end
/// of a row, so there is a spare column.
constexpr std::size_t room_for(std::size_t n) { return n * (n + 1); }

void sterf(const int& n, double* d, double* e, int& info) __asm__("dsterf_");

void pstrf(const char& uplo, const int& n, double* a, const int& lda, int* piv, int& rank,
           const double& tol, double* work, int& info, std::size_t = 1) __asm__("dpstrf_");
void pstrf(const char& uplo, const int& n, complex* a, const int& lda, int* piv, int& rank,
           const double& tol, double* work, int& info, std::size_t = 1) __asm__("zpstrf_");

void potri(const char& uplo, const int& n, double* a, const int& lda, int& info,
           std::size_t = 1) __asm__("dpotri_");
void potri(const char& uplo, const int& n, complex* a, const int& lda, int& info,
           std::size_t = 1) __asm__("zpotri_");

void trti2(const char& uplo, const char& diag, const int& n, double* a, const int& lda, int& info,
           std::size_t = 1, std::size_t = 1) __asm__("dtrti2_");
void trti2(const char& uplo, const char& diag, const int& n, complex* a, const int& lda, int& info,
           std::size_t = 1, std::size_t = 1) __asm__("ztrti2_");

void gelsy(const int& m, const int& n, const int& nrhs, double* a, const int& lda, double* b,
           const int& ldb, int* jpvt, const double& rcond, int& rank, double* work,
           const int& lwork, int& info) __asm__("dgelsy_");
void gelsy(const int& m, const int& n, const int& nrhs, complex* a, const int& lda, complex* b,
           const int& ldb, int* jpvt, const double& rcond, int& rank, complex* work,
           const int& lwork, double* rwork, int& info) __asm__("zgelsy_");

}  // namespace lapack
}  // namespace sparloom::detail
