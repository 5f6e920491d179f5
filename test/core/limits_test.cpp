#include <unistd.h>

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/comm/memory.hpp>
#include <sparloom/core/cores.hpp>
#include <sparloom/core/detail/buffer.hpp>

#include "support/catch.hpp"

namespace sl = sparloom;
namespace fs = std::filesystem;

namespace {

/// The cores and the bytes that a system with these files grants.
std::pair<double, double> limits_under(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / sl::detail::text("sparloom-root-", getpid());
  for (const auto& [name, contents] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << contents;
  }
  const std::pair limits{sl::detail::cgroup_cores(root), sl::detail::node_memory(root)};
  fs::remove_all(root);
  return limits;
}

}  // namespace

TEST_CASE("the tightest of the nested control groups counts") {
  CHECK(limits_under({{"proc/self/cgroup", "0::/slurm/job_7/step_0\n"},
                      {"sys/fs/cgroup/cpu.max", "max 100000\n"},
                      {"sys/fs/cgroup/slurm/cpu.max", "800000 100000\n"},
                      {"sys/fs/cgroup/slurm/job_7/cpu.max", "150000 100000\n"},
                      {"sys/fs/cgroup/slurm/job_7/memory.max", "4096\n"},
                      {"sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n"},
                      {"sys/fs/cgroup/slurm/job_8/cpu.max", "1000 100000\n"}}) ==
        std::pair(1.5, 4096.0));
  CHECK(limits_under({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/m\n3:cpu,cpuacct:/a/b\n"},
                      {"sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us", "-1\n"},
                      {"sys/fs/cgroup/cpu/a/b/cpu.cfs_period_us", "100000\n"},
                      {"sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n"},
                      {"sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n"},
                      {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n"},
                      {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "50000\n"},
                      {"sys/fs/cgroup/memory/m/memory.limit_in_bytes", "8192\n"}}) ==
        std::pair(2.0, 8192.0));
  CHECK(limits_under({{"sys/fs/cgroup/cpu.max", "50000 100000\n"}}).first == 0.5);
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running
TEST_CASE("OMP_NUM_THREADS counts only if it is a count") {
  const char* given = std::getenv("OMP_NUM_THREADS");
  const std::string before = given != nullptr ? given : "";
  const int most = omp_get_max_threads();
  omp_set_num_threads(3);
  const auto threads_under = [](const char* value) {
    setenv("OMP_NUM_THREADS", value, 1);
    return sl::detail::choose_threads(0, 1.0 / omp_get_num_procs());
  };
  for (const char* ignored : {"", " ", "0", "-2", "many", "3x"}) CHECK(threads_under(ignored) == 1);
  for (const char* three : {"3", " 3 ", "3,1"}) CHECK(threads_under(three) == 3);
  CHECK_THROWS_WITH(threads_under("5000"), ContainsSubstring("above the limit of 4096"));
  setenv("OMP_NUM_THREADS", before.c_str(), 1);
  omp_set_num_threads(most);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("freed pages serve the next array, and a view borrows") {
  using sparloom::detail::buffer;
  constexpr std::size_t large = 100'000;
  const sparloom::detail::page_pool::scope reusing;
  buffer<double> kept(large, 1);
  const auto place_of = [](const buffer<double>& v) {
    return std::bit_cast<std::uintptr_t>(v.data());
  };
  const std::uintptr_t freed = place_of(buffer<double>(large, 2));
  const buffer<double> next(large, 3);
  CHECK(place_of(next) == freed);
  CHECK(std::ranges::count(kept, 1) == large);

  const std::vector<std::complex<double>> values{{1, 2}, {3, 4}};
  const auto view = sparloom::detail::view_of<std::complex<double>>(values);
  auto copy = view;
  copy[0] = 0;
  CHECK(view.data() == values.data());
  CHECK(values[0] == std::complex<double>(1, 2));
}
