#include "contract/ledger.hpp"

#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> asked = 0;
std::atomic<std::int64_t> first_refused = 0;
std::atomic<std::int64_t> last_refused = -1;
std::atomic<std::int64_t> blocks = 0;
std::int64_t communicators = 0;
std::int64_t windows = 0;

void* take(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t)) {
  const std::int64_t number = asked++;
  void* memory = nullptr;
  if (first_refused <= number && number <= last_refused) return nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  ++blocks;
  return memory;
}

void* required(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void give_back(void* memory) {
  if (memory != nullptr) --blocks;
  std::free(memory);
}

int count_communicator(int status, const MPI_Comm* made) {
  if (status == MPI_SUCCESS && *made != MPI_COMM_NULL) ++communicators;
  return status;
}

int count_window(int status) {
  if (status == MPI_SUCCESS) ++windows;
  return status;
}

}  // namespace

test::holdings test::held() { return {blocks, communicators, windows}; }

void test::refuse_allocations(std::int64_t first, std::int64_t last) {
  asked = 0;
  first_refused = first;
  last_refused = last;
}

std::int64_t test::grant_allocations() {
  last_refused = -1;
  return asked;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each system has its own names
void* operator new(std::size_t bytes) { return required(take(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return take(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return required(take(bytes, static_cast<std::size_t>(alignment)));
}
void operator delete(void* memory) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { give_back(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { give_back(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  give_back(memory);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_dup(comm, made), made);
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_split(comm, colour, key, made), made);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_create_group(comm, group, tag, made), made);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_split_type(comm, type, key, info, made), made);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int in, const int* sources, const int* in_weights,
                                   int out, const int* targets, const int* out_weights,
                                   MPI_Info info, int reorder, MPI_Comm* made) {
  return count_communicator(
      PMPI_Dist_graph_create_adjacent(comm, in, sources, in_weights, out, targets, out_weights,
                                      info, reorder, made),
      made);
}

int MPI_Comm_free(MPI_Comm* comm) {
  --communicators;
  return PMPI_Comm_free(comm);
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                     MPI_Win* win) {
  return count_window(PMPI_Win_allocate(size, unit, info, comm, base, win));
}

int MPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                            MPI_Win* win) {
  return count_window(PMPI_Win_allocate_shared(size, unit, info, comm, base, win));
}

int MPI_Win_free(MPI_Win* win) {
  --windows;
  return PMPI_Win_free(win);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
