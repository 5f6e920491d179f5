#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/graph/components.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>

namespace sparloom {

/// What could trouble a solver. The same on every rank. For a matrix that is not square, only
/// `imbalance` and `findings` are set.
struct diagnosis {
  bool square = false;
  bool hermitian = false;  ///< up to rounding
  /// The largest |aᵢⱼ − conj(aⱼᵢ)|, relative to the smaller absolute sum of rows i and j; at
  /// most 1.
  double asymmetry = 0;
  global_index positive_diagonals = 0;  ///< by the real part
  global_index negative_diagonals = 0;
  global_index zero_diagonals = 0;  ///< in rows that have other entries
  global_index zero_rows = 0;
  global_index floating_components = 0;  ///< the dimension of `find_nullspace`
  double scale_ratio = 1;     ///< the largest absolute row sum over the smallest that is not zero
  double imbalance = 1;       ///< the entries of the busiest rank over the mean
  double ghosts_per_row = 0;  ///< entries of x that whole rows need from other ranks
  std::vector<std::string> findings{};  ///< sentences, each with the remedy
};

namespace detail {

/// Collective. Compares `a`, which has whole rows, with its adjoint entry by entry.
template <Scalar T>
double measure_asymmetry(const any_team& team, const local_matrix<T>& a,
                         const diagonal_and_l1_norms<T>& facts) {
  const local_matrix<T> mirror = row_distributed(network(team), adjoint(a, team.threads()));
  std::vector<row_entry<T>> terms;
  double worst = 0;
  for (local_index i = 0; i < a.rows.owned(); ++i) {
    terms.clear();
    a.entries.for_row(i, [&](local_index j, T value) {
      terms.push_back({a.cols.global(j), value});
    });
    mirror.entries.for_row(i, [&](local_index j, T value) {
      terms.push_back({mirror.cols.global(j), -value});
    });
    std::ranges::sort(terms, {}, &row_entry<T>::column);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      T gap = terms[k].value;
      if (k + 1 < terms.size() && terms[k + 1].column == terms[k].column) gap += terms[++k].value;
      if (gap != T{})
        worst = std::max<double>(worst, std::abs(gap) / std::max(std::abs(gap), facts.l1_norm[i]));
    }
  }
  return max_all(team, worst);
}

/// Collective.
template <Scalar T>
void measure_rows(const any_team& team, const diagonal_and_l1_norms<T>& facts, diagnosis& d) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (std::size_t i = 0; i < facts.diagonal.size(); ++i) {
    if (facts.l1_norm[i] == 0) {
      ++d.zero_rows;
      continue;
    }
    d.positive_diagonals += std::real(facts.diagonal[i]) > 0 ? 1 : 0;
    d.negative_diagonals += std::real(facts.diagonal[i]) < 0 ? 1 : 0;
    d.zero_diagonals += facts.diagonal[i] == T{} ? 1 : 0;
    least = std::min<double>(least, facts.l1_norm[i]);
    most = std::max<double>(most, facts.l1_norm[i]);
  }
  for (global_index* count :
       {&d.positive_diagonals, &d.negative_diagonals, &d.zero_diagonals, &d.zero_rows}) {
    *count = sum_all(team, *count);
  }
  most = max_all(team, most);
  d.scale_ratio = std::max(1.0, most / min_all(team, least));
}

inline std::string counted(global_index count, std::string_view noun) {
  return text(count, " ", noun, count == 1 ? "" : "s");
}

/// Local. The findings about a square matrix.
inline void describe_square(diagnosis& d, double epsilon) {
  const auto find = [&](const auto&... parts) {
    d.findings.push_back(text(std::setprecision(3), parts...));
  };
  if (!d.hermitian) {
    find("The matrix is not symmetric (Hermitian): an entry and its mirror image differ by ",
         d.asymmetry,
         " of their row's size. CG does not apply; use --solver gmres or --solver bicgstab.");
  }
  if (d.zero_diagonals > 0) {
    find("The diagonal is zero in ", counted(d.zero_diagonals, "row"),
         ", so AMG and the smoothers cannot divide by it. Use --solver gmres --preconditioner "
         "none, or permute the rows to fill the diagonal.");
  }
  if (d.positive_diagonals > 0 && d.negative_diagonals > 0) {
    find("The diagonal is positive in ", counted(d.positive_diagonals, "row"), " and negative in ",
         d.negative_diagonals,
         ", so the matrix is not definite. Use --solver gmres, with --preconditioner jacobi if AMG "
         "fails.");
  }
  if (d.zero_rows > 0) {
    find("The matrix is singular: it has ", counted(d.zero_rows, "row"),
         " of zeros. The right-hand side (--rhs) must be zero there.");
  }
  if (d.floating_components > d.zero_rows) {
    find("The matrix is singular: it has ", counted(d.floating_components, "floating component"),
         ", whose rows sum to zero. The right-hand side (--rhs) must sum to zero over each; "
         "otherwise fix one value in each.");
  }
  if (d.scale_ratio > 1 / std::sqrt(epsilon)) {
    find("The rows differ in size by a factor of ", d.scale_ratio,
         ", so the residual says little about the small ones. Scale the rows and columns, or lower "
         "--rtol; avoid --preconditioner none.");
  }
  if (d.ghosts_per_row > 1) {
    find("The ranks need ", d.ghosts_per_row,
         " remote entries of x for each row that they own. Try --reorder ptscotch, metis or rcm, "
         "or for a matrix without structure another --partitioner.");
  }
}

}  // namespace detail

/// Examines A for what could trouble a solver. The findings name options of the `sparloom` program.
///
/// Collective. It holds two copies of the rank's rows meanwhile, and throws `error` if memory runs
/// out. Borrows nothing.
template <Scalar T>
diagnosis diagnose(const basic_matrix<T>& a) {
  constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
  constexpr double uneven = 1.5;
  constexpr entry_index worth_balancing = 1000;
  const any_team& team = a.team();
  return detail::agree(team, [&] {
    diagnosis d{.square = a.rows() == a.cols()};
    if (!d.square) {
      d.findings.push_back(detail::text("The matrix is ", a.rows(), " x ", a.cols(),
                                        ", and the solvers need a square one."));
    } else if (a.row_owners() != a.column_owners()) {
      d.findings.emplace_back(
          "x and y have different owners, and the solvers need the same. Leave owned_cols unset.");
    } else {
      const detail::local_matrix<T> rows = local_rows_of(a);
      const auto facts = detail::diagonal_and_l1_norms_of(rows, team.threads());
      detail::measure_rows(team, facts, d);
      d.asymmetry = detail::measure_asymmetry(team, rows, facts);
      d.hermitian = d.asymmetry <= std::sqrt(epsilon);
      d.floating_components = detail::floating_nullspace(team, rows, facts).dimension();
      const auto ghosts = static_cast<double>(detail::sum_all(team, std::ssize(rows.cols.ghosts)));
      d.ghosts_per_row = ghosts / static_cast<double>(std::max<global_index>(a.rows(), 1));
      detail::describe_square(d, epsilon);
    }
    const entry_index busiest = detail::max_all(team, a.local_nnz());
    if (busiest > 0)
      d.imbalance = static_cast<double>(busiest) * team.size() / static_cast<double>(a.nnz());
    if (d.imbalance > uneven && busiest > worth_balancing) {
      d.findings.push_back(detail::text(
          std::setprecision(3), "The busiest rank holds ", d.imbalance,
          " times the mean number of entries. Try --balance nonzeros, or another --partitioner."));
    }
    return d;
  });
}

}  // namespace sparloom
