#pragma once

// The record of what virtual ranks have communicated.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace bench {

/// Consecutive ranks share a node.
inline constexpr int ranks_per_node = 16;

inline std::vector<int> nodes_of(int ranks) {
  std::vector<int> node_of(ranks);
  for (int rank = 0; rank < ranks; ++rank) node_of[rank] = rank / ranks_per_node;
  return node_of;
}

struct sent_message {
  int from;
  int to;
  std::int64_t bytes;

  auto operator<=>(const sent_message&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The messages of one exchange.
using pattern = std::vector<sent_message>;

enum class operation { exchange, all_reduce, all_gather, broadcast };

/// One operation of a team. Messages have the ranks of the whole team.
struct step {
  operation what = operation::exchange;
  std::int64_t bytes = 0;              ///< of a collective's result
  const pattern* messages = nullptr;   ///< of an exchange
  const void* channel = nullptr;       ///< that carried it, if it was no exchange of a setup
  std::optional<std::size_t> level{};  ///< of the AMG, if it was for one that has a profile
  int stride = 1;                      ///< every `stride`-th rank has taken part
};

class trace {
 public:
  void add(const step& next) { steps_.push_back(next); }

  /// Equal patterns are kept once, for as long as the trace lives.
  const pattern* keep(pattern messages) { return &*patterns_.insert(std::move(messages)).first; }

  /// The steps since the last cut.
  std::vector<step> cut() { return std::exchange(steps_, {}); }

 private:
  std::vector<step> steps_;
  std::set<pattern> patterns_;
};

}  // namespace bench
