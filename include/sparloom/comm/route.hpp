#pragma once

// A route brings vector entries from their owners to the ranks that want them, in stages.
//
// It is built backwards. Each wish hops towards the owner of its entry, and wishes for the same
// entry that meet on a rank travel on as one. Run forwards, the route therefore sends no value
// twice along the same way; run in reverse, it adds partial sums wherever they meet. Direct
// messages, recursive doubling and halving, and node-aware exchange differ only in their hops.

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/comm/plan.hpp>
#include <sparloom/comm/ranks_at_hand.hpp>

namespace sparloom::detail {

struct hop {
  /// Where a wish goes from `here`, given the `owner` of its entry. It may stay.
  std::function<int(int here, int owner)> next;
  std::vector<int> group_of{};  ///< by rank, if the stage is an allgather
  bool transposes = false;      ///< whether the stage is BBA's transpose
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

enum class direction {
  expand,  ///< from the owners to the ranks that want the entries
  fold     ///< the other way, adding
};

struct wish {
  global_index entry;
  int owner;
  local_index slot;
};

template <class SlotOf>
side side_of(const bundles<wish>& wishes, const SlotOf& slot_of) {
  side s;
  for (const auto& [peer, items] : wishes) {
    s.peers.push_back(peer);
    s.offsets.push_back(
        narrow<local_index>(s.size() + items.size(), "the number of values in one exchange"));
  }
  s.slots.reserve(s.size());
  for (const bundle<wish>& b : wishes) {
    for (const wish& w : b.items) s.slots.push_back(slot_of(w));
  }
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
    if (!std::ranges::is_sorted(waiting_, earlier)) std::ranges::sort(waiting_, earlier);
  }

  bundles<wish> depart(const hop& way) {
    std::map<int, std::vector<wish>> by_next;
    for (auto run = waiting_.begin(); run != waiting_.end();) {
      const auto end =
          std::find_if(run, waiting_.end(), [&](const wish& w) { return w.owner != run->owner; });
      std::vector<wish>& going = by_next[way.next(rank_, run->owner)];
      going.insert(going.end(), run, end);
      run = end;
    }
    waiting_ = std::move(by_next[rank_]);
    by_next.erase(rank_);
    bundles<wish> out;
    for (auto& [peer, items] : by_next) out.push_back({peer, std::move(items)});

    plan moves;  // not in braces, where g++ 12 destroys `send` twice if `side_of` throws
    moves.recv = side_of(out, [](const wish& w) { return w.slot; });
    if (!way.group_of.empty()) {
      moves.form = shape::allgather;
      moves.group = way.group_of[rank_];
    }
    built_.stages.insert(built_.stages.begin(), {std::move(moves), way.transposes});
    return out;
  }

  void arrive(const bundles<wish>& in) {
    constexpr local_index none = -1;
    const auto staying = std::ssize(waiting_);
    for (const bundle<wish>& b : in) {
      for (const wish& w : b.items) {
        if (w.owner != rank_) waiting_.push_back({w.entry, w.owner, none});
      }
    }
    std::stable_sort(waiting_.begin() + staying, waiting_.end(), earlier);
    std::inplace_merge(waiting_.begin(), waiting_.begin() + staying, waiting_.end(), earlier);
    const auto same = [](const wish& a, const wish& b) { return a.entry == b.entry; };
    waiting_.erase(std::unique(waiting_.begin(), waiting_.end(), same), waiting_.end());
    for (wish& w : waiting_) {
      if (w.slot == none) w.slot = new_slot();
    }
    auto next = waiting_.begin();  // most wishes follow the one before them
    built_.stages.front().moves.send = side_of(in, [&](const wish& w) {
      if (w.owner == rank_) return static_cast<local_index>(w.entry - first_);
      if (next == waiting_.end() || !same(*next, w)) {
        next = std::ranges::lower_bound(waiting_, w, earlier);
      }
      return next++->slot;
    });
  }

  /// Forgets the latest hop, after one in which no rank sent anything.
  void drop_stage() { built_.stages.erase(built_.stages.begin()); }

  route finish() && { return std::move(built_); }

 private:
  static constexpr auto earlier = [](const wish& a, const wish& b) { return a.entry < b.entry; };

  local_index new_slot() {
    built_.slots = narrow<local_index>(entry_index{built_.slots} + 1, "the size of a rank's halo");
    return built_.slots - 1;
  }

  int rank_;
  global_index first_;
  std::vector<wish> waiting_;  // by entry
  route built_;
};

/// Collective. For each of the `ranks`, the route that grants its builder's wishes by way of
/// `hops`, the last of which must lead to the owner.
inline std::vector<route> make_routes(const ranks_at_hand& ranks,
                                      std::vector<route_builder> builders,
                                      std::span<const hop> hops) {
  for (const hop& way : hops) {
    std::vector<bundles<wish>> mail(builders.size());
    ranks.for_each([&](int k) { mail[k] = builders[k].depart(way); });
    if (on_any_rank(ranks.team(), !std::ranges::all_of(mail, std::ranges::empty))) {
      mail = ranks.carry(std::move(mail));
      ranks.for_each([&](int k) { builders[k].arrive(std::exchange(mail[k], {})); });
    } else {
      for (route_builder& builder : builders) builder.drop_stage();
    }
  }
  std::vector<route> routes;
  routes.reserve(builders.size());
  for (route_builder& builder : builders) routes.push_back(std::move(builder).finish());
  return routes;
}

}  // namespace sparloom::detail
