#pragma once

#include <filesystem>
#include <string_view>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/output_file.hpp>
#include <sparloom/io/text_api.hpp>

namespace sparloom::detail {

template <class>
void write_on_first_rank(const any_team& team, const std::filesystem::path& path,
                         std::string_view contents, bool commit) {
  agree(team, [&] {
    if (team.rank() != 0) return;
    output_file file(path);
    file.write(contents);
    if (commit) file.commit();
  });
}

template <class>
double parse_double(std::string_view number) {
  return real_field<double>(number);
}

}  // namespace sparloom::detail
