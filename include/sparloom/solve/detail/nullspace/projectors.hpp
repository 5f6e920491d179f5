#pragma once

// The two forms in which a nullspace is stored.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/index_set.hpp>
#include <sparloom/core/operator.hpp>
#include <sparloom/solve/any_nullspace.hpp>
#include <sparloom/solve/detail/vector/basis.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

/// Orthonormal vectors.
template <Scalar T>
class basis_projector final : public projector<T> {
 public:
  /// Collective. Vectors that depend on those before them are dropped.
  basis_projector(any_team team, const std::vector<std::vector<T>>& given)
      : team_(std::move(team)),
        kernels_(given.empty() ? 0 : std::ssize(given[0]), team_.threads()),
        parts_(2 * given.size()) {
    require_same(team_, std::ssize(given), "the number of nullspace vectors");
    kernels_.sums.reserve(parts_.size());
    for (std::size_t k = 0; k < given.size(); ++k) {
      this->local_rows = std::ssize(given[0]);
      const std::string name = text("nullspace vector ", k);
      check_length(given[k].size(), given[0].size(), name, team_.rank());
      if (!std::ranges::all_of(given[k], is_finite<T>))
        fail(name, " is not finite on rank ", team_.rank());
      append(given[k]);
    }
    this->dimension = std::ssize(vectors_);
  }

  double remove_from(T* v) override {
    const basis_view<T> basis{vectors_, kernels_.sums};
    const std::span<double> parts = std::span(parts_).first(basis.parts());
    basis.overlaps(v, parts);
    team_.reduce(parts, reduction::sum);
    basis.subtract(parts, v);
    return std::inner_product(parts.begin(), parts.end(), parts.begin(), 0.0);
  }

 private:
  void append(const std::vector<T>& given) {
    using real = real_t<T>;
    buffer<T> copy(given.size());
    T* const v = copy.data();
    kernels_.scale(normaliser<real>(max_all(team_, kernels_.loops.largest(given.data()))),
                   given.data(), v);
    const double before = sum_all(team_, kernels_.dot(v, v));
    remove_from(v);
    remove_from(v);
    const double after = sum_all(team_, kernels_.dot(v, v));
    if (after <= std::numeric_limits<real>::epsilon() * before) return;
    kernels_.scale(static_cast<real>(1 / std::sqrt(after)), v, v);
    vectors_.push_back(std::move(copy));
  }

  any_team team_;
  vector_kernels<T> kernels_;
  std::vector<double> parts_;
  std::vector<buffer<T>> vectors_;
};

/// One constant vector for each set of rows. Only the sets that span ranks enter the reduction.
template <Scalar T>
class constants_projector final : public projector<T> {
 public:
  /// Collective. Rows with equal labels form a set, and those with a negative one are in none.
  constants_projector(any_team team, std::span<const global_index> labels)
      : team_(std::move(team)), sums_(std::ssize(labels), team_.threads()), slots_(labels.size()) {
    index_set mine;
    for (const global_index label : labels) {
      if (label >= 0) mine.insert(label);
    }
    mine.number_from(0);
    const std::vector<global_index> shared = shared_labels(mine.members());
    shared_ = shared.size();

    // Slot 0 is for the rows in no set. The shared sets follow, and then this rank's own.
    std::vector<local_index> slot_of;
    auto next = narrow<local_index>(1 + shared_, "the number of components that span ranks");
    for (const global_index label : mine.members()) {
      const auto place = std::ranges::lower_bound(shared, label);
      const bool spans = place != shared.end() && *place == label;
      slot_of.push_back(spans ? static_cast<local_index>(1 + (place - shared.begin())) : next++);
    }
    sizes_.resize(next);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      slots_[i] = labels[i] < 0 ? 0 : slot_of[mine.number(labels[i])];
      ++sizes_[slots_[i]];
    }
    totals_.resize(parts * sizes_.size());
    sums_.reserve(totals_.size());
    this->local_rows = std::ssize(labels);
    this->dimension = std::ssize(shared) + sum_all(team_, next - 1 - std::ssize(shared));
    team_.reduce(std::span(sizes_).subspan(1, shared_), reduction::sum);
  }

  double remove_from(T* v) override {
    add_up(v);
    // The slot of the rows in no set carries the squares of the sets that need no reduction.
    std::fill_n(totals_.begin(), parts, 0);
    totals_[0] = to_means(1 + shared_, sizes_.size());
    team_.reduce(std::span(totals_).first(parts * (1 + shared_)), reduction::sum);
    const double square = std::exchange(totals_[0], 0) + to_means(1, 1 + shared_);
    parallel_for(std::ssize(slots_), team_.threads(), [&](entry_index i) {
      const double* mean = &totals_[parts * slots_[i]];
      v[i] -= from_parts<T>(mean[0], mean[parts - 1]);
    });
    return square;
  }

 private:
  static constexpr std::size_t parts = is_complex<T> ? 2 : 1;

  /// Collective. The rising labels that more than one rank has.
  [[nodiscard]] std::vector<global_index> shared_labels(std::span<const global_index> mine) const {
    const auto counter = [&](global_index label) { return label % team_.size(); };
    buffer<global_index> seen =
        sparse_all_to_all(team_, grouped_by_rank(team_, mine, counter)).items;
    std::ranges::sort(seen);
    std::vector<global_index> repeated;
    for (std::size_t k = 1; k < seen.size(); ++k) {
      if (seen[k] == seen[k - 1] && (repeated.empty() || repeated.back() != seen[k]))
        repeated.push_back(seen[k]);
    }
    repeated = gather_all<global_index>(team_, repeated);
    std::ranges::sort(repeated);
    return repeated;
  }

  void add_up(const T* v) {
    sums_.in_pieces(totals_, [&](entry_index i, entry_index end, double* totals) {
      while (i < end) {
        const local_index slot = slots_[i];
        std::complex<double> run;
        for (; i < end && slots_[i] == slot; ++i) run += v[i];
        totals[parts * slot] += run.real();
        if constexpr (is_complex<T>) totals[parts * slot + 1] += run.imag();
      }
    });
  }

  /// Turns the totals of some slots into means, and returns the squared norm of those constants.
  double to_means(std::size_t begin, std::size_t end) {
    double square = 0;
    for (std::size_t k = parts * begin; k < parts * end; ++k) {
      const double total = totals_[k];
      totals_[k] /= sizes_[k / parts];
      square += total * totals_[k];
    }
    return square;
  }

  any_team team_;
  batched_sums sums_;
  buffer<local_index> slots_;
  std::size_t shared_ = 0;
  std::vector<double> sizes_;
  std::vector<double> totals_;
};

}  // namespace sparloom::detail
