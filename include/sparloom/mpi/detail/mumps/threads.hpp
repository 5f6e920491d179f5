#pragma once

// Which threads may run MUMPS, and when. It keeps a job's state in global variables, so a process
// runs one job at a time.

#include <mpi.h>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

#include <sparloom/core/detail/hash.hpp>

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

}  // namespace sparloom::detail
