#pragma once

#include <sparloom/storage/api/storages.hpp>
#include <sparloom/storage/sliced.hpp>

namespace sparloom {

template <Scalar T>
detail::any_stored_rows<T> automatic::store(const row_view<T>& a) const {
  if constexpr (detail::is_complex<T>) {
    return detail::any_stored_rows<T>(csr{}.store(a));
  } else {
    return sliced{}.store(a);
  }
}

}  // namespace sparloom
