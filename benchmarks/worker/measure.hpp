#pragma once

// Clocks and memory gauges. All but `rank` and `ranks` are collective, and give every rank the same
// value.

#include <functional>
#include <span>
#include <vector>

namespace bench {

using work = std::function<void()>;

int rank();
int ranks();
double sum_over_ranks(double value);
double max_over_ranks(double value);
double dot(std::span<const double> x, std::span<const double> y);

/// From a common start until the last rank is done.
double seconds(const work& run);

/// The seconds of one call of each of `runs`, as the mean over its best batch of calls. They take
/// turns, and each batch follows a call that warms the caches.
std::vector<double> seconds_per_call(std::span<const work> runs, double batch_seconds = 0.02,
                                     int batches = 7);

/// The resident bytes that all ranks have allocated and not freed.
double heap_bytes();

/// Hands free memory back to the system, and starts `peak_resident_bytes` from what is left.
void reset_peak();

/// The sum of the ranks' peaks.
double peak_resident_bytes();

}  // namespace bench
