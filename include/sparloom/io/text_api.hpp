#pragma once

// For a program's own files and arguments: the library's ways of writing a file and reading a
// number.

#include <filesystem>
#include <string_view>

#include <sparloom/core/team.hpp>

namespace sparloom {
namespace detail {

// Templates only so that libsparloom can hold them: see instances.hpp.
template <class = void>
void write_on_first_rank(const any_team& team, const std::filesystem::path& path,
                         std::string_view contents, bool commit);
template <class = void>
double parse_double(std::string_view number);

}  // namespace detail

/// Writes rank 0's `contents`, whole or not at all, and compressed if the name ends in .gz.
///
/// Collective. Throws `error` for a failure to write. Borrows nothing.
inline void write_text(const any_team& team, const std::filesystem::path& path,
                       std::string_view contents) {
  detail::write_on_first_rank(team, path, contents, true);
}

/// Finds out before a long computation whether its result could be written. The file stays as it
/// is, but a pipe is opened and closed, which ends its reader.
///
/// Collective. Throws `error` with the reason why not. Borrows nothing.
inline void check_writable(const any_team& team, const std::filesystem::path& path) {
  detail::write_on_first_rank(team, path, {}, false);
}

/// A number in any form that a file may have, such as +1.5 or 1D-8, whatever the locale.
///
/// Not collective. Throws `error` unless it is a finite number. Borrows nothing.
inline double parse_real(std::string_view number) { return detail::parse_double(number); }

}  // namespace sparloom
