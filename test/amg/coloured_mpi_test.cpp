// The coloured hierarchy: its product and its sweeps against plain loops, and CG fused with it.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/method.hpp>
#include <sparloom/api_mpi.hpp>

#include "amg/solves.hpp"
#include "amg/stages.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"
#include "support/team.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;
using test::stages::by_rows;
using test::stages::rows_of;

namespace {

using whole = test::whole_matrix<double>;

/// A cube of `side`³ cells that is held at one face. Cubes of 4³ within it conduct `contrast` times
/// as well. Cell k is row `stride` · k, modulo their number.
whole islands(global_index side, double contrast, global_index stride = 1) {
  test::laplacian graph{side * side * side};
  const auto resistance = [&](global_index k) {
    const bool inside = k % side % 8 >= 4 && k / side % side % 8 >= 4 && k / side / side % 8 >= 4;
    return inside ? 1 / contrast : 1;
  };
  const auto row = [&](global_index k) { return k * stride % graph.n; };
  for (global_index k = 0; k < graph.n; ++k) {
    for (const global_index step : {global_index{1}, side, side * side}) {
      if (k / step % side > 0)
        graph.link(row(k), row(k - step), 2 / (resistance(k) + resistance(k - step)));
    }
    if (k < side * side) graph.ground(row(k), 1);
  }
  return graph.matrix();
}

/// Bilinear elements of width 1 between `along` by `across` nodes, each row with its `height`. The
/// last nodes are held.
template <class Height>
whole bilinear(global_index along, global_index across, const Height& height) {
  const auto stiffness = [](int a, int b) { return a == b ? 1.0 : -1.0; };
  const auto mass = [](int a, int b) { return a == b ? 2.0 : 1.0; };
  test::laplacian sheet{along * across};
  for (global_index corner = 0; corner < sheet.n - along; ++corner) {
    const double h = height(corner / along);
    for (int k = 0; k < 16 && corner % along < along - 1; ++k) {
      const auto [x, y, u, v] = std::array{k % 2, k / 2 % 2, k / 4 % 2, k / 8};
      sheet.entries.push_back(
          {corner + x + along * y, corner + u + along * v,
           stiffness(x, u) * mass(y, v) * h + mass(x, u) * stiffness(y, v) / h});
    }
  }
  for (global_index i = sheet.n - along; i < sheet.n; ++i) sheet.ground(i, height(across - 2));
  return sheet.matrix();
}

}  // namespace

TEMPLATE_TEST_CASE("half a Galerkin product gives all of it", "", float, double) {
  const whole a = test::stages::network(GENERATE(15, 90), false);  // on one thread, and on several
  test::stages::level fine = test::stages::level_of(a);
  const auto copy = sl::detail::coloured_form<TestType>(fine.matrix, 0.25, nullptr);
  const auto fill = GENERATE(sl::interpolation_fill::full, sl::interpolation_fill::low);
  const sl::detail::short_prolongator cut =
      sl::detail::coloured_prolongator(fine, *copy, 0.25, fill);
  sl::detail::local_matrix<double> mine{fine.a.rows, cut.cols, {cut.cols.size()}};
  for (sl::local_index i = 0; i < fine.size(); ++i) {
    const sl::detail::short_row& row = cut.rows[copy->order->position[i]];
    for (int k = 0; k < sl::detail::short_row::length && row.column[k] >= 0; ++k) {
      mine.entries.columns.push_back(row.column[k]);
      mine.entries.values.push_back(row.weight(k));
    }
    mine.entries.offsets.push_back(std::ssize(mine.entries.values));
  }
  const by_rows p = rows_of(world(), mine);
  REQUIRE(4 * cut.cols.owners.size() < a.rows);

  const by_rows r = test::stages::transpose(p, cut.cols.owners.size());
  const by_rows expected = test::stages::product(r, test::stages::product(rows_of(a), p));
  auto between = sl::detail::transfer_by(fine.net, mine);
  CHECK(test::stages::gap(rows_of(world(), sl::detail::coloured_product(fine, copy, cut, between)),
                          expected) < 2e4 * std::numeric_limits<TestType>::epsilon());
}

TEMPLATE_TEST_CASE("a slice multiplies alike whether or not its columns fit 16 bits", "", float,
                   double) {
  using sl::detail::lane_count;
  const std::vector<double> noise = test::noise(70000);
  const std::vector<TestType> x(noise.begin(), noise.end());
  sl::detail::lane_rows<TestType> rows;
  sl::local_index slice = 0;
  for (const int span : {0, 65535, 65536, 9}) {
    std::array<sl::detail::term_lanes<TestType>, 2> terms{};
    for (int lane = 0; lane < lane_count; ++lane) {
      terms[0].set(lane, {100 + span * lane / (lane_count - 1), 2});
      lane % 2 == 0 ? terms[1].set(lane, {100 + span, 1}) : terms[1].set(lane, {-1, 0});
    }
    rows.append(terms);
    rows.append({});
    CHECK((rows.width(slice) == 2 && rows.is_empty(slice + 1)));
    const auto product = rows.times(slice, x.data());
    for (int lane = 0; lane < lane_count; ++lane) {
      CHECK(product[lane] ==
            Approx(2 * x[terms[0].column[lane]] + terms[1].value[lane] * x[100 + span]));
    }
    slice += 2;
  }
}

TEST_CASE("a short loop of strong links becomes one aggregate") {
  constexpr global_index loops = 500;
  test::laplacian graph{6 * loops};
  for (global_index i = 0; i < graph.n; ++i) {
    graph.link(i, i / 6 * 6 + (i + 1) % 6, 1);
    i < 6 ? graph.ground(i, 0.05) : graph.link(i, i - 6, 0.05);
  }
  const sl::self alone(1);
  const sl::amg m(sl::ibee<double>(alone, graph.matrix().share(alone)));
  CHECK(m.report().levels.at(1).rows == loops);
}

TEST_CASE("one coloured level is symmetric Gauss-Seidel in its order") {
  const whole matrix = islands(8, 10);
  const sl::self alone(1);
  const sl::ibee<double> a(alone, matrix.share(alone));
  const auto [precision, tolerance] = GENERATE(std::pair(sl::amg_precision::single, 1e-6),
                                               std::pair(sl::amg_precision::full, 1e-14));
  const sl::amg m(a, {.coarsest_rows = 1, .max_levels = 1, .precision = precision});
  REQUIRE_THAT(m.report().smoother, ContainsSubstring("coloured"));
  auto order = sl::detail::finest_order_of(sl::setup_matrix<double>(a))->row;
  std::erase(order, sl::detail::sweep_order::padding);
  REQUIRE(std::ssize(order) == matrix.rows);

  const auto rows = rows_of(matrix);
  const std::vector<double> b = test::noise(matrix.rows);
  std::vector<double> x(b.size());
  for (int sweep = 0; sweep < 2; ++sweep, std::ranges::reverse(order)) {
    for (const sl::local_index i : order) {
      double residual = b[i];
      for (const auto& [j, value] : rows[i]) residual -= value * x[j];
      x[i] += residual / rows[i].at(i);
    }
  }
  CHECK(test::distance(test::applied(a, m, b), x) < tolerance);
}

TEST_CASE("fused CG takes the steps of plain CG, in any order and of either sign") {
  const auto [stride, factor] = GENERATE(std::pair(1, 1.0), std::pair(10007, -1e-20));
  const whole matrix = test::scaled(islands(26, 100, stride), factor);
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  const sl::amg_options options{
      .precision = GENERATE(sl::amg_precision::automatic, sl::amg_precision::full)};
  const sl::amg m(a, options);
  REQUIRE(state_of(m)->fused() != nullptr);
  test::check_hermitian_definite(
      a, sl::amg(test::spread<double, sl::bra<double>>(test::scaled(matrix, factor)), options),
      m.report().single_precision ? 1e-4 : 1e-12);

  const std::vector<double> exact = test::noise(matrix.rows);
  const std::vector<double> b = test::mine(a, matrix.times(exact));
  auto x = a.make_vector();
  const int plain = sl::cg(a, b, x, m, {.rtol = 1e-12}).iterations;
  x = a.make_vector();
  const sl::solve_report fused =
      sl::solve(a, b, x, {.rtol = 1e-12}, {.amg = options, .direct = false});
  REQUIRE(fused.converged());
  CHECK(std::abs(fused.iterations - plain) <= 2 + plain / 10);
  CHECK(test::distance(test::gathered(x), exact) < 1e-8);
}

TEST_CASE("single precision gives way as the contrast grows") {
  const double contrast = GENERATE(1e3, 1e6, 1e11);
  const whole matrix = islands(16, contrast);
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  const sl::amg m(a);
  CHECK_THAT(m.report().smoother, ContainsSubstring("coloured"));
  CHECK((state_of(m)->fused() != nullptr) == (contrast != 1e6));
  CHECK(m.report().single_precision == (contrast < 1e11));

  const std::vector<double> exact = test::noise(matrix.rows);
  auto x = a.make_vector();
  const sl::solve_report report =
      sl::solve(a, test::mine(a, matrix.times(exact)), x, {}, {.direct = false});
  REQUIRE(report.succeeded());
  CHECK(report.attempts.size() == 1);
  CHECK(test::distance(test::gathered(x), exact) < 1e-4);
}

TEST_CASE("an update goes over to double when the contrast has grown") {
  const whole matrix = islands(16, 1e10);
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  sl::amg m(test::spread<double, sl::bra<double>>(islands(16, 1e5)));
  REQUIRE(m.report().single_precision);
  for (int update = 0; update < 2; ++update) {
    m.update(a);
    CHECK(!m.report().single_precision);
    const std::vector<double> exact = test::noise(matrix.rows);
    auto x = a.make_vector();
    CHECK(sl::cg(a, test::mine(a, matrix.times(exact)), x, m).succeeded());
    CHECK(test::distance(test::gathered(x), exact) < 1e-4);
  }
}

TEST_CASE("thin bilinear elements, whose entries cancel, take few iterations") {
  const double height = GENERATE(10.0, 100.0);
  const whole sheet = bilinear(12, 30, [=](global_index) { return height; });
  const auto a = test::spread<double, sl::bra<double>>(sheet);
  const sl::amg m(a);
  REQUIRE_THAT(m.report().smoother, ContainsSubstring("coloured"));
  CHECK(test::solves::solved(a, m, sheet.times(test::noise(sheet.rows))).first <= 30);
}

TEST_CASE("so does a boundary layer of them, beside a majority of square ones") {
  const whole sheet =
      bilinear(90, 80, [](global_index row) { return std::min(1.0, 1e-4 * std::pow(1.6, row)); });
  const auto a = test::spread<double, sl::bra<double>>(sheet);
  const sl::amg m(a);
  CHECK(test::solves::solved(a, m, sheet.times(test::noise(sheet.rows))).first <= 30);
}

TEST_CASE("the lines of a strongly anisotropic problem are not taken for components") {
  const whole sheet = bilinear(60, 21, [](global_index) { return 1e-3; });
  const sl::setup_matrix<double> a(test::spread<double, sl::bra<double>>(sheet));
  CHECK(sl::detect_block_size(a) == 1);
}

TEST_CASE("a solve reads the caller's arrays in place, and leaves them as they were") {
  // Identity rows that keep their columns are eliminated, in a copy.
  const whole matrix = test::changed(islands(12, 10), [](auto i, auto j, double value) {
    return i % 100 > 0 ? value : i == j ? 1 : 0;
  });
  const sl::csr_rows<double> rows = matrix.share(world());
  const int base = GENERATE(0, 1);
  std::vector<int> offsets(rows.offsets.begin(), rows.offsets.end());
  std::vector<int> columns(rows.columns.begin(), rows.columns.end());
  for (int& offset : offsets) offset += base;
  for (int& column : columns) column += base;
  const std::vector<int> columns_before = columns;
  const sl::csr_arrays<double, int, int> arrays{rows.cols, offsets, columns, rows.values, {}, base};

  const sl::bra<double> a(world(), arrays, {.borrows = true});
  const std::vector<double> exact = test::noise(matrix.rows);
  const std::vector<double> b = test::mine(a, matrix.times(exact));
  auto x = a.make_vector();
  REQUIRE(sl::solve(world(), arrays, b, x, {}, {.direct = false}).converged());
  CHECK(test::distance(test::gathered(x), exact) < 1e-5);
  CHECK(columns == columns_before);
  CHECK(test::same_rows(rows, matrix.share(world())));
  CHECK(test::same_rows(a.to_rows(), rows));
  if (world().size() == 1)
    CHECK(sl::setup_matrix<double>(a).row(0).values.data() == rows.values.data());
  for (int product = 0; product < 20; ++product) {  // the last ones are from its storage
    a.apply(test::mine(a, exact), x);
    REQUIRE(test::distance(test::gathered(x), matrix.times(exact)) < 1e-14);
  }
}

TEST_CASE("rows that are scattered over the ranks move to their neighbours") {
  // Two bodies, with a plane of rows between them that have no neighbours.
  constexpr global_index side = 42;
  test::laplacian graph{side * side * side};
  const auto row = [&](global_index k) { return k * 10007 % graph.n; };
  const auto is_gap = [](global_index k) { return k / side / side == 15; };
  for (global_index k = 0; k < graph.n; ++k) {
    for (const global_index step : {global_index{1}, side, side * side}) {
      if (k / step % side > 0 && !is_gap(k) && !is_gap(k - step))
        graph.link(row(k), row(k - step), 1);
    }
    if (k % side == 0 || is_gap(k)) graph.ground(row(k), 1);
  }
  const whole matrix = graph.matrix();
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  const std::vector<double> exact = test::noise(matrix.rows);
  const std::vector<double> b = test::mine(a, matrix.times(exact));

  // One rank alone may ask for the iterate.
  auto seen = a.make_vector();
  sl::solve_options options{.rtol = 1e-10};
  const bool watches = GENERATE(false, true) && world().rank() == 0;
  if (watches) options.monitor = [&](const sl::iteration& now) { now.solution(seen); };
  auto x = a.make_vector();
  const sl::solve_report report = sl::solve(a, b, x, options, {.direct = false});
  REQUIRE(report.converged());
  CHECK(report.iterations <= 21);
  CHECK(test::distance(test::gathered(x), exact) < 1e-7);
  CHECK((!watches || test::distance(seen, x) < 1e-6));
  const auto moved = std::ranges::count_if(report.amg->notes, [](const std::string& note) {
    return note.find("moved rows") != std::string::npos;
  });
  CHECK(moved == (world().size() > 1 && matrix.rows / world().size() > 16384 ? 1 : 0));

  sl::amg m(a);
  const auto doubled = test::spread<double, sl::bra<double>>(test::scaled(matrix, 2.0));
  const std::vector<double> before = test::applied(a, m, exact);
  m.update(doubled);
  std::vector<double> after = test::applied(a, m, exact);
  for (double& value : after) value *= 2;
  CHECK(test::distance(after, before) < 1e-5);
}

TEST_CASE("fused CG solves with a value that is pinned at zero on one rank") {
  whole matrix = islands(12, 1);
  std::erase_if(matrix.entries, [](const auto& e) { return e.row == 0 && e.column != 0; });
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  std::vector<double> exact = test::noise(matrix.rows);
  exact[0] = 0;
  auto x = a.make_vector();
  const sl::solve_report report =
      sl::solve(a, test::mine(a, matrix.times(exact)), x, {}, {.direct = false});
  REQUIRE(report.converged());
  CHECK(report.prescribed_rows == 1);
  CHECK(test::distance(test::gathered(x), exact) < 1e-6);
}
