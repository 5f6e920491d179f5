#pragma once

// The life of one MUMPS instance, and its error codes.

#include <dmumps_c.h>
#include <mpi.h>
#include <zmumps_c.h>

#include <string_view>
#include <type_traits>

#include <sparloom/core/error.hpp>
#include <sparloom/core/scalar.hpp>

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

enum class mumps_job { end = -2, start = -1, analyse = 1, factor = 2, solve = 3 };

/// Whether a larger ICNTL(14) or ICNTL(23) cures this INFOG(1).
constexpr bool lacks_workspace(int code) {
  return code == -8 || code == -9 || code == -11 || code == -14 || code == -17 || code == -19 ||
         code == -20;
}

constexpr std::string_view mumps_cause(int code) {
  if (code == -5 || code == -7 || code == -13) return "it ran out of memory";
  if (code == -6 || code == -10) return "the matrix is singular";
  if (code == -51) return "the matrix is too large for its 32-bit orderings";
  return lacks_workspace(code) ? "its workspace is too small" : "see its manual";
}

/// Accessors count from 1, as MUMPS's manual does.
template <Scalar W>
class mumps_instance {
 public:
  /// Local. `start` comes next.
  mumps_instance(MPI_Comm comm, bool symmetric, int threads) : threads_(threads) {
    id.comm_fortran = static_cast<MUMPS_INT>(MPI_Comm_c2f(comm));
    id.par = 1;                  // rank 0 works too
    id.sym = symmetric ? 2 : 0;  // LDLᵀ with pivoting, or LU
  }
  mumps_instance(const mumps_instance&) = delete;
  mumps_instance& operator=(const mumps_instance&) = delete;

  ~mumps_instance() {
    if (!alive_) return;
    int key = key_;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
  }

  /// Collective. The instance ends with its attribute on MPI_COMM_SELF: in the destructor, or at
  /// the start of MPI_Finalize if that comes first.
  void start() {
    call(mumps_job::start);
    check("start");
    alive_ = true;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
    icntl(1) = icntl(2) = icntl(3) = icntl(4) = 0;  // no output
  }

  /// Collective. Returns INFOG(1), which is the same on every rank and negative for a failure.
  int run(mumps_job job) {
    if (!alive_) fail("a direct solver cannot be used after MPI_Finalize");
    const blas_thread_limit limit(threads_);
    call(job);
    return infog(1);
  }

  /// Throws if the latest job failed.
  void check(std::string_view action) const {
    if (infog(1) >= 0) return;
    fail("MUMPS could not ", action, ": ", mumps_cause(infog(1)), " (INFOG(1) = ", infog(1),
         ", INFOG(2) = ", infog(2), ")");
  }

  [[nodiscard]] MUMPS_INT& icntl(int k) { return id.icntl[k - 1]; }
  [[nodiscard]] double& cntl(int k) { return id.cntl[k - 1]; }
  [[nodiscard]] int info(int k) const { return id.info[k - 1]; }
  [[nodiscard]] int infog(int k) const { return id.infog[k - 1]; }
  [[nodiscard]] double rinfog(int k) const { return id.rinfog[k - 1]; }

  std::conditional_t<is_complex<W>, ZMUMPS_STRUC_C, DMUMPS_STRUC_C> id{};

 private:
  void call(mumps_job job) {
    id.job = static_cast<MUMPS_INT>(job);
    if constexpr (is_complex<W>) {
      zmumps_c(&id);
    } else {
      dmumps_c(&id);
    }
  }

  /// MUMPS takes its communicator anew with each job. The last job uses it only to compare the
  /// ranks' arguments and errors, and otherwise frees what the rank holds. So on MPI_COMM_SELF it
  /// waits for nobody.
  static int end(MPI_Comm /*comm*/, int /*key*/, void* instance, void* /*extra*/) {
    auto& self = *static_cast<mumps_instance*>(instance);
    self.id.comm_fortran = static_cast<MUMPS_INT>(MPI_Comm_c2f(MPI_COMM_SELF));
    self.call(mumps_job::end);
    self.alive_ = false;
    return MPI_SUCCESS;
  }

  int threads_;
  int key_ = MPI_KEYVAL_INVALID;
  bool alive_ = false;
};

}  // namespace sparloom::detail
