// Runs one job for the driver, and prints rank 0's answer as one line of JSON.

#include <mpi.h>

#include <exception>
#include <iostream>

#include "worker/job.hpp"
#include "worker/measure.hpp"

int main(int argc, char** argv) {
  if (argc != 3 || !bench::jobs().contains(argv[1])) {
    std::cerr << "usage: " << argv[0] << " JOB REQUEST\njobs:";
    for (const auto& known : bench::jobs()) std::cerr << ' ' << known.first;
    std::cerr << '\n';
    return 2;
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    const bench::json answer = bench::jobs()[argv[1]](bench::json::parse(argv[2]));
    if (bench::rank() == 0) std::cout << answer << std::endl;
  } catch (const std::exception& failure) {
    std::cerr << "error: " << failure.what() << std::endl;
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
