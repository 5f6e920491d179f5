#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/io/detail/matrix_market/entries.hpp>
#include <sparloom/io/detail/matrix_market/header.hpp>
#include <sparloom/io/detail/table.hpp>
#include <sparloom/io/detail/text/text_reader.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom::detail::market {

template <class Item>
void append(buffer<Item>& to, std::span<const Item> more) {
  to.resize(to.size() + more.size());
  std::ranges::copy(more, to.end() - std::ssize(more));
}

/// A Matrix Market file or a table that a team has opened, inside `agree`. All but `head` and
/// `refuse` is collective.
class file {
 public:
  file(const any_team& team, const std::filesystem::path& path,
       formats accepted = formats::matrix_market)
      : reader_(team, path),
        head_(reader_.read_head([&](line_stream& in) { return parse_header(in, accepted); })) {
    // A file that is only a little short is read to its end, to say how many entries it has.
    constexpr double quickly_read = 1 << 20;
    const double room = reader_.most_bytes() / (2 * head_.fields());
    if (static_cast<double>(head_.entries) > room + quickly_read) {
      refuse(head_.entries, " entries are declared, more than a file this small can hold; ",
             "it is truncated, or the size line is wrong");
    }
  }

  [[nodiscard]] const header& head() const { return head_; }

  /// Throws an `error` that points at the size line.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail_at(reader_.path(), head_.size_line, cause...);
  }

  void require_memory(double bytes) const {
    if (bytes <= team_memory(reader_.team())) return;
    if (head_.is_table) refuse("a table of ", head_.cols, " columns is too large for the memory");
    refuse("a ", head_.rows, " x ", head_.cols, " matrix with ", head_.entries,
           " entries is too large for the memory: reading it takes at least ",
           std::ceil(bytes / 1e8) / 10, " GB");
  }

  /// Reads the body. `keep(span)` receives, a batch at a time and in the order of the file, the
  /// entries and mirror images in this rank's `rows`. If `transposed`, rows and columns swap.
  template <Scalar T>
  void read(const ownership& rows, bool transposed, const std::function<void(double)>& progress,
            const std::function<void(std::span<const triplet<T>>)>& keep) {
    if (head_.complex && !is_complex<T>) {
      fail(name_of(reader_.path()), ": the values are complex, but real ones are needed here");
    }
    if (head_.is_table) return read_table<T>(rows, transposed, keep);
    const auto parse = [&](const chunk& lines, buffer<triplet<T>>& out) {
      std::int64_t below = 0;
      std::int64_t above = 0;
      const bool mirrored = head_.mirror != symmetry::general;
      out.resize(lines.count.records * (mirrored ? 2 : 1));
      triplet<T>* next = out.data();
      for_each_listed<T>(reader_.path(), head_, lines, [&](triplet<T> entry, std::int64_t) {
        if (transposed) std::swap(entry.row, entry.column);
        *next++ = entry;
        if (!mirrored || entry.row == entry.column) return;
        ++(entry.row > entry.column ? below : above);
        *next++ = mirror_image(head_.mirror, entry);
      });
      out.resize(next - out.data());
#pragma omp atomic
      below_ += below;
#pragma omp atomic
      above_ += above;
    };
    route<triplet<T>>(rows, progress, parse, keep);
    if (reader_.total().records < head_.entries) {
      fail_at(reader_.path(), reader_.total().lines, "the file ends early: ", head_.entries,
              " entries declared, ", reader_.total().records, " found");
    }
  }

  /// After `read`: refuses a mirrored matrix that lists both (i, j) and (j, i). Only a file with
  /// entries on both sides of the diagonal can, and only such a file is read again to find out.
  void refuse_mirror_pairs() const {
    const any_team& team = reader_.team();
    if (sum_all(team, below_) == 0 || sum_all(team, above_) == 0) return;
    if (reader_.is_pipe()) {
      fail(name_of(reader_.path()), ": a symmetric kind of matrix that comes through a pipe must ",
           "list one triangle only");
    }
    const std::vector<listing> pairs = gather_each(team, file(team, reader_.path()).first_pair());
    const listing first = std::ranges::min(pairs, {}, &listing::line);
    if (first.line == listing::never) return;
    const auto [i, j] = first.above ? std::pair(first.column + 1, first.row + 1)
                                    : std::pair(first.row + 1, first.column + 1);
    fail_at(reader_.path(), first.line, "entry (", i, ", ", j, ") is given after (", j, ", ", i,
            "), and mirroring would double it; a symmetric file lists one triangle, so change ",
            "the banner to general if this one lists both triangles");
  }

 private:
  /// What lies outside the shape that the caller expects is only counted, in `head().rows`.
  template <Scalar T>
  void read_table(const ownership& rows, bool transposed,
                  const std::function<void(std::span<const triplet<T>>)>& keep) {
    std::atomic<bool> settled = false;
    const auto parse = [&](const chunk& lines, buffer<triplet<T>>& out) {
      out.clear();
      table::row<T> next{head_.cells};
      global_index i = lines.before.records;
      for_each_record(reader_.path(), lines, next, [&](std::int64_t /*line*/) {
        for (global_index j = 0; j < std::ssize(next.values); ++j) {
          triplet<T> entry{i, j, next.values[j]};
          if (transposed) std::swap(entry.row, entry.column);
          if (entry.row < rows.size() && (!transposed || entry.column == 0)) out.push_back(entry);
        }
        ++i;
      });
      if (!next.in_doubt) settled = true;
    };
    route<triplet<T>>(rows, {}, parse, keep);
    head_.rows = reader_.total().records;
    const bool one_row_is_due = transposed && rows.size() == 2 && head_.rows == 1;
    if (head_.cells.unnamed_pair && !one_row_is_due && !on_any_rank(reader_.team(), settled)) {
      refuse(
          "each line could be two columns, or one number with a decimal comma or grouped digits; ",
          "write plain numbers with decimal points, or name both columns in a line above, as in "
          "x,y");
    }
  }

  /// Where the file lists a position below the diagonal, or its mirror image `above`.
  struct listing {
    static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
    global_index row = 0;
    global_index column = 0;
    std::int64_t line = never;
    bool above = false;
  };

  /// The first listing in this rank's rows that follows its own mirror image.
  listing first_pair() {
    const auto parse = [&](const chunk& lines, buffer<listing>& out) {
      out.clear();
      for_each_listed<double>(reader_.path(), head_, lines, [&](auto entry, std::int64_t line) {
        const auto [column, row] = std::minmax(entry.row, entry.column);
        out.push_back({row, column, line, entry.row < entry.column});
      });
    };
    std::map<std::pair<global_index, global_index>, bool> side;
    listing first;
    const auto keep = [&](std::span<const listing> batch) {
      for (const listing& next : batch) {
        if (first.line != listing::never) return;
        const bool above = side.try_emplace({next.row, next.column}, next.above).first->second;
        if (above != next.above) first = next;
      }
    };
    route<listing>(ownership::even(head_.rows, reader_.team().size()), {}, parse, keep);
    return first;
  }

  /// In each round, threads `parse` their chunks into items, and the owner of each item's row
  /// gets to `keep` it.
  template <class Item>
  void route(const ownership& rows, const std::function<void(double)>& progress,
             const std::function<void(const chunk&, buffer<Item>&)>& parse,
             const std::function<void(std::span<const Item>)>& keep) {
    const any_team& team = reader_.team();
    std::vector<buffer<Item>> parsed;
    while (reader_.next_round()) {
      const std::vector<chunk>& chunks = reader_.chunks();
      parsed.resize(chunks.size());
      on_threads(static_cast<int>(chunks.size()), [&](int t) { parse(chunks[t], parsed[t]); });
      if (team.size() == 1) {
        for (const buffer<Item>& items : parsed) keep(items);
      } else {
        buffer<Item>& all = parsed.front();
        for (const buffer<Item>& more : std::span(parsed).subspan(1)) append<Item>(all, more);
        const auto owner = [&](const Item& item) { return rows.owner(item.row); };
        keep(sparse_all_to_all(team, grouped_by_rank<Item>(team, all, owner)).items);
      }
      if (progress) progress(reader_.fraction());
    }
  }

  text_reader reader_;
  header head_;
  std::int64_t below_ = 0;  ///< off-diagonal entries that this rank has parsed, by side
  std::int64_t above_ = 0;
};

}  // namespace sparloom::detail::market
