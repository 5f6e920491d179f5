#pragma once

#include <sparloom/model/measure.hpp>
#include <sparloom/mpi/team.hpp>

namespace sparloom {
namespace detail {

/// Collective. The lowest rank on this one's socket. A rank that is not bound to a socket counts as
/// alone, and so does every rank of an MPI 3 other than Open MPI, which has no word for one.
inline int first_on_socket(const mpi::team& team) {
  MPI_Comm near = MPI_COMM_NULL;
#ifdef OPEN_MPI
  MPI_Comm_split_type(team.communicator(), OMPI_COMM_TYPE_SOCKET, 0, MPI_INFO_NULL, &near);
#elif MPI_VERSION >= 4
  MPI_Info package = MPI_INFO_NULL;
  MPI_Info_create(&package);
  MPI_Info_set(package, "mpi_hw_resource_type", "Package");
  MPI_Comm_split_type(team.communicator(), MPI_COMM_TYPE_HW_GUIDED, 0, package, &near);
  MPI_Info_free(&package);
#endif
  int first = team.rank();
  if (near == MPI_COMM_NULL) return first;
  MPI_Bcast(&first, 1, MPI_INT, 0, near);
  MPI_Comm_free(&near);
  return first;
}

}  // namespace detail

/// Measures the machine that `team` runs on, in a few seconds. Launch it as you would a solve: with
/// full nodes, and on at least two. Costs that the team cannot measure, such as a network's from
/// one node, keep their nominal values.
///
/// Collective; every rank gets the same values. Throws `error` for options that are bad or differ
/// between ranks. Borrows nothing.
inline machine calibrate(const mpi::team& team, const calibration_options& options = {}) {
  return detail::agree(
      team, [&] { return detail::measure_machine(team, detail::first_on_socket(team), options); });
}

}  // namespace sparloom
