#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/plan.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom::detail {

/// A channel that charges its team's meter, while one is running.
template <class C>
class metered_channel {
 public:
  metered_channel(C channel, any_team team, const side& sent, std::size_t element_size)
      : channel_(std::move(channel)), team_(std::move(team)) {
    for (std::size_t p = 0; p < sent.peers.size(); ++p) {
      sent_.emplace_back(sent.peers[p], sent.count(p) * element_size);
    }
  }

  std::span<std::byte> send_buffer() { return channel_.send_buffer(); }
  std::span<std::byte> receive_buffer() { return channel_.receive_buffer(); }

  void start() {
    const team_backend& backend = backend_of(team_);
    if (backend.running == nullptr) return channel_.start();
    for (const auto& [peer, bytes] : sent_) backend.count_message(peer, bytes);
    const auto timed = backend.time_communication();
    channel_.start();
  }

  void finish() {
    const auto timed = backend_of(team_).time_communication();
    channel_.finish();
  }

 private:
  C channel_;
  any_team team_;
  std::vector<std::pair<int, std::size_t>> sent_;
};

}  // namespace sparloom::detail
