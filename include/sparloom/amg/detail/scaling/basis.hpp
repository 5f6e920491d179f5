#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/defaults/node_order.hpp>
#include <sparloom/amg/detail/scaling/equilibration.hpp>
#include <sparloom/amg/detail/scaling/locality.hpp>
#include <sparloom/amg/detail/scaling/rows.hpp>
#include <sparloom/amg/detail/scaling/scaled_and_renumbered.hpp>
#include <sparloom/amg/detail/scaling/smooth_vector.hpp>
#include <sparloom/solve/detail/composed.hpp>

namespace sparloom::detail {

/// AMG sets up on B = Qᵀ L Πᵀ A Π R Q, where L and R are diagonal, Π renumbers within the ranks and
/// Q by nodes. Most matrices need none of them. Every function is collective.
template <Scalar T>
struct change_of_basis {
  bool scales = false;
  std::vector<T> left{};
  std::vector<T> right{};
  std::optional<setup_matrix<T>> q{};
  std::optional<buffer<local_index>> order{};

  [[nodiscard]] setup_matrix<T> of(setup_matrix<T> a) const {
    if (order) a = detail::renumbered(a, *order);
    if (scales) a = a.scaled(left, right);
    return q ? a.galerkin(*q) : std::move(a);
  }

  /// Local. Adds diag(l) on the left and diag(r) on the right.
  void scale_by(const std::vector<T>& l, const std::vector<T>& r) {
    left.resize(l.size(), T{1});
    right.resize(r.size(), T{1});
    for (std::size_t i = 0; i < l.size(); ++i) {
      left[i] *= l[i];
      right[i] *= r[i];
    }
    scales = true;
  }

  /// Qᵀ times each column.
  [[nodiscard]] dense_rows<double> renumbered(const dense_rows<double>& modes, int cols) const {
    check_length(modes.values.size(), std::size_t{1} * cols * q->local_rows(), "the near-nullspace",
                 q->team().rank());
    const index_map& places = state_of(*q).a.cols;
    std::vector<double> moved(std::size_t{1} * places.size() * cols);
    for (local_index i = 0; i < q->local_rows(); ++i) {
      std::copy_n(modes.values.begin() + entry_index{i} * cols, cols,
                  moved.begin() + entry_index{q->row(i).columns[0]} * cols);
    }
    add_to_owners<double>(q->team(), state_of(*q).halo(), moved, cols);
    moved.resize(std::size_t{1} * places.owned() * cols);
    return {cols, std::move(moved)};
  }

  /// A⁻¹, given B⁻¹.
  [[nodiscard]] any_operator<T> around(any_operator<T> inner) const {
    if (q) inner = chained<T>({q->adjoint().matrix(), inner, q->matrix()}, true);
    if (!scales && !order) return inner;
    return any_operator<T>(
        std::shared_ptr<operator_state<T>>(std::make_shared<scaled_and_renumbered<T>>(
            inner, order ? *order : buffer<local_index>{}, left, right, scales)));
  }
};

/// A matrix in the basis that suits AMG.
template <Scalar T>
struct prepared_matrix {
  setup_matrix<T> b;
  change_of_basis<T> basis{};
  near_nullspace<T> unknowns{};
  bool certain = true;  ///< or else a smoother vector than the constant may exist
  std::vector<std::string> notes{};

  /// Collective.
  void improve_locality() {
    if (basis.q || unknowns.modes.cols > 0 || !matrix_analysis(b).lacks_locality()) return;
    buffer<local_index> order = breadth_first_order(state_of(b).a);
    b = renumbered(b, order);
    for (std::vector<T>* factors : {&basis.left, &basis.right}) {
      const std::vector<T> before = *factors;
      for (std::size_t i = 0; i < before.size(); ++i) (*factors)[i] = before[order[i]];
    }
    basis.order = std::move(order);
  }

  /// Collective. B ← diag(v)ᴴ B diag(v).
  void scale_by(const std::vector<T>& v) {
    std::vector<T> conjugated = v;
    for (T& entry : conjugated) entry = conjugate(entry);
    const std::optional<double> asymmetry = state_of(b).analysed.asymmetry;
    b = b.scaled(conjugated, v);
    state_of(b).analysed.asymmetry = asymmetry;
    basis.scale_by(conjugated, v);
  }

  /// Collective.
  void equilibrate(bool one_sided) {
    std::optional<equilibration<T>> found = equilibrated(b, one_sided);
    if (!found) return;
    b = std::move(found->b);
    basis.scale_by(found->left, found->right);
    notes.emplace_back("Scaling by the diagonal balances the matrix, and AMG has set up on that.");
  }
};

/// Collective. Finds the nodes, and makes them whole and consecutive. Returns whether the modes
/// come from the caller.
template <Scalar T>
bool prepare_nodes(prepared_matrix<T>& p, const amg_options& options) {
  const any_team team = p.b.team();
  const given_hints hints = checked_hints(team, options);
  const int dimensions = hints.dimensions;
  const int modes = hints.modes;
  if (const auto list = node_list_of(p.b, options, hints)) {
    const global_index count =
        dimensions > 0 ? sum_all(team, std::ssize(options.coordinates.values) / dimensions) : 0;
    const auto [size, q] = order_by_nodes(p.b, *list, count);
    amg_options by_nodes = options;
    by_nodes.block_size = size;
    if ((p.basis.q = q)) {
      p.b = p.b.galerkin(*q);
      if (modes > 0) by_nodes.near_nullspace = p.basis.renumbered(options.near_nullspace, modes);
      p.notes.push_back(text("AMG has renumbered the unknowns into nodes of ", size, "."));
    }
    p.unknowns = near_nullspace_of(p.b, by_nodes, hints);
  } else {
    p.unknowns = near_nullspace_of(p.b, options, hints);
  }
  if (const int mode = dimensions + modes > 0 ? first_rough_mode(p.b, p.unknowns.modes) : -1;
      mode >= 0) {
    p.notes.push_back(
        text("A is far from annihilating ",
             modes > 0 ? "near-nullspace vector " : "the coordinates' rigid-body mode ", mode,
             " (counted from 0); check that ", modes > 0 ? "it is" : "they are",
             " in the order of the unknowns."));
  }
  return dimensions + modes > 0;
}

/// Collective. `rescales` is false where the caller's own coarsening expects the caller's matrix.
template <Scalar T>
prepared_matrix<T> prepare_matrix(setup_matrix<T> a, const amg_options& options, bool rescales) {
  prepared_matrix<T> p{std::move(a)};
  if (auto found = rescales ? symmetrised(p.b) : std::nullopt) {
    p.basis = {true, std::move(found->first), std::vector<T>(p.b.local_rows(), T{1})};
    p.b = std::move(found->second);
    p.notes.emplace_back(
        "Rescaling the rows makes the matrix symmetric, and AMG has set up on that.");
  }
  const bool has_modes = prepare_nodes(p, options);
  if (!rescales || p.basis.q) return p;
  const matrix_analysis analysis(p.b);
  if (const bool convective = analysis.convective(); convective || p.unknowns.modes.cols > 1) {
    if (!has_modes && (convective || !analysis.rows().smooth_constant())) p.equilibrate(convective);
    return p;
  }
  const std::vector<T>& given = p.unknowns.modes.values;
  smooth_vector<T> found;
  if (p.unknowns.modes.cols == 0) {
    found = find_smooth_vector(p.b);
  } else if (p.unknowns.block_size == 1 &&
             !on_any_rank(p.b.team(), std::ranges::count(given, T{}) > 0)) {
    found.v = std::exchange(p.unknowns, {}).modes.values;
  }
  p.certain = found.certain;
  if (found.v) p.scale_by(*found.v);
  return p;
}

}  // namespace sparloom::detail
