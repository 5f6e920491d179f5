#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "io/files.hpp"
#include "support/shared.hpp"

namespace sl = sparloom;
namespace fs = std::filesystem;
using sl::detail::text;
using test::on_first_rank;
using test::scratch;
using test::world;
using test::files::array;
using test::files::complex;
using test::files::contents;
using test::files::error_of;
using test::files::even;
using test::files::general;
using test::files::joined;
using test::files::reals;
using test::files::refused;
using test::files::symmetric;

namespace {

/// The whole matrix, row by row.
template <class T = double>
std::vector<T> dense(const fs::path& path) {
  const auto a = sl::read_matrix_market<T>(world(), path);
  std::vector<T> mine(a.size() * a.cols);
  for (int i = 0; i < a.size(); ++i) {
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      REQUIRE((k == a.offsets[i] || a.columns[k - 1] < a.columns[k]));
      mine[i * a.cols + a.columns[k]] = a.values[k];
    }
  }
  return joined(mine);
}

/// Why the file is refused, which must be what one thread alone says.
template <class T = double>
std::string refusal(const fs::path& path) {
  std::string message = error_of([&] { sl::read_matrix_market<T>(world(), path); });
  CHECK(message == error_of([&] { sl::read_matrix_market<T>(sl::self{1}, path); }));
  return message;
}

/// Entry k of a diagonal matrix, counted from 1, is k + 0.5 and stands on line 2k + 1.
std::string long_diagonal(int n, const std::string& line_end) {
  std::string bytes = text(general, n, " ", n, " ", n, line_end);
  for (int k = 1; k <= n; ++k) {
    const std::string i = std::to_string(k);
    bytes.append(i).append(" ").append(i).append(" ").append(i).append(".5").append(line_end);
    bytes.append(k % 3 == 0 ? "" : "% a comment that makes the file longer").append(line_end);
  }
  return bytes;
}

}  // namespace

TEST_CASE("every saved form of the sample is the same matrix") {
  const auto folder = test::shared_file("forms/ok");
  if (!folder) return;
  const reals expected{10, -1, 0,  -2, 0,  -1, 12, -3, 0, 0, 0,  -3, 14,
                       -4, 1,  -2, 0,  -4, 16, -5, 0,  0, 1, -5, 18};
  std::vector<fs::path> paths(fs::directory_iterator(*folder), {});
  std::ranges::sort(paths);
  REQUIRE(paths.size() >= 30);
  for (const fs::path& path : paths) {
    INFO(path);
    CHECK(dense(path) == expected);
    CHECK(joined(sl::read_dense(world(), path, even(5)).values) == expected);
  }
  const auto zeros = sl::read_matrix_market(world(), *folder / "explicit_zeros.mtx");
  CHECK(joined(zeros.values).size() == 21);
}

TEST_CASE("every bad form is refused with its line and cause") {
  const auto folder = test::shared_file("forms/bad");
  if (!folder) return;
  const std::map<std::string, std::pair<int, std::string>> faults{
      {"truncated.mtx", {10, "11 entries declared, 7 found"}},
      {"truncated_mid_line.mtx", {14, "a field is missing"}},
      {"truncated_gzip.mtx.gz", {0, "compressed stream ends early"}},
      {"too_many_entries.mtx", {14, "more entries than the 10 declared"}},
      {"index_zero.mtx", {4, "indices start at 1"}},
      {"index_negative.mtx", {8, "negative"}},
      {"index_out_of_range.mtx", {13, "row index 6 is out of range"}},
      {"index_wraps_32bit.mtx", {13, "row index 4294967301 is out of range"}},
      {"nan.mtx", {9, "is NaN"}},
      {"inf.mtx", {9, "overflows a double"}},
      {"decimal_comma.mtx", {4, "decimal comma"}},
      {"extra_column.mtx", {4, "too many fields"}},
      {"huge_nnz.mtx", {3, "more than a file this small can hold"}},
      {"huge_dimensions.mtx", {3, "too large for the memory"}},
      {"size_overflows_64bit.mtx", {3, "does not fit in 64 bits"}},
      {"size_line_short.mtx", {3, "entry count"}},
      {"symmetric_both_triangles.mtx", {7, "(1, 2) is given after (2, 1)"}},
      {"symmetric_not_square.mtx", {3, "5 x 6 is not square"}},
      {"no_banner.mtx", {1, "expected a banner"}},
      {"empty.mtx", {1, "the file is empty"}},
      {"html_error_page.mtx", {1, "<!DOCTYPE html>"}},
      {"git_lfs_pointer.mtx", {1, "git-lfs"}},
      {"tar_archive.tar", {1, "tar archive"}},
      {"tar_archive.tar.gz", {1, "tar archive"}}};
  CHECK(std::distance(fs::directory_iterator(*folder), {}) == std::ssize(faults));
  for (const auto& [name, fault] : faults) {
    const std::string message = refusal(*folder / name);
    CHECK_THAT(message, ContainsSubstring(
                            name + (fault.first > 0 ? text(", line ", fault.first) : "") + ":"));
    CHECK_THAT(message, ContainsSubstring(fault.second));
  }
}

TEST_CASE("real matrices have the reference sizes and norms") {
  const auto list = test::shared_file("matrices/reference.json");
  if (!list) return;
  const auto references = nlohmann::json::parse(contents(*list));
  int checked = 0;
  for (const auto& item : references.items()) {
    if (item.key().find(".mtx") == std::string::npos) continue;
    INFO(item.key());
    const nlohmann::json& expected = item.value();
    const fs::path path = list->parent_path() / item.key();
    const auto header = sl::read_matrix_market_header(world(), path);
    CHECK(header.rows == expected.at("rows").get<sl::global_index>());
    CHECK(header.cols == expected.at("cols").get<sl::global_index>());
    CHECK(header.complex == expected.at("complex").get<bool>());

    const auto a = sl::read_matrix_market<complex>(world(), path);
    CHECK(a.size() == even(header.rows).count(world().rank()));
    CHECK(a.cols == header.cols);
    std::array<double, 3> sums{static_cast<double>(a.values.size()), 0, 0};
    for (int i = 0; i < a.size(); ++i) {
      complex y = 0;
      for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        sums[1] += std::norm(a.values[k]);
        y += a.values[k] * (1 + static_cast<double>(a.columns[k] % 7) / 8);
      }
      sums[2] += std::norm(y);
    }
    world().reduce(sums, sl::reduction::sum);
    CHECK(sums[0] == expected.at("nnz").get<double>());
    CHECK(std::sqrt(sums[1]) == Approx(expected.at("frobenius").get<double>()).epsilon(1e-11));
    CHECK(std::sqrt(sums[2]) == Approx(expected.at("norm_Ax").get<double>()).epsilon(1e-11));
    ++checked;
  }
  CHECK(checked >= 25);
}

TEST_CASE("every format, field and symmetry") {
  const scratch folder;
  const auto file = [&](const std::string& rest) {
    return folder.save(text("%%MatrixMarket matrix ", rest));
  };
  CHECK(dense(file("coordinate pattern general\n2 3 2\n1 3\n2 1\n")) == reals{0, 0, 1, 1, 0, 0});
  CHECK(dense(file("coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n")) == reals{0, 1, 1, 1});
  CHECK(dense(file("coordinate double skew-symmetric\n2 2 1\n2 1 3\n")) == reals{0, -3, 3, 0});
  CHECK(dense(file("coordinate real general\n0 0 0\n")).empty());
  CHECK(dense(file("coordinate real general\n2 1 0")) == reals{0, 0});
  CHECK(dense(file("array real general\n0 3\n")).empty());
  CHECK(dense(file("array integer general\n2 3\n1\n2\n3\n4\n5\n6\n")) == reals{1, 3, 5, 2, 4, 6});
  CHECK(dense(file("array real skew-symmetric\n3 3\n1\n2\n3\n")) ==
        reals{0, -1, -2, 1, 0, -3, 2, 3, 0});
  const std::vector<complex> hermitian{1, {2, -3}, {2, 3}, 4};
  CHECK(dense<complex>(file("array complex hermitian\n2 2\n1 0\n2 3\n4 0\n")) == hermitian);
  CHECK(dense<complex>(file("coordinate complex hermitian\n2 2 3\n1 1 1 0\n1 2 2 -3\n2 2 4 0\n")) ==
        hermitian);
  CHECK(dense<complex>(file("coordinate complex symmetric\n2 2 1\n2 1 2 3\n")) ==
        std::vector<complex>{0, {2, 3}, {2, 3}, 0});

  CHECK_THAT(refusal<complex>(file("array complex hermitian\n2 2\n1 0\n2 3\n4 1\n")),
             ContainsSubstring("line 5: a diagonal entry is not real"));
  const std::map<std::string, std::string> faults{
      {"array complex general\n1 1\n1 0\n", "are complex"},
      {"coordinate real skew-symmetric\n2 2 1\n2 2 3\n", "line 3: a diagonal entry is not zero"},
      {"array real general\n1 2\n1\n2\n3\n", "line 5: more entries than the 2 declared"},
      {"array pattern general\n1 1\n", "cannot be pattern"},
      {"coordinate real\n1 1 0\n", "incomplete"},
      {"sparse real general\n", "format is \"sparse\""},
      {"array real general\n%\n", "before its size line"},
      {"array real general\n5000000000 5000000000\n", "does not fit in 64 bits"}};
  for (const auto& [rest, cause] : faults)
    CHECK_THAT(refusal(file(rest)), ContainsSubstring(cause));
}

TEST_CASE("a symmetric file may mix its triangles, but not list a pair twice") {
  const scratch folder;
  CHECK(dense(folder.save(text(symmetric, "3 3 3\n2 1 1\n2 3 5\n2 1 1\n"))) ==
        reals{0, 2, 0, 2, 0, 5, 0, 5, 0});
  const fs::path twice = folder.save(text(symmetric, "3 3 4\n2 1 1\n2 3 5\n3 2 5\n1 2 1\n"));
  CHECK_THAT(refusal(twice), ContainsSubstring("line 5: entry (3, 2) is given after (2, 3)"));
  refused("line 5", [&] { sl::read_dense(world(), twice, even(3)); });
}

TEST_CASE("entries as people type them") {
  const scratch folder;
  for (const char* body : {
           "2 2 2\r1 1 1.5\r\r2 1 -20\r",
           "2,2,2\n1,1,1.5\n,,\n2,1,-20,,\n",
           "2, 2, 2\n1, 1, 1.5\n2 , 1 , -20\n",
           "2;2;2\n1;1;1.5\n;;\n2;1;-20\n",
           "\"2\",\"2\",\"2\"\n\"1\",\"1\",\"1.5\"\n\"2\",\"1\",\"-20\"\n",
           "2 2 2 % sizes\n1 1 1.5 # first\n  # note\n2 1 -20%last\n\x1a",
           "2.0 2.0 2.0\n1.000e+00 1.000e+00 +.15D1\n+2 01 -2d+01\n",
           "2\u00a02\u00a02\n\u00a0\n1\u00a01\u00a01.5\n2 1 \u221220\n",
       }) {
    INFO(body);
    CHECK(dense(folder.save(text(general, body))) == reals{1.5, 0, -20, 0});
  }
  CHECK(dense(folder.save(text("Stiffness, run 3\n\n", array, "1 1\n7\n"))) == reals{7});
  CHECK(dense(folder.save("%%MatrixMarket\u00a0matrix,array,real,general\n1,1,,\n7,,,\n")) ==
        reals{7});

  const std::map<std::string, std::string> ambiguous{
      {"1 1 1,5", "decimal comma"},       {"1;1;1,5", "decimal comma"},
      {"1 1 ,5", "decimal comma"},        {"1,1,1,5", "too many fields"},
      {"1 1 1 200", "too many fields"},   {"1 1-5", "a field is missing"},
      {"1.5 1 1", "not a whole number"},  {"1 1 0x10", "not a number"},
      {"1 1 +-1", "not a number"},        {"1 1 1e", "not a number"},
      {"1 1 -inf", "is infinite"},        {"1 3 1", "column index 3 is out of range"},
      {"1 1 \x1b[m\xff", "\\x1b[m\\xff"}, {"1 1 \u00e9", "\"\u00e9\""}};
  for (const auto& [line, cause] : ambiguous) {
    CHECK_THAT(refusal(folder.save(text(general, "2 2 1\n", line, "\n"))),
               ContainsSubstring("line 3: ") && ContainsSubstring(cause));
  }
}

TEST_CASE("values at the ends of the range") {
  const scratch folder;
  const auto file = [&](const std::string& value) {
    return folder.save(text(array, "1 1\n", value));
  };
  CHECK(dense(file("4.9e-324")) == reals{std::numeric_limits<double>::denorm_min()});
  CHECK(dense(file("1e-400")) == reals{0});
  CHECK(dense(file("1e-99999999999999999999")) == reals{0});
  CHECK(dense(file(text("0.", std::string(400, '0'), "1e+5"))) == reals{0});
  CHECK(std::signbit(dense(file("-1e-400")).at(0)));
  CHECK(dense<float>(file("1e-40")).at(0) == 1e-40F);
  CHECK(dense<float>(file("1e-60")).at(0) == 0);
  CHECK_THAT(refusal<float>(file("1e39")), ContainsSubstring("overflows a float"));
  CHECK_THAT(refusal(file(text("1", std::string(400, '0'), "e-5"))),
             ContainsSubstring("overflows"));

  const fs::path sum = folder.save(text(general, "2 1 2\n2 1 1e308\n2 1 1e308\n"));
  CHECK_THAT(refusal(sum), ContainsSubstring("at (2, 1) overflows"));
  refused("at (2, 1) overflows", [&] { sl::read_vector(world(), sum, even(2)); });

  const fs::path wide = folder.save(text(general, "1 9000000000 1\n1 8589934593 2\n"));
  CHECK(joined(sl::read_matrix_market(world(), wide).columns).at(0) == 8589934592);
}

TEST_CASE("a file of many rounds reads whole, and its first fault is the one named") {
  const scratch folder;
  constexpr int n = 100000;
  const auto [name, line_end] = GENERATE(
      table<std::string, std::string>({{"a.mtx", "\r\n"}, {"a.mtx", "\r"}, {"a.mtx.gz", "\n"}}));
  std::string bytes = long_diagonal(n, line_end);
  reals fractions;
  const auto a = sl::read_matrix_market(world(), folder.save(bytes, name),
                                        {.progress = [&](double f) { fractions.push_back(f); }});
  reals expected(n);
  for (int k = 0; k < n; ++k) expected[k] = k + 1.5;
  CHECK((joined(a.values) == expected));
  REQUIRE(fractions.size() > 2);
  CHECK(std::ranges::is_sorted(fractions));
  CHECK(fractions.front() < 1);
  CHECK(fractions.back() == 1);

  for (const int k : {99000, 60001, 52000}) bytes[bytes.find(text(" ", k, ".5")) + 1] = 'x';
  const fs::path path = folder.save(bytes, name);
  on_first_rank([&] { fs::resize_file(path, fs::file_size(path) / 10 * 7); });
  CHECK_THAT(refusal(path), ContainsSubstring("line 104001: the value \"x2000.5\""));
}

TEST_CASE("files that cannot be read") {
  const scratch folder;
  CHECK_THAT(refusal(folder / "no\nsuch"), ContainsSubstring("no\\x0asuch: cannot open"));
  CHECK_THAT(refusal(folder / "."), ContainsSubstring("cannot read"));
  CHECK_THAT(refusal(folder.save("\xff\xfe%")), ContainsSubstring("UTF-16"));
  const std::string endless =
      text(array, "2 1\n1\n2", std::string(sl::detail::longest_line + (1 << 20), ' '));
  CHECK_THAT(refusal(folder.save(endless)), ContainsSubstring("line 4: the line is over"));
  CHECK_THAT(refusal(folder.save(endless, "a.gz")), ContainsSubstring("line 4: the line is over"));

  const fs::path good = folder.save(text(array, "1 1\n1\n"));
  const bool last = world().rank() == world().size() - 1;
  sl::read_options options;
  if (last) options.progress = [](double) { throw std::runtime_error("cancelled"); };
  CHECK(error_of([&] { sl::read_matrix_market(world(), good, options); }) == "cancelled");
  SKIP_UNLESS(world().size() > 1);
  refused("the ranks disagree on the file",
          [&] { sl::read_matrix_market(world(), last ? folder / "other" : good); });
}

TEST_CASE("vectors and dense matrices follow the caller's ownership") {
  const scratch folder;
  const bool last = world().rank() == world().size() - 1;
  const auto owners = sl::ownership::from_counts(world(), last ? 3 : 0);
  for (const std::string& bytes :
       {text(array, "3 1\n1\n0\n3\n"), text(array, "1 3\n1\n0\n3\n"),
        text(general, "3 1 2\n3 1 3\n1 1 1\n"), text(general, "1 3 3\n1 3 1\n1 1 1\n1 3 2\n")}) {
    CHECK(sl::read_vector(world(), folder.save(bytes), owners) ==
          (last ? reals{1, 0, 3} : reals{}));
  }
  refused("line 2: the vector has length 3, but length 4 is needed",
          [&] { sl::read_vector(world(), folder / "a.mtx", even(4)); });

  const fs::path tall = folder.save(text(array, "3 2\n1\n2\n3\n4\n5\n6\n"));
  const auto a = sl::read_dense(world(), tall, owners);
  CHECK(a.cols == 2);
  CHECK(a.values == (last ? reals{1, 4, 2, 5, 3, 6} : reals{}));
  refused("3 x 2 matrix, but a vector of length 3",
          [&] { sl::read_vector(world(), tall, owners); });
  refused("3 x 2, but 2 rows", [&] { sl::read_dense(world(), tall, even(2)); });
}
