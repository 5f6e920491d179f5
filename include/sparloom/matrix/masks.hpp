#pragma once

// Masks for attention among n tokens. Each function gives this rank's even share of the rows, with
// entries of 1, and the same mask at every rank count.
//
// All are collective, throw `error` for a bad size, and borrow nothing.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <set>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom {
namespace detail {

/// `append(i, columns)` adds the sorted columns of row i.
template <Scalar T, class Append>
csr_rows<T> mask_rows(const any_team& team, global_index n,
                      std::initializer_list<global_index> sizes, global_index least,
                      const Append& append) {
  return agree(team, [&] {
    require_same(team, n, "the number of tokens");
    for (const global_index size : sizes) {
      require_same(team, size, "the shape of the mask");
      if (size < least) fail("a mask's size is ", size, "; it must be at least ", least);
    }
    const ownership owners = ownership::even(n, team.size());
    csr_rows<T> mask{n};
    for (global_index i = owners.begin(team.rank()); i < owners.end(team.rank()); ++i) {
      append(i, mask.columns);
      mask.offsets.push_back(std::ssize(mask.columns));
    }
    mask.values.assign(mask.columns.size(), T{1});
    return mask;
  });
}

inline void append_range(std::vector<global_index>& columns, global_index first,
                         global_index count) {
  columns.resize(columns.size() + count);
  std::iota(columns.end() - count, columns.end(), first);
}

}  // namespace detail

/// A sliding window: each token sees itself, the `before` tokens before it and the `after` tokens
/// after it. With `after` = 0 it is causal.
template <Scalar T = double>
csr_rows<T> window_mask(const any_team& team, global_index n, global_index before,
                        global_index after) {
  return detail::mask_rows<T>(team, n, {before, after}, 0, [=](global_index i, auto& columns) {
    const global_index back = std::min(before, i);
    detail::append_range(columns, i - back, back + 1 + std::min(after, n - 1 - i));
  });
}

/// Each token sees those in its own run of `block` tokens.
template <Scalar T = double>
csr_rows<T> block_mask(const any_team& team, global_index n, global_index block) {
  return detail::mask_rows<T>(team, n, {block}, 1, [=](global_index i, auto& columns) {
    const global_index first = i - i % block;
    detail::append_range(columns, first, std::min(block, n - first));
  });
}

/// Each token sees `count` distinct tokens, drawn uniformly, or all if there are fewer.
template <Scalar T = double>
csr_rows<T> random_mask(const any_team& team, global_index n, global_index count,
                        std::uint64_t seed = 0) {
  detail::agree(team, [&] { detail::require_same(team, seed, "the seed of the mask"); });
  return detail::mask_rows<T>(team, n, {count}, 1, [=](global_index i, auto& columns) {
    const std::uint64_t key = detail::hash(detail::hash(seed) + i);
    std::set<global_index> drawn;  // by Floyd's sampling
    for (global_index top = n - std::min(count, n); top < n; ++top) {
      const auto j = static_cast<global_index>(detail::hash(key + top) % (top + 1));
      if (!drawn.insert(j).second) drawn.insert(top);
    }
    columns.insert(columns.end(), drawn.begin(), drawn.end());
  });
}

}  // namespace sparloom
