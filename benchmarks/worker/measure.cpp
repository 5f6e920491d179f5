#include "worker/measure.hpp"

#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

double reduced(double value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  return value;
}

double seconds_of_batch(const work& run, int calls) {
  run();
  return seconds([&] {
    for (int call = 0; call < calls; ++call) run();
  });
}

/// A line of the process's status, summed over the ranks.
double status_bytes(const std::string& label) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kib = 0; word == label && status >> kib) return sum_over_ranks(1024 * kib);
  }
  throw std::runtime_error("/proc/self/status has no line " + label);
}

}  // namespace

int rank() {
  int mine = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &mine);
  return mine;
}

int ranks() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

double sum_over_ranks(double value) { return reduced(value, MPI_SUM); }
double max_over_ranks(double value) { return reduced(value, MPI_MAX); }

double dot(std::span<const double> x, std::span<const double> y) {
  return sum_over_ranks(std::inner_product(x.begin(), x.end(), y.begin(), 0.0));
}

double seconds(const work& run) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  run();
  return max_over_ranks(MPI_Wtime() - start);
}

std::vector<double> seconds_per_call(std::span<const work> runs, double batch_seconds,
                                     int batches) {
  std::vector<int> calls(runs.size(), 2);
  for (std::size_t k = 0; k < runs.size(); ++k) {
    while (seconds_of_batch(runs[k], calls[k]) < batch_seconds / 2) calls[k] *= 2;
  }
  std::vector<double> best(runs.size(), std::numeric_limits<double>::infinity());
  for (int batch = 0; batch < batches; ++batch) {
    for (std::size_t k = 0; k < runs.size(); ++k) {
      best[k] = std::min(best[k], seconds_of_batch(runs[k], calls[k]) / calls[k]);
    }
  }
  return best;
}

double heap_bytes() {
  malloc_trim(0);
  return status_bytes("RssAnon:");
}

void reset_peak() {
  malloc_trim(0);
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("cannot reset the peak memory through /proc/self/clear_refs");
  }
}

double peak_resident_bytes() { return status_bytes("VmHWM:"); }

}  // namespace bench
