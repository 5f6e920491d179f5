// What every model of Storage must do.

#include <algorithm>
#include <complex>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/storage/detail/csc.hpp>
#include <sparloom/storage/detail/sliced.hpp>

#include "support/catch.hpp"
#include "support/whole_matrix.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;

template <class T>
using stored = sl::detail::any_stored_rows<T>;

/// Three unknowns on each of 60 nodes, of which about one pair in five is linked.
template <class T>
test::whole_matrix<T> symmetric_blocks() {
  test::whole_matrix<T> a = test::full<T>(180, 180);
  std::erase_if(a.entries, [](const auto& e) {
    return test::pick(5, std::min(e.row, e.column) / 3, std::max(e.row, e.column) / 3) != 0;
  });
  for (auto& [i, j, value] : a.entries) value = test::small_number<T>(i * j, i + j);
  return a;
}

template <class T>
std::vector<std::pair<std::string, test::whole_matrix<T>>> patterns() {
  auto lopsided = symmetric_blocks<T>();
  lopsided.entries[lopsided.entries.size() - 9].value += 1;

  auto upper = symmetric_blocks<T>();
  std::erase_if(upper.entries, [](const auto& e) { return e.column / 3 < e.row / 3; });

  auto gapped = symmetric_blocks<T>();
  gapped.entries.erase(gapped.entries.end() - 9);

  auto constant = test::banded<T>(1600, {-40, -1, 0, 1, 40});
  for (auto& [i, j, value] : constant.entries) value = i == j ? 4 : -1;

  auto holed = test::banded<T>(1001, {-70, -2, -1, 0, 1, 2, 70});
  std::erase_if(holed.entries, [](const auto& e) { return test::pick(9, e.row, ~e.column) == 0; });

  auto zeros = test::banded<T>(200, {-1, 0, 1, 90});
  for (auto& [i, j, value] : zeros.entries) value = i % 2 == 0 ? T{} : -T{};

  const auto anywhere = [](global_index cols) {
    return [cols](global_index i, global_index k) { return test::pick(cols, i, k); };
  };
  const auto hubs = [](global_index i) { return i % 97 == 5 ? 3000 : i % 4; };
  const auto islands = [](global_index i) { return i % 1500 < 40 ? i % 3 : 0; };
  const auto ends = [](global_index i) { return i % 512 == 0 || i > 65490 ? 6 : 0; };
  const auto nearly_even = [](global_index i) { return i % 8 == 0 ? 1 : 6; };
  const auto far_row = [](global_index i) { return i % 100 == 50 ? 40 : 3; };
  const auto near_then_far = [](global_index i, global_index k) { return k < 3 ? i + k : 17 * k; };
  return {{"no rows", {0, 5}},
          {"no columns", {40, 0}},
          {"no entries", {70, 70}},
          {"one entry", {1, 1, {{0, 0, 3}}}},
          {"constant stencil", constant},
          {"stencil with holes", holed},
          {"stencil with stray rows", test::patterned<T>(700, 700, far_row, near_then_far)},
          {"zeros of both signs", zeros},
          {"symmetric blocks", symmetric_blocks<T>()},
          {"blocks that are symmetric but for one entry", lopsided},
          {"blocks without their mirror images", upper},
          {"blocks with one gap", gapped},
          {"random", test::scattered<T>(777, 900, 9)},
          {"nearly even rows", test::patterned<T>(1030, 900, nearly_even, anywhere(900))},
          {"full", test::full<T>(70, 300)},
          {"hub rows", test::patterned<T>(300, 5000, hubs, anywhere(5000))},
          {"empty rows", test::patterned<T>(3100, 50, islands, anywhere(50))},
          {"long rows", test::scattered<T>(90, 30000, 120)},
          {"very wide", test::scattered<T>(100, 300000, 12)},
          {"very wide and tall", test::patterned<T>(65600, 300000, ends, anywhere(300000))}};
}

/// Stores `a` from arrays that hold it as a window: each row has a foreign entry on either side.
template <class T, sl::Storage<T> Storage>
stored<T> store_window(const test::whole_matrix<T>& a, const Storage& storage) {
  constexpr sl::local_index first_column = 11;
  const auto cols = static_cast<sl::local_index>(a.cols);
  std::vector<sl::entry_index> begin;
  std::vector<sl::entry_index> end;
  std::vector<sl::local_index> indices;
  std::vector<T> values;
  const auto add = [&](global_index column, T value) {
    indices.push_back(static_cast<sl::local_index>(first_column + column));
    values.push_back(value);
  };
  auto entry = a.entries.begin();
  for (global_index i = 0; i < a.rows; ++i) {
    add(-1, 99);
    begin.push_back(std::ssize(values));
    for (; entry != a.entries.end() && entry->row == i; ++entry) add(entry->column, entry->value);
    end.push_back(std::ssize(values));
    add(cols, 99);
  }
  return stored<T>(storage.store(
      sl::row_view<T>{begin, end, indices.data(), values.data(), first_column, cols}));
}

template <class T>
void check_visit(const stored<T>& part, const test::whole_matrix<T>& a) {
  std::vector<sl::triplet<T>> seen;
  part.visit([&](sl::local_index i, sl::local_index j, T v) { seen.push_back({i, j, v}); });
  std::ranges::stable_sort(seen, {}, &sl::triplet<T>::row);
  CHECK(std::ranges::equal(seen, a.entries, [](const auto& p, const auto& q) {
    return p.row == q.row && p.column == q.column && p.value == q.value;
  }));
}

/// One epilogue, with the inputs that it points into and the result that it should give.
template <class T>
struct epilogue_cases {
  explicit epilogue_cases(const test::whole_matrix<T>& a)
      : x(test::small_numbers<T>(a.cols, 1)), ax(a.times(x)) {
    for (int seed = 2; auto* term : {&d, &b, &u, &v})
      *term = test::small_numbers<T>(a.rows, ++seed);
  }

  /// The bits of `terms` say which of d, b, u and v take part.
  [[nodiscard]] sl::epilogue<T> with(unsigned terms) const {
    const auto given = [&](unsigned bit, const std::vector<T>& term) {
      return (terms & bit) != 0 ? term.data() : nullptr;
    };
    return {.omega = 2,
            .d = given(1, d),
            .b = given(2, b),
            .beta = -3,
            .u = given(4, u),
            .gamma = 0.5,
            .v = given(8, v)};
  }

  [[nodiscard]] std::vector<T> expected(const sl::epilogue<T>& e) const {
    std::vector<T> y(ax.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = e.omega * (e.d ? e.d[i] : T{1}) * (ax[i] - (e.b ? e.b[i] : T{})) +
             e.beta * (e.u ? e.u[i] : T{}) + e.gamma * (e.v ? e.v[i] : T{});
    }
    return y;
  }

  void check(stored<T>& part) const {
    const unsigned step = ax.size() > 10000 ? 15 : 1;
    for (unsigned terms = 0; terms < 16; terms += step) {
      CAPTURE(terms);
      std::vector<T> y(ax.size(), std::numeric_limits<sl::real_t<T>>::quiet_NaN());
      part.multiply(x.data(), y.data(), with(terms));
      CHECK((y == expected(with(terms))));
    }
    std::vector<T> y = u;
    sl::epilogue<T> in_place = with(15);
    in_place.u = y.data();
    part.multiply(x.data(), y.data(), in_place);
    CHECK((y == expected(with(15))));
  }

  std::vector<T> x, ax, d, b, u, v;
};

/// A stored zero may or may not pass a NaN on, so rows that meet one only there are left out.
template <class T>
void check_nan_stays_put(stored<T>& part, const test::whole_matrix<T>& a) {
  std::vector<T> x = test::small_numbers<T>(a.cols, 1);
  const std::vector<T> clean = a.times(x);
  for (global_index j = 0; j < a.cols; j += 23) {
    x[j] = std::numeric_limits<sl::real_t<T>>::quiet_NaN();
  }
  std::vector<T> y(a.rows);
  part.multiply(x.data(), y.data(), {});

  int missed = 0;
  std::vector<bool> touched(a.rows);
  for (const auto& [i, j, value] : a.entries) {
    if (j % 23 != 0) continue;
    touched[i] = true;
    if (value != T{} && sl::detail::is_finite(y[i])) ++missed;
  }
  int leaked = 0;
  for (global_index i = 0; i < a.rows; ++i) leaked += !touched[i] && y[i] != clean[i] ? 1 : 0;
  CHECK(missed == 0);
  CHECK(leaked == 0);
}

/// `sliced` for some of the rows, which it must take as blocks.
struct blocks_of_rows {
  sl::local_index first;
  sl::local_index count;

  [[nodiscard]] stored<double> store(const sl::row_view<double>& all) const {
    REQUIRE_FALSE(sl::detail::bsr_blocks<double>(all.subrows(first, count)).empty());
    return sl::sliced{}.store(all.subrows(first, count));
  }
};

}  // namespace

TEMPLATE_TEST_CASE("a storage multiplies like a plain loop and gives its entries back", "", float,
                   double, std::complex<float>, std::complex<double>) {
  for (const auto& pattern : patterns<TestType>()) {
    const test::whole_matrix<TestType>& a = pattern.second;
    const epilogue_cases<TestType> epilogues(a);
    const auto check = [&](const std::string& name, const auto& storage) {
      CAPTURE(pattern.first, name);
      stored<TestType> part = store_window(a, storage);
      check_visit(part, a);
      check_nan_stays_put(part, a);
      epilogues.check(part);
    };
    check("csr", sl::csr{});
    check("csc", sl::csc{});
    check("automatic", sl::automatic{});
    for (int set = 0; set <= static_cast<int>(sl::best_instruction_set()); ++set) {
      check("sliced, instruction set " + std::to_string(set),
            sl::sliced{static_cast<sl::instruction_set>(set)});
    }
  }
}

TEST_CASE("blocks take rows that begin and end within a node") {
  const int first = GENERATE(0, 1, 62, 90);
  const int count = GENERATE(1, 2, 88, 89, 90);
  CAPTURE(first, count);
  const test::whole_matrix<double> whole = symmetric_blocks<double>();
  test::whole_matrix<double> a{count, whole.cols};
  for (const auto& [i, j, value] : whole.entries) {
    if (i >= first && i < first + count) a.entries.push_back({i - first, j, value});
  }
  stored<double> part = store_window(whole, blocks_of_rows{first, count});
  check_visit(part, a);
  check_nan_stays_put(part, a);
  epilogue_cases<double>(a).check(part);
}

TEST_CASE("slices narrowed to float multiply like a plain loop and keep every entry") {
  for (const auto& [pattern, a] : patterns<double>()) {
    CAPTURE(pattern);
    const stored<double> part = store_window(a, sl::sliced{});
    for (const double factor : {0.25, 1e-80}) {  // the second makes every entry underflow
      test::whole_matrix<float> expected{a.rows, a.cols};
      for (const auto& [i, j, value] : a.entries)
        expected.entries.push_back({i, j, static_cast<float>(factor * value)});
      stored<float> narrow = part.narrowed(factor);
      check_visit(narrow, expected);
      epilogue_cases<float>(expected).check(narrow);
    }
  }
}
