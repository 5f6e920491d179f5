// The nodal hierarchy: its product against plain loops, and CG in float with it.

#include <algorithm>
#include <cmath>
#include <vector>

#include <sparloom/amg/detail/defaults/modes.hpp>
#include <sparloom/amg/detail/nodal/method.hpp>
#include <sparloom/api_mpi.hpp>

#include "amg/solves.hpp"
#include "amg/stages.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;
using test::stages::by_rows;
using test::stages::gap;
using test::stages::product;
using test::stages::rows_of;

namespace {

struct body {
  test::whole_matrix<double> matrix;
  sl::dense_rows<double> coordinates;  ///< all on rank 0
};

/// The joint one step back from `k` along each of the `axes`, which are bits; or −1.
global_index behind(global_index k, int axes, global_index side) {
  for (global_index step = 1; axes > 0; axes /= 2, step *= side) {
    if (axes % 2 == 1 && k / step % side == 0) return -1;
    k -= axes % 2 * step;
  }
  return k;
}

/// A pinned frame of bars between the neighbours in a grid of `side` joints each way, which
/// has empty places in its blocks unless it is `distorted`. Joint k is node `stride` · k, modulo
/// their number.
body truss(int dimensions, global_index side, bool distorted, global_index stride = 1) {
  const auto joints = static_cast<global_index>(std::pow(side, dimensions));
  const auto row = [&](global_index k, int d) { return k * stride % joints * dimensions + d; };
  const auto index = [&](global_index k, int d) {
    return k / static_cast<global_index>(std::pow(side, d)) % side;
  };
  std::vector<double> at(joints * dimensions);
  std::vector<sl::triplet<double>> entries;
  for (global_index k = 0; k < joints; ++k) {
    for (int d = 0; d < dimensions; ++d) {
      at[row(k, d)] =
          static_cast<double>(index(k, d)) + (distorted ? sl::detail::uniform(row(k, d)) / 3 : 0);
      if (index(k, 0) == 0) entries.push_back({row(k, d), row(k, d), 1});
    }
  }
  const auto add_bar = [&](global_index k, global_index l) {
    for (int e = 0; e < dimensions * dimensions; ++e) {
      const int r = e / dimensions;
      const int c = e % dimensions;
      const double value = (at[row(k, r)] - at[row(l, r)]) * (at[row(k, c)] - at[row(l, c)]);
      if (value == 0) continue;
      entries.insert(entries.end(), {{row(k, r), row(k, c), value},
                                     {row(k, r), row(l, c), -value},
                                     {row(l, r), row(l, c), value},
                                     {row(l, r), row(k, c), -value}});
    }
  };
  for (global_index k = 0; k < joints; ++k) {
    for (int axes = 1; axes < 1 << dimensions; ++axes) {
      if (const global_index l = behind(k, axes, side); l >= 0) add_bar(k, l);
    }
  }
  if (world().rank() != 0) at.clear();
  return {test::summed(joints * dimensions, entries), {dimensions, at}};
}

}  // namespace

TEST_CASE("half a Galerkin product in blocks gives all of it, though ranks split nodes") {
  namespace detail = sl::detail;
  const auto [a, coordinates] = truss(3, GENERATE(4, 7), GENERATE(false, true));
  test::stages::level fine = test::stages::level_of(a);
  fine.unknowns =
      detail::near_nullspace_of(fine.matrix, {.coordinates = coordinates}, {.dimensions = 3});
  const detail::node_layout layout(fine.a, 3, {}, world().threads());
  const detail::local_aggregates groups = detail::with_ghost_aggregates(
      fine, detail::aggregate_nodes(fine, detail::amalgamated(fine), 0.2, {}));
  detail::orthonormal_modes<double> t = detail::orthonormalised(fine, groups);
  auto blocks = detail::smoothed_in_blocks<3, 6>(fine, layout, groups, std::move(t.q),
                                                 std::vector<float>(layout.owned(), 0.5F));
  const auto by_node = detail::with_ghost_rows(fine, layout, blocks);

  detail::local_matrix<double> mine{fine.a.rows, blocks.cols, {blocks.cols.size()}};
  for (sl::local_index i = 0; i < fine.size(); ++i) {
    detail::for_row_of<3, 6>(by_node, layout.place[i], [&](sl::local_index c, float value) {
      mine.entries.columns.push_back(c);
      mine.entries.values.push_back(value);
    });
    mine.entries.offsets.push_back(std::ssize(mine.entries.values));
  }
  const by_rows p = rows_of(world(), mine);
  const by_rows modes = rows_of(fine.unknowns.modes);
  const by_rows interpolated = product(p, rows_of(t.coarse.modes));
  CHECK(gap({modes.back()}, {interpolated.back()}) < 1e-4);  // at a joint that is not held

  const sl::local_index nodes = blocks.cols.size() / 6;
  const auto shares = detail::half_product_of<3, 6>(fine.a.entries, layout, by_node, nodes);
  const auto coarse = detail::row_distributed<double>(
      fine.net, {blocks.cols, blocks.cols, detail::symmetric_sum(shares, nodes, 2)});
  const by_rows r = test::stages::transpose(p, blocks.cols.owners.size());
  CHECK(gap(rows_of(world(), coarse), product(r, product(rows_of(a), p))) < 1e-12);
}

TEST_CASE("the nodal cycle is symmetric and definite, and CG in float takes plain CG's steps") {
  struct example {
    int dimensions;
    global_index side;
    global_index stride;
    double factor;
    bool rotations;
    int most;
  };
  const auto [dimensions, side, stride, factor, rotations, most] =
      GENERATE(example{3, 12, 1, 1, true, 35}, example{3, 9, 1, -1e20, false, 60},
               example{2, 100, 1009, 1, true, 45}, example{2, 30, 1, -1, false, 70});
  const body frame = truss(dimensions, side, rotations, stride);
  const auto matrix = test::scaled(frame.matrix, factor);
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  sl::amg_options options{.block_size = dimensions};
  if (rotations) options.coordinates = frame.coordinates;
  sl::amg m(a, options);
  REQUIRE_THAT(m.report().smoother, ContainsSubstring("nodal"));
  REQUIRE(state_of(m)->fused() != nullptr);
  if (factor > 0) test::check_hermitian_definite(a, m, 1e-4);

  const std::vector<double> exact = test::noise(matrix.rows);
  const std::vector<double> b = matrix.times(exact);
  test::applied(a, m, std::vector(b.size(), test::not_a_number));  // which must leave no trace
  const int plain = test::solves::solved(a, m, b).first;
  CHECK(plain <= (stride > 1 && world().size() > 1 ? 2 : 1) * most);
  auto x = a.make_vector();
  const auto fused = sl::solve(a, test::mine(a, b), x, {}, {.amg = options, .direct = false});
  REQUIRE(fused.converged());
  CHECK(std::abs(fused.iterations - plain) <= 2 + plain / 5);
  CHECK(test::distance(test::gathered(x), exact) < 1e-4);

  const auto stiffer = test::spread<double, sl::bra<double>>(test::scaled(matrix, 4.0));
  const std::vector<double> before = test::applied(a, m, b);
  m.update(stiffer);
  CHECK(test::distance(test::applied(a, m, test::scaled(matrix, 4.0).times(exact)), before) < 1e-5);
}
