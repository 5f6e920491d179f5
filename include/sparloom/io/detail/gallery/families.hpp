#pragma once

#include <array>
#include <string_view>

namespace sparloom::detail {

inline constexpr std::array<std::string_view, 9> gallery_forms{
    "poisson5:N",   "poisson7:N",          "poisson27:N",     "jumps:N", "rotated:N:D",
    "elasticity:N", "elasticity:N:varied", "nas:S|W|A|B|C|D", "rmat:S"};

inline std::string_view gallery_family(std::string_view name) {
  return name.substr(0, name.find(':'));
}

}  // namespace sparloom::detail
