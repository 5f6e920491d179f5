#pragma once

// The life of one MUMPS instance, its error codes, and which threads may run it. MUMPS keeps a
// job's state in global variables, so a process runs one job at a time.

#include <dmumps_c.h>
#include <mpi.h>
#include <zmumps_c.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include <sparloom/core/detail/blas_threads.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

/// Whether MPI is running and this thread may call it. Under MPI_THREAD_SERIALIZED the application
/// keeps the calls apart, which it can do only for those that are `expected`.
inline bool may_call_mpi(bool expected) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) return false;
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return is_main != 0 || level >= (expected ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE);
}

[[gnu::visibility("default")]] inline std::recursive_mutex mumps_mutex;

/// Collective. Takes the lock on all ranks or on none, until it is on all: two teams that each held
/// it on some ranks would wait for each other. The barrier keeps a rank from holding it while
/// another is yet to come, and pauses of random length break ties.
inline std::unique_lock<std::recursive_mutex> mumps_turn(MPI_Comm comm) {
  if (comm == MPI_COMM_SELF) return std::unique_lock(mumps_mutex);
  for (;;) {
    MPI_Barrier(comm);
    std::unique_lock lock(mumps_mutex, std::try_to_lock);
    int everywhere = lock ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, comm);
    if (everywhere != 0) return lock;
    lock = {};
    const std::uint64_t now = std::chrono::steady_clock::now().time_since_epoch().count();
    std::this_thread::sleep_for(std::chrono::microseconds(hash(now) % 1000));
  }
}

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
  using fields = std::conditional_t<is_complex<W>, ZMUMPS_STRUC_C, DMUMPS_STRUC_C>;

 public:
  /// Local. `start` comes next. For `expects_mpi`, see `may_call_mpi`.
  mumps_instance(MPI_Comm comm, bool expects_mpi, bool symmetric, int threads)
      : comm_(comm), expects_mpi_(expects_mpi), threads_(threads) {
    blas::require_ready();
    id().comm_fortran = static_cast<MUMPS_INT>(MPI_Comm_c2f(comm));
    id().par = 1;                  // rank 0 works too
    id().sym = symmetric ? 2 : 0;  // LDLᵀ with pivoting, or LU
  }
  mumps_instance(const mumps_instance&) = delete;
  mumps_instance& operator=(const mumps_instance&) = delete;

  /// A thread that may not call MPI leaves the end to the next `start`, or to MPI_Finalize.
  ~mumps_instance() {
    if (!state_->attached) return;
    const std::scoped_lock lock(mumps_mutex);
    if (may_call_mpi(expects_mpi_)) {
      detach(*state_);
    } else {
      state_->next_abandoned = std::exchange(abandoned(), state_.get());
    }
  }

  /// Collective. The instance ends with its attribute on MPI_COMM_SELF: in the destructor, or at
  /// the start of MPI_Finalize if that comes first.
  void start() {
    const auto turn = mumps_turn(comm_);
    while (state* old = abandoned()) {
      abandoned() = old->next_abandoned;
      detach(*old);
    }
    call(id(), mumps_job::start);
    check("start");
    state_->attached = state_;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &state_->key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, state_->key, state_.get());
    icntl(1) = icntl(2) = icntl(3) = icntl(4) = 0;  // no output
  }

  /// Collective. Returns INFOG(1), which is the same on every rank and negative for a failure.
  int run(mumps_job job) {
    if (!state_->attached) fail("a direct solver cannot be used after MPI_Finalize");
    if (!may_call_mpi(expects_mpi_)) {
      fail(
          "a direct solver calls MPI, which this thread may not: use it on the thread that started "
          "MPI, or ask for MPI_THREAD_MULTIPLE");
    }
    const auto turn = mumps_turn(comm_);
    const blas_thread_limit limit(threads_);
    call(id(), job);
    return infog(1);
  }

  /// Throws if the latest job failed.
  void check(std::string_view action) const {
    if (infog(1) >= 0) return;
    fail("MUMPS could not ", action, ": ", mumps_cause(infog(1)), " (INFOG(1) = ", infog(1),
         ", INFOG(2) = ", infog(2), ")");
  }

  [[nodiscard]] fields& id() { return state_->id; }
  [[nodiscard]] MUMPS_INT& icntl(int k) { return id().icntl[k - 1]; }
  [[nodiscard]] double& cntl(int k) { return id().cntl[k - 1]; }
  [[nodiscard]] int info(int k) const { return state_->id.info[k - 1]; }
  [[nodiscard]] int infog(int k) const { return state_->id.infog[k - 1]; }
  [[nodiscard]] double rinfog(int k) const { return state_->id.rinfog[k - 1]; }

 private:
  struct state {
    fields id{};
    int key = MPI_KEYVAL_INVALID;
    std::shared_ptr<state> attached{};  ///< itself, for as long as the attribute exists
    state* next_abandoned = nullptr;
  };

  /// The head of a list, under the lock.
  static state*& abandoned() {
    static state* first = nullptr;
    return first;
  }

  static void detach(const state& old) {
    int key = old.key;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
  }

  static void call(fields& id, mumps_job job) {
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
  static int end(MPI_Comm /*comm*/, int /*key*/, void* attribute, void* /*extra*/) {
    const std::scoped_lock lock(mumps_mutex);
    const std::shared_ptr<state> old = std::move(static_cast<state*>(attribute)->attached);
    old->id.comm_fortran = static_cast<MUMPS_INT>(MPI_Comm_c2f(MPI_COMM_SELF));
    call(old->id, mumps_job::end);
    return MPI_SUCCESS;
  }

  MPI_Comm comm_;
  bool expects_mpi_;
  int threads_;
  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace sparloom::detail
