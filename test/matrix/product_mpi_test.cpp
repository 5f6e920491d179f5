// Products under every composition, against a plain serial loop.

#include <algorithm>
#include <complex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "matrix/layouts.hpp"
#include "matrix/serial_algebra.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using whole_matrix = test::whole_matrix<double>;
using runtime_matrix = sl::runtime_matrix<double>;

// The least that the concepts ask for. The transports' suite has a Transport of this kind.

struct checkerboard {
  static sl::placement place(const sl::ownership& rows, const sl::ownership& /*cols*/) {
    return {[ranks = rows.ranks()](global_index i, global_index j) {
      return static_cast<int>((i + 2 * j) % ranks);
    }};
  }
};

struct last_thread_backwards {
  static sl::thread_blocks assign(std::span<const sl::entry_index> work_prefix, int threads) {
    sl::thread_blocks blocks(threads);
    for (auto i = static_cast<int>(work_prefix.size()) - 1; i > 0; --i) {
      blocks.back().push_back({i - 1, i});
    }
    return blocks;
  }
};

struct nested_lists {
  struct part {
    std::vector<std::vector<std::pair<int, double>>> rows;

    void multiply(const double* x, double* y, const sl::epilogue<double>& then) const {
      for (int i = 0; i < std::ssize(rows); ++i) {
        double sum = 0;
        for (const auto& [j, value] : rows[i]) sum += value * x[j];
        then.finish(sum, y, i);
      }
    }

    void visit(const auto& f) const {
      for (int i = 0; i < std::ssize(rows); ++i) {
        for (const auto& [j, value] : rows[i]) f(i, j, value);
      }
    }
  };

  static part store(const sl::row_view<double>& a) {
    part stored;
    for (int i = 0; i < a.rows(); ++i) {
      auto& row = stored.rows.emplace_back();
      for (auto k = a.begin[i]; k < a.end[i]; ++k) row.emplace_back(a.column(k), a.values[k]);
    }
    return stored;
  }
};

static_assert(!sl::Partitioner<last_thread_backwards> && !sl::Schedule<checkerboard> &&
              !sl::Storage<nested_lists, float> && !sl::Transport<checkerboard>);

runtime_matrix::policies named(const char* partitioner, const char* transport,
                               sl::process_grid grid = {}) {
  return {.partitioner = sl::any_partitioner(partitioner, grid),
          .transport = sl::any_transport(transport)};
}

/// Every rank touches all of each vector but a few entries, which still counts as dense.
template <class T = double>
test::whole_matrix<T> nearly_full(global_index rows, global_index cols) {
  auto a = test::full<T>(rows, cols);
  std::erase_if(a.entries, [](const auto& e) { return e.column == 3 || e.row == 5; });
  return a;
}

template <class T>
void check_transpose(const sl::basic_matrix<T>& a, const test::whole_matrix<T>& whole) {
  const int rank = a.team().rank();
  const auto x = test::small_numbers<T>(whole.rows, 3);
  std::vector<T> y(a.local_cols(), 77);
  a.apply_transpose(test::part_of(x, a.row_owners(), rank), y);
  REQUIRE(y == test::part_of(whole.transpose_times(x), a.column_owners(), rank));

  a.apply_adjoint(test::part_of(x, a.row_owners(), rank), y);
  REQUIRE(y == test::part_of(serial_adjoint(whole).times(x), a.column_owners(), rank));
}

template <class T>
void check_everything(const sl::basic_matrix<T>& a, const test::whole_matrix<T>& whole) {
  REQUIRE(a.rows() == whole.rows);
  REQUIRE(a.cols() == whole.cols);
  REQUIRE(a.nnz() == std::ssize(whole.entries));
  test::check_product(a, whole);
  check_transpose(a, whole);
  REQUIRE(test::same_rows(a.to_rows(), whole.share(a.row_owners(), a.team().rank())));
}

/// The rank that the documentation of each partitioner names.
int documented_holder(const std::string& name, sl::process_grid g, const sl::ownership& rows,
                      const sl::ownership& cols, global_index i, global_index j) {
  const auto at = [&](global_index row, global_index col) {
    return static_cast<int>(row * g.cols + col);
  };
  if (name == "bra") return rows.owner(i);
  if (name == "bca") return cols.owner(j);
  if (name == "bba") return at(rows.owner(i) / g.cols, cols.owner(j) / g.rows);
  if (name == "bba-aligned") return at(rows.owner(i) / g.cols, cols.owner(j) % g.cols);
  return at(i / 64 % g.rows, j / 64 % g.cols);
}

}  // namespace

TEST_CASE("every storage, partitioner, transport and schedule go together", "[wide]") {
  const auto team = test::on_node(test::world().rank() / 2);
  const bool threaded = team.threads() > 1;  // then large enough for the threads to start
  const std::vector<whole_matrix> wholes{
      test::banded(threaded ? 7001 : 301, {-70, -1, 0, 1, 70}),
      threaded ? nearly_full(270, 270) : nearly_full(70, 70),
      threaded ? test::scattered(3001, 3001, 12) : test::scattered(301, 301, 2)};
  std::size_t turn = 0;
  for (const char* partitioner : test::partitioners) {
    for (const char* transport : std::span(test::transports).first(5)) {
      for (const char* storage : {"automatic", "csr", "csc", "sliced"}) {
        for (const char* schedule : {"contiguous", "block", "block-cyclic", "ibee"}) {
          CAPTURE(partitioner, transport, storage, schedule, turn);
          const whole_matrix& whole = wholes[turn++ % wholes.size()];
          const runtime_matrix a(team, whole.share(team),
                                 {sl::any_storage(storage), sl::any_partitioner(partitioner),
                                  sl::any_transport(transport), sl::any_schedule(schedule)});
          test::check_product(a, whole);
        }
      }
    }
  }
}

TEST_CASE("any shape works, with ranks that own no rows or no columns") {
  const auto team = test::on_node(test::world().rank() % 3);
  const std::vector<whole_matrix> wholes{test::scattered(150, 150, 2),
                                         nearly_full(31, 67),
                                         test::full(40, 3),
                                         test::full(3, 3),
                                         test::full(1, 1),
                                         {5, 5},
                                         {0, 4},
                                         {4, 0},
                                         {0, 0}};
  std::size_t turn = 0;
  for (const whole_matrix& whole : wholes) {
    auto rows = whole.share(test::ragged(whole.rows, team.size(), 0), team.rank());
    rows.owned_cols = test::ragged(whole.cols, team.size(), 1).count(team.rank());
    for (const char* partitioner : test::partitioners) {
      for (const char* transport : {"collective", test::transports[turn++ % 8]}) {
        CAPTURE(whole.rows, whole.cols, partitioner, transport);
        const runtime_matrix a(team, rows, named(partitioner, transport));
        REQUIRE(a.local_cols() == rows.owned_cols);
        check_everything(a, whole);
      }
    }
  }
}

TEST_CASE("every grid that fits the ranks works", "[wide]") {
  const auto& team = test::world();
  for (const sl::process_grid grid : test::all_grids()) {
    for (const whole_matrix& whole : {test::scattered(333, 290, 1), nearly_full(53, 67)}) {
      for (const auto& [partitioner, transport] : {std::pair{"bba", "p2p"},
                                                   {"bba", "collective"},
                                                   {"bba-aligned", "collective"},
                                                   {"summa", "p2p"}}) {
        CAPTURE(grid.rows, whole.rows, partitioner, transport);
        const runtime_matrix a(team, whole.share(team), named(partitioner, transport, grid));
        REQUIRE(a.grid() == grid);
        check_everything(a, whole);
      }
    }
  }
}

TEST_CASE("the automatic grid is nearest a square, and no wider than tall") {
  for (const sl::process_grid grid : {sl::process_grid{1, 1}, {7, 1}, {3, 2}, {4, 3}, {8, 4}}) {
    const auto owners = sl::ownership::even(100, grid.rows * grid.cols);
    CHECK(sl::partition::block_block{}.place(owners, owners).grid == grid);
  }
}

TEST_CASE("partitioners put each entry where they say", "[wide]") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(400, 310, 5);
  for (const char* partitioner : test::partitioners) {
    CAPTURE(partitioner);
    const runtime_matrix a(team, whole.share(team), named(partitioner, "p2p"));
    REQUIRE(a.local_nnz() == std::ranges::count_if(whole.entries, [&](const auto& e) {
              return documented_holder(partitioner, a.grid(), a.row_owners(), a.column_owners(),
                                       e.row, e.column) == team.rank();
            }));
  }
}

TEST_CASE("nodes may be unequal and interleaved", "[wide]") {
  const int rank = test::world().rank();
  const whole_matrix whole = test::scattered(200, 170, 3);
  std::size_t turn = 0;
  for (const int node : {rank, -(rank % 3), rank == 1 ? 50 : rank / 5}) {
    const auto team = test::on_node(node);
    for (const char* partitioner : test::partitioners) {
      const char* transport = test::transports[4 + turn++ % 4];
      CAPTURE(turn, partitioner, transport);
      check_everything(runtime_matrix(team, whole.share(team), named(partitioner, transport)),
                       whole);
    }
  }
}

TEST_CASE("complex matrices have an adjoint, and sum in single precision") {
  using complex = std::complex<float>;
  const auto team = test::on_node(test::world().rank() / 2);
  for (const auto& whole : {test::scattered<complex>(90, 75, 2), nearly_full<complex>(41, 33)}) {
    for (const char* partitioner : test::partitioners) {
      for (const char* transport : {"collective", "tap-put"}) {
        CAPTURE(whole.rows, partitioner, transport);
        const sl::matrix<complex, sl::csr, sl::any_partitioner, sl::any_transport, sl::any_schedule>
            a(team, whole.share(team),
              {{}, sl::any_partitioner(partitioner), sl::any_transport(transport)});
        check_everything(a, whole);
      }
    }
  }
}

TEST_CASE("an epilogue applies once to the whole sum, wherever its terms come from") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(200, 200, 6);
  const auto owners = sl::ownership::even(200, team.size());
  const auto mine = [&](int seed) {
    return test::part_of(test::small_numbers<double>(200, seed), owners, team.rank());
  };
  const auto x = mine(1);
  const auto d = mine(2);
  const auto b = mine(3);
  const auto u = mine(4);
  auto expected =
      test::part_of(whole.times(test::small_numbers<double>(200, 1)), owners, team.rank());
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = 2 * d[i] * (expected[i] - b[i]) - 3 * u[i] + 5 * x[i];
  for (const char* partitioner : test::partitioners) {
    CAPTURE(partitioner);
    const runtime_matrix a(team, whole.share(team), named(partitioner, "p2p"));
    auto y = u;
    engine_of(a).multiply(x.data(), y.data(),
                          {.omega = 2,
                           .d = d.data(),
                           .b = b.data(),
                           .beta = -3,
                           .u = y.data(),
                           .gamma = 5,
                           .v = x.data()});
    REQUIRE(y == expected);
  }
}

TEST_CASE("a matrix moves between any two partitioners") {
  const auto& team = test::world();
  const whole_matrix whole = test::scattered(190, 140, 4);
  auto rows = whole.share(test::ragged(190, team.size(), 2), team.rank());
  rows.owned_cols = test::ragged(140, team.size(), 0).count(team.rank());
  for (const char* from : test::partitioners) {
    const runtime_matrix source(team, rows, named(from, "p2p"));
    for (const char* to : test::partitioners) {
      CAPTURE(from, to);
      const runtime_matrix moved(team, source, named(to, "p2p"));
      REQUIRE(moved.row_owners() == source.row_owners());
      REQUIRE(moved.column_owners() == source.column_owners());
      test::check_product(moved, whole);
    }
  }
}

TEST_CASE("a user's own storage, partitioner and schedule need only what the concepts ask") {
  const auto team = test::on_node(test::world().rank() % 2);
  const whole_matrix whole = test::scattered(300, 260, team.threads() > 1 ? 250 : 3);
  for (const char* transport : test::transports) {
    CAPTURE(transport);
    const sl::matrix<double, nested_lists, checkerboard, sl::any_transport, last_thread_backwards>
        a(team, whole.share(team), {.transport = sl::any_transport(transport)});
    check_everything(a, whole);
  }
}

TEST_CASE("a schedule with a gap, an overlap or a block out of range is refused on all ranks") {
  struct fixed {
    sl::thread_blocks blocks;
    [[nodiscard]] sl::thread_blocks assign(std::span<const sl::entry_index> /*work*/,
                                           int /*threads*/) const {
      return blocks;
    }
  };
  const auto& team = test::world();
  const auto whole = test::banded(10 * global_index{team.size()}, {-1, 0, 1});
  const auto build = [&](const sl::thread_blocks& on_last_rank) {
    const sl::thread_blocks blocks =
        team.rank() + 1 == team.size() ? on_last_rank : sl::thread_blocks{{{0, 10}}};
    return sl::bra<double, sl::csr, sl::p2p, fixed>(team, whole.share(team),
                                                    {.schedule = {blocks}});
  };
  test::check_product(build({{{6, 10}, {3, 3}}, {{0, 6}}}), whole);
  const auto refusal = [&](const sl::thread_blocks& blocks) {
    return test::refusal(team, [&] { build(blocks); });
  };
  CHECK(refusal({{{0, 4}}, {{5, 10}}}) == "the schedule gives row 4 of 10 to no thread");
  CHECK(refusal({{{0, 9}}}) == "the schedule gives row 9 of 10 to no thread");
  CHECK(refusal({}) == "the schedule gives row 0 of 10 to no thread");
  CHECK(refusal({{{0, 6}}, {{5, 10}}}) == "the schedule has row 5 of 10 in two blocks");
  CHECK_THAT(refusal({{{0, 11}}}), ContainsSubstring("from row 0 up to 11, but there are 10"));
  CHECK_THAT(refusal({{{-1, 10}}}), ContainsSubstring("from row -1 up to 10"));
  CHECK_THAT(refusal({{{0, 10}, {7, 2}}}), ContainsSubstring("from row 7 up to 2"));
}

TEST_CASE("ibee runs on threads alone") {
  SKIP_UNLESS(test::world().size() <= 1);
  const auto hubs = [](global_index i) { return i % 500 == 0 ? 9000 : 4; };
  const auto anywhere = [](global_index i, global_index k) { return test::pick(9000, i, k); };
  const auto whole = test::patterned<double>(6000, 9000, hubs, anywhere);
  for (const int threads : {1, 3, 8}) {
    const sl::self team(threads);
    check_everything(sl::ibee<double>(team, whole.share(team)), whole);
  }
}
