#pragma once

#include <optional>
#include <span>
#include <utility>

#include <sparloom/matrix/detail/assembly/place.hpp>
#include <sparloom/matrix/detail/spmv/engine.hpp>

namespace sparloom::detail {

/// A copy of the pattern of the caller's arrays, by which new values find their places.
template <Scalar T, class Index>
class kept_pattern {
 public:
  /// Local. `direct` says that the arrays went into the storage as they were.
  kept_pattern(const csr_arrays<T, entry_index, Index>& a, const engine<T>& stored, placement where,
               bool direct)
      : offsets_(a.offsets.begin(), a.offsets.end()),
        columns_(a.columns.begin(), a.columns.end()),
        arrays_{a.cols, offsets_, columns_, a.values, a.owned_cols, a.index_base},
        rows_{stored.rows().owners, stored.rows().rank},
        where_(std::move(where)) {
    if (direct) split_.emplace(arrays_, rows_, stored.cols().owners, stored.team().threads());
  }

  kept_pattern(const kept_pattern&) = delete;
  kept_pattern& operator=(const kept_pattern&) = delete;

  /// Collective. Unsorted rows are sorted again, and entries that other ranks hold are sent again.
  void refill(engine<T>& stored, std::span<const T> values) {
    const any_team& team = stored.team();
    if (values.size() != columns_.size()) {
      fail("there are ", values.size(), " new values on rank ", team.rank(),
           ", but the matrix was built from ", columns_.size());
    }
    arrays_.values = values;
    if (split_ && all_finite(values, team.threads())) {
      split_->take_values(arrays_, team.threads());
      return stored.refill(*split_);
    }
    const local_matrix<T> a =
        placed(team, localised(arrays_, rows_, stored.cols().owners, team.threads()), where_);
    stored.refill({a, team.threads()});
  }

 private:
  buffer<entry_index> offsets_;
  buffer<Index> columns_;
  csr_arrays<T, entry_index, Index> arrays_;
  index_map rows_;
  placement where_;
  std::optional<diag_offd<T>> split_;
};

}  // namespace sparloom::detail
