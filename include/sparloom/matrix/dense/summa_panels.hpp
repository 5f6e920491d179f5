#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/comm/exchange.hpp>
#include <sparloom/core/blas.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/matrix/dense/summa_steps.hpp>

namespace sparloom::detail {

/// Some indices of one dimension, with their places in the holder's array, in a message and in the
/// panel.
struct selection {
  struct places {
    global_index array;
    global_index message;
    global_index panel;
    global_index length;
  };

  void add(global_index array, global_index panel, global_index length) {
    if (!runs.empty() && runs.back().array + runs.back().length == array &&
        runs.back().panel + runs.back().length == panel) {
      runs.back().length += length;
    } else {
      runs.push_back({array, size, panel, length});
    }
    size += length;
  }

  std::vector<places> runs;
  global_index size = 0;
};

enum class operand { left, right };

/// Brings one operand's panels to this rank. A panel is stored the way round that the operand is.
template <Scalar T>
class panel_stream {
 public:
  /// Collective. `c` is the result's layout, and `first` the runs of the first step.
  panel_stream(const network& net, cyclic_view<const T> a, op form, operand which,
               const cyclic_layout& c, const std::vector<index_run>& first)
      : a_(a),
        form_(form),
        inner_is_columns_((which == operand::left) == (form == op::none)),
        inner_(inner_is_columns_ ? a.layout.cols : a.layout.rows),
        threads_(net.team.threads()) {
    const cyclic_axis& held = inner_is_columns_ ? a.layout.rows : a.layout.cols;
    const cyclic_axis& needed = which == operand::left ? c.rows : c.cols;
    const auto coordinate = [&](int rank, bool column) {
      return column ? rank % c.cols.ranks : rank / c.cols.ranks;
    };
    const auto line_of = [&](int rank) { return coordinate(rank, which == operand::right); };
    const auto tile_between = [&](int sender, int receiver) {
      return tile{coordinate(sender, inner_is_columns_),
                  common(held, coordinate(sender, !inner_is_columns_), needed, line_of(receiver))};
    };

    const int rank = net.team.rank();
    chosen_.runs.reserve(first.capacity());
    own_ = tile_between(rank, rank);
    outer_size_ = needed.count(line_of(rank));
    plan moves{{}, {}, form == op::none ? shape::allgather : shape::sparse, line_of(rank)};
    for (int peer = 0; peer < net.team.size(); ++peer) {
      if (peer == rank) continue;
      enlist(peer, tile_between(rank, peer), first, moves.send, sent_);
      enlist(peer, tile_between(peer, rank), first, moves.recv, received_);
    }
    panel_.resize(outer_size_ * width_of(first));
    if (on_any_rank(net.team, !sent_.empty()))
      channel_.emplace(net.open(moves, element_type_of<T>()));
  }

  /// Whether any rank sends anything.
  [[nodiscard]] bool active() const { return channel_.has_value(); }

  /// Collective. Starts to broadcast this rank's share of a step. The last panel stays valid.
  void start(const std::vector<index_run>& step) {
    if (!channel_) return;
    T* out = reinterpret_cast<T*>(channel_->send_buffer().data());
    const selection& inner = select(step, own_.inner_holder);
    for (const tile& t : sent_) {
      copy(t.outer, inner, a_.values.data(), a_.stride, &places::array, out + t.offset,
           rows_of(t.outer.size, inner.size), &places::message);
    }
    channel_->start();
  }

  /// Collective. Waits for the step that was started, and returns its panel.
  factor<T> finish(const std::vector<index_run>& step) {
    const selection& mine = select(step, own_.inner_holder);
    if (!channel_ && mine.runs.size() == 1 && own_.outer.runs.size() == 1) {
      const global_index first = mine.runs.front().array * (inner_is_columns_ ? a_.stride : 1);
      return {a_.values.data() + first, static_cast<int>(a_.stride), form_};
    }
    const global_index stride = rows_of(outer_size_, width_of(step));
    copy(own_.outer, mine, a_.values.data(), a_.stride, &places::array, panel_.data(), stride,
         &places::panel);
    if (channel_) channel_->finish();
    for (const tile& t : received_) {
      const T* in = reinterpret_cast<const T*>(channel_->receive_buffer().data());
      const selection& inner = select(step, t.inner_holder);
      copy(t.outer, inner, in + t.offset, rows_of(t.outer.size, inner.size), &places::message,
           panel_.data(), stride, &places::panel);
    }
    return {panel_.data(), static_cast<int>(stride), form_};
  }

  /// What is left of `panel` without its first `skipped` outer indices.
  [[nodiscard]] factor<T> from(factor<T> panel, global_index skipped) const {
    panel.data += skipped * (inner_is_columns_ ? 1 : panel.stride);
    return panel;
  }

 private:
  using places = selection::places;

  /// What one rank gives another in each step.
  struct tile {
    int inner_holder = 0;
    selection outer;
    global_index offset = 0;  ///< in the channel's buffer
  };

  /// The outer indices that `holder` has and `user` needs. Both axes have the same blocks.
  static selection common(const cyclic_axis& held, int holder, const cyclic_axis& needed,
                          int user) {
    selection both;
    for (global_index at = 0; at < needed.count(user); at += needed.block) {
      const global_index i = needed.global(user, at);
      if (held.holder(i) == holder)
        both.add(held.local(i), at, std::min(held.block, held.size - i));
    }
    return both;
  }

  /// Borrowed until the next call. It never allocates, since steps do not vote.
  const selection& select(const std::vector<index_run>& step, int holder) {
    chosen_.runs.clear();
    chosen_.size = 0;
    global_index at = 0;
    for (const auto [first, length] : step) {
      if (inner_.holder(first) == holder) chosen_.add(inner_.local(first), at, length);
      at += length;
    }
    return chosen_;
  }

  void enlist(int peer, tile t, const std::vector<index_run>& first, side& s,
              std::vector<tile>& tiles) {
    const global_index size = t.outer.size * select(first, t.inner_holder).size;
    if (size == 0) return;
    t.offset = s.size();
    s.peers.push_back(peer);
    s.offsets.push_back(narrow<local_index>(t.offset + size, "the size of a panel"));
    tiles.push_back(std::move(t));
  }

  [[nodiscard]] global_index rows_of(global_index outer, global_index inner) const {
    return inner_is_columns_ ? outer : inner;
  }

  /// Copies the selected entries between two column-major arrays.
  void copy(const selection& outer, const selection& inner, const T* in, global_index in_stride,
            global_index places::*in_place, T* out, global_index out_stride,
            global_index places::*out_place) const {
    const selection& rows = inner_is_columns_ ? outer : inner;
    const selection& cols = inner_is_columns_ ? inner : outer;
    const int threads = threads_for(rows.size * cols.size / 16, threads_);
    on_threads(threads, [&](int t) {
      for (const places& c : cols.runs) {
        const global_index end = split_point(c.length, threads, t + 1);
        for (global_index j = split_point(c.length, threads, t); j < end; ++j) {
          for (const places& r : rows.runs) {
            std::copy_n(in + (c.*in_place + j) * in_stride + r.*in_place, r.length,
                        out + (c.*out_place + j) * out_stride + r.*out_place);
          }
        }
      }
    });
  }

  cyclic_view<const T> a_;
  op form_;
  bool inner_is_columns_;
  cyclic_axis inner_;
  int threads_;
  global_index outer_size_ = 0;
  selection chosen_;
  tile own_;
  std::vector<tile> sent_;
  std::vector<tile> received_;
  buffer<T> panel_;
  std::optional<any_channel> channel_;
};

}  // namespace sparloom::detail
