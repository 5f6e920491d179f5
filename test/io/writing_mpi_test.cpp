#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include <sparloom/core/detail/hash.hpp>

#include "io/files.hpp"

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
using test::files::joined;
using test::files::reals;
using test::files::refused;

namespace {

/// A finite number with arbitrary digits and exponent.
template <class T>
T arbitrary(std::uint64_t key) {
  using real = sl::real_t<T>;
  if constexpr (sl::detail::is_complex<T>) {
    return {arbitrary<real>(2 * key), arbitrary<real>(2 * key + 1)};
  } else {
    constexpr int low = std::numeric_limits<real>::min_exponent - std::numeric_limits<real>::digits;
    constexpr int range = std::numeric_limits<real>::max_exponent - low;
    return std::ldexp(static_cast<real>(sl::detail::uniform(key) - 0.5),
                      low + static_cast<int>(sl::detail::hash(~key) % range));
  }
}

}  // namespace

TEST_CASE("a pipe is read and written in place") {
  const scratch folder;
  const fs::path pipe = folder / "pipe";
  std::jthread other_end;
  on_first_rank([&] {
    REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
    other_end = std::jthread([&] { std::ofstream(pipe) << array << "2 1\n3\n4\n"; });
  });
  const reals x = sl::read_vector(world(), pipe, even(2));
  CHECK(joined(x) == reals{3, 4});
  std::string received;
  on_first_rank([&] { other_end = std::jthread([&] { received = contents(pipe); }); });
  sl::write_vector(world(), pipe, x);
  on_first_rank([&] {
    other_end.join();
    CHECK(received == text(array, "2 1\n3\n4\n"));
  });
  CHECK(fs::is_fifo(pipe));
}

TEMPLATE_TEST_CASE("what is written reads back exactly", "", float, double, complex) {
  const scratch folder;
  const fs::path path = folder / GENERATE("a.mtx", "a.mtx.gz");
  const auto owners = even(path.extension() == ".gz" ? 100 : 70000);
  const int rank = world().rank();
  sl::csr_rows<TestType> a{.cols = 50};
  sl::dense_rows<TestType> block{.cols = 2};
  std::vector<TestType> x;
  for (auto i = owners.begin(rank); i < owners.end(rank); ++i) {
    for (int k = 0; k < i % 3; ++k) {
      a.columns.push_back(i % 40 + k);
      a.values.push_back(arbitrary<TestType>(3 * i + k));
    }
    a.offsets.push_back(std::ssize(a.values));
    x.push_back(arbitrary<TestType>(i));
    block.values.insert(block.values.end(), {x.back(), arbitrary<TestType>(-i)});
  }
  sl::write_matrix_market(world(), path, a);
  CHECK(contents(path).starts_with(path.extension() == ".gz" ? "\x1f\x8b" : "%%MatrixMarket"));
  const auto b = sl::read_matrix_market<TestType>(world(), path);
  CHECK((b.cols == a.cols && b.offsets == a.offsets && b.columns == a.columns));
  CHECK((b.values == a.values));
  sl::write_vector(world(), path, x);
  CHECK((sl::read_vector<TestType>(world(), path, owners) == x));
  sl::write_dense(world(), path, block);
  CHECK((sl::read_dense<TestType>(world(), path, owners).values == block.values));
}

TEST_CASE("a failed write leaves the old file as it was") {
  const scratch folder;
  const fs::path path = folder.save("old");
  const bool last = world().rank() == world().size() - 1;
  reals x(10000, 0.1);
  SECTION("no room") {
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{4096, before.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string message = error_of([&] { sl::write_vector(world(), path, x); });
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
    CHECK_THAT(message, ContainsSubstring("a.mtx: cannot write: File too large"));
  }
  SECTION("NaN on one rank") {
    if (last) x.back() = std::numeric_limits<double>::quiet_NaN();
    refused(text("nan at (", 10000 * world().size() - 1, ", 0)"),
            [&] { sl::write_vector(world(), path, x); });
  }
  SECTION("a bad column on one rank") {
    const sl::csr_rows<double> a{2, {0, 1}, {last ? 2 : 1}, {1.0}};
    refused("has column 2, outside", [&] { sl::write_matrix_market(world(), path, a); });
  }
  SECTION("bad offsets on one rank") {
    const sl::csr_rows<double> a{2, {0, last ? 2 : 1}, {1}, {1.0}};
    refused("offsets", [&] { sl::write_matrix_market(world(), path, a); });
  }
  SECTION("no such folder") {
    refused("absent/x.mtx: cannot write",
            [&] { sl::write_vector(world(), folder / "absent/x.mtx", x); });
  }
  on_first_rank([&] {
    CHECK(contents(path) == "old");
    CHECK(folder.files() == 1);
  });
}

TEST_CASE("writing keeps links, permissions and open descriptors") {
  const scratch folder;
  const fs::path target = folder.save("old");
  constexpr auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  const reals x(world().rank() == 0 ? 1 : 0, 0.1);
  const std::string written = text(array, "1 1\n0.1\n");
  on_first_rank([&] {
    fs::permissions(target, owner_only);
    fs::create_symlink("a.mtx", folder / "link");
    fs::create_symlink("new.mtx", folder / "dangling");
  });
  sl::write_vector(world(), folder / "link", x);
  sl::write_vector(world(), folder / "dangling", x);
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(contents(target) == written);
  CHECK(contents(folder / "new.mtx") == written);
  CHECK(fs::status(target).permissions() == owner_only);

  on_first_rank([&] {  // as with /dev/stdout redirected to a file
    const sl::detail::descriptor log(open((folder / "log").c_str(), O_WRONLY | O_CREAT, 0600));
    REQUIRE(write(log.number(), "<", 1) == 1);
    sl::write_vector(sl::self{1}, text("/dev/fd/", log.number()), x);
    REQUIRE(write(log.number(), ">", 1) == 1);
    CHECK(contents(folder / "log") == text("<", written, ">"));
  });
}
