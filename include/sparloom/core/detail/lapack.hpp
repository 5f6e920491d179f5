#pragma once

// The LAPACK routines that the library calls, overloaded by scalar type. The assembler names keep
// them from clashing with the declarations in a user's own headers. Each character argument has a
// hidden length at the end, as Fortran passes it.

#include <omp.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <complex>
#include <cstddef>
#include <mutex>
#include <type_traits>
#include <utility>

#include <sparloom/core/error.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

/// The double-precision type that holds a `T`. Small dense problems are always solved in it.
template <Scalar T>
using wide_t = std::conditional_t<is_complex<T>, std::complex<double>, double>;

namespace blas {

double dot(const int* n, const double* x, const int* dx, const double* y,
           const int* dy) __asm__("ddot_");
[[gnu::weak]] void* take_buffer(int position) __asm__("blas_memory_alloc");
[[gnu::weak]] void return_buffer(void* buffer) __asm__("blas_memory_free");

/// Throws for a BLAS of 64-bit integers, which reads n here as negative and returns 0.
inline void require_32_bits() {
  constexpr std::array n{1, -1};
  constexpr std::array step{1, 0};
  static const bool narrow = [&, x = 2.0] {
    return dot(n.data(), &x, step.data(), &x, step.data()) == 4;
  }();
  if (!narrow) fail("this BLAS takes 64-bit integers (ILP64); link one of 32-bit integers (LP64)");
}

inline bool memory_is_limited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

/// Local. Throws unless BLAS can serve all threads of the enclosing parallel region.
///
/// OpenBLAS maps a buffer for each concurrent call and keeps it for later ones. If it cannot, it
/// tries for ever. So under a limit the buffers are taken here, each once there is room for it.
inline void require_ready() {
  constexpr int most = 48;  // its table has at least 50
  constexpr std::size_t megabytes = 129;
  static std::atomic<int> served = 0;
  static std::mutex turn;
  const int callers = std::min(omp_get_num_threads(), most);
  if (callers <= served) return;
  const std::scoped_lock lock(turn);
  const bool limited = take_buffer != nullptr && memory_is_limited();
  const auto has_room = [] {
    void* room =
        mmap(nullptr, megabytes << 20U, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, megabytes << 20U) == 0;
  };
  if (limited && callers > served) {
    std::array<void*, most> buffers{};
    int taken = 0;
    while (taken < callers && (taken < served || has_room())) buffers[taken++] = take_buffer(0);
    std::for_each_n(buffers.begin(), taken, return_buffer);
    if (taken < callers) {
      fail("out of memory: ulimit leaves no room for OpenBLAS's buffer of ", megabytes,
           " MB a thread");
    }
  }
  require_32_bits();
  served = std::max<int>(served, callers);
}

}  // namespace blas

namespace lapack {

using complex = std::complex<double>;

/// The elements to allocate for an n × n matrix. OpenBLAS's complex kernels read one past the end
/// of a row, so there is a spare column.
constexpr std::size_t room_for(std::size_t n) { return n * (n + 1); }

namespace fortran {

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

}  // namespace fortran

inline void sterf(int n, double* d, double* e, int& info) {
  blas::require_32_bits();  // it needs no buffer
  fortran::sterf(n, d, e, info);
}

template <class... Arguments>
void pstrf(Arguments&&... arguments) {
  blas::require_ready();
  fortran::pstrf(std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void potri(Arguments&&... arguments) {
  blas::require_ready();
  fortran::potri(std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void trti2(Arguments&&... arguments) {
  blas::require_ready();
  fortran::trti2(std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void gelsy(Arguments&&... arguments) {
  blas::require_ready();
  fortran::gelsy(std::forward<Arguments>(arguments)...);
}

}  // namespace lapack
}  // namespace sparloom::detail
