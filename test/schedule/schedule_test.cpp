#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/schedule/ibee.hpp>

#include "support/catch.hpp"
#include "support/whole_matrix.hpp"

namespace sl = sparloom;

namespace {

using counts = std::vector<sl::entry_index>;

template <sl::Schedule S>
sl::thread_blocks assign(const S& schedule, const counts& lengths, int threads) {
  counts prefix(lengths.size() + 1, 0);
  std::partial_sum(lengths.begin(), lengths.end(), prefix.begin() + 1);
  return schedule.assign(prefix, threads);
}

counts loads(const sl::thread_blocks& blocks, const counts& lengths) {
  counts sums(blocks.size(), 0);
  for (std::size_t t = 0; t < blocks.size(); ++t) {
    for (const auto [begin, end] : blocks[t]) {
      for (int i = begin; i < end; ++i) sums[t] += lengths[i];
    }
  }
  return sums;
}

sl::entry_index wnnt(const sl::thread_blocks& blocks, const counts& lengths) {
  const auto [least, most] = std::ranges::minmax(loads(blocks, lengths));
  return most - least;
}

/// Rows that get shorter towards the end, as in the iBEE paper's matrix "language".
counts tapering(int rows) {
  counts lengths(rows);
  for (int i = 0; i < rows; ++i) lengths[i] = test::pick(2 + 60 * (rows - i) / rows, i);
  return lengths;
}

}  // namespace

TEMPLATE_TEST_CASE("a schedule gives every row to one thread", "", sl::schedule::block,
                   sl::schedule::block_cyclic, sl::schedule::contiguous, sl::schedule::ibee) {
  for (const counts& lengths : {counts{}, counts{5}, counts(9, 0), counts{0, 0, 900000, 0, 1, 0},
                                tapering(13), tapering(5000)}) {
    for (const int threads : {1, 2, 3, 8, 17}) {
      CAPTURE(lengths.size(), threads);
      const sl::thread_blocks blocks = assign(TestType{}, lengths, threads);
      REQUIRE(std::ssize(blocks) == threads);
      counts taken(lengths.size(), 0);
      for (const auto& mine : blocks) {
        for (const auto [begin, end] : mine) {
          for (int i = begin; i != end; ++i) ++taken.at(i);
        }
      }
      REQUIRE(taken == counts(lengths.size(), 1));
    }
  }
}

TEST_CASE("block and block-cyclic give the loads of the iBEE paper's example") {
  // 8 rows and 19 nonzeros on 2 threads. The row lengths are chosen to fit the paper's text.
  const counts lengths{2, 3, 3, 3, 2, 2, 1, 3};
  const auto blocks = assign(sl::schedule::block{}, lengths, 2);
  CHECK(blocks == sl::thread_blocks{{{0, 4}}, {{4, 8}}});
  CHECK(wnnt(blocks, lengths) == 3);
  const auto dealt = assign(sl::schedule::block_cyclic{2}, lengths, 2);
  CHECK(dealt == sl::thread_blocks{{{0, 2}, {4, 6}}, {{2, 4}, {6, 8}}});
  CHECK(loads(dealt, lengths) == counts{9, 10});
}

TEST_CASE("iBEE makes the exchange that equation 2 picks") {
  // Dealt cyclically, the loads are 9 + 7 and 4 + 1. Swapping 9 for 4 leaves |11 - 2 * 5| = 1.
  const counts lengths{9, 4, 7, 1};
  const auto blocks = assign(sl::schedule::ibee{.tolerance = 2}, lengths, 2);
  CHECK(blocks == sl::thread_blocks{{{1, 2}, {2, 3}}, {{0, 1}, {3, 4}}});
  CHECK(sl::detail::load_width(blocks, counts{0, 9, 13, 20, 21}) == 1);
}

TEST_CASE("iBEE stops at the first block count that meets its tolerance") {
  const counts lengths = tapering(100000);
  for (const int threads : {2, 8, 64}) {
    for (const sl::entry_index tolerance : {10000, 1000}) {
      CAPTURE(threads, tolerance);
      const auto blocks = assign(sl::schedule::ibee{tolerance}, lengths, threads);
      const auto count = static_cast<int>(blocks.front().size());
      CHECK(wnnt(blocks, lengths) < tolerance);
      CHECK(wnnt(assign(sl::schedule::block_cyclic{count}, lengths, threads), lengths) > tolerance);
      CHECK(wnnt(assign(sl::schedule::ibee{tolerance, count - 1}, lengths, threads), lengths) >=
            tolerance);
    }
  }
  CHECK(assign(sl::schedule::ibee{}, counts(1000, 7), 4).front().size() == 1);
}

TEST_CASE("iBEE keeps its best try when a hub row puts the tolerance out of reach") {
  counts lengths = tapering(3000);
  lengths[1234] = 1000000;
  const auto width = [&](int bound) {
    const auto blocks = assign(sl::schedule::ibee{.max_blocks_per_thread = bound}, lengths, 8);
    CHECK(std::ssize(blocks.front()) <= bound);
    return wnnt(blocks, lengths);
  };
  for (int bound = 2; bound <= 20; ++bound) CHECK(width(bound) <= width(bound - 1));
  CHECK(width(20) < width(1));
  CHECK(width(20) > 900000);
}

TEST_CASE("contiguous runs are within one row of the mean load") {
  const counts lengths = tapering(20000);
  const sl::entry_index total = std::reduce(lengths.begin(), lengths.end());
  for (const int threads : {2, 7, 64}) {
    for (const auto load : loads(assign(sl::schedule::contiguous{}, lengths, threads), lengths)) {
      CHECK(std::abs(load - total / threads) <= std::ranges::max(lengths) + 1);
    }
  }
}

TEST_CASE("schedules refuse a block count below 1") {
  CHECK_THROWS_WITH(assign(sl::schedule::block_cyclic{0}, {1, 2}, 2),
                    "blocks_per_thread is 0, below 1");
  CHECK_THROWS_WITH(assign(sl::schedule::ibee{.max_blocks_per_thread = -1}, {1, 2}, 2),
                    "max_blocks_per_thread is -1, below 1");
}
