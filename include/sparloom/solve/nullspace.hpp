#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/solve/any_nullspace.hpp>

namespace sparloom {

/// The vectors that both A and Aᴴ map to zero, for `solve_options::nullspace`. A solver removes
/// them from b and from every correction to x. It is a handle that serves one call at a time.
template <Scalar T>
class nullspace : public any_nullspace {
 public:
  /// That of a matrix that is not singular. Local.
  nullspace() = default;

  /// The span of `vectors`, of which each rank gives the entries that it owns. They need not be
  /// orthogonal or independent.
  ///
  /// Collective. Throws `error` if their lengths differ, if a value is not finite, or if the ranks
  /// give different numbers of them. Borrows nothing.
  nullspace(const any_team& team, const std::vector<std::vector<T>>& vectors);

  /// One constant vector for each component, in the memory of a single vector. Each rank labels
  /// the rows that it owns: equal labels make a component, and a negative one belongs to none.
  ///
  /// Collective. Throws `error` if memory runs out. Borrows nothing.
  static nullspace of_components(const any_team& team, std::span<const global_index> labels);

  /// Removes from `v` its part in the nullspace, which makes a right-hand side consistent.
  /// Collective over `team`. Throws `error` for a wrong length.
  void remove_from(const any_team& team, std::span<T> v) const;

 private:
  explicit nullspace(std::shared_ptr<detail::subspace> space) : any_nullspace(std::move(space)) {}
};

/// One constant vector for each connected component of A whose rows and columns all sum to zero up
/// to rounding, as in a graph Laplacian or a pure Neumann problem. An all-zero row and column is
/// such a component. Other nullspaces, such as rigid-body modes, are not found.
///
/// Collective. Throws `error` unless A is square with the same owners for x and y. Borrows nothing.
template <Scalar T>
nullspace<T> find_nullspace(const setup_matrix<T>& a);

template <Scalar T>
nullspace<T> find_nullspace(const basic_matrix<T>& a) {
  return find_nullspace(setup_matrix<T>(a));
}

}  // namespace sparloom
