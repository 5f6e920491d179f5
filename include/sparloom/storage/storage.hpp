#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom {

/// Consecutive rows within a window of columns, borrowed for the duration of one call.
template <Scalar T>
struct row_view {
  std::span<const entry_index> begin;  ///< row i has the entries from `begin[i]` up to `end[i]`
  std::span<const entry_index> end;
  const local_index* indices;
  const T* values;
  local_index first_column;  ///< what `indices` holds for the window's column 0
  local_index cols;
  local_index first_row = 0;  ///< the window's column in which row 0 meets the diagonal, if it does

  [[nodiscard]] local_index rows() const { return static_cast<local_index>(begin.size()); }

  /// The column of entry `k` within the window. Each row is sorted by column.
  [[nodiscard]] local_index column(entry_index k) const { return indices[k] - first_column; }

  /// Only `count` rows, from `first` on.
  [[nodiscard]] row_view subrows(local_index first, local_index count) const {
    return {begin.subspan(first, count),
            end.subspan(first, count),
            indices,
            values,
            first_column,
            cols,
            first_row + first};
  }

  /// The entries in rows `from` up to `to`.
  [[nodiscard]] entry_index count(local_index from, local_index to) const {
    entry_index total = 0;
    for (local_index i = from; i < to; ++i) total += end[i] - begin[i];
    return total;
  }
};

namespace detail {

/// `epilogue::finish` for N scalars or vectors in a row, which share its tests.
template <class Epilogue, class V, std::size_t N, Scalar T>
[[gnu::always_inline]] inline void finish_each(const Epilogue& then, std::span<V, N> sums, T* y,
                                               entry_index i) {
  constexpr std::size_t lanes = sizeof(V) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  V* const sum = sums.data();
  const auto with = [&](const T* operand, const auto& apply) __attribute__((always_inline)) {
    if (operand == nullptr) return;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < N; ++k) {
      V term;
      load(term, operand + i + k * lanes);
      apply(sum[k], term);
    }
  };
  with(
      then.b, [](V & s, const V& b) __attribute__((always_inline)) { s -= b; });
  with(
      then.d, [](V & s, const V& d) __attribute__((always_inline)) {
        if constexpr (is_complex<T>) {
          s = times(s, d);
        } else {
          s *= d;
        }
      });
#pragma GCC unroll 16
  for (std::size_t k = 0; k < N; ++k) sum[k] *= then.omega;
  with(
      then.u, [&](V & s, const V& u) __attribute__((always_inline)) { s += then.beta * u; });
  with(
      then.v, [&](V & s, const V& v) __attribute__((always_inline)) { s += then.gamma * v; });
#pragma GCC unroll 16
  for (std::size_t k = 0; k < N; ++k) store(y + i + k * lanes, sum[k]);
}

}  // namespace detail

/// What becomes of a product before it is stored:
///
///     y = omega · d ∘ (A x − b) + beta · u + gamma · v
///
/// A null vector drops out. Residuals, corrections and smoother steps all have this form, so each
/// is one pass over memory. `y` may be any of the vectors here, but not x.
template <Scalar T>
struct epilogue {
  real_t<T> omega = 1;
  const T* d = nullptr;
  const T* b = nullptr;
  real_t<T> beta = 1;
  const T* u = nullptr;
  real_t<T> gamma = 1;
  const T* v = nullptr;

  /// Stores the rows from `i` on, given `sum` = A x there: one scalar, or a vector of them.
  template <class V>
  requires(sizeof(V) % sizeof(T) == 0)
      [[gnu::always_inline]] void finish(V& sum, T* y, entry_index i) const {
    detail::finish_each(*this, std::span<V, 1>(&sum, 1), y, i);
  }

  /// The same for the rows from `row` on.
  [[nodiscard]] epilogue from(entry_index row) const {
    const auto shifted = [row](const T* p) { return p != nullptr ? p + row : nullptr; };
    return {omega, shifted(d), shifted(b), beta, shifted(u), gamma, shifted(v)};
  }

  /// The one that adds a further share of A x to a `y` that this one has stored.
  [[nodiscard]] epilogue continued(const T* y) const { return {.omega = omega, .d = d, .u = y}; }
};

/// One thread's block of rows. `multiply` stores `then` of A x in y. `visit` calls
/// `f(row, column, value)` for every entry, with sorted columns within any one row.
template <class P, class T>
concept StoredRows = std::move_constructible<P> &&
    requires(P& part, const T* x, T* y, const epilogue<T>& then,
             void (*f)(local_index, local_index, T)) {
  part.multiply(x, y, then);
  part.visit(f);
};

/// Decides how a rank holds its entries. `store` is local, copies what it needs, and runs on the
/// thread that will multiply, so a storage has no threads of its own.
template <class S, class T>
concept Storage = Scalar<T> && requires(const S& s, const row_view<T>& rows) {
  { s.store(rows) } -> StoredRows<T>;
};

namespace detail {

/// Marks a constructor that takes an earlier object's layout, and new values on its pattern.
struct same_layout {};

/// Any `StoredRows`, or none, at one virtual call per block.
template <Scalar T>
class any_stored_rows {
 public:
  using visitor = std::function<void(local_index, local_index, T)>;

  /// Row i's next entry is written at `next[i]`.
  struct sink {
    entry_index* next;
    local_index* columns;
    T* values;
    local_index first_column;
  };

  any_stored_rows() = default;

  template <class Part>
  requires(!std::same_as<Part, any_stored_rows> &&
           StoredRows<Part, T>) explicit any_stored_rows(Part part)
      : held_(std::make_unique<model<Part>>(std::move(part))) {}

  explicit operator bool() const { return held_ != nullptr; }

  void multiply(const T* x, T* y, const epilogue<T>& then) { held_->multiply(x, y, then); }
  void visit(const visitor& f) const { held_->visit(f); }

  /// The same layout with the values of `a`, or none if what is held has no constructor for that.
  [[nodiscard]] any_stored_rows refilled(const row_view<T>& a) const { return held_->refilled(a); }

  /// Whether what is held has a member `narrowed`, and that: `factor` times it in single precision.
  [[nodiscard]] bool narrows() const { return held_->narrows; }
  [[nodiscard]] any_stored_rows<single_t<T>> narrowed(real_t<T> factor) const {
    return held_->narrowed(factor);
  }

  /// What is held, which must be a `Part`.
  template <class Part>
  [[nodiscard]] Part& get() {
    return static_cast<model<Part>&>(*held_).part;
  }

  /// `visit` into arrays, without a call per entry.
  void copy_to(const sink& out) const { held_->copy_to(out); }

 private:
  struct interface {
    virtual ~interface() = default;
    virtual void multiply(const T* x, T* y, const epilogue<T>& then) = 0;
    virtual void visit(const visitor& f) = 0;
    virtual void copy_to(sink out) = 0;
    virtual any_stored_rows refilled(const row_view<T>& a) = 0;
    virtual any_stored_rows<single_t<T>> narrowed(real_t<T> factor) = 0;
    bool narrows = false;
  };

  template <class Part>
  struct model final : interface {
    static constexpr bool can_narrow = requires(const Part& p) { p.narrowed(1); };
    explicit model(Part stored) : part(std::move(stored)) { this->narrows = can_narrow; }
    void multiply(const T* x, T* y, const epilogue<T>& then) override { part.multiply(x, y, then); }
    void visit(const visitor& f) override { part.visit(f); }
    void copy_to(sink out) override {
      part.visit([out](local_index row, local_index column, T value) {
        const entry_index k = out.next[row]++;
        out.columns[k] = out.first_column + column;
        out.values[k] = value;
      });
    }
    any_stored_rows refilled([[maybe_unused]] const row_view<T>& a) override {
      if constexpr (std::constructible_from<Part, same_layout, const Part&, const row_view<T>&>) {
        return any_stored_rows(Part(same_layout{}, part, a));
      }
      return {};
    }
    any_stored_rows<single_t<T>> narrowed([[maybe_unused]] real_t<T> factor) override {
      if constexpr (can_narrow) return any_stored_rows<single_t<T>>(part.narrowed(factor));
      return {};
    }
    Part part;
  };

  std::unique_ptr<interface> held_;
};

}  // namespace detail
}  // namespace sparloom
