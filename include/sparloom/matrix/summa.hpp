#pragma once

// The dense product, by SUMMA. docs/dense.md analyses it.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/core/operator.hpp>
#include <sparloom/matrix/dense/summa_panels.hpp>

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

inline void require_conforming(const cyclic_layout& a, op op_a, const cyclic_layout& b, op op_b,
                               const cyclic_layout& c) {
  if (a.grid() != c.grid() || b.grid() != c.grid()) {
    fail("A, B and C must be on one process grid, but theirs are ", a.rows.ranks, " x ",
         a.cols.ranks, ", ", b.rows.ranks, " x ", b.cols.ranks, " and ", c.rows.ranks, " x ",
         c.cols.ranks);
  }
  const auto require = [&](global_index cyclic_axis::*field, std::string_view what) {
    const auto of = [field](const cyclic_layout& x, op form) {
      return form == op::none ? std::pair(x.rows.*field, x.cols.*field)
                              : std::pair(x.cols.*field, x.rows.*field);
    };
    const auto [m, k] = of(a, op_a);
    const auto [l, n] = of(b, op_b);
    if (k == l && of(c, op::none) == std::pair(m, n)) return;
    fail("the ", what, " do not match: ", m, " x ", k, " for op(A), ", l, " x ", n,
         " for op(B) and ", c.rows.*field, " x ", c.cols.*field, " for C");
  };
  require(&cyclic_axis::size, "shapes");
  require(&cyclic_axis::block, "blocks");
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

/// Collective, inside `agree`. The views are `checked` and conform.
template <Scalar T>
void run_summa(const network& net, cyclic_view<const T> a, cyclic_view<const T> b, cyclic_view<T> c,
               const gemm_options<T>& with) {
  const any_team& team = net.team;
  const cyclic_axis& inner = with.op_a == op::none ? a.layout.cols : a.layout.rows;
  constexpr global_index most_panel_bytes = 1 << 29;
  const global_index longest = std::max(c.layout.local_rows(0), c.layout.local_cols(0));
  const global_index widest = most_panel_bytes / global_index{sizeof(T)} / (longest + 1);
  const summa_steps steps(inner.size, inner.block, c.layout.grid(),
                          std::min<global_index>(with.panel, widest));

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
                 c.values.data() + i + j * c.stride, static_cast<int>(c.stride));
    }
  }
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
    detail::require_same(team, static_cast<int>(with.op_a), "what is done to A");
    detail::require_same(team, static_cast<int>(with.op_b), "what is done to B");
    detail::require_same(team, with.overlap ? static_cast<int>(*with.overlap) : -1, "the overlap");
    detail::check_width(team, with.panel, "the width of a panel");
    detail::require_conforming(a.layout, with.op_a, b.layout, with.op_b, c.layout);
    detail::check_distinct<T>(a.values, c.values, "A and C", team.rank());
    detail::check_distinct<T>(b.values, c.values, "B and C", team.rank());
    detail::run_summa<T>(detail::network(team, transport), a, b, c, with);
  });
}

}  // namespace sparloom
