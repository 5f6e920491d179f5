#include "virtual/layouts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <sparloom/api.hpp>
#include <sparloom/graph/metis.hpp>

namespace bench {
namespace {

namespace sl = sparloom;
using sl::global_index;

/// A whole problem, with the unknowns of a node numbered consecutively.
struct mesh : rank_share {
  [[nodiscard]] int width() const { return coordinates.empty() ? 1 : 3; }
  [[nodiscard]] global_index nodes() const { return rows.cols / width(); }
};

mesh loaded(const sl::self& alone, const std::string& problem, const std::string& coordinates) {
  if (sl::is_gallery_name(problem)) {
    return {{sl::gallery(alone, problem), sl::gallery_coordinates(alone, problem)}};
  }
  mesh whole{{sl::read_matrix_market(alone, problem), {}}};
  if (!coordinates.empty()) {
    whole.coordinates =
        sl::read_dense(alone, coordinates, sl::ownership::even(whole.rows.cols / 3, 1)).values;
  }
  return whole;
}

std::vector<int> in_strips(const mesh& whole, int ranks) {
  const auto owners = sl::ownership::even(whole.nodes(), ranks);
  std::vector<int> rank_of;
  for (int rank = 0; rank < ranks; ++rank) rank_of.resize(owners.end(rank), rank);
  return rank_of;
}

/// The grid has N points in each direction but the last, where `elasticity` has N − 1.
std::vector<int> in_boxes(const mesh& whole, int ranks) {
  const int directions = whole.coordinates.empty() ? 2 : 3;
  const auto root = [&](global_index n) { return std::llround(std::pow(n, 1.0 / directions)); };
  const global_index side = root(whole.nodes());
  const global_index across = root(ranks);
  if (std::llround(std::pow(across, directions)) != ranks) {
    sl::detail::fail(ranks, " boxes do not fill a grid in ", directions, " dimensions");
  }
  std::vector<int> rank_of(whole.nodes());
  for (global_index d = 0, points = 1, boxes = 1; d < directions; ++d) {
    const global_index extent = d + 1 < directions ? side : whole.nodes() / points;
    for (global_index node = 0; node < whole.nodes(); ++node) {
      rank_of[node] += static_cast<int>(node / points % extent * across / extent * boxes);
    }
    points *= extent;
    boxes *= across;
  }
  return rank_of;
}

std::vector<int> shuffled(std::vector<int> rank_of, int ranks) {
  std::vector<int> dealt(ranks);
  std::iota(dealt.begin(), dealt.end(), 0);
  std::ranges::sort(dealt, {}, [](int rank) { return sl::detail::hash(rank); });
  for (int& rank : rank_of) rank = dealt[rank];
  return rank_of;
}

std::vector<int> by_metis(const sl::self& alone, const mesh& whole, int ranks) {
  sl::csr_rows<double> graph{.cols = whole.nodes()};
  for (global_index row = 0; row < whole.rows.cols; row += whole.width()) {
    for (auto k = whole.rows.offsets[row]; k < whole.rows.offsets[row + 1]; ++k) {
      graph.columns.push_back(whole.rows.columns[k] / whole.width());
    }
    graph.offsets.push_back(std::ssize(graph.columns));
  }
  graph.values.resize(graph.columns.size(), 1);
  const auto [order, owners] = sl::metis_partition_for(ranks, alone, graph);
  std::vector<int> rank_of;
  for (int rank = 0; rank < ranks; ++rank) rank_of.resize(owners.end(rank), rank);
  return order.to_user(rank_of);
}

std::vector<rank_share> dealt_out(const mesh& whole, const std::vector<int>& rank_of, int ranks) {
  std::vector<global_index> next(ranks + 1);
  for (const int rank : rank_of) ++next[rank + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<global_index> number(rank_of.size());
  std::ranges::transform(rank_of, number.begin(), [&](int rank) { return next[rank]++; });

  const int width = whole.width();
  std::vector<rank_share> shares(ranks, {{.cols = whole.rows.cols}, {}});
  for (global_index row = 0; row < whole.rows.cols; ++row) {
    auto& [rows, coordinates] = shares[rank_of[row / width]];
    for (auto k = whole.rows.offsets[row]; k < whole.rows.offsets[row + 1]; ++k) {
      const global_index column = whole.rows.columns[k];
      rows.columns.push_back(number[column / width] * width + column % width);
      rows.values.push_back(whole.rows.values[k]);
    }
    rows.offsets.push_back(std::ssize(rows.values));
    if (width > 1) coordinates.push_back(whole.coordinates[row]);
  }
  return shares;
}

std::vector<rank_share> copies_of(const mesh& whole, int ranks) {
  std::vector<rank_share> shares(ranks, static_cast<const rank_share&>(whole));
  for (int rank = 0; rank < ranks; ++rank) {
    shares[rank].rows.cols *= ranks;
    for (global_index& column : shares[rank].rows.columns) column += rank * whole.rows.cols;
  }
  return shares;
}

}  // namespace

std::vector<rank_share> shares_of(const std::string& problem, const std::string& coordinates,
                                  const std::string& layout, int ranks) {
  const sl::self alone(1);
  const mesh whole = loaded(alone, problem, coordinates);
  if (layout == "copies") return copies_of(whole, ranks);
  const auto rank_of = [&] {
    if (layout == "strips") return in_strips(whole, ranks);
    if (layout == "boxes") return in_boxes(whole, ranks);
    if (layout == "shuffled") return shuffled(in_boxes(whole, ranks), ranks);
    if (layout != "metis") sl::detail::fail("there is no layout '", layout, "'");
    return by_metis(alone, whole, ranks);
  };
  return dealt_out(whole, rank_of(), ranks);
}

}  // namespace bench
