// Times AMG-preconditioned CG from CSR arrays to the solution. It takes one contender, so that the
// peak memory of the process is that contender's.

#include <vector>

#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

/// Random, or else A times a random vector: on an ill-conditioned matrix, rounding puts the
/// tolerance out of reach for a random one.
std::vector<double> right_hand_side(const problem& a, bool from_solution) {
  std::vector<double> b = random_vector(a.rows);
  if (from_solution) plain_product(a, gathered(b), b);
  return b;
}

/// The caller's arrays count towards the peak until the library has copied them, and throughout
/// if it `borrows` them, which it can on one rank.
json solve_once(const json& request, library& solver) {
  problem a = load(request.at("problem"));
  const std::vector<double> b = right_hand_side(a, request.value("from_solution", false));
  std::vector<double> x(b.size(), 0.0);
  json figures{{"rows", a.rows.total}, {"nnz", a.nnz}, {"passes", passes_for(a)}};

  reset_peak();
  const double assemble = seconds([&] { solver.assemble(a); });
  if (!request.at("contenders").at(0).value("borrows", false) || ranks() > 1) a = {};
  const double set_up = seconds([&] { solver.set_up(); });
  const double solve = seconds([&] { figures["iterations"] = solver.solve(b, x); });
  figures.update({{"assemble", assemble},
                  {"seconds", assemble + set_up + solve},
                  {"peak_bytes", peak_resident_bytes()}});
  figures.update(solver.facts());
  figures["setup"] = set_up + figures.value("setup_in_solve", 0.0);
  figures["solve"] = solve - figures.value("setup_in_solve", 0.0);

  a = load(request.at("problem"));
  figures["residual"] = true_residual(a, b, x);
  return figures;
}

/// Refreshes the hierarchy for a matrix with a heavier diagonal, and checks it by a solve.
json update_once(const json& request, library& solver) {
  problem a = load(request.at("problem"));
  for (int i = 0; i < a.rows.count; ++i) {
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (a.columns[k] == a.rows.first + i) a.values[k] *= 1.001;
    }
  }
  const double first = seconds([&] { solver.update(a); });
  const double update = seconds([&] { solver.update(a); });
  const std::vector<double> b = right_hand_side(a, request.value("from_solution", false));
  std::vector<double> x(b.size(), 0.0);
  solver.solve(b, x);
  return {{"first_update", first},
          {"update", update},
          {"residual_after_update", true_residual(a, b, x)}};
}

json solve(const json& request) {
  const json& options = request.at("contenders").at(0);
  const auto pass = [&] {
    const auto solver = make_library(options);
    json figures = solve_once(request, *solver);
    if (request.value("update", false)) figures.update(update_once(request, *solver));
    const double allowed = tolerance * options.value("drift", 1.0);
    figures["correct"] = figures.value("residual", 0.0) <= allowed &&
                         figures.value("residual_after_update", 0.0) <= allowed;
    return figures;
  };
  json best = pass();
  const json first_peak = best["peak_bytes"];
  for (int more = best["passes"]; more > 1 && best["correct"] == true; --more) {
    if (json next = pass(); next["seconds"] < best["seconds"]) best = next;
  }
  best["peak_bytes"] = first_peak;
  return json::array({best});
}

const registration solve_job("solve", solve);

}  // namespace
}  // namespace bench
