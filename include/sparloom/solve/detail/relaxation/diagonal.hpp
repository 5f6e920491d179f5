#pragma once

// What smoothers and AMG want to know about a square matrix.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/detail/setup/product.hpp>
#include <sparloom/solve/detail/vector/batched_sums.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

/// Local. Refuses a matrix on which `method` cannot work.
template <Scalar T>
void check_square_owners(const setup_matrix<T>& a, std::string_view method) {
  if (a.rows() != a.cols())
    fail(method, " needs a square matrix, not one of ", a.rows(), " x ", a.cols());
  if (a.row_owners() != a.column_owners()) fail(method, " needs x and y to have the same owners");
}

/// Local. The first row that has entries, but none on the diagonal; or −1.
template <Scalar T>
local_index first_zero_diagonal(const setup_matrix<T>& a) {
  const auto first_in = [d = a.diagonal(), l1_norms = a.l1_norms()](local_index i,
                                                                    local_index end) {
    while (i < end && (d[i] != T{} || l1_norms[i] == 0)) ++i;
    return i < end ? i : -1;
  };
  for (const local_index i : of_ranges(a.local_rows(), a.team().threads(), first_in)) {
    if (i >= 0) return i;
  }
  return -1;
}

/// Local. `check_square_owners` for a method that divides by the diagonal.
template <Scalar T>
void check_relaxable(const setup_matrix<T>& a, std::string_view method) {
  check_square_owners(a, method);
  if (const local_index i = first_zero_diagonal(a); i >= 0) {
    fail(method, " divides by the diagonal, which is zero in row ",
         a.row_owners().begin(a.team().rank()) + i,
         " (counted from 0). The automatic solver handles such a matrix; so do ILU, and for a "
         "saddle point the field split");
  }
}

/// Collective. |⟨v, A u⟩ − ⟨A v, u⟩| / ‖v ∘ A u‖ for hashed u and v that are scaled by
/// |weights|^(-1/2), in one pass over A.
template <Scalar T>
double sampled_asymmetry(const setup_matrix<T>& a, std::span<const T> weights) {
  const local_matrix<T>& rows = state_of(a).a;
  buffer<std::array<T, 2>> both(rows.cols.size());
  parallel_for(a.local_rows(), a.team().threads(), [&, first = rows.rows.first()](local_index i) {
    const real_t<T> scale = weights[i] == T{} ? 0 : 1 / std::sqrt(std::abs(weights[i]));
    both[i] = {scale * hashed<T>(hash(1) + first, i), scale * hashed<T>(hash(2) + first, i)};
  });
  fetch_ghosts<std::array<T, 2>>(a.team(), state_of(a).halo(), both);
  std::array<double, 2> sums{};
  batched_sums(a.local_rows(), a.team().threads())
      .in_pieces(sums, [in = rows.entries.pointers(), x = both.data()](
                           entry_index i, entry_index end, double* to) {
        for (; i < end; ++i) {
          std::array<T, 2> y{};
          prefetch_ahead(in.values + in.offsets[i]);
          prefetch_ahead(in.columns + in.offsets[i]);
          in.for_row(i, [&](local_index j, T value) {
            y = {y[0] + times(value, x[j][0]), y[1] + times(value, x[j][1])};
          });
          const double forward = real_product(x[i][1], y[0]);
          to[0] += forward - real_product(x[i][0], y[1]);
          to[1] += forward * forward;
        }
      });
  sum_each(a.team(), sums);
  return sums[0] == 0 ? 0 : std::abs(sums[0]) / std::sqrt(sums[1]);
}

/// Collective. ‖S (A − Aᴴ) S u‖ / ‖S A S u‖ for a random u and S = |weights|^(-1/2), which
/// estimates ‖A − Aᴴ‖ / ‖A‖ in the Frobenius norm, to about n^(-1/2). Aᴴu is not threaded, so one
/// sample first tells the matrices that are plainly Hermitian.
template <Scalar T>
double asymmetry_of(const setup_matrix<T>& a, std::span<const T> weights) {
  const local_matrix<T>& rows = state_of(a).a;
  const double sample = sampled_asymmetry(a, weights);
  if (sample < 1e-3 * nearly_hermitian<T>) return sample;

  const local_index n = a.local_rows();
  const auto scaled = [&](local_index i, T value) {
    return weights[i] == T{} ? T{} : value / std::sqrt(std::abs(weights[i]));
  };
  std::vector<T> u(n);
  for (local_index i = 0; i < n; ++i)
    u[i] = scaled(i, static_cast<real_t<T>>(uniform(hash(1) + rows.rows.first() + i) - 0.5));
  u = with_ghosts_of<T>(a, u);
  std::vector<T> forward(n);
  std::vector<T> adjoint(u.size());
  for (local_index i = 0; i < n; ++i) {
    T sum{};
    rows.entries.for_row(i, [&, mine = u[i]](local_index j, T value) {
      sum += times(value, u[j]);
      adjoint[j] += times(conjugate(value), mine);
    });
    forward[i] = sum;
  }
  add_to_owners<T>(a.team(), state_of(a).halo(), adjoint);
  std::array<double, 2> squares{};
  for (local_index i = 0; i < n; ++i) {
    squares[0] += std::norm(wide_t<T>(scaled(i, forward[i] - adjoint[i])));
    squares[1] += std::norm(wide_t<T>(scaled(i, forward[i])));
  }
  sum_each(a.team(), squares);
  return squares[0] == 0 ? 0 : std::sqrt(squares[0] / std::max(squares[1], squares[0] / 4));
}

/// Collective the first time. The same for a matrix that is relaxable, weighed by its diagonal.
template <Scalar T>
double asymmetry_of(const setup_matrix<T>& a) {
  std::optional<double>& known = state_of(a).analysed.asymmetry;
  if (!known) known = asymmetry_of(a, a.diagonal());
  return *known;
}

/// Collective. Gershgorin's bound on the spectral radius of D⁻¹A.
template <Scalar T>
double gershgorin_bound(const setup_matrix<T>& a) {
  const auto& [diagonal, l1_norm, row_sum, leftmost, pattern] = state_of(a).norms();
  double gershgorin = 1;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (diagonal[i] != T{})
      gershgorin = std::max<double>(gershgorin, l1_norm[i] / std::abs(diagonal[i]));
  }
  return max_all(a.team(), gershgorin);
}

/// Collective. For the Hermitian `a`, or the multiple of it that `multiply` and `diagonal` are
/// of: 1.1 times Lanczos' estimate of that radius, or Gershgorin's bound if that is less.
///
/// Lanczos runs on |D|⁻¹A in the |D| inner product. It starts from hashes of the global index, so
/// the result does not depend on the ranks. A vector's norm is summed with the next step's
/// ⟨v, A v⟩, so a step makes one reduction.
template <Scalar T, Scalar L>
double lanczos_bound(const setup_matrix<T>& a, const setup_product<L>& multiply,
                     std::span<const L> diagonal) {
  using real = real_t<L>;
  constexpr int steps = 8;
  constexpr double padding = 1.1;
  constexpr double exhausted = 1e-5;
  constexpr real infinity = std::numeric_limits<real>::infinity();
  vector_loops loops(std::ssize(diagonal), a.team().threads());
  buffer<real> roots(diagonal.size());
  std::array<buffer<L>, 3> vectors;
  for (buffer<L>& v : vectors) v.resize(diagonal.size());
  const double gershgorin = gershgorin_bound(a);  // a checked reduction, after the last allocation

  real* const root = roots.data();
  L* now = vectors[0].data();
  L* before = vectors[1].data();
  L* const w = vectors[2].data();
  loops.for_each([=, key = hash(1) + state_of(a).a.rows.first()](entry_index i) {
    root[i] = std::sqrt(std::abs(diagonal[i]));
    now[i] = hashed<L>(key, i) / (root[i] == 0 ? infinity : root[i]);
    before[i] = L{};
  });
  double square =
      loops.sum([=](entry_index i) { return real_product(root[i] * now[i], root[i] * now[i]); });

  std::array<double, steps> alphas{};
  std::array<double, steps> betas{};
  double lambda_max = 0;
  double previous_norm = 1;
  for (int k = 0; k < steps && lambda_max < gershgorin / padding; ++k) {
    multiply(now, w);
    std::array sums{square, loops.dot(now, w)};
    a.team().reduce(sums, reduction::sum);
    const double norm = std::sqrt(sums[0]);
    if (is_nan(norm) || norm <= exhausted * previous_norm) break;
    alphas[k] = sums[1] / (norm * norm);
    if (k > 0) betas[k - 1] = norm / previous_norm;
    const auto alpha = static_cast<real>(alphas[k]);
    const auto beta_squared = static_cast<real>(norm * norm / (previous_norm * previous_norm));
    previous_norm = norm;
    square = loops.sum([=](entry_index i) {
      const real d = root[i] * root[i];
      before[i] = w[i] / (d == 0 ? infinity : d) - alpha * now[i] - beta_squared * before[i];
      return real_product(root[i] * before[i], root[i] * before[i]);
    });
    std::swap(now, before);
    auto ritz_values = alphas;
    auto scratch = betas;
    int info = 0;
    lapack::sterf(k + 1, ritz_values.data(), scratch.data(), info);
    lambda_max = std::max(-ritz_values.front(), ritz_values[k]);
  }
  return std::clamp(padding * lambda_max, 1.0, gershgorin);
}

/// Collective. A bound on that radius. It errs upwards, since too small a value makes a smoother
/// diverge.
template <Scalar T>
double lambda_max_bound(const setup_matrix<T>& a, bool hermitian) {
  return hermitian ? lanczos_bound(a, setup_product<T>(a), a.diagonal()) : gershgorin_bound(a);
}

}  // namespace sparloom::detail
