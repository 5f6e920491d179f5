#pragma once

// A level is stored for the cycle as soon as it is formed, so that the setup's own products are
// fast.

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/storage/detail/sliced.hpp>

namespace sparloom::detail {

/// Collective. `factor` times `a`, ready to multiply. The factor is 1 unless the precision drops.
/// `like`, if not null, has the same pattern, and its layout is reused; the `routes` then go
/// unused.
template <Scalar L, Scalar T>
basic_matrix<L> operator_of(const network& net, const local_matrix<T>& a, product_routes routes,
                            [[maybe_unused]] real_t<T> factor = 1,
                            const local_format<L>& format = {automatic{}, schedule::contiguous{}},
                            const basic_matrix<L>* like = nullptr) {
  const auto stored = [&](const L* values) {
    const diag_offd<L> split(a, values, net.team.threads());
    return basic_matrix<L>(like != nullptr ? engine<L>(engine_of(*like), split)
                                           : engine<L>(net, format, split, {}, std::move(routes)));
  };
  if constexpr (std::is_same_v<T, L>) {
    return stored(a.entries.values.data());
  } else {
    return stored(converted<L>(a.entries.values, factor, net.team.threads()).data());
  }
}

/// Collective. `factor` times `a` in single precision, in its storage and schedule.
template <Scalar T, Scalar L = single_t<T>>
basic_matrix<L> single_form(const setup_matrix<T>& a, real_t<T> factor,
                            const basic_matrix<L>* like = nullptr) {
  setup_state<T>& held = state_of(a);
  local_format<L> format{automatic{}, schedule::contiguous{}};
  format.assign = held.format.assign;
  if (held.format.store_single) format.store = held.format.store_single;
  // Reuse A's halo exchange; each rank then chooses its storage format.
  const bool reuses_halo =
      held.stored && like == nullptr && engine_of(*held.stored).is_row_distributed();
  if constexpr (std::is_same_v<T, double>) {
    // Slices need not be found again.
    bool sliced = held.stored && engine_of(*held.stored).narrows();
    if (held.stored && !reuses_halo) sliced = !on_any_rank(a.team(), !sliced);
    if (sliced) {
      const auto convert = [factor](const any_stored_rows<T>& part) {
        return part.narrowed(factor);
      };
      return basic_matrix<L>(engine<L>(engine_of(*held.stored), format, convert));
    }
  }
  product_routes routes;
  if (reuses_halo) {
    routes = engine_of(*held.stored).routes();
    routes.nnz = held.stored->nnz();
  } else if (like == nullptr) {
    routes = held.template routes<L>();
  }
  return operator_of<L>(held.net, held.a, std::move(routes), factor, format, like);
}

/// How each new level is to be stored.
template <Scalar T>
struct stored_forms {
  /// What a level with the same pattern can take over.
  struct earlier_level {
    route halo;
    entry_index nnz;
    std::optional<basic_matrix<single_t<T>>> single;
  };

  std::optional<real_t<T>> single_scale{};  ///< if the cycle may run in single precision
  std::vector<earlier_level> earlier{};
  /// Collective. Given a depth, the coloured form, if levels are to have that instead.
  std::function<std::shared_ptr<coloured_matrix>(const setup_matrix<T>&, int)> colour{};

  /// Collective. The single-precision form of the level at `depth`, if it is to have one.
  [[nodiscard]] std::optional<single_level<T>> of(const setup_matrix<T>& a,
                                                  std::size_t depth) const {
    const earlier_level* before = depth < earlier.size() ? &earlier[depth] : nullptr;
    setup_state<T>& held = state_of(a);
    if (before != nullptr) {
      held.known_halo = before->halo;
      held.known_nnz = before->nnz;
    } else if (depth > 0) {  // a failure ends this level, so its route needs no checked reduction
      held.known_halo = halo_route(held.net, held.a.cols.owners, held.a.cols.ghosts);
    }
    if constexpr (!std::is_same_v<T, single_t<T>>) {
      if (single_scale && !colour) {
        const auto* like = before != nullptr && before->single ? &*before->single : nullptr;
        return single_level<T>{single_form(a, *single_scale, like), *single_scale};
      }
    }
    return std::nullopt;
  }
};

}  // namespace sparloom::detail
