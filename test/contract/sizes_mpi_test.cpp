// What lies beyond 32 bits works, or is refused by name.

#include <algorithm>
#include <numeric>
#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "support/products.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using test::world;

}  // namespace

TEST_CASE("an exchange beyond 2 GiB is refused by name") {
  SKIP_UNLESS(world().size() == 2);
  const sl::side half{{1 - world().rank()}, {0, 1 << 28}};
  for (const char* name : {"p2p", "collective", "put", "get"}) {
    for (const sl::shape form : {sl::shape::sparse, sl::shape::allgather}) {
      const auto open = [&] {
        return sl::any_transport(name).open(world(), {half, half, form}, {8});
      };
      CHECK_THAT(test::refusal(world(), [&] { sl::detail::agree(world(), open); }),
                 ContainsSubstring("one rank's exchange is 2147483648, above the limit"));
    }
  }
}

TEST_CASE("a setup message beyond 2 GiB arrives whole", "[.][thorough]") {
  SKIP_UNLESS(world().size() == 2);
  constexpr global_index n = (1 << 28) + 3;
  std::vector<global_index> entries(world().rank() == 0 ? n : 0);
  std::iota(entries.begin(), entries.end(), 0);
  entries = sl::redistribute(world(), entries, sl::ownership({0, 0, n}));
  REQUIRE(std::ssize(entries) == (world().rank() == 0 ? 0 : n));
  REQUIRE(std::ranges::all_of(entries, [&](const auto& e) { return e == &e - entries.data(); }));
}
