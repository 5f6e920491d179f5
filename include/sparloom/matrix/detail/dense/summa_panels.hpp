#pragma once

// The steps of SUMMA, and their panels.
//
// A product may run through its inner dimension in any order. Each step here takes the same
// fraction of the inner indices of every grid row and column, so all ranks broadcast their share of
// a panel at once, and one plan serves every step. The blocks of the layout do not limit a panel's
// width.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/detail/packing.hpp>
#include <sparloom/core/blas.hpp>
#include <sparloom/matrix/detail/dense/grid_layout.hpp>

namespace sparloom::detail {

/// Consecutive global indices with one holder.
struct index_run {
  global_index first;
  global_index length;
};

inline global_index width_of(const std::vector<index_run>& step) {
  global_index width = 0;
  for (const index_run& run : step) width += run.length;
  return width;
}

/// Which inner indices each step takes.
class summa_steps {
 public:
  /// Steps of about `width` indices. Those of one holder of `inner` have one holder in each
  /// operand.
  summa_steps(grid_axis inner, global_index width) : inner_(std::move(inner)) {
    for (int holder = 0; holder < inner_.holders(); ++holder) {
      const global_index cycle = inner_.count_per_period(holder);
      global_index share = std::max<global_index>(width * cycle / inner_.period(), 1);
      if (share > cycle) share -= share % cycle;
      shares_.push_back(share);
      count_ = std::max(count_, (inner_.count(holder) + share - 1) / share);
      share = std::min(share, inner_.count(holder));
      most_runs_ += std::min(share, (share / cycle + 2) * inner_.runs_per_period(holder));
    }
  }

  [[nodiscard]] global_index count() const { return count_; }

  /// Sets `runs` to those of a step, sorted. No step has more indices on any holder than the first.
  /// Only the first call with these `runs` allocates.
  void list(global_index step, std::vector<index_run>& runs) const {
    runs.clear();
    runs.reserve(most_runs_);
    for (int holder = 0; holder < inner_.holders(); ++holder) {
      const global_index end = std::min((step + 1) * shares_[holder], inner_.count(holder));
      for (global_index at = step * shares_[holder]; at < end; at += runs.back().length) {
        const global_index first = inner_.global(holder, at);
        runs.push_back({first, std::min(end - at, inner_.rest_of_run(first))});
      }
    }
    std::ranges::sort(runs, {}, &index_run::first);
  }

 private:
  grid_axis inner_;
  std::vector<global_index> shares_;  // of a step, by holder
  global_index count_ = 0;
  global_index most_runs_ = 0;
};

enum class operand { left, right };

/// Brings one operand's panels to this rank. A transposed operand has transposed panels.
template <Scalar T>
class panel_stream {
 public:
  /// Collective. `c` is the result's layout, and `first` the runs of the first step.
  panel_stream(const network& net, const grid_view<const T>& a, op form, operand which,
               const grid_layout& c, const std::vector<index_run>& first)
      : array_{a.values, a.stride, &run::source},
        form_(form),
        inner_is_columns_((which == operand::left) == (form == op::none)),
        inner_(inner_is_columns_ ? a.layout.cols : a.layout.rows),
        threads_(net.team.threads()) {
    const grid_axis& held = inner_is_columns_ ? a.layout.rows : a.layout.cols;
    const grid_axis& needed = which == operand::left ? c.rows : c.cols;
    const auto coordinate = [&](int rank, bool column) {
      return column ? rank % c.cols.holders() : rank / c.cols.holders();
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
    const bool along_lines = form == op::none && held == needed;
    plan moves{{}, {}, along_lines ? shape::allgather : shape::sparse, line_of(rank)};
    for (int peer = 0; peer < net.team.size(); ++peer) {
      if (peer == rank) continue;
      add_peer(peer, tile_between(rank, peer), first, moves.send, sent_);
      add_peer(peer, tile_between(peer, rank), first, moves.recv, received_);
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
    T* out = outgoing<T>(*channel_);
    const selection& inner = select(step, own_.inner_holder);
    for (const tile& t : sent_) {
      copy(t.outer, inner, array_,
           {out + t.offset, rows_of(t.outer.size, inner.size), &run::packed});
    }
    channel_->start();
  }

  /// Collective. Waits for the step that was started, and returns its panel.
  factor<T> finish(const std::vector<index_run>& step) {
    const selection& mine = select(step, own_.inner_holder);
    if (!channel_ && mine.runs.size() == 1 && own_.outer.runs.size() == 1) {
      const global_index first = mine.runs.front().source * (inner_is_columns_ ? array_.stride : 1);
      return {array_.data + first, static_cast<int>(array_.stride), form_};
    }
    const strided<T> panel{panel_.data(), rows_of(outer_size_, width_of(step)), &run::target};
    copy(own_.outer, mine, array_, panel);
    if (channel_) channel_->finish();
    for (const tile& t : received_) {
      const T* in = incoming<T>(*channel_);
      const selection& inner = select(step, t.inner_holder);
      copy(t.outer, inner, {in + t.offset, rows_of(t.outer.size, inner.size), &run::packed}, panel);
    }
    return {panel.data, static_cast<int>(panel.stride), form_};
  }

  /// What is left of `panel` without its first `skipped` outer indices.
  [[nodiscard]] factor<T> from(factor<T> panel, global_index skipped) const {
    panel.data += skipped * (inner_is_columns_ ? 1 : panel.stride);
    return panel;
  }

 private:
  using run = selection::run;

  /// What one rank gives another in each step.
  struct tile {
    int inner_holder = 0;
    selection outer;
    global_index offset = 0;  ///< in the channel's buffer
  };

  /// The outer indices that `holder` has and `user` needs.
  static selection common(const grid_axis& held, int holder, const grid_axis& needed, int user) {
    selection both;
    for (global_index at = 0, end = needed.count(user); at < end;) {
      const global_index i = needed.global(user, at);
      const global_index length = std::min(held.rest_of_run(i), needed.rest_of_run(i));
      if (held.holder(i) == holder) both.add(held.local(i), at, length);
      at += length;
    }
    return both;
  }

  /// Borrowed until the next call. It never allocates, since the steps do not synchronise errors.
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

  void add_peer(int peer, tile t, const std::vector<index_run>& first, side& s,
                std::vector<tile>& tiles) {
    const global_index size = t.outer.size * select(first, t.inner_holder).size;
    if (size == 0) return;
    t.offset = s.size();
    append_segment(s, peer, size, "the size of a panel");
    tiles.push_back(std::move(t));
  }

  [[nodiscard]] global_index rows_of(global_index outer, global_index inner) const {
    return inner_is_columns_ ? outer : inner;
  }

  void copy(const selection& outer, const selection& inner, strided<const T> in,
            strided<T> out) const {
    copy_selected(inner_is_columns_ ? outer : inner, inner_is_columns_ ? inner : outer, in, out,
                  threads_);
  }

  strided<const T> array_;
  op form_;
  bool inner_is_columns_;
  grid_axis inner_;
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
