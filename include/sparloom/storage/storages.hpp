#pragma once

// The storages whose kernels are compiled apart. `csr` is small, and whole in storage/csr.hpp.

#include <sparloom/storage/csr.hpp>

namespace sparloom {

/// Compressed sparse columns. Each thread keeps its own rows this way, without the empty columns,
/// so threads never write to the same place.
struct csc {
  static constexpr bool in_single_precision_too = true;

  template <Scalar T>
  [[nodiscard]] detail::any_stored_rows<T> store(const row_view<T>& a) const;
};

/// The vectorised storage: BSR 3 × 3 for three unknowns a node, sliced DIA where rows are regular,
/// and SELL-C-σ with 16-bit indices elsewhere and for complex numbers. It is lossless. `store`
/// throws `error` if the processor lacks `kernel`.
struct sliced {
  static constexpr bool in_single_precision_too = true;

  instruction_set kernel = best_instruction_set();

  template <Scalar T>
  [[nodiscard]] detail::any_stored_rows<T> store(const row_view<T>& a) const;
};

/// The fastest storage, which is `sliced`, with the kernels that suit the rows and the processor.
struct automatic {
  static constexpr bool in_single_precision_too = true;

  template <Scalar T>
  [[nodiscard]] detail::any_stored_rows<T> store(const row_view<T>& a) const;
};

}  // namespace sparloom
