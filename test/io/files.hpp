#pragma once

// What the suites that read and write Matrix Market files share.

#include <complex>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include <sparloom/io/matrix_market.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"
#include "support/team.hpp"

namespace test::files {

using complex = std::complex<double>;
using reals = std::vector<double>;

inline constexpr const char* general = "%%MatrixMarket matrix coordinate real general\n";
inline constexpr const char* symmetric = "%%MatrixMarket matrix coordinate real symmetric\n";
inline constexpr const char* array = "%%MatrixMarket matrix array real general\n";

inline std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline sparloom::ownership even(sparloom::global_index n) {
  return sparloom::ownership::even(n, world().size());
}

template <class T>
std::vector<T> joined(const std::vector<T>& mine) {
  return sparloom::detail::gather_all<T>(world(), mine);
}

inline std::string error_of(const std::function<void()>& act) {
  try {
    act();
  } catch (const sparloom::error& failure) {
    return failure.what();
  }
  return "no error";
}

inline void refused(const std::string& cause, const std::function<void()>& act) {
  CHECK_THAT(error_of(act), ContainsSubstring(cause));
}

}  // namespace test::files
