#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom {

/// Which rank owns each entry of a vector: consecutive, possibly empty ranges in rank order.
/// Every rank holds the same value, and copies share one array. Only `from_counts` is collective;
/// nothing is borrowed.
class ownership {
 public:
  /// Rank r owns from `starts[r]` up to `starts[r + 1]`.
  /// Throws `error` unless they begin at 0 and never decrease.
  explicit ownership(std::vector<global_index> starts)
      : ranks_(static_cast<int>(starts.size()) - 1) {
    if (starts.size() < 2 || starts.front() != 0 || !std::ranges::is_sorted(starts)) {
      detail::fail("an ownership needs one start per rank and an end, rising from 0");
    }
    // If only every 2ᵏ-th rank owns anything, as on a coarse level, only their starts are kept.
    unsigned owners = std::bit_ceil(static_cast<unsigned>(ranks_));
    for (int r = 0; r < ranks_; ++r) {
      const auto count = detail::narrow<local_index>(starts[r + 1] - starts[r],
                                                     "the number of rows or columns on one rank");
      if (count > 0) owners |= r;
    }
    shift_ = std::countr_zero(owners);
    std::vector<global_index> kept(place_of(ranks_) + 1, starts.back());
    for (std::size_t k = 0; k + 1 < kept.size(); ++k) kept[k] = starts[k << shift_];
    shared_ = std::make_shared<const std::vector<global_index>>(std::move(kept));
    starts_ = *shared_;
  }

  /// `size` entries in shares that differ by at most one.
  /// Throws `error` if a share does not fit a `local_index`.
  static ownership even(global_index size, int ranks) {
    if (size < 0 || ranks < 1)
      detail::fail("cannot share ", size, " entries among ", ranks, " ranks");
    std::vector<global_index> starts(ranks + 1);
    for (int r = 0; r <= ranks; ++r) starts[r] = detail::split_point(size, ranks, r);
    return ownership(std::move(starts));
  }

  /// Each rank owns the `count` that it gives. Collective; throws `error` for a bad count.
  static ownership from_counts(const any_team& team, global_index count);

  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] global_index size() const { return starts_.back(); }
  [[nodiscard]] global_index begin(int rank) const { return starts_[place_of(rank)]; }
  [[nodiscard]] global_index end(int rank) const { return begin(rank + 1); }
  [[nodiscard]] local_index count(int rank) const {
    return static_cast<local_index>(end(rank) - begin(rank));
  }
  [[nodiscard]] int owner(global_index i) const {
    const auto place = static_cast<int>(std::ranges::upper_bound(starts_, i) - starts_.begin()) - 1;
    return std::clamp(place * (1 << shift_), -1, ranks_);
  }

  bool operator==(const ownership& other) const {
    return shared_ == other.shared_ || (ranks_ == other.ranks_ && shift_ == other.shift_ &&
                                        std::ranges::equal(starts_, other.starts_));
  }

 private:
  /// ⌈rank / 2ᵏ⌉.
  [[nodiscard]] int place_of(int rank) const { return ((rank - 1) >> shift_) + 1; }

  int ranks_;
  int shift_ = 0;  // k
  std::shared_ptr<const std::vector<global_index>> shared_;
  std::span<const global_index> starts_;  // of `shared_`, one indirection nearer
};

namespace detail {

/// Collective. `ownership::from_counts` within a setup. It merges a `payload` on the way.
inline ownership owners_by_count(const any_team& team, global_index count,
                                 reduction_payload* payload = nullptr) {
  if (count < 0) fail("rank ", team.rank(), " asks to own ", count, " entries");
  narrow<local_index>(count, "the number of rows or columns on one rank");
  std::vector<global_index> starts = gather_each(team, count, payload);
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), global_index{0});
  return ownership(std::move(starts));
}

/// Collective. Refuses an ownership that is not the same on every rank of `team`.
inline void require_shared(const any_team& team, const ownership& owners, std::string_view what) {
  if (owners.ranks() != team.size()) {
    fail("the ownership of ", what, " is for ", owners.ranks(), " ranks, not ", team.size());
  }
  if (owners != owners_by_count(team, owners.count(team.rank()))) {
    fail("the ranks disagree on the ownership of ", what);
  }
}

}  // namespace detail

inline ownership ownership::from_counts(const any_team& team, global_index count) {
  return detail::agree(team, [&] { return detail::owners_by_count(team, count); });
}

}  // namespace sparloom
