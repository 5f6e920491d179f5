#pragma once

#include <utility>

#include <sparloom/amg/amg.hpp>

namespace sparloom::pc {

/// `sparloom::amg` as a `Preconditioner`. What the options leave empty of the coordinates, the
/// near-nullspace, the components and the nodes is taken from the context.
template <Scalar T>
struct amg {
  amg_options options{};
  /// M⁻¹ in each level's x += M⁻¹(b − A x), in place of the option `smoother`. The cycle then runs
  /// in full precision.
  factory<T> smoother{};
  /// Solves on the last level, whatever its size, in place of the dense inverse.
  factory<T> coarse{};

  static void list(auto& self, auto& table) { amg_options::list(self.options, table); }

  /// Collective. Throws as the constructors of `sparloom::amg` do. Borrows nothing.
  [[nodiscard]] sparloom::amg<T> build(setup_matrix<T> a,
                                       const setup_context<T>& context = {}) const {
    const any_team team = a.team();
    return detail::agree(team, [&] {
      amg_options with = options;
      const auto lacks = [&](const auto& mine) {
        return !detail::on_any_rank(team, !mine.empty());
      };
      if (lacks(with.coordinates.values) && lacks(with.near_nullspace.values) &&
          !context.gradient) {
        with.coordinates = context.coordinates;
        with.near_nullspace = context.near_nullspace;
      }
      if (lacks(with.components)) with.components = context.fields;
      if (lacks(with.nodes)) with.nodes = context.nodes;
      return sparloom::amg<T>(
          std::move(a), with,
          {.smoothing_step = smoother, .smoother_name = "as given", .coarse = coarse});
    });
  }
};

}  // namespace sparloom::pc
