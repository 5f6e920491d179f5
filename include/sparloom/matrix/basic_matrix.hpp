#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/comm/traffic.hpp>
#include <sparloom/core/operator.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/partitioner.hpp>

namespace sparloom {
namespace detail {

template <Scalar T>
class engine;
template <Scalar T>
struct local_matrix;

}  // namespace detail

/// What every `matrix` can do, whatever its policies; take this in functions that accept any.
///
/// It is a handle: copies share the entries, which only `refill` changes. They and preconditioners
/// share a workspace too, so one matrix serves one call at a time. Functions are local, throw
/// nothing and borrow nothing unless they say so. Destruction never communicates.
template <Scalar T>
class basic_matrix {
 public:
  using value_type = T;

  [[nodiscard]] global_index rows() const { return row_owners().size(); }
  [[nodiscard]] global_index cols() const { return column_owners().size(); }
  /// Stored entries on all ranks, explicit zeros included.
  [[nodiscard]] entry_index nnz() const;

  /// How many entries of y = A x this rank owns.
  [[nodiscard]] local_index local_rows() const { return row_owners().count(team().rank()); }
  /// How many entries of x this rank owns.
  [[nodiscard]] local_index local_cols() const { return column_owners().count(team().rank()); }
  /// The entries that the partitioner gave to this rank.
  [[nodiscard]] entry_index local_nnz() const;
  [[nodiscard]] process_grid grid() const;

  /// These three are borrowed from the matrix.
  [[nodiscard]] const any_team& team() const;
  [[nodiscard]] const ownership& row_owners() const;
  [[nodiscard]] const ownership& column_owners() const;

  /// This rank's part of a vector like y, filled with `value`.
  [[nodiscard]] std::vector<T> make_vector(T value = T{}) const {
    return std::vector<T>(local_rows(), value);
  }

  /// y = A x. Collective. Throws `error` if a length is wrong or the vectors overlap.
  void apply(std::span<const T> x, std::span<T> y) const;

  /// y = A x. Collective, but only neighbours wait for each other.
  void apply(std::span<const T> x, std::span<T> y, unchecked_t tag) const;

  /// y = Aᵀ x. Collective; throws like `apply`. It multiplies by `adjoint()`.
  void apply_transpose(std::span<const T> x, std::span<T> y) const;

  /// y = Aᴴ x. Collective; throws like `apply`. It multiplies by `adjoint()`.
  void apply_adjoint(std::span<const T> x, std::span<T> y) const { adjoint().apply(x, y); }

  /// Takes new values, in the order of the arrays that the matrix was built from with `refillable`.
  /// Preconditioners keep the values that they have until their own `update`.
  ///
  /// Collective. Throws `error`, and changes nothing, if the matrix is not refillable, if the count
  /// is wrong or if a value is not finite.
  void refill(std::span<const T> values) const;

  /// Whether it was built with `refillable`.
  [[nodiscard]] bool refillable() const;

  /// How often it has been refilled.
  [[nodiscard]] std::int64_t refills() const;

  /// A copy of the rows that this rank owns. Collective; throws `error` if memory runs out.
  [[nodiscard]] csr_rows<T> to_rows() const;

  /// The messages of one `apply`. Collective; throws `error` if memory runs out.
  [[nodiscard]] sparloom::traffic traffic() const;

  /// The scalars that this rank sends to each rank in one `apply`.
  [[nodiscard]] std::vector<std::int64_t> words_sent() const;

  /// Aᵀ, with each entry left on its rank. Collective; throws `error` if memory runs out.
  [[nodiscard]] basic_matrix transposed() const;

  /// Aᴴ, likewise. The first call makes it, and the matrix keeps it until its next `refill`.
  [[nodiscard]] basic_matrix adjoint() const;

  /// Starts timing the phases of A x from zero, or stops.
  void time_phases(bool on = true) const;

  /// What this rank has spent on A x while the timing was on, in solvers too.
  [[nodiscard]] sparloom::phase_times phase_times() const;

  /// For the library's own use.
  explicit basic_matrix(detail::engine<T>&& built,
                        std::function<void(detail::engine<T>&, std::span<const T>)> refiller = {});
  friend detail::engine<T>& engine_of(const basic_matrix& a) { return a.engine(); }
  friend detail::local_matrix<T> local_rows_of(const basic_matrix& a) { return a.owned_rows(); }

 private:
  struct state;

  [[nodiscard]] detail::engine<T>& engine() const;
  [[nodiscard]] detail::local_matrix<T> owned_rows() const;

  std::shared_ptr<state> state_;
};

}  // namespace sparloom
