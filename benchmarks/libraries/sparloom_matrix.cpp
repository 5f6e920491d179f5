#include "libraries/sparloom_matrix.hpp"

#include <algorithm>
#include <array>

#include <sparloom/api_mpi.hpp>
#include <sparloom/runtime/policies.hpp>

namespace bench {

namespace sl = sparloom;

sl::basic_matrix<double> sparloom_matrix(const sl::mpi::team& team, const problem& a,
                                         const json& options) {
  const sl::csr_arrays<double, int, int> arrays{a.cols.total, a.offsets, a.columns, a.values};
  if (options.value("avx2", false)) {
    return sl::bra<double, sl::sliced>(team, arrays,
                                       {.storage = {.kernel = sl::instruction_set::avx2}});
  }
  constexpr std::array policies{"storage", "partitioner", "transport", "schedule"};
  if (std::ranges::none_of(policies, [&](const char* key) { return options.contains(key); })) {
    return sl::bra<double>(team, arrays,
                           {.refillable = options.value("refillable", false),
                            .borrows = options.value("borrows", false) && team.size() == 1,
                            .defers = options.value("borrows", false)});
  }
  const auto grid = options.value("grid", std::array{0, 0});
  return sl::runtime_matrix<double>(
      team, arrays,
      {sl::any_storage(options.value("storage", "automatic")),
       sl::any_partitioner(options.value("partitioner", "bra"), {grid[0], grid[1]}),
       sl::any_transport(options.value("transport", "p2p")),
       sl::any_schedule(options.value("schedule", "contiguous"))});
}

}  // namespace bench
