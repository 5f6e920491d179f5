#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

/// What one rank has for another, or from it.
template <class V>
struct bundle {
  int peer;
  std::vector<V> items;
};

/// By rising peer; none is empty.
template <class V>
using bundles = std::vector<bundle<V>>;

/// The ranks for which this process makes plans: itself in a run, and all of them in a forecast.
/// A reduction or a gather over `team()` of what the ranks at hand have together covers every rank.
class ranks_at_hand {
 public:
  explicit ranks_at_hand(const any_team& team)
      : team_(team), node_of_(team.nodes()), first_(team.rank()) {}

  /// Ranks that nobody has launched, on the nodes `node_of`, which is borrowed.
  ranks_at_hand(self alone, std::span<const int> node_of)
      : team_(std::move(alone)), node_of_(node_of), count_(static_cast<int>(node_of.size())) {}

  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] std::span<const int> nodes() const { return node_of_; }
  [[nodiscard]] int first() const { return first_; }

  /// Runs `body(k)` for each rank `first() + k` at hand, on threads.
  template <class Body>
  void for_each(const Body& body) const {
    const int threads = count_ == 1 ? 1 : team_.threads();
    on_threads(threads, [&](int t) {
      for (int k = t; k < count_; k += threads) body(k);
    });
  }

  /// Collective. What each rank at hand receives, given what each sends.
  template <class V>
  [[nodiscard]] std::vector<bundles<V>> carry(std::vector<bundles<V>> out) const {
    std::vector<bundles<V>> in(count_);
    if (team_.size() > 1) {
      in.front() = delivered(std::move(out.front()));
      return in;
    }
    for (int from = 0; from < count_; ++from) {
      for (auto& [to, items] : out[from]) in[to].push_back({from, std::move(items)});
    }
    return in;
  }

 private:
  template <class V>
  [[nodiscard]] bundles<V> delivered(bundles<V> out) const {
    rank_buffers<V> mail{std::vector<std::int64_t>(team_.size() + 1, 0), {}};
    for (const auto& [to, items] : out) {
      mail.offsets[to + 1] = std::ssize(items);
      mail.items.insert(mail.items.end(), items.begin(), items.end());
    }
    std::partial_sum(mail.offsets.begin(), mail.offsets.end(), mail.offsets.begin());
    out.clear();
    mail = sparse_all_to_all(team_, mail);
    bundles<V> in;
    for (int from = 0; from < team_.size(); ++from) {
      const std::span<const V> items = mail.of(from);
      if (!items.empty()) in.push_back({from, {items.begin(), items.end()}});
    }
    return in;
  }

  any_team team_;
  std::span<const int> node_of_;
  int first_ = 0;
  int count_ = 1;
};

}  // namespace sparloom::detail
