#pragma once

#include <vector>

#include <sparloom/solve/smoother.hpp>

namespace sparloom {

/// A level that is smoothed, and its transfers from and to the next coarser one.
template <Scalar T>
struct mg_level {
  basic_matrix<T> a;
  basic_matrix<T> p;  ///< prolongation
  basic_matrix<T> r;  ///< restriction
  any_smoother<T> smoother;
};

/// One V-cycle over anyone's levels. It counts as Hermitian unless the coarse solver says no; for
/// CG, the caller sees to it that R = Pᴴ and that each smoother's `post` is the adjoint of `pre`.
template <Scalar T>
class multigrid : public any_operator<T> {
 public:
  /// `levels` go from the finest down, and `coarse` solves on the level below the last.
  /// Collective. Throws `error`, naming the level, if sizes do not fit. Borrows nothing.
  multigrid(const std::vector<mg_level<T>>& levels, const any_operator<T>& coarse);
};

}  // namespace sparloom
