#pragma once

#include <sparloom/graph/csr_graph.hpp>

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/graph/sequential_vertex_coloring.hpp>
#pragma pop_macro("I")

#include <numeric>
#include <vector>

#include <sparloom/solve/detail/gauss_seidel.hpp>

namespace sparloom {
namespace detail {

/// Local. A stage for each colour of the rank's own rows, cut into a part for each thread.
template <Scalar T>
sweep_schedule schedule_by_colour(const local_matrix<T>& a, int threads) {
  const local_index owned = a.rows.owned();
  buffer<entry_index> offsets = a.entries.offsets;
  offsets.resize(a.cols.size() + 1, a.entries.offsets.back());  // ghosts are vertices without edges
  std::vector<local_index> colour(a.cols.size());
  const local_index colours =
      boost::sequential_vertex_coloring(csr_graph{offsets, a.entries.columns}, colour.data());

  std::vector<local_index> next(colours + 1, 0);
  for (local_index i = 0; i < owned; ++i) ++next[colour[i] + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  sweep_schedule schedule{buffer<local_index>(owned), {}};
  for (local_index c = 0; c < colours; ++c) {
    const local_index rows = next[c + 1] - next[c];
    if (rows == 0) continue;
    const int parts = threads_for(rows * (offsets.back() / owned), threads);
    auto& stage = schedule.stages.emplace_back();
    for (int t = 0; t < parts; ++t) {
      stage.push_back(
          {next[c] + split_point(rows, parts, t), next[c] + split_point(rows, parts, t + 1)});
    }
  }
  for (local_index i = 0; i < owned; ++i) schedule.rows[next[colour[i]]++] = i;
  return schedule;
}

}  // namespace detail

/// `gauss_seidel` that takes a rank's rows colour by colour, where rows of one colour are not
/// linked. All threads share each colour, so on a symmetric pattern the result does not depend on
/// how many there are.
struct multicolour_gauss_seidel {
  sweep order = sweep::symmetric;
  int sweeps = 1;

  /// Whether `pre` on its own is Hermitian when the matrix is.
  [[nodiscard]] bool symmetric() const { return order == sweep::symmetric; }

  template <Scalar T>
  [[nodiscard]] detail::gauss_seidel_sweeps<T> prepare(const smoother_input<T>& input) const {
    const detail::local_matrix<T> rows = local_rows_of(input.matrix);
    return {input, rows, detail::schedule_by_colour(rows, input.matrix.team().threads()), order,
            sweeps};
  }
};

}  // namespace sparloom
