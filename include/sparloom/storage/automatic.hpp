#pragma once

#include <sparloom/storage/api/storages.hpp>
#include <sparloom/storage/sliced.hpp>
#include <sparloom/storage/sliced/interleaved.hpp>

namespace sparloom {

template <Scalar T>
detail::any_stored_rows<T> automatic::store(const row_view<T>& a) const {
  return sliced{}.store(a);
}

}  // namespace sparloom
