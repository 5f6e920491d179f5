#pragma once

// What differs between the two hierarchies whose levels have a form of their own: the coloured one
// and the nodal one. Both have a cycle in float for a real symmetric matrix in double.

#include <memory>
#include <optional>
#include <utility>

#include <sparloom/amg/detail/coloured/fused.hpp>
#include <sparloom/amg/detail/coloured/method.hpp>
#include <sparloom/amg/detail/nodal/method.hpp>
#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/amg/options.hpp>

namespace sparloom::detail {

/// Collective. Larger aggregates need the rotations, or else a scalar problem.
template <std::floating_point T>
aggregation aggregation_for(const level<T>& finest, std::optional<double> strength) {
  if (finest.coloured) return {strength ? *strength : coloured_strength(finest), true};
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
template <std::floating_point T>
any_operator<T> with_fused_steps(const stored_forms<T>& forms,
                                 const std::shared_ptr<v_cycle<float>>& cycle,
                                 cycle_stage<float>& finest, double condition) {
  const bool fuses = condition <= largest_float_condition;
  const any_operator<float> inner{std::shared_ptr<operator_state<float>>(cycle)};
  std::shared_ptr<operator_state<T>> made;
  if (forms.form == level_form::coloured) {
    made = std::make_shared<eisenstat_cycle>(cycle, static_cast<eisenstat_stage&>(finest), fuses);
  } else {
    made = std::make_shared<cycle_with_float_cg>(inner, static_cast<multiplying_stage&>(finest),
                                                 *forms.single_scale, fuses);
  }
  made->info.weight = 0.35;
  return any_operator<T>(made);
}

}  // namespace sparloom::detail
