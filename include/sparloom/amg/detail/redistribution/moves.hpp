#pragma once

// Moving rows between the ranks, where the caller's numbering has scattered neighbours over them.
// Gauss-Seidel would there have much of the matrix in its halo, which each iteration reads twice.

#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/redistribution/search.hpp>
#include <sparloom/matrix/detail/setup/algebra.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>

namespace sparloom::detail {

/// A new number for each row. Its functions are collective.
struct redistribution {
  /// By equal runs of the breadth-first order, or none unless that would halve the `share` of the
  /// entries in ghost columns. It leaves about one level's for each rank.
  template <Scalar T>
  static std::shared_ptr<const redistribution> of(const setup_matrix<T>& a, double share) {
    search_across_ranks<T> search(a.team(), state_of(a).a);
    if (share * static_cast<double>(search.run()) < 2 * a.team().size()) return nullptr;
    index_map to{ownership::even(a.rows(), a.team().size()), a.team().rank()};
    buffer<local_index> place(a.local_rows());
    const global_index first = to.first();
    const local_index owned = to.owned();
    for (std::size_t k = 0; const global_index number : search.numbers) {
      const bool stays = first <= number && number < first + owned;
      place[search.order[k++]] =
          static_cast<local_index>(stays ? number - first : owned + std::ssize(to.ghosts));
      if (!stays) to.ghosts.push_back(number);
    }
    route way = halo_route(state_of(a).net, to.owners, to.ghosts);
    return std::make_shared<const redistribution>(
        redistribution{state_of(a).net, std::move(to), std::move(place), std::move(way)});
  }

  /// `a` with its rows and columns in their new places. They travel in 32 rounds, so that the
  /// messages take little memory.
  template <Scalar T>
  [[nodiscard]] setup_matrix<T> moved(const setup_matrix<T>& a) const {
    constexpr int rounds = 32;
    const local_csr<T>& in = state_of(a).a.entries;
    buffer<global_index> numbers(in.cols);
    buffer<entry_index> offsets(to.size() + entry_index{1}, 0);
    for (local_index i = 0; i < in.rows(); ++i) {
      numbers[i] = to.global(place[i]);
      offsets[place[i] + 1] = in.offsets[i + 1] - in.offsets[i];
    }
    fetch_ghosts<global_index>(net.team, state_of(a).halo(), numbers);
    add_to_owners<entry_index>(net.team, way, std::span(offsets).subspan(1));
    offsets.resize(to.owned() + entry_index{1});
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

    const index_map mine{to.owners, to.rank};
    local_matrix<T> b{mine, mine, {0, std::move(offsets)}};
    b.entries.resize_entries(b.entries.offsets.back());
    index_set ghosts;
    for (int round = 0; round < rounds; ++round) {
      const row_range some{split_point(in.rows(), rounds, round),
                           split_point(in.rows(), rounds, round + 1)};
      unpack<T>(sparse_all_to_all(net.team, packed(in, some, numbers)).items, b, ghosts);
    }
    const std::vector<global_index> as_they_came = ghosts.members();
    b.cols.adopt(ghosts);
    b.entries.cols = b.cols.size();
    for_ghost_entries(b,
                      [&](local_index& j) { j = ghosts.number(as_they_came[j - mine.owned()]); });
    normalise(b.entries, net.team.threads());
    setup_matrix<T> made = with_same_layout(a, std::move(b));
    state_of(made).analysed.asymmetry = state_of(a).analysed.asymmetry;
    return made;
  }

  network net;
  index_map to;               ///< of the new numbers; its ghosts are those of the rows that leave
  buffer<local_index> place;  ///< of each row in that
  route way;                  ///< of those ghosts

 private:
  /// Local. Each row follows an entry that has its new number.
  template <Scalar T>
  [[nodiscard]] rank_buffers<row_entry<T>> packed(const local_csr<T>& a, row_range rows,
                                                  std::span<const global_index> numbers) const {
    rank_buffers<row_entry<T>> out{std::vector<std::int64_t>(net.team.size() + 1, 0), {}};
    for (local_index i = rows.begin; i < rows.end; ++i)
      out.offsets[to.owners.owner(numbers[i]) + 1] += a.offsets[i + 1] - a.offsets[i] + 1;
    std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
    out.items.resize(out.offsets.back());
    std::vector<std::int64_t> next = out.offsets;
    for (local_index i = rows.begin; i < rows.end; ++i) {
      std::int64_t& at = next[to.owners.owner(numbers[i])];
      row_entry<T>* e = &out.items[at];
      *e++ = {numbers[i], T{}};
      a.for_row(i, [&](local_index j, T value) { *e++ = {numbers[j], value}; });
      at = e - out.items.data();
    }
    return out;
  }

  /// Local. Ghost columns are numbered as they come.
  template <Scalar T>
  static void unpack(std::span<const row_entry<T>> rows, local_matrix<T>& b, index_set& ghosts) {
    const instruction_set set = fastest_instruction_set();
    const global_index first = b.rows.first();
    const local_index owned = b.rows.owned();
    local_csr<T>& out = b.entries;
    std::vector<local_index> columns;
    for (const row_entry<T>*e = rows.data(), *const end = e + rows.size(); e < end;) {
      const entry_index* const at = &out.offsets[e++->column - first];
      const auto length = static_cast<std::size_t>(at[1] - at[0]);
      if (columns.size() < length + sorting_slack) columns.resize(length + sorting_slack);
      for (local_index* to = columns.data(); const row_entry<T>& entry : std::span(e, length)) {
        const auto j = static_cast<std::uint64_t>(entry.column - first);
        *to++ = std::cmp_less(j, owned) ? static_cast<local_index>(j)
                                        : owned + ghosts.insert(entry.column);
      }
      write_sorted<T>(
          {columns.data(), length}, [e](std::size_t k) { return e[k].value; },
          out.columns.data() + at[0], out.values.data() + at[0], set);
      e += length;
    }
  }
};

}  // namespace sparloom::detail
