#pragma once

#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <sparloom/solve/relaxation/diagonal.hpp>

namespace sparloom {

/// What a smoother is made from. The spans, one element per owned row, are borrowed for the
/// duration of `prepare`; the matrix is a handle and may be kept.
template <Scalar T>
struct smoother_input {
  basic_matrix<T> matrix;
  std::span<const T> diagonal;  ///< zero in rows that take no part
  std::span<const real_t<T>> absolute_row_sums;
  double radius;  ///< a bound on the spectral radius of D⁻¹A
};

/// Steps of the form x += M⁻¹(b − A x). `pre` starts from x = 0, whatever x holds; `post` goes on
/// from x. For CG, `post` must be the adjoint of `pre`. Both are collective and must not throw.
template <class S, class T>
concept Sweeps = std::move_constructible<S> && requires(S& s, const T* b, T* x) {
  s.pre(b, x);
  s.post(b, x);
};

/// Decides how errors are smoothed. `prepare` is collective and throws `error` for a bad parameter.
template <class S, class T>
concept Smoother = Scalar<T> && requires(const S& s, const smoother_input<T>& input) {
  { s.prepare(input) } -> Sweeps<T>;
};

namespace detail {

/// Any `Sweeps`.
template <Scalar T>
class any_sweeps {
 public:
  template <class S>
  requires(!std::same_as<S, any_sweeps> && Sweeps<S, T>) explicit any_sweeps(S sweeps)
      : held_(std::make_unique<model<S>>(std::move(sweeps))) {}

  void pre(const T* b, T* x) { held_->pre(b, x); }
  void post(const T* b, T* x) { held_->post(b, x); }

 private:
  struct interface {
    virtual ~interface() = default;
    virtual void pre(const T* b, T* x) = 0;
    virtual void post(const T* b, T* x) = 0;
  };

  template <class S>
  struct model final : interface {
    explicit model(S prepared) : sweeps(std::move(prepared)) {}
    void pre(const T* b, T* x) override { sweeps.pre(b, x); }
    void post(const T* b, T* x) override { sweeps.post(b, x); }
    S sweeps;
  };

  std::unique_ptr<interface> held_;
};

/// What the library's preconditioners share: their size, and an `apply` that checks lengths.
template <Scalar T, class Derived>
class preconditioner_base {
 public:
  /// Borrowed from the preconditioner.
  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] local_index local_rows() const { return size_; }
  [[nodiscard]] local_index local_cols() const { return size_; }

  /// z = M⁻¹ r. Collective. Throws `error` if a length is wrong or the vectors overlap.
  void apply(std::span<const T> r, std::span<T> z) const {
    agree(team_, [&] { check_product<T>(r, size_, z, size_, team_.rank()); });
    apply(r, z, unchecked);
  }

  /// z = M⁻¹ r. Collective.
  void apply(std::span<const T> r, std::span<T> z, unchecked_t /*tag*/) const {
    static_cast<const Derived&>(*this).run(r.data(), z.data());
  }

 protected:
  explicit preconditioner_base(const basic_matrix<T>& a) : team_(a.team()), size_(a.local_rows()) {}

 private:
  any_team team_;
  local_index size_;
};

template <Scalar T>
typename scaled_probe<T>::product product_with(const basic_matrix<T>& a) {
  return [a](const T* x, T* y, const epilogue<T>& then) { engine_of(a).multiply(x, y, then); };
}

}  // namespace detail

/// A smoother as a preconditioner: its `pre` sweeps from zero. It shares the matrix and keeps it
/// alive.
template <Scalar T>
class relaxation : public detail::preconditioner_base<T, relaxation<T>> {
 public:
  /// Collective. Throws `error` if `a` is not square or has a zero on its diagonal.
  template <Smoother<T> S>
  relaxation(const basic_matrix<T>& a, const S& smoother)
      : detail::preconditioner_base<T, relaxation>(a), sweeps_(prepare(a, smoother)) {
    if constexpr (requires { smoother.symmetric(); }) symmetric_ = smoother.symmetric();
  }

  /// Local. False if the smoother's own `symmetric()` says so, as for a one-way Gauss-Seidel.
  [[nodiscard]] bool symmetric() const { return symmetric_; }

 private:
  friend detail::preconditioner_base<T, relaxation>;

  template <class S>
  static std::shared_ptr<detail::any_sweeps<T>> prepare(const basic_matrix<T>& a,
                                                        const S& smoother) {
    return detail::agree(a.team(), [&] {
      if (!detail::same_on_all_ranks(a.team(), detail::type_hash<S>())) {
        detail::fail("the ranks disagree on the smoother");
      }
      const detail::local_matrix<T> rows = local_rows_of(a);
      const auto facts = detail::diagonal_and_l1_norms_of(rows, a.team().threads());
      detail::check_relaxable(rows, facts, "a smoother");
      detail::scaled_probe<T> probe(a.team(), detail::product_with(a), facts.diagonal,
                                    rows.rows.first());
      const double radius =
          detail::lambda_max_bound(a.team(), facts, probe, detail::is_hermitian(probe));
      return std::make_shared<detail::any_sweeps<T>>(
          smoother.prepare(smoother_input<T>{a, facts.diagonal, facts.l1_norm, radius}));
    });
  }

  void run(const T* r, T* z) const { sweeps_->pre(r, z); }

  std::shared_ptr<detail::any_sweeps<T>> sweeps_;
  bool symmetric_ = true;
};

}  // namespace sparloom
