#pragma once

// Runs a collective call again and again, with another fault on one rank each time.

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "contract/ledger.hpp"
#include "support/products.hpp"

namespace test {

/// One run of a `scene`. The scene makes good arguments, offers each way to spoil them with a
/// `phrase` of the error that is then due, and ends in `call`. The trial takes up one of the
/// offers.
class trial {
 public:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  struct fault {
    int rank = 0;
    int offer = -1;
    std::int64_t first_refused = never;  ///< among the allocations of the call
    std::int64_t last_refused = never;
  };

  explicit trial(fault planned) : fault_(planned) {}

  /// Whether this rank is to go wrong.
  bool errs(const char* phrase) {
    if (offers++ != fault_.offer) return false;
    due = phrase;
    return world().rank() == fault_.rank;
  }

  template <class V>
  void spoil(V& argument, const std::type_identity_t<V>& bad, const char* phrase) {
    if (errs(phrase)) argument = bad;
  }

  /// For a value that is wrong only because the other ranks have another.
  template <class V>
  void differ(V& argument, const std::type_identity_t<V>& other, const char* phrase = "disagree") {
    if (world().size() > 1) spoil(argument, other, phrase);
  }

  void shorten(auto& values, const char* phrase) {
    if (errs(phrase)) values.pop_back();
  }

  /// A callback, which throws if that is the fault.
  auto callback() {
    return [throws = errs("from the callback")](const auto&... /*arguments*/) {
      if (throws) throw std::runtime_error("from the callback");
    };
  }

  /// `act` returns a checksum of its result. It allocates only within the library.
  void call(const std::function<double()>& act) {
    constexpr unsigned seconds_of_a_hang = 30;
    std::signal(SIGALRM, [](int /*signal*/) {
      grant_allocations();
      std::abort();  // Catch2 then names the scene and the fault
    });
    alarm(seconds_of_a_hang);
    refuse_allocations(world().rank() == fault_.rank ? fault_.first_refused : never,
                       fault_.last_refused);
    try {
      checksum = act();
      allocations = grant_allocations();
    } catch (const sparloom::error& refused) {
      grant_allocations();
      message = refused.what();
    } catch (...) {
      grant_allocations();
      throw;
    }
    REQUIRE(sparloom::detail::same_on_all_ranks(world(), std::hash<std::string>{}(message)));
    alarm(0);
  }

  int offers = 0;
  std::string due;
  std::string message;
  double checksum = 0;
  std::int64_t allocations = 0;

 private:
  fault fault_;
};

using scene = std::function<void(trial&)>;

inline trial run(const scene& play, trial::fault planned = {}) {
  trial t(planned);
  play(t);
  return t;
}

/// Each fault that the scene offers gives its error on every rank, and does no lasting harm.
inline void check_bad_arguments(const scene& play) {
  const trial good = run(play);
  REQUIRE_THAT(good.message, Catch::Matchers::Equals(""));
  for (int offer = 0; offer < good.offers; ++offer) {
    const int rank = (world().size() - 1) * (1 - offer % 2);
    CAPTURE(offer, rank);
    const trial bad = run(play, {rank, offer});
    REQUIRE_THAT(bad.message, ContainsSubstring(bad.due));
  }
  const trial again = run(play);
  REQUIRE_THAT(again.message, Catch::Matchers::Equals(""));
  REQUIRE(again.checksum == good.checksum);
}

/// The same for `count` of the call's allocations on `rank`, spread evenly. By turns one fails
/// alone, and one with all that follow it. A call may also do without the memory, if its result is
/// the same.
inline void check_failed_allocations(const scene& play, int rank, std::int64_t count) {
  const trial good = run(play);
  const std::int64_t all = sparloom::detail::gather_each(world(), good.allocations)[rank];
  const std::int64_t stride = all / count + 1;
  for (std::int64_t first = pick(stride, all, world().size()); first < all; first += stride) {
    const bool alone = (first / stride + rank) % 2 == 0;
    CAPTURE(rank, first, alone);
    const trial starved = run(play, {rank, -1, first, alone ? first : trial::never});
    if (starved.message.empty()) {
      REQUIRE(starved.checksum == good.checksum);
    } else {
      // A field split puts the block's name in front.
      REQUIRE_THAT(starved.message,
                   Catch::Matchers::EndsWith("out of memory on rank " + std::to_string(rank)));
    }
  }
  const trial again = run(play);
  REQUIRE_THAT(again.message, Catch::Matchers::Equals(""));
  REQUIRE(again.checksum == good.checksum);
}

}  // namespace test
