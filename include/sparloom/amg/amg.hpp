#pragma once

#include <memory>
#include <utility>

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/amg/defaults/defaults.hpp>
#include <sparloom/amg/setup/preconditioner.hpp>

namespace sparloom {

/// Algebraic multigrid as a preconditioner: one V-cycle. For a Hermitian definite matrix the cycle
/// is Hermitian and definite too.
///
/// It takes a matrix of any composition. Its own levels are in block rows, on the matrix's
/// transport. It is a handle that copies share, and it keeps alive what it needs of the matrix.
///
/// The constructors are collective and borrow nothing. They throw `error` if the matrix is not
/// square or has a zero on its diagonal, and for options that are bad or differ between ranks.
template <Scalar T>
class amg : public detail::preconditioner_base<T, amg<T>> {
 public:
  /// Chooses whatever the options leave open from the matrix.
  explicit amg(const basic_matrix<T>& a, const amg_options& options = {})
      : amg(a, options, [&](const detail::level<T>& finest) {
          return detail::amg_method<T>{detail::chosen_coarsening(finest, options),
                                       detail::chosen_smoothing(finest, options)};
        }) {}

  /// With a smoother policy, in place of the options `smoother` and `sweeps`.
  template <Smoother<T> S>
  amg(const basic_matrix<T>& a, const S& smoother, const amg_options& options = {})
      : amg(a, options, [&](const detail::level<T>& finest) {
          return detail::amg_method<T>{detail::chosen_coarsening(finest, options),
                                       {smoother, "as given"}};
        }) {}

  /// With both policies, in place of the options from `family` to `sweeps`. Only these are
  /// compiled.
  template <Coarsening<T> C, Smoother<T> S>
  amg(const basic_matrix<T>& a, const C& coarsening, const S& smoother,
      const amg_options& options = {})
      : amg(a, options, [&](const detail::level<T>& /*finest*/) {
          return detail::amg_method<T>{detail::amg_coarsening<T>(coarsening),
                                       {smoother, "as given"}};
        }) {}

  /// Takes new values on the same pattern. It keeps the interpolation, and recomputes the coarse
  /// matrices and the smoothers.
  ///
  /// Collective. Throws `error`, and changes nothing, if the pattern or the owners differ or the
  /// diagonal has a zero. Borrows nothing.
  void update(const basic_matrix<T>& a) {
    detail::agree(a.team(), [&] { built_->refresh(a); });
  }

  /// Local. Whether sparse or hybrid Galerkin has dropped entries that are not back yet.
  [[nodiscard]] bool restorable() const { return built_->restorable(); }

  /// Gives entries back to the finest level that lacks any, by lowering its drop tolerance to a
  /// tenth, and in the end to 0. It does nothing unless `restorable`. `adaptive_solve` calls it.
  ///
  /// Collective. Throws `error` if memory runs out.
  void restore() {
    if (restorable()) detail::agree(this->team(), [&] { built_->restore(); });
  }

  /// Local. Borrowed from the preconditioner, until its next `update` or `restore`.
  [[nodiscard]] const amg_report& report() const { return built_->report; }

  /// Collective. Throws `error` unless the option `profile` was set.
  [[nodiscard]] amg_profile profile() const {
    return detail::agree(this->team(), [&] { return built_->meters.profile(); });
  }

  /// Local. Whether the cycle is Hermitian, which it is when the matrix is.
  [[nodiscard]] bool symmetric() const { return built_->hermitian; }

 private:
  friend detail::preconditioner_base<T, amg>;

  template <class Choose>
  amg(const basic_matrix<T>& a, const amg_options& options, const Choose& choose)
      : detail::preconditioner_base<T, amg>(a), built_(detail::agree(a.team(), [&] {
          detail::check_options(a.team(), options);
          const detail::level_meters meters(a.team(), options.profile);
          const detail::metering charged = meters.setup(0);
          detail::level<T> finest = detail::finest_level(a);
          finest.shape = detail::unknowns_of(finest, options);
          detail::amg_method<T> method = choose(finest);
          return std::make_shared<detail::amg_preconditioner<T>>(
              a, std::move(finest), std::move(method), options, meters);
        })) {}

  void run(const T* r, T* z) const { built_->apply(r, z); }

  std::shared_ptr<detail::amg_preconditioner<T>> built_;
};

}  // namespace sparloom
