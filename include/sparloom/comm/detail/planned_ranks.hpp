#pragma once

#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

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

  /// Collective. Sends each item to its `peer`, by which they are sorted. Returns what each planned
  /// rank receives: in the order of the senders, with the sender as `peer`. The ranks' `payload` is
  /// merged on the way. Without one, all items stay on their node, and no collective operation is
  /// needed.
  template <class V>
  [[nodiscard]] std::vector<buffer<V>> deliver(std::vector<buffer<V>> out,
                                               reduction_payload* payload) const {
    std::vector<buffer<V>> in(count_);
    if (team_.size() == 1) {
      for (int from = 0; from < count_; ++from) {
        for (V item : std::exchange(out[from], {})) {
          const int to = std::exchange(item.peer, from);
          in[to].push_back(item);
        }
      }
      return in;
    }
    rank_buffers<V> moving{{0}, std::move(out.front())};
    moving.offsets.resize(team_.size() + 1);
    for (const V& item : moving.items) ++moving.offsets[item.peer + 1];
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

}  // namespace sparloom::detail
