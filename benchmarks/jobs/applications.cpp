// Times PageRank and an attention layer, and checks each by a plain loop.

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <sparloom/matrix/attention.hpp>
#include <sparloom/matrix/masks.hpp>
#include <sparloom/spectral/pagerank.hpp>

#include "libraries/sparloom_matrix.hpp"
#include "worker/dense.hpp"

namespace bench {
namespace {

namespace sl = sparloom;

/// How far one more step of the surfer moves the scores, in the 1-norm.
double pagerank_residual(const problem& a, const std::vector<double>& scores, double damping) {
  std::vector<double> next(a.rows.total);
  double jumping = 0;
  for (int i = 0; i < a.rows.count; ++i) {
    const int links = a.offsets[i + 1] - a.offsets[i];
    jumping += scores[i] * (links > 0 ? 1 - damping : 1);
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      next[a.columns[k]] += damping * scores[i] / links;
    }
  }
  jumping = sum_over_ranks(jumping) / a.rows.total;
  MPI_Allreduce(MPI_IN_PLACE, next.data(), a.rows.total, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  double moved = std::abs(sum_over_ranks(std::accumulate(scores.begin(), scores.end(), 0.0)) - 1);
  for (int i = 0; i < a.rows.count; ++i)
    moved += std::abs(next[a.rows.first + i] + jumping - scores[i]);
  return sum_over_ranks(moved);
}

json pagerank(const json& request) {
  const problem a = load(request.at("problem"));
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const auto links = sparloom_matrix(sl::mpi::team(MPI_COMM_WORLD), a, options);
    const sl::pagerank_options<double> with;
    sl::pagerank_result<double> found;
    const double time = seconds([&] { found = sl::pagerank(links, with); });
    const double residual = pagerank_residual(a, found.scores, with.damping);
    answer.push_back({{"seconds", time},
                      {"iterations", found.iterations},
                      {"residual", residual},
                      {"correct", found.converged() && residual <= 2 * with.tolerance}});
  }
  return answer;
}

/// `window:N`, `block:N` or `random:N`, with about 128 entries in each row.
problem mask_named(const sl::mpi::team& team, const std::string& name) {
  const std::string kind = name.substr(0, name.find(':'));
  const int n = std::stoi(name.substr(kind.size() + 1));
  sl::csr_rows<double> mask;
  if (kind == "window") mask = sl::window_mask(team, n, 64, 63);
  if (kind == "block") mask = sl::block_mask(team, n, 128);
  if (kind == "random") mask = sl::random_mask(team, n, 128);
  if (mask.cols != n) throw std::runtime_error("there is no mask called " + kind);
  const share mine{static_cast<int>(sl::ownership::even(n, ranks()).begin(rank())), mask.size(), n};
  return {mine,
          mine,
          {mask.offsets.begin(), mask.offsets.end()},
          {mask.columns.begin(), mask.columns.end()},
          mask.values,
          {},
          sum_over_ranks(static_cast<double>(mask.values.size()))};
}

/// Of the first column of the output, in every 97th row. Q, K and V are the dense matrices 0 to 2.
double attention_error(const problem& mask, int width, std::span<const double> out) {
  std::vector<double> found;
  std::vector<double> exact;
  for (std::size_t i = 0; i + 1 < mask.offsets.size(); i += 97) {
    double total = 0;
    double sum = 0;
    for (int k = mask.offsets[i]; k < mask.offsets[i + 1]; ++k) {
      double score = 0;
      for (int c = 0; c < width; ++c) {
        score += dense_entry(0, mask.rows.first + i, c) * dense_entry(1, mask.columns[k], c);
      }
      const double weight = std::exp(score / std::sqrt(width));
      total += weight;
      sum += weight * dense_entry(2, mask.columns[k], 0);
    }
    found.push_back(out[i * width]);
    exact.push_back(sum / total);
  }
  return relative_error(found, exact);
}

json attention(const json& request) {
  constexpr int width = 64;
  const sl::mpi::team team(MPI_COMM_WORLD);
  const problem mask = mask_named(team, request.at("problem"));
  const auto rows_of = [&](int matrix) {
    sl::detail::buffer<double> values;
    for (int i = 0; i < mask.rows.count; ++i) {
      for (int c = 0; c < width; ++c) values.push_back(dense_entry(matrix, mask.rows.first + i, c));
    }
    return values;
  };
  const auto q = rows_of(0);
  const auto k = rows_of(1);
  const auto v = rows_of(2);
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    sl::attention<double> layer(sparloom_matrix(team, mask, options), {width, width});
    auto out = rows_of(3);
    const work apply = [&] { layer.apply(q, k, v, out); };
    const double time = seconds_per_call({&apply, 1}, 0.02, 2).front();
    const double error = attention_error(mask, width, out);
    answer.push_back({{"seconds", time}, {"error", error}, {"correct", error <= 1e-12}});
  }
  return answer;
}

const registration pagerank_job("pagerank", pagerank);
const registration attention_job("attention", attention);

}  // namespace
}  // namespace bench
