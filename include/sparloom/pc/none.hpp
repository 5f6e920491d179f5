#pragma once

#include <sparloom/solve/factory.hpp>

namespace sparloom::pc {

/// The identity as a `Preconditioner`.
struct none {
  static void list(auto& /*self*/, auto& /*table*/) {}

  /// Local; throws nothing of its own, and borrows nothing.
  template <Scalar T>
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& /*context*/ = {}) const {
    return {a.team(), a.local_rows(), identity{}};
  }
};

}  // namespace sparloom::pc
