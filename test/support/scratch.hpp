#pragma once

#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>

#include <sparloom/io/detail/text/text_reader.hpp>

#include "support/catch.hpp"
#include "support/team.hpp"

namespace test {

inline void on_first_rank(const std::function<void()>& act) {
  sparloom::detail::sync_errors(world());
  if (world().rank() == 0) act();
  sparloom::detail::sync_errors(world());
}

/// A folder that all ranks use for the length of one test.
class scratch {
 public:
  scratch() {
    on_first_rank([&] { std::filesystem::create_directory(folder_); });
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    on_first_rank([&] { std::filesystem::remove_all(folder_); });
  }

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }

  /// A name that ends in .gz is compressed.
  std::filesystem::path save(const std::string& bytes, const std::string& name = "a.mtx") const {
    on_first_rank([&] {
      gzFile file = gzopen((folder_ / name).c_str(), name.ends_with(".gz") ? "wb1" : "wbT");
      gzwrite(file, bytes.data(), bytes.size());
      REQUIRE(gzclose(file) == Z_OK);
    });
    return folder_ / name;
  }

  std::ptrdiff_t files() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() /
      sparloom::detail::text("sparloom-test-", sparloom::detail::max_all(world(), getpid()));
};

}  // namespace test
