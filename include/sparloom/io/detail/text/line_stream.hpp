#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/io/detail/text/byte_source.hpp>
#include <sparloom/io/detail/text/foreign_formats.hpp>
#include <sparloom/io/detail/text/lines.hpp>

namespace sparloom::detail {

/// A plain or gzip file, or a pipe, read from its beginning by one process. What it returns is
/// borrowed until the next call.
class line_stream {
 public:
  /// Throws `error` if the file cannot be read, or is plainly not text.
  explicit line_stream(std::filesystem::path path) : path_(std::move(path)), file_(path_) {
    read_block();
    if (const std::string_view advice = foreign_format(buffered()); !advice.empty())
      fail_at(path_, 1, advice);
  }

  /// Reads lines until `stop(line)` holds, or returns false at the end of the file. Each is made
  /// `plain` and has no line end. An `error` from `stop` gains the file's name and the line.
  template <class Stop>
  bool read_until(const Stop& stop) {
    for (std::string_view bytes = lines(1); !bytes.empty(); bytes = lines(1)) {
      ++line_number_;
      last_line_bytes_ = bytes.size();
      const std::string_view line = take_line(bytes);
      try {
        if (std::ssize(line) > longest_line)
          fail("the line is over ", longest_line, " bytes long; it begins ", excerpt(line));
        if (stop(plain(line, scratch_))) return true;
      } catch (const error& cause) {
        fail_at(path_, line_number_, cause.what());
      }
    }
    require_intact();
    return false;
  }

  /// Leaves unread the line at which `read_until` has just stopped.
  void put_back_line() {
    used_ -= last_line_bytes_;
    position_ -= static_cast<std::int64_t>(last_line_bytes_);
    --line_number_;
  }

  /// Whether at least two records are still to come. It leaves them unread.
  bool has_two_records() {
    for (std::size_t size = 1; size <= 4 * longest_line; size *= 2) {
      const std::size_t bytes = lines_ahead(size);
      if (count_lines(buffered().substr(0, bytes)).records >= 2) return true;
      if (bytes < size) break;
    }
    return false;
  }

  /// Some of the unread bytes: at first 128 KiB, or the whole of a shorter file.
  [[nodiscard]] std::string_view buffered() const { return std::string_view(held_).substr(used_); }

  /// The fewest whole lines that make `size` bytes, or else all that are left. A line far over the
  /// limit is cut short and ends the stream. So does damage, silently: see `require_intact`.
  std::string_view lines(std::size_t size) {
    const std::size_t length = lines_ahead(size);
    const std::string_view bytes = buffered().substr(0, length);
    used_ += length;
    position_ += std::ssize(bytes);
    return bytes;
  }

  /// Throws `error` if the stream ended before the file did.
  void require_intact() const {
    if (!file_.damage().empty()) fail(name_of(path_), ": ", file_.damage());
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool compressed() const { return file_.compressed(); }
  /// The lines that `read_until` has taken.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }
  /// The bytes of text handed out so far.
  [[nodiscard]] std::int64_t position() const { return position_; }
  /// The bytes of the file used so far.
  [[nodiscard]] std::int64_t file_position() const { return file_.position(); }

 private:
  static constexpr std::size_t block = std::size_t{1} << 17U;

  /// Buffers what `lines(size)` would return, and gives its length.
  std::size_t lines_ahead(std::size_t size) {
    for (std::size_t from = size;; read_block()) {
      const std::size_t end = line_start(buffered(), from);
      if (end != std::string_view::npos) return end;
      from = std::max(size, buffered().size());
      if (from > size + longest_line + 1) ended_ = true;
      if (ended_) break;
    }
    return file_.damage().empty() ? buffered().size() : buffered().find_last_of("\r\n") + 1;
  }

  void read_block() {
    held_.erase(0, std::exchange(used_, 0));
    const std::size_t kept = held_.size();
    held_.resize(kept + block);
    const std::size_t got = file_.read({held_.data() + kept, block});
    held_.resize(kept + got);
    ended_ = got < block;
  }

  std::filesystem::path path_;
  byte_source file_;
  std::string held_;
  std::string scratch_;
  std::size_t used_ = 0;
  bool ended_ = false;
  std::size_t last_line_bytes_ = 0;
  std::int64_t position_ = 0;
  std::int64_t line_number_ = 0;
};

}  // namespace sparloom::detail
