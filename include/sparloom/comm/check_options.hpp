#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/option_table.hpp>

namespace sparloom {

/// Throws `error`, naming the key, for an option that is out of range or differs between ranks.
/// Collective; ranks that agree make one reduction. Borrows nothing.
template <TextOptions O>
void check_options(const any_team& team, const O& options) {
  const auto each = [&](detail::numeric_table table) { O::list(options, table); };
  constexpr double unset = -1;
  std::uint64_t digest = 0;
  try {
    each({[&](std::string_view key, std::optional<double> value, option_range range) {
      detail::check_range(key, value, range);
      digest = detail::hash(digest) + std::bit_cast<std::uint64_t>(value.value_or(unset));
    }});
    if (detail::same_on_all_ranks(team, digest)) return;
    each({[&](std::string_view key, std::optional<double> value, option_range /*range*/) {
      detail::require_same(team, value.value_or(unset), key);
    }});
  } catch (...) {
    detail::share_current_exception(team);
  }
}

}  // namespace sparloom
