#pragma once

// A sparse matrix times a dense one that is distributed by its columns too.

#include <algorithm>
#include <cstddef>
#include <span>

#include <sparloom/comm/detail/packing.hpp>
#include <sparloom/matrix/spmm.hpp>
#include <sparloom/partition/ownership.hpp>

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

/// An all-to-all within each row of a process grid, between the tiles of a row-major matrix and its
/// slices. Slice c has the rows that this rank owns and the columns of grid column c, padded to the
/// widest tile. The slices of the other ranks are used in place, in the channel's buffer.
template <Scalar T>
class tile_exchange {
 public:
  /// Collective. The grid has `count` columns. An expand goes from tiles to slices, a fold back.
  tile_exchange(const network& net, const ownership& owners, int count, local_index width,
                direction towards)
      : threads_(net.team.threads()),
        column_(net.team.rank() % count),
        padded_((width - 1) / count + 1),
        own_(owners.count(net.team.rank()) * static_cast<std::size_t>(padded_), T{}),
        channel_(open(net, owners, count, towards)),
        slices_(towards == direction::expand ? incoming<T>(channel_) : outgoing<T>(channel_)) {
    const int rank = net.team.rank();
    const global_index first = owners.begin(rank - column_);
    const global_index end = owners.end(rank - column_ + count - 1);
    const local_index left = split_point(width, count, column_);
    tile_ = {first, end - first, left, split_point(width, count, column_ + 1) - left};
    const global_index after = owners.end(rank) - first;
    columns_.add(0, 0, tile_.cols);
    own_rows_.add(owners.begin(rank) - first, 0, owners.count(rank));
    other_rows_.add(0, 0, owners.begin(rank) - first);
    other_rows_.add(after, after, end - owners.end(rank));
    if (towards == direction::expand) std::ranges::fill(channel_.send_buffer(), std::byte{});
  }

  [[nodiscard]] local_index padded_width() const { return padded_; }
  [[nodiscard]] dense_tile tile() const { return tile_; }

  [[nodiscard]] T* slice(int c) {
    if (c == column_) return own_.data();
    return slices_ + (c < column_ ? c : c - 1) * own_.size();
  }

  /// Collective.
  void scatter(const T* values) {
    const strided<const T> whole{values, tile_.cols, &run::source};
    copy_selected<T>(columns_, other_rows_, whole, {outgoing<T>(channel_), padded_, &run::packed},
                     threads_);
    channel_.start();
    copy_selected<T>(columns_, own_rows_, whole, {own_.data(), padded_, &run::packed}, threads_);
    channel_.finish();
  }

  /// Collective.
  void gather(T* values) {
    const strided<T> whole{values, tile_.cols, &run::source};
    channel_.start();
    copy_selected<T>(columns_, own_rows_, {own_.data(), padded_, &run::packed}, whole, threads_);
    channel_.finish();
    copy_selected<T>(columns_, other_rows_, {incoming<T>(channel_), padded_, &run::packed}, whole,
                     threads_);
  }

 private:
  using run = selection::run;

  [[nodiscard]] any_channel open(const network& net, const ownership& owners, int count,
                                 direction towards) const {
    const int rank = net.team.rank();
    plan moves;
    for (int peer = rank - column_; peer < rank - column_ + count; ++peer) {
      if (peer == rank) continue;
      append_segment(moves.send, peer, owners.count(peer), "a tile's height");
      append_segment(moves.recv, peer, owners.count(rank), "a tile's height");
    }
    return net.open(towards == direction::expand ? moves : reversed(moves),
                    element_type_of<T>(padded_));
  }

  int threads_;
  int column_;  // of the grid
  local_index padded_;
  dense_tile tile_;
  buffer<T> own_;
  any_channel channel_;
  T* slices_;
  selection columns_;
  selection own_rows_;
  selection other_rows_;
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
  [[nodiscard]] dense_tile input_tile() const { return x_.tile(); }
  [[nodiscard]] dense_tile output_tile() const { return y_.tile(); }

  /// Collective. Throws `error` if a length is wrong.
  void apply(std::span<const T> x, std::span<T> y) {
    detail::agree(engine_.team(), [&, rank = engine_.team().rank()] {
      detail::check_length(x.size(), input_tile().size(), "the dense input", rank);
      detail::check_length(y.size(), output_tile().size(), "the dense output", rank);
    });
    x_.scatter(x.data());
    for (int c = 0; c < slices_; ++c) engine_.multiply(x_.slice(c), y_.slice(c));
    y_.gather(y.data());
  }

 private:
  grid_spmm(const detail::engine<T>& a, local_index width, int slices)
      : slices_(slices),
        x_(a.net(), a.cols().owners, slices, width, detail::direction::expand),
        y_(a.net(), a.rows().owners, slices, width, detail::direction::fold),
        engine_(detail::wide_engine(a, x_.padded_width())) {}

  int slices_;
  detail::tile_exchange<T> x_;
  detail::tile_exchange<T> y_;
  detail::engine<T> engine_;
};

}  // namespace sparloom
