#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/detail/dirichlet.hpp>
#include <sparloom/automatic/detail/profile.hpp>
#include <sparloom/matrix/scattering.hpp>
#include <sparloom/solve/nullspace.hpp>

namespace sparloom::detail {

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
  [[nodiscard]] system_facts<T> facts() const {
    return {.whole = a,
            .eliminated = dirichlet.eliminated(),
            .row_norms = row_norms_,
            .field_count = fields_.count,
            .fields = fields_.of_rows};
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
    row_norms_.emplace(all.l1_norms().begin(), all.l1_norms().end());
  }

  bool finds_nullspace_;
  error_fields fields_;
  std::optional<buffer<real_t<T>>> row_norms_;
  std::optional<setup_matrix<T>> first_rows_;  // those that were analysed, until AMG takes them
};

}  // namespace sparloom::detail
