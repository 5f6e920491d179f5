#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/solve/nullspace/projectors.hpp>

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
  nullspace(const any_team& team, const std::vector<std::vector<T>>& vectors)
      : nullspace(make<detail::basis_projector<T>>(team, vectors)) {}

  /// One constant vector for each component, in the memory of a single vector. Each rank labels
  /// the rows that it owns: equal labels make a component, and a negative one belongs to none.
  ///
  /// Collective. Throws `error` if memory runs out. Borrows nothing.
  static nullspace of_components(const any_team& team, std::span<const global_index> labels) {
    return nullspace(make<detail::constants_projector<T>>(team, labels));
  }

  /// Removes from `v` its part in the nullspace, which makes a right-hand side consistent.
  /// Collective over `team`. Throws `error` for a wrong length.
  void remove_from(const any_team& team, std::span<T> v) const {
    auto* projector = detail::agree(
        team, [&] { return detail::projector_of<T>(*this, std::ssize(v), team.rank()); });
    if (projector != nullptr) projector->remove_from(v.data());
  }

 private:
  explicit nullspace(std::shared_ptr<detail::subspace> space) : any_nullspace(std::move(space)) {}

  template <class Projector, class Input>
  static std::shared_ptr<detail::subspace> make(const any_team& team, const Input& input) {
    return detail::agree(team, [&] { return std::make_shared<Projector>(team, input); });
  }
};

}  // namespace sparloom
