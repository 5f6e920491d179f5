#pragma once

// Checking a split's fields, putting them in order, and handing the context on to a block.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/field_split/saddle_point.hpp>

namespace sparloom::detail {

struct split_field {
  int number;
  global_index rows;
  bool constraint;  ///< most of its diagonal is zero or has the other sign
};

/// Collective. `context`, checked, and with the fields of the saddle point if it gives none.
template <Scalar T>
setup_context<T> with_fields(const setup_matrix<T>& a, setup_context<T> context) {
  if (!on_any_rank(a.team(), !context.fields.empty())) {
    std::optional<std::vector<int>> found = saddle_point_fields(a);
    if (!found) {
      fail(
          "a field split needs each row's field: none are given, and the matrix is not a saddle "
          "point with a zero or opposite diagonal in its constraints");
    }
    context.fields = std::move(*found);
  }
  check_one_for_each_row(a, std::ssize(context.fields), "fields");
  for (local_index i = 0; i < a.local_rows(); ++i) {
    constexpr int most = pc::field_split<T>::most_fields;
    if (context.fields[i] >= 0 && context.fields[i] < most) continue;
    fail("the field of row ", a.global_column(i), " (counted from 0) is ", context.fields[i],
         ", outside 0 to ", most - 1);
  }
  if (!context.nodes.empty()) check_one_for_each_row(a, std::ssize(context.nodes), "nodes");
  if (const dense_rows<double>& modes = context.near_nullspace; !modes.values.empty()) {
    check_one_for_each_row(a, whole_rows_in(std::ssize(modes.values), modes.cols, a.team().rank()),
                           "rows of near-nullspace vectors");
  }
  return context;
}

/// Collective. The fields that have rows: the ordinary ones by number, and then the constraints,
/// from the largest to the smallest.
template <Scalar T>
std::vector<split_field> fields_in_order(const setup_matrix<T>& a,
                                         const std::vector<int>& numbers) {
  constexpr int most = pc::field_split<T>::most_fields;
  const std::vector<int> marks = constraint_rows(a);
  std::array<std::int64_t, std::size_t{2} * most> counts{};  // of rows, and then of marked rows
  for (local_index i = 0; i < a.local_rows(); ++i) {
    ++counts[numbers[i]];
    counts[most + numbers[i]] += marks[i];
  }
  sum_each(a.team(), counts);
  const auto key = [](const split_field& f) {
    return std::pair(f.constraint, f.constraint ? -f.rows : 0);
  };
  std::vector<split_field> fields;
  for (int f = 0; f < most; ++f) {
    const split_field next{f, counts[f], 2 * counts[most + f] > counts[f]};
    if (next.rows > 0) fields.insert(std::ranges::upper_bound(fields, key(next), {}, key), next);
  }
  if (fields.size() < 2) fail("a field split needs at least two fields, not ", fields.size());
  return fields;
}

/// Collective.
template <Scalar T>
void check_blocks(const any_team& team, const std::vector<factory<T>>& blocks,
                  std::span<const split_field> fields) {
  std::uint64_t given = 0;
  for (int f = 0; f < std::ssize(blocks); ++f) {
    if (!blocks[f]) continue;
    if (std::ranges::count(fields, f, &split_field::number) == 0) {
      fail("there is a preconditioner for field ", f, ", which has no rows");
    }
    given |= std::uint64_t{1} << static_cast<unsigned>(f);
  }
  if (!same_on_all_ranks(team, given)) {
    fail("the ranks disagree on which fields are given a preconditioner");
  }
}

/// Local. `c` is the block of `last`.
template <Scalar T>
void check_schur(const setup_matrix<T>& c, const std::optional<csr_rows<T>>& given,
                 const split_field& last) {
  check_one_for_each_row(c, given ? given->size() : 0,
                         text("rows of a Schur approximation in field ", last.number));
  if (given && given->cols != c.cols()) {
    fail("the Schur approximation has ", given->cols, " columns, but field ", last.number, " has ",
         c.cols(), " rows");
  }
}

/// Local. The context of the rows in `part`. Coordinates, modes and the gradient describe the
/// primal unknowns together, so a block gets them only if it is `primal`.
template <Scalar T>
setup_context<T> restricted(const setup_context<T>& whole, const row_subset& part, bool primal) {
  if (!primal) return {.fields = part.of(whole.fields)};
  const dense_rows<double>& modes = whole.near_nullspace;
  return {whole.coordinates,
          {modes.cols, part.of(modes.values, modes.cols)},
          part.of(whole.fields),
          part.of(whole.nodes),
          whole.gradient};
}

/// Local. Numbers `fields` from 0, as the components of one block. One field has no components.
inline void as_components(std::vector<int>& numbers, std::span<const split_field> fields) {
  if (fields.size() == 1) numbers.clear();
  for (int& f : numbers) {
    f = static_cast<int>(std::ranges::find(fields, f, &split_field::number) - fields.begin());
  }
}

}  // namespace sparloom::detail
