#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/solve/any_operator.hpp>

namespace sparloom {

/// What a smoother is made from. The spans, one element per owned row, are borrowed for the
/// duration of `prepare`; the matrix is a handle and may be kept.
template <Scalar T>
struct smoother_input {
  basic_matrix<T> matrix;
  std::span<const T> diagonal;  ///< zero in rows that take no part
  std::span<const real_t<T>> absolute_row_sums;
  double radius;  ///< λmax: a bound on the spectral radius of D⁻¹A
};

/// Steps of the form x += M⁻¹(b − A x). `pre` starts from x = 0, whatever x holds; `post` goes on
/// from x. For CG, `post` must be the adjoint of `pre`. Both are collective and must not throw.
/// Transposed solves also need a member `adjoint()`, as that of `any_smoother`.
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

template <Scalar T>
class any_smoother;

namespace detail {

/// A `Smoother` without its type. `prepare` is empty if it has no form for T.
template <Scalar T>
struct smoother_policy {
  template <class S>
  static smoother_policy of([[maybe_unused]] const S& smoother) {
    smoother_policy made;
    made.type = type_hash<S>();
    if constexpr (Smoother<S, T>) {
      made.prepare = [smoother](const smoother_input<T>& input) {
        return any_smoother<T>(smoother.prepare(input));
      };
    }
    return made;
  }

  std::function<any_smoother<T>(const smoother_input<T>&)> prepare{};
  std::uint64_t type = 0;
};

}  // namespace detail

/// Any `Sweeps`. It is a handle that copies share. Its constructors borrow nothing.
template <Scalar T>
class any_smoother {
 public:
  /// Keeps `sweeps`. Local.
  template <class S>
  requires(!std::same_as<S, any_smoother> && Sweeps<S, T>) explicit any_smoother(S sweeps)
      : held_(std::make_shared<model<S>>(std::move(sweeps))) {}

  /// The sweeps of `smoother` on `a`. Collective. Throws `error` if `a` is not square or has a zero
  /// on its diagonal, or if the ranks give different smoothers.
  template <Smoother<T> S>
  any_smoother(const setup_matrix<T>& a, const S& smoother)
      : any_smoother(detail::agree(
            a.team(), [&] { return prepared(a, detail::smoother_policy<T>::of(smoother)); })) {}

  /// x += M⁻¹(b − A x), with any operator for M⁻¹. Collective. Throws `error` if the sizes differ.
  any_smoother(const basic_matrix<T>& a, const any_operator<T>& m);

  /// As `Sweeps` says: collective, and on this rank's entries.
  void pre(const T* b, T* x) const { held_->pre(b, x); }
  void post(const T* b, T* x) const { held_->post(b, x); }

  /// The sweeps on Aᴴ whose `pre` is the adjoint of this `post`, and the other way round.
  /// Collective, inside `collectively`. Throws `error` if the `Sweeps` have no such member.
  [[nodiscard]] any_smoother adjoint() const { return held_->adjoint(); }

 private:
  struct interface {
    virtual ~interface() = default;
    virtual void pre(const T* b, T* x) = 0;
    virtual void post(const T* b, T* x) = 0;
    virtual any_smoother adjoint() = 0;
  };

  template <class S>
  struct model final : interface {
    explicit model(S prepared) : sweeps(std::move(prepared)) {}
    void pre(const T* b, T* x) override { sweeps.pre(b, x); }
    void post(const T* b, T* x) override { sweeps.post(b, x); }
    any_smoother adjoint() override {
      if constexpr (requires { any_smoother(sweeps.adjoint()); }) {
        return any_smoother(sweeps.adjoint());
      } else {
        detail::fail("a transposed or adjoint solve needs a member adjoint() of the smoother");
      }
    }
    S sweeps;
  };

  static any_smoother prepared(const setup_matrix<T>& a, const detail::smoother_policy<T>& policy);

  std::shared_ptr<interface> held_;
};

/// A smoother as a preconditioner: its `pre` sweeps from zero. It shares the matrix and keeps it
/// alive. It is `symmetric` unless the smoother's own `symmetric()` says no, as for a one-way
/// Gauss-Seidel.
template <Scalar T>
class relaxation : public any_operator<T> {
 public:
  /// Collective. Throws `error` if `a` is not square or has a zero on its diagonal.
  template <Smoother<T> S>
  relaxation(const setup_matrix<T>& a, const S& smoother)
      : any_operator<T>(detail::agree(a.team(), [&] {
          return from_zero(a.team(), a.local_rows(), detail::traits_of(smoother),
                           any_smoother<T>(a, smoother), true);
        })) {}

  template <Smoother<T> S>
  relaxation(const basic_matrix<T>& a, const S& smoother)
      : relaxation(setup_matrix<T>(a), smoother) {}

 private:
  static any_operator<T> from_zero(const any_team& team, local_index n, operator_traits traits,
                                   const any_smoother<T>& sweeps, bool pre) {
    const auto sweep = [=](const T* r, T* z) {
      if (pre) return sweeps.pre(r, z);
      std::fill_n(z, n, T{});
      sweeps.post(r, z);
    };
    return detail::operator_by<T>(team, n, n, traits, sweep, [=] {
      return from_zero(team, n, traits, sweeps.adjoint(), !pre);
    });
  }
};

}  // namespace sparloom
