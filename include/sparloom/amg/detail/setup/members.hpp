#pragma once

// The members of `amg`, apart from the coarsenings, smoothers and solvers that they call.

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include <sparloom/amg/detail/setup/state.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>

namespace sparloom {
namespace detail {

/// Collective. All ranks' meters as one.
inline amg_cost cost_of(const any_team& team, const meter& mine) {
  const double computing = std::max(mine.seconds - mine.communicating, 0.0);
  const reduction_payload all = checked_reduce(
      team, {.greatest = {mine.collectives, to_key(computing), to_key(mine.communicating)},
             .counts = {mine.messages[0], mine.bytes[0], mine.messages[1], mine.bytes[1]}});
  return {all.counts[0],
          all.counts[1],
          all.counts[2],
          all.counts[3],
          all.greatest[0],
          from_key(all.greatest[1]),
          from_key(all.greatest[2])};
}

/// Collective.
inline amg_profile profile_of(const level_meters& meters) {
  const level_meters::state* readings = meters.readings();
  if (readings == nullptr) fail("this AMG has no profile; build it with the option profile");
  amg_profile all{readings->cycles};
  std::deque<level_meters::pair> levels = readings->levels;
  levels.resize(max_all(readings->team, levels.size()));  // a rank outside a sub-team lacks some
  for (const auto& [setup, solve] : levels) {
    all.setup.push_back(cost_of(readings->team, setup));
    all.solve.push_back(cost_of(readings->team, solve));
  }
  return all;
}

}  // namespace detail

template <Scalar T>
amg<T>::amg(setup_matrix<T> a, const amg_options& options, const detail::amg_parts<T>& parts)
    : any_operator<T>(
          detail::agree(any_team(a.team()), [&]() -> std::shared_ptr<detail::operator_state<T>> {
            return std::make_shared<detail::amg_state<T>>(std::move(a), options, parts);
          })) {}

template <Scalar T>
detail::amg_state<T>& amg<T>::state() const {
  return static_cast<detail::amg_state<T>&>(*state_of(*this));
}

template <Scalar T>
std::optional<amg<T>> amg<T>::held_by(const any_operator<T>& op) {
  if (!op || !state_of(op)->info.multigrid) return std::nullopt;
  return amg(state_of(op));
}

template <Scalar T>
void amg<T>::update(const basic_matrix<T>& a) {
  detail::agree(a.team(), [&] { state().update_or_build(a); });
}

template <Scalar T>
bool amg<T>::restorable() const {
  return state().restorable();
}

template <Scalar T>
void amg<T>::restore() {
  if (restorable()) detail::agree(this->team(), [&] { state().restore(); });
}

template <Scalar T>
const amg_report& amg<T>::report() const {
  return state().report;
}

template <Scalar T>
amg_profile amg<T>::profile() const {
  return detail::agree(this->team(), [&] { return detail::profile_of(state().meters); });
}

template <Scalar T>
int detect_block_size(const setup_matrix<T>& a) {
  return detail::agree(a.team(), [&] { return detail::matrix_analysis(a).block_size(); });
}

}  // namespace sparloom
