// Counts how evenly a schedule deals the nonzeros to threads, which need not exist. One rank.

#include <string>
#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "worker/job.hpp"
#include "worker/problem.hpp"

namespace bench {
namespace {

json schedules(const json& request) {
  const problem a = load(request.at("problem"));
  const std::vector<sparloom::entry_index> work(a.offsets.begin(), a.offsets.end());
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const sparloom::any_schedule schedule(options.at("schedule").get<std::string>());
    const auto blocks = schedule.assign(work, options.at("threads"));
    answer.push_back({{"nnz", a.nnz}, {"wnnt", sparloom::detail::load_width(blocks, work)}});
  }
  return answer;
}

const registration schedules_job("schedules", schedules);

}  // namespace
}  // namespace bench
