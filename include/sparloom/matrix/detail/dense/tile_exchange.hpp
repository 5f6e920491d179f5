#pragma once

#include <algorithm>
#include <cstddef>

#include <sparloom/comm/detail/packing.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom::detail {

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
        first_column_(split_point(width, count, column_)),
        padded_((width - 1) / count + 1),
        first_row_(owners.begin(net.team.rank() - column_)),
        own_(owners.count(net.team.rank()) * static_cast<std::size_t>(padded_), T{}),
        channel_(open(net, owners, count, towards)),
        slices_(towards == direction::expand ? incoming<T>(channel_) : outgoing<T>(channel_)) {
    const int rank = net.team.rank();
    const global_index after = owners.end(rank) - first_row_;
    columns_.add(0, 0, split_point(width, count, column_ + 1) - first_column_);
    own_rows_.add(owners.begin(rank) - first_row_, 0, owners.count(rank));
    other_rows_.add(0, 0, owners.begin(rank) - first_row_);
    other_rows_.add(after, after, owners.end(rank - column_ + count - 1) - owners.end(rank));
    if (towards == direction::expand) std::ranges::fill(channel_.send_buffer(), std::byte{});
  }

  [[nodiscard]] local_index padded_width() const { return padded_; }
  [[nodiscard]] global_index first_row() const { return first_row_; }
  [[nodiscard]] global_index rows() const { return own_rows_.size + other_rows_.size; }
  [[nodiscard]] local_index first_column() const { return first_column_; }
  [[nodiscard]] local_index cols() const { return static_cast<local_index>(columns_.size); }

  [[nodiscard]] T* slice(int c) {
    if (c == column_) return own_.data();
    return slices_ + (c < column_ ? c : c - 1) * own_.size();
  }

  /// Collective.
  void scatter(const T* values) {
    const strided<const T> tile{values, cols(), &run::source};
    copy_selected<T>(columns_, other_rows_, tile, {outgoing<T>(channel_), padded_, &run::packed},
                     threads_);
    channel_.start();
    copy_selected<T>(columns_, own_rows_, tile, {own_.data(), padded_, &run::packed}, threads_);
    channel_.finish();
  }

  /// Collective.
  void gather(T* values) {
    const strided<T> tile{values, cols(), &run::source};
    channel_.start();
    copy_selected<T>(columns_, own_rows_, {own_.data(), padded_, &run::packed}, tile, threads_);
    channel_.finish();
    copy_selected<T>(columns_, other_rows_, {incoming<T>(channel_), padded_, &run::packed}, tile,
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
  local_index first_column_;
  local_index padded_;
  global_index first_row_;
  buffer<T> own_;
  any_channel channel_;
  T* slices_;
  selection columns_;
  selection own_rows_;
  selection other_rows_;
};

}  // namespace sparloom::detail
