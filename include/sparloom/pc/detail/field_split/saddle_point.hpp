#pragma once

// Finding the constraints of a saddle point [A Bᵀ; ±B C] from the matrix alone.

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/field_split.hpp>

namespace sparloom::detail {

/// A Schur complement of at most this many rows is formed exactly.
inline constexpr int most_border_rows = 64;

/// Collective. The sign of most coupled rows' diagonals.
template <Scalar T>
real_t<T> usual_sign(const setup_matrix<T>& a) {
  const double balance = vector_space(a).sum([&, d = a.diagonal()](local_index i) {
    if (std::real(d[i]) == 0 || !(a.l1_norms()[i] > std::abs(d[i]))) return 0;
    return std::real(d[i]) > 0 ? 1 : -1;
  });
  return balance < 0 ? -1 : 1;
}

/// Collective. 1 for each coupled row whose diagonal is zero or has the unusual sign, and else 0.
/// If there is none, as in [A Bᵀ; −B εI], then 1 for those whose diagonal is tiny.
template <Scalar T>
std::vector<int> constraint_rows(const setup_matrix<T>& a) {
  const real_t<T> sign = usual_sign(a);
  const auto d = a.diagonal();
  const auto l1 = a.l1_norms();
  std::vector<int> marks(a.local_rows());
  for (const double tiny : {4.0 * std::numeric_limits<real_t<T>>::epsilon(), 1e-6}) {
    const double count = vector_space(a).sum([&](local_index i) {
      const bool unusual = sign * std::real(d[i]) < 0 || std::abs(d[i]) <= tiny * l1[i];
      return marks[i] = unusual && l1[i] > std::abs(d[i]) ? 1 : 0;
    });
    if (count > 0) break;
  }
  return marks;
}

template <Scalar T>
class saddle_point_test {
 public:
  /// Collective.
  saddle_point_test(const setup_matrix<T>& a, const std::vector<int>& constraints)
      : a_(a), space_(a), role_(a.with_ghosts(constraints)) {
    // A border row is dense, or like the multiplier of the mean pressure constrains constraints.
    const auto entries = static_cast<double>(sum_over_ranks(a.team(), a.local_nnz()));
    const auto rows = static_cast<double>(a.rows());
    const double dense = std::max(10 * entries / rows, rows / 8);
    std::vector<int> roles = constraints;
    for (local_index i = 0; i < a.local_rows(); ++i) {
      if (roles[i] == primal) continue;
      const bool indirect = a.diagonal()[i] == T{} && weight(i, primal) == 0;
      if (indirect || static_cast<double>(a.row(i).size()) > dense) roles[i] = border;
    }
    role_ = a.with_ghosts(roles);
  }

  /// Collective.
  [[nodiscard]] std::optional<std::vector<int>> fields() const {
    const double constraints = count(constraint);
    const double borders = count(border);
    if (borders > most_border_rows || constraints + borders > count(primal)) return {};
    if (constraints > 0 && (scattered(constraints) || !blocks_match())) return {};
    std::vector<int> found(role_.begin(), role_.begin() + a_.local_rows());
    if (constraints == 0) std::ranges::replace(found, border, constraint);
    return found;
  }

 private:
  static constexpr int primal = 0;
  static constexpr int constraint = 1;
  static constexpr int border = 2;

  [[nodiscard]] double count(int role) const {
    return space_.sum([&](local_index i) { return role_[i] == role ? 1 : 0; });
  }

  /// Σ|aᵢⱼ| over the columns j ≠ i that have `role`.
  [[nodiscard]] double weight(local_index i, int role) const {
    double sum = 0;
    state_of(a_).a.entries.for_row(i, [&](local_index j, T value) {
      if (j != i && role_[j] == role) sum += std::abs(value);
    });
    return sum;
  }

  /// Whether the zeros are like a circuit's: rare and in short rows, or coupled to each other.
  [[nodiscard]] bool scattered(double constraints) const {
    const double entries = space_.sum(
        [&](local_index i) { return role_[i] == constraint ? a_.row(i).size() : std::size_t{0}; });
    const double indefinite = space_.sum([&](local_index i) {
      const bool zero = role_[i] == constraint && a_.diagonal()[i] == T{};
      return zero && weight(i, constraint) > 1e-10 * a_.l1_norms()[i] ? 1 : 0;
    });
    const bool rare = 100 * constraints < static_cast<double>(a_.rows());
    return indefinite > 0 || (rare && entries <= 3 * constraints);
  }

  /// A x in the rows that have `role`, and zero elsewhere.
  [[nodiscard]] buffer<T> product(int role, const buffer<T>& owned) const {
    const std::vector<T> x = a_.with_ghosts(owned);
    return space_.of([&](local_index i) {
      T sum{};
      if (role_[i] != role) return sum;
      state_of(a_).a.entries.for_row(i, [&](local_index j, T value) { sum += times(value, x[j]); });
      return sum;
    });
  }

  /// Whether B is ± the adjoint of Bᵀ, so that |qᴴ B D⁻¹ Bᵀ q| = ‖Bᵀ q‖² in the norm of D⁻¹. Where
  /// C = 0 the rows may be scaled too, and it is enough that the terms of that sum hardly cancel.
  [[nodiscard]] bool blocks_match() const {
    const buffer<T> q =
        space_.of([&](local_index i) { return role_[i] == constraint ? space_.random(i) : 0; });
    const buffer<T> inverse = inverse_diagonal(a_);
    buffer<T> v = product(primal, q);
    const double energy =
        space_.sum([&](local_index i) { return real_product(v[i], v[i]) * std::abs(inverse[i]); });
    space_.scale(inverse, v);
    const buffer<T> z = product(constraint, v);
    const double form = std::abs(space_.dot(q, z));
    if (std::abs(form - energy) < 0.1 * energy) return true;
    const double diagonal = space_.sum(
        [&](local_index i) { return role_[i] == constraint ? std::abs(a_.diagonal()[i]) : 0; });
    const double terms = space_.sum([&](local_index i) { return std::abs(q[i] * z[i]); });
    return diagonal == 0 && form > 0.7 * terms;
  }

  setup_matrix<T> a_;
  vector_space<T> space_;
  std::vector<int> role_;  ///< of each local column
};

template <Scalar T>
std::optional<std::vector<int>> saddle_point_fields(const setup_matrix<T>& a) {
  return collectively(a.team(), [&]() -> std::optional<std::vector<int>> {
    check_square_owners(a, "a field split");
    std::optional<std::vector<int>>& known = state_of(a).analysed.saddle_point_fields;
    if (known) return known;
    const std::vector<int> constraints = constraint_rows(a);
    if (sum_over_ranks(a.team(), std::ranges::count(constraints, 1)) == 0) return {};
    std::optional<std::vector<int>> found = saddle_point_test<T>(a, constraints).fields();
    std::optional<std::vector<int>> copy = found;
    sync_errors(a.team());
    known = std::move(copy);
    return found;
  });
}

}  // namespace sparloom::detail
