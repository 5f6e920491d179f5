#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <sparloom/io/edge_list.hpp>

#include "io/files.hpp"

namespace sl = sparloom;
namespace fs = std::filesystem;
using sl::detail::text;
using test::scratch;
using test::world;
using test::files::array;
using test::files::complex;
using test::files::contents;
using test::files::error_of;
using test::files::even;
using test::files::joined;
using test::files::reals;
using test::files::refused;

TEST_CASE("vectors as people save them") {
  const scratch folder;
  for (const char* bytes : {
           "1.500000000000000000e+00\n-2.000000000000000000e+00\n3.000000000000000000e+00\n",
           "# b\n1.5\n-2\n3",
           "   1.5000000e+00\r\n  -2.0000000e+00\r\n   3.0000000e+00\r\n",
           "   1.5000000e+00  -2.0000000e+00   3.0000000e+00\n",
           "1.5,-2,3\n",
           "a,b,c\n1.5, -2, 3,\n\n# the end\n",
           "1.5\t-2\t3",
           "1,5;-2;3\n",
           "\xef\xbb\xbfLoads, run 3\n\nforce\n1.5\n\n-2\n3\n",
           ",0\n0,1.5\n1,-2.0\n2,3.0\n",
           "\"\",\"x\"\n\"1\",1.5\n\"2\",-2\n\"3\",3\n",
           ",,\n,1.5,\n,-2,\n,3,\n",
           "%%MatrixMarket vector array real general\n3\n1.5\n-2\n3\n",
           "%%MatrixMarket vector coordinate real general\n3 3\n3 3\n1 1.5\n2,-2\n",
       }) {
    INFO(bytes);
    for (const char* name : {"b.txt", "b.gz"}) {
      const fs::path path = folder.save(bytes, name);
      CHECK(joined(sl::read_vector(world(), path, even(3))) == reals{1.5, -2, 3});
      const auto column = sl::read_dense(world(), path, even(3));
      CHECK(column.cols == 1);
      CHECK(joined(column.values) == reals{1.5, -2, 3});
    }
  }
  const fs::path counts =
      folder.save("%%MatrixMarket matrix array unsigned-integer general\n2 1\n7\n4294967296\n");
  CHECK(joined(sl::read_vector(world(), counts, even(2))) == reals{7, 0x1p32});
}

TEST_CASE("a table keeps its rows and columns") {
  const scratch folder;
  for (const char* bytes : {"1 2\n3 4\n5 6\n", "x,y\n1,2\n3,4\n5,6\n", "1;2\r3;4\r5,0;6\r",
                            ",0,1\n0,1,2\n1,3,4\n2,5,6\n", "1 2;\n3 4;\n5 6;\n"}) {
    INFO(bytes);
    const fs::path path = folder.save(bytes);
    const auto head = sl::read_dense_header(world(), path);
    CHECK((head.rows == 3 && head.cols == 2 && !head.complex));
    CHECK(joined(sl::read_dense(world(), path, even(3)).values) == reals{1, 2, 3, 4, 5, 6});
  }
  CHECK(joined(sl::read_dense(world(), folder.save("1 2\n3 4\n"), even(2)).values) ==
        reals{1, 2, 3, 4});

  const fs::path waves = folder.save(" (1.0e+00-2.5e-01j)\n3+1e+1i\n-2j\n4\n");
  CHECK(sl::read_dense_header(world(), waves).complex);
  CHECK(joined(sl::read_vector<complex>(world(), waves, even(4))) ==
        std::vector<complex>{{1, -0.25}, {3, 10}, {0, -2}, 4});
}

TEST_CASE("a comma parts two columns only if a heading or some row shows it") {
  const scratch folder;
  for (const char* bytes : {"1,5\n2,25\n", "F [kN]\n1,5\n-2,25\n", "1,5e-3\n2,0\n",
                            "1,234.5\n2,500\n", "1.234,5\n12,5\n"}) {
    INFO(bytes);
    refused("each line could be two columns",
            [&] { sl::read_dense(world(), folder.save(bytes), even(2)); });
  }
  for (const char* bytes : {"x,y\n1,5\n2,3\n", "1, 5\n2, 3\n", "Loads\n1,5\n2.0,3\n"}) {
    INFO(bytes);
    CHECK(joined(sl::read_dense(world(), folder.save(bytes), even(2)).values) == reals{1, 5, 2, 3});
  }
  CHECK(joined(sl::read_vector(world(), folder.save("1,5\n"), even(2))) == reals{1, 5});
}

TEST_CASE("a long column and a long row read whole") {
  const scratch folder;
  constexpr int n = 200000;
  reals expected(n);
  std::string bytes;
  for (int k = 0; k < n; ++k) {
    expected[k] = k + 0.5;
    bytes.append(std::to_string(k)).append(".5\n");
  }
  CHECK((joined(sl::read_vector(world(), folder.save(bytes), even(n))) == expected));
  CHECK(sl::read_dense_header(world(), folder / "a.mtx").rows == n);
  std::ranges::replace(bytes, '\n', ' ');
  CHECK((joined(sl::read_dense(world(), folder.save(bytes), even(n)).values) == expected));
}

TEST_CASE("a table that is faulty or ambiguous is refused with its cause") {
  const scratch folder;
  const std::map<std::string, std::string> faults{
      {"1\n2\n", "length 2, but length 3"},
      {"1\n2\n3\n4\n", "length 4, but length 3"},
      {"1 2 3 4\n", "length 4, but length 3"},
      {"0\n1.5\n2\n3\n", "if the first row numbers the columns"},
      {"1 2 3\n4 5 6\n", "2 x 3 matrix"},
      {"1,5\n2,5\n3,5\n", "with decimal points"},
      {"b\n1,5\n2,5\n3,5\n", "line 2: each line could be two columns"},
      {"5%\n6%\n7.5%\n", "line 1: the value \"5%\" has a percent sign"},
      {"1\n2\n7.5 %\n", "line 3"},
      {"5 %;6 %;7 %\n", "\"5 %\" has a percent sign"},
      {"1\n1.#INF\n3\n", "line 2: the value \"1.#INF\" is not a number"},
      {"1,05\n2,5\n3,5\n", "line 1: the comma before \"05\""},
      {"1,5 2,5 3,5\n", "decimal comma"},
      {"3 1\n1\n2\n3\n", "line 2: the first row has 2 columns"},
      {"1,,3\n", "line 1: column 2 is empty"},
      {"nan\n1\n2\n3\n", "line 1: the value \"nan\" is NaN"},
      {"a,b,c\nn/a,2,3\n1,2,3\n", "line 2: the value \"n/a\" is not a number"},
      {"#N/A\n1\n2\n3\n", "line 1: the value \"#N/A\""},
      {"1\n#DIV/0!\n2\n3\n", "line 2: the value \"#DIV/0!\""},
      {"1\nx\n3\n", "line 2: the value \"x\" is not a number"},
      {"1\n2j\n3\n", "line 2: the value \"2j\" is complex"},
      {"<html>\n</html>\n", "rows of numbers, but found \"<html>\""},
      {"", "the file is empty"}};
  for (const auto& fault : faults)
    refused(fault.second, [&] { sl::read_vector(world(), folder.save(fault.first), even(3)); });
}

TEST_CASE("a foreign format is named, without its bytes") {
  using namespace std::string_literals;
  const scratch folder;
  const std::map<std::string, std::string> formats{
      {"\x93NUMPY\1\0v\0{'descr': '<f8'"s, "numpy.savetxt"},
      {"PK\3\4\x14\0\0\0\0\0indices.npy"s, "scipy.sparse.load_npz"},
      {"MATLAB 5.0 MAT-file, Platform: posix", "scipy.io.loadmat"},
      {"\0\x12\x7b\x50\0\0\0\3"s, "PETSc binary"},
      {"\0\0\0\0\0\0\xf0\x3f\0\0\0\0\0\0\0\x40"s, "binary file"},
      {"A title   KEY\n 3 1 1 1\nRUA   2 2 2 0\n(16I5) (16I5) (4E20.12)\n1 2 3\n",
       "Harwell-Boeing"}};
  for (const auto& format : formats) {
    const fs::path path = folder.save(format.first);
    for (const std::string& message : {error_of([&] { sl::read_matrix_market(world(), path); }),
                                       error_of([&] { sl::read_vector(world(), path, even(2)); }),
                                       error_of([&] { sl::read_graph(world(), path); })}) {
      CHECK_THAT(message, ContainsSubstring(format.second) && !ContainsSubstring("\\x"));
    }
  }
}

TEST_CASE("what follows a gzip member is another member or padding") {
  const scratch folder;
  const std::string first = contents(folder.save("1\n2\n", "first.gz"));
  const std::string second = contents(folder.save("3\n", "second.gz"));
  const fs::path both = folder.save(first + second + std::string(9, '\0'));
  CHECK(joined(sl::read_vector(world(), both, even(3))) == reals{1, 2, 3});
  for (const std::string& tail : {"X" + second.substr(1), std::string("junk")}) {
    CHECK_THAT(error_of([&] { sl::read_vector(world(), folder.save(first + tail), even(2)); }),
               ContainsSubstring("gzip data is damaged") &&
                   ContainsSubstring(text("at byte ", first.size())));
  }
}

TEST_CASE("an adjacency table or a size line is not taken for edges") {
  const scratch folder;
  const std::map<std::string, std::string> mistaken{
      {"0,1,1,0\n1,0,0,1\n1,0,0,1\n0,1,1,0\n", "4 x 4 adjacency table"},
      {"0,1,1\n1,0,0\n1,0,0\n", "3 x 3 adjacency table"},
      {"a,b,c\n0,1,1\n1,0,0\n1,0,0\n", "adjacency table"},
      {",a,b,c\n0,0,1,1\n1,1,0,0\n2,1,0,0\n", "adjacency table"},
      {"% comment\n3 3 2\n1 2 0.5\n2 3 1\n", "line 2: this looks like a size line"},
      {"4 3\n0 1\n1 2\n2 3\n", "line 1: this looks like a size line"},
      {"3 3 2\n1 2\n2 3\n", "if the first is a size line"}};
  for (const auto& file : mistaken)
    refused(file.second, [&] { sl::read_graph(world(), folder.save(file.first)); });
  const std::map<std::string, std::size_t> edges{{"0 1 5\n1 2 1\n2 0 1\n", 3},
                                                 {"source target\n4 3\n0 1\n1 2\n2 3\n", 4},
                                                 {"3 3 2\n1 2 1\n2 4 1\n", 3}};
  for (const auto& [bytes, count] : edges) {
    CHECK(joined(sl::read_graph(world(), folder.save(bytes)).links.values).size() == count);
  }
}

TEST_CASE("files that belong together are replaced together") {
  const scratch folder;
  const fs::path left = folder.save("old", "left.mtx");
  const reals mine(world().rank() == 0 ? 1 : 0, 7);
  std::vector<sl::dense_file<double>> files{{left, 1, mine}, {"/dev/full", 1, mine}};
  refused("/dev/full: cannot write", [&] { sl::write_dense_files<double>(world(), files); });
  CHECK(contents(left) == "old");
  CHECK(folder.files() == 1);
  files.back().path = folder / "right.mtx";
  sl::write_dense_files<double>(world(), files);
  for (const auto& file : files) CHECK(contents(file.path) == text(array, "1 1\n7\n"));
}
