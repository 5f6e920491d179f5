#pragma once

// Eigen's sparse matrices and vectors in this library, and this library's AMG in Eigen's solvers.
// It needs Eigen 3.4 or later, and no MPI.

#include <Eigen/SparseCore>

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/matrix/matrix.hpp>

namespace sparloom {

/// A sparse matrix, view or expression of Eigen.
template <class M>
concept EigenSparse =
    Scalar<typename M::Scalar> && std::same_as<typename M::StorageKind, Eigen::Sparse>;

/// An Eigen vector, map or segment whose entries lie next to each other.
template <class V>
concept EigenVector = Scalar<typename V::Scalar> && bool(V::IsVectorAtCompileTime) &&
                      int(V::InnerStrideAtCompileTime) == 1;

/// The rows of `a`, in either storage order and compressed or not. On several ranks, each gives its
/// own rows of the matrix with all the columns. Give a stored triangle as its `selfadjointView`.
///
/// Local. Throws nothing of its own; `matrix` checks the values. Borrows nothing.
template <EigenSparse M, Scalar T = typename M::Scalar>
csr_rows<T> from_eigen(const M& a) {
  Eigen::SparseMatrix<T, Eigen::RowMajor, typename M::StorageIndex> by_rows;
  by_rows = a;
  by_rows.makeCompressed();
  return {by_rows.cols(),
          {by_rows.outerIndexPtr(), by_rows.outerIndexPtr() + by_rows.rows() + 1},
          {by_rows.innerIndexPtr(), by_rows.innerIndexPtr() + by_rows.nonZeros()},
          {by_rows.valuePtr(), by_rows.valuePtr() + by_rows.nonZeros()}};
}

/// The entries of `v` as a vector of this library. Local; throws nothing; borrows them.
template <class V>
requires EigenVector<std::remove_cvref_t<V>>
auto span_of(V&& v) { return std::span(v.data(), static_cast<std::size_t>(v.size())); }

/// `amg` as the preconditioner of Eigen's iterative solvers, on the threads of a `self`. `UpLo` is
/// the part of the matrix that is read: give `Eigen::Lower` or `Eigen::Upper` if only that triangle
/// is stored.
///
/// Its members are local and borrow nothing. They throw `error` as `matrix` and `amg` do, since
/// Eigen's `info()` has no room for a cause.
template <Scalar T, int UpLo = Eigen::Lower | Eigen::Upper>
class eigen_amg {
 public:
  using vector_type = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  // NOLINTBEGIN(readability-identifier-naming): Eigen calls it by this name
  /// Forgets the hierarchy.
  template <EigenSparse M>
  eigen_amg& analyzePattern(const M& /*a*/) {
    cycle_.reset();
    return *this;
  }
  // NOLINTEND(readability-identifier-naming)

  /// Builds the hierarchy, or if there is one, takes new values on its pattern by `amg::update`.
  template <EigenSparse M>
  eigen_amg& factorize(const M& a) {
    const ibee<T, automatic, schedule::contiguous> whole(self{}, rows_in(a));
    if (cycle_) {
      cycle_->update(whole);
    } else {
      cycle_.emplace(whole, options);
    }
    return *this;
  }

  /// Builds the hierarchy anew.
  template <EigenSparse M>
  eigen_amg& compute(const M& a) {
    return analyzePattern(a).factorize(a);
  }

  /// One cycle on the residual `r`.
  [[nodiscard]] vector_type solve(const Eigen::Ref<const vector_type>& r) const {
    if (!cycle_) detail::fail("eigen_amg has no matrix: call compute or factorize first");
    vector_type z(r.size());
    cycle_->apply(span_of(r), span_of(z));
    return z;
  }

  [[nodiscard]] static Eigen::ComputationInfo info() { return Eigen::Success; }

  amg_options options;  ///< read when a hierarchy is built

 private:
  template <class M>
  static csr_rows<T> rows_in(const M& a) {
    if constexpr (UpLo == (Eigen::Lower | Eigen::Upper)) {
      return from_eigen(a);
    } else {
      if (a.rows() != a.cols())
        detail::fail("a ", a.rows(), " x ", a.cols(), " matrix has no triangle to mirror");
      return from_eigen(a.template selfadjointView<UpLo>());
    }
  }

  std::optional<amg<T>> cycle_;
};

}  // namespace sparloom
