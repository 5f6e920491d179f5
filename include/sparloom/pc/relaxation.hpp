#pragma once

#include <sparloom/solve/factory.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom::pc {

/// A smoother's `pre` sweeps as a `Preconditioner`: `pc::relaxation{chebyshev{.degree = 4}}`.
template <std::copy_constructible S>
struct relaxation {
  S smoother{};

  static void list(auto& self, auto& table) { S::list(self.smoother, table); }

  /// Collective. Throws as the constructor of `sparloom::relaxation` does. Borrows nothing.
  template <Scalar T>
  requires Smoother<S, T>
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& /*context*/ = {}) const {
    return sparloom::relaxation<T>(a, smoother);
  }
};

template <class S>
relaxation(S) -> relaxation<S>;

}  // namespace sparloom::pc
