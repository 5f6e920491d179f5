#pragma once

// The dense product, by SUMMA. docs/experiments.md analyses it.

#include <algorithm>
#include <numeric>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/core/operator.hpp>
#include <sparloom/matrix/cyclic.hpp>
#include <sparloom/matrix/detail/dense/summa_panels.hpp>

namespace sparloom {

/// All but `alpha` and `beta` must be the same on every rank.
template <Scalar T>
struct gemm_options {
  T alpha = 1;
  T beta = 0;  ///< with 0, C is not read
  op op_a = op::none;
  op op_b = op::none;
  /// Whether the next panels travel while these are multiplied. By default they do if the team has
  /// several nodes: within one, the cores copy the messages themselves and nothing is gained.
  std::optional<bool> overlap{};
  int panel = 768;  ///< about how many inner indices a step takes, whatever the blocks
};

namespace detail {

inline void require_one_grid(process_grid a, process_grid b, process_grid c) {
  if (a == c && b == c) return;
  fail("A, B and C must be on one process grid, but theirs are ", a.rows, " x ", a.cols, ", ",
       b.rows, " x ", b.cols, " and ", c.rows, " x ", c.cols);
}

/// Rows and columns, of a matrix or of its blocks.
using extents = std::pair<global_index, global_index>;

/// Refuses extents unless op(A) is m × k, op(B) is k × n and C is m × n.
inline void require_product(std::string_view what, extents a, op op_a, extents b, op op_b,
                            extents c) {
  const auto [m, k] = op_a == op::none ? a : extents(a.second, a.first);
  const auto [l, n] = op_b == op::none ? b : extents(b.second, b.first);
  if (k == l && c == extents(m, n)) return;
  fail("the ", what, " do not match: ", m, " x ", k, " for op(A), ", l, " x ", n, " for op(B) and ",
       c.first, " x ", c.second, " for C");
}

inline void require_conforming(const cyclic_layout& a, op op_a, const cyclic_layout& b, op op_b,
                               const cyclic_layout& c) {
  require_one_grid(a.grid(), b.grid(), c.grid());
  const auto shape = [](const cyclic_layout& x) { return extents(x.rows.size, x.cols.size); };
  const auto block = [](const cyclic_layout& x) { return extents(x.rows.block, x.cols.block); };
  require_product("shapes", shape(a), op_a, shape(b), op_b, shape(c));
  require_product("blocks", block(a), op_a, block(b), op_b, block(c));
}

template <Scalar T>
void check_gemm_options(const any_team& team, const gemm_options<T>& with) {
  require_same(team, static_cast<int>(with.op_a), "what is done to A");
  require_same(team, static_cast<int>(with.op_b), "what is done to B");
  require_same(team, with.overlap ? static_cast<int>(*with.overlap) : -1, "the overlap");
  check_width(team, with.panel, "the width of a panel");
}

struct piece {
  global_index first_row;
  global_index first_column;
  int rows;
  int cols;
};

/// Piece `p` of an m × n array that is cut through its longer side.
inline piece piece_of(int m, int n, int pieces, int p) {
  const int from = split_point(std::max(m, n), pieces, p);
  const int length = split_point(std::max(m, n), pieces, p + 1) - from;
  return m >= n ? piece{from, 0, length, n} : piece{0, from, m, length};
}

/// Collective, inside `agree`. The operands conform, and `inner` refines the inner axes of both.
template <Scalar T>
void run_summa(const network& net, const grid_view<const T>& a, const grid_view<const T>& b,
               const grid_view<T>& c, grid_axis inner, const gemm_options<T>& with) {
  const any_team& team = net.team;
  constexpr global_index most_panel_bytes = 1 << 29;
  global_index longest = 0;
  for (const grid_axis* axis : {&c.layout.rows, &c.layout.cols}) {
    for (int h = 0; h < axis->holders(); ++h) longest = std::max(longest, axis->count(h));
  }
  const global_index widest = most_panel_bytes / global_index{sizeof(T)} / (longest + 1);
  const summa_steps steps(std::move(inner), std::min<global_index>(with.panel, widest));

  std::vector<index_run> step;
  steps.list(0, step);
  panel_stream<T> left(net, a, with.op_a, operand::left, c.layout, step);
  panel_stream<T> right(net, b, with.op_b, operand::right, c.layout, step);
  const auto start = [&](const std::vector<index_run>& runs) {
    left.start(runs);
    right.start(runs);
  };
  const auto m = static_cast<int>(c.layout.local_rows(team.rank()));
  const auto n = static_cast<int>(c.layout.local_cols(team.rank()));
  const bool several_nodes = std::ranges::max(team.nodes()) > 0;
  const bool overlap = with.overlap.value_or(several_nodes);
  const bool cuts = several_nodes && m > 0 && n > 0;
  blas::require_ready();  // a rank may not fail between the steps
  sync_errors(team);

  // An empty inner dimension still takes one step, which scales C.
  for (global_index s = 0; s < std::max<global_index>(steps.count(), 1); ++s) {
    if (s == 0 || !overlap) start(step);
    const factor<T> A_panel = left.finish(step);
    const factor<T> B_panel = right.finish(step);
    const auto k = static_cast<int>(width_of(step));
    steps.list(s + 1, step);
    const bool ahead = overlap && !step.empty() && (left.active() || right.active());
    if (ahead) start(step);

    // Messages advance only between the pieces. BLAS packs the uncut panel again for each piece,
    // so there are few.
    const T beta = s == 0 ? with.beta : T{1};
    const int pieces = ahead && cuts ? 3 : 1;
    for (int p = 0; p < pieces; ++p) {
      if (ahead) backend_of(team).progress();
      const auto [i, j, height, length] = piece_of(m, n, pieces, p);
      local_gemm(height, length, k, with.alpha, left.from(A_panel, i), right.from(B_panel, j), beta,
                 c.values + i + j * c.stride, static_cast<int>(c.stride));
    }
  }
}

/// Collective, inside `agree`. The rows of C that this rank gave, updated.
template <Scalar T, Partitioner P>
dense_rows<T> summa_on_rows(const network& net, const P& partitioner, const dense_rows<T>& a,
                            const dense_rows<T>& b, const dense_rows<T>& c,
                            const gemm_options<T>& with) {
  const any_team& team = net.team;
  const auto owners_of = [&](const dense_rows<T>& x, global_index rows_if_no_columns) {
    require_same(team, x.cols, "the number of a dense matrix's columns");
    const global_index rows = whole_rows_in(std::ssize(x.values), x.cols, team.rank());
    return x.cols > 0 ? ownership::from_counts(team, rows)
                      : ownership::even(rows_if_no_columns, team.size());
  };
  const ownership c_rows = owners_of(c, 0);
  const ownership a_rows = owners_of(a, with.op_a == op::none ? c_rows.size() : 0);
  const ownership b_rows = owners_of(b, with.op_b == op::none ? 0 : c.cols);
  if (c_rows.size() == 0) return c;
  require_product("shapes", {a_rows.size(), a.cols}, with.op_a, {b_rows.size(), b.cols}, with.op_b,
                  {c_rows.size(), c.cols});

  const auto view_of = [&](const ownership& rows, global_index cols) {
    const ownership columns = cols == rows.size() ? rows : ownership::even(cols, team.size());
    grid_layout layout = layout_of(team, partitioner.place(rows, columns), rows, cols);
    const global_index stride = layout.local_rows(team.rank());
    return grid_view<const T>{std::move(layout), nullptr, stride};
  };
  grid_view<const T> A = view_of(a_rows, a.cols);
  grid_view<const T> B = view_of(b_rows, b.cols);
  grid_view<const T> C = view_of(c_rows, c.cols);
  require_one_grid(A.layout.grid(), B.layout.grid(), C.layout.grid());

  std::vector<T> result = on_any_rank(team, with.beta != T{})
                              ? to_grid(team, c, c_rows, C.layout)
                              : std::vector<T>(C.stride * C.layout.local_cols(team.rank()));
  {
    const std::vector<T> left = to_grid(team, a, a_rows, A.layout);
    const std::vector<T> right = to_grid(team, b, b_rows, B.layout);
    A.values = left.data();
    B.values = right.data();
    grid_axis inner = common_refinement(with.op_a == op::none ? A.layout.cols : A.layout.rows,
                                        with.op_b == op::none ? B.layout.rows : B.layout.cols);
    run_summa<T>(net, A, B, {C.layout, result.data(), C.stride}, std::move(inner), with);
  }
  C.values = result.data();
  return from_grid(team, C, c_rows);
}

}  // namespace detail

/// C ← alpha·op(A)·op(B) + beta·C, in place on the caller's arrays. op(A) is m × k in blocks of
/// mb × kb, op(B) is k × n in blocks of kb × nb, and C is m × n in blocks of mb × nb. The local
/// products run on BLAS's own threads. The workspace is about three panels of each operand.
///
/// Collective. Throws `error`, with C unchanged, if the shapes, blocks or grids do not match, an
/// array is too short, or C overlaps A or B. Borrows nothing.
template <Scalar T, Transport X>
void gemm(const typename X::team_type& team, const X& transport,
          std::type_identity_t<cyclic_view<const T>> a,
          std::type_identity_t<cyclic_view<const T>> b, cyclic_view<T> c,
          const std::type_identity_t<gemm_options<T>>& with = {}) {
  detail::agree(team, [&] {
    a = detail::checked(team, a, "A");
    b = detail::checked(team, b, "B");
    c = detail::checked(team, c, "C");
    detail::check_gemm_options(team, with);
    detail::require_conforming(a.layout, with.op_a, b.layout, with.op_b, c.layout);
    detail::check_distinct<T>(a.values, c.values, "A and C", team.rank());
    detail::check_distinct<T>(b.values, c.values, "B and C", team.rank());
    const cyclic_axis& inner = with.op_a == op::none ? a.layout.cols : a.layout.rows;
    const int holders = std::lcm(c.layout.rows.ranks, c.layout.cols.ranks);
    detail::run_summa<T>(detail::network(team, transport), detail::on_grid(a), detail::on_grid(b),
                         detail::on_grid(c),
                         detail::grid_axis::cyclic(inner.size, inner.block, holders), with);
  });
}

/// The same product for matrices whose rows the ranks give in order, under the policies of a sparse
/// `matrix`. The `partitioner` places copies of A, B and C on its process grid, SUMMA runs there,
/// and C returns to its owners. It must keep each row in one grid row and each column in one grid
/// column, as all the library's do. C has its shape on entry; `alpha` and `beta` are the same on
/// all ranks.
///
/// Collective. Throws `error`, with C unchanged, if the shapes do not match or the partitioner does
/// not fit. Borrows nothing.
template <Scalar T, Partitioner P, Transport X>
void gemm(const typename X::team_type& team, const P& partitioner, const X& transport,
          const dense_rows<T>& a, const dense_rows<T>& b, dense_rows<T>& c,
          const std::type_identity_t<gemm_options<T>>& with = {}) {
  const dense_rows<T> updated = detail::agree(team, [&] {
    detail::check_gemm_options(team, with);
    return detail::summa_on_rows(detail::network(team, transport), partitioner, a, b, c, with);
  });
  std::ranges::copy(updated.values, c.values.begin());
}

}  // namespace sparloom
