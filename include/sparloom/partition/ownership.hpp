#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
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
      : shared_(std::make_shared<const std::vector<global_index>>(std::move(starts))),
        starts_(*shared_) {
    if (starts_.size() < 2 || starts_.front() != 0 || !std::ranges::is_sorted(starts_)) {
      detail::fail("an ownership needs one start per rank and an end, rising from 0");
    }
    for (int r = 0; r < ranks(); ++r) {
      detail::narrow<local_index>(end(r) - begin(r), "the number of rows or columns on one rank");
    }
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
  static ownership from_counts(const any_team& team, global_index count) {
    return detail::agree(team, [&] {
      if (count < 0) detail::fail("rank ", team.rank(), " asks to own ", count, " entries");
      detail::narrow<local_index>(count, "the number of rows or columns on one rank");
      std::vector<global_index> starts = detail::gather_each(team, count);
      starts.push_back(0);
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), global_index{0});
      return ownership(std::move(starts));
    });
  }

  [[nodiscard]] int ranks() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] global_index size() const { return starts_.back(); }
  [[nodiscard]] global_index begin(int rank) const { return starts_[rank]; }
  [[nodiscard]] global_index end(int rank) const { return starts_[rank + 1]; }
  [[nodiscard]] local_index count(int rank) const {
    return static_cast<local_index>(end(rank) - begin(rank));
  }
  [[nodiscard]] int owner(global_index i) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, i) - starts_.begin()) - 1;
  }

  bool operator==(const ownership& other) const {
    return shared_ == other.shared_ || std::ranges::equal(starts_, other.starts_);
  }

 private:
  std::shared_ptr<const std::vector<global_index>> shared_;
  std::span<const global_index> starts_;  // of `shared_`, one indirection nearer
};

namespace detail {

/// Collective. Refuses an ownership that is not the same on every rank of `team`.
inline void require_shared(const any_team& team, const ownership& owners, std::string_view what) {
  if (owners.ranks() != team.size()) {
    fail("the ownership of ", what, " is for ", owners.ranks(), " ranks, not ", team.size());
  }
  if (owners != ownership::from_counts(team, owners.count(team.rank()))) {
    fail("the ranks disagree on the ownership of ", what);
  }
}

}  // namespace detail
}  // namespace sparloom
