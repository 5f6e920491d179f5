#pragma once

#include <string>
#include <utility>

#include <sparloom/amg/setup/cycle.hpp>

namespace sparloom::detail {

/// A smoother policy without its type, for both precisions that a cycle may run in.
template <Scalar T>
struct amg_smoothing {
  template <class S>
  amg_smoothing(const S& smoother, std::string name)
      : full(factory<T>(smoother)),
        single(factory<single_t<T>>(smoother)),
        description(std::move(name)) {}

  smoother_factory<T> full;
  smoother_factory<single_t<T>> single;  ///< empty if the policy has no such form
  std::string description;

 private:
  template <Scalar L, class S>
  static smoother_factory<L> factory([[maybe_unused]] const S& smoother) {
    if constexpr (Smoother<S, L>) {
      return [smoother](const smoother_input<L>& input) {
        return any_sweeps<L>(smoother.prepare(input));
      };
    } else {
      return {};
    }
  }
};

/// A coarsening policy without its type.
template <Scalar T>
struct amg_coarsening {
  template <class C>
  requires(!std::same_as<C, amg_coarsening>) explicit amg_coarsening(const C& coarsening)
      : coarsen([coarsening](const level<T>& fine, thrift care) {
          return coarsening.coarsen(fine, care);
        }),
        description(coarsening.describe()) {}

  typename hierarchy<T>::coarsening coarsen;
  std::string description;
};

template <Scalar T>
struct amg_method {
  amg_coarsening<T> coarsening;
  amg_smoothing<T> smoothing;
};

}  // namespace sparloom::detail
