// Times y = A x for each contender, and for the plain loop that checks them.

#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

std::unique_ptr<library> assembled(const problem& a, const json& options, int passes,
                                   json& figures) {
  std::unique_ptr<library> matrix;
  double best = std::numeric_limits<double>::infinity();
  for (int pass = 0; pass < passes; ++pass) {
    matrix = make_library(options);
    const double before = heap_bytes();
    best = std::min(best, seconds([&] { matrix->assemble(a); }));
    figures["held_bytes"] = heap_bytes() - before;
  }
  figures["assemble"] = best;
  return matrix;
}

json spmv(const json& request) {
  const problem a = load(request.at("problem"));
  const std::vector<double> x = random_vector(a.cols);
  const std::vector<double> whole_x = gathered(x);
  std::vector<double> y(a.rows.count);
  std::vector<double> exact(a.rows.count);
  plain_product(a, whole_x, exact);

  json answer = json::array();
  std::vector<std::unique_ptr<library>> matrices;
  std::vector<work> products;
  for (const json& options : request.at("contenders")) {
    json figures{{"rows", a.rows.total}, {"cols", a.cols.total}, {"nnz", a.nnz}};
    library& matrix = *matrices.emplace_back(assembled(a, options, passes_for(a), figures));
    std::ranges::fill(y, std::numeric_limits<double>::quiet_NaN());
    products.emplace_back([&] { matrix.multiply(x, y); })();
    const double error = relative_error(y, exact);
    figures.update({{"error", error}, {"correct", error <= 1e-12}});
    figures.update(matrix.facts());
    answer.push_back(figures);
  }
  if (!request.value("timed", true)) return answer;

  products.emplace_back([&] { plain_product(a, whole_x, y); });
  const auto times = seconds_per_call(products, request.value("batch_seconds", 0.02));
  for (std::size_t k = 0; k < answer.size(); ++k) {
    answer[k].update({{"seconds", times[k]}, {"plain_seconds", times.back()}});
  }
  return answer;
}

const registration spmv_job("spmv", spmv);

}  // namespace
}  // namespace bench
