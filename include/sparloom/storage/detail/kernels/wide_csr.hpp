#pragma once

#include <algorithm>
#include <cstddef>

#include <sparloom/storage/detail/kernels/dense_kernels.hpp>
#include <sparloom/storage/detail/local_format.hpp>

namespace sparloom::detail {

/// CSR rows that multiply `width` vectors at once. x, y and the epilogue's vectors are row-major,
/// with `width` values in a row.
template <Scalar T>
class wide_csr {
 public:
  wide_csr(const row_view<T>& a, std::ptrdiff_t width)
      : entries(csr{}.store(a)), width_(width), sums_(std::min(strip_rows, a.rows()) * width) {}

  void multiply(const T* x, T* y, const epilogue<T>& then) {
    const bool unscaled =
        then.omega == 1 && then.d == nullptr && then.b == nullptr && then.v == nullptr;
    const bool adds = then.u == y && then.beta == 1;
    for (row_range strip; strip.end < entries.rows();) {
      strip = {strip.end, strip.end + std::min(strip_rows, entries.rows() - strip.end)};
      const entry_index first = strip.begin * width_;
      if (unscaled && (adds || then.u == nullptr)) {
        multiply_strip(entries, strip, x, y + first, width_, adds);
        continue;
      }
      multiply_strip(entries, strip, x, sums_.data(), width_, false);
      for (entry_index k = first; k < strip.end * width_; ++k) then.finish(sums_[k - first], y, k);
    }
  }

  template <class F>
  void visit(const F& f) const {
    entries.visit(f);
  }

  local_csr<T> entries;  ///< whose values may change between products

 private:
  static constexpr local_index strip_rows = 64;

  std::ptrdiff_t width_;
  buffer<T> sums_;  // of one strip, for an epilogue other than y = A x or y += A x
};

/// The schedule of `format`, with rows stored as `wide_csr`.
template <Scalar T>
local_format<T> widened(local_format<T> format, local_index width) {
  format.store = [width](const row_view<T>& a) {
    return any_stored_rows<T>(wide_csr<T>(a, width));
  };
  format.width = width;
  return format;
}

}  // namespace sparloom::detail
