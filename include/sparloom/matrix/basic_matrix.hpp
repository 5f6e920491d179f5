#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/operator.hpp>
#include <sparloom/matrix/assembly/localise.hpp>
#include <sparloom/matrix/spgemm/sparse_product.hpp>
#include <sparloom/matrix/spmv/engine.hpp>

namespace sparloom {

/// What every `matrix` can do, whatever its policies; take this in functions that accept any.
///
/// It is a handle: copies share the entries, which never change, and so do preconditioners. They
/// share a workspace too, so one matrix serves one call at a time. Functions are local, throw
/// nothing and borrow nothing unless they say so. Destruction never communicates.
template <Scalar T>
class basic_matrix {
 public:
  using value_type = T;

  [[nodiscard]] global_index rows() const { return row_owners().size(); }
  [[nodiscard]] global_index cols() const { return column_owners().size(); }
  /// Stored entries on all ranks, explicit zeros included.
  [[nodiscard]] entry_index nnz() const { return engine().nnz(); }

  /// How many entries of y = A x this rank owns.
  [[nodiscard]] local_index local_rows() const { return engine().rows().owned(); }
  /// How many entries of x this rank owns.
  [[nodiscard]] local_index local_cols() const { return engine().cols().owned(); }
  /// The entries that the partitioner gave to this rank.
  [[nodiscard]] entry_index local_nnz() const { return engine().local_nnz(); }
  [[nodiscard]] process_grid grid() const { return engine().grid(); }

  /// These three are borrowed from the matrix.
  [[nodiscard]] const any_team& team() const { return engine().team(); }
  [[nodiscard]] const ownership& row_owners() const { return engine().rows().owners; }
  [[nodiscard]] const ownership& column_owners() const { return engine().cols().owners; }

  /// This rank's part of a vector like y, filled with `value`.
  [[nodiscard]] std::vector<T> make_vector(T value = T{}) const {
    return std::vector<T>(local_rows(), value);
  }

  /// y = A x. Collective. Throws `error` if a length is wrong or the vectors overlap.
  void apply(std::span<const T> x, std::span<T> y) const {
    detail::agree(
        team(), [&] { detail::check_product<T>(x, local_cols(), y, local_rows(), team().rank()); });
    apply(x, y, unchecked);
  }

  /// y = A x. Collective, but only neighbours wait for each other.
  void apply(std::span<const T> x, std::span<T> y, unchecked_t /*tag*/) const {
    engine().multiply(x.data(), y.data());
  }

  /// y = Aᵀ x. Collective; throws like `apply`. The first call stores a transposed copy.
  void apply_transpose(std::span<const T> x, std::span<T> y) const {
    prepare_transpose(x, y).multiply(x.data(), y.data());
  }

  /// y = Aᴴ x. Collective; throws like `apply`. It shares the copy of `apply_transpose`.
  void apply_adjoint(std::span<const T> x, std::span<T> y) const {
    auto& transpose = prepare_transpose(x, y);
    if constexpr (detail::is_complex<T>) {
      std::ranges::transform(x, state_->conjugated.begin(), detail::conjugate<T>);
      transpose.multiply(state_->conjugated.data(), y.data());
      std::ranges::transform(y, y.begin(), detail::conjugate<T>);
    } else {
      transpose.multiply(x.data(), y.data());
    }
  }

  /// A copy of the rows that this rank owns. Collective; throws `error` if memory runs out.
  [[nodiscard]] csr_rows<T> to_rows() const {
    return detail::agree(team(),
                         [&] { return globalised(local_rows_of(*this), team().threads()); });
  }

  /// The messages of one `apply`. Collective; throws `error` if memory runs out.
  [[nodiscard]] sparloom::traffic traffic() const {
    return detail::agree(team(), [&] { return engine().count_traffic(); });
  }

  /// Starts timing the phases of A x from zero, or stops.
  void time_phases(bool on = true) const { engine().set_timing(on); }

  /// What this rank has spent on A x while the timing was on, in solvers too.
  [[nodiscard]] sparloom::phase_times phase_times() const { return engine().times(); }

  /// For the library's own use.
  explicit basic_matrix(detail::engine<T>&& built)
      : state_(std::make_shared<state>(std::move(built))) {}
  friend detail::engine<T>& engine_of(const basic_matrix& a) { return a.engine(); }
  friend detail::local_matrix<T> local_rows_of(const basic_matrix& a) {
    return detail::row_distributed(a.engine().net(), a.engine().to_block());
  }

 private:
  struct state {
    explicit state(detail::engine<T>&& built) : forward(std::move(built)) {}
    detail::engine<T> forward;
    std::unique_ptr<detail::engine<T>> transpose;
    std::vector<T> conjugated;
  };

  [[nodiscard]] detail::engine<T>& engine() const { return state_->forward; }

  [[nodiscard]] detail::engine<T>& prepare_transpose(std::span<const T> x, std::span<T> y) const {
    auto made = detail::agree(team(), [&] {
      detail::check_product<T>(x, local_rows(), y, local_cols(), team().rank());
      if constexpr (detail::is_complex<T>) state_->conjugated.resize(x.size());
      return state_->transpose ? nullptr
                               : std::make_unique<detail::engine<T>>(engine().make_transpose());
    });
    if (made) state_->transpose = std::move(made);
    return *state_->transpose;
  }

  std::shared_ptr<state> state_;
};

}  // namespace sparloom
