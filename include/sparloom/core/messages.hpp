#pragma once

// File names, line numbers and quoted input in error messages.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <sparloom/core/error.hpp>

namespace sparloom {
namespace detail {

/// The length of the UTF-8 character that `bytes` begins with, or 0 for a control character or
/// anything malformed.
inline std::size_t printable_length(std::string_view bytes) {
  const auto within = [&](std::size_t k, int low, int high) {
    return k < bytes.size() && low <= static_cast<unsigned char>(bytes[k]) &&
           static_cast<unsigned char>(bytes[k]) <= high;
  };
  if (within(0, ' ', '~')) return 1;
  const int lead = static_cast<unsigned char>(bytes[0]);
  const int low = lead == 0xc2 || lead == 0xe0 ? 0xa0 : (lead == 0xf0 ? 0x90 : 0x80);
  const int high = lead == 0xed ? 0x9f : (lead == 0xf4 ? 0x8f : 0xbf);
  if (!within(0, 0xc2, 0xf4) || !within(1, low, high)) return 0;
  if (lead < 0xe0) return 2;
  if (!within(2, 0x80, 0xbf)) return 0;
  if (lead < 0xf0) return 3;
  return within(3, 0x80, 0xbf) ? 4 : 0;
}

/// `bytes` as one line of valid UTF-8, cut after about `limit` bytes. Other bytes appear as \xNN.
inline std::string printable(std::string_view bytes, std::size_t limit) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out;
  while (!bytes.empty() && out.size() < limit) {
    const std::size_t length = printable_length(bytes);
    const auto byte = static_cast<unsigned char>(bytes[0]);
    if (length > 0) {
      out += bytes.substr(0, length);
    } else if (byte == '\t') {
      out += "\\t";
    } else {
      out += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
    }
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return bytes.empty() ? out : out + "...";
}

/// `words` without the `padding` at either end.
inline std::string_view trimmed(std::string_view words, std::string_view padding = " \t\r\n") {
  words.remove_prefix(std::min(words.find_first_not_of(padding), words.size()));
  return words.substr(0, words.find_last_not_of(padding) + 1);
}

/// A piece of a file, fit to appear in a message.
inline std::string excerpt(std::string_view bytes) { return text('"', printable(bytes, 80), '"'); }

inline std::string name_of(const std::filesystem::path& path) {
  return path.empty() ? "\"\"" : printable(path.native(), 1024);
}

/// The text of `errno`.
inline std::string system_reason() { return std::generic_category().message(errno); }

template <class... Parts>
[[noreturn, gnu::cold]] void fail_at(const std::filesystem::path& path, std::int64_t line,
                                     const Parts&... cause) {
  throw_joined(
      {phrase(name_of(path)), phrase(", line "), phrase(line), phrase(": "), phrase(cause)...});
}

}  // namespace detail

/// `bytes`, such as a file's name, as one line of valid UTF-8, as errors quote them: other bytes
/// appear as `\xNN`. Not collective; borrows nothing.
inline std::string printable(std::string_view bytes) {
  return detail::printable(bytes, std::string::npos);
}

}  // namespace sparloom
