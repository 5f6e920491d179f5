#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom {
namespace detail {

template <Scalar T>
struct setup_state;

template <class V>
class exchange;

}  // namespace detail

/// The entries of one row, by sorted local column. Borrowed from their matrix.
template <Scalar T>
struct sparse_row {
  std::span<const local_index> columns;
  std::span<const T> values;

  [[nodiscard]] std::size_t size() const { return columns.size(); }
};

template <Scalar T>
class subdomain;

/// The form of a matrix that preconditioners are built from, like hypre's ParCSR: each rank has its
/// own rows. Local columns number the entries of x that the rank owns, and then its ghosts.
///
/// It is a handle: copies share the entries, which never change. Matrices made from it keep its
/// transport, storage and schedule. Functions are local, throw nothing and borrow nothing unless
/// they say so; the collective ones throw `error` if memory runs out.
template <Scalar T>
class setup_matrix {
 public:
  using value_type = T;

  /// A copy of the rows of `a`, which it also keeps as its `matrix()`. Collective.
  setup_matrix(const basic_matrix<T>& a);  // NOLINT(google-explicit-constructor): the same matrix

  /// Another matrix on the same team, from each rank's `rows`.
  /// Collective. Throws `error` for rows that `matrix` would refuse.
  [[nodiscard]] setup_matrix with_rows(const csr_rows<T>& rows) const;

  /// These three are borrowed from the matrix.
  [[nodiscard]] const any_team& team() const;
  [[nodiscard]] const ownership& row_owners() const;
  [[nodiscard]] const ownership& column_owners() const;

  [[nodiscard]] global_index rows() const { return row_owners().size(); }
  [[nodiscard]] global_index cols() const { return column_owners().size(); }
  [[nodiscard]] local_index local_rows() const { return row_owners().count(team().rank()); }
  [[nodiscard]] local_index local_cols() const { return column_owners().count(team().rank()); }
  [[nodiscard]] entry_index local_nnz() const { return offsets_[local_rows()]; }

  /// The sorted global numbers of the local columns from `local_cols()` on. Borrowed.
  [[nodiscard]] std::span<const global_index> ghosts() const;
  [[nodiscard]] global_index global_column(local_index j) const;

  [[nodiscard]] sparse_row<T> row(local_index i) const {
    const auto length = static_cast<std::size_t>(offsets_[i + 1] - offsets_[i]);
    return {{columns_ + offsets_[i], length}, {values_ + offsets_[i], length}};
  }

  /// aᵢᵢ and Σⱼ|aᵢⱼ| of this rank's rows. Borrowed. The first call may throw `std::bad_alloc`.
  [[nodiscard]] std::span<const T> diagonal() const;
  [[nodiscard]] std::span<const real_t<T>> l1_norms() const;

  /// `width` values for each local column, given those of the owned ones.
  /// Collective. Throws `error` for a wrong length.
  template <std::ranges::contiguous_range R, class V = std::ranges::range_value_t<R>>
  requires std::is_trivially_copyable_v<V>
  [[nodiscard]] std::vector<V> with_ghosts(const R& owned, int width = 1) const {
    return detail::agree(team(), [&] {
      std::vector<V> all(std::ranges::size(owned) + ghosts().size() * std::max(width, 0));
      std::ranges::copy(owned, all.begin());
      fetch(std::as_writable_bytes(std::span(all)), sizeof(V), width);
      return all;
    });
  }

  /// The rows and the owned columns that each rank lists by sorted local number. They stay on their
  /// ranks. Collective. Throws `error` for a list that is unsorted or out of range.
  [[nodiscard]] setup_matrix submatrix(std::span<const local_index> rows,
                                       std::span<const local_index> cols) const;

  /// diag(left) A diag(right), given this rank's entries of each. A factor that is empty on all
  /// ranks is the identity. Collective. Throws `error` for a wrong length.
  [[nodiscard]] setup_matrix scaled(std::span<const T> left, std::span<const T> right) const;

  /// Aᴴ. Collective.
  [[nodiscard]] setup_matrix adjoint() const;

  /// A + factor · B, A B, Pᴴ A P and R A P. Entries that cancel stay as explicit zeros.
  /// Collective. They throw `error` unless the sizes and the owners fit.
  [[nodiscard]] setup_matrix plus(const setup_matrix& b, T factor = 1) const;
  [[nodiscard]] setup_matrix times(const setup_matrix& b) const;
  [[nodiscard]] setup_matrix galerkin(const setup_matrix& p) const;
  [[nodiscard]] setup_matrix rap(const setup_matrix& r, const setup_matrix& p) const;

  /// This rank's diagonal block, widened by so many layers of neighbouring rows.
  /// Collective. Throws `error` unless x and y have the same owners and `layers` is 0 or more.
  [[nodiscard]] subdomain<T> with_overlap(int layers) const;

  /// The same entries, stored for products. Collective; the first call converts them.
  [[nodiscard]] basic_matrix<T> matrix() const;

  /// A copy of this rank's rows, with global columns. May throw `std::bad_alloc`.
  [[nodiscard]] csr_rows<T> to_rows() const;

  /// For the library's own use.
  explicit setup_matrix(std::shared_ptr<detail::setup_state<T>> state);
  friend detail::setup_state<T>& state_of(const setup_matrix& a) { return *a.state_; }
  friend bool is_shared(const setup_matrix& a) { return a.state_.use_count() > 1; }

 private:
  void fetch(std::span<std::byte> all, std::size_t element_size, int width) const;

  std::shared_ptr<detail::setup_state<T>> state_;
  const entry_index* offsets_;
  const local_index* columns_;
  const T* values_;
};

/// One rank's overlapping subdomain in a Schwarz method: its own rows, then the overlap's.
template <Scalar T>
class subdomain {
 public:
  /// A restricted to those rows and columns, on a team of this rank and its threads. Local.
  [[nodiscard]] const setup_matrix<T>& matrix() const { return matrix_; }

  /// The sorted global numbers of the overlap's rows. Local; borrowed from the subdomain.
  [[nodiscard]] std::span<const global_index> overlap() const { return overlap_; }

  /// The overlap's entries of a vector, given this rank's own. They are borrowed until the next
  /// call. Collective among neighbours; it checks nothing and never allocates.
  [[nodiscard]] std::span<const T> fetch_overlap(std::span<const T> owned) const;

 private:
  friend setup_matrix<T>;

  subdomain(setup_matrix<T> matrix, std::vector<global_index> overlap,
            std::shared_ptr<detail::exchange<T>> halo)
      : matrix_(std::move(matrix)), overlap_(std::move(overlap)), halo_(std::move(halo)) {}

  setup_matrix<T> matrix_;
  std::vector<global_index> overlap_;
  std::shared_ptr<detail::exchange<T>> halo_;
};

}  // namespace sparloom
