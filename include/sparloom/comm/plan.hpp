#pragma once

#include <string_view>
#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/core/index.hpp>

namespace sparloom {

/// One rank's half of an exchange. Its buffer holds one segment for each peer, back to back.
struct side {
  std::vector<int> peers;               ///< sorted, without this rank; no segment is empty
  std::vector<local_index> offsets{0};  ///< peer p has from `offsets[p]` up to `offsets[p + 1]`
  std::vector<local_index> slots{};     ///< where each element comes from or goes to

  /// Elements in all segments.
  [[nodiscard]] local_index size() const { return offsets.back(); }
  /// Elements in the segment of `peers[p]`.
  [[nodiscard]] local_index count(std::size_t p) const { return offsets[p + 1] - offsets[p]; }
};

/// A promise that lets a transport use a native collective. Any transport may ignore it.
enum class shape {
  sparse,
  allgather,      ///< peers are in one group, and all segments that a rank sends are equal
  reduce_scatter  ///< the reverse: only the sum of the segments that a rank receives matters
};

/// What one rank sends and receives in one exchange. It is plain data, so its traffic can be
/// counted without running it. The shape is the same on every rank.
struct plan {
  side send;
  side recv;
  shape form = shape::sparse;
  int group = 0;  ///< unless sparse: the ranks with equal numbers form a group
};

namespace detail {

/// Appends a segment of `count` elements for `peer`, unless it is empty. `what` names the total.
inline void append_segment(side& s, int peer, global_index count, std::string_view what) {
  if (count == 0) return;
  s.offsets.push_back(narrow<local_index>(s.size() + count, what));
  s.peers.push_back(peer);
}

/// The exchange that goes the other way.
inline plan reversed(const plan& p) {
  shape form = shape::sparse;
  if (p.form == shape::allgather) form = shape::reduce_scatter;
  if (p.form == shape::reduce_scatter) form = shape::allgather;
  return {p.recv, p.send, form, p.group};
}

}  // namespace detail
}  // namespace sparloom
