#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/analysis/detail/growth.hpp>
#include <sparloom/analysis/detail/symmetry.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>

namespace sparloom::detail {

/// Up to this asymmetry a matrix counts as diffusion, with a spectrum that is nearly real.
inline constexpr double mild_asymmetry = 0.02;

/// Of the rows that have entries off the diagonal, on all ranks.
struct diagonal_counts {
  std::int64_t coupled = 0;
  std::int64_t zero = 0;
  std::int64_t weak = 0;  ///< Σⱼ|aᵢⱼ| > 50 |aᵢᵢ|
  std::int64_t positive = 0;
  std::int64_t negative = 0;
};

/// Links far above the usual diagonal, as a penalty for contact or for a constraint leaves them.
struct penalty_links {
  double usual = 0;    ///< the geometric mean of the diagonal
  double largest = 0;  ///< of the links, or 0 if the matrix has none

  [[nodiscard]] bool is_stiff(double size) const { return size > 30 * usual; }
};

/// What kind of matrix a square `setup_matrix` is: all that `solve`, AMG and the blocks of a split
/// choose by. The matrix remembers the answers that several of them ask for, so each is found once.
///
/// It borrows the matrix. Its functions are collective, and their answers the same on every rank.
template <Scalar T>
class matrix_analysis {
 public:
  explicit matrix_analysis(const setup_matrix<T>& a) : a_(a), known_(state_of(a).analysed) {}

  /// These three need a diagonal without zeros.
  [[nodiscard]] double asymmetry() const { return asymmetry_of(a_); }
  [[nodiscard]] bool hermitian() const { return asymmetry() < nearly_hermitian<T>; }
  [[nodiscard]] bool convective() const { return asymmetry() >= mild_asymmetry; }

  /// Whether a row scaling could make it symmetric: nine in ten of the sampled cycles close.
  [[nodiscard]] bool symmetrisable() const {
    const auto margin = [&](local_index i) { return closes_a_cycle(a_, i) ? 1 : -9; };
    if (!known_.symmetrisable) known_.symmetrisable = sum_over_sample(a_, margin) >= 0;
    return *known_.symmetrisable;
  }

  [[nodiscard]] bool triangular() const { return is_triangular(a_); }
  [[nodiscard]] bool tiny_pivots() const { return has_tiny_pivots(a_); }
  [[nodiscard]] bool curl_like() const { return is_curl_like(a_); }

  [[nodiscard]] diagonal_counts diagonal() const {
    const auto sums = sum_over_rows<5>([](T d, double l1_norm, T /*row_sum*/) {
      if (l1_norm <= std::abs(d)) return std::array<double, 5>{};
      const auto one = [](bool fact) { return fact ? 1.0 : 0.0; };
      return std::array{1.0, one(d == T{}), one(l1_norm > 50 * std::abs(d)), one(std::real(d) > 0),
                        one(std::real(d) < 0)};
    });
    const auto count = [&](int k) { return static_cast<std::int64_t>(sums[k]); };
    return {count(0), count(1), count(2), count(3), count(4)};
  }

  /// Stiff links count as penalties if they lie in at most 5% of the rows, and are at most a third
  /// of those rows' entries. In a stiff inclusion they are nearly all.
  [[nodiscard]] penalty_links penalties() const {
    const auto l1_norms = a_.l1_norms();
    penalty_links found{usual_diagonal()};
    std::array<std::int64_t, 3> counts{};
    auto& [stiff_rows, links, entries] = counts;
    for (local_index i = 0; i < a_.local_rows(); ++i) {
      if (!found.is_stiff(l1_norms[i])) continue;
      int stiff = 0;
      state_of(a_).a.entries.for_row(i, [&](local_index j, T value) {
        if (j == i || !found.is_stiff(std::abs(value))) return;
        found.largest = std::max<double>(found.largest, std::abs(value));
        ++stiff;
      });
      if (stiff > 0) counts = {stiff_rows + 1, links + stiff, entries + std::ssize(a_.row(i))};
    }
    sum_each(a_.team(), counts);
    const bool few = stiff_rows > 0 && 20 * stiff_rows <= a_.rows() && 3 * links <= entries;
    found.largest = few ? max_all(a_.team(), found.largest) : 0;
    if (found.largest < 1000 * found.usual) found.largest = 0;  // which AMG bears
    return found;
  }

  [[nodiscard]] row_statistics rows() const {
    if (!known_.row_majorities) {
      row_statistics own = own_row_statistics(a_);
      sum_each(a_.team(), own.majorities);
      known_.row_majorities = own.majorities;
    }
    return {*known_.row_majorities};
  }

  /// Whether a fifth of the rows nearly sum to zero, as none of a mass matrix do.
  [[nodiscard]] bool zero_row_sums() const {
    return sum_over_rows<1>([](T /*d*/, double l1_norm, T row_sum) {
             return std::array{std::abs(row_sum) < 0.01 * l1_norm ? 5.0 : 0.0};
           })[0] > static_cast<double>(a_.rows());
  }

  /// For −Δ − k², about k²h² / (2 · dimensions): minus the row sums over the diagonal, if most are
  /// negative and so is their total, which proves A indefinite. Otherwise 0.
  [[nodiscard]] double wave() const {
    const auto [of_rows, of_diagonal, majority] = sum_over_rows<3>([](T d, double l1_norm, T sum) {
      if (is_dirichlet_row(d, l1_norm)) return std::array<double, 3>{};
      const int falls = std::real(sum) * std::real(d) < 0 ? 1 : 0;
      return std::array<double, 3>{std::real(sum), std::real(d), 2.0 * falls - 1};
    });
    const double ratio = majority > 0 ? -of_rows / of_diagonal : 0;
    return 1e-6 < ratio && ratio < 1 ? ratio : 0;
  }

  /// Whether most rows sum to zero while their columns miss that by as much as the entries differ
  /// from their mirror images. A flow's asymmetry cancels in those sums; that of noise does not.
  [[nodiscard]] bool noisy_laplacian() const {
    const auto& [diagonal, l1_norm, row_sum, leftmost, pattern] = state_of(a_).norms();
    const local_matrix<T>& rows = state_of(a_).a;
    std::vector<T> column_sum(rows.cols.size());
    rows.entries.visit([&](local_index, local_index j, T value) { column_sum[j] += value; });
    add_to_owners<T>(a_.team(), state_of(a_).halo(), column_sum);
    const double least = 0.1 * asymmetry();
    global_index count = 0;
    for (std::size_t i = 0; i < row_sum.size(); ++i) {
      const double size = std::abs(diagonal[i]);
      count += std::abs(row_sum[i]) < 1e-4 * size && std::abs(column_sum[i]) > least * size ? 1 : 0;
    }
    return 2 * sum_all(a_.team(), count) > a_.rows();
  }

  [[nodiscard]] int block_size() const {
    if (!known_.block_size) {
      row_statistics found{};
      known_.block_size = detected_block_size(a_, found);
      known_.row_majorities = found.majorities;
    }
    return *known_.block_size;
  }

  [[nodiscard]] bool expander() const {
    if (!known_.expander) {
      sampled_walks walks = own_walks(a_);
      sum_each(a_.team(), walks.counts);
      known_.expander = walks.show_an_expander();
    }
    return *known_.expander;
  }

  [[nodiscard]] bool sparse_in_3d(int modes) const { return is_sparse_in_3d(a_, modes); }

  /// In edges, estimated.
  [[nodiscard]] double radius() const { return graph_radius(a_); }

  /// Whether renumbering would save cache misses; and whether sweeps by windows would gain from it.
  [[nodiscard]] bool lacks_locality() const { return reaches_far(a_) && has_an_order(); }
  [[nodiscard]] bool lacks_a_band() const { return long_links()[0] > 0.1 && has_an_order(); }

  /// The share of the entries that are in ghost columns, if a renumbering could take it well below
  /// a fifth; and else 0. Slabs of a mesh in 3D need a few of its ∛n layers for each rank.
  [[nodiscard]] double scattered_share() const {
    const double share = long_links()[1];
    return share > 0.2 && 4 * a_.team().size() <= std::cbrt(a_.rows()) && has_an_order() ? share
                                                                                         : 0;
  }

 private:
  /// The sums of `terms(aᵢᵢ, Σⱼ|aᵢⱼ|, Σⱼ aᵢⱼ)` over the rows of all ranks.
  template <std::size_t N, class Terms>
  [[nodiscard]] std::array<double, N> sum_over_rows(const Terms& terms) const {
    std::array<double, N> sums{};
    batched_sums(a_.local_rows(), a_.team().threads())
        .in_pieces(
            sums, [&, &norms = state_of(a_).norms()](entry_index i, entry_index end, double* to) {
              std::array<double, N> own{};
              for (; i < end; ++i) {
                const auto more = terms(norms.diagonal[i], norms.l1_norm[i], norms.row_sum[i]);
#pragma GCC unroll 8
                for (std::size_t k = 0; k < N; ++k) own[k] += more[k];
              }
              for (std::size_t k = 0; k < N; ++k) to[k] += own[k];
            });
    sum_each(a_.team(), sums);
    return sums;
  }

  static bool is_dirichlet_row(T diagonal, double l1_norm) {
    return l1_norm <= 1.001 * std::abs(diagonal);
  }

  /// Its geometric mean, from the exponents alone, so that any rank count gives the same.
  [[nodiscard]] double usual_diagonal() const {
    const auto [exponents, rows] = sum_over_rows<2>([](T d, double l1_norm, T /*row_sum*/) {
      if (d == T{} || is_dirichlet_row(d, l1_norm)) return std::array<double, 2>{};
      return std::array{std::logb(double{std::abs(d)}), 1.0};
    });
    return 1.5 * std::exp2(exponents / std::max(1.0, rows));
  }

  [[nodiscard]] std::array<double, 2> long_links() const {
    if (!known_.long_links) known_.long_links = detail::long_links(a_);
    return *known_.long_links;
  }

  /// None helps a random or a power-law graph.
  [[nodiscard]] bool has_an_order() const {
    return !are_many_in_hubs(a_, sum_all(a_.team(), entries_in_hubs(a_))) && !expander();
  }

  const setup_matrix<T>& a_;
  known_properties& known_;
};

}  // namespace sparloom::detail
