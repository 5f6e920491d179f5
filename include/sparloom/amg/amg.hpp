#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/options.hpp>
#include <sparloom/solve/factory.hpp>
#include <sparloom/solve/krylov.hpp>
#include <sparloom/solve/smoother.hpp>

namespace sparloom {
namespace detail {

/// What the caller gives in place of the options. The rest is chosen from them and the matrix.
template <Scalar T>
struct amg_parts {
  template <class C>
  amg_parts& coarsened_by(const C& coarsening) {
    coarsen = [coarsening](const fine_level<T>& fine, interpolation_fill fill) {
      return coarsening.coarsen(fine, fill);
    };
    coarsening_name = coarsening.describe();
    return *this;
  }

  template <class S>
  amg_parts& smoothed_by(const S& policy, std::string name = "as given") {
    smoother = smoother_policy<T>::of(policy);
    single_smoother = smoother_policy<single_t<T>>::of(policy);
    smoother_name = std::move(name);
    return *this;
  }

  std::function<prolongation<T>(const fine_level<T>&, interpolation_fill)> coarsen{};
  std::string coarsening_name{};
  smoother_policy<T> smoother{};
  smoother_policy<single_t<T>> single_smoother{};
  factory<T> smoothing_step{};  ///< M⁻¹ in x += M⁻¹(b − A x), in place of a smoother policy
  std::string smoother_name{};
  bool guarded = false;  ///< whether l1-Jacobi takes over on a level where the smoother diverges
  factory<T> coarse{};
  /// Whether no rank gives a part or a transport of its own, which may count on the whole team.
  bool all_built_in = false;
};

template <Scalar T>
class amg_state;

}  // namespace detail

/// Algebraic multigrid as a preconditioner: one V-cycle. For a Hermitian definite matrix the cycle
/// is Hermitian and definite too, and `symmetric()` says so.
///
/// It takes a matrix of any composition. Its own levels are in block rows, with the matrix's
/// transport; unless they are coloured, with its storage and schedule too. It is a handle that
/// copies share, and it keeps alive what it needs of the matrix. docs/amg.md has the methods.
///
/// The constructors are collective and borrow nothing. They throw `error` if the matrix is not
/// square or has a zero on its diagonal, and for options or policies that are bad or differ between
/// ranks.
template <Scalar T>
class amg : public any_operator<T> {
 public:
  /// Chooses whatever the options leave open from the matrix.
  explicit amg(const basic_matrix<T>& a, const amg_options& options = {})
      : amg(setup_matrix<T>(a), options) {}
  explicit amg(setup_matrix<T> a, const amg_options& options = {})
      : amg(std::move(a), options, detail::amg_parts<T>{}) {}

  /// With a smoother policy, in place of the options `smoother` and `sweeps`.
  template <Smoother<T> S>
  amg(const basic_matrix<T>& a, const S& smoother, const amg_options& options = {})
      : amg(setup_matrix<T>(a), options,
            detail::agree(a.team(), [&] { return detail::amg_parts<T>{}.smoothed_by(smoother); })) {
  }

  /// With both policies, in place of the options from `family` to `sweeps`.
  template <Coarsening<T> C, Smoother<T> S>
  amg(const basic_matrix<T>& a, const C& coarsening, const S& smoother,
      const amg_options& options = {})
      : amg(setup_matrix<T>(a), options, detail::agree(a.team(), [&] {
              return detail::amg_parts<T>{}.coarsened_by(coarsening).smoothed_by(smoother);
            })) {}

  /// For the library's own use; `pc::amg` is its public form.
  amg(setup_matrix<T> a, const amg_options& options, const detail::amg_parts<T>& parts);

  /// The AMG that `op` is, if it is one. Local.
  static std::optional<amg> held_by(const any_operator<T>& op);

  /// Takes new values on the same pattern, and keeps what still suits them: the order of a coloured
  /// hierarchy, or the interpolation, the layouts and the routes of another. If the values have
  /// changed too much for that, it builds a new hierarchy.
  ///
  /// Collective. Throws `error`, and changes nothing, if the pattern or the owners differ or the
  /// diagonal has a zero. Borrows nothing.
  void update(const basic_matrix<T>& a);

  /// Local. Whether sparse or hybrid Galerkin has dropped entries that are not back yet.
  [[nodiscard]] bool restorable() const;

  /// Gives entries back to the finest level that lacks any, by lowering its drop tolerance to a
  /// tenth, and in the end to 0. It does nothing unless `restorable`. `adaptive_solve` calls it.
  ///
  /// Collective. Throws `error` if memory runs out.
  void restore();

  /// Local. Borrowed from the preconditioner, until its next `update` or `restore`.
  [[nodiscard]] const amg_report& report() const;

  /// Collective. Throws `error` unless the option `profile` was set.
  [[nodiscard]] amg_profile profile() const;

 private:
  explicit amg(std::shared_ptr<detail::operator_state<T>> state)
      : any_operator<T>(std::move(state)) {}

  [[nodiscard]] detail::amg_state<T>& state() const;
};

template <Scalar T>
inline constexpr bool detail::is_handle<amg<T>> = true;

/// The unknowns of a node that the entries of A bear out, from 1 to 6, as `amg` would detect them.
/// Collective. Throws `error` if memory runs out. Borrows nothing.
template <Scalar T>
int detect_block_size(const setup_matrix<T>& a);

}  // namespace sparloom
