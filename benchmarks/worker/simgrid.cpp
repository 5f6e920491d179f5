// What the library's MPI layer needs to run unchanged under SimGrid: the few compiled functions of
// Boost.MPI that it calls, since Debian's build links only with Open MPI, and a simulated clock.
// Timings also get a barrier that all ranks leave at the same instant.

#include <mpi.h>
#include <smpi/smpi_helpers_internal.h>

#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <boost/mpi/group.hpp>

#include <chrono>
#include <cmath>
#include <ctime>

namespace boost::mpi {

exception::exception(const char* routine, int result_code)
    : routine_(routine), result_code_(result_code), message(routine) {}

exception::~exception() noexcept = default;

bool environment::initialized() {
  int answer = 0;
  MPI_Initialized(&answer);
  return answer != 0;
}

bool environment::finalized() {
  int answer = 0;
  MPI_Finalized(&answer);
  return answer != 0;
}

communicator::communicator(const MPI_Comm& comm, comm_create_kind kind) {
  if (comm == MPI_COMM_NULL) return;
  if (kind == comm_attach) {
    comm_ptr.reset(new MPI_Comm(comm));
  } else {
    comm_ptr.reset(new MPI_Comm(comm), comm_free());
    if (kind == comm_duplicate) MPI_Comm_dup(comm, comm_ptr.get());
  }
}

communicator::operator MPI_Comm() const { return comm_ptr ? *comm_ptr : MPI_COMM_NULL; }

int communicator::rank() const {
  int mine = 0;
  MPI_Comm_rank(*this, &mine);
  return mine;
}

int communicator::size() const {
  int count = 0;
  MPI_Comm_size(*this, &count);
  return count;
}

group::group(const MPI_Group& in_group, bool /*adopt*/) : group_ptr(new MPI_Group(in_group)) {}

group communicator::group() const {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(*this, &all);
  return {all, true};
}

}  // namespace boost::mpi

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point(round<duration>(std::chrono::duration<double>(MPI_Wtime())));
}

int MPI_Barrier(MPI_Comm comm) {
  constexpr double longer_than_a_reduction = 1e-3;
  double release = MPI_Wtime() + longer_than_a_reduction;
  const int status = MPI_Allreduce(MPI_IN_PLACE, &release, 1, MPI_DOUBLE, MPI_MAX, comm);
  const timespec rest{0, std::lround(1e9 * (release - MPI_Wtime()))};
  smpi_nanosleep(&rest, nullptr);
  return status;
}

// A setup is not timed here, so its polls become waits. SimGrid 3.32 is slow to simulate a poll,
// and leaves out the operation of a reduction that ends in one. The handshake stays right, because
// a probe finds a message as soon as it is sent.

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return MPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Iallreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  MPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  return MPI_Ibarrier(comm, request);
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  *flag = 1;
  return MPI_Wait(request, status);
}

int MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  *flag = 1;
  return MPI_Waitall(count, requests, statuses);
}
