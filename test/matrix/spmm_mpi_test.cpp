// A sparse matrix times a dense one, and times a sparse one.

#include <complex>
#include <map>
#include <utility>
#include <vector>

#include <sparloom/matrix/algebra.hpp>
#include <sparloom/matrix/grid_spmm.hpp>

#include "matrix/layouts.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::all_grids;
using test::composed;
using test::not_a_number;
using test::part_of;
using test::refusal;
using test::world;

namespace {

using reals = std::vector<double>;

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

template <class T>
void check_kernel(sl::instruction_set set) {
  const auto whole = test::scattered<T>(9, 40, 5);
  const auto block = sl::detail::block_of_rows(sl::self(1), whole.share(sl::self(1)).view());
  for (const int width : {1, 2, 3, 7, 16, 31, 127, 200}) {
    const auto x = test::small_numbers<T>(whole.cols * width, 1);
    std::vector<T> y(whole.rows * width, T{99});
    std::vector<T> expected = times_dense(whole, x, width);
    sl::detail::multiply_strip(block.entries, {0, 9}, x.data(), y.data(), width, false, set);
    REQUIRE(y == expected);
    sl::detail::multiply_strip(block.entries, {0, 9}, x.data(), y.data(), width, true, set);
    for (T& value : expected) value += value;
    REQUIRE(y == expected);
  }
}

}  // namespace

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
  for (const char* name : test::partitioners) check(sparse, composed(sparse, name), 19);
  const auto stencil = test::banded(60, {-9, 0, 1});
  check(stencil, composed(stencil, "bra"), 16);
  const auto full = test::full(20, 30);
  for (const char* name : test::transports) check(full, composed(full, "bba", name), 3);

  const auto a = composed(full, "bra");
  const auto times = [&](const sl::dense_rows<double>& x) { sl::product(a, x); };
  CHECK_THAT(refusal(a.team(), [&] { times({0, {}}); }), ContainsSubstring("at least 1"));
  CHECK_THAT(refusal(a.team(), [&] { times({2, {1}}); }), ContainsSubstring("input has 1 values"));
  const auto on_misfit_grid = [&] { sl::grid_spmm<double>(a, 2, sl::process_grid{5, 5}); };
  CHECK_THAT(refusal(a.team(), on_misfit_grid), ContainsSubstring("5 x 5 does not fit"));
}

TEST_CASE("An epilogue applies to each of several vectors") {
  constexpr int width = 5;
  const auto whole = test::scattered(700, 500, 5);
  const reals x = test::small_numbers<double>(whole.cols * width, 1);
  for (const char* name : test::partitioners) {
    const auto a = composed(whole, name);
    const auto mine = [&](const reals& all) {
      return part_of(all, a.row_owners(), world().rank(), width);
    };
    const reals d = mine(test::small_numbers<double>(whole.rows * width, 2));
    const reals b = mine(test::small_numbers<double>(whole.rows * width, 3));
    reals y = mine(test::small_numbers<double>(whole.rows * width, 4));
    reals expected = mine(times_dense(whole, x, width));
    for (std::size_t k = 0; k < y.size(); ++k)
      expected[k] = 2 * d[k] * (expected[k] - b[k]) + 3 * y[k];
    sl::detail::wide_engine(engine_of(a), width)
        .multiply(part_of(x, a.column_owners(), world().rank(), width).data(), y.data(),
                  {.omega = 2, .d = d.data(), .b = b.data(), .beta = 3, .u = y.data()});
    REQUIRE(y == expected);
  }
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
    const auto a = composed(left, name, "tap");
    const int rank = world().rank();
    REQUIRE(
        test::same_rows(sl::transpose(a), from(70, 90, flipped).share(a.column_owners(), rank)));
    for (const int seed : {1, 2}) {  // only the first gives B's rows the owners of A's columns
      REQUIRE(test::same_rows(sl::product(a, composed(right, "bba", "p2p", seed)),
                              from(90, 80, both).share(a.row_owners(), rank)));
    }
  }
  const auto a = composed(left, "bra");
  CHECK(test::same_rows(sl::adjoint(a), sl::transpose(a)));
  CHECK_THAT(refusal(a.team(), [&] { sl::product(a, a); }),
             ContainsSubstring("cannot multiply a 90 x 70 matrix by a 90 x 70 one"));
}
