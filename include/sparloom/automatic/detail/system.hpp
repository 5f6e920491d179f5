#pragma once

// From a matrix and the caller's options to the plain data that a plan is made from.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/automatic/detail/dirichlet.hpp>
#include <sparloom/automatic/detail/plan.hpp>
#include <sparloom/automatic/solve.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/core/detail/option_field.hpp>
#include <sparloom/matrix/scattering.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/nullspace.hpp>

namespace sparloom::detail {

/// Collective. The sum, over the rows of field 0, of the square of their entries in field 1.
template <Scalar T>
double schur_terms(const setup_matrix<T>& a, const std::vector<int>& fields) {
  const std::vector<int> all = a.with_ghosts(fields);
  double terms = 0;
  for (local_index i = 0; i < std::ssize(fields); ++i) {
    if (fields[i] == 0)
      terms += std::pow(
          std::ranges::count_if(a.row(i).columns, [&](local_index j) { return all[j] == 1; }), 2);
  }
  return sum_all(a.team(), terms);
}

/// The fields in each of which the error of x is judged.
struct error_fields {
  int count = 1;
  std::vector<int> of_rows{};
};

/// Collective. The caller's fields, if they are one number from 0 to 63 for each row; whoever
/// builds on them says what is wrong with others.
inline error_fields given_fields(const any_team& team, local_index rows,
                                 const std::vector<int>& given) {
  constexpr int most = pc::field_split<double>::most_fields;
  const bool fit = std::ssize(given) == rows &&
                   std::ranges::all_of(given, [](int f) { return 0 <= f && f < most; });
  const auto last = max_all(team, !fit ? most : rows == 0 ? 0 : std::ranges::max(given));
  return last == 0 || last == most ? error_fields{}
                                   : error_fields{static_cast<int>(last) + 1, given};
}

/// Collective. Those of a saddle point. A few multipliers are often zero, and count with the rest.
inline error_fields primal_and_dual(const any_team& team, std::vector<int> found) {
  constexpr int few = 64;
  for (int& f : found) f = std::min(f, 1);
  return sum_all(team, std::ranges::count(found, 1)) > few ? error_fields{2, std::move(found)}
                                                           : error_fields{};
}

/// Collective. It sets the `fields` too.
template <Scalar T>
matrix_profile profile_of(const setup_matrix<T>& a, const setup_context<T>& context,
                          error_fields& fields) {
  const matrix_analysis analysis(a);
  const diagonal_counts diagonal = analysis.diagonal();
  matrix_profile p{.rows = static_cast<double>(a.rows()),
                   .nnz = static_cast<double>(state_of(a).nnz())};
  p.cores = static_cast<double>(sum_all(a.team(), a.team().threads()));
  p.has_fields =
      on_any_rank(a.team(), std::ranges::any_of(context.fields, [](int f) { return f != 0; }));
  if (p.has_fields) fields = given_fields(a.team(), a.local_rows(), context.fields);
  if (fields.count > 1 && !on_any_rank(a.team(), !context.nodes.empty())) {
    std::vector<std::int64_t> sizes(fields.count);
    for (const int f : fields.of_rows) ++sizes[f];
    sum_each(a.team(), sizes);
    std::erase(sizes, 0);
    p.unlike_fields = std::ranges::max(sizes) > 2 * std::ranges::min(sizes);
  }
  p.zero_diagonal = diagonal.zero > 0;
  p.weak_diagonal = p.zero_diagonal || 50 * diagonal.weak > a.rows();
  p.mixed_signs = diagonal.positive > 0 && diagonal.negative > 0;
  p.asymmetry = p.zero_diagonal ? asymmetry(a) : analysis.asymmetry();
  p.hermitian = p.asymmetry < nearly_hermitian<T>;
  p.convective = p.asymmetry >= mild_asymmetry;
  p.triangular = !p.hermitian && analysis.triangular();
  // A definite matrix whose unknowns have unlike units has a weak diagonal too.
  const bool constrained = p.zero_diagonal || p.mixed_signs ||
                           (p.weak_diagonal && (!p.hermitian || analysis.tiny_pivots()));
  if (auto found = constrained ? saddle_point_fields(a) : std::nullopt) {
    p.saddle_point = true;
    p.schur_terms = schur_terms(a, *found);
    if (!p.has_fields) fields = primal_and_dual(a.team(), std::move(*found));
  }
  if (p.zero_diagonal) return p;
  p.symmetrisable = !p.hermitian && !p.triangular && !p.weak_diagonal && analysis.symmetrisable();
  p.noisy = p.convective && !p.symmetrisable && analysis.noisy_laplacian();
  p.wave = analysis.wave();
  p.complex = is_complex<T>;
  if (!p.hermitian) p.radius = analysis.radius();
  p.expander = p.hermitian && analysis.expander();
  p.block_size = analysis.block_size();
  p.penalties = p.hermitian && p.block_size > 1 && analysis.penalties().largest > 0;
  p.curl_like = p.hermitian && p.block_size == 1 && analysis.curl_like();
  return p;
}

/// Local. Whether any option but those that describe the problem or the machine differs from its
/// default.
inline bool is_tuned(amg_options options) {
  amg_options usual{.block_size = options.block_size, .agglomerate = options.agglomerate};
  return !std::ranges::equal(fields_of(options), fields_of(usual), {}, &option_field::value,
                             &option_field::value);
}

/// Collective.
template <Scalar T>
resources resources_of(const any_team& team, const matrix_profile& a,
                       const solver_options<T>& given) {
  constexpr double bytes_of_an_entry = 4 * (sizeof(T) + sizeof(local_index));  // with workspace
  const std::array modes{&given.context.coordinates, &given.context.near_nullspace,
                         &given.amg.coordinates, &given.amg.near_nullspace};
  const auto is_given = [](const dense_rows<double>* table) { return !table->values.empty(); };
  return {.method = given.method,
          .given_preconditioner = static_cast<bool>(given.preconditioner),
          .tuned_amg = !given.preconditioner && !a.zero_diagonal && is_tuned(given.amg),
          .has_modes = on_any_rank(team, std::ranges::any_of(modes, is_given)),
          .has_gradient = given.context.gradient.has_value(),
          .direct_allowed = given.direct,
          .direct_present = !on_any_rank(team, !has_direct_solver<T>(team)),
          .copies = team_memory(team) / team.size() / (bytes_of_an_entry * (a.nnz + 1))};
}

/// A matrix, and what its analysis has found. Every function is collective unless it says
/// otherwise.
template <Scalar T>
class analysed_system {
 public:
  analysed_system(const basic_matrix<T>& stored, const solver_options<T>& given)
      : a(stored), dirichlet(stored), finds_nullspace_(given.find_nullspace) {
    setup_matrix<T> all(stored);
    check_square_owners(all, "solve");
    scattered = find_scattering(all);
    take_values(all);
    first_rows_ = dirichlet.reduced(std::move(all), true);
    profile = profile_of(*first_rows_, given.context, fields_);
  }

  /// Takes `stored` as the matrix. One that had no nullspace and no Dirichlet rows to speak of is
  /// not searched for them: if it has any now, the solve is slow and starts over.
  void replace(const basic_matrix<T>& stored) {
    a = stored;
    forget_rows();
    row_norms_.reset();
    if (nullspace.dimension() > 0 || dirichlet.matter()) {
      take_values(stored);
    } else {
      dirichlet = dirichlet_rows<T>(stored);
    }
  }

  /// The reduced matrix; see `dirichlet_rows::reduced`. AMG gets the only handle.
  [[nodiscard]] setup_matrix<T> rows(bool for_amg) {
    if (first_rows_ && !for_amg && dirichlet.count() == 0) return *first_rows_;
    if (auto first = std::exchange(first_rows_, std::nullopt); first && for_amg) return *first;
    return dirichlet.reduced(a, for_amg);
  }

  /// These three are local, and what they return borrows from the system.
  void forget_rows() { first_rows_.reset(); }
  /// The rows' norms if Dirichlet rows make them unlike each other, and otherwise none.
  [[nodiscard]] std::span<const real_t<T>> uneven_norms() const {
    return row_norms_ && dirichlet.matter() ? std::span(*row_norms_) : std::span<real_t<T>>{};
  }
  [[nodiscard]] system_facts<T> facts(transposition trans) const {
    system_facts<T> known{.eliminated = dirichlet.eliminated(),
                          .field_count = fields_.count,
                          .fields = fields_.of_rows};
    if (trans != transposition::none) return known;
    known.whole = a;
    known.row_norms = row_norms_;
    return known;
  }

  basic_matrix<T> a;
  dirichlet_rows<T> dirichlet;
  any_nullspace nullspace;
  matrix_profile profile;
  std::optional<scattering> scattered;

 private:
  void take_values(const setup_matrix<T>& all) {
    if (finds_nullspace_) nullspace = find_nullspace(all);
    dirichlet = dirichlet_rows<T>(a, all);
    row_norms_ = converted<real_t<T>>(state_of(all).norms().l1_norm, 1, a.team().threads());
  }

  bool finds_nullspace_;
  error_fields fields_;
  std::optional<buffer<real_t<T>>> row_norms_;
  std::optional<setup_matrix<T>> first_rows_;  // those that were analysed, until AMG takes them
};

}  // namespace sparloom::detail
