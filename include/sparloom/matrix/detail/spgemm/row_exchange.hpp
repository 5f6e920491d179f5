#pragma once

// Matrix rows along the routes that vector entries take.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>

namespace sparloom::detail {

/// Rows that have come from other ranks, each for one slot of a route. A slot may have several.
template <Scalar T>
class arrived_rows {
 public:
  struct row {
    local_index slot;
    std::span<const row_entry<T>> entries;
  };

  /// The rows for `slot`, in the order in which they came.
  [[nodiscard]] std::span<const row> of(local_index slot) const { return between(slot, slot + 1); }

  /// The rows for the slots from `begin` up to `end`.
  [[nodiscard]] std::span<const row> between(local_index begin, local_index end) const {
    return {std::ranges::lower_bound(rows_, begin, {}, &row::slot),
            std::ranges::lower_bound(rows_, end, {}, &row::slot)};
  }

  /// Collective. Sends, for each slot of `from`, the sum of the rows that have come for it and of
  /// row `slot` of `a`, if there is one; and receives rows for the slots of `to`.
  void exchange(const any_team& team, const side& from, const side& to, const local_matrix<T>& a) {
    ragged_array<row_entry<T>> out{{0}, {}};
    for (const local_index slot : from.slots) {
      append_row(out.items, slot, a);
      out.offsets.push_back(std::ssize(out.items));
    }
    ragged_array<row_entry<T>> in = exchange_lists(team, from, to, out);
    for (std::size_t k = 0; k < to.slots.size(); ++k) rows_.push_back({to.slots[k], in.of(k)});
    memory_.push_back(std::move(in.items));
    std::ranges::stable_sort(rows_, {}, &row::slot);
  }

 private:
  void append_row(buffer<row_entry<T>>& out, local_index slot, const local_matrix<T>& a) const {
    const auto start = std::ssize(out);
    const std::span<const row> more = of(slot);
    const bool own = slot < a.entries.rows();
    if (own) {
      a.entries.for_row(slot, [&](local_index j, T value) {
        out.push_back({a.cols.global(j), value});
      });
    }
    for (const row& r : more) out.insert(out.end(), r.entries.begin(), r.entries.end());
    if (more.size() + (own ? 1 : 0) < 2) return;
    auto kept = start;
    sum_repeats(std::span(out).subspan(start), [&](const row_entry<T>& sum) { out[kept++] = sum; });
    out.resize(kept);
  }

  std::vector<buffer<row_entry<T>>> memory_;
  std::vector<row> rows_;  // by slot
};

/// Collective. The rows of the row-distributed `a` for the ghosts of `way`.
template <Scalar T>
arrived_rows<T> fetch_rows(const any_team& team, const route& way, const local_matrix<T>& a) {
  arrived_rows<T> arrived;
  for (const stage& s : way.stages) arrived.exchange(team, s.moves.send, s.moves.recv, a);
  return arrived;
}

/// Collective. The same for a matrix in another form: `entries(i, add)` calls `add(column, value)`
/// for those of row i, in the numbers of `cols`.
template <Scalar T, class Entries>
arrived_rows<T> fetch_rows_by(const any_team& team, const route& way, const index_map& cols,
                              const Entries& entries) {
  const std::vector<bool> is_sent = sent_by(way);
  local_matrix<T> border{cols, cols};
  local_csr<T>& sent = border.entries;
  const auto add = [&](local_index column, T value) {
    sent.columns.push_back(column);
    sent.values.push_back(value);
  };
  sent.offsets.resize(way.owned + entry_index{1});
  for (local_index i = 0; i < way.owned; ++i) {
    if (is_sent[i]) entries(i, add);
    sent.offsets[i + 1] = std::ssize(sent.values);
  }
  return fetch_rows(team, way, border);
}

/// The columns of a block, widened by those of rows that have arrived.
class merged_columns {
 public:
  template <class Rows>
  merged_columns(const index_map& before, const Rows& arrived) : cols{before.owners, before.rank} {
    ghosts_.insert(before.ghosts);
    for (const auto& row : arrived) {
      for (const auto& entry : row.entries) {
        if (!cols.owns(entry.column)) ghosts_.insert(entry.column);
      }
    }
    cols.adopt(ghosts_);
    for (const global_index j : before.ghosts) renumbered_.push_back(ghosts_.number(j));
  }

  /// Gives the wider numbering to `a`, whose columns these were.
  template <Scalar T>
  void apply_to(local_matrix<T>& a) const {
    if (cols.ghosts.size() == a.cols.ghosts.size()) return;
    a.cols = index_map(cols);  // first, so that a failure leaves `a` as it was
    for_ghost_entries(a, [&, owned = cols.owned()](local_index& j) { j = renumbered_[j - owned]; });
    a.entries.cols = cols.size();
  }

  [[nodiscard]] local_index of_global(global_index j) const { return cols.local(j, ghosts_); }

  index_map cols;

 private:
  index_set ghosts_;
  std::vector<local_index> renumbered_;
};

}  // namespace sparloom::detail
