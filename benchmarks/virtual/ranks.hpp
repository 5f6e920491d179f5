#pragma once

// Virtual ranks: a team and a transport on which the library runs unchanged, with all ranks in one
// process. They copy each other's memory, and note each operation in a trace.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <sparloom/comm/transport.hpp>
#include <sparloom/solve/any_operator.hpp>

#include "virtual/lockstep.hpp"
#include "virtual/trace.hpp"

namespace bench {

class virtual_backend final : public sparloom::detail::team_backend {
 public:
  using reduction_payload = sparloom::detail::reduction_payload;
  using outgoing = sparloom::detail::message<const std::byte>;
  using incoming = sparloom::detail::message<std::byte>;

  virtual_backend(lockstep& ranks, trace& record, int mine, int count)
      : ranks_(ranks), record_(record) {
    rank = mine;
    node_of = nodes_of(count);
  }

  virtual_backend(const virtual_backend& all, int every)
      : team_backend(all, every), ranks_(all.ranks_), record_(all.record_), connected_(false) {}

  /// The members agree on a context for each of two communicators.
  void connect() const override {
    if (std::exchange(connected_, true)) return;
    std::array<std::int64_t, 1> context{};
    for (int communicator = 0; communicator < 2; ++communicator)
      reduce(context, sparloom::reduction::max);
  }

  void reduce(std::span<double> values, sparloom::reduction op) const override {
    all_reduce(values, op);
  }

  void reduce(std::span<std::int64_t> values, sparloom::reduction op) const override {
    all_reduce(values, op);
  }

  void sum_during(std::span<double> values, const std::function<void()>& work) const override {
    all_reduce(values, sparloom::reduction::sum);
    work();
  }

  void broadcast(std::span<std::byte> bytes, int root) const override {
    meet(bytes, [&](const auto& all) {
      spread(all, root);
      note(operation::broadcast, bytes.size());
    });
  }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> whole,
                  std::span<const int> /*sizes*/, std::span<const int> offsets) const override {
    meet(std::pair(mine, whole), [&](const auto& all) {
      std::vector<std::span<std::byte>> results;
      for (const auto& [part, result] : all) {
        std::ranges::copy(part, whole.begin() + offsets[results.size()]);
        results.push_back(result);
      }
      spread(results, 0);
      note(operation::all_gather, whole.size());
    });
  }

  void checked_reduce(reduction_payload& payload) const override {
    meet(&payload, [&](const auto& all) {
      for (const reduction_payload* other : std::span(all).subspan(1)) payload.merge(*other);
      for (reduction_payload* result : all) *result = payload;
      note(operation::all_reduce, sizeof payload);
    });
  }

  /// The counts travel, their receipts come back, and the ranks reduce.
  [[nodiscard]] bool announce(std::span<const std::int64_t> out, std::span<std::int64_t> in,
                              reduction_payload& payload) const override {
    meet(std::pair(out, in), [&](const auto& all) {
      pattern counts;
      pattern receipts;
      for (int to = 0; to < std::ssize(all); ++to) {
        for (int from = 0; from < std::ssize(all); ++from) {
          const std::int64_t count = all[to].second[from] = all[from].first[to];
          if (count == 0 || from == to) continue;
          counts.push_back({from, to, sizeof count});
          receipts.push_back({to, from, 1});
        }
      }
      note(std::move(counts), nullptr);
      note(std::move(receipts), nullptr);
    });
    checked_reduce(payload);
    return true;
  }

  bool transfer(std::span<const outgoing> out, std::span<const incoming> in,
                bool /*wary*/) const override {
    exchange(out, in, nullptr);
    return true;
  }

  /// `transfer` for a `channel`. Each rank's `out` is sorted by peer.
  void exchange(std::span<const outgoing> out, std::span<const incoming> in,
                const void* channel) const {
    meet(std::pair(out, in), [&](const auto& all) {
      pattern messages;
      for (int to = 0; to < std::ssize(all); ++to) {
        for (const auto& [from, place] : all[to].second) {
          const auto sent = std::ranges::lower_bound(all[from].first, to, {}, &outgoing::peer);
          if (sent == all[from].first.end() || sent->peer != to ||
              sent->bytes.size() != place.size()) {
            throw std::logic_error("a rank awaits a message that is not sent");
          }
          std::ranges::copy(sent->bytes, place.begin());
          messages.push_back({from, to, std::ssize(place)});
        }
      }
      note(std::move(messages), channel);
    });
  }

  /// `lockstep::meet`. The library keeps one nest of operators for each thread, so it is set aside.
  template <class Brought, class Act>
  void meet(const Brought& bring, const Act& act) const {
    const sparloom::detail::new_nest aside;
    ranks_.meet(stride, bring, act);
  }

 private:
  [[nodiscard]] std::unique_ptr<team_backend> sub_team(int every) const override {
    return std::make_unique<virtual_backend>(*this, every);
  }

  template <class V>
  void all_reduce(std::span<V> values, sparloom::reduction op) const {
    const auto combine = [op](V a, V b) {
      if (op == sparloom::reduction::sum) return a + b;
      return op == sparloom::reduction::min ? std::min(a, b) : std::max(a, b);
    };
    meet(values, [&](const auto& all) {
      for (std::size_t r = 1; r < all.size(); ++r) {
        std::ranges::transform(values, all[r], values.begin(), combine);
      }
      spread(all, 0);
      note(operation::all_reduce, values.size_bytes());
    });
  }

  template <class V>
  static void spread(const std::vector<std::span<V>>& all, int root) {
    for (int r = 0; r < std::ssize(all); ++r) {
      if (r != root) std::ranges::copy(all[root], all[r].begin());
    }
  }

  void note(operation what, std::size_t bytes) const {
    note({.what = what, .bytes = static_cast<std::int64_t>(bytes)});
  }

  void note(pattern messages, const void* channel) const {
    for (auto& [from, to, bytes] : messages) {
      from *= stride;
      to *= stride;
    }
    note({.messages = record_.keep(std::move(messages)), .channel = channel});
  }

  void note(step done) const {
    if (running != nullptr) done.level = running->depth;
    done.stride = stride;
    record_.add(done);
  }

  lockstep& ranks_;
  trace& record_;
  mutable bool connected_ = true;
};

class virtual_team : public sparloom::any_team {
 public:
  explicit virtual_team(std::shared_ptr<const virtual_backend> made) : any_team(std::move(made)) {}

  [[nodiscard]] const virtual_backend& backend() const {
    return static_cast<const virtual_backend&>(backend_of(*this));
  }

  /// Collective, and not in the trace. Runs rank 0's `act` while all ranks stand here.
  void once(const std::function<void()>& act) const {
    backend().meet(0, [&](const auto& /*all*/) { act(); });
  }
};

/// Sends the messages that `p2p` would.
struct virtual_p2p {
  using team_type = virtual_team;

  class channel : public sparloom::detail::channel_buffers {
   public:
    channel(virtual_team team, const sparloom::plan& p, sparloom::element_type element)
        : channel_buffers(p.send.size() * element.size, p.recv.size() * element.size),
          team_(std::move(team)),
          out_(sparloom::detail::messages_of<const std::byte>(p.send, send_buffer(), element)),
          in_(sparloom::detail::messages_of<std::byte>(p.recv, receive_buffer(), element)) {}

    void start() {}
    void finish() { team_.backend().exchange(out_, in_, this); }

   private:
    virtual_team team_;
    std::vector<virtual_backend::outgoing> out_;
    std::vector<virtual_backend::incoming> in_;
  };

  [[nodiscard]] static channel open(const virtual_team& team, const sparloom::plan& p,
                                    sparloom::element_type element) {
    return {team, p, element};
  }
};

/// Runs `body` on so many ranks, of one thread each, and adds their operations to `record`.
inline void run_ranks(int count, trace& record,
                      const std::function<void(const virtual_team&)>& body) {
  lockstep ranks(count);
  ranks.run([&](int rank) {
    body(virtual_team(std::make_shared<virtual_backend>(ranks, record, rank, count)));
  });
}

}  // namespace bench

template <>
inline constexpr bool sparloom::detail::opens_unchecked<bench::virtual_p2p> = true;
template <>
inline constexpr bool sparloom::detail::is_built_in<bench::virtual_p2p> = true;
