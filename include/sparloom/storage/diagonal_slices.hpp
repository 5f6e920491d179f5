#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include <span>

#include <unordered_map>
#include <vector>

#include <sparloom/core/buffer.hpp>
#include <sparloom/storage/padding.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// Slices of 32 rows stored by diagonals, as structured grids allow: no column indices, and
/// contiguous loads of x. Slices with equal values share them, so a constant stencil stays in
/// cache.
template <Scalar T>
class diagonal_slices {
 public:
  static constexpr local_index height = 32;

  /// Takes each slice of `a` that suits this form. The others stay empty here.
  explicit diagonal_slices(const row_view<T>& a) : slices_(a.rows() / height) {
    builder building{*this, a, a.count(0, a.rows())};
    for (local_index s = 0; s < std::ssize(slices_); ++s) building.add(s);
    if (values_.size() < values_.capacity() / 2) values_.shrink_to_fit();
    constexpr std::size_t cached_bytes = std::size_t{4} << 20U;
    streams_ = values_.size() * sizeof(T) > cached_bytes;
  }

  [[nodiscard]] bool holds(local_index row) const {
    return row / height < std::ssize(slices_) && slices_[row / height].diagonals > 0;
  }

  /// Adds the product of the slice that starts at `row` to `sums`.
  template <class V, std::size_t N>
  [[gnu::always_inline]] void accumulate(local_index row, const T* x,
                                         std::array<V, N>& sums) const {
    constexpr int lanes = height / N;
    const slice& s = slices_[row / height];
    const T* values = values_.data() + s.values;
    for (const local_index shift : std::span(shifts_.data() + s.shifts, s.diagonals)) {
      const T* near = x + (row + shift);
      if (streams_) {
#pragma GCC unroll 8
        for (std::size_t at = 0; at < height; at += 64 / sizeof(T)) prefetch_ahead(values + at);
      }
#pragma GCC unroll 16
      for (std::size_t v = 0; v < N; ++v) {
        V a;
        V xs;
        load(a, values + v * lanes);
        load(xs, near + v * lanes);
        sums[v] += a * (a != V{} ? xs : V{});  // a gap must not let in a NaN from x
      }
      values += height;
    }
  }

  template <class F>
  void visit(const F& f) const {
    for (local_index first = 0; const slice& s : slices_) {
      for (local_index r = 0; r < height && s.diagonals > 0; ++r) {
        for (local_index d = 0; d < s.diagonals; ++d) {
          const T value = values_[s.values + entry_index{d} * height + r];
          if (!is_padding(value)) f(first + r, first + r + shifts_[s.shifts + d], value);
        }
      }
      first += height;
    }
  }

 private:
  struct slice {
    entry_index values = 0;
    entry_index shifts = 0;
    local_index diagonals = 0;
  };

  struct builder {
    diagonal_slices& out;
    const row_view<T>& a;
    entry_index entries_left;
    std::vector<local_index> shifts{};  // column less row, of each diagonal of the current slice
    std::vector<local_index> merged{};
    std::unordered_map<std::uint64_t, entry_index> values_by_hash{};

    void add(local_index s) {
      const local_index first = s * height;
      const entry_index entries = a.count(first, first + height);
      if (find_diagonals(first, entries)) {
        const auto diagonals = static_cast<local_index>(shifts.size());
        out.slices_[s] = {store_values(first), store_shifts(), diagonals};
      }
      entries_left -= entries;
    }

    /// Whether the slice's diagonals are nearly full and stay inside x.
    bool find_diagonals(local_index first, entry_index entries) {
      const auto most = static_cast<std::size_t>(entries * 3 / 2 / height);
      shifts.clear();
      for (local_index i = first; i < first + height && shifts.size() <= most; ++i) {
        if (has_every_diagonal(i)) continue;
        merged.clear();
        auto known = shifts.begin();
        for (entry_index k = a.begin[i]; k < a.end[i]; ++k) {
          const local_index shift = a.column(k) - i;
          while (known != shifts.end() && *known < shift) merged.push_back(*known++);
          if (known != shifts.end() && *known == shift) ++known;
          merged.push_back(shift);
        }
        merged.insert(merged.end(), known, shifts.end());
        shifts.swap(merged);
      }
      return !shifts.empty() && shifts.size() <= most && first + shifts.front() >= 0 &&
             entry_index{first} + height + shifts.back() <= a.cols;
    }

    [[nodiscard]] bool has_every_diagonal(local_index i) const {
      return a.end[i] - a.begin[i] == std::ssize(shifts) &&
             std::equal(shifts.begin(), shifts.end(), a.indices + a.begin[i],
                        [start = a.first_column + i](local_index shift, local_index index) {
                          return index - start == shift;
                        });
    }

    /// Returns where the slice's values are: newly appended, or those of an equal slice.
    entry_index store_values(local_index first) {
      if (out.values_.empty()) out.values_.reserve(entries_left + entries_left / 4);
      const entry_index at = std::ssize(out.values_);
      const entry_index size = std::ssize(shifts) * height;
      out.values_.resize(at + size);
      T* values = out.values_.data() + at;
      for (local_index r = 0; r < height; ++r) spread_row(first + r, values + r);

      const entry_index twin =
          values_by_hash.try_emplace(fingerprint(values, size), at).first->second;
      if (twin + size > at || std::memcmp(&out.values_[twin], values, size * sizeof(T)) != 0)
        return at;
      out.values_.resize(at);
      return twin;
    }

    void spread_row(local_index i, T* out_row) const {
      const T* value = a.values + a.begin[i];
      if (a.end[i] - a.begin[i] == std::ssize(shifts)) {
        for (std::size_t d = 0; d < shifts.size(); ++d)
          out_row[d * height] = unlike_padding(value[d]);
        return;
      }
      for (entry_index k = a.begin[i]; const local_index shift : shifts) {
        const bool present = k < a.end[i] && a.column(k) - i == shift;
        *out_row = present ? unlike_padding(a.values[k++]) : padding<T>;
        out_row += height;
      }
    }

    /// A hash whose multiplications do not wait for each other.
    static std::uint64_t fingerprint(const T* values, entry_index size) {
      std::uint64_t sum = 0;
      std::uint64_t factor = 1;
      for (std::size_t at = 0; at < size * sizeof(T); at += sizeof sum) {
        std::uint64_t word = 0;
        std::memcpy(&word, reinterpret_cast<const std::byte*>(values) + at, sizeof word);
        sum += (word ^ word >> 31U) * (factor += 0x3c6ef372fe94f82aU);
      }
      return sum;
    }

    entry_index store_shifts() {
      auto& all = out.shifts_;
      const bool repeats =
          all.size() >= shifts.size() && std::equal(shifts.rbegin(), shifts.rend(), all.rbegin());
      if (!repeats) all.insert(all.end(), shifts.begin(), shifts.end());
      return std::ssize(all) - std::ssize(shifts);
    }
  };

  std::vector<slice> slices_;
  std::vector<local_index> shifts_;
  buffer<T> values_;
  bool streams_ = false;  // whether the values come from memory rather than cache
};

}  // namespace sparloom::detail
