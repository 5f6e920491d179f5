#pragma once

// Running a route: packing, unpacking and adding up the values of its slots.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/detail/packing.hpp>
#include <sparloom/comm/detail/route.hpp>

namespace sparloom::detail {

struct untimed {
  void operator()(bool /*transposes*/) const {}
};

struct open_stage {
  std::vector<local_index> from;
  std::vector<local_index> to;
  any_channel channel;
  bool transposes;
  bool crosses_nodes;
};

/// Collective. The stages of `way`, in the order in which they run.
[[gnu::noinline]] inline std::vector<open_stage> opened(const network& net, const route& way,
                                                        direction towards, element_type element) {
  std::vector<open_stage> stages;
  for (std::size_t k = 0; k < way.stages.size(); ++k) {
    const bool forwards = towards == direction::expand;
    const stage& s = way.stages[forwards ? k : way.stages.size() - 1 - k];
    plan moves = forwards ? s.moves : reversed(s.moves);
    any_channel channel = net.open(moves, element);
    stages.push_back({std::move(moves.send.slots), std::move(moves.recv.slots), std::move(channel),
                      s.transposes, s.crosses_nodes});
  }
  return stages;
}

/// A route with open channels, and a pool for the slots that are not owned. Each slot holds
/// `width` values. Opening is collective; `start` and `finish` are too, and never allocate.
/// Between them runs the first stage that crosses nodes, or else the first of all.
template <class V>
class exchange {
 public:
  exchange(const network& net, const route& way, direction towards, std::size_t width = 1)
      : owned_(way.owned),
        width_(width),
        wanted_(way.wanted * width),
        towards_(towards),
        pool_((way.slots - way.owned) * width),
        stages_(opened(net, way, towards, element_type_of<V>(width))) {
    const auto slow = std::ranges::find_if(stages_, &open_stage::crosses_nodes);
    if (slow != stages_.end()) overlapped_ = slow - stages_.begin();
  }

  /// Whether any rank sends anything.
  [[nodiscard]] bool active() const { return !stages_.empty(); }

  /// The ghosts' values: the result of an expand, and the input of a fold.
  [[nodiscard]] V* wanted() { return pool_.data(); }

  /// An expand reads `owned` until it has finished; a fold does not read it.
  /// `before_stage(transposes)` is for timing, here and below.
  template <class BeforeStage = untimed>
  void start(const V* owned = nullptr, const BeforeStage& before_stage = {}) {
    source_ = owned;
    if (towards_ == direction::fold) std::fill(pool_.begin() + wanted_, pool_.end(), V{});
    if (!active()) return;
    for (open_stage& s : std::span(stages_).first(overlapped_)) {
      before_stage(s.transposes);
      send(s);
      receive(s, [](std::size_t, V) {});
    }
    before_stage(stages_[overlapped_].transposes);
    send(stages_[overlapped_]);
  }

  /// Completes an expand.
  template <class BeforeStage = untimed>
  void finish_expand(const BeforeStage& before_stage = {}) {
    complete([](std::size_t, V) {}, before_stage);
  }

  /// Completes a fold, calling `add(index, value)` for each contribution to an owned entry.
  template <class Add, class BeforeStage = untimed>
  void finish_fold(const Add& add, const BeforeStage& before_stage = {}) {
    // The stages that `start` completed have left their contributions in their buffers.
    for (open_stage& s : std::span(stages_).first(overlapped_)) {
      const V* in = incoming<V>(s.channel);
      for_values(s.to, [&](std::size_t k, std::size_t at) {
        if (at < owned_ * width_) add(at, in[k]);
      });
    }
    complete(add, before_stage);
  }

 private:
  /// Calls `f(position in the buffer, index of the value)` for each value of `slots`.
  template <class F>
  void for_values(const std::vector<local_index>& slots, const F& f) const {
    if (width_ == 1) {
      for (std::size_t k = 0; k < slots.size(); ++k) f(k, static_cast<std::size_t>(slots[k]));
      return;
    }
    for (std::size_t k = 0; k < slots.size(); ++k) {
      for (std::size_t w = 0; w < width_; ++w) f(k * width_ + w, slots[k] * width_ + w);
    }
  }

  void send(open_stage& s) {
    V* out = outgoing<V>(s.channel);
    const std::size_t owned = owned_ * width_;
    for_values(s.from, [&](std::size_t k, std::size_t at) {
      out[k] = at < owned ? source_[at] : pool_[at - owned];
    });
    s.channel.start();
  }

  template <class Add>
  void receive(open_stage& s, const Add& add) {
    s.channel.finish();
    const V* in = incoming<V>(s.channel);
    const std::size_t owned = owned_ * width_;
    if (towards_ == direction::expand) {
      return for_values(s.to, [&](std::size_t k, std::size_t at) { pool_[at - owned] = in[k]; });
    }
    if constexpr (requires(V sum) { sum += sum; }) {  // other values can only be expanded
      for_values(s.to, [&](std::size_t k, std::size_t at) {
        if (at < owned) return add(at, in[k]);
        pool_[at - owned] += in[k];
      });
    }
  }

  template <class Add, class BeforeStage>
  void complete(const Add& add, const BeforeStage& before_stage) {
    for (std::size_t k = overlapped_; k < stages_.size(); ++k) {
      before_stage(stages_[k].transposes);
      if (k > overlapped_) send(stages_[k]);
      receive(stages_[k], add);
    }
  }

  std::size_t owned_;
  std::size_t width_;
  std::size_t wanted_;
  direction towards_;
  buffer<V> pool_;
  std::vector<open_stage> stages_;
  std::size_t overlapped_ = 0;
  const V* source_ = nullptr;
};

/// Collective, for setup code. `values` holds `width` values for each owned entry and then for each
/// ghost; this fills in the ghosts'.
template <class V>
void fetch_ghosts(const any_team& team, const route& way, std::span<V> values,
                  std::size_t width = 1) {
  exchange<V> expand(network(team, true), way, direction::expand, width);
  expand.start(values.data());
  expand.finish_expand();
  std::copy_n(expand.wanted(), way.wanted * width, values.begin() + way.owned * width);
}

/// The reverse of `fetch_ghosts`: adds the ghosts' values to those at their owners.
template <class V>
void add_to_owners(const any_team& team, const route& way, std::span<V> values,
                   std::size_t width = 1) {
  exchange<V> fold(network(team, true), way, direction::fold, width);
  std::copy_n(values.begin() + way.owned * width, way.wanted * width, fold.wanted());
  fold.start();
  fold.finish_fold([&](std::size_t at, V value) { values[at] += value; });
}

/// Collective, for setup code. One stage whose slots hold lists: `out` has one for each slot of
/// `from`, and the result one for each slot of `to`. The lengths go first, and then the items.
template <class V>
ragged_array<V> exchange_lists(const any_team& team, const side& from, const side& to,
                               const ragged_array<V>& out) {
  std::vector<std::int64_t> lengths(out.offsets.size());
  std::adjacent_difference(out.offsets.begin(), out.offsets.end(), lengths.begin());
  ragged_array<V> in{std::vector<std::int64_t>(to.size() + 1, 0), {}};
  constexpr element_type length = element_type_of<std::int64_t>();
  transfer_or_throw(
      team, messages_of(from, std::as_bytes(std::span(lengths).subspan(1)), length),
      messages_of(to, std::as_writable_bytes(std::span(in.offsets).subspan(1)), length));
  std::partial_sum(in.offsets.begin(), in.offsets.end(), in.offsets.begin());
  in.items.resize(in.offsets.back());
  constexpr element_type item = element_type_of<V>();
  transfer_or_throw(team, messages_of(from, std::as_bytes(std::span(out.items)), item, out.offsets),
                    messages_of(to, std::as_writable_bytes(std::span(in.items)), item, in.offsets));
  return in;
}

}  // namespace sparloom::detail
