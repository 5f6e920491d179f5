#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include <sparloom/core/operator.hpp>
#include <sparloom/matrix/redistribute.hpp>

namespace sparloom {

/// A renumbering of the unknowns. Solve with `permute(rows)` and `to_new(b)`, and `to_user(x)` is
/// the answer in the user's numbering, on the ranks that gave the rows. Each rank keeps only the
/// numbers of its own entries. Nothing is borrowed.
class reordering {
 public:
  /// This rank's entry k becomes entry `new_numbers[k]`, and `owners` own the new numbering; by
  /// default each rank keeps its count.
  ///
  /// Collective. Throws `error` unless the ranks together give each number from 0 on once.
  reordering(const any_team& team, std::span<const global_index> new_numbers,
             const std::optional<ownership>& owners = {})
      : team_(team),
        owners_(ownership::from_counts(team, std::ssize(new_numbers))),
        user_owners_(detail::agree(team, [&] { return owners_; })) {
    detail::agree(team, [&] {
      detail::require_same(team, owners.has_value(), "whether the new owners are given");
      if (owners) owners_ = *owners;
      detail::require_shared(team, owners_, "the new numbering");
      new_numbers_.assign(new_numbers.begin(), new_numbers.end());
      check_range();
      pair_places();
    });
  }

  /// Who owns the entries in the new numbering. Local; borrowed from the reordering.
  [[nodiscard]] const ownership& owners() const { return owners_; }

  /// This rank's rows of P A Pᵀ, with sorted columns, given its rows of A.
  ///
  /// Collective. Throws `error` for rows that `matrix` would refuse, a matrix that is not square,
  /// or a rank whose rows are not as many as the numbers that it gave.
  template <Scalar T>
  [[nodiscard]] csr_rows<T> permute(const csr_rows<T>& rows) const;

  /// This rank's part of a vector in the new numbering, given its part in the user's. Each entry
  /// is `width` consecutive values. Collective; throws `error` for a wrong length.
  template <Entries R, class V = std::ranges::range_value_t<R>>
  [[nodiscard]] std::vector<V> to_new(const R& entries, int width = 1) const {
    return carried<V>(entries, width, user_places_, new_places_);
  }

  /// The inverse of `to_new`. Collective; throws `error` for a wrong length.
  template <Entries R, class V = std::ranges::range_value_t<R>>
  [[nodiscard]] std::vector<V> to_user(const R& entries, int width = 1) const {
    return carried<V>(entries, width, new_places_, user_places_);
  }

 private:
  using places = detail::rank_buffers<local_index>;

  void check_range() const {
    if (owners_.size() != user_owners_.size()) {
      detail::fail("the new ownership is for ", owners_.size(), " entries, but there are ",
                   user_owners_.size(), " new numbers");
    }
    for (global_index i = user_owners_.begin(team_.rank()); const auto number : new_numbers_) {
      if (number < 0 || number >= owners_.size()) {
        detail::fail("entry ", i, " has the new number ", number, ", outside 0 to ",
                     owners_.size() - 1);
      }
      ++i;
    }
  }

  void pair_places() {
    std::vector<local_index> mine(new_numbers_.size());
    std::iota(mine.begin(), mine.end(), 0);
    user_places_ = detail::grouped_by_rank<local_index>(
        team_, mine, [&](local_index k) { return owners_.owner(new_numbers_[k]); });
    std::ranges::transform(user_places_.items, mine.begin(), [&](local_index k) {
      const global_index number = new_numbers_[k];
      return static_cast<local_index>(number - owners_.begin(owners_.owner(number)));
    });
    new_places_ = detail::sparse_all_to_all<local_index>(team_, mine, user_places_.offsets);

    std::vector<bool> taken(owners_.count(team_.rank()));
    for (const local_index k : new_places_.items) {
      if (taken[k]) {
        detail::fail("the new number ", owners_.begin(team_.rank()) + k, " is given twice");
      }
      taken[k] = true;
    }
  }

  template <class V>
  [[nodiscard]] std::vector<V> carried(std::span<const V> values, int width, const places& from,
                                       const places& to) const {
    return detail::agree(team_, [&] {
      detail::check_width(team_, width, "the width");
      const std::size_t w = width;
      detail::check_length(values.size(), from.items.size() * w, "the vector", team_.rank());
      detail::rank_buffers<V> moving{from.offsets, detail::buffer<V>(values.size())};
      for (std::int64_t& offset : moving.offsets) offset *= width;
      for (std::size_t k = 0; k < from.items.size(); ++k) {
        std::copy_n(&values[from.items[k] * w], w, &moving.items[k * w]);
      }
      moving = detail::sparse_all_to_all(team_, moving);
      std::vector<V> result(moving.items.size());
      for (std::size_t k = 0; k < to.items.size(); ++k) {
        std::copy_n(&moving.items[k * w], w, &result[to.items[k] * w]);
      }
      return result;
    });
  }

  any_team team_;
  ownership owners_;
  ownership user_owners_;
  std::vector<global_index> new_numbers_;
  places user_places_;  // this rank's entries in the user's numbering, by their new owner
  places new_places_;   // its entries in the new numbering, by their old owner, in matching order
};

}  // namespace sparloom
