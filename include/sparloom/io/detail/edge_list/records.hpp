#pragma once

// The lines of an edge list: from text to triplets under the file's own ids.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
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

/// What a file holds up to its first edge.
struct head {
  record first;
  std::int64_t line = 0;
  bool named = false;  ///< whether a heading says that these are edges
  /// The fields of that line, without a data frame's index; 0 if one is a date or a label.
  global_index numbers = 0;
  double last_number = 0;
};

/// Collective.
inline global_index largest_id(const any_team& team, std::span<const triplet<double>> edges) {
  global_index largest = 0;
  for (const auto& edge : edges) largest = std::max({largest, edge.row, edge.column});
  return max_all(team, largest);
}

/// Collective. Refuses a file that parses as an edge list but is more likely something else.
/// `others` is this rank's share of the edges after the first.
inline void refuse_lookalikes(const any_team& team, const std::filesystem::path& path,
                              const head& top, std::span<const triplet<double>> others) {
  constexpr const char* if_edges =
      "; if these are edges, put the line \"source target\" above them";
  const global_index largest = largest_id(team, others);
  const std::int64_t count = sum_all(team, std::ssize(others));
  const global_index a = top.first.edge.row;
  const global_index b = top.first.edge.column;

  // Three weighted edges are a 3 x 3 table too, but they have more than the ids 0 and 1.
  const global_index n = top.numbers;
  if (count + 1 == n && (n > 3 || (n == 3 && std::max({largest, a, b}) <= 1))) {
    fail(name_of(path), ": this looks like a ", n, " x ", n,
         " adjacency table, not a list of edges; ",
         "write it as Matrix Market, as scipy.io.mmwrite does", if_edges);
  }
  const bool matrix_sizes =
      n == 3 && count > 0 && a == b && top.last_number == static_cast<double>(count);
  const bool graph_sizes = n == 2 && count > 2 && b == count;
  if ((matrix_sizes || graph_sizes) && largest <= a) {
    fail_at(path, top.line, "this looks like a size line for ", a, " nodes and ", count,
            " edges; remove it", matrix_sizes ? " or add a Matrix Market banner" : "", if_edges);
  }
}

/// Reads up to the first edge, which a few headings may precede.
inline head parse_head(line_stream& in, bool weighted) {
  constexpr int most_headings = 4;
  int headings = 0;
  std::string above;
  head top;
  const bool has_edges = in.read_until([&](std::string_view line) {
    if (market::banner_words(line)) fail("this is a Matrix Market file, not an edge list");
    if (!is_record(line) || (is_heading(line) && headings++ < most_headings)) {
      if (line.find_first_not_of(" \t,;\"#%") != std::string_view::npos) above = line;
      return false;
    }
    const std::vector<std::string_view> cells = cells_of(line);
    record first{weighted, columns_under(above, cells.size(), weighted)};
    first.read_carefully(line);
    top = {first, in.line_number(), names_both_ends(above),
           static_cast<global_index>(first.fields - first.order.source)};
    for (const std::string_view cell : cells) {
      const char* end = cell.data() + cell.size();
      if (std::from_chars(cell.data(), end, top.last_number).ptr != end) top.numbers = 0;
    }
    return true;
  });
  if (has_edges) return top;
  fail(name_of(in.path()), ": there are no edges; each needs a line with two whole numbers, ",
       "the ids of its source and its target");
}

/// Collective. A share of the edges in the file.
inline buffer<triplet<double>> read_all(const any_team& team, const std::filesystem::path& path,
                                        bool weighted) {
  text_reader reader(team, path);
  const head top = reader.read_head([&](auto& in) { return parse_head(in, weighted); });
  buffer<triplet<double>> all(team.rank() == 0 ? 1 : 0, top.first.edge);
  while (reader.next_round()) {
    const std::vector<chunk>& chunks = reader.chunks();
    const std::int64_t origin = chunks.front().before.records - std::ssize(all);
    all.resize(chunks.back().before.records + chunks.back().count.records - origin);
    on_threads(static_cast<int>(chunks.size()), [&](int t) {
      record next = top.first;
      triplet<double>* out = all.data() + (chunks[t].before.records - origin);
      for_each_record(path, chunks[t], next, [&](std::int64_t /*line*/) { *out++ = next.edge; });
    });
  }
  if (!top.named)
    refuse_lookalikes(team, path, top, std::span(all).subspan(team.rank() == 0 ? 1 : 0));
  return all;
}

}  // namespace sparloom::detail::edges
