#pragma once

// The triangular solves of Gauss–Seidel, in any order of the rows.

#include <cmath>
#include <span>
#include <vector>

#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/solve/detail/smoother.hpp>

namespace sparloom::detail {

/// The order in which a rank relaxes its rows. Stages follow one another. The parts of one stage
/// run at once, a thread each, so they do not see each other's new values.
struct sweep_schedule {
  buffer<local_index> rows;                    ///< each row once
  std::vector<std::vector<row_range>> stages;  ///< each part is a range of positions in `rows`
};

/// A = L + D + U + O, where L and U link a row to those that a forward sweep relaxes before and
/// after it, and O to those of other threads and ranks. This solves with D̃ + L and D̃ + U, where
/// the l1 diagonal D̃ is D with a share of O's absolute row sums.
template <Scalar T>
class triangles {
 public:
  /// Local. `a` has whole rows.
  triangles(const local_matrix<T>& a, std::span<const T> diagonal, const sweep_schedule& schedule,
            real_t<T> share)
      : inverse_(diagonal.size()) {
    buffer<local_index> position(schedule.rows.size());
    for (local_index k = 0; k < std::ssize(position); ++k) position[schedule.rows[k]] = k;
    for (const std::vector<row_range>& parts : schedule.stages) {
      auto& stage = stages_.emplace_back(parts.size());
      on_threads(static_cast<int>(parts.size()), [&](int t) {
        const splitter split{
            a.entries, position, {parts.front().begin, parts.back().end}, parts[t]};
        const auto rows =
            std::span(schedule.rows).subspan(parts[t].begin, parts[t].end - parts[t].begin);
        stage[t] = store(split, rows, diagonal, share);
      });
    }
  }

  /// The inverse of D̃; zero in rows that take no part.
  [[nodiscard]] const T* inverse_diagonal() const { return inverse_.data(); }

  /// Solves (I + D̃⁻¹L) z = f, or the same with U if not `forwards`. `f(i)` may read `z[i]`.
  /// Each entry of z is also added to `sum`, unless that is null.
  template <class RightSide>
  void solve(bool forwards, const RightSide& f, T* z, T* sum) const {
    for (std::size_t s = 0; s < stages_.size(); ++s) {
      const std::vector<part>& stage = stages_[forwards ? s : stages_.size() - 1 - s];
      on_threads(static_cast<int>(stage.size()), [&](int t) {
        (forwards ? stage[t].lower : stage[t].upper).substitute(f, z, sum);
      });
    }
  }

 private:
  /// Rows in the order of their sweep, so that memory streams one way. Within a row, the entry
  /// whose value is the last to be ready comes last.
  struct triangle {
    struct row {
      local_index index;
      local_index length;
    };
    buffer<row> rows;
    buffer<local_index> columns;
    buffer<T> values;

    template <class RightSide>
    void substitute(const RightSide f, T* z, T* sum) const {
      const local_index* column = columns.data();
      const T* value = values.data();
      for (const auto [i, length] : rows) {
        T rest = f(i);
        for (local_index k = 0; k < length; ++k) rest -= times(value[k], z[column[k]]);
        column += length;
        value += length;
        z[i] = rest;
        if (sum != nullptr) sum[i] += rest;
      }
    }
  };

  struct part {
    triangle lower;
    triangle upper;
  };

  /// Sorts the entries of one part's rows into L, U and O.
  struct splitter {
    const local_csr<T>& a;
    std::span<const local_index> position;
    row_range stage;
    row_range mine;

    template <class Lower, class Upper, class Other>
    void for_row(local_index i, const Lower& lower, const Upper& upper, const Other& other) const {
      const local_index here = position[i];
      a.for_row(i, [&](local_index j, T value) {
        if (j >= std::ssize(position)) return other(value);
        const local_index at = position[j];
        const bool in_my_stage = at >= stage.begin && at < stage.end;
        if (in_my_stage && (at < mine.begin || at >= mine.end)) return other(value);
        if (at < here) lower(j, value);
        if (at > here) upper(j, value);
      });
    }
  };

  part store(const splitter& split, std::span<const local_index> rows, std::span<const T> diagonal,
             real_t<T> share) {
    part p;
    p.lower.rows.resize(rows.size());
    p.upper.rows.resize(rows.size());
    entry_index below = 0;
    entry_index above = 0;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const local_index i = rows[k];
      local_index before = 0;
      local_index after = 0;
      real_t<T> off_block = 0;
      split.for_row(
          i, [&](local_index, T) { ++before; }, [&](local_index, T) { ++after; },
          [&](T value) { off_block += std::abs(value); });
      inverse_[i] = l1_inverse(diagonal[i], share * off_block);
      p.lower.rows[k] = {i, before};
      p.upper.rows[rows.size() - 1 - k] = {i, after};
      below += before;
      above += after;
    }

    p.lower.columns.resize(below);
    p.lower.values.resize(below);
    p.upper.columns.resize(above);
    p.upper.values.resize(above);
    below = 0;
    for (const local_index i : rows) {
      const auto put = [d = inverse_[i]](triangle& t, entry_index at, local_index j, T value) {
        t.columns[at] = j;
        t.values[at] = times(d, value);
      };
      split.for_row(
          i, [&](local_index j, T value) { put(p.lower, below++, j, value); },
          [&](local_index j, T value) { put(p.upper, --above, j, value); }, [](T) {});
    }
    return p;
  }

  /// An addition of up to a third is not needed for convergence, and would only damp.
  static T l1_inverse(T diagonal, real_t<T> addition) {
    if (diagonal == T{}) return T{};
    const real_t<T> size = std::abs(diagonal);
    return T{1} / (3 * addition <= size ? diagonal : diagonal * (1 + addition / size));
  }

  buffer<T> inverse_;
  std::vector<std::vector<part>> stages_;
};

}  // namespace sparloom::detail
