#pragma once

// From the times of messages of several sizes to three protocols, each a straight line.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <span>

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
      const locality_costs costs{0,
                                 limit_after(small),
                                 limit_after(middle),
                                 fit_line(small),
                                 fit_line(middle),
                                 fit_line(large)};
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

}  // namespace sparloom::detail
