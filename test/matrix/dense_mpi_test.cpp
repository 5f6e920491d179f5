// Products with dense matrices, attention, and the sparse algebra.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/matrix/algebra.hpp>
#include <sparloom/matrix/attention.hpp>
#include <sparloom/matrix/grid_spmm.hpp>
#include <sparloom/matrix/masks.hpp>
#include <sparloom/matrix/summa.hpp>
#include <sparloom/runtime/policies.hpp>

#include "support/products.hpp"

namespace sl = sparloom;
using sl::global_index;
using sl::op;
using test::part_of;
using test::refusal;
using test::small_number;
using test::world;

namespace {

using complex = std::complex<double>;
using reals = std::vector<double>;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

const sl::mpi::team& on_nodes_of_two() {
  static const sl::mpi::team team = test::on_node(world().rank() / 2);
  return team;
}

std::vector<sl::process_grid> all_grids() {
  std::vector<sl::process_grid> grids;
  for (int rows = 1; rows <= world().size(); ++rows) {
    if (world().size() % rows == 0) grids.push_back({rows, world().size() / rows});
  }
  return grids;
}

/// A rank's array of the matrix `entry(i, j)`, with two rows of padding that hold 99. It finds its
/// indices by the definition of the layout.
template <class T, class Entry>
std::vector<T> local_array(const sl::cyclic_layout& layout, const Entry& entry) {
  const auto& [rows, cols] = layout;
  std::vector<T> values;
  for (global_index j = 0; j < cols.size; ++j) {
    if (j / cols.block % cols.ranks != world().rank() % cols.ranks) continue;
    for (global_index i = 0; i < rows.size; ++i) {
      if (i / rows.block % rows.ranks == world().rank() / cols.ranks) values.push_back(entry(i, j));
    }
    values.insert(values.end(), 2, T{99});
  }
  return values;
}

struct gemm_case {
  global_index m, n, k, mb, nb, kb;
  int panel;
};

template <class T>
void check_gemm(sl::process_grid grid, const char* transport, gemm_case c,
                sl::gemm_options<T> with) {
  CAPTURE(grid.rows, transport, c.m, c.n, c.k, with.op_a, with.op_b, with.overlap);
  with.panel = c.panel;
  const auto layout = [&](sl::cyclic_axis rows, sl::cyclic_axis cols, op form) {
    if (form != op::none) std::swap(rows, cols);
    return sl::cyclic_layout{{rows.size, rows.block, grid.rows},
                             {cols.size, cols.block, grid.cols}};
  };
  const auto entries = [](int seed) {
    return [seed](global_index i, global_index j) { return small_number<T>(3 * i + seed, j); };
  };
  const auto applied = [&](op form, int seed, global_index i, global_index j) {
    const T stored = form == op::none ? entries(seed)(i, j) : entries(seed)(j, i);
    return form == op::adjoint ? sl::detail::conjugate(stored) : stored;
  };
  const auto A_layout = layout({c.m, c.mb}, {c.k, c.kb}, with.op_a);
  const auto B_layout = layout({c.k, c.kb}, {c.n, c.nb}, with.op_b);
  const auto C_layout = layout({c.m, c.mb}, {c.n, c.nb}, op::none);
  const auto A = local_array<T>(A_layout, entries(0));
  const auto B = local_array<T>(B_layout, entries(1));
  auto C = local_array<T>(C_layout, [&](global_index i, global_index j) {
    return with.beta == T{} ? static_cast<T>(not_a_number) : entries(2)(i, j);
  });
  const auto stride = [](const auto& of) { return of.local_rows(world().rank()) + 2; };
  sl::gemm(on_nodes_of_two(), sl::any_transport(transport), {A_layout, A, stride(A_layout)},
           {B_layout, B, stride(B_layout)}, sl::cyclic_view<T>{C_layout, C, stride(C_layout)},
           with);
  REQUIRE(C == local_array<T>(C_layout, [&](global_index i, global_index j) {
            T sum{};
            for (global_index l = 0; l < c.k; ++l) {
              sum += applied(with.op_a, 0, i, l) * applied(with.op_b, 1, l, j);
            }
            return with.alpha * sum + with.beta * entries(2)(i, j);
          }));
}

/// `whole` times the dense matrix `x`, row by row.
template <class T>
std::vector<T> times_dense(const test::whole_matrix<T>& whole, const std::vector<T>& x, int width) {
  std::vector<T> y(whole.rows * width);
  for (const auto& [i, j, value] : whole.entries) {
    for (int c = 0; c < width; ++c) y[i * width + c] += value * x[j * width + c];
  }
  return y;
}

reals tile_of(const reals& whole, int width, sl::dense_tile tile) {
  reals part;
  for (global_index i = tile.first_row; i < tile.first_row + tile.rows; ++i) {
    const auto first = whole.begin() + i * width + tile.first_column;
    part.insert(part.end(), first, first + tile.cols);
  }
  return part;
}

/// On ragged shares, some of them empty.
sl::runtime_matrix<double> spread(const test::whole_matrix<double>& whole, const char* partitioner,
                                  const char* transport = "p2p", int seed = 0) {
  const sl::mpi::team& team = on_nodes_of_two();
  auto rows = whole.share(test::ragged(whole.rows, team.size(), seed), team.rank());
  rows.owned_cols = test::ragged(whole.cols, team.size(), seed + 1).count(team.rank());
  return {
      team,
      rows,
      {.partitioner = sl::any_partitioner(partitioner), .transport = sl::any_transport(transport)}};
}

template <class T>
void check_kernel(sl::instruction_set set) {
  const auto whole = test::scattered<T>(9, 40, 5);
  const auto block = sl::detail::block_of_rows(sl::self(1), whole.share(sl::self(1)).view());
  for (const int width : {1, 2, 3, 7, 16, 31, 127, 200}) {
    const auto x = test::small_numbers<T>(whole.cols * width, 1);
    std::vector<T> y(whole.rows * width, T{99});
    sl::detail::multiply_dense<T>(block.entries, {0, 9}, {x.data(), 40, nullptr, width},
                                  {y.data(), 9, nullptr, width}, set);
    REQUIRE(y == times_dense(whole, x, width));
  }
}

/// Attention as it is written for dense matrices, with scores of minus infinity outside the mask.
reals dense_attention(const test::whole_matrix<double>& mask, const reals& q, const reals& k,
                      const reals& v, const sl::attention_options& with) {
  const int d = with.key_width;
  std::vector<reals> scores(mask.rows, reals(mask.cols, -HUGE_VAL));
  for (const auto& [i, j, ignored] : mask.entries) {
    scores[i][j] = std::inner_product(&q[i * d], &q[i * d] + d, &k[j * d], 0.0) *
                   with.scale.value_or(1 / std::sqrt(d));
  }
  reals out;
  for (reals& row : scores) {
    const double peak = std::max(std::ranges::max(row), -1e300);
    for (double& score : row) score = std::exp(score - peak);
    const double total = std::max(std::accumulate(row.begin(), row.end(), 0.0), 1e-300);
    for (int c = 0; c < with.value_width; ++c) {
      double& sum = out.emplace_back();
      for (global_index j = 0; j < mask.cols; ++j)
        sum += row[j] / total * v[j * with.value_width + c];
    }
  }
  return out;
}

}  // namespace

TEST_CASE("SUMMA matches a serial product on every mesh", "[wide]") {
  const std::vector<gemm_case> cases{{23, 17, 29, 4, 3, 5, 8}, {19, 21, 37, 2, 5, 2, 24},
                                     {3, 2, 5, 8, 8, 8, 768},  {7, 9, 13, 1, 1, 1, 1},
                                     {5, 4, 0, 2, 2, 2, 768},  {0, 4, 3, 2, 2, 2, 768}};
  for (const sl::process_grid grid : all_grids()) {
    if (world().size() > 7 && grid.rows != 4) continue;
    bool overlap = false;
    for (const gemm_case& c : cases) {
      check_gemm<double>(grid, "p2p", c, {.overlap = overlap});
      overlap = !overlap;
      check_gemm<double>(grid, "p2p", c, {2, -3, op::transpose, op::transpose, overlap});
    }
    check_gemm<complex>(grid, "p2p", cases[0], {{1, 2}, {0, -1}, op::adjoint, op::none});
    check_gemm<complex>(grid, "p2p", cases[1], {{1, 2}, {0, -1}, op::none, op::adjoint});
    check_gemm<complex>(grid, "p2p", cases[0], {{1, 2}, {0, -1}, op::transpose, op::adjoint});
  }
}

TEST_CASE("Both variants of SUMMA run on every transport") {
  const auto grids = all_grids();
  for (const char* transport : test::transports) {
    for (const bool overlap : {false, true}) {
      const gemm_case c{23, 17, 9, 4, 3, 2, 4};
      check_gemm<double>(grids[grids.size() / 2], transport, c, {.beta = 1, .overlap = overlap});
      check_gemm<double>(grids.front(), transport, c, {.op_b = op::transpose, .overlap = overlap});
    }
  }
  check_gemm<double>(grids.front(), "p2p", {600, 5, 1000, 64, 2, 64, 768}, {});
}

TEST_CASE("SUMMA refuses operands that do not fit") {
  const int ranks = world().size();
  const sl::cyclic_layout square{{8, 2, ranks}, {8, 2, 1}};
  const reals A(64, 1);
  reals C(64, 7);
  const auto with_left = [&](const sl::cyclic_view<const double>& left) {
    return refusal(world(), [&] {
      sl::gemm(world(), sl::p2p{}, left, {square, A}, sl::cyclic_view<double>{square, C});
    });
  };
  CHECK_THAT(with_left({{square.rows, {7, 2, 1}}, A}),
             ContainsSubstring("shapes do not match: 8 x 7 for op(A), 8 x 8 for op(B)"));
  CHECK_THAT(with_left({{square.rows, {8, 3, 1}}, A}), ContainsSubstring("blocks do not match"));
  CHECK_THAT(with_left({{square.rows, {8, 0, 1}}, A}), ContainsSubstring("are empty"));
  CHECK_THAT(with_left({{square.rows, {8, 2, 2}}, A}), ContainsSubstring("does not fit"));
  CHECK_THAT(with_left({square, A, 1}), ContainsSubstring("stride of A on rank 0 is 1"));
  CHECK_THAT(with_left({square, {}}), ContainsSubstring("A has 0 values on rank 0"));
  CHECK_THAT(with_left({square, C}), ContainsSubstring("A and C overlap"));
  if (ranks > 1) {
    CHECK_THAT(with_left({{{8, 2, 1}, {8, 2, ranks}}, A}), ContainsSubstring("one process grid"));
    CHECK_THAT(with_left({{square.rows, {8 + world().rank(), 2, 1}}, A}),
               ContainsSubstring("on rank 1 differs"));
  }
  CHECK(C == reals(64, 7));
}

TEST_CASE("Dense rows go to the block-cyclic layout and back") {
  const reals whole = test::small_numbers<double>(global_index{13} * 11, 1);
  const auto owners = test::ragged(13, world().size(), 0);
  const sl::dense_rows<double> mine{11, part_of(whole, owners, world().rank(), 11)};
  for (const sl::process_grid grid : all_grids()) {
    const sl::cyclic_layout layout{{13, 3, grid.rows}, {11, 2, grid.cols}};
    reals padded = local_array<double>(layout, [&](auto i, auto j) { return whole[i * 11 + j]; });
    const sl::cyclic_view<const double> view{layout, padded, layout.local_rows(world().rank()) + 2};
    REQUIRE(sl::from_cyclic(world(), view, owners).values == mine.values);
    std::erase(padded, 99);
    REQUIRE(sl::to_cyclic(world(), mine, layout) == padded);
  }
}

TEST_CASE("The dense kernel is right at every width, for every instruction set") {
  for (int set = 0; set <= static_cast<int>(sl::best_instruction_set()); ++set) {
    check_kernel<double>(static_cast<sl::instruction_set>(set));
    check_kernel<std::complex<float>>(static_cast<sl::instruction_set>(set));
  }
}

TEST_CASE("Sparse times dense is right in both forms, on every partitioner and transport") {
  const auto check = [](const test::whole_matrix<double>& whole, const auto& a, int width) {
    const reals x = test::small_numbers<double>(whole.cols * width, 1);
    const reals y = times_dense(whole, x, width);
    const int rank = world().rank();
    REQUIRE(
        sl::product(a, sl::dense_rows<double>{width, part_of(x, a.column_owners(), rank, width)})
            .values == part_of(y, a.row_owners(), rank, width));
    for (const sl::process_grid grid : all_grids()) {
      sl::grid_spmm<double> times(a, width, grid);
      REQUIRE(sl::detail::sum_all(world(), times.output_tile().size()) == std::ssize(y));
      for (int round = 0; round < 2; ++round) {
        reals mine(times.output_tile().size(), not_a_number);
        times.apply(tile_of(x, width, times.input_tile()), mine);
        REQUIRE(mine == tile_of(y, width, times.output_tile()));
      }
    }
  };
  const auto sparse = test::scattered(700, 500, 5);
  for (const char* name : test::partitioners) check(sparse, spread(sparse, name), 19);
  const auto stencil = test::banded(60, {-9, 0, 1});
  check(stencil, spread(stencil, "bra"), 16);
  const auto full = test::full(20, 30);
  for (const char* name : test::transports) check(full, spread(full, "bba", name), 3);

  const auto a = spread(full, "bra");
  const auto times = [&](const sl::dense_rows<double>& x) { sl::product(a, x); };
  CHECK_THAT(refusal(a.team(), [&] { times({0, {}}); }), ContainsSubstring("at least 1"));
  CHECK_THAT(refusal(a.team(), [&] { times({2, {1}}); }), ContainsSubstring("input has 1 values"));
  CHECK_THAT(refusal(a.team(),
                     [&] {
                       sl::grid_spmm<double>(a, 2, {5, 5});
                     }),
             ContainsSubstring("5 x 5 does not fit"));
}

TEST_CASE("Sparse products and transposes match those of the whole matrices") {
  const auto left = test::scattered(90, 70, 3);
  const auto right = test::scattered(70, 80, 4);
  const auto from = [](global_index rows, global_index cols, const auto& sums) {
    test::whole_matrix<double> made{rows, cols};
    for (const auto& [at, sum] : sums) made.entries.push_back({at.first, at.second, sum});
    return made;
  };
  std::map<std::pair<global_index, global_index>, double> both;
  std::map<std::pair<global_index, global_index>, double> flipped;
  for (const auto& [i, k, value] : left.entries) {
    flipped[{k, i}] = value;
    for (const auto& entry : right.entries) {
      if (entry.row == k) both[{i, entry.column}] += value * entry.value;
    }
  }
  for (const char* name : test::partitioners) {
    const auto a = spread(left, name, "tap");
    const int rank = world().rank();
    REQUIRE(
        test::same_rows(sl::transpose(a), from(70, 90, flipped).share(a.column_owners(), rank)));
    for (const int seed : {1, 2}) {  // only the first gives B's rows the owners of A's columns
      REQUIRE(test::same_rows(sl::product(a, spread(right, "bba", "p2p", seed)),
                              from(90, 80, both).share(a.row_owners(), rank)));
    }
  }
  const auto a = spread(left, "bra");
  CHECK(test::same_rows(sl::adjoint(a), sl::transpose(a)));
  CHECK_THAT(refusal(a.team(), [&] { sl::product(a, a); }),
             ContainsSubstring("cannot multiply a 90 x 70 matrix by a 90 x 70 one"));
}

TEST_CASE("Attention matches a dense reference, even where exp would overflow") {
  const auto mask = test::patterned<double>(
      150, 140, [](global_index i) { return i % 7 * 9; },
      [](global_index i, global_index k) { return test::pick(140, i, k); });
  const reals q = test::small_numbers<double>(mask.rows * 19, 1);
  const reals k = test::small_numbers<double>(mask.cols * 19, 2);
  const reals v = test::small_numbers<double>(mask.cols * 5, 3);
  const int rank = world().rank();
  const auto check = [&](const sl::basic_matrix<double>& a) {
    for (const auto& with : {sl::attention_options{19, 5}, sl::attention_options{19, 5, 300}}) {
      sl::attention<double> layer(a, with);
      const reals expected = part_of(dense_attention(mask, q, k, v, with), a.row_owners(), rank, 5);
      reals out(expected.size(), not_a_number);
      for (int round = 0; round < 2; ++round) {
        layer.apply(part_of(q, a.row_owners(), rank, 19), part_of(k, a.column_owners(), rank, 19),
                    part_of(v, a.column_owners(), rank, 5), out);
        REQUIRE(std::ranges::equal(out, expected,
                                   [](double x, double y) { return std::abs(x - y) < 1e-12; }));
      }
      const auto weights = layer.weights();
      REQUIRE(weights.columns == mask.share(a.row_owners(), rank).columns);
      const double total = std::accumulate(weights.values.begin(), weights.values.end(), 0.0);
      REQUIRE(sl::detail::sum_all(world(), total) == Approx(150 - 22));  // the rows with entries
      CHECK_THAT(refusal(a.team(), [&] { layer.sample({}, {}); }), ContainsSubstring(" has 0"));
    }
  };
  for (const char* name : test::partitioners) check(spread(mask, name));
  for (const char* name : {"collective", "put", "tap-get"}) check(spread(mask, "bba", name));
}

TEST_CASE("Masks have the entries that their definitions give") {
  const auto expect = [](const sl::csr_rows<double>& mask, const auto& sees) {
    const auto whole = test::patterned<double>(
        11, 11, [](global_index) { return 11; },
        [&](auto i, auto j) { return sees(i, j) ? j : -1; });
    REQUIRE(mask.offsets == whole.share(world()).offsets);
    REQUIRE(mask.columns == whole.share(world()).columns);
  };
  expect(sl::window_mask(world(), 11, 3, 1),
         [](auto i, auto j) { return i - 3 <= j && j <= i + 1; });
  expect(sl::block_mask(world(), 11, 4), [](auto i, auto j) { return i / 4 == j / 4; });
  expect(sl::random_mask(world(), 11, 20), [](auto, auto) { return true; });

  const auto serial = sl::random_mask(sl::self(1), 11, 4, 5);
  expect(sl::random_mask(world(), 11, 4, 5), [&](auto i, auto j) {
    return std::count(&serial.columns[4 * i], &serial.columns[4 * i] + 4, j) == 1;
  });
  CHECK(serial.columns != sl::random_mask(sl::self(1), 11, 4, 6).columns);
  CHECK_THAT(refusal(world(), [] { sl::block_mask(world(), 11, 0); }),
             ContainsSubstring("at least 1"));
}
