#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include <sparloom/automatic/methods.hpp>

namespace sparloom::detail {

/// For a matrix that has a diagonal but is not definite, by rising expected work.
template <Scalar T>
std::vector<candidate<T>> methods_for_flow(const methods<T>& use) {
  const matrix_profile& a = use.a;
  std::vector<candidate<T>> list;
  list.push_back(use.ilu("the matrix is not symmetric and definite, and ILU(0) is cheap"));
  if (a.block_size > 1 && !a.hermitian)
    list.push_back(use.cpr("the first unknown of each cell may be a pressure"));
  if (!a.weak_diagonal && !a.hermitian && !a.diffusive())
    list.push_back(use.amg_for_flow("the matrix is not symmetric, and its graph is wide"));
  std::ranges::stable_sort(list, {}, &candidate<T>::work);
  return list;
}

/// The methods to try, from the most promising to the strongest. The direct solver is not among
/// them: it cuts in wherever its analysis shows it to be cheaper than going on. `room` is how many
/// times A's entries fit in one rank's memory.
template <Scalar T>
std::vector<candidate<T>> choose_methods(const matrix_profile& a, const solver_options<T>& given,
                                         double room) {
  const methods<T> use{a, given};
  std::vector<candidate<T>> list;
  if (given.context.gradient) {
    list.push_back(use.auxiliary_space("a discrete gradient is given"));
    if (a.hermitian) list.push_back(use.gmres_instead_of_cg());
  } else if (a.diffusive()) {
    if (a.expander)
      list.push_back(use.jacobi("the graph is like a random one, which has little smooth error"));
    list.push_back(use.amg(a.hermitian
                               ? "the matrix is symmetric, with a diagonal of one sign"
                               : "the matrix is nearly symmetric, but for the scale of its rows"));
    if (a.hermitian) list.push_back(use.gmres_instead_of_cg());
  }
  if (a.saddle_point || (a.has_fields && !a.diffusive())) {
    list.push_back(
        use.field_split(a.has_fields ? "its fields are given" : "the matrix is a saddle point"));
  }
  if (!a.zero_diagonal && (!a.hermitian || (a.mixed_signs && !a.weak_diagonal))) {
    std::ranges::move(methods_for_flow(use), std::back_inserter(list));
  }
  const bool gathers = a.nnz <= pc::ilu::most_gathered_entries && room >= 10;
  if (!gathers || !a.weak_diagonal || a.nnz > 2e6)
    list.push_back(use.threshold_ilu("threshold ILU with pivoting assumes no structure"));
  if (gathers) list.push_back(use.gathered_ilu(1e-5, 10));
  if (gathers && room >= 20) list.push_back(use.gathered_ilu(1e-9, 20));
  return list;
}

}  // namespace sparloom::detail
