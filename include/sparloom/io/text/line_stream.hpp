#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/io/text/descriptor.hpp>
#include <sparloom/io/text/lines.hpp>

namespace sparloom::detail {

/// A plain or gzip file, or a pipe, read from its beginning by one process. What it returns is
/// borrowed until the next call.
class line_stream {
 public:
  /// Throws `error` if the file cannot be read, or is plainly not text.
  explicit line_stream(std::filesystem::path path)
      : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe")) {
    if (!file_) fail(name_of(path_), ": cannot open: ", system_reason());
    gzbuffer(file_.get(), block / 2);
    read_block();
    refuse_other_formats();
  }

  /// The next line, made `plain` and without its line end, or nothing at the end of the file.
  std::optional<std::string_view> line() {
    std::string_view bytes = lines(1);
    if (bytes.empty()) {
      require_intact();
      return std::nullopt;
    }
    ++line_number_;
    const std::string_view line = take_line(bytes);
    try {
      require_short(line);
    } catch (const error& cause) {
      fail_at(path_, line_number_, cause.what(), "; it begins ", excerpt(line));
    }
    return plain(line, scratch_);
  }

  /// The fewest whole lines that make `size` bytes, or else all that are left. A line far over the
  /// limit is cut short and ends the stream. So does damage, silently: see `require_intact`.
  std::string_view lines(std::size_t size) {
    for (std::size_t from = size;; read_block()) {
      const std::size_t end = line_start(unread(), from);
      if (end != std::string_view::npos) return take(end);
      from = std::max(size, unread().size());
      if (from > size + longest_line + 1) ended_ = true;
      if (ended_) break;
    }
    return take(damage_.empty() ? unread().size() : unread().find_last_of("\r\n") + 1);
  }

  /// Throws `error` if the stream ended before the file did.
  void require_intact() const {
    if (!damage_.empty()) fail(name_of(path_), ": ", damage_);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool compressed() const { return gzdirect(file_.get()) == 0; }
  /// How many times `line` has returned one.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }
  /// The bytes of text handed out so far.
  [[nodiscard]] std::int64_t position() const { return position_; }
  /// The bytes of the file used so far.
  [[nodiscard]] std::int64_t file_position() const { return gzoffset(file_.get()); }

 private:
  static constexpr unsigned block = 1U << 17U;

  [[nodiscard]] std::string_view unread() const { return std::string_view(held_).substr(used_); }

  std::string_view take(std::size_t size) {
    const std::string_view bytes = unread().substr(0, size);
    used_ += size;
    position_ += std::ssize(bytes);
    return bytes;
  }

  void read_block() {
    held_.erase(0, std::exchange(used_, 0));
    const std::size_t kept = held_.size();
    held_.resize(kept + block);
    const int got = gzread(file_.get(), held_.data() + kept, block);
    held_.resize(kept + std::max(got, 0));
    ended_ = got < static_cast<int>(block);
    if (!ended_) return;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) {
      damage_ = "cannot read: " + system_reason();
    } else if (status == Z_BUF_ERROR) {
      damage_ = "the compressed stream ends early; the gzip file is truncated";
    } else if (status != Z_OK) {
      damage_ = text("the gzip data is damaged: ", zError(status));
    }
  }

  void refuse_other_formats() const {
    const std::string_view head = unread();
    constexpr std::size_t tar_mark = 257;
    if (head.size() > tar_mark && head[tar_mark - 1] == '\0' &&
        head.substr(tar_mark).starts_with("ustar")) {
      fail_at(path_, 1, "this is a tar archive; extract the file from it first");
    }
    if (head.starts_with("PK\3\4")) {
      fail_at(path_, 1, "this is a zip archive; extract the file from it first");
    }
    if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
      fail_at(path_, 1, "the text is UTF-16; save it as UTF-8 or ASCII");
    }
  }

  std::filesystem::path path_;
  gz_stream file_;
  std::string held_;
  std::string scratch_;
  std::size_t used_ = 0;
  bool ended_ = false;
  std::string damage_;
  std::int64_t position_ = 0;
  std::int64_t line_number_ = 0;
};

}  // namespace sparloom::detail
