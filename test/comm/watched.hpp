#pragma once

// Matrices under any partitioner and transport, and a transport that a test can watch and slow.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "support/products.hpp"

namespace test {

using routed_matrix = sparloom::matrix<double, sparloom::csr, sparloom::any_partitioner,
                                       sparloom::any_transport, sparloom::schedule::block>;

/// Collective.
inline routed_matrix make(const sparloom::mpi::team& team, const whole_matrix<double>& whole,
                          const char* partitioner, const sparloom::any_transport& transport,
                          sparloom::process_grid grid = {}) {
  return {team, whole.share(team), {{}, sparloom::any_partitioner(partitioner, grid), transport}};
}

/// Collective. One product, for the sake of its messages.
inline void multiply(const routed_matrix& a) {
  auto y = a.make_vector();
  a.apply(std::vector<double>(a.local_cols()), y);
}

struct sent_message {
  int peer;
  std::int64_t words;
};

/// p2p, which notes each message as it starts, and can take its time.
struct watched {
  using team_type = sparloom::mpi::team;

  struct channel : sparloom::detail::p2p_channel {
    void start() {
      for (std::size_t p = 0; log && p < out.peers.size(); ++p) {
        log->push_back({out.peers[p], out.count(p)});
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(start_ms));
      p2p_channel::start();
    }

    void finish() {
      std::this_thread::sleep_for(std::chrono::milliseconds(finish_ms));
      p2p_channel::finish();
    }

    sparloom::side out;
    std::vector<sent_message>* log;
    std::int64_t start_ms;
    int finish_ms;
  };

  [[nodiscard]] channel open(const team_type& team, const sparloom::plan& p,
                             sparloom::element_type element) const {
    const auto leaves = [&](int peer) { return team.nodes()[peer] != team.nodes()[team.rank()]; };
    const auto delay = start_ms + crossing_ms * std::ranges::count_if(p.send.peers, leaves);
    return {sparloom::p2p::open(team, p, element), p.send, log, delay, finish_ms};
  }

  std::vector<sent_message>* log = nullptr;
  int start_ms = 0;
  int crossing_ms = 0;  ///< more at the start, for each message to another node
  int finish_ms = 0;
};

}  // namespace test
