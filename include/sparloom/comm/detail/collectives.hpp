#pragma once

// Collective operations for setup code. A rank may fail before any of them (see agree.hpp).

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/core/detail/buffer.hpp>

namespace sparloom::detail {

/// Replaces each of the `values` by its reduction. If they fit that `field`, they ride on the
/// checked reduction.
template <class V, std::size_t Room>
[[gnu::noinline]] void reduce_each(const any_team& team, std::span<V> values, reduction op,
                                   std::array<V, Room> reduction_payload::*field) {
  if (values.size() > Room) {
    sync_errors(team);
    return team.reduce(values, op);
  }
  reduction_payload payload;
  std::copy_n(values.begin(), values.size(), (payload.*field).begin());
  payload = checked_reduce(team, payload);
  std::copy_n((payload.*field).begin(), values.size(), values.begin());
}

inline void sum_each(const any_team& team, std::span<double> values) {
  reduce_each(team, values, reduction::sum, &reduction_payload::sums);
}

inline void sum_each(const any_team& team, std::span<std::int64_t> values) {
  reduce_each(team, values, reduction::sum, &reduction_payload::counts);
}

/// The same for several arrays of counts, in one checked reduction.
template <std::size_t... N>
void sum_together(const any_team& team, std::array<std::int64_t, N>&... groups) {
  std::array<std::int64_t, (N + ...)> all{};
  auto next = all.begin();
  ((next = std::ranges::copy(groups, next).out), ...);
  sum_each(team, all);
  next = all.begin();
  ((next = std::ranges::copy_n(next, N, groups.begin()).in), ...);
}

inline void max_each(const any_team& team, std::span<std::int64_t> values) {
  reduce_each(team, values, reduction::max, &reduction_payload::greatest);
}

template <class V>
auto sum_all(const any_team& team, V value) {
  using wide = std::conditional_t<std::is_floating_point_v<V>, double, std::int64_t>;
  std::array sum{static_cast<wide>(value)};
  sum_each(team, sum);
  return sum[0];
}

[[gnu::noinline]] inline std::array<std::int64_t, 2> extremes_of_keys(const any_team& team,
                                                                      std::int64_t key) {
  const reduction_payload payload = checked_reduce(team, {.least = {key}, .greatest = {key}});
  return {payload.least[0], payload.greatest[0]};
}

/// The least and the greatest of the ranks' values.
template <class V>
auto extremes(const any_team& team, V value) {
  if constexpr (std::is_floating_point_v<V>) {
    const auto [least, greatest] = extremes_of_keys(team, to_key(value));
    return std::array{from_key(least), from_key(greatest)};
  } else {
    return extremes_of_keys(team, static_cast<std::int64_t>(value));
  }
}

template <class V>
auto min_all(const any_team& team, V value) {
  return extremes(team, value)[0];
}

template <class V>
auto max_all(const any_team& team, V value) {
  return extremes(team, value)[1];
}

inline bool on_any_rank(const any_team& team, bool fact) { return max_all(team, fact) != 0; }

inline bool same_on_all_ranks(const any_team& team, std::uint64_t digest) {
  const auto [least, most] = extremes(team, digest);
  return least == most;
}

/// Refuses an argument that differs between ranks, and would make them branch differently.
template <class V>
void require_same(const any_team& team, V value, std::string_view what) {
  const auto [least, most] = extremes(team, value);
  if (least != most) fail("the ranks disagree on ", what, ": from ", least, " to ", most);
}

/// The same for two arguments. Ranks that agree make one checked reduction.
template <class V, class W>
void require_same(const any_team& team, V one, std::string_view what, W other,
                  std::string_view what_else) {
  const decltype(reduction_payload::least) keys{to_key(static_cast<double>(one)),
                                                to_key(static_cast<double>(other))};
  const reduction_payload payload = checked_reduce(team, {.least = keys, .greatest = keys});
  if (payload.least == payload.greatest) return;
  require_same(team, one, what);
  require_same(team, other, what_else);
}

/// Refuses a `width` that is not one positive number.
inline void check_width(const any_team& team, int width, std::string_view what) {
  require_same(team, width, what);
  if (width < 1) fail(what, " is ", width, "; it must be at least 1");
}

/// The checked reduction before a gather or a broadcast. It merges the ranks' `payload`, if there
/// is one.
inline void checked_reduce_with(const any_team& team, reduction_payload* payload) {
  const reduction_payload merged =
      checked_reduce(team, payload != nullptr ? *payload : reduction_payload{});
  if (payload != nullptr) *payload = merged;
}

/// Every rank's values, in rank order. Rank r gives `counts[r]` of them.
template <class V>
std::vector<V> gather_counted(const any_team& team, std::span<const V> mine,
                              std::span<const std::int64_t> counts,
                              reduction_payload* payload = nullptr) {
  static_assert(std::is_trivially_copyable_v<V>);
  std::vector<int> sizes;
  std::vector<int> offsets;
  std::size_t total = 0;
  for (const std::int64_t count : counts) {
    offsets.push_back(static_cast<int>(total * sizeof(V)));
    total += count;
    sizes.push_back(narrow<int>(total * sizeof(V), "the size in bytes of a gather") -
                    offsets.back());
  }
  std::vector<V> all(total);
  checked_reduce_with(team, payload);
  backend_of(team).all_gather(std::as_bytes(mine), std::as_writable_bytes(std::span(all)), sizes,
                              offsets);
  return all;
}

/// One value from each rank, in rank order.
template <class V>
std::vector<V> gather_each(const any_team& team, const V& mine,
                           reduction_payload* payload = nullptr) {
  return gather_counted<V>(team, {&mine, 1}, std::vector<std::int64_t>(team.size(), 1), payload);
}

/// Every rank's values, in rank order.
template <class V>
std::vector<V> gather_all(const any_team& team, std::span<const V> mine) {
  return gather_counted(team, mine, gather_each<std::int64_t>(team, std::ssize(mine)));
}

/// Gives all ranks the `values` of rank 0, which are as many as their own.
template <class V>
void take_from_first_rank(const any_team& team, std::vector<V>& values,
                          reduction_payload* payload = nullptr) {
  static_assert(std::is_trivially_copyable_v<V>);
  checked_reduce_with(team, payload);
  backend_of(team).broadcast(std::as_writable_bytes(std::span(values)), 0);
}

/// Lists back to back: list k is from `items[offsets[k]]` up to the next offset.
template <class V>
struct ragged_array {
  std::vector<std::int64_t> offsets;
  buffer<V> items;

  [[nodiscard]] std::span<const V> of(std::size_t k) const {
    return {items.data() + offsets[k], items.data() + offsets[k + 1]};
  }
};

/// One list for, or from, each rank.
template <class V>
using rank_buffers = ragged_array<V>;

/// Groups `items` by `destination(item)`, keeping their order. Local.
template <class V, class Destination>
rank_buffers<V> grouped_by_rank(const any_team& team, std::span<const V> items,
                                const Destination& destination) {
  rank_buffers<V> out{std::vector<std::int64_t>(team.size() + 1, 0), buffer<V>(items.size())};
  for (const V& item : items) ++out.offsets[destination(item) + 1];
  std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
  std::vector<std::int64_t> next = out.offsets;
  for (const V& item : items) out.items[next[destination(item)]++] = item;
  return out;
}

/// Sends rank r the items, of `size` bytes each, from `leaving[r]` up to `leaving[r + 1]`. What
/// comes from rank r takes the place that `arriving` gives it in the same way.
[[gnu::noinline]] inline void all_to_all_bytes(const any_team& team, std::size_t size,
                                               std::span<const std::byte> out,
                                               std::span<const std::int64_t> leaving,
                                               std::span<std::byte> in,
                                               std::span<const std::int64_t> arriving) {
  std::vector<message<const std::byte>> sends;
  std::vector<message<std::byte>> receives;
  for (int r = 0; r < team.size(); ++r) {
    const auto sent = out.subspan(leaving[r] * size, (leaving[r + 1] - leaving[r]) * size);
    const auto place = in.subspan(arriving[r] * size, (arriving[r + 1] - arriving[r]) * size);
    if (r == team.rank()) {
      std::ranges::copy(sent, place.begin());
      continue;
    }
    if (!sent.empty()) sends.push_back({r, sent});
    if (!place.empty()) receives.push_back({r, place});
  }
  transfer_or_throw(team, sends, receives);
}

/// The same for items of one type.
template <class V>
rank_buffers<V> counted_all_to_all(const any_team& team, std::span<const V> items,
                                   std::span<const std::int64_t> offsets,
                                   std::vector<std::int64_t> arriving) {
  static_assert(std::is_trivially_copyable_v<V>);
  rank_buffers<V> in{std::move(arriving), {}};
  in.items.resize(in.offsets.back());
  all_to_all_bytes(team, sizeof(V), std::as_bytes(items), offsets,
                   std::as_writable_bytes(std::span(in.items)), in.offsets);
  return in;
}

/// What is `arriving` when all ranks send by their `offsets`. The sparse handshake is one
/// collective operation, and also merges the ranks' `payload`, if there is one.
[[gnu::noinline]] inline std::vector<std::int64_t> announced(const any_team& team,
                                                             std::span<const std::int64_t> offsets,
                                                             reduction_payload* payload) {
  std::vector<std::int64_t> counts(team.size());
  for (int r = 0; r < team.size(); ++r) counts[r] = offsets[r + 1] - offsets[r];
  std::vector<std::int64_t> arriving(team.size() + 1, 0);
  reduction_payload unread;
  if (!backend_of(team).announce(counts, std::span(arriving).subspan(1),
                                 payload != nullptr ? *payload : unread))
    sync_errors(team);
  std::partial_sum(arriving.begin(), arriving.end(), arriving.begin());
  return arriving;
}

/// `counted_all_to_all` where no rank knows beforehand who writes to it.
template <class V>
rank_buffers<V> sparse_all_to_all(const any_team& team, std::span<const V> items,
                                  std::span<const std::int64_t> offsets,
                                  reduction_payload* payload = nullptr) {
  return counted_all_to_all(team, items, offsets, announced(team, offsets, payload));
}

template <class V>
rank_buffers<V> sparse_all_to_all(const any_team& team, const rank_buffers<V>& out,
                                  reduction_payload* payload = nullptr) {
  return sparse_all_to_all<V>(team, out.items, out.offsets, payload);
}

/// The same where each rank knows who may write to it: it `writes_to(r)` just if rank r
/// `reads_from` it. The counts go first, and no collective operation is needed.
template <class V, class WritesTo, class ReadsFrom>
rank_buffers<V> all_to_all_among(const any_team& team, const rank_buffers<V>& out,
                                 const WritesTo& writes_to, const ReadsFrom& reads_from) {
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> leaving{0};
  std::vector<std::int64_t> arriving{0};
  for (int r = 0; r < team.size(); ++r) {
    if (writes_to(r)) counts.push_back(std::ssize(out.of(r)));
    leaving.push_back(std::ssize(counts));
    arriving.push_back(arriving.back() + (reads_from(r) ? 1 : 0));
  }
  const rank_buffers<std::int64_t> told =
      counted_all_to_all<std::int64_t>(team, counts, leaving, arriving);
  for (int r = 0; r < team.size(); ++r)
    arriving[r + 1] = arriving[r] + (reads_from(r) ? told.of(r)[0] : 0);
  return counted_all_to_all<V>(team, out.items, out.offsets, std::move(arriving));
}

/// Sends back one of the `answers` for each item that came when this rank sent its `questions`.
template <class V, class Question>
rank_buffers<V> answered(const any_team& team, const rank_buffers<Question>& questions,
                         const rank_buffers<V>& answers) {
  return counted_all_to_all<V>(team, answers.items, answers.offsets, questions.offsets);
}

/// Local. The ranks for which `holds(rank)`, in order.
template <class Holds>
std::vector<int> ranks_where(const any_team& team, const Holds& holds) {
  std::vector<int> ranks;
  for (int rank = 0; rank < team.size(); ++rank) {
    if (holds(rank)) ranks.push_back(rank);
  }
  return ranks;
}

/// Sends `mine` to each rank of `to`, and returns what those of `from` send, in their order. Both
/// lists may include this rank.
template <class V>
std::vector<V> shared_among(const any_team& team, std::span<const V> mine, std::span<const int> to,
                            std::span<const int> from) {
  static_assert(std::is_trivially_copyable_v<V>);
  const auto send_to_each = [&](std::span<const std::byte> bytes, const auto& place_of) {
    std::vector<message<const std::byte>> sends;
    std::vector<message<std::byte>> receives;
    for (const int peer : to) {
      if (peer != team.rank() && !bytes.empty()) sends.push_back({peer, bytes});
    }
    for (std::size_t k = 0; k < from.size(); ++k) {
      const std::span<std::byte> place = std::as_writable_bytes(place_of(k));
      if (from[k] == team.rank()) {
        std::ranges::copy(bytes, place.begin());
      } else if (!place.empty()) {
        receives.push_back({from[k], place});
      }
    }
    transfer_or_throw(team, sends, receives);
  };
  const std::array length{mine.size()};
  std::vector<std::size_t> offsets(from.size() + 1, 0);
  send_to_each(std::as_bytes(std::span(length)),
               [&](std::size_t k) { return std::span(offsets).subspan(k + 1, 1); });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<V> all(offsets.back());
  send_to_each(std::as_bytes(mine), [&](std::size_t k) {
    return std::span(all).subspan(offsets[k], offsets[k + 1] - offsets[k]);
  });
  return all;
}

}  // namespace sparloom::detail
