#pragma once

// Collective operations for setup code. Each starts with `sync_errors` (see agree.hpp).

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <sparloom/comm/agree.hpp>
#include <sparloom/core/buffer.hpp>

namespace sparloom::detail {

template <class V>
auto sum_all(const any_team& team, V value) {
  std::conditional_t<std::is_floating_point_v<V>, double, std::int64_t> wide = value;
  sync_errors(team);
  team.reduce({&wide, 1}, reduction::sum);
  return wide;
}

/// The least and the greatest of the ranks' values.
template <class V>
auto extremes(const any_team& team, V value) {
  if constexpr (std::is_floating_point_v<V>) {
    // Doubles sort like their bits as integers, once those of negative ones are inverted.
    const auto flipped = [](std::int64_t bits) {
      return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
    };
    const auto keys =
        reduce_errors(team, nullptr, flipped(std::bit_cast<std::int64_t, double>(value)));
    return std::bit_cast<std::array<double, 2>>(std::array{flipped(keys[0]), flipped(keys[1])});
  } else {
    return reduce_errors(team, nullptr, static_cast<std::int64_t>(value));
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

/// Refuses a `width` that is not one positive number.
inline void check_width(const any_team& team, int width, std::string_view what) {
  require_same(team, width, what);
  if (width < 1) fail(what, " is ", width, "; it must be at least 1");
}

/// Every rank's values, in rank order. Rank r gives `counts[r]` of them.
template <class V>
std::vector<V> gather_counted(const any_team& team, std::span<const V> mine,
                              std::span<const std::int64_t> counts) {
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
  sync_errors(team);
  backend_of(team).all_gather(std::as_bytes(mine), std::as_writable_bytes(std::span(all)), sizes,
                              offsets);
  return all;
}

/// One value from each rank, in rank order.
template <class V>
std::vector<V> gather_each(const any_team& team, const V& mine) {
  return gather_counted<V>(team, {&mine, 1}, std::vector<std::int64_t>(team.size(), 1));
}

/// Every rank's values, in rank order.
template <class V>
std::vector<V> gather_all(const any_team& team, std::span<const V> mine) {
  return gather_counted(team, mine, gather_each<std::int64_t>(team, std::ssize(mine)));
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

/// Sends rank r the items from `offsets[r]` up to `offsets[r + 1]`, and returns what arrives,
/// grouped by sender. No rank needs to know beforehand who writes to it.
template <class V>
rank_buffers<V> sparse_all_to_all(const any_team& team, std::span<const V> items,
                                  std::span<const std::int64_t> offsets) {
  static_assert(std::is_trivially_copyable_v<V>);
  std::vector<std::int64_t> counts(team.size());
  for (int r = 0; r < team.size(); ++r) counts[r] = offsets[r + 1] - offsets[r];
  rank_buffers<V> in{std::vector<std::int64_t>(team.size() + 1, 0), {}};
  sync_errors(team);
  backend_of(team).all_to_all(counts, std::span(in.offsets).subspan(1));
  std::partial_sum(in.offsets.begin(), in.offsets.end(), in.offsets.begin());
  in.items.resize(in.offsets.back());

  std::vector<message<const std::byte>> sends;
  std::vector<message<std::byte>> receives;
  for (int r = 0; r < team.size(); ++r) {
    const auto sent = items.subspan(offsets[r], counts[r]);
    const auto place = std::span(in.items).subspan(in.offsets[r], in.of(r).size());
    if (r == team.rank()) {
      std::ranges::copy(sent, place.begin());
      continue;
    }
    if (!sent.empty()) sends.push_back({r, std::as_bytes(sent)});
    if (!place.empty()) receives.push_back({r, std::as_writable_bytes(place)});
  }
  sync_errors(team);
  backend_of(team).transfer(sends, receives);
  return in;
}

template <class V>
rank_buffers<V> sparse_all_to_all(const any_team& team, const rank_buffers<V>& out) {
  return sparse_all_to_all<V>(team, out.items, out.offsets);
}

}  // namespace sparloom::detail
