// The dense product and its block-cyclic layout.

#include <array>
#include <complex>
#include <utility>
#include <vector>

#include <sparloom/matrix/summa.hpp>

#include "matrix/layouts.hpp"

namespace sl = sparloom;
using sl::global_index;
using sl::op;
using test::all_grids;
using test::not_a_number;
using test::on_nodes_of_two;
using test::part_of;
using test::refusal;
using test::small_number;
using test::world;

namespace {

using complex = std::complex<double>;
using reals = std::vector<double>;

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

/// The entries of the matrix that `form` turns into operand 0, 1 or 2: op(A), op(B) or C.
template <class T>
auto entries_of(int operand, op form = op::none) {
  return [=](global_index i, global_index j) {
    if (form != op::none) std::swap(i, j);
    const T entry = small_number<T>(3 * i + operand, j);
    return form == op::adjoint ? sl::detail::conjugate(entry) : entry;
  };
}

/// The entries of C before the product, which are NaN if it may not read them.
template <class T>
auto entries_before(const sl::gemm_options<T>& with) {
  return [=](global_index i, global_index j) {
    return with.beta == T{} ? static_cast<T>(not_a_number) : entries_of<T>(2)(i, j);
  };
}

/// Those after it, for an inner dimension of `k`.
template <class T>
auto entries_after(const sl::gemm_options<T>& with, global_index k) {
  return [=](global_index i, global_index j) {
    T sum{};
    for (global_index l = 0; l < k; ++l) sum += entries_of<T>(0)(i, l) * entries_of<T>(1)(l, j);
    return with.alpha * sum + with.beta * entries_of<T>(2)(i, j);
  };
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
  const auto A_layout = layout({c.m, c.mb}, {c.k, c.kb}, with.op_a);
  const auto B_layout = layout({c.k, c.kb}, {c.n, c.nb}, with.op_b);
  const auto C_layout = layout({c.m, c.mb}, {c.n, c.nb}, op::none);
  const auto A = local_array<T>(A_layout, entries_of<T>(0, with.op_a));
  const auto B = local_array<T>(B_layout, entries_of<T>(1, with.op_b));
  auto C = local_array<T>(C_layout, entries_before(with));
  const auto stride = [](const auto& of) { return of.local_rows(world().rank()) + 2; };
  sl::gemm(on_nodes_of_two(), sl::any_transport(transport), {A_layout, A, stride(A_layout)},
           {B_layout, B, stride(B_layout)}, sl::cyclic_view<T>{C_layout, C, stride(C_layout)},
           with);
  REQUIRE(C == local_array<T>(C_layout, entries_after(with, c.k)));
}

/// This rank's rows of the matrix `entry(i, j)`, on ragged shares.
template <class T, class Entry>
sl::dense_rows<T> rows_of(global_index rows, global_index cols, int seed, const Entry& entry) {
  const auto owners = test::ragged(rows, world().size(), seed);
  sl::dense_rows<T> mine{static_cast<sl::local_index>(cols)};
  for (global_index i = owners.begin(world().rank()); i < owners.end(world().rank()); ++i) {
    for (global_index j = 0; j < cols; ++j) mine.values.push_back(entry(i, j));
  }
  return mine;
}

/// With `seed` 0, the owners of A's rows are those of C's.
template <class T>
void check_on_rows(const sl::any_partitioner& partitioner, const char* transport,
                   std::array<global_index, 3> sizes, int seed, const sl::gemm_options<T>& with) {
  const auto [m, n, k] = sizes;
  CAPTURE(transport, m, n, k, seed, with.op_a, with.op_b);
  const auto operand = [&](int of, global_index rows, global_index cols, op form) {
    if (form != op::none) std::swap(rows, cols);
    return rows_of<T>(rows, cols, seed + of, entries_of<T>(of, form));
  };
  auto C = rows_of<T>(m, n, 0, entries_before(with));
  sl::gemm(on_nodes_of_two(), partitioner, sl::any_transport(transport),
           operand(0, m, k, with.op_a), operand(1, k, n, with.op_b), C, with);
  REQUIRE(C.values == rows_of<T>(m, n, 0, entries_after(with, k)).values);
}

struct placed_by {
  sl::placement where;

  [[nodiscard]] sl::placement place(const sl::ownership& /*rows*/,
                                    const sl::ownership& /*cols*/) const {
    return where;
  }
};

/// p2p, which adds up the elements that its channels send in one step.
struct counting {
  using team_type = sl::mpi::team;

  [[nodiscard]] auto open(const team_type& team, const sl::plan& p,
                          sl::element_type element) const {
    *words += p.send.size();
    return sl::p2p::open(team, p, element);
  }

  global_index* words;
};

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
  const auto refuses = [&](const sl::cyclic_view<const double>& left, const char* phrase) {
    const sl::cyclic_view<const double> right{square, A};
    const sl::cyclic_view<double> result{square, C};
    CHECK_THAT(refusal(world(), [&] { sl::gemm(world(), sl::p2p{}, left, right, result); }),
               ContainsSubstring(phrase));
  };
  refuses({{square.rows, {7, 2, 1}}, A}, "shapes do not match: 8 x 7 for op(A), 8 x 8 for op(B)");
  refuses({{square.rows, {8, 3, 1}}, A}, "blocks do not match");
  refuses({{square.rows, {8, 0, 1}}, A}, "are empty");
  refuses({{square.rows, {8, 2, 2}}, A}, "does not fit");
  refuses({square, A, 1}, "stride of A on rank 0 is 1");
  refuses({square, {}}, "A has 0 values on rank 0");
  refuses({square, C}, "A and C overlap");
  if (ranks > 1) {
    refuses({{{8, 2, 1}, {8, 2, ranks}}, A}, "one process grid");
    refuses({{square.rows, {8 + world().rank(), 2, 1}}, A}, "on rank 1 differs");
  }
  CHECK(C == reals(64, 7));
}

TEST_CASE("SUMMA takes every partitioner and transport", "[wide]") {
  std::vector<sl::any_partitioner> partitioners(test::partitioners.begin(),
                                                test::partitioners.end());
  for (const sl::process_grid grid : all_grids()) {
    partitioners.emplace_back(sl::partition::block_cyclic{grid, 3, 2});
    partitioners.emplace_back(sl::partition::block_block{grid});
  }
  for (std::size_t p = 0; p < partitioners.size(); ++p) {
    CAPTURE(p);
    const char* transport = test::transports.at(p % test::transports.size());
    const sl::any_partitioner& partitioner = partitioners[p];
    for (const int seed : {0, 1}) {
      check_on_rows<double>(partitioner, "collective", {23, 17, 29}, seed, {.panel = 8});
    }
    check_on_rows<double>(partitioner, transport, {19, 19, 19}, 0,
                          {2, -3, op::transpose, op::none, false, 1});
    check_on_rows<complex>(partitioner, transport, {9, 14, 21}, 1,
                           {{1, 2}, {0, -1}, op::none, op::adjoint, true, 5});
    check_on_rows<double>(partitioner, "p2p", {2, 1, 3}, 0, {});
    check_on_rows<double>(partitioner, "p2p", {0, 4, 3}, 0, {});
    for (const op form : {op::none, op::transpose}) {
      check_on_rows<double>(partitioner, "p2p", {5, 4, 0}, 0, {1, 2, form, form});
    }
  }
}

TEST_CASE("On an R x C grid a rank sends (R + C - 2) n^2 / p words", "[wide]") {
  const int p = world().size();
  const int n = 2 * p;
  const sl::dense_rows<double> A{n, reals(2 * static_cast<std::size_t>(n), 1)};
  const auto words_under = [&](const sl::any_partitioner& partitioner) {
    global_index words = 0;
    auto C = A;
    sl::gemm(world(), partitioner, counting{&words}, A, A, C);
    REQUIRE(C.values == reals(A.values.size(), n));
    return words;
  };
  CHECK(words_under(sl::partition::block_rows{}) == (p - 1) * n * n / p);
  for (const sl::process_grid grid : all_grids()) {
    const int expected = (grid.rows + grid.cols - 2) * n * n / p;
    CHECK(words_under(sl::partition::block_block{grid}) == expected);
    CHECK(words_under(sl::partition::block_cyclic{grid, 1, 1}) == expected);
  }
}

TEST_CASE("SUMMA refuses rows or a partitioner that do not fit") {
  const int p = world().size();
  const auto ones = [](int rows, int cols) {
    return rows_of<double>(rows, cols, 0, [](auto, auto) { return 1.0; });
  };
  auto C = ones(20, 20);
  const auto refuses = [&](const sl::placement& where, const sl::dense_rows<double>& A,
                           const char* phrase) {
    const auto run = [&] { sl::gemm(world(), placed_by{where}, sl::p2p{}, A, ones(20, 20), C); };
    CHECK_THAT(refusal(world(), run), ContainsSubstring(phrase));
  };
  const auto skewed = [p](global_index i, global_index j) { return static_cast<int>((i + j) % p); };
  refuses({}, ones(20, 7), "shapes do not match: 20 x 7 for op(A)");
  refuses({}, {20, {1}}, "not whole rows of 20");
  refuses({skewed}, ones(20, 20), "names no process grid");
  if (p > 1) {
    refuses({skewed, {p, 1}}, ones(20, 20), "each row in one grid row");
    const auto here = [](global_index, global_index) { return world().rank(); };
    refuses({here, {p, 1}}, ones(20, 20), "disagree on the partitioner");
  }
  CHECK(C.values == ones(20, 20).values);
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
