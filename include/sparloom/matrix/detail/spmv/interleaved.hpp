#pragma once

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/storage/detail/automatic.hpp>

namespace sparloom::detail {

/// Collective. A stencil that is stored by diagonals already multiplies as fast as its vectors can
/// be read.
template <Scalar T>
bool gains_from_interleaving(const basic_matrix<T>& a) {
  return on_any_rank(a.team(),
                     !engine_of(a).diagonal_block().holds_only(&sliced_rows<T>::mostly_diagonals));
}

/// Collective. A ⊗ I, for `interleaved::width` vectors. It holds a copy of the entries, and serves
/// for products alone.
template <Scalar T>
basic_matrix<T> interleaved_form(const basic_matrix<T>& a) {
  const engine<T>& like = engine_of(a);
  local_format<T> format = like.format();
  format.store = [](const row_view<T>& rows) { return interleaved{}.store(rows); };
  format.width = interleaved::width;
  const local_matrix<T> entries = like.to_block();
  return basic_matrix<T>(
      engine<T>(like.net(), std::move(format), {entries, a.team().threads()}, {}, like.routes()));
}

}  // namespace sparloom::detail
