#pragma once

// Timing a route as a product would run it.

#include <algorithm>
#include <limits>
#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/core/detail/meter.hpp>

namespace sparloom::detail {

/// Collective. The slowest rank's seconds for one call of `run`: the mean of `calls`, and the best
/// of `repeats`. Each repeat begins with one more call, as a warm-up.
template <class Run>
double seconds_per_call(const any_team& team, int calls, int repeats, const Run& run) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    sync_errors(team);
    run();
    stopwatch clock;
    for (int call = 0; call < calls; ++call) run();
    best = std::min(best, max_all(team, clock.lap()) / calls);
  }
  return best;
}

/// A route with open channels and a vector of zeros to send along it. Everything is collective.
template <class V>
class trial {
 public:
  trial(const network& net, const route& way, direction towards)
      : team_(net.team), towards_(towards), owned_(way.owned), exchange_(net, way, towards) {
    std::fill_n(exchange_.wanted(), way.wanted, V{});
  }

  [[nodiscard]] double seconds(int calls, int repeats = 1) {
    return seconds_per_call(team_, calls, repeats, [&] {
      exchange_.start(owned_.data());
      if (towards_ == direction::expand) return exchange_.finish_expand();
      exchange_.finish_fold([&](std::size_t i, V sum) { owned_[i] += sum; });
    });
  }

 private:
  any_team team_;
  direction towards_;
  std::vector<V> owned_;
  exchange<V> exchange_;
};

}  // namespace sparloom::detail
