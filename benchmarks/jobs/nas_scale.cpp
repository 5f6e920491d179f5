// The NAS CG benchmark on virtual ranks. A contender has "ranks", a "partitioner" and the "replays"
// that price its trace.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/api.hpp>

#include "jobs/inverse_iteration.hpp"
#include "virtual/layouts.hpp"
#include "virtual/ranks.hpp"
#include "virtual/replay.hpp"
#include "worker/job.hpp"

namespace bench {
namespace {

namespace sl = sparloom;

/// `bra doubling` is BBA on one grid column, which spreads the whole of x by recursive doubling.
sl::basic_matrix<double> matrix_of(const virtual_team& team, sl::csr_rows<double> rows,
                                   const std::string& name) {
  const auto with = [&]<class P>(P partitioner) -> sl::basic_matrix<double> {
    return sl::matrix<double, sl::automatic, P, virtual_p2p, sl::schedule::contiguous>(
        team, std::move(rows), {.partitioner = partitioner});
  };
  if (name == "bra") return with(sl::partition::block_rows{});
  if (name == "bra doubling") return with(sl::partition::block_block{{team.size(), 1}});
  if (name != "bba") sl::detail::fail("this job has no partitioner '", name, "'");
  return with(sl::partition::block_block{});
}

/// Collective.
double zeta_of(const sl::basic_matrix<double>& a, const sl::nas_class& size) {
  const auto solve = [&](const std::vector<double>& x, std::vector<double>& z) {
    static_cast<void>(sl::cg(a, x, z, {.fixed_steps = sl::nas_class::cgitmax}));
  };
  const auto dot = [&](const std::vector<double>& x, const std::vector<double>& y) {
    double sum = std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    a.team().reduce({&sum, 1}, sl::reduction::sum);
    return sum;
  };
  return size.shift + inverse_iteration(a.local_rows(), size.niter, solve, dot);
}

json nas_scale(const json& request) {
  const std::string name = request.at("problem");
  const auto& size = sl::find_nas_class(name.substr(name.find(':') + 1));
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const int ranks = options.at("ranks");
    std::vector<rank_share> shares = shares_of(name, "", "strips", ranks);
    trace record;
    sl::traffic sent;
    sl::entry_index nnz_max = 0;
    double zeta = 0;
    run_ranks(ranks, record, [&](const virtual_team& team) {
      const auto a =
          matrix_of(team, std::move(shares[team.rank()].rows), options.at("partitioner"));
      sent = a.traffic();
      nnz_max = std::max(nnz_max, a.local_nnz());
      team.once([&] { record.cut(); });
      zeta = zeta_of(a, size);
    });
    const double error = std::abs(zeta - size.zeta) / size.zeta;
    answer.push_back({{"solve", replays(ranks, options.at("replays")).figures_of(record.cut())},
                      {"entries", nnz_max * size.niter * (sl::nas_class::cgitmax + 1)},
                      {"messages_max", sent.messages_max},
                      {"words_max", sent.words_max},
                      {"error", error},
                      {"correct", error <= 1e-10}});
  }
  return answer;
}

const registration nas_scale_job("nas_scale", nas_scale);

}  // namespace
}  // namespace bench
