#pragma once

// A sparse matrix times a dense one whose rows are distributed like vectors.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/storage/dense.hpp>
#include <sparloom/storage/kernels/dense_kernels.hpp>

namespace sparloom {
namespace detail {

inline void check_dense(std::size_t length, local_index rows, std::ptrdiff_t width,
                        std::string_view name, int rank) {
  if (std::cmp_not_equal(length, rows * width)) {
    fail(name, " has ", length, " values on rank ", rank, ", which owns ", rows, " rows of ",
         width);
  }
}

/// Runs `body(rows)` on each thread's share of `a`, whose entries each stand for `width` values.
template <Scalar T, class Body>
void on_shares(const local_csr<T>& a, std::ptrdiff_t width, int threads, const Body& body) {
  threads = threads_for((a.offsets.back() + a.rows()) * (width / 4 + 1), threads);
  on_threads(threads, [&](int t) { body(balanced_range(a.offsets, threads, t)); });
}

/// Y = fold(A_local · expand(X)), along the routes of a matrix's own product, `width` times wider.
template <Scalar T>
class dense_engine {
 public:
  /// Collective. The rows and columns of `block` are the slots of the two routes.
  dense_engine(const network& net, local_csr<T> block, const route& rows, const route& cols,
               local_index width)
      : entries(std::move(block)),
        threads_(net.team.threads()),
        rows_(rows.owned),
        cols_(cols.owned),
        width_(width),
        expand_(net, cols, direction::expand, width),
        fold_(net, rows, direction::fold, width) {}

  /// Collective.
  dense_engine(engine<T>& a, local_index width)
      : dense_engine(a.net(), a.to_block().entries, a.row_route(), a.column_route(), width) {}

  /// Collective, and free of allocation.
  void multiply(const T* x, T* y) {
    expand_.start(x);
    expand_.finish_expand();
    on_shares(entries, width_, threads_, [&](row_range share) {
      multiply_dense<T>(entries, share, {x, cols_, expand_.wanted(), width_},
                        {y, rows_, fold_.wanted(), width_});
    });
    fold_.start();
    fold_.finish_fold([y](std::size_t at, T sum) { y[at] += sum; });
  }

  /// Local. The checks of `multiply`.
  void check(std::span<const T> x, std::span<const T> y, int rank) const {
    check_dense(x.size(), cols_, width_, "the dense input", rank);
    check_dense(y.size(), rows_, width_, "the dense output", rank);
    check_distinct(x, y, "the dense input and output", rank);
  }

  local_csr<T> entries;  ///< whose values may change between products

 private:
  int threads_;
  local_index rows_;
  local_index cols_;
  std::ptrdiff_t width_;
  exchange<T> expand_;
  exchange<T> fold_;
};

}  // namespace detail

/// Y = A X for dense X and Y, partially distributed: a rank has the whole rows of X and Y whose
/// entries it would own if they were vectors, one row after another.
template <Scalar T>
class spmm {
 public:
  /// For X and Y of `width` columns. It keeps the partitioner and the transport of `a`, and a copy
  /// of its entries. Collective; throws `error` for a bad width. Borrows nothing.
  spmm(const basic_matrix<T>& a, local_index width)
      : team_(a.team()), engine_(detail::agree(team_, [&] {
          detail::check_width(team_, width, "the number of dense columns");
          return detail::dense_engine<T>(engine_of(a), width);
        })) {}

  /// Collective. Throws `error` if a length is wrong or the arrays overlap.
  void apply(std::span<const T> x, std::span<T> y) {
    detail::agree(team_, [&] { engine_.check(x, y, team_.rank()); });
    engine_.multiply(x.data(), y.data());
  }

 private:
  any_team team_;
  detail::dense_engine<T> engine_;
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
