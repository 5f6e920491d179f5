#pragma once

// ILU(k) is ILU(0) of the matrix with explicit zeros where the fill has level k or less.

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/factors.hpp>

namespace sparloom::detail {

/// Entries of A have level 0, and fill has level(i, j) = minₖ level(i, k) + level(k, j) + 1.
template <Scalar T>
local_csr<T> with_fill(const diagonal_block<T>& a, int levels) {
  constexpr int absent = std::numeric_limits<int>::max();
  local_csr<T> out{a.size};
  std::vector<std::pair<int, local_index>> sources;  // rows of U as (level, column), by level
  std::vector<std::size_t> starts{0};
  std::vector<int> level(a.size, absent);
  std::vector<T> value(a.size);
  std::priority_queue<local_index, std::vector<local_index>, std::greater<>> waiting;
  for (local_index i = 0; i < a.size; ++i) {
    const auto reach = [&](local_index j, int at) {
      if (level[j] == absent) waiting.push(j);
      level[j] = std::min(level[j], at);
    };
    a.for_row(i, [&](local_index j, T entry) {
      reach(j, 0);
      value[j] = entry;
    });
    while (!waiting.empty()) {
      const local_index k = waiting.top();
      waiting.pop();
      const int mine = std::exchange(level[k], absent);
      append_entry(out, k, std::exchange(value[k], T{}));
      if (k > i && mine < levels) sources.emplace_back(mine, k);
      if (k >= i) continue;
      for (std::size_t s = starts[k]; s < starts[k + 1] && mine + sources[s].first < levels; ++s)
        reach(sources[s].second, mine + sources[s].first + 1);
    }
    end_row(out);
    std::sort(sources.begin() + starts.back(), sources.end());
    starts.push_back(sources.size());
  }
  return out;
}

/// Gaussian elimination by rows (IKJ), confined to the pattern of A and the diagonal.
template <Scalar T>
class zero_fill_ilu {
 public:
  explicit zero_fill_ilu(const diagonal_block<T>& a) : a_(a), row_(a.size, T{}) {
    const entry_index most = a.a.offsets[a.first + a.size] - a.a.offsets[a.first];
    for (local_csr<T>* part : {&f_.lower, &f_.upper}) {
      part->cols = a.size;
      part->offsets.resize(a.size + entry_index{1});
      part->columns.resize(most);  // pages that are not written take no memory
      part->values.resize(most);
    }
    f_.inverse_diagonal.resize(a.size);
  }

  lu_factors<T> factors() && {
    for (local_index i = 0; i < a_.size; ++i) factor_row(i);
    return std::move(f_);
  }

 private:
  using real = real_t<T>;

  void factor_row(local_index i) {
    const auto [begin, end] = a_.extent(i);
    const local_index* columns = a_.a.columns;
    const local_index first = a_.first;
    T* row = row_.data();
    real largest = 0;
    row[i] = T{};
    for (entry_index k = begin; k < end; ++k) {
      row[columns[k] - first] = a_.a.values[k];
      largest = std::max(largest, abs1(a_.a.values[k]));
    }
    const real diagonal = abs1(row[i]);
    entry_index middle = begin;
    for (; middle < end && columns[middle] - first < i; ++middle)
      eliminate(columns[middle] - first, {columns + middle + 1, columns + end}, i);

    constexpr real epsilon = std::numeric_limits<real>::epsilon();
    const real scale = largest >= std::numeric_limits<real>::min() ? largest : 1;
    const real terms = std::max(diagonal, epsilon * epsilon * scale);
    const T inverse = T{1} / (is_usable_pivot(abs1(row[i]), terms) ? row[i] : T{scale});
    const entry_index right = middle < end && columns[middle] - first == i ? middle + 1 : middle;
    const real sum = store(f_.lower, i, begin, middle, inverse) +  //
                     store(f_.upper, i, right, end, inverse);
    f_.inverse_diagonal[i] = inverse;
    if (is_finite(sum)) {
      f_.largest = std::max<double>(f_.largest, sum);
      return;
    }
    f_.lower.offsets[i + 1] = f_.lower.offsets[i];
    f_.upper.offsets[i + 1] = f_.upper.offsets[i];
    f_.inverse_diagonal[i] = 1 / scale;
    f_.overflowed = true;
  }

  /// Subtracts a multiple of U's row k from row i, whose columns after k are the `rest`. What falls
  /// outside the pattern is never read, so the loop needs no test.
  void eliminate(local_index k, std::span<const local_index> rest, local_index i) {
    T* row = row_.data();
    const T multiplier = row[k];
    const csr_pointers<T> u = f_.upper.pointers();
    const entry_index length = u.offsets[k + 1] - u.offsets[k];
    if (length < 32 * (std::ssize(rest) + 2)) {
      u.for_row(k, [&](local_index j, T value) { row[j] -= times(multiplier, value); });
      f_.multiply_adds += length;
      return;
    }
    // A dense row is searched, or an arrow matrix would take n² steps.
    const std::span<const local_index> dense(u.columns + u.offsets[k], length);
    const auto update = [&](local_index j) {
      const auto at = std::ranges::lower_bound(dense, j);
      if (at != dense.end() && *at == j) row[j] -= times(multiplier, u.values[&*at - u.columns]);
    };
    update(i);
    for (const local_index j : rest) {
      if (j - a_.first != i) update(j - a_.first);
    }
    f_.multiply_adds += std::ssize(rest) + 1;
  }

  /// Returns the row's absolute sum.
  real store(local_csr<T>& part, local_index i, entry_index begin, entry_index end, T inverse) {
    local_index* columns = part.columns.data() + part.offsets[i];
    T* values = part.values.data() + part.offsets[i];
    const local_index first = a_.first;
    real sum = 0;
    for (entry_index k = 0; k < end - begin; ++k) {
      columns[k] = a_.a.columns[begin + k] - first;
      values[k] = times(inverse, row_[columns[k]]);
      sum += abs1(values[k]);
    }
    part.offsets[i + 1] = part.offsets[i] + end - begin;
    return sum;
  }

  diagonal_block<T> a_;
  buffer<T> row_;
  lu_factors<T> f_;
};

template <Scalar T>
lu_factors<T> level_of_fill_ilu(const diagonal_block<T>& a, int levels) {
  if (levels == 0) return zero_fill_ilu<T>(a).factors();
  const local_csr<T> filled = with_fill(a, levels);
  return zero_fill_ilu<T>(diagonal_block<T>(filled)).factors();
}

}  // namespace sparloom::detail
