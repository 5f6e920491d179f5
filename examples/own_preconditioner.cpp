// A preconditioner, a coarsening, a C/F splitting and an interpolation of one's own, and how they
// nest in the library's.

#include <cmath>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

namespace {

/// SPAI-0: the diagonal M that minimises ‖I − M A‖ in the Frobenius norm, mᵢ = aᵢᵢ / Σⱼ aᵢⱼ².
struct spai0 {
  double damping = 1;

  static void list(auto& self, auto& table) {
    table.number("damping", self.damping, {0, 2}, "a factor on M");
  }

  [[nodiscard]] sl::any_operator<double> build(const sl::setup_matrix<double>& a,
                                               const sl::setup_context<double>& /*context*/) const {
    sl::check_options(a.team(), *this);
    std::vector<double> m(a.local_rows());
    for (sl::local_index i = 0; i < a.local_rows(); ++i) {
      double squares = 0;
      for (const double value : a.row(i).values) squares += value * value;
      if (squares == 0) throw sl::error("row " + std::to_string(a.global_column(i)) + " is empty");
      m[i] = damping * a.diagonal()[i] / squares;
    }
    const auto apply = [m](std::span<const double> r, std::span<double> z) {
      for (std::size_t i = 0; i < m.size(); ++i) z[i] = m[i] * r[i];
    };
    return {a.team(), a.local_rows(), apply};
  }
};

/// Smoothed aggregation on pairs: each free row takes its strongest free neighbour on its rank.
struct pairwise {
  [[nodiscard]] static std::string describe() { return "pairwise aggregation"; }

  [[nodiscard]] static sl::prolongation<double> coarsen(const sl::fine_level<double>& fine,
                                                        sl::interpolation_fill fill) {
    const sl::setup_matrix<double>& a = fine.matrix;
    std::vector<sl::global_index> pair(a.local_rows(), -1);
    sl::local_index pairs = 0;
    for (sl::local_index i = 0; i < a.local_rows(); ++i) {
      if (pair[i] >= 0) continue;
      const auto [columns, values] = a.row(i);
      sl::local_index partner = i;
      for (double strongest = 0; const sl::local_index& j : columns) {
        const double value = values[&j - columns.data()];
        if (j >= a.local_rows() || pair[j] >= 0 || value >= strongest) continue;
        strongest = value;
        partner = j;
      }
      pair[i] = pair[partner] = pairs++;
    }
    const auto owners = sl::ownership::from_counts(a.team(), pairs);
    sl::csr_rows<double> ones{.cols = owners.size(), .owned_cols = pairs};
    for (const sl::global_index c : pair) {
      ones.columns.push_back(owners.begin(a.team().rank()) + c);
      ones.values.push_back(1);
      ones.offsets.push_back(std::ssize(ones.values));
    }
    const sl::setup_matrix<double> t = a.with_rows(ones);
    if (fill == sl::interpolation_fill::low) return {t};
    std::vector<double> step;  // P = (I − 4 / (3 λmax) D⁻¹A) T
    for (const double d : a.diagonal()) step.push_back(-4 / (3 * fine.lambda_max * d));
    return {t.plus(a.times(t).scaled(step, {}))};
  }
};

/// In the order of the rows, a point that depends on no C-point of its rank becomes one.
struct greedy {
  static constexpr std::string_view name = "greedy";

  static sl::coarse_marks split(const sl::strength_graph& graph) {
    sl::coarse_marks marks(graph.size(), 0);
    for (sl::local_index i = 0; i < graph.owned; ++i) {
      marks[i] = std::ranges::none_of(graph.of(i), [&](auto j) { return marks[j] != 0; }) ? 1 : 0;
    }
    return marks;
  }
};

/// An F-point takes the mean of its strong C-neighbours.
struct mean {
  static constexpr std::string_view name = "mean";

  static sl::setup_matrix<double> interpolate(const sl::split_level<double>& level,
                                              int /*truncation*/) {
    const sl::setup_matrix<double>& a = level.matrix();
    sl::csr_rows<double> p{.cols = level.coarse_owners().size(),
                           .owned_cols = level.coarse_owners().count(a.team().rank())};
    for (sl::local_index i = 0; i < a.local_rows(); ++i) {
      const auto [columns, values] = a.row(i);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const bool source =
            level.coarse_column(i) >= 0 ? columns[k] == i : level.strong(i, values[k]);
        if (source && level.coarse_column(columns[k]) >= 0)
          p.columns.push_back(level.coarse_column(columns[k]));
      }
      p.values.resize(p.columns.size(),
                      1.0 / static_cast<double>(std::ssize(p.columns) - p.offsets.back()));
      p.offsets.push_back(std::ssize(p.values));
    }
    return a.with_rows(p);
  }
};

static_assert(sl::Preconditioner<spai0, double> && sl::Coarsening<pairwise, double>);
static_assert(sl::Splitting<greedy> && sl::Interpolation<mean>);

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};
  const sl::bra<double> A(team, sl::gallery(team, "poisson5:48"));

  bool all_converge = true;
  const auto solve_with = [&](const char* name, const sl::any_operator<double>& M) {
    auto x = A.make_vector();
    const sl::solve_result result = sl::cg(A, A.make_vector(1), x, M, {.max_iterations = 50});
    if (team.rank() == 0) std::cout << name << ": " << result.iterations << " iterations\n";
    all_converge &= result.converged();
  };

  solve_with("SPAI-0 as AMG's smoother", sl::pc::amg<double>{.smoother = spai0{}}.build(A));

  auto types = sl::registry<double>::standard();
  types.add<spai0>("spai0");
  const auto options = sl::option_tree::parse("type=amg smoother.type=spai0 smoother.damping=0.9");
  solve_with("the same from text", types.make(options).build(A));

  solve_with("pairs", sl::amg(A, pairwise{}, sl::chebyshev{}));
  solve_with("greedy and mean", sl::amg(A, sl::classical<greedy, mean>{}, sl::chebyshev{}));
  return all_converge ? 0 : 1;
}
