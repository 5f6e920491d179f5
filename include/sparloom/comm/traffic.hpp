#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/comm/detail/route.hpp>

namespace sparloom {

/// The messages of one product. A word is one scalar. A native collective counts as the direct
/// messages that it stands for.
struct traffic {
  std::int64_t messages_max = 0;  ///< sent by the rank that sends most
  std::int64_t words_max = 0;
  std::int64_t messages = 0;  ///< sent by all ranks
  std::int64_t words = 0;
  std::int64_t internode_messages = 0;  ///< sent by all ranks to other nodes
  std::int64_t internode_words = 0;

  bool operator==(const traffic&) const = default;
};

/// Seconds that a rank has spent in each phase of its products.
struct phase_times {
  double local = 0;      ///< multiplying
  double transpose = 0;  ///< in BBA's transpose
  double expand = 0;     ///< fetching entries of x
  double fold = 0;       ///< adding up partial sums
};

namespace detail {

/// What `rank` has sent, if it had sent `t` before and then runs `way`.
inline traffic traffic_of_rank(std::span<const int> node_of, int rank, const route& way,
                               direction towards, traffic t = {}) {
  for (const stage& s : way.stages) {
    const side& sent = towards == direction::expand ? s.moves.send : s.moves.recv;
    for (std::size_t p = 0; p < sent.peers.size(); ++p) {
      t.messages_max = ++t.messages;
      t.words_max = t.words += sent.count(p);
      if (node_of[sent.peers[p]] == node_of[rank]) continue;
      ++t.internode_messages;
      t.internode_words += sent.count(p);
    }
  }
  return t;
}

/// The traffic of a product, from that of each rank.
inline traffic combined(std::span<const traffic> ranks) {
  traffic all;
  for (const traffic& t : ranks) {
    all.messages_max = std::max(all.messages_max, t.messages_max);
    all.words_max = std::max(all.words_max, t.words_max);
    all.messages += t.messages;
    all.words += t.words;
    all.internode_messages += t.internode_messages;
    all.internode_words += t.internode_words;
  }
  return all;
}

/// Collective. The same over the ranks of `team`.
inline traffic combined(const any_team& team, const traffic& mine) {
  const reduction_payload all = checked_reduce(
      team, {.greatest = {mine.messages_max, mine.words_max},
             .counts = {mine.messages, mine.words, mine.internode_messages, mine.internode_words}});
  return {all.greatest[0], all.greatest[1], all.counts[0],
          all.counts[1],   all.counts[2],   all.counts[3]};
}

/// What `rank` sends when it runs `expand` forwards and `fold` in reverse.
inline traffic traffic_of_rank(std::span<const int> node_of, int rank, const route& expand,
                               const route& fold) {
  const traffic expanded = traffic_of_rank(node_of, rank, expand, direction::expand);
  return traffic_of_rank(node_of, rank, fold, direction::fold, expanded);
}

}  // namespace detail
}  // namespace sparloom
