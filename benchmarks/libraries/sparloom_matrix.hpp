#pragma once

#include <sparloom/api.hpp>
#include <sparloom/mpi/team.hpp>

#include "worker/job.hpp"
#include "worker/problem.hpp"

namespace bench {

/// Collective. `bra<double>`, unless the options name a "storage", "partitioner", "transport" or
/// "schedule", or ask for the "avx2" kernels. A partitioner may come with a "grid".
sparloom::basic_matrix<double> sparloom_matrix(const sparloom::mpi::team& team, const problem& a,
                                               const json& options);

}  // namespace bench
