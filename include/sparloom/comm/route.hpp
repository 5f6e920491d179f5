#pragma once

// A route brings vector entries from their owners to the ranks that want them, in stages.
//
// It is built backwards. Each wish hops towards the owner of its entry, and wishes for the same
// entry that meet on a rank travel on as one. Run forwards, the route therefore sends no value
// twice along the same way; run in reverse, it adds partial sums wherever they meet. Direct
// messages, recursive doubling and halving, and node-aware exchange differ only in their hops.

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/comm/plan.hpp>

namespace sparloom::detail {

struct hop {
  /// Where a wish goes from `here`, given the `owner` of its entry. It may stay.
  std::function<int(int here, int owner)> next;
  std::optional<int> group{};  ///< this rank's group, if the stage is an allgather
  bool transposes = false;     ///< whether the stage is BBA's transpose
};

inline hop to_owner() {
  return {[](int /*here*/, int owner) { return owner; }};
}

struct stage {
  plan moves;
  bool transposes;
};

/// Slots number a rank's owned entries, then the `wanted` ones, then those that only pass through.
struct route {
  local_index owned = 0;
  local_index wanted = 0;
  local_index slots = 0;
  std::vector<stage> stages{};  ///< the same number on every rank
};

struct wish {
  global_index entry;
  int owner;
  local_index slot;
};

template <class V, class SlotOf>
side side_of(const parcels<V>& grouped, const SlotOf& slot_of) {
  narrow<local_index>(grouped.items.size(), "the number of values in one exchange");
  side s;
  for (int rank = 0; rank + 1 < std::ssize(grouped.offsets); ++rank) {
    if (grouped.of(rank).empty()) continue;
    s.peers.push_back(rank);
    s.offsets.push_back(static_cast<local_index>(grouped.offsets[rank + 1]));
  }
  for (const V& item : grouped.items) s.slots.push_back(slot_of(item));
  return s;
}

/// One rank's share of building a route. It does not communicate: for each hop, `depart` says
/// what to send, and `arrive` takes what came.
class route_builder {
 public:
  /// This rank owns the `owned` entries from `first` on. The slots of `wishes` are set here.
  route_builder(int rank, global_index first, local_index owned, std::vector<wish> wishes)
      : rank_(rank), first_(first), waiting_(std::move(wishes)) {
    built_.owned = built_.slots = owned;
    for (wish& w : waiting_) w.slot = new_slot();
    built_.wanted = built_.slots - owned;
    std::ranges::sort(waiting_, {}, &wish::entry);
  }

  parcels<wish> depart(const hop& way, int ranks) {
    const auto next = [&](const wish& w) { return way.next(rank_, w.owner); };
    const auto leaving = std::stable_partition(waiting_.begin(), waiting_.end(),
                                               [&](const wish& w) { return next(w) == rank_; });
    auto out = addressed<wish>(ranks, {leaving, waiting_.end()}, next);
    waiting_.erase(leaving, waiting_.end());
    const shape form = way.group ? shape::allgather : shape::sparse;
    const side recv = side_of(out, [](const wish& w) { return w.slot; });
    built_.stages.insert(built_.stages.begin(),
                         {plan{{}, recv, form, way.group.value_or(0)}, way.transposes});
    return out;
  }

  void arrive(const parcels<wish>& in) {
    constexpr local_index none = -1;
    for (const wish& w : in.items) {
      if (w.owner != rank_) waiting_.push_back({w.entry, w.owner, none});
    }
    std::ranges::stable_sort(waiting_, {}, &wish::entry);
    const auto same = [](const wish& a, const wish& b) { return a.entry == b.entry; };
    waiting_.erase(std::unique(waiting_.begin(), waiting_.end(), same), waiting_.end());
    for (wish& w : waiting_) {
      if (w.slot == none) w.slot = new_slot();
    }
    built_.stages.front().moves.send = side_of(in, [&](const wish& w) {
      if (w.owner == rank_) return static_cast<local_index>(w.entry - first_);
      return std::ranges::lower_bound(waiting_, w.entry, {}, &wish::entry)->slot;
    });
  }

  /// Forgets the latest hop, after one in which no rank sent anything.
  void drop_stage() { built_.stages.erase(built_.stages.begin()); }

  route finish() && { return std::move(built_); }

 private:
  local_index new_slot() {
    built_.slots = narrow<local_index>(entry_index{built_.slots} + 1, "the size of a rank's halo");
    return built_.slots - 1;
  }

  int rank_;
  global_index first_;
  std::vector<wish> waiting_;  // by entry
  route built_;
};

/// Collective. The route that grants `builder`'s wishes by way of `hops`, the last of which must
/// lead to the owner.
inline route make_route(const any_team& team, route_builder builder, std::span<const hop> hops) {
  for (const hop& way : hops) {
    const auto out = builder.depart(way, team.size());
    if (on_any_rank(team, !out.items.empty())) {
      builder.arrive(deliver(team, out));
    } else {
      builder.drop_stage();
    }
  }
  return std::move(builder).finish();
}

}  // namespace sparloom::detail
