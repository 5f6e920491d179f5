#pragma once

// The collective functions that precondition, solve and examine.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/graph/diagnose.hpp>
#include <sparloom/graph/multicolour.hpp>
#include <sparloom/spectral/pagerank.hpp>
#include <sparloom/spectral/svd.hpp>

#include "contract/stage.hpp"
#include "support/systems.hpp"

namespace test {

/// The matrix, with the offer to put a zero on its diagonal.
inline any_matrix offered_matrix(const stage& s, trial& t) {
  sl::csr_rows<double> rows = s.rows;
  t.spoil(*std::ranges::max_element(rows.values), 0, "zero in row");
  return {s.team, rows};
}

/// `call` applies the preconditioner that `make` returns.
template <class Make>
void call_preconditioner(const stage& s, trial& t, const Make& make) {
  reals r = s.numbers();
  reals z = r;
  t.shorten(r, "entries on rank");
  t.call([&] {
    make().apply(r, z);
    return checksum(z);
  });
}

inline void add_preconditioner_scenes(scenes& all, const stage& s) {
  all.emplace_back("relaxation", [&](trial& t) {
    const any_matrix a = offered_matrix(s, t);
    sl::jacobi smoother;
    bool sweeps = false;
    t.spoil(smoother.weight, not_a_number, "nan");
    t.differ(smoother.sweeps, 2);
    t.differ(sweeps, true);
    call_preconditioner(s, t, [&] {
      return sweeps ? sl::relaxation(a, sl::gauss_seidel{}) : sl::relaxation(a, smoother);
    });
  });
  all.emplace_back("multicolour", [&](trial& t) {
    sl::multicolour_gauss_seidel smoother;
    t.differ(smoother.order, sl::sweep::forward);
    call_preconditioner(s, t, [&] { return sl::relaxation(s.on_grid, smoother); });
  });
  all.emplace_back("aggregation", [&](trial& t) {
    const any_matrix a = offered_matrix(s, t);
    sl::amg_options options{.near_nullspace = {1, reals(s.rows.size(), 1)},
                            .coarsest_rows = 4,
                            .progress = t.callback()};
    t.spoil(options.near_nullspace.values.back(), not_a_number, "nan");
    t.shorten(options.near_nullspace.values, "rows on rank");
    t.spoil(options.strength, not_a_number, "strength");
    t.differ(options.max_levels, 2);
    call_preconditioner(s, t, [&] { return sl::amg(a, options); });
  });
  all.emplace_back("elasticity", [&](trial& t) {
    const any_matrix a(s.team, sl::gallery(s.team, "elasticity:3"));
    sl::amg_options options{.coordinates = {3, sl::gallery_coordinates(s.team, "elasticity:3")},
                            .coarsest_rows = 20};
    t.spoil(options.coordinates.values.back(), not_a_number, "nan");
    t.shorten(options.coordinates.values, "not whole rows");
    t.call([&] { return sl::amg(a, options).report().operator_complexity; });
  });
  all.emplace_back("classical", [&](trial& t) {
    sl::amg_options options{.family = sl::amg_family::classical,
                            .splitting = sl::amg_splitting::hmis,
                            .aggressive_levels = 1,
                            .smoother = sl::amg_smoother::gauss_seidel,
                            .coarsest_rows = 3};
    t.differ(options.splitting, sl::amg_splitting::pmis);
    call_preconditioner(s, t, [&] { return sl::amg(s.on_grid, options); });
  });
  all.emplace_back("new sub-teams", [&](trial& t) {
    const sl::mpi::team team(world().communicator(), {.threads = 1});
    const any_matrix a(team, s.rows, composition("bra", "collective"));
    const sl::amg_options options{.coarsest_rows = 2};
    t.call([&] { return sl::amg(a, options).report().operator_complexity; });
  });
  all.emplace_back("non-Galerkin", [&](trial& t) {
    sl::amg_options options{.coarsest_rows = 4,
                            .sparsify = sl::amg_sparsify::non_galerkin,
                            .drop_tolerances = {0.5},
                            .profile = true};
    t.spoil(options.drop_tolerances.back(), not_a_number, "nan");
    t.differ(options.drop_tolerances, {0.1});
    t.differ(options.profile, false);
    t.call([&] { return sl::amg(s.a, options).profile().setup.front().collectives; });
  });
  all.emplace_back("adaptive_solve", [&](trial& t) {
    sl::amg m(s.a,
              {.coarsest_rows = 4, .sparsify = sl::amg_sparsify::hybrid, .drop_tolerances = {0.5}});
    const reals b = s.numbers();
    reals x(b.size());
    const sl::solve_options options{.rtol = 1e-3, .monitor = t.callback()};
    sl::adaptive_options limits{0, 1};
    t.differ(limits.window, 2);
    t.call([&] { return sl::adaptive_solve(sl::cg, s.a, b, x, m, options, limits).iterations; });
  });
  all.emplace_back("update", [&, m = std::optional<sl::amg<double>>()](trial& t) mutable {
    if (!m) m.emplace(s.a, sl::amg_options{.coarsest_rows = 4});  // all trials share it
    const any_matrix a = offered_matrix(s, t);
    call_preconditioner(s, t, [&] {
      m->update(a);
      return *m;
    });
  });
}

template <class Solver>
scene solving_by(const stage& s, Solver solve) {
  return [&s, solve](trial& t) {
    reals b = s.numbers();
    reals x(b.size(), 1);
    sl::solve_options options{.rtol = 1e-2, .monitor = t.callback()};
    bool by_another = false;
    t.spoil(b.back(), not_a_number, "non_finite");
    t.spoil(x.back(), not_a_number, "non_finite");
    t.shorten(x, "x has");
    t.spoil(options.rtol, not_a_number, "rtol is nan");
    t.differ(options.max_iterations, 5);
    t.differ(by_another, true);

    // The operator fails ahead of a call that the others have entered, or else after it.
    int products = 0;
    const sl::matrix_free a(s.team, [&, before = t.callback(), after = t.callback()](
                                        std::span<const double> in, std::span<double> out) {
      if (++products == 3) before();
      s.a.apply(in, out);
      if (products == 2) after();
    });
    const sl::matrix_free m(s.team, [&, hook = t.callback()](auto r, auto z) {
      if (products > 2) hook();
      std::ranges::transform(r, z.begin(), [](double value) { return value / 4; });
    });
    t.call([&] {
      const sl::solve_result result =
          by_another ? sl::flexible_cg(a, b, x, m, options) : solve(a, b, x, m, options);
      if (!result.converged()) throw sl::error(std::string(to_string(result.status)));
      return checksum(x);
    });
  };
}

inline void add_solver_scenes(scenes& all, const stage& s) {
  all.emplace_back("cg", solving_by(s, sl::cg));
  all.emplace_back("single_reduction_cg", solving_by(s, sl::single_reduction_cg));
  all.emplace_back("pipelined_cg", solving_by(s, sl::pipelined_cg));
  all.emplace_back("gmres", solving_by(s, sl::gmres));
  all.emplace_back("bicgstab", solving_by(s, sl::bicgstab));
  all.emplace_back("richardson", solving_by(s, sl::richardson));
  all.emplace_back("nullspace", [&](trial& t) {
    std::vector<reals> vectors{s.numbers(), reals(s.rows.size(), 1)};
    reals v = s.numbers();
    t.spoil(vectors[0].back(), not_a_number, "not finite");
    t.shorten(vectors[1], "entries on rank");
    t.shorten(v, "entries on rank");
    t.differ(vectors, {v});
    t.call([&] {
      sl::nullspace<double>(s.team, vectors).remove_from(s.team, v);
      return checksum(v);
    });
  });
  all.emplace_back("singular system", [&](trial& t) {
    const any_matrix a(s.team, paths(stage::n, 4, 5).share(s.team));
    const reals b = s.numbers();
    reals x(b.size());
    t.call([&] {
      return sl::flexible_cg(a, b, x, {.nullspace = sl::find_nullspace(a)}).relative_residual;
    });
  });
  all.emplace_back("diagnose", [&](trial& t) {
    t.call([&] { return sl::is_hermitian(s.on_grid) ? sl::diagnose(s.on_grid).scale_ratio : 0; });
  });
  all.emplace_back("pagerank", [&](trial& t) {
    reals jumps(s.rows.size(), 1);
    sl::pagerank_options<double> options{.tolerance = 0.1};
    t.spoil(jumps.back(), not_a_number, "nan");
    t.shorten(jumps, "entries on rank");
    t.differ(options.damping, 0.5);
    options.personalisation = jumps;
    t.call([&] { return checksum(sl::pagerank(s.on_grid, options).scores); });
  });
  all.emplace_back("top_nodes", [&](trial& t) {
    reals scores = s.numbers();
    std::vector<global_index> ids(scores.size());
    global_index count = 3;
    t.spoil(scores.back(), not_a_number, "NaN");
    t.shorten(ids, "entries on rank");
    t.differ(count, 4);
    t.call([&] { return sl::top_nodes(s.team, scores, count, ids).back().score; });
  });
  all.emplace_back("svd", [&](trial& t) {
    const any_matrix a(s.team, scattered(9, 7, 3).share(s.team));
    sl::svd_options options;
    int count = 2;
    t.spoil(options.tolerance, not_a_number, "nan");
    t.differ(count, 3);
    t.call([&] { return checksum(sl::svd(a, count, options).values); });
  });
}

}  // namespace test
