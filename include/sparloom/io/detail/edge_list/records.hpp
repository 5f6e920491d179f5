#pragma once

// The lines of an edge list: from text to triplets under the file's own ids.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/io/detail/edge_list/columns.hpp>
#include <sparloom/io/detail/matrix_market/header.hpp>
#include <sparloom/io/detail/text/text_reader.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail::edges {

/// Reads records that all have as many fields as the first.
struct record {
  bool weighted = false;
  columns order{};
  std::size_t fields = 0;
  triplet<double> edge{0, 0, 1};

  [[gnu::flatten]] const char* read_quickly(const char* at, const char* last) {
    if (order != columns{}) return nullptr;
    at = quick_field(skip_blanks(at), last, edge.row);
    if (at != nullptr) at = quick_field(at, last, edge.column);
    for (std::size_t k = 2; k < fields && at != nullptr; ++k) {
      double ignored = 0;
      at = quick_field(at, last, weighted && k == 2 ? edge.value : ignored);
    }
    return edge.row < 0 || edge.column < 0 ? nullptr : at;
  }

  [[gnu::noinline]] void read_carefully(std::string_view line) {
    const std::vector<std::string_view> found = cells_of(line);
    if (found.size() <= std::max({order.source, order.target, weighted ? order.weight : 0})) {
      fail("a field is missing: an edge needs ",
           weighted ? "a source, a target and a weight" : "a source and a target",
           ", but the line is ", excerpt(line));
    }
    if (fields == 0) fields = found.size();
    if (found.size() != fields) {
      fail("the first edge has ", fields, " fields, but this has ", found.size(), ": ",
           excerpt(line),
           fields == 3 && found.size() == 2
               ? "; if the first is a size line, remove it or add a Matrix Market banner"
               : "");
    }
    edge = {id(found[order.source], "source id"), id(found[order.target], "target id"),
            weighted ? real_field<double>(found[order.weight]) : 1};
  }

 private:
  static global_index id(std::string_view field, std::string_view what) {
    const global_index number = whole_field(field, what);
    if (number < 0) fail("the ", what, " is ", number, ", negative; ids start at 0");
    return number;
  }
};

/// Whether a record is a title or the names of the columns: none of its first two fields begins
/// as a number does.
inline bool is_heading(std::string_view line) {
  std::vector<std::string_view> fields = fields_of(line, 2);
  fields.resize(std::min<std::size_t>(fields.size(), 2));
  return std::ranges::none_of(fields, [](std::string_view field) {
    const std::size_t digit = field.find_first_not_of("+-.");
    return digit != std::string_view::npos && is_digit(field[digit]);
  });
}

/// The first line of numbers in a file whose heading does not name the source and the target.
struct first_line {
  std::int64_t number = 0;
  global_index fields = 0;    ///< without a data frame's row numbers; 0 unless all are numbers
  triplet<double> numbers{};  ///< the first two and the last
};

/// Collective. Refuses a file that parses as an edge list but is more likely something else.
/// `others` is this rank's share of the edges after the `first`.
inline void refuse_lookalikes(const any_team& team, const std::filesystem::path& path,
                              const first_line& first, std::span<const triplet<double>> others) {
  constexpr const char* if_edges =
      "; if these are edges, put the line \"source target\" above them";
  global_index largest = 0;
  for (const auto& edge : others) largest = std::max({largest, edge.row, edge.column});
  largest = max_all(team, largest);
  const std::int64_t count = sum_all(team, std::ssize(others));
  const auto [a, b, c] = first.numbers;

  // Three weighted edges are a 3 x 3 table too, but they have more than the ids 0 and 1.
  const global_index n = first.fields;
  if (count + 1 == n && (n > 3 || (n == 3 && std::max({largest, a, b}) <= 1))) {
    fail(name_of(path), ": this looks like a ", n, " x ", n,
         " adjacency table, not a list of edges; ",
         "write it as Matrix Market, as scipy.io.mmwrite does", if_edges);
  }
  const bool matrix_sizes = n == 3 && count > 0 && a == b && c == static_cast<double>(count);
  const bool graph_sizes = n == 2 && count > 2 && b == count;
  if ((matrix_sizes || graph_sizes) && largest <= a) {
    fail_at(path, first.number, "this looks like a size line for ", a, " nodes and ", count,
            " edges; remove it", matrix_sizes ? " or add a Matrix Market banner" : "", if_edges);
  }
}

struct head {
  record first;
  bool named = false;  ///< whether a heading says that these are edges
  first_line line{};
};

/// The numbers of the `first` edge, which has the `cells`, as a size line would have them.
inline first_line as_sizes(const record& first, const std::vector<std::string_view>& cells,
                           std::int64_t number) {
  double last = 0;
  for (const std::string_view cell : cells) {
    const char* end = cell.data() + cell.size();
    if (std::from_chars(cell.data(), end, last).ptr != end) return {};  // a date or a label
  }
  return {number,
          static_cast<global_index>(first.fields - first.order.source),
          {first.edge.row, first.edge.column, last}};
}

/// Reads up to the first edge, which a few headings may precede.
inline head parse_head(line_stream& in, bool weighted) {
  constexpr int most_headings = 4;
  int headings = 0;
  std::string above;
  while (const std::optional<std::string_view> line = in.line()) {
    try {
      if (market::banner_words(*line)) fail("this is a Matrix Market file, not an edge list");
      if (!is_record(*line) || (is_heading(*line) && headings++ < most_headings)) {
        if (line->find_first_not_of(" \t,;\"#%") != std::string_view::npos) above = *line;
        continue;
      }
      record first{weighted, columns_under(above, cells_of(*line).size(), weighted)};
      first.read_carefully(*line);
      return {first, names_both_ends(above), as_sizes(first, cells_of(*line), in.line_number())};
    } catch (const error& cause) {
      fail_at(in.path(), in.line_number(), cause.what());
    }
  }
  fail(name_of(in.path()), ": there are no edges; each needs a line with two whole numbers, ",
       "the ids of its source and its target");
}

/// Collective. A share of the edges in the file.
inline buffer<triplet<double>> read_all(const any_team& team, const std::filesystem::path& path,
                                        bool weighted) {
  text_reader reader(team, path);
  const head top = reader.read_head([&](auto& in) { return parse_head(in, weighted); });
  const record& first = top.first;
  buffer<triplet<double>> all(team.rank() == 0 ? 1 : 0, first.edge);
  while (reader.next_round()) {
    const std::vector<chunk>& chunks = reader.chunks();
    const std::int64_t origin = chunks.front().before.records - std::ssize(all);
    all.resize(chunks.back().before.records + chunks.back().count.records - origin);
    on_threads(static_cast<int>(chunks.size()), [&](int t) {
      record next = first;
      triplet<double>* out = all.data() + (chunks[t].before.records - origin);
      for_each_record(path, chunks[t], next, [&](std::int64_t /*line*/) { *out++ = next.edge; });
    });
  }
  if (!top.named)
    refuse_lookalikes(team, path, top.line, std::span(all).subspan(team.rank() == 0 ? 1 : 0));
  return all;
}

}  // namespace sparloom::detail::edges
