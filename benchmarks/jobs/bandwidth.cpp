// The memory bandwidth of all ranks together, by STREAM's triad a = b + 3 c.

#include <array>

#include <sparloom/core/detail/buffer.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

json bandwidth(const json& /*request*/) {
  constexpr std::size_t total = std::size_t{1} << 25U;  // 256 MiB in each array
  const std::size_t n = total / ranks();
  sparloom::detail::buffer<double> a(n, 0.0);
  const sparloom::detail::buffer<double> b(n, 1.0);
  const sparloom::detail::buffer<double> c(n, 2.0);
  const std::array<work, 1> triad{[n, to = a.data(), from = b.data(), scaled = c.data()] {
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) to[i] = from[i] + 3 * scaled[i];
  }};
  const double time = seconds_per_call(triad)[0];
  return json::array({{{"seconds", time},
                       {"bytes_per_second", 3.0 * sizeof(double) * total / time},
                       {"correct", a.back() == 7}}});
}

const registration bandwidth_job("bandwidth", bandwidth);

}  // namespace
}  // namespace bench
