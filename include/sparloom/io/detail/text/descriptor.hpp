#pragma once

#include <unistd.h>
#include <zlib.h>

#include <memory>
#include <utility>

namespace sparloom::detail {

/// Owns an open file, or nothing if its number is negative.
class descriptor {
 public:
  explicit descriptor(int number = -1) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() {
    if (is_open()) ::close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

struct gz_closer {
  void operator()(gzFile file) const { gzclose(file); }
};

/// Owns a zlib stream, which may be compressed or plain.
using gz_stream = std::unique_ptr<gzFile_s, gz_closer>;

}  // namespace sparloom::detail
