#pragma once

#include <numeric>

#include <sparloom/solve/detail/polynomial.hpp>
#include <sparloom/solve/detail/relaxation/triangles.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom {

namespace detail {

/// x += M⁻¹(b − A x), where M is D̃ + L, D̃ + U or (D̃ + L) D̃⁻¹ (D̃ + U). The residual comes from
/// the matrix's own product, so it is vectorised, has the ghosts in it, and works on any layout.
template <Scalar T>
class gauss_seidel_sweeps {
 public:
  /// Collective. `rows` are the whole rows of the input's matrix.
  gauss_seidel_sweeps(const smoother_input<T>& input, const local_matrix<T>& rows,
                      const sweep_schedule& schedule, sweep order, int sweeps)
      : a_(input.matrix),
        order_(order),
        sweeps_(checked_steps(sweeps, "sweeps")),
        schedule_(schedule),
        triangles_(rows, input.diagonal, schedule, safe_share(order)),
        correction_(a_.local_rows()) {
    require_same(a_.team(), sweeps, "the smoother's number of sweeps", static_cast<int>(order),
                 "the direction of the smoother's sweeps");
  }

  void pre(const T* b, T* x) {
    const bool forwards = order_ != sweep::backward;
    solve(forwards, b, x, nullptr);
    for (int k = 1; k < sweeps_; ++k) correct(forwards, b, x);
  }

  void post(const T* b, T* x) {
    for (int k = 0; k < sweeps_; ++k) correct(order_ != sweep::forward, b, x);
  }

  /// The same sweeps on Aᴴ, with the conjugate of this D̃.
  [[nodiscard]] gauss_seidel_sweeps adjoint() const { return {*this, a_.adjoint()}; }

 private:
  gauss_seidel_sweeps(const gauss_seidel_sweeps& other, const basic_matrix<T>& adjoint)
      : a_(adjoint),
        order_(other.order_),
        sweeps_(other.sweeps_),
        schedule_(other.schedule_),
        triangles_(local_rows_of(adjoint), other.conjugate_diagonal(), schedule_, 0),
        correction_(a_.local_rows()) {}

  [[nodiscard]] buffer<T> conjugate_diagonal() const {
    buffer<T> d(triangles_.inverse_diagonal(), triangles_.inverse_diagonal() + a_.local_rows());
    for (T& entry : d) entry = entry == T{} ? T{} : T{1} / conjugate(entry);
    return d;
  }

  /// The share of the off-block sums that keeps M + Mᴴ − A definite for every definite A. A
  /// symmetric sweep needs more, because its two halves work from one residual.
  static real_t<T> safe_share(sweep order) {
    return order == sweep::symmetric ? real_t<T>{2} / 3 : real_t<T>{1} / 2;
  }

  void correct(bool forwards, const T* b, T* x) {
    T* const r = correction_.data();
    engine_of(a_).multiply(x, r, {.omega = -1, .b = b});
    solve(forwards, r, r, x);
  }

  /// z = M⁻¹ r, which is also added to `sum` unless that is null.
  void solve(bool forwards, const T* r, T* z, T* sum) const {
    const auto scaled = [r, d = triangles_.inverse_diagonal()](local_index i) {
      return times(d[i], r[i]);
    };
    if (order_ != sweep::symmetric) return triangles_.solve(forwards, scaled, z, sum);
    const auto so_far = [z](local_index i) { return z[i]; };
    triangles_.solve(true, scaled, z, nullptr);
    triangles_.solve(false, so_far, z, sum);
  }

  basic_matrix<T> a_;
  sweep order_;
  int sweeps_;
  sweep_schedule schedule_;
  triangles<T> triangles_;
  buffer<T> correction_;
};

}  // namespace detail

template <Scalar T>
any_smoother<T> gauss_seidel::prepare(const smoother_input<T>& input) const {
  const detail::local_matrix<T> rows = local_rows_of(input.matrix);
  const auto& offsets = rows.entries.offsets;
  const int threads = detail::threads_for(offsets.back(), input.matrix.team().threads());
  detail::sweep_schedule schedule{detail::buffer<local_index>(rows.rows.owned()), {{}}};
  std::iota(schedule.rows.begin(), schedule.rows.end(), 0);
  for (int t = 0; t < threads; ++t) {
    schedule.stages.front().push_back(detail::balanced_range(offsets, threads, t));
  }
  return any_smoother<T>(detail::gauss_seidel_sweeps<T>(input, rows, schedule, order, sweeps));
}

}  // namespace sparloom
