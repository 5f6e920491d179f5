#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <new>
#include <span>
#include <string>
#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/io/detail/text/descriptor.hpp>

namespace sparloom::detail {

/// The bytes of a file or a pipe, inflated if they are gzip. It calls `inflate` itself, because
/// `gzread` silently drops a member whose header is damaged, and everything after it.
class byte_source {
 public:
  /// Throws `error` if the file cannot be opened.
  explicit byte_source(const std::filesystem::path& path)
      : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_.is_open()) fail(name_of(path), ": cannot open: ", system_reason());
    refill();
    compressed_ = input_.size() >= 2 && input_[0] == 0x1f && input_[1] == 0x8b;
    constexpr int gzip_only = 16;
    if (compressed_ && inflateInit2(&zlib_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  ~byte_source() { inflateEnd(&zlib_); }  // which ignores a stream that was never begun

  /// Fills `out`, or less of it at the end of the file or at `damage`. Returns how many bytes.
  std::size_t read(std::span<char> out) {
    std::size_t done = 0;
    while (done < out.size() && damage_.empty() && (!input_.empty() || refill())) {
      done += compressed_ ? inflate_into(out.subspan(done)) : copy_into(out.subspan(done));
    }
    if (done < out.size() && inside_member_ && damage_.empty()) {
      damage_ = "the compressed stream ends early; the gzip file is truncated";
    }
    return done;
  }

  [[nodiscard]] bool compressed() const { return compressed_; }
  /// Why the bytes ended before the file did, or empty.
  [[nodiscard]] const std::string& damage() const { return damage_; }
  /// The bytes of the file used so far.
  [[nodiscard]] std::int64_t position() const { return fetched_ - std::ssize(input_); }

 private:
  bool refill() {
    std::size_t size = 0;
    while (size < block_.size() && !ended_) {
      const auto got = ::read(file_.number(), block_.data() + size, block_.size() - size);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) damage_ = "cannot read: " + system_reason();
      ended_ = got <= 0;
      if (got > 0) size += got;
    }
    input_ = {block_.data(), size};
    fetched_ += std::ssize(input_);
    return size > 0;
  }

  std::size_t copy_into(std::span<char> out) {
    const std::size_t size = std::min(out.size(), input_.size());
    std::ranges::copy(std::as_bytes(input_.first(size)), std::as_writable_bytes(out).begin());
    input_ = input_.subspan(size);
    return size;
  }

  std::size_t inflate_into(std::span<char> out) {
    if (!inside_member_) {
      // Zeros after a member are padding, as for gzip itself.
      input_ = {std::ranges::find_if(input_, [](Bytef byte) { return byte != 0; }), input_.end()};
      if (input_.empty()) return 0;
      inflateReset(&zlib_);
      member_start_ = position();
    }
    zlib_.next_in = input_.data();
    zlib_.avail_in = static_cast<uInt>(input_.size());
    zlib_.next_out = static_cast<Bytef*>(static_cast<void*>(out.data()));
    zlib_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    input_ = input_.last(zlib_.avail_in);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      damage_ =
          text("the gzip data is damaged: ", zlib_.msg != nullptr ? zlib_.msg : zError(status),
               ", in the member at byte ", member_start_);
    }
    return out.size() - zlib_.avail_out;
  }

  descriptor file_;
  std::vector<Bytef> block_ = std::vector<Bytef>(std::size_t{1} << 16U);
  std::span<Bytef> input_;  ///< the unused end of `block_`
  z_stream zlib_{};
  std::int64_t fetched_ = 0;
  std::int64_t member_start_ = 0;
  bool compressed_ = false;
  bool inside_member_ = false;
  bool ended_ = false;
  std::string damage_;
};

}  // namespace sparloom::detail
