#pragma once

// A route is built backwards. Each rank's request for a ghost follows the routing steps to the
// owner, and requests for one entry that meet on a rank are merged. Direct messages, recursive
// doubling and halving, and node-aware exchange differ only in their steps.

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/detail/route.hpp>
#include <sparloom/comm/routing.hpp>
#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

/// An entry that a rank needs, for itself or to forward.
struct ghost_slot {
  global_index entry;
  int owner;
  local_index slot;
};

struct request {
  global_index entry;
  int owner;
  int peer;  ///< the rank to which it goes, or from which it came
};

/// The ranks for which this process makes plans: itself in a run, and all of them in a forecast.
/// A reduction or a gather over `team()` of what the planned ranks have together covers every rank.
class planned_ranks {
 public:
  explicit planned_ranks(const any_team& team)
      : team_(team), node_of_(team.nodes()), first_(team.rank()) {}

  /// The ranks of a forecast, on the nodes `node_of`, which is borrowed.
  planned_ranks(self alone, std::span<const int> node_of)
      : team_(std::move(alone)), node_of_(node_of), count_(static_cast<int>(node_of.size())) {}

  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] std::span<const int> nodes() const { return node_of_; }
  [[nodiscard]] int first() const { return first_; }

  /// Runs `body(k)` for each planned rank `first() + k`, on threads.
  template <class Body>
  void for_each(const Body& body) const {
    const int threads = count_ == 1 ? 1 : team_.threads();
    on_threads(threads, [&](int t) {
      for (int k = t; k < count_; k += threads) body(k);
    });
  }

  /// Collective. Sends each request to its `peer`, by which they are sorted. Returns what each
  /// planned rank receives: in the order of the senders, with the sender as `peer`. The ranks'
  /// `payload` is merged on the way. Without one, all requests stay on their node, and no
  /// collective operation is needed.
  [[nodiscard]] std::vector<buffer<request>> deliver(std::vector<buffer<request>> out,
                                                     reduction_payload* payload) const {
    std::vector<buffer<request>> in(count_);
    if (team_.size() == 1) {
      for (int from = 0; from < count_; ++from) {
        for (request item : std::exchange(out[from], {})) {
          const int to = std::exchange(item.peer, from);
          in[to].push_back(item);
        }
      }
      return in;
    }
    rank_buffers<request> moving{{0}, std::move(out.front())};
    moving.offsets.resize(team_.size() + 1);
    for (const request& item : moving.items) ++moving.offsets[item.peer + 1];
    std::partial_sum(moving.offsets.begin(), moving.offsets.end(), moving.offsets.begin());
    const auto is_near = [&](int rank) { return node_of_[rank] == node_of_[first_]; };
    moving = payload != nullptr ? sparse_all_to_all(team_, moving, payload)
                                : all_to_all_among(team_, moving, is_near, is_near);
    for (int from = 0; from < team_.size(); ++from) {
      for (auto k = moving.offsets[from]; k < moving.offsets[from + 1]; ++k)
        moving.items[k].peer = from;
    }
    in.front() = std::move(moving.items);
    return in;
  }

 private:
  any_team team_;
  std::span<const int> node_of_;
  int first_ = 0;
  int count_ = 1;
};

/// One rank's share of building a route. It does not communicate: for each step, `depart` returns
/// the requests to send, and `arrive` takes those that came.
class route_builder {
 public:
  /// This rank, one of `ranks`, owns the `owned` entries from `first` on. The slots of the `ghosts`
  /// are set here.
  route_builder(int rank, int ranks, global_index first, local_index owned,
                std::vector<ghost_slot> ghosts)
      : rank_(rank), ranks_(ranks), first_(first), pending_(std::move(ghosts)) {
    built_.owned = built_.slots = owned;
    for (ghost_slot& g : pending_) g.slot = new_slot();
    built_.wanted = built_.slots - owned;
    if (!std::ranges::is_sorted(pending_, earlier)) std::ranges::sort(pending_, earlier);
  }

  /// Appends the links that the pending requests need.
  void list_links(std::span<const int> node_of, std::vector<node_link>& links) const {
    std::vector<node_link> mine;
    for (const ghost_slot& g : pending_) {
      const node_link link{node_of[g.owner], node_of[rank_]};
      if (link.from != link.to && (mine.empty() || mine.back() != link)) mine.push_back(link);
    }
    keep_distinct(mine);
    links.insert(links.end(), mine.begin(), mine.end());
  }

  buffer<request> depart(const routing_step& step) {
    std::map<int, std::vector<ghost_slot>> by_next;
    for (auto run = pending_.begin(); run != pending_.end();) {
      const auto end =
          std::ranges::upper_bound(run, pending_.end(), run->owner, {}, &ghost_slot::owner);
      const int next = step.next(rank_, run->owner);
      if (next < 0 || next >= ranks_) {
        fail("the routing leads from rank ", rank_, " to rank ", next, " of ", ranks_);
      }
      std::vector<ghost_slot>& going = by_next[next];
      going.insert(going.end(), run, end);
      run = end;
    }
    const std::size_t leaving = pending_.size() - by_next[rank_].size();
    pending_ = std::exchange(by_next[rank_], {});

    buffer<request> out;
    out.reserve(leaving);
    plan moves;
    moves.recv.slots.reserve(leaving);
    for (const auto& [peer, ghosts] : by_next) {
      append_segment(moves.recv, peer, std::ssize(ghosts), "the number of values in one exchange");
      for (const ghost_slot& g : ghosts) {
        out.push_back({g.entry, g.owner, peer});
        moves.recv.slots.push_back(g.slot);
      }
    }
    if (!step.group_of.empty()) {
      moves.form = shape::allgather;
      moves.group = step.group_of.at(rank_);
    }
    built_.stages.insert(built_.stages.begin(), {std::move(moves), step.transposes});
    return out;
  }

  void arrive(std::span<const request> in, bool crosses_nodes) {
    built_.stages.front().crosses_nodes = crosses_nodes;
    constexpr local_index none = -1;
    const auto staying = std::ssize(pending_);
    for (const request& r : in) {
      if (r.owner != rank_) pending_.push_back({r.entry, r.owner, none});
    }
    std::ranges::sort(pending_.begin() + staying, pending_.end(), earlier);
    std::inplace_merge(pending_.begin(), pending_.begin() + staying, pending_.end(), earlier);
    const auto same = [](const auto& a, const auto& b) { return a.entry == b.entry; };
    pending_.erase(std::unique(pending_.begin(), pending_.end(), same), pending_.end());
    for (ghost_slot& g : pending_) {
      if (g.slot == none) g.slot = new_slot();
    }

    side& answers = built_.stages.front().moves.send;
    for (auto run = in.begin(); run != in.end();) {
      const auto end = std::ranges::upper_bound(run, in.end(), run->peer, {}, &request::peer);
      append_segment(answers, run->peer, end - run, "the number of values in one exchange");
      run = end;
    }
    answers.slots.reserve(in.size());
    auto next = pending_.begin();  // most requests are for the entry after the last one
    for (const request& r : in) {
      if (r.owner == rank_) {
        answers.slots.push_back(static_cast<local_index>(r.entry - first_));
        continue;
      }
      if (next == pending_.end() || !same(*next, r)) {
        next = std::ranges::lower_bound(pending_, r.entry, {}, &ghost_slot::entry);
      }
      answers.slots.push_back(next++->slot);
    }
  }

  /// The requests that will not be at their owners once those that `depart` returned have `gone`.
  [[nodiscard]] std::int64_t unfinished(std::span<const request> gone) const {
    return std::ssize(pending_) +
           std::ranges::count_if(gone, [](const request& r) { return r.peer != r.owner; });
  }

  /// It leaves out the steps in which no rank has sent anything.
  route finish(std::span<const std::int64_t> sent_in_step) && {
    for (auto k = std::ssize(sent_in_step); k-- > 0;) {
      if (sent_in_step.rbegin()[k] == 0) built_.stages.erase(built_.stages.begin() + k);
    }
    if (!pending_.empty()) {
      fail("the routing ends on rank ", rank_, " for an entry that rank ", pending_.front().owner,
           " owns");
    }
    return std::move(built_);
  }

 private:
  static constexpr auto earlier = [](const ghost_slot& a, const ghost_slot& b) {
    return a.entry < b.entry;
  };

  local_index new_slot() {
    built_.slots = narrow<local_index>(entry_index{built_.slots} + 1, "the size of a rank's halo");
    return built_.slots - 1;
  }

  int rank_;
  int ranks_;
  global_index first_;
  std::vector<ghost_slot> pending_;  // by entry, and so by owner
  route built_;
};

/// Collective. For each of the `ranks`, the route that serves its builder's ghosts by way of the
/// steps. Each takes one handshake, but TAP's first and last need none: its second counts for them.
inline std::vector<route> make_routes(const planned_ranks& ranks,
                                      std::vector<route_builder> builders,
                                      const erased_steps& routing) {
  const auto steps = std::ssize(routing.steps);
  if (steps == 0) fail("the routing has no steps");
  std::vector<std::int64_t> sent(steps);
  for (int step = 0; step < steps; ++step) {
    std::vector<buffer<request>> requests(builders.size());
    ranks.for_each([&](int k) { requests[k] = builders[k].depart(routing.steps[step]); });
    reduction_payload payload{
        .least = {steps}, .greatest = {steps}, .counts = {step == 0 ? 0 : sent[0]}};
    std::int64_t& sent_now = payload.counts[1];
    std::int64_t& leaving_nodes = payload.counts[2];
    std::int64_t& unfinished = payload.counts[3];
    for (std::size_t k = 0; k < builders.size(); ++k) {
      const int here = ranks.nodes()[ranks.first() + k];
      sent_now += std::ssize(requests[k]);
      for (const request& r : requests[k]) leaving_nodes += ranks.nodes()[r.peer] == here ? 0 : 1;
      unfinished += builders[k].unfinished(requests[k]);
    }
    const bool within_nodes = routing.node_aware && step != 1;
    requests = ranks.deliver(std::move(requests), within_nodes ? nullptr : &payload);
    if (payload.least != payload.greatest) fail("the ranks disagree on the routing");
    if (!routing.node_aware) {
      sent[step] = sent_now;
    } else if (step < 2) {
      sent = {step == 0 ? sent_now : payload.counts[0], sent_now, unfinished};
    }
    ranks.for_each([&, crosses_nodes = leaving_nodes > 0](int k) {
      builders[k].arrive(std::exchange(requests[k], {}), crosses_nodes);
    });
  }
  std::vector<route> routes;
  routes.reserve(builders.size());
  for (route_builder& builder : builders) routes.push_back(std::move(builder).finish(sent));
  return routes;
}

}  // namespace sparloom::detail
