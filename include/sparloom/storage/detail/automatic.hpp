#pragma once

#include <utility>

#include <sparloom/storage/detail/sliced.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom {

template <Scalar T>
detail::any_stored_rows<T> automatic::store(const row_view<T>& a) const {
  detail::sliced_rows<T> rows(a, best_instruction_set());
  if (!rows.mostly_diagonals()) rows.use(detail::fastest_instruction_set());
  return detail::any_stored_rows<T>(std::move(rows));
}

}  // namespace sparloom
