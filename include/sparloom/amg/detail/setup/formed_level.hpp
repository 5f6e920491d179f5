#pragma once

// From a matrix to a level, with what its smoother and its coarsening need to know. It is
// stored for the cycle at once, so that the setup's own products are fast.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <sparloom/amg/detail/coloured/slice_writer.hpp>
#include <sparloom/amg/detail/level.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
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

/// Collective. The same for a level, in either precision.
template <Scalar L, Scalar T>
basic_matrix<L> stored_matrix(const level<T>& from, [[maybe_unused]] real_t<T> factor) {
  if constexpr (std::is_same_v<T, L>) {
    return from.matrix.matrix();
  } else {
    return from.single ? from.single->matrix : single_form(from.matrix, factor);
  }
}

/// `general` levels are stored matrices. The others suit Gauss-Seidel on a real symmetric problem.
enum class level_form { general, coloured, nodal };

/// How each new level is to be stored.
template <Scalar T>
struct stored_forms {
  /// What a level with the same pattern can take over.
  struct earlier_level {
    route halo;
    entry_index nnz;
    std::optional<basic_matrix<single_t<T>>> single;
  };

  level_form form = level_form::general;
  std::optional<real_t<T>> single_scale{};  ///< if the cycle may run in single precision
  std::vector<earlier_level> earlier{};
  std::shared_ptr<const sweep_order> finest_order{};  ///< of coloured levels
};

/// Collective. The level, stored as `forms` says and with its bound on λmax.
template <Scalar T>
level<T> formed_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms) {
  const auto* before = depth < std::ssize(forms.earlier) ? &forms.earlier[depth] : nullptr;
  setup_state<T>& held = state_of(a);
  if (before != nullptr) {
    held.known_halo = before->halo;
    held.known_nnz = before->nnz;
  } else if (depth > 0) {  // a failure ends this level, so its route needs no checked reduction
    held.known_halo = halo_route(held.net, held.a.cols.owners, held.a.cols.ghosts);
  }
  if constexpr (std::is_same_v<T, double>) {
    if (forms.form != level_form::general) {
      level<T> made(std::move(a), depth, hermitian, 0, std::move(scale));
      if (forms.form == level_form::coloured) {
        const auto order = depth == 0 ? forms.finest_order : nullptr;
        if (forms.single_scale) {
          made.coloured = coloured_form<float>(made.matrix, *forms.single_scale, order);
        } else {
          made.coloured = coloured_form<double>(made.matrix, 1.0, order);
        }
      }
      return made;
    }
  }
  std::optional<single_level<T>> single;
  if constexpr (!std::is_same_v<T, single_t<T>>) {
    if (forms.single_scale) {
      const auto* like = before != nullptr && before->single ? &*before->single : nullptr;
      single = single_level<T>{single_form(a, *forms.single_scale, like), *forms.single_scale};
    }
  }
  const auto lanczos = [&](const auto& multiply, auto diagonal) {
    return lanczos_bound(a, multiply, diagonal);
  };
  const double lambda_max = hermitian || !matrix_analysis(a).convective()
                                ? with_fastest_product(a, single, lanczos)
                                : gershgorin_bound(a);
  level<T> made(std::move(a), depth, hermitian, lambda_max, std::move(scale));
  made.single = std::move(single);
  return made;
}

/// Collective. `a` as level 0.
template <Scalar T>
level<T> finest_level(setup_matrix<T> a, const stored_forms<T>& forms = {}) {
  check_relaxable(a, "AMG");
  const bool hermitian = matrix_analysis(a).hermitian();
  return formed_level(std::move(a), 0, hermitian, {}, forms);
}

/// Collective. A level below the finest, whose matrix is `a`.
template <Scalar T>
level<T> coarse_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms = {}) {
  // A floating component that has shrunk to one unknown leaves only rounding on its diagonal.
  constexpr real_t<T> noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  buffer<T>& diagonal = state_of(a).norms().diagonal;
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(diagonal[i]) <= noise * scale[i]) diagonal[i] = T{};
  }
  return formed_level(std::move(a), depth, hermitian, std::move(scale), forms);
}

/// Local. Frees what only the coarsening needed of a level in its own form. The finest matrix is
/// the caller's.
template <Scalar T>
void shed_setup_data(level<T>& done) {
  if constexpr (std::is_same_v<T, double>)
    std::visit(
        [](const auto& a) {
          if (a) a->shed();
        },
        done.coloured);
  done.unknowns = {};
  done.diagonal_scale = buffer<real_t<T>>();
  if (done.depth == 0) return;
  setup_state<T>& held = state_of(done.matrix);
  held.a.entries.columns = buffer<local_index>();
  held.a.entries.values = buffer<T>();
  held.norms() = {};
}

/// Local. The most by which a diagonal entry has shrunk below its `diagonal_scale`.
template <Scalar T>
double cancellation_on_diagonal(const level<T>& coarse) {
  double most = 1;
  for (local_index i = 0; i < coarse.size(); ++i) {
    if (coarse.norms.diagonal[i] == T{}) continue;
    most = std::max<double>(most, coarse.diagonal_scale[i] / std::abs(coarse.norms.diagonal[i]));
  }
  return most;
}

/// Local. Whether Σⱼ≠ᵢ|aᵢⱼ| ≤ 0.7 |aᵢᵢ|.
template <Scalar T>
bool is_dominated(const level<T>& fine, local_index i) {
  return fine.norms.l1_norm[i] <= real_t<T>{1.7F} * std::abs(fine.norms.diagonal[i]);
}

/// Local. Whether some row is not dominated. If none is on any rank, smoothing suffices.
template <Scalar T>
bool has_smooth_error(const level<T>& fine) {
  for (local_index i = 0; i < fine.size(); ++i) {
    if (!is_dominated(fine, i)) return true;
  }
  return false;
}

}  // namespace sparloom::detail
