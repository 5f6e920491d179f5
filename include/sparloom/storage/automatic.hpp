#pragma once

#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/sliced.hpp>

namespace sparloom {

/// The fastest storage for the scalar type: `sliced` for real numbers, and `csr` for complex ones,
/// whose kernels are not vectorised.
struct automatic {
  template <Scalar T>
  [[nodiscard]] auto store(const row_view<T>& a) const {
    if constexpr (detail::is_complex<T>) {
      return csr{}.store(a);
    } else {
      return sliced{}.store(a);
    }
  }
};

}  // namespace sparloom
