#pragma once

// A sparse matrix times a dense one that is distributed by its columns too.

#include <cstddef>
#include <span>

#include <sparloom/matrix/detail/dense/tile_exchange.hpp>
#include <sparloom/matrix/spmm.hpp>

namespace sparloom {

/// The rows and columns of a dense matrix that one rank has, one row after another.
struct dense_tile {
  global_index first_row = 0;
  global_index rows = 0;
  local_index first_column = 0;
  local_index cols = 0;

  /// The number of values.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rows * cols); }
};

/// Y = A X for dense X and Y, fully distributed: the ranks in a row of a grid pool the rows that
/// they would own of a vector, and share out the columns. The grid need not be that of A.
///
/// The columns of each grid column go through the product in turn. On C grid columns, the workspace
/// for ghost rows and partial sums is therefore 1/C of that of `spmm`, and A is read C times.
template <Scalar T>
class grid_spmm {
 public:
  /// For X and Y of `width` columns. It keeps the partitioner, transport and schedule of `a`, and a
  /// copy of its entries. Collective; throws `error` for a bad width or grid. Borrows nothing.
  grid_spmm(const basic_matrix<T>& a, local_index width, process_grid grid)
      : grid_spmm(detail::agree(a.team(), [&] {
          detail::check_width(a.team(), width, "the number of dense columns");
          const int slices = detail::fitted(grid, a.team().size()).cols;
          detail::require_same(a.team(), slices, "the columns of the process grid");
          return grid_spmm(engine_of(a), width, slices);
        })) {}

  /// This rank's parts of X and of Y. Local.
  [[nodiscard]] dense_tile input_tile() const { return tile_of(x_); }
  [[nodiscard]] dense_tile output_tile() const { return tile_of(y_); }

  /// Collective. Throws `error` if a length is wrong.
  void apply(std::span<const T> x, std::span<T> y) {
    detail::agree(team_, [&] {
      detail::check_length(x.size(), input_tile().size(), "the dense input", team_.rank());
      detail::check_length(y.size(), output_tile().size(), "the dense output", team_.rank());
    });
    x_.scatter(x.data());
    for (int c = 0; c < slices_; ++c) engine_.multiply(x_.slice(c), y_.slice(c));
    y_.gather(y.data());
  }

 private:
  grid_spmm(const detail::engine<T>& a, local_index width, int slices)
      : team_(a.team()),
        slices_(slices),
        x_(a.net(), a.cols().owners, slices, width, detail::direction::expand),
        y_(a.net(), a.rows().owners, slices, width, detail::direction::fold),
        engine_(detail::wide_engine(a, x_.padded_width())) {}

  static dense_tile tile_of(const detail::tile_exchange<T>& tiles) {
    return {tiles.first_row(), tiles.rows(), tiles.first_column(), tiles.cols()};
  }

  any_team team_;
  int slices_;
  detail::tile_exchange<T> x_;
  detail::tile_exchange<T> y_;
  detail::engine<T> engine_;
};

}  // namespace sparloom
