// libFuzzer's targets, of which SPARLOOM_FUZZ_TARGET names one. A parser must throw `error` with a
// message that is text, or else give a result that holds together.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include <sparloom/io/edge_list.hpp>
#include <sparloom/io/machine_file.hpp>
#include <sparloom/io/matrix_market.hpp>
#include <sparloom/runtime/options.hpp>

namespace sl = sparloom;

namespace {

void require(bool fact, std::string_view what) {
  if (fact) return;
  std::cerr << "failed: " << what << '\n';
  std::abort();
}

const sl::self& alone() {
  static const sl::self team(1);
  return team;
}

/// The path of a file in memory that holds `bytes` until the next call.
std::string saved(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
              pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "saving the input");
  return "/dev/fd/" + std::to_string(file);
}

/// The result of `parse`, unless it refuses.
template <class Parse>
auto attempt(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const sl::error& refusal) {
    const std::string_view message = refusal.what();
    require(!message.empty() && sl::detail::printable(message, 1 << 20) == message, message);
    return std::nullopt;
  }
}

/// A comment after each line takes it from the quick parser to the careful one.
std::string commented(std::string_view bytes) {
  std::string longer;
  for (const char c : bytes) longer += c == '\n' ? std::string(" %\n") : std::string(1, c);
  return longer;
}

template <class T>
bool same(const sl::csr_rows<T>& a, const sl::csr_rows<T>& b) {
  return a.cols == b.cols && a.offsets == b.offsets && a.columns == b.columns &&
         a.values == b.values;
}

template <class T>
void check_rows(const sl::csr_rows<T>& a) {
  require(a.offsets.back() == std::ssize(a.values), "the offsets span the values");
  require(std::ranges::all_of(a.values, sl::detail::is_finite<T>), "values are finite");
  for (int i = 0; i < a.size(); ++i) {
    sl::global_index before = -1;
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; before = a.columns[k++]) {
      require(before < a.columns[k] && a.columns[k] < a.cols, "columns rise within the matrix");
    }
  }
}

template <class T>
void read_as(std::string_view bytes, const sl::matrix_market_header& head) {
  const auto read = [](const std::string& path) {
    return attempt([&] { return sl::read_matrix_market<T>(alone(), path); });
  };
  if (head.rows <= 300 && head.cols <= 300) {
    const auto rows = sl::ownership::even(head.rows, 1);
    attempt([&] { return sl::read_dense<T>(alone(), saved(bytes), rows); });
    attempt([&] { return sl::read_vector<T>(alone(), saved(bytes), rows); });
  }
  const auto a = read(saved(bytes));
  if (!a) return;
  check_rows(*a);
  const auto careful = read(saved(commented(bytes)));
  require(!careful || same(*a, *careful), "comments change nothing");
  const std::string path = saved("");
  sl::write_matrix_market(alone(), path, *a);
  const auto again = read(path);
  require(again && same(*a, *again), "what is written reads back");
}

void matrix_market(std::string_view bytes) {
  const auto head = attempt([&] { return sl::read_matrix_market_header(alone(), saved(bytes)); });
  if (!head || (head->rows > 10'000 && head->rows < 1'000'000'000'000))
    return;  // slow, or a refusal
  head->complex ? read_as<std::complex<float>>(bytes, *head) : read_as<double>(bytes, *head);
}

void edge_list(std::string_view bytes) {
  for (const bool weighted : {false, true}) {
    const auto read = [&](std::string_view contents, bool used_ids_only) {
      return attempt([&] {
        return sl::read_edge_list(alone(), saved(contents), {weighted, weighted, used_ids_only});
      });
    };
    const auto graph = read(bytes, true);
    if (!graph) continue;
    check_rows(graph->links);
    require(std::ssize(graph->ids) == graph->links.size() && std::ranges::is_sorted(graph->ids),
            "each node has an id, and they rise");
    const auto careful = read(commented(bytes), true);
    require(!careful || same(graph->links, careful->links), "comments change nothing");
    if (graph->ids.back() > 10'000) continue;
    const auto with_gaps = read(bytes, false);
    require(with_gaps && with_gaps->links.values == graph->links.values, "gaps change no edge");
  }
}

void options(std::string_view bytes) {
  sl::solve_options solve;
  sl::amg_options amg;
  const auto set = [&](std::string_view assignment) {
    sl::set_option(assignment, solve, amg);
    return true;
  };
  if (!attempt([&] { return set(bytes); })) return;
  for (const auto& table : {sl::describe_options(solve), sl::describe_options(amg)}) {
    for (const sl::option_description& option : table) set(option.key + "=" + option.value);
  }
}

void machine(std::string_view bytes) {
  const auto read = attempt([&] { return sl::read_machine(alone(), saved(bytes)); });
  if (!read) return;
  require(sl::detail::parse_machine(sl::detail::machine_text(*read)) == *read, "it reads back");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = [] {
    const char* name = std::getenv("SPARLOOM_FUZZ_TARGET");
    return sl::detail::named<void (*)(std::string_view)>(name != nullptr ? name : "",
                                                         {{"matrix_market", matrix_market},
                                                          {"edge_list", edge_list},
                                                          {"options", options},
                                                          {"machine", machine}},
                                                         "target");
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
