#pragma once

// A sparse matrix times a dense one that is distributed by its columns too.

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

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

namespace detail {

/// Moves a dense matrix between tiles and slices, within each row of a grid. Slice c has the
/// columns of the tiles in grid column c, padded to the widest, and the rows that this rank owns.
template <Scalar T>
class dense_slices {
 public:
  /// Collective. An expand goes from tiles to slices, and a fold goes back.
  dense_slices(const network& net, const ownership& owners, int count, local_index width,
               direction towards)
      : owners_(owners),
        rank_(net.team.rank()),
        first_(rank_ - rank_ % count),
        count_(count),
        width_(width),
        padded_((width - 1) / count + 1),
        own_(owners.count(rank_) * padded_),
        channel_(open(net, towards)),
        slices_(towards == direction::expand ? channel_.receive_buffer() : channel_.send_buffer()),
        pieces_(towards == direction::expand ? channel_.send_buffer() : channel_.receive_buffer()) {
    std::ranges::fill(pieces_, std::byte{});
    std::ranges::fill(own_, T{});
  }

  [[nodiscard]] local_index padded_width() const { return static_cast<local_index>(padded_); }

  [[nodiscard]] dense_tile tile() const {
    const local_index first_column = split_point(width_, count_, rank_ - first_);
    return {owners_.begin(first_), owners_.end(first_ + count_ - 1) - owners_.begin(first_),
            first_column, split_point(width_, count_, rank_ - first_ + 1) - first_column};
  }

  [[nodiscard]] T* slice(int c) {
    if (first_ + c == rank_) return own_.data();
    return reinterpret_cast<T*>(slices_.data()) + (first_ + c < rank_ ? c : c - 1) * own_.size();
  }

  /// Collective.
  void scatter(const T* values) {
    const std::ptrdiff_t cols = tile().cols;
    for_rows([&](global_index i, T* row) { std::copy_n(values + i * cols, cols, row); });
    channel_.start();
    channel_.finish();
  }

  /// Collective.
  void gather(T* values) {
    channel_.start();
    channel_.finish();
    const std::ptrdiff_t cols = tile().cols;
    for_rows([&](global_index i, const T* row) { std::copy_n(row, cols, values + i * cols); });
  }

 private:
  any_channel open(const network& net, direction towards) const {
    plan out;
    const auto add = [](side& s, int peer, local_index rows) {
      if (rows == 0) return;
      s.peers.push_back(peer);
      s.offsets.push_back(narrow<local_index>(global_index{s.size()} + rows, "a tile's height"));
    };
    for (int peer = first_; peer < first_ + count_; ++peer) {
      if (peer == rank_) continue;
      add(out.send, peer, owners_.count(peer));
      add(out.recv, peer, owners_.count(rank_));
    }
    return net.open(towards == direction::expand ? out : reversed(out), {padded_ * sizeof(T), 0});
  }

  /// Calls `f(i, where it travels)` for each row of the tile.
  template <class F>
  void for_rows(const F& f) {
    T* next = reinterpret_cast<T*>(pieces_.data());
    global_index i = 0;
    for (int peer = first_; peer < first_ + count_; ++peer) {
      const std::size_t rows = owners_.count(peer);
      T* piece = peer == rank_ ? own_.data() : std::exchange(next, next + rows * padded_);
      for (std::size_t r = 0; r < rows; ++r) f(i++, piece + r * padded_);
    }
  }

  ownership owners_;
  int rank_;
  int first_;  // rank of this grid row
  int count_;
  local_index width_;
  std::size_t padded_;
  buffer<T> own_;
  any_channel channel_;
  std::span<std::byte> slices_;  // the other slices
  std::span<std::byte> pieces_;  // the tile's rows that other ranks own
};

}  // namespace detail

/// Y = A X for dense X and Y, fully distributed: the ranks in a row of a grid pool the rows that
/// they would own of a vector, and share out the columns. The grid need not be that of A.
///
/// The columns of each grid column go through the product in turn. On C grid columns, the workspace
/// for ghost rows and partial sums is therefore 1/C of that of `spmm`, and A is read C times.
template <Scalar T>
class grid_spmm {
 public:
  /// For X and Y of `width` columns. It keeps the partitioner and the transport of `a`, and a copy
  /// of its entries. Collective; throws `error` for a bad width or grid. Borrows nothing.
  grid_spmm(const basic_matrix<T>& a, local_index width, process_grid grid)
      : grid_spmm(detail::agree(a.team(), [&] {
          detail::check_width(a.team(), width, "the number of dense columns");
          const int slices = detail::fitted(grid, a.team().size()).cols;
          detail::require_same(a.team(), slices, "the columns of the process grid");
          return grid_spmm(engine_of(a), width, slices);
        })) {}

  /// This rank's parts of X and of Y. Local.
  [[nodiscard]] dense_tile input_tile() const { return x_.tile(); }
  [[nodiscard]] dense_tile output_tile() const { return y_.tile(); }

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
  grid_spmm(detail::engine<T>& a, local_index width, int slices)
      : team_(a.team()),
        slices_(slices),
        x_(a.net(), a.cols().owners, slices, width, detail::direction::expand),
        y_(a.net(), a.rows().owners, slices, width, detail::direction::fold),
        engine_(a, x_.padded_width()) {}

  any_team team_;
  int slices_;
  detail::dense_slices<T> x_;
  detail::dense_slices<T> y_;
  detail::dense_engine<T> engine_;
};

}  // namespace sparloom
