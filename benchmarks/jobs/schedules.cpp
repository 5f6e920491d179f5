// Counts how evenly a schedule deals the nonzeros to threads, which need not exist. One rank.
// A contender has "threads", and a "schedule" or else the "tolerance" of iBEE, which is then set
// beside block-cyclic with as many blocks.

#include <string>
#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "worker/job.hpp"
#include "worker/problem.hpp"

namespace bench {
namespace {

json at_equal_blocks(const std::vector<sparloom::entry_index>& work, const json& options) {
  const int threads = options.at("threads");
  const auto exchanged = sparloom::schedule::ibee{options.at("tolerance")}.assign(work, threads);
  const auto each = static_cast<int>(exchanged.front().size());
  const auto cyclic = sparloom::schedule::block_cyclic{each}.assign(work, threads);
  return {{"nnz", work.back()},
          {"blocks", each * threads},
          {"wnnt", sparloom::detail::load_width(exchanged, work)},
          {"cyclic_wnnt", sparloom::detail::load_width(cyclic, work)}};
}

json schedules(const json& request) {
  const problem a = load(request.at("problem"));
  const std::vector<sparloom::entry_index> work(a.offsets.begin(), a.offsets.end());
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    if (options.contains("tolerance")) {
      answer.push_back(at_equal_blocks(work, options));
      continue;
    }
    const sparloom::any_schedule schedule(options.at("schedule").get<std::string>());
    const auto blocks = schedule.assign(work, options.at("threads"));
    answer.push_back({{"nnz", a.nnz}, {"wnnt", sparloom::detail::load_width(blocks, work)}});
  }
  return answer;
}

const registration schedules_job("schedules", schedules);

}  // namespace
}  // namespace bench
