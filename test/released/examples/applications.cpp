// PageRank, sparse attention and the SVD. They run here on threads; with an MPI team and a
// composition such as `bba`, the same calls run on many ranks.

#include <boost/graph/adjacency_list.hpp>

#include <cmath>
#include <iostream>
#include <vector>

#include <sparloom/graph/links.hpp>
#include <sparloom/matrix/attention.hpp>
#include <sparloom/matrix/masks.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/spectral/pagerank.hpp>
#include <sparloom/spectral/svd.hpp>

namespace sl = sparloom;

namespace {

using matrix = sl::ibee<double, sl::csr>;

/// Four pages link to page 0, which links to page 1. For a file, use `sl::read_graph`.
bool rank_pages(const sl::self& team) {
  boost::adjacency_list<> web;
  for (const int page : {1, 2, 3, 4}) add_edge(page, 0, web);
  add_edge(0, 1, web);

  const auto ranks = sl::pagerank(matrix(team, sl::links_of(team, web)));
  const auto top = sl::top_nodes(team, ranks.scores, 2);
  for (const auto [id, score] : top) std::cout << "page " << id << " scores " << score << '\n';
  return ranks.converged() && top.front().id == 0;
}

/// Each token attends to itself and the two before it. All keys are equal, so it gets their mean.
bool attend(const sl::self& team) {
  const matrix mask(team, sl::window_mask(team, 4, 2, 0));
  sl::attention<double> layer(mask, {.key_width = 2, .value_width = 1});

  const std::vector<double> Q{1, 0, 0, 1, 1, 1, 2, 0};
  const std::vector<double> K(8, 1.0);
  const std::vector<double> V{10, 20, 30, 40};
  std::vector<double> out(4);
  layer.apply(Q, K, V, out);
  std::cout << "the last token gets " << out.back() << '\n';
  return std::abs(out.back() - 30) < 1e-12;
}

/// Three 10 x 10 blocks of ones have the singular value 10 three times, and otherwise zeros.
bool decompose(const sl::self& team) {
  const auto found = sl::svd(matrix(team, sl::block_mask(team, 30, 10)), 4);
  for (const double value : found.values) std::cout << "singular value " << value << '\n';
  return found.converged() && std::abs(found.values[2] - 10) < 1e-9 && found.values[3] < 1e-9;
}

}  // namespace

int main() {
  const sl::self team;
  return rank_pages(team) && attend(team) && decompose(team) ? 0 : 1;
}
