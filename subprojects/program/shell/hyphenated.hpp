#pragma once

#include <algorithm>
#include <string>

namespace program {

/// The program's spelling of a name of the library's: bba-aligned for bba_aligned.
inline std::string hyphenated(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace program
