#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/io/detail/text/output_file.hpp>
#include <sparloom/io/detail/text/text_reader.hpp>
#include <sparloom/io/matrix_market_api.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {
namespace detail::market {

/// Collective. The sum of the `count`s of the ranks before this one.
inline std::int64_t count_before(const any_team& team, std::int64_t count) {
  const std::vector<std::int64_t> counts = gather_each(team, count);
  return std::reduce(counts.begin(), counts.begin() + team.rank());
}

/// A file that a team writes through rank 0, inside `agree`. Everything is collective.
class writer {
 public:
  writer(const any_team& team, const std::filesystem::path& path, std::string_view format,
         bool complex, std::string_view sizes)
      : team_(team) {
    require_same_path(team, path);
    require_same(team, complex, "whether the values are complex");
    if (team.rank() != 0) return;
    file_.emplace(path).write(text("%%MatrixMarket matrix ", format, complex ? " complex" : " real",
                                   " general\n", sizes, "\n"));
  }

  /// Adds each rank's `count` lines in rank order. `print(k, out)` appends this rank's line k.
  void write(std::int64_t count, const std::function<void(std::int64_t, std::string&)>& print) {
    constexpr std::int64_t lines_per_round = 1 << 16;
    const std::int64_t before = count_before(team_, count);
    const std::int64_t total = sum_all(team_, count);
    std::string lines;
    std::int64_t k = 0;
    for (std::int64_t done = 0; done < total; done += lines_per_round) {
      lines.clear();
      for (; k < count && before + k < done + lines_per_round; ++k) print(k, lines);
      std::vector<std::int64_t> all_to_first(team_.size() + 1, std::ssize(lines));
      all_to_first[0] = 0;
      const rank_buffers<char> arrived = sparse_all_to_all<char>(team_, lines, all_to_first);
      if (file_) file_->write(arrived.items);
    }
  }

  void flush() {
    sync_errors(team_);
    if (file_) file_->flush();
  }

  void commit() {
    sync_errors(team_);
    if (file_) file_->commit();
  }

 private:
  any_team team_;
  std::optional<output_file> file_;
};

/// Appends the fewest digits that read back as `number`, and then `after`.
template <class Number>
void print(Number number, char after, std::string& out) {
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size() - 1, number).ptr;
  *end++ = after;
  out.append(digits.data(), end - digits.data());
}

/// Appends the value of entry (`row`, `column`) and ends the line.
template <Scalar T>
void print_value(const std::filesystem::path& path, global_index row, global_index column, T value,
                 std::string& out) {
  if (!is_finite(value)) {
    fail(name_of(path), ": cannot write the value ", value, " at (", row, ", ", column,
         "), counted from 0; values must be finite");
  }
  if constexpr (is_complex<T>) {
    print(value.real(), ' ', out);
    print(value.imag(), '\n', out);
  } else {
    print(value, '\n', out);
  }
}

}  // namespace detail::market

template <Scalar T>
void write_matrix_market(const any_team& team, const std::filesystem::path& path,
                         const csr_rows<T>& a) {
  namespace market = detail::market;
  detail::agree(team, [&] {
    detail::require_same(team, a.cols, "the number of columns");
    if (a.cols < 0) detail::fail("the number of columns is negative: ", a.cols);
    const entry_index count = std::ssize(a.values);
    if (a.offsets.empty() || a.offsets.front() != 0 || a.offsets.back() != count ||
        !std::ranges::is_sorted(a.offsets) || std::ssize(a.columns) != count) {
      detail::fail("the offsets on rank ", team.rank(),
                   " must rise from 0 to the length of both the columns and the values");
    }
    const global_index first = market::count_before(team, a.size());
    const global_index rows = detail::sum_all(team, a.size());
    market::writer file(team, path, "coordinate", detail::is_complex<T>,
                        detail::text(rows, " ", a.cols, " ", detail::sum_all(team, count)));
    local_index i = 0;
    file.write(count, [&](entry_index k, std::string& out) {
      while (a.offsets[i + 1] <= k) ++i;
      if (a.columns[k] < 0 || a.columns[k] >= a.cols) {
        detail::fail("row ", first + i, " has column ", a.columns[k], ", outside the ", rows, " x ",
                     a.cols, " matrix");
      }
      market::print(first + i + 1, ' ', out);
      market::print(a.columns[k] + 1, ' ', out);
      market::print_value(path, first + i, a.columns[k], a.values[k], out);
    });
    file.commit();
  });
}

template <Scalar T>
void write_dense_files(const any_team& team, std::span<const dense_file<T>> files) {
  namespace market = detail::market;
  detail::agree(team, [&] {
    detail::require_same(team, std::ssize(files), "the number of files");
    std::list<market::writer> written;
    for (const dense_file<T>& a : files) {
      detail::require_same(team, a.cols, "the number of columns");
      const global_index rows = detail::whole_rows_in(std::ssize(a.values), a.cols, team.rank());
      const global_index first = market::count_before(team, rows);
      market::writer& file =
          written.emplace_back(team, a.path, "array", detail::is_complex<T>,
                               detail::text(detail::sum_all(team, rows), " ", a.cols));
      for (local_index j = 0; j < a.cols; ++j) {
        file.write(rows, [&](std::int64_t i, std::string& out) {
          market::print_value(a.path, first + i, j, a.values[i * a.cols + j], out);
        });
      }
      file.flush();
    }
    for (market::writer& file : written) file.commit();
  });
}

}  // namespace sparloom
