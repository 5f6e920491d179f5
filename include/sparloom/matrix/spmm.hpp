#pragma once

// A sparse matrix times a dense one whose rows are distributed like vectors.

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/storage/dense.hpp>
#include <sparloom/storage/detail/kernels/wide_csr.hpp>

namespace sparloom {
namespace detail {

inline void check_dense(std::size_t length, local_index rows, std::ptrdiff_t width,
                        std::string_view name, int rank) {
  if (std::cmp_not_equal(length, rows * width)) {
    fail(name, " has ", length, " values on rank ", rank, ", which owns ", rows, " rows of ",
         width);
  }
}

/// Collective. An engine for `width` vectors, with the transport and the schedule of `like`. It
/// does not know its placement, so it serves for products alone.
template <Scalar T>
engine<T> wide_engine(const engine<T>& like, const local_matrix<T>& a, product_routes routes,
                      local_index width) {
  const diag_offd<T> split(a, like.team().threads());
  return {like.net(), widened(like.format(), width), split, {}, std::move(routes)};
}

/// Collective. The same with the entries and the routes of `a`.
template <Scalar T>
engine<T> wide_engine(const engine<T>& a, local_index width) {
  return wide_engine(a, a.to_block(), a.routes(), width);
}

/// Collective. Y = A X, once the arrays are found good.
template <Scalar T>
void multiply_checked(engine<T>& a, std::span<const T> x, std::span<T> y) {
  agree(a.team(), [&, rank = a.team().rank()] {
    check_dense(x.size(), a.cols().owned(), a.format().width, "the dense input", rank);
    check_dense(y.size(), a.rows().owned(), a.format().width, "the dense output", rank);
    check_distinct<T>(x, y, "the dense input and output", rank);
  });
  a.multiply(x.data(), y.data());
}

}  // namespace detail

/// Y = A X for dense X and Y, partially distributed: a rank has the rows of X and Y whose
/// entries it would own if they were vectors, one row after another.
template <Scalar T>
class spmm {
 public:
  /// For X and Y of `width` columns. It keeps the partitioner, transport and schedule of `a`, and a
  /// copy of its entries. Collective; throws `error` for a bad width. Borrows nothing.
  spmm(const basic_matrix<T>& a, local_index width)
      : engine_(detail::agree(a.team(), [&] {
          detail::check_width(a.team(), width, "the number of dense columns");
          return detail::wide_engine(engine_of(a), width);
        })) {}

  /// Collective. Throws `error` if a length is wrong or the arrays overlap.
  void apply(std::span<const T> x, std::span<T> y) { detail::multiply_checked(engine_, x, y); }

 private:
  detail::engine<T> engine_;
};

/// This rank's rows of A X, for one use; `spmm` keeps the setup for many.
///
/// Collective. Throws `error` if the shapes do not match. Borrows nothing.
template <Scalar T>
dense_rows<T> product(const basic_matrix<T>& a, const dense_rows<T>& x) {
  return detail::agree(a.team(), [&] {
    spmm<T> times(a, x.cols);
    dense_rows<T> y{x.cols, std::vector<T>(a.local_rows() * global_index{x.cols})};
    times.apply(x.values, y.values);
    return y;
  });
}

}  // namespace sparloom
