#pragma once

// A `machine` as text: a line with the format's name and version, a line of a name and a value for
// each parameter, and a line that says "end", without which a file that was cut short could pass.

#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/line_stream.hpp>
#include <sparloom/io/detail/text/output_file.hpp>
#include <sparloom/model/machine.hpp>

namespace sparloom {
namespace detail {

inline constexpr std::string_view machine_format = "sparloom-machine";
inline constexpr int machine_version = 1;

/// Sets `to`, the parameter called `name`, from a `field`.
template <class V>
void read_parameter(const std::string& name, std::string_view field, V& to) {
  if constexpr (std::is_same_v<V, double>) {
    to = real_field<double>(field);
  } else {
    const std::int64_t whole = whole_field(field, name);
    check_parameter(name, whole);
    if (std::is_same_v<V, bool> && whole > 1) fail(name, " is ", whole, ", neither 0 nor 1");
    to = static_cast<V>(narrow<int>(whole, name));
  }
  check_parameter(name, to);
}

/// Refuses a first `line` of another format or version.
inline void check_machine_format(std::string_view line) {
  const std::vector<std::string_view> fields = fields_of(line, 1);
  if (fields.size() != 2 || fields[0] != machine_format) {
    fail("expected \"", machine_format, ' ', machine_version, "\", not ", excerpt(line));
  }
  if (const auto version = whole_field(fields[1], "version"); version != machine_version) {
    fail("the file has version ", version, ", and this library reads version ", machine_version);
  }
}

/// Local. The text that `parse_machine` reads back exactly.
inline std::string machine_text(const machine& m) {
  check_machine(m);
  std::string out = text(machine_format, ' ', machine_version, "\n# Seconds and bytes.\n");
  for_each_parameter(m, [&](const std::string& name, auto value) {
    std::array<char, 32> digits{};
    std::to_chars(digits.data(), &digits.back(), +value);
    out += text(name, ' ', digits.data(), '\n');
  });
  return out + "end\n";
}

/// Local. The machine that `contents` describe. Errors call them `name`.
inline machine parse_machine(std::string_view contents,
                             const std::filesystem::path& name = "the machine's text") {
  machine m;
  std::vector<std::string> names;
  for_each_parameter(m, [&](const std::string& each, auto /*value*/) { names.push_back(each); });
  std::vector<std::string> missing = names;
  bool begun = false;
  bool ended = false;
  const auto take = [&](std::string_view line) {
    if (ended) fail("there is more after \"end\": ", excerpt(line));
    if (!std::exchange(begun, true)) return check_machine_format(line);
    const std::vector<std::string_view> fields = fields_of(line, 1);
    ended = fields.size() == 1 && fields[0] == "end";
    if (ended) return;
    if (fields.size() != 2) fail("expected a name and a value, not ", excerpt(line));
    const std::string given = printable(fields[0], 80);
    const std::string& known = names[position_of(given, {names.begin(), names.end()}, "parameter")];
    if (std::erase(missing, known) == 0) fail(given, " is given twice");
    for_each_parameter(m, [&](const std::string& each, auto& value) {
      if (each == known) read_parameter(given, fields[1], value);
    });
  };
  std::string scratch;
  for (std::int64_t number = 1; !contents.empty(); ++number) {
    const std::string_view line = plain(take_line(contents), scratch);
    try {
      if (is_record(line)) take(line);
    } catch (const error& cause) {
      fail_at(name, number, cause.what());
    }
  }
  try {
    if (!begun) fail("the file is empty");
    if (!ended) fail("the file is cut short: its last line should be \"end\"");
    if (!missing.empty()) fail(missing.front(), " is missing");
    check_machine(m);
    return m;
  } catch (const error& cause) {
    fail(name_of(name), ": ", cause.what());
  }
}

}  // namespace detail

/// Collective; rank 0 reads the file. Throws `error` if it cannot, and names the line of another
/// format or version, or of a parameter that is unknown, repeated, missing or out of range. Borrows
/// nothing.
inline machine read_machine(const any_team& team, const std::filesystem::path& path) {
  return detail::agree(team, [&] {
    machine m;
    if (team.rank() == 0) {
      constexpr std::size_t far_too_long = 1U << 20U;
      detail::line_stream file(path);
      const std::string_view contents = file.lines(far_too_long);
      file.require_intact();
      m = detail::parse_machine(contents, path);
      if (contents.size() >= far_too_long) detail::fail(detail::name_of(path), ": over 1 MiB long");
    }
    detail::sync_errors(team);
    backend_of(team).broadcast(std::as_writable_bytes(std::span(&m, 1)), 0);
    return m;
  });
}

/// Collective; rank 0 writes its `m`, whole or not at all. Throws `error` if it cannot, or for a
/// parameter out of range. Borrows nothing.
inline void write_machine(const any_team& team, const std::filesystem::path& path,
                          const machine& m) {
  detail::agree(team, [&] {
    if (team.rank() != 0) return;
    const std::string contents = detail::machine_text(m);
    detail::output_file file(path);
    file.write(contents);
    file.commit();
  });
}

}  // namespace sparloom
