#pragma once

// `solve`, new values, and the preconditioners beyond AMG.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "amg/systems.hpp"
#include "contract/solver_scenes.hpp"

namespace test {

/// The stage's matrix in its first 48 rows. Each later row is a constraint on two of those.
inline whole_matrix<double> constrained() {
  std::vector<sl::triplet<double>> entries = whole_gallery("poisson5:8").entries;
  std::erase_if(entries, [](const auto& e) { return std::max(e.row, e.column) >= 48; });
  for (global_index k = 0; k < 32; ++k) {
    const double sign = k % 2 == 0 ? 1 : -1;
    entries.insert(entries.end(), {{48 + k / 2, k, sign}, {k, 48 + k / 2, sign}});
  }
  return summed(stage::n, entries);
}

/// Solves for whole numbers, so that any method gives the same checksum.
inline scene solving(const stage& s, const whole_matrix<double>& whole, int columns,
                     bool direct = false, sl::transposition trans = {}) {
  return [=, &s](trial& t) {
    const sl::csr_rows<double> rows = whole.share(s.team);
    const any_matrix a(s.team, rows, {.refillable = true});
    reals b;
    for (int c = 0; c < columns; ++c) {
      const reals x = small_numbers<double>(stage::n, c);
      const bool forwards = trans == sl::transposition::none;
      for (const double entry : part_for(a, forwards ? whole.times(x) : whole.transpose_times(x)))
        b.push_back(entry);
    }
    reals x(b.size());
    sl::solver_options<double> how{.direct = direct, .progress = t.callback(), .history = 1};
    sl::solve_options options{.monitor = t.callback(), .trans = trans};
    t.spoil(b.front(), not_a_number, "non_finite");
    t.shorten(x, "x has");
    t.spoil(options.rtol, not_a_number, "rtol is nan");
    t.differ(how.direct, !direct);
    t.call([&] {
      sl::solver<double> solver(a, how);
      for (int round = 0; round < 2; ++round) {
        for (const sl::solve_report& report : solver.solve_columns(b, x, columns, options)) {
          if (!report.succeeded()) throw sl::error(std::string(to_string(report.status)));
        }
        a.refill(rows.values);
      }
      for (double& entry : x) entry = std::round(entry);
      return checksum(x);
    });
  };
}

inline void add_automatic_scenes(scenes& all, const stage& s) {
  const whole_matrix<double> held =
      changed(whole_gallery("poisson5:8"), [](auto i, auto j, double v) {
        if (i < 4) return i == j ? 1.0 : 0.0;
        return i == j && i < 8 ? 1e30 : v;
      });
  all.emplace_back("solve with Dirichlet rows", solving(s, held, 4));
  all.emplace_back("solve a saddle point", solving(s, constrained(), 1));
  for (const bool direct : {false, true}) {
    all.emplace_back(direct ? "factor, and transpose" : "solve transposed",
                     solving(s, constrained(), 1, direct, sl::transposition::transpose));
  }
  all.emplace_back("refill", [&](trial& t) {
    any_matrix a(s.team, s.rows, {.refillable = true});
    reals values = s.rows.values;
    t.spoil(values.back(), not_a_number, "nan");
    t.shorten(values, "new values on rank");
    call_preconditioner(s, t, [&] {
      a.refill(values);
      return a;
    });
  });
  all.emplace_back("ILU", [&](trial& t) {
    sl::pc::ilu how{.levels = 1, .overlap = 1};
    t.differ(how.overlap, 2);
    call_preconditioner(s, t, [&] { return how.build<double>(s.a); });
  });
  all.emplace_back("gathered threshold ILU", [&](trial& t) {
    sl::pc::ilu how{.drop_tolerance = 1e-3, .matching = sl::pc::ilu_switch::on, .ranks = 1};
    t.spoil(how.drop_tolerance, not_a_number, "nan");
    call_preconditioner(s, t, [&] { return how.build<double>(s.on_grid); });
  });
  all.emplace_back("field split", [&](trial& t) {
    const any_matrix a(s.team, constrained().share(s.team));
    sl::setup_context<double> context;
    for (int i = 0; i < s.rows.size(); ++i)
      context.fields.push_back(s.owners.begin(s.team.rank()) + i < 48 ? 0 : 1);
    sl::pc::field_split<double> how;
    t.spoil(context.fields.back(), -1, "outside");
    t.shorten(context.fields, "fields");
    t.differ(how.kind, sl::pc::split_kind::schur);
    call_preconditioner(s, t, [&] { return how.build(a, context); });
  });
  all.emplace_back("CPR", [&](trial& t) {
    sl::pc::cpr<double> how{.block_size = 2};
    t.differ(how.pressure, 1);
    call_preconditioner(s, t, [&] { return how.build(s.a); });
  });
  all.emplace_back("AMS", [&](trial& t) {
    whole_matrix<double> path{stage::n, stage::n + 1};  // whose edges are the rows
    reals points{0, 0};
    for (global_index i = 0; i < stage::n; ++i) {
      path.entries.insert(path.entries.end(), {{i, i, -1}, {i, i + 1, 1}});
      points.insert(points.end(), {static_cast<double>(i + 1), static_cast<double>(i % 3)});
    }
    const auto vertices = sl::ownership::even(path.cols, s.team.size());
    sl::setup_context<double> context{
        .coordinates = {2, part_of(points, vertices, s.team.rank(), 2)},
        .gradient = path.share(s.team)};
    sl::pc::ams<double> how;
    t.spoil(context.coordinates.values.back(), not_a_number, "nan");
    t.differ(how.degree, 3);
    call_preconditioner(s, t, [&] { return how.build(s.a, context); });
  });
#ifdef SPARLOOM_WITH_MUMPS
  all.emplace_back("direct", [&](trial& t) {
    const any_matrix a(s.team, constrained().share(s.team));
    sl::pc::direct how;
    t.spoil(how.gigabytes, not_a_number, "nan");
    t.differ(how.refinement, 1);
    const reals b = part_for(a, constrained().times(small_numbers<double>(stage::n, 1)));
    reals x = b;
    t.call([&] {
      how.build<double>(a).apply(b, x);  // whose last bits depend on the order of MUMPS's messages
      for (double& entry : x) entry = std::round(entry);
      return checksum(x);
    });
  });
#endif
}

}  // namespace test
