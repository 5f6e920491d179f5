#pragma once

// The experiments of a calibration: ranks at one distance from each other form rings, and time
// exchanges around them. The times are fitted by three protocols, each a straight line.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/trial.hpp>
#include <sparloom/model/detail/cost.hpp>

namespace sparloom::detail {

struct timed_message {
  int bytes;
  double seconds;

  /// 1/t², for a least-squares fit of relative errors. Times below 1 ns count as 1 ns.
  [[nodiscard]] double weight() const { return 1 / std::max(seconds * seconds, 1e-18); }
};

inline double squared_error(message_cost line, std::span<const timed_message> samples) {
  double sum = 0;
  for (const timed_message& s : samples) {
    const double miss = seconds_of(line, s.bytes) - s.seconds;
    sum += s.weight() * miss * miss;
  }
  return sum;
}

/// The line of least relative error whose α and β are not negative, through two sizes or more.
inline message_cost fit_line(std::span<const timed_message> samples) {
  double w = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (const timed_message& s : samples) {
    w += s.weight();
    x += s.weight() * s.bytes;
    y += s.weight() * s.seconds;
    xx += s.weight() * s.bytes * s.bytes;
    xy += s.weight() * s.bytes * s.seconds;
  }
  const double beta = (w * xy - x * y) / (w * xx - x * x);
  if (beta < 0) return {y / w, 0};
  if (y < beta * x) return {0, xy / xx};
  return {(y - beta * x) / w, beta};
}

/// The two limits and three lines that fit best. There must be nine `samples` or more, sorted by
/// size. A limit is the power of two above the last size below it.
inline locality_costs fit_protocols(std::span<const timed_message> samples) {
  constexpr std::size_t fewest = 3;
  const auto limit_after = [](std::span<const timed_message> run) {
    return static_cast<int>(std::bit_ceil(run.back().bytes + 1U));
  };
  locality_costs best;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = fewest; i + 2 * fewest <= samples.size(); ++i) {
    for (std::size_t j = i + fewest; j + fewest <= samples.size(); ++j) {
      const auto small = samples.first(i);
      const auto middle = samples.subspan(i, j - i);
      const auto large = samples.subspan(j);
      locality_costs costs{.short_limit = limit_after(small), .eager_limit = limit_after(middle)};
      costs.short_message = fit_line(small);
      costs.eager = fit_line(middle);
      costs.rendezvous = fit_line(large);
      const double error = squared_error(costs.short_message, small) +
                           squared_error(costs.eager, middle) +
                           squared_error(costs.rendezvous, large);
      if (error >= least) continue;
      least = error;
      best = costs;
    }
  }
  return best;
}

/// Collective. The slowest rank's seconds for an exchange of doubles. Its plan has no slots, and
/// may name a peer more than once.
using exchange_timer = std::function<double(plan)>;

/// Times the packing and the two-sided messages of a product, as the best of `repeats`.
inline exchange_timer real_timer(const any_team& team, int repeats) {
  return [team, repeats](plan p) {
    const local_index words = p.send.size();
    p.send.slots.resize(words);
    p.recv.slots.resize(words);
    std::iota(p.send.slots.begin(), p.send.slots.end(), 0);
    std::iota(p.recv.slots.begin(), p.recv.slots.end(), words);
    const auto work = max_all(team, 64 * std::ssize(p.send.peers) + words + 1);
    const auto calls = static_cast<int>(std::clamp<std::int64_t>(8192 / work, 1, 16));
    trial<double> run(network(team), {words, words, 2 * words, {{p, false}}}, direction::expand);
    return run.seconds(calls, repeats);
  };
}

/// Ranks that give the same label form a ring; those that give none are idle. All is collective.
class rings {
 public:
  rings(any_team team, exchange_timer timer, std::optional<int> label)
      : team_(std::move(team)), timer_(std::move(timer)) {
    const std::vector<int> labels = gather_each(team_, label.value_or(-1));
    if (label) ring_ = ranks_where(team_, [&](int rank) { return labels[rank] == *label; });
    if (ring_.size() < 2) ring_.clear();
  }

  [[nodiscard]] bool exist() const { return on_any_rank(team_, !ring_.empty()); }

  /// The most ranks of one node that are in rings.
  [[nodiscard]] int most_on_a_node() const {
    std::vector<int> count(team_.size());
    const std::vector<int> in_ring = gather_each(team_, ring_.empty() ? 0 : 1);
    for (int rank = 0; rank < team_.size(); ++rank) count[team_.nodes()[rank]] += in_ring[rank];
    return std::ranges::max(count);
  }

  /// An exchange in which each rank sends `messages` of `words` doubles, round-robin over its ring.
  [[nodiscard]] double seconds(int messages, int words) const {
    const auto size = std::ssize(ring_);
    const auto place = std::ranges::find(ring_, team_.rank()) - ring_.begin();
    plan p;
    for (int k = 0; k < messages && size > 0; ++k) {
      const auto shift = 1 + k % (size - 1);
      p.send.peers.push_back(ring_[(place + shift) % size]);
      p.recv.peers.push_back(ring_[(place + size - shift) % size]);
      p.send.offsets.push_back((k + 1) * words);
    }
    std::ranges::sort(p.recv.peers);  // as in a product, not in the order of arrival
    p.recv.offsets = p.send.offsets;
    return timer_(std::move(p));
  }

  /// What one more small message adds to an exchange.
  [[nodiscard]] double message_seconds() const {
    const double one = seconds(1, 1);
    return std::max(0.0, seconds(together, 1) - one) / (together - 1);
  }

  /// What a byte of one long message adds.
  [[nodiscard]] double byte_seconds() const {
    const double one = seconds(1, 1);
    return std::max(0.0, seconds(1, longest) - one) / ((longest - 1) * sizeof(double));
  }

  /// What an exchange takes beyond its messages.
  [[nodiscard]] double latency() const {
    const double each = message_seconds();
    return std::max(0.0, seconds(1, 1) - each);
  }

  [[nodiscard]] locality_costs costs() const {
    const double wait = latency();
    std::vector<timed_message> samples;
    // Protocols change near powers of two, so the sizes lie between those.
    for (int words = 1; words <= longest; words = std::max(3, 2 * words)) {
      const double each = std::max(0.0, seconds(together, words) - wait) / together;
      samples.push_back({words * static_cast<int>(sizeof(double)), each});
    }
    locality_costs fitted = fit_protocols(samples);
    fitted.latency = wait;
    fitted.measured = true;
    return fitted;
  }

 private:
  static constexpr int together = 8;
  static constexpr int longest = 3 * 16384;

  any_team team_;
  exchange_timer timer_;
  std::vector<int> ring_;
};

}  // namespace sparloom::detail
