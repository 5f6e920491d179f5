#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/defaults/node_order.hpp>
#include <sparloom/amg/detail/redistribution/redistributed.hpp>
#include <sparloom/amg/detail/scaling/equilibration.hpp>
#include <sparloom/amg/detail/scaling/locality.hpp>
#include <sparloom/amg/detail/scaling/smooth_vector.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/composed.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

template <Scalar T>
std::vector<T> conjugated(std::vector<T> v) {
  std::ranges::transform(v, v.begin(), conjugate<T>);
  return v;
}

/// Π R M L Πᵀ. The `order` of Π, or both diagonals, may be empty.
template <Scalar T>
class scaled_and_renumbered final : public operator_state<T> {
 public:
  /// Local.
  scaled_and_renumbered(any_operator<T> m, buffer<local_index> order, std::vector<T> left,
                        std::vector<T> right, bool scales)
      : operator_state<T>(m.team(), m.local_rows()),
        m_(std::move(m)),
        order_(std::move(order)),
        left_(std::move(left)),
        right_(std::move(right)),
        scales_(scales),
        kernels_(this->rows, this->team.threads()),
        b_(this->rows),
        x_(order_.size()) {
    this->traits = m_.traits();
  }

  void apply(const T* r, T* z, double norm) override {
    const local_index* const from = order_.data();
    T* const b = b_.data();
    T* const x = order_.empty() ? z : x_.data();
    if (!order_.empty()) kernels_.loops.for_each([=](entry_index i) { b[i] = r[from[i]]; });
    const auto scale = [&](const std::vector<T>& by, const T* in, T* out) {
      if (!by.empty()) kernels_.times_diagonal(by.data(), in, out);
    };
    scale(left_, order_.empty() ? r : b, b);
    apply_nested(*state_of(m_), b, x, scales_ ? 0 : norm);
    scale(right_, x, x);
    if (!order_.empty()) kernels_.loops.for_each([=](entry_index i) { z[from[i]] = x[i]; });
  }

  any_operator<T> adjoint() override {
    const any_operator<T> inner = m_.adjoint();
    return any_operator<T>(std::make_shared<scaled_and_renumbered>(
        inner, order_, conjugated(right_), conjugated(left_), scales_));
  }

 private:
  any_operator<T> m_;
  buffer<local_index> order_;
  std::vector<T> left_;
  std::vector<T> right_;
  bool scales_;  // on any rank
  vector_kernels<T> kernels_;
  buffer<T> b_;
  buffer<T> x_;
};

/// AMG sets up on B = Qᵀ L Πᵀ A Π R Q, where L and R are diagonal, Π renumbers within the ranks and
/// Q by nodes or across the ranks. Most matrices need none of them. Every function is collective.
template <Scalar T>
struct change_of_basis {
  bool scales = false;
  std::vector<T> left{};
  std::vector<T> right{};
  std::optional<setup_matrix<T>> q{};
  std::optional<buffer<local_index>> order{};
  std::shared_ptr<const redistribution> moves{};  ///< in place of `q`, and only for `double`

  [[nodiscard]] setup_matrix<T> of(setup_matrix<T> a) const {
    if (order) a = detail::renumbered(a, *order);
    if (scales) a = a.scaled(left, right);
    if constexpr (std::is_same_v<T, double>) {
      if (moves) return moves->moved(a);
    }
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
    if constexpr (std::is_same_v<T, double>) {
      using state = std::shared_ptr<operator_state<T>>;
      if (moves) inner = any_operator<T>(state(std::make_shared<redistributed<T>>(inner, moves)));
    }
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

  /// Collective. For a coloured hierarchy, which orders each rank's rows by itself.
  void bring_neighbours_together() {
    if constexpr (std::is_same_v<T, double>) {
      const double share = basis.q ? 0 : matrix_analysis(b).scattered_share();
      if (share == 0 || !(basis.moves = redistribution::of(b, share))) return;
      b = basis.moves->moved(b);
      notes.emplace_back(
          "The numbering scatters neighbours over the ranks, so AMG has moved rows.");
    }
  }

  /// Collective. B ← diag(v)ᴴ B diag(v).
  void scale_by(const std::vector<T>& v) {
    const std::vector<T> left = conjugated(v);
    const std::optional<double> asymmetry = state_of(b).analysed.asymmetry;
    b = b.scaled(left, v);
    state_of(b).analysed.asymmetry = asymmetry;
    basis.scale_by(left, v);
  }

  /// Local.
  void adopt(std::optional<rescaling<T>> found, const char* note) {
    if (!found) return;
    b = std::move(found->b);
    basis.scale_by(found->left, found->right);
    notes.emplace_back(note);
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
  const bool is_given = dimensions + modes > 0;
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
  if (const int mode = is_given ? first_rough_mode(p.b, p.unknowns.modes) : -1; mode >= 0) {
    p.notes.push_back(
        text("A is far from annihilating ",
             modes > 0 ? "near-nullspace vector " : "the coordinates' rigid-body mode ", mode,
             " (counted from 0); check that ", modes > 0 ? "it is" : "they are",
             " in the order of the unknowns."));
  }
  return is_given;
}

/// Collective. `rescales` is false where the caller's own coarsening expects the caller's matrix.
template <Scalar T>
prepared_matrix<T> prepare_matrix(setup_matrix<T> a, const amg_options& options, bool rescales) {
  prepared_matrix<T> p{std::move(a)};
  if (rescales) {
    p.adopt(symmetrised(p.b),
            "Rescaling the rows makes the matrix symmetric, and AMG has set up on that.");
  }
  const bool has_modes = prepare_nodes(p, options);
  if (!rescales || p.basis.q) return p;
  const matrix_analysis analysis(p.b);
  if (const bool convective = analysis.convective(); convective || p.unknowns.modes.cols > 1) {
    if (has_modes || (!convective && analysis.rows().smooth_constant())) return p;
    p.adopt(equilibrated(p.b, convective),
            "Scaling by the diagonal balances the matrix, and AMG has set up on that.");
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
