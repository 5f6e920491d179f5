#pragma once

#include <filesystem>
#include <system_error>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/io/detail/matrix_market/header.hpp>
#include <sparloom/io/detail/text/text_reader.hpp>
#include <sparloom/io/matrix_market_api.hpp>

namespace sparloom::detail::market {

template <class>
matrix_market_header read_header(const any_team& team, const std::filesystem::path& path,
                                 formats accepted) {
  return agree(team, [&]() -> matrix_market_header {
    text_reader reader(team, path);
    if (std::error_code unseen; reader.is_pipe() && !std::filesystem::is_directory(path, unseen)) {
      fail(name_of(path), ": this is a pipe or a device, which cannot be read twice; ",
           "save its contents to a file");
    }
    header head = reader.read_head([&](line_stream& in) { return parse_header(in, accepted); });
    while (head.is_table && reader.next_round()) head.rows = reader.total().records;
    return {head.rows, head.cols, head.complex};
  });
}

}  // namespace sparloom::detail::market
