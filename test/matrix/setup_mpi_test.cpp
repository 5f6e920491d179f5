// The ways into a matrix, good and bad, and the sparse products that setup code builds on.

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "matrix/serial_algebra.hpp"
#include "support/leaks.hpp"
#include "support/products.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using sl::detail::text;
using csr_rows = sl::csr_rows<double>;
using triplets = std::vector<sl::triplet<double>>;
using whole_matrix = test::whole_matrix<double>;
using matrix =
    sl::matrix<double, sl::csr, sl::any_partitioner, sl::any_transport, sl::any_schedule>;

/// Each row backwards, with every value split in two, and then forwards with the other parts.
csr_rows untidy(const csr_rows& a) {
  csr_rows out{a.cols};
  for (int i = 0; i < a.size(); ++i) {
    for (auto k = a.offsets[i + 1]; k-- > a.offsets[i];) {
      out.columns.push_back(a.columns[k]);
      out.values.push_back(a.values[k] - 7);
    }
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      out.columns.push_back(a.columns[k]);
      out.values.push_back(7);
    }
    out.offsets.push_back(std::ssize(out.values));
  }
  return out;
}

/// A vector of zeros that takes memory only where it is touched.
class untouched_vector {
 public:
  explicit untouched_vector(std::size_t size) {
    void* memory = mmap(nullptr, size * sizeof(double), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr): POSIX
    values = {static_cast<double*>(memory), size};
  }
  untouched_vector(const untouched_vector&) = delete;
  ~untouched_vector() { munmap(values.data(), values.size_bytes()); }

  std::span<double> values;
};

/// A storage that runs out of memory on one rank, late in the setup.
struct failing_storage {
  bool fails = false;

  [[nodiscard]] auto store(const sl::row_view<double>& a) const {
    if (fails) throw std::bad_alloc();
    return sl::csr{}.store(a);
  }
};

struct beyond_the_last_rank {
  static sl::placement place(const sl::ownership& rows, const sl::ownership& /*cols*/) {
    return {[ranks = rows.ranks()](global_index i, global_index) { return i == 9 ? ranks : 0; }};
  }
};

/// Ten rows on each rank, of which the last rank's may be spoilt.
struct bad_input {
  const sl::mpi::team& team = test::world();
  int last = team.size() - 1;
  bool culprit = team.rank() == last;
  global_index n = global_index{10} * team.size();
  whole_matrix whole = test::banded(n, {-1, 0, 1});

  /// `action` must fail on all ranks with `words`, and leave the team in working order.
  void refused(const std::string& words, const std::function<void()>& action) const {
    REQUIRE_THAT(test::refusal(team, action), ContainsSubstring(words));
    test::check_product(matrix(team, whole.share(team)), whole);
  }

  void refused_rows(const std::string& words, const std::function<void(csr_rows&)>& spoil) const {
    csr_rows rows = whole.share(team);
    if (culprit) spoil(rows);
    refused(words, [&] { matrix(team, rows, {.partitioner = sl::partition::block_block{}}); });
  }

  void refused_policies(const std::string& words, const matrix::policies& with) const {
    refused(words, [&] { matrix(team, whole.share(team), culprit ? with : matrix::policies{}); });
  }
};

}  // namespace

TEST_CASE("CSR input may be unsorted, repeat columns, and have 32-bit indices") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(team.threads() > 1 ? 5000 : 120, 3000, 5);
  const csr_rows tidy = whole.share(test::ragged(whole.rows, team.size(), 1), team.rank());
  const csr_rows rows = untidy(tidy);
  const std::vector<std::int32_t> offsets(rows.offsets.begin(), rows.offsets.end());
  const std::vector<std::uint32_t> columns(rows.columns.begin(), rows.columns.end());
  const sl::csr_arrays<double, std::int32_t, std::uint32_t> narrow{rows.cols, offsets, columns,
                                                                   rows.values};
  for (const char* partitioner : {"bra", "summa"}) {
    const matrix::policies with{.partitioner = sl::any_partitioner(partitioner)};
    for (const matrix& a : {matrix(team, rows, with), matrix(team, narrow, with)}) {
      REQUIRE(a.nnz() == std::ssize(whole.entries));
      REQUIRE(test::same_rows(a.to_rows(), tidy));
      test::check_product(a, whole);
    }
  }
}

TEST_CASE("triplets may come from any rank, in any order, and are summed") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(90, 70, 4);
  triplets mine;
  for (const auto& [i, j, value] : whole.entries) {
    if (test::pick(team.size(), i, j) == team.rank()) mine.push_back({i, j, value - 5});
    if (test::pick(team.size(), j, ~i) == team.rank()) mine.push_back({i, j, 5});
  }
  std::ranges::sort(mine, {}, [](const auto& e) { return test::pick(1000, e.row, e.column); });
  CHECK(test::same_rows(sl::assemble(team, 90, 70, mine), whole.share(team)));
  const auto owners = test::ragged(90, team.size(), 0);
  CHECK(test::same_rows(sl::assemble(team, owners, 70, mine), whole.share(owners, team.rank())));
}

TEST_CASE("a vector's entries may come from any rank, and the rest are zero") {
  const auto& team = test::world();
  const auto owners = test::ragged(20, team.size(), 0);
  const std::vector<sl::vector_entry<double>> entries{{19, 1}, {3, 2}, {19, 4}};
  std::vector<double> whole(20);
  whole[3] = 2.0 * team.size();
  whole[19] = 5.0 * team.size();
  CHECK(sl::assemble_vector(team, owners, entries) == test::part_of(whole, owners, team.rank()));
}

TEST_CASE("columns may lie beyond 2^32, if each rank's share fits 32 bits") {
  const auto& team = test::world();
  constexpr global_index cols = (global_index{1} << 32U) + 1000;
  const whole_matrix whole{2, cols, {{0, 5, 2}, {0, cols - 1, 3}, {1, cols - 995, 4}}};
  const csr_rows rows = sl::assemble(team, 2, cols, team.rank() == 0 ? whole.entries : triplets{});
  if (team.size() < 3) {
    CHECK_THAT(test::refusal(team, [&] { matrix(team, rows); }),
               ContainsSubstring("above the limit of 2147483647"));
    return;
  }
  for (const char* partitioner : test::partitioners) {
    CAPTURE(partitioner);
    const matrix a(team, rows, {.partitioner = sl::any_partitioner(partitioner)});
    const untouched_vector x(a.local_cols());
    const global_index first = a.column_owners().begin(team.rank());
    for (const auto& [i, j, value] : whole.entries) {
      if (a.column_owners().owner(j) == team.rank()) x.values[j - first] = static_cast<double>(j);
    }
    auto y = a.make_vector();
    a.apply(x.values, y);
    const std::vector<double> expected{2.0 * 5 + 3.0 * (cols - 1), 4.0 * (cols - 995)};
    CHECK(y == test::part_of(expected, a.row_owners(), team.rank()));
  }
  CHECK(test::same_rows(matrix(team, rows).to_rows(), rows));
}

TEST_CASE("the sparse product and the transpose equal the dense ones", "[wide]") {
  namespace detail = sl::detail;
  const auto team = test::on_node(test::world().rank() % 3);
  const whole_matrix a = test::scattered(60, 45, 3);
  // Most rows of b come in runs of this many columns, which may overlap those of other rows.
  const int run = GENERATE(1, 3, 6);
  const whole_matrix b = test::patterned<double>(
      45, 70, [=](global_index i) { return 4 * run - (i % 7 == 0 ? 1 : 0); },
      [=](global_index i, global_index k) {
        return k / run * 16 + test::pick(9, i, k / run) + k % run;
      });
  const whole_matrix at = serial_adjoint(a);

  const auto outer = test::ragged(60, team.size(), 0);
  const auto inner = test::ragged(45, team.size(), 1);
  csr_rows a_rows = a.share(outer, team.rank());
  a_rows.owned_cols = inner.count(team.rank());
  const auto holds = [&](const detail::local_matrix<double>& block, const whole_matrix& whole) {
    return test::same_rows(detail::globalised(block, 1),
                           whole.share(block.rows.owners, team.rank()));
  };
  for (const char* transport : {"p2p", "tap"}) {
    CAPTURE(transport);
    const detail::network net(team, sl::any_transport(transport));
    const auto left = detail::block_of_rows(team, a_rows.view());
    auto right = detail::block_of_rows(team, b.share(inner, team.rank()).view());
    const detail::route halo = detail::halo_route(net, inner, left.cols.ghosts);
    const auto ab = detail::product_of(team, left, halo, right, detail::column_order::sorted);
    CHECK(holds(ab, serial_product(a, b)));
    CHECK(holds(right, b));

    const auto transpose = detail::transposed(left, team.threads());
    CHECK(holds(detail::row_distributed(net, transpose), at));
    const auto partial = detail::local_product(transpose, left, 1, detail::column_order::sorted);
    CHECK(holds(detail::row_distributed(net, partial), serial_product(at, a)));
  }
}

TEST_CASE_METHOD(bad_input, "bad arrays on one rank give every rank the same error") {
  const std::string row = text("row ", n - 1, " (on rank ", last, ") has the ");
  const std::string offsets = text("the row offsets on rank ", last);
  refused_rows(text(row, "column ", n, ", outside 0 to ", n - 1),
               [&](csr_rows& a) { a.columns.back() = n; });
  refused_rows(row + "column -1", [](csr_rows& a) { a.columns.back() = -1; });
  refused_rows(text(row, "value nan in column ", n - 1),
               [](csr_rows& a) { a.values.back() = std::nan(""); });
  refused_rows(offsets + " are empty", [](csr_rows& a) { a.offsets.clear(); });
  refused_rows(offsets + " start at 1", [](csr_rows& a) { a.offsets.front() = 1; });
  refused_rows(" to 0 at local row 4", [](csr_rows& a) { a.offsets[5] = 0; });
  refused_rows(offsets + " end at", [](csr_rows& a) { a.values.pop_back(); });
  refused_rows(last > 0 ? "disagree on whether owned_cols" : "owned_cols add up to 3, not 10",
               [](csr_rows& a) { a.owned_cols = 3; });
  if (last > 0) refused_rows("disagree on the number of columns", [](csr_rows& a) { ++a.cols; });
}

TEST_CASE_METHOD(bad_input, "rows that are moved in are released only if they are good") {
  csr_rows rows = whole.share(team);
  const auto build = [&](const matrix::policies& with) { matrix(team, std::move(rows), with); };
  refused("does not fit", [&] { build({.partitioner = sl::any_partitioner("bba", {5, 5})}); });
  CHECK(test::same_rows(rows, whole.share(team)));
  build({});
  CHECK(rows.values.capacity() == 0);
}

TEST_CASE_METHOD(bad_input, "bad triplets on one rank give every rank the same error") {
  const auto giving = [&](sl::triplet<double> entry) {
    const triplets mine = culprit ? triplets{{0, 0, 1}, entry} : triplets{};
    return [this, mine] { sl::assemble(team, 4, 6, mine); };
  };
  const std::string place = text("triplet 1 on rank ", last, ", at ");
  refused(place + "(4, 0), is outside the 4 x 6 matrix", giving({4, 0, 1}));
  refused(place + "(0, -1), is outside", giving({0, -1, 1}));
  refused(place + "(1, 2), has the value inf", giving({1, 2, HUGE_VAL}));
  refused("cannot share -1", [&] { sl::assemble(team, culprit ? -1 : 4, 6, triplets{}); });
  refused("is -2, below 0", [&] { sl::assemble(team, 4, -2, triplets{}); });
  refused("ownership of the rows is for", [&] {
    sl::assemble(team, sl::ownership::even(4, team.size() + (culprit ? 1 : 0)), 6, triplets{});
  });
  SKIP_UNLESS(last > 0);
  refused("disagree on the ownership of the rows",
          [&] { sl::assemble(team, culprit ? 400 : 4, 6, triplets{}); });
}

TEST_CASE_METHOD(bad_input, "repeats whose sum is not finite are refused") {
  static constexpr double huge = std::numeric_limits<double>::max();
  const std::string words = text("repeats at (", n - 1, ", 0) add up to inf");
  refused_rows(words, [](csr_rows& a) {
    a.columns.insert(a.columns.end(), 2, 0);
    a.values.insert(a.values.end(), 2, huge);
    a.offsets.back() += 2;
  });
  refused(words, [&] { sl::assemble(team, n, n, triplets(2, {n - 1, 0, huge})); });
}

TEST_CASE_METHOD(bad_input, "bad policies on one rank give every rank the same error") {
  refused_policies("a process grid of 5 x 5 does not fit",
                   {{}, sl::any_partitioner("bba", {5, 5})});
  refused_policies("grid is ", {{}, sl::any_partitioner("bra", {5, 5})});
  refused_policies("blocks of 0 x 64", {{}, sl::partition::block_cyclic{.row_block = 0}});
  refused_policies("blocks_per_thread is 0", {.schedule = sl::schedule::block_cyclic{0}});
  refused(text("out of memory on rank ", last), [&] {
    sl::matrix<double, failing_storage, sl::partition::block_rows, sl::put, sl::schedule::block>(
        team, whole.share(team), {.storage = {culprit}});
  });
  CHECK_THROWS_WITH(sl::any_transport("tab"), ContainsSubstring("did you mean 'tap'?"));
  SKIP_UNLESS(last > 0);
  refused(text("puts entry (9, 8) on rank ", team.size()),
          [&] { matrix(team, whole.share(team), {.partitioner = beyond_the_last_rank{}}); });
  refused_policies("disagree on the", {.partitioner = sl::partition::block_cyclic{}});
  for (const char* transport : {"tap", "put"}) {
    refused_policies("disagree on the transport", {.transport = sl::any_transport(transport)});
  }
}

TEST_CASE_METHOD(bad_input, "bad vectors on one rank give every rank the same error") {
  const matrix a(team, whole.share(team));
  std::vector<double> good(10, 1);
  std::vector<double> other(10, 2);
  std::vector<double> odd(culprit ? 9 : 10, 3);
  const std::string length = text(" vector has 9 entries on rank ", last, ", which owns 10");
  refused("input" + length, [&] { a.apply(odd, good); });
  refused("output" + length, [&] { a.apply_transpose(good, odd); });
  refused("overlap in memory", [&] { a.apply(culprit ? good : other, good); });
  CHECK(good == std::vector<double>(10, 1));
  test::check_product(a, whole);
}

TEST_CASE_METHOD(bad_input, "a team refuses bad options and communicators") {
  const auto with = [&](sl::mpi::team_options options) {
    return [=, this] { sl::mpi::team(team.communicator(), options); };
  };
  refused("threads is -1", with({.threads = culprit ? -1 : 1}));
  refused("MPI_COMM_NULL", [] { return sl::mpi::team(MPI_COMM_NULL); });
  SKIP_UNLESS(last > 0);
  refused("whether a node is given",
          with(culprit ? sl::mpi::team_options{1, 4} : sl::mpi::team_options{}));

  MPI_Comm bridge = MPI_COMM_NULL;
  test::overlooking_leaks([&] {
    MPI_Intercomm_create(team.communicator().split(culprit ? 1 : 0), 0, team.communicator(),
                         culprit ? 0 : last, 1, &bridge);
  });
  refused("intercommunicator", [&] { return sl::mpi::team(bridge); });
  MPI_Comm_free(&bridge);
}
