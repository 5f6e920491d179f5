#pragma once

#include <algorithm>
#include <span>

#include <sparloom/amg/detail/setup/strength.hpp>

namespace sparloom::detail {

/// The links that would be strong in both of their rows, and so do not cross a jump in the
/// coefficients. Choosing roots jumps from row to row, and this has a fraction of the matrix's
/// bytes.
class strong_graph {
 public:
  /// Local.
  template <Scalar T>
  strong_graph(const local_csr<T>& a, const strength<T>& links, int threads)
      : starts_(a.rows()), lists_(a.offsets.back() + a.rows()) {
    threads = threads_for(a.offsets.back(), threads);
    on_threads(threads, [&, in = a.pointers()](int t) {
      const row_range mine = balanced_range(a.offsets, threads, t);
      local_index* end = lists_.data() + in.offsets[mine.begin] + mine.begin;
      for (local_index i = mine.begin; i < mine.end; ++i) {
        prefetch_ahead(in.values + in.offsets[i]);
        prefetch_ahead(in.columns + in.offsets[i]);
        local_index* const first = ++end;
        in.for_row(i, [&, is_strong = links.mutual_test_for(i)](local_index j, T value) {
          *end = j;
          end += static_cast<entry_index>(is_strong(j, value));
        });
        if (length(a, i) > 64) {
          end = std::remove_if(first, end,
                               [&](local_index j) { return is_one_sided(a, links, i, j); });
        }
        first[-1] = static_cast<local_index>(end - first);
        starts_[i] = first - lists_.data();
      }
    });
  }

  /// The neighbours of an owned row, with the ghosts last.
  [[nodiscard]] std::span<const local_index> of(local_index i) const {
    const local_index* const first = lists_.data() + starts_[i];
    return {first, first + first[-1]};
  }

  [[nodiscard]] bool crosses_ranks(local_index i) const {
    return !of(i).empty() && of(i).back() >= std::ssize(starts_);
  }

 private:
  template <Scalar T>
  static entry_index length(const local_csr<T>& a, local_index i) {
    return a.offsets[i + 1] - a.offsets[i];
  }

  /// With aᵢⱼ taken for aⱼᵢ, a dense row would gather every row that it names, though none depends
  /// on it. So for a row 8 times as long as row j, aⱼᵢ is looked up.
  template <Scalar T>
  static bool is_one_sided(const local_csr<T>& a, const strength<T>& links, local_index i,
                           local_index j) {
    return j < a.rows() && length(a, i) > 8 * length(a, j) && !links.strong(j, a.at(j, i));
  }

  buffer<entry_index> starts_;
  buffer<local_index> lists_;  // each after its length; a thread's follow each other
};

}  // namespace sparloom::detail
