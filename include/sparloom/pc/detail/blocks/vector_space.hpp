#pragma once

// The vector operations that preconditioners made of other preconditioners need.

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/comm/collectively.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/setup/product.hpp>
#include <sparloom/solve/detail/composed.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom::detail {

/// Vectors with the owners of a matrix's rows. Functions are local unless they say so.
template <Scalar T>
class vector_space {
 public:
  explicit vector_space(const setup_matrix<T>& a)
      : team_(a.team()), size_(a.local_rows()), first_(a.row_owners().begin(team_.rank())) {}

  /// The vector of `entry(i)`.
  template <class Entry>
  [[nodiscard]] buffer<T> of(const Entry& entry) const {
    buffer<T> v(size_);
    parallel_for(size_, team_.threads(), [&](local_index i) { v[i] = static_cast<T>(entry(i)); });
    return v;
  }

  /// Entry i of a vector in [−½, ½) that is the same at any rank count.
  [[nodiscard]] real_t<T> random(local_index i) const {
    return static_cast<real_t<T>>(uniform(first_ + i) - 0.5);
  }

  /// That vector.
  [[nodiscard]] buffer<T> random() const {
    return of([&](local_index i) { return random(i); });
  }

  /// v = diag(d) v
  void scale(std::span<const T> d, std::span<T> v) const {
    parallel_for(size_, team_.threads(), [&](local_index i) { v[i] = times(d[i], v[i]); });
  }

  /// Collective. Σᵢ term(i) over all ranks, in double precision.
  template <class Term>
  [[nodiscard]] auto sum(const Term& term) const {
    using value = decltype(term(0));
    std::conditional_t<std::is_arithmetic_v<value>, double, std::complex<double>> mine{};
    for (local_index i = 0; i < size_; ++i) mine += term(i);
    if constexpr (std::is_arithmetic_v<value>) {
      return sum_over_ranks(team_, mine);
    } else {
      return std::complex{sum_over_ranks(team_, mine.real()), sum_over_ranks(team_, mine.imag())};
    }
  }

  /// Collective. uᴴv.
  [[nodiscard]] auto dot(std::span<const T> u, std::span<const T> v) const {
    using wide = wide_t<T>;
    return sum([&](local_index i) { return conjugate(wide(u[i])) * wide(v[i]); });
  }

 private:
  any_team team_;
  local_index size_;
  global_index first_;
};

/// Local. 1 / aᵢᵢ, or 0 where that is zero.
template <Scalar T>
buffer<T> inverse_diagonal(const setup_matrix<T>& a) {
  return vector_space(a).of(
      [d = a.diagonal()](local_index i) { return d[i] == T{} ? T{} : T{1} / d[i]; });
}

/// Local. |D|^(−½) times the random vector.
template <Scalar T>
buffer<T> rough_vector(const setup_matrix<T>& a) {
  const vector_space<T> space(a);
  return space.of([&, inverse = inverse_diagonal(a)](local_index i) {
    return std::sqrt(std::abs(inverse[i])) * space.random(i);
  });
}

/// Collective. A as an operator, for a few products.
template <Scalar T>
any_operator<T> product_by(const setup_matrix<T>& a) {
  return operator_by<T>(a.team(), a.local_rows(), a.local_cols(), {},
                        [a, multiply = std::make_shared<setup_product<T>>(a)](const T* x, T* y) {
                          (*multiply)(x, y);
                        });
}

/// Collective. M x, for setup code.
template <Scalar T>
buffer<T> applied(const any_operator<T>& m, const buffer<T>& x) {
  buffer<T> y(m.local_rows());
  m.apply(x, y);
  return y;
}

/// Collective. What `how` builds, where no operator stands for the identity.
template <Scalar T>
any_operator<T> built(const factory<T>& how, const setup_matrix<T>& a,
                      const setup_context<T>& context = {}) {
  any_operator<T> made = how.build(a, context);
  return made ? made : any_operator<T>(a.team(), a.local_rows(), identity{});
}

/// Local. Refuses `count` items where each of the rank's rows needs one.
template <Scalar T>
void check_one_for_each_row(const setup_matrix<T>& a, entry_index count, std::string_view what) {
  if (count == a.local_rows()) return;
  const int rank = a.team().rank();
  const global_index row =
      a.row_owners().begin(rank) + std::min<entry_index>(count, a.local_rows());
  fail("rank ", rank, " gives ", count, " ", what, " for its ", a.local_rows(), " rows, so ",
       count < a.local_rows() ? "they end" : "they go on", " at row ", row, " (counted from 0)");
}

/// Some of a rank's rows, by sorted local number.
class row_subset {
 public:
  /// The rows i below `size` for which `has(i)`.
  template <class Predicate>
  row_subset(local_index size, int threads, const Predicate& has) : threads_(threads) {
    for (local_index i = 0; i < size; ++i) {
      if (has(i)) rows_.push_back(i);
    }
  }

  [[nodiscard]] std::span<const local_index> rows() const { return rows_; }

  template <Scalar T>
  void gather(const T* whole, T* part) const {
    parallel_for(std::ssize(rows_), threads_, [&](entry_index k) { part[k] = whole[rows_[k]]; });
  }

  template <Scalar T>
  void scatter(const T* part, T* whole) const {
    parallel_for(std::ssize(rows_), threads_, [&](entry_index k) { whole[rows_[k]] = part[k]; });
  }

  /// The operator that picks these rows of a vector of `size` entries; or its adjoint.
  template <Scalar T>
  [[nodiscard]] any_operator<T> selection(const any_team& team, local_index size,
                                          bool adjoint = false) const {
    const auto count = static_cast<local_index>(rows_.size());
    const auto move = [=, *this](const T* x, T* y) {
      if (!adjoint) return gather(x, y);
      std::fill_n(y, size, T{});
      scatter(x, y);
    };
    return operator_by<T>(team, adjoint ? size : count, adjoint ? count : size, {}, move,
                          [=, *this] { return selection<T>(team, size, !adjoint); });
  }

  /// These rows of a table with `width` columns.
  template <class V>
  [[nodiscard]] std::vector<V> of(const std::vector<V>& whole, std::size_t width = 1) const {
    std::vector<V> part;
    if (whole.empty()) return part;
    for (const local_index i : rows_) {
      part.insert(part.end(), whole.begin() + i * width, whole.begin() + (i + 1) * width);
    }
    return part;
  }

 private:
  std::vector<local_index> rows_;
  int threads_;
};

/// Collective. A + factor · diag(d), for a square A.
template <Scalar T>
setup_matrix<T> plus_diagonal(const setup_matrix<T>& a, const buffer<T>& d, real_t<T> factor = 1) {
  csr_rows<T> rows{.cols = a.rows(), .values = {d.begin(), d.end()}};
  for (local_index i = 0; i < a.local_rows(); ++i) {
    rows.columns.push_back(a.row_owners().begin(a.team().rank()) + i);
    rows.offsets.push_back(i + 1);
  }
  return a.plus(a.with_rows(rows), factor);
}

}  // namespace sparloom::detail
