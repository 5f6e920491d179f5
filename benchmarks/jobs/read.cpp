// Writes a matrix as a plain Matrix Market file, and times reading it back from the page cache.

#include <algorithm>
#include <filesystem>
#include <string>

#include <sparloom/io/matrix_market.hpp>
#include <sparloom/mpi/team.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"
#include "worker/problem.hpp"

namespace bench {
namespace {

namespace sl = sparloom;

json read(const json& request) {
  const sl::mpi::team team(MPI_COMM_WORLD);
  const std::filesystem::path file = request.at("file").get<std::string>();
  const problem a = load(request.at("problem"));
  if (max_over_ranks(std::filesystem::exists(file) ? 0 : 1) != 0) {
    sl::write_matrix_market(team, file,
                            sl::csr_rows<double>{a.cols.total,
                                                 {a.offsets.begin(), a.offsets.end()},
                                                 {a.columns.begin(), a.columns.end()},
                                                 a.values});
  }
  sl::csr_rows<double> rows;
  const double time = seconds([&] { rows = sl::read_matrix_market(team, file); });
  const bool same = gathered(rows.values) == gathered(a.values);
  return json::array(
      {{{"seconds", time}, {"bytes", std::filesystem::file_size(file)}, {"correct", same}}});
}

const registration read_job("read", read);

}  // namespace
}  // namespace bench
