#pragma once

// Finding the slices of a matrix that are best stored by diagonals, and laying out their values.
//
// A diagonal of a slice is 32 values somewhere in one pool, so equal values need be stored only
// once. A slice that equals an earlier one shares all its diagonals, which keeps a constant stencil
// in cache. A diagonal below the main one points into its mirror image if that is equal, which
// halves a symmetric matrix. Both are found by comparing bits, so nothing is assumed or lost.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <sparloom/core/threads.hpp>
#include <sparloom/storage/detail/sliced/dia.hpp>

namespace sparloom::detail {

template <Scalar T>
class dia_builder {
 public:
  explicit dia_builder(const row_view<T>& a) : a_(a), entries_left_(a.count(0, a.rows())) {}

  /// Takes each slice that suits this form. The others stay empty.
  dia_slices<T> build() && {
    const local_index slices = a_.rows() / height;
    out_.slices.resize(slices);
    out_.upcoming = {0};
    for (local_index s = 0; s < slices;) {
      const std::size_t begin = out_.pool.size();
      fresh_.clear();
      for (const local_index end = std::min(s + batch, slices); s < end; ++s) add(s);
      arrange(begin);
      if (s <= batch) out_.upcoming.front() = out_.pool.size();
      for (local_index k = 1; k <= batch && s > batch; ++k) {  // for the batch before this one
        out_.upcoming.push_back(begin + split_point(out_.pool.size() - begin, batch, k));
      }
    }
    out_.upcoming.resize(slices + 1, out_.pool.size());
    if (out_.pool.size() < out_.pool.capacity() / 8) out_.pool.shrink_to_fit();
    return std::move(out_);
  }

 private:
  static constexpr local_index height = dia_pattern::height;
  static constexpr local_index batch = 16;  // slices whose values are laid out together

  /// A diagonal of the current batch that has values of its own so far.
  struct fresh_diagonal {
    local_index shift;
    local_index slice;
    std::size_t index;
  };

  void add(local_index s) {
    const local_index first = s * height;
    const entry_index entries = a_.count(first, first + height);
    const std::size_t at = out_.pool.size();
    if (find_diagonals(first, entries) &&
        at + 2 * entries < std::numeric_limits<std::uint32_t>::max()) {
      if (at == 0) out_.pool.reserve(entries_left_ + entries_left_ / 4);
      out_.pool.resize(at + shifts_.size() * height);
      for (local_index r = 0; r < height; ++r) spread_row(first + r, &out_.pool[at + r]);
      const local_index twin = slices_by_hash_.try_emplace(fingerprint(at), s).first->second;
      if (repeats(twin, at)) {
        out_.slices[s] = out_.slices[twin];
        out_.pool.resize(at);
      } else {
        keep(s, at);
      }
    }
    entries_left_ -= entries;
  }

  /// Sets `shifts_`. Returns whether these diagonals are at least 2/3 full and stay inside x.
  bool find_diagonals(local_index first, entry_index entries) {
    const auto most = static_cast<std::size_t>(entries * 3 / 2 / height);
    shifts_.clear();
    for (local_index i = first; i < first + height && shifts_.size() <= most; ++i) {
      if (adds_no_diagonal(i)) continue;
      merged_.clear();
      auto known = shifts_.begin();
      for (entry_index k = a_.begin[i]; k < a_.end[i]; ++k) {
        const local_index shift = a_.column(k) - i;
        while (known != shifts_.end() && *known < shift) merged_.push_back(*known++);
        if (known != shifts_.end() && *known == shift) ++known;
        merged_.push_back(shift);
      }
      merged_.insert(merged_.end(), known, shifts_.end());
      shifts_.swap(merged_);
    }
    return !shifts_.empty() && shifts_.size() <= most && first + shifts_.front() >= 0 &&
           entry_index{first} + height + shifts_.back() <= a_.cols;
  }

  [[nodiscard]] bool adds_no_diagonal(local_index i) const {
    const local_index* column = a_.indices + a_.begin[i];
    const local_index* const end = a_.indices + a_.end[i];
    const entry_index origin = entry_index{a_.first_column} + i;
    if (end - column == std::ssize(shifts_)) {
      entry_index differences = 0;
      for (const local_index shift : shifts_) differences |= *column++ - origin - shift;
      return differences == 0;
    }
    for (const local_index shift : shifts_) {
      if (column != end && *column - origin == shift) ++column;
    }
    return column == end;
  }

  void spread_row(local_index i, T* out) const {
    const T* value = a_.values + a_.begin[i];
    if (a_.end[i] - a_.begin[i] == std::ssize(shifts_)) {
      for (std::size_t d = 0; d < shifts_.size(); ++d) out[d * height] = unlike_padding(value[d]);
      return;
    }
    for (entry_index k = a_.begin[i]; const local_index shift : shifts_) {
      const bool present = k < a_.end[i] && a_.column(k) - i == shift;
      *out = present ? unlike_padding(a_.values[k++]) : padding<T>();
      out += height;
    }
  }

  /// A hash of the newest slice, whose multiplications do not wait for each other.
  [[nodiscard]] std::uint64_t fingerprint(std::size_t at) const {
    const auto bytes = std::as_bytes(std::span(out_.pool).subspan(at));
    std::uint64_t sum = 0;
    std::uint64_t factor = 1;
    for (const local_index shift : shifts_) sum = sum * 1000003 + shift;
    for (std::size_t k = 0; k < bytes.size(); k += sizeof sum) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[k], sizeof word);
      sum += (word ^ word >> 31U) * (factor += 0x3c6ef372fe94f82aU);
    }
    return sum;
  }

  [[nodiscard]] bool holds(std::size_t at, const T* values) const {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding must differ from a zero
    return std::memcmp(&out_.pool[at], values, height * sizeof(T)) == 0;
  }

  [[nodiscard]] bool repeats(local_index twin, std::size_t at) const {
    const auto theirs = out_.diagonals_of(twin);
    bool same = theirs.size() == shifts_.size();
    for (std::size_t d = 0; same && d < theirs.size(); ++d) {
      same = theirs[d].shift == shifts_[d] && holds(theirs[d].values, &out_.pool[at + d * height]);
    }
    return same;
  }

  void keep(local_index s, std::size_t at) {
    out_.slices[s] = {static_cast<std::uint32_t>(out_.diagonals.size()),
                      static_cast<std::uint32_t>(shifts_.size())};
    const auto earlier = std::ssize(fresh_);
    for (const local_index shift : shifts_) {
      fresh_.push_back({shift, s, out_.diagonals.size()});
      out_.diagonals.push_back({shift, static_cast<std::uint32_t>(at)});
      at += height;
    }
    std::reverse(fresh_.begin() + earlier, fresh_.end());
    sorted_.resize(fresh_.size());
    std::merge(fresh_.begin(), fresh_.begin() + earlier, fresh_.begin() + earlier, fresh_.end(),
               sorted_.begin(),
               [](const fresh_diagonal& x, const fresh_diagonal& y) { return x.shift > y.shift; });
    fresh_.swap(sorted_);
  }

  /// Rewrites the batch's values from the rightmost diagonal to the leftmost, so that each runs on
  /// from slice to slice and a mirror image, which straddles two slices, is in one piece.
  void arrange(std::size_t begin) {
    copy_.assign(out_.pool.begin() + begin, out_.pool.end());
    std::size_t next = begin;
    for (const fresh_diagonal& d : fresh_) {
      std::uint32_t& place = out_.diagonals[d.index].values;
      const T* values = &copy_[place - begin];
      if (const auto mirror = mirror_of(d); mirror && holds(*mirror, values)) {
        place = *mirror;
      } else {
        std::copy_n(values, height, &out_.pool[next]);
        place = static_cast<std::uint32_t>(next);
        next += height;
      }
    }
    out_.pool.resize(next);
  }

  /// Where the transposed entries of a diagonal left of the main one are, if they are in one piece.
  [[nodiscard]] std::optional<std::uint32_t> mirror_of(const fresh_diagonal& d) const {
    const entry_index leftwards = entry_index{a_.first_row} - d.shift;
    const entry_index row = entry_index{d.slice} * height - leftwards;
    if (leftwards <= 0 || row < 0) return {};
    const auto find = [&](entry_index in_row) -> std::optional<std::uint32_t> {
      const auto all = out_.diagonals_of(static_cast<local_index>(in_row / height));
      const auto found = std::ranges::lower_bound(all, a_.first_row + leftwards, {},
                                                  &dia_pattern::diagonal::shift);
      if (found == all.end() || found->shift != a_.first_row + leftwards) return {};
      return found->values + in_row % height;
    };
    const auto top = find(row);
    if (!top || find(row + height - 1) != *top + height - 1) return {};
    return top;
  }

  const row_view<T>& a_;
  entry_index entries_left_;
  dia_slices<T> out_;
  std::unordered_map<std::uint64_t, local_index> slices_by_hash_;
  std::vector<local_index> shifts_;  // of the current slice
  std::vector<local_index> merged_;
  std::vector<fresh_diagonal> fresh_;  // by falling shift, then by slice
  std::vector<fresh_diagonal> sorted_;
  std::vector<T> copy_;
};

}  // namespace sparloom::detail
