// Runs each threaded kernel on a problem just large enough to wake the threads, for
// ThreadSanitizer.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <sparloom/matrix/algebra.hpp>
#include <sparloom/matrix/attention.hpp>
#include <sparloom/schedule/block_cyclic.hpp>
#include <sparloom/sparloom.hpp>
#include <sparloom/spectral/pagerank.hpp>

namespace sl = sparloom;

namespace {

void require(bool fact, const char* what) {
  if (fact) return;
  std::cerr << "failed: " << what << '\n';
  std::abort();
}

template <class Matrix>
void check_products(const sl::self& team, const sl::csr_rows<double>& rows) {
  const Matrix a(team, rows);
  std::vector<double> sums = a.make_vector();
  for (int i = 0; i < rows.size(); ++i) {
    for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) sums[i] += rows.values[k];
  }
  std::vector<double> y = a.make_vector();
  a.apply(a.make_vector(1), y);
  const auto close = [](double u, double v) {
    return std::abs(u - v) <= 1e-12 * (1 + std::abs(v));
  };
  require(std::ranges::equal(y, sums, close), "a product");
  require(sl::transpose(a).values.size() == rows.values.size(), "a transpose");
}

void check_solvers(const sl::basic_matrix<double>& a) {
  const auto solves = [&](const auto& solver, const auto& m) {
    auto x = a.make_vector();
    return solver(a, a.make_vector(1), x, m, {.rtol = 0.05}).converged();
  };
  const sl::amg<double> usual(a);
  require(solves(sl::cg, usual), "CG");
  require(solves(sl::pipelined_cg, usual), "pipelined CG");
  require(solves(sl::gmres, usual), "GMRES");
  const sl::amg<double> classical(a, {.family = sl::amg_family::classical,
                                      .splitting = sl::amg_splitting::hmis,
                                      .smoother = sl::amg_smoother::symmetric_gauss_seidel});
  require(solves(sl::bicgstab, classical), "BiCGStab");
  require(solves(sl::cg, sl::pc::ilu{}.build<double>(a)), "ILU");
}

}  // namespace

int main() {
  const sl::self team(3);
  const auto mesh = sl::gallery(team, "poisson5:130");
  const auto graph = sl::gallery(team, "rmat:11");
  for (const auto* rows : {&mesh, &graph}) {
    check_products<sl::ibee<double>>(team, *rows);
    check_products<sl::ibee<double, sl::csr, sl::schedule::block_cyclic>>(team, *rows);
    check_products<sl::ibee<double, sl::csc>>(team, *rows);
  }

  const sl::ibee<double> a(team, mesh);
  check_solvers(a);
  require(sl::pagerank(a, {.tolerance = 0.1}).converged(), "PageRank");

  const auto ones = a.make_vector(1);
  auto mean = a.make_vector();
  sl::attention<double>(a, {1, 1}).apply(ones, ones, ones, mean);
  require(std::abs(mean.back() - 1) < 1e-12, "attention");

  const auto path =
      std::filesystem::temp_directory_path() / ("sparloom-races-" + std::to_string(getpid()));
  sl::write_matrix_market(team, path, graph);
  require(sl::read_matrix_market(team, path).values == graph.values, "a file");
  std::filesystem::remove(path);
  return 0;
}
