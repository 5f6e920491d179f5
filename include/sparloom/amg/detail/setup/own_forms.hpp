#pragma once

// What differs between the two hierarchies whose levels have a form of their own: the coloured one
// and the nodal one. Both are for a real symmetric matrix in double.

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <sparloom/amg/detail/coloured/fused.hpp>
#include <sparloom/amg/detail/coloured/method.hpp>
#include <sparloom/amg/detail/nodal/method.hpp>
#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/amg/options.hpp>

namespace sparloom::detail {

/// A matrix in float errs by up to ε κ in the energy of a smooth vector. Past this, the restarts of
/// CG in float cost more than it saves.
inline constexpr double largest_float_condition = 5e7;

/// Row sums spare only the constant from the rounding of a coloured Galerkin product in float.
/// Where entries cancel, other vectors may have less energy than that rounding: thin trilinear
/// elements take no more iterations at κ = 10⁹, and three times as many at 3 · 10⁹.
inline constexpr double largest_cancelling_condition = 5e8;

/// Collective. Larger aggregates need the rotations, or else a scalar problem.
template <std::floating_point T>
aggregation aggregation_for(level_form form, const level<T>& finest,
                            std::optional<double> strength) {
  const auto measured = [&](const auto& a) { return coloured_strength(finest, *a); };
  if (form == level_form::coloured)
    return {strength ? *strength : std::visit(measured, finest.coloured), true};
  return {strength.value_or(0.2), finest.unknowns.modes.cols > finest.unknowns.block_size};
}

/// Local.
template <std::floating_point T>
level_coarsener<T> coarsener_for(const stored_forms<T>& forms, aggregation how, bool is_given) {
  return forms.form == level_form::coloured ? coloured_coarsener<T>(how.strength, is_given)
                                            : nodal_coarsener<T>(how, *forms.single_scale);
}

/// Local. The `cycle` on vectors of T. Its `finest` stage offers CG its copy of the matrix, if that
/// is good enough for the `condition` number.
template <std::floating_point T, std::floating_point F>
any_operator<T> with_fused_steps(const stored_forms<T>& forms,
                                 const std::shared_ptr<v_cycle<F>>& cycle, cycle_stage<F>& finest,
                                 double condition) {
  const bool fuses = std::is_same_v<T, F> || condition <= largest_float_condition;
  std::shared_ptr<operator_state<T>> made;
  if (forms.form == level_form::coloured) {
    made = std::make_shared<eisenstat_cycle<F>>(cycle, static_cast<eisenstat_stage<F>&>(finest),
                                                fuses);
  } else if constexpr (std::is_same_v<F, float>) {
    const any_operator<F> inner{std::shared_ptr<operator_state<F>>(cycle)};
    made = std::make_shared<cycle_with_float_cg>(inner, static_cast<multiplying_stage&>(finest),
                                                 *forms.single_scale, fuses);
  }
  made->info.weight = std::is_same_v<T, F> ? 0.55 : 0.35;
  return any_operator<T>(made);
}

}  // namespace sparloom::detail
