#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/operator.hpp>
#include <sparloom/solve/any_nullspace.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

/// The vectors of a solve, which the next solve takes again.
template <Scalar T>
struct workspace {
  std::vector<buffer<T>> vectors;
  std::array<std::vector<buffer<T>>, 2> bases;  ///< GMRES's V and Z
  std::array<buffer<T>, 4> outer;               ///< of the refinement around the method
  std::array<buffer<real_t<T>>, 2> by_row;      ///< of its acceptance test

  /// Gives those two their length. Pages that a solve does not write take no memory.
  workspace& with_rows(std::size_t rows) {
    for (buffer<T>& v : outer) v.resize(rows);
    for (buffer<real_t<T>>& v : by_row) v.resize(rows);
    return *this;
  }
};

/// The operators of a solve, its vector kernels and its reductions. A solver branches only on
/// reduced values. An exception from an operator or the monitor waits for the next reduction, where
/// every rank learns of it.
template <Scalar T>
class linear_system : public vector_kernels<T> {
 public:
  /// The values that every reduction carries after the solver's own.
  static constexpr std::size_t flags = 2;

  /// Local. `m` may be empty. `singular` may be null; it and `space` are borrowed.
  linear_system(any_team team, entry_index size, any_operator<T> a, any_operator<T> m,
                projector<T>* singular, workspace<T>& space)
      : vector_kernels<T>(size, team.threads()),
        team_(std::move(team)),
        a_(std::move(a)),
        m_(std::move(m)),
        singular_(singular),
        workspace_(space) {}

  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] bool singular() const { return singular_ != nullptr; }
  [[nodiscard]] bool preconditioned() const { return m_ || singular() || weighted_; }

  [[nodiscard]] operator_traits preconditioner_traits() const {
    return m_ ? m_.traits() : operator_traits{};
  }

  /// The preconditioner's own steps for this system, if CG may take them.
  fused_steps<T>* fused = nullptr;

  /// Local. A vector that lasts until the solve ends.
  T* make_vector(bool zeros = true) {
    if (taken_ == workspace_.vectors.size()) workspace_.vectors.emplace_back(this->loops.size());
    T* const v = workspace_.vectors[taken_++].data();
    if (zeros) this->zero(v);
    return v;
  }

  template <std::size_t N>
  std::array<T*, N> make_vectors() {
    std::array<T*, N> all{};
    for (T*& v : all) v = make_vector();
    return all;
  }

  /// Local. So many vectors that hold no values yet. `which` is 0 or 1.
  std::span<buffer<T>> make_basis(int which, std::size_t count) {
    std::vector<buffer<T>>& basis = workspace_.bases[which];
    while (basis.size() < count) basis.emplace_back(this->loops.size());
    return std::span(basis).first(count);
  }

  /// Local. From now on the system is W A W, with the preconditioner W⁻¹ M W⁻¹. That keeps its
  /// symmetry, and makes ‖W r‖ the norm of a residual. It borrows the diagonal `w` and `scratch`.
  void weigh(const real_t<T>* w, T* scratch) {
    weighted_ = true;
    weights_ = w;
    scratch_ = scratch;
  }

  /// These three are collective. `norm` is roughly ‖in‖, or 0 if that is not known.
  void multiply(const T* in, T* out) {
    if (!weighted_) return apply(a_, in, out, 0);
    times_weights(in, scratch_);
    apply(a_, scratch_, out, 0);
    times_weights(out, out);
  }

  void precondition(const T* in, T* out, double norm = 0) {
    if (weighted_) this->over_diagonal(weights_, in, scratch_);
    apply(m_, weighted_ ? scratch_ : in, out, weighted_ ? 0 : norm);
    if (singular_ != nullptr) singular_->remove_from(out);
    if (weighted_) this->over_diagonal(weights_, out, out);
  }

  /// From a residual. Returns the squared norm of what it has removed.
  double remove_nullspace(T* r) {
    return singular_ != nullptr && !weighted_ ? singular_->remove_from(r) : 0;
  }

  /// Local. out = W in.
  void times_weights(const T* in, T* out) const { this->times_diagonal(weights_, in, out); }

  /// Collective. Sums all but the last `flags` values over the ranks, in one message that travels
  /// while `meanwhile` runs.
  void reduce_in_place(std::span<double> values, const std::function<void()>& meanwhile = {}) {
    double& failures = values[values.size() - flags];
    failures = failure_ ? 1 : 0;
    values.back() = wants_to_stop_ ? 1 : 0;
    if (meanwhile) {
      backend_of(team_).sum_during(values, meanwhile);
    } else {
      team_.reduce(values, reduction::sum);
    }
    if (failures != 0) {
      if (failure_) throw_on_all_ranks(team_, failure_);
      sync_errors(team_);  // meets the error reduction of the rank that has failed
    }
    must_stop_ = values.back() != 0;
  }

  /// Collective. The sums of `mine` over the ranks.
  template <std::size_t N>
  std::array<double, N> reduce(std::array<double, N> mine,
                               const std::function<void()>& meanwhile = {}) {
    std::array<double, N + flags> values{};
    std::ranges::copy(mine, values.begin());
    reduce_in_place(values, meanwhile);
    std::copy_n(values.begin(), N, mine.begin());
    return mine;
  }

  double reduce(double mine) { return reduce(std::array{mine})[0]; }

  /// Local. What `other` has caught since its last reduction waits for the next of this one.
  void take_failure_of(const linear_system& other) {
    if (!failure_) failure_ = other.failure_;
  }

 protected:
  /// Local. Runs the caller's code, which returns false if it wants the solve to stop.
  template <class F>
  void attempt(const F& f) {
    try {
      wants_to_stop_ |= !f();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  /// Whether any rank wanted to stop, as of the last reduction.
  [[nodiscard]] bool must_stop() const { return must_stop_; }

 private:
  void apply(const any_operator<T>& op, const T* in, T* out, double norm) {
    if (!op) return this->copy(in, out);
    attempt([&] {
      const new_nest outermost;
      apply_nested(*state_of(op), in, out, norm);
      return true;
    });
  }

  any_team team_;
  any_operator<T> a_;
  any_operator<T> m_;
  projector<T>* singular_;
  workspace<T>& workspace_;
  std::size_t taken_ = 0;
  bool weighted_ = false;
  const real_t<T>* weights_ = nullptr;
  T* scratch_ = nullptr;
  bool wants_to_stop_ = false;
  bool must_stop_ = false;
  std::exception_ptr failure_;
};

}  // namespace sparloom::detail
