#pragma once

// A sparse accumulator for the eight rows of a slice at once. In each lane, a term goes into the
// first slot that has its column or is empty. Rows of P and of L P have few columns, so scanning
// them all is quicker than looking one up.

#include <array>
#include <span>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/storage/detail/sliced/terms.hpp>

namespace sparloom::detail {

template <std::floating_point F>
class slot_sums {
 public:
  /// With room for so many slots, which no `add` may outgrow.
  void reserve(entry_index slots) {
    if (slots > std::ssize(slots_)) slots_.resize(2 * slots);
  }

  [[nodiscard]] local_index size() const { return static_cast<local_index>(size_); }
  [[gnu::always_inline]] term_lanes<F>& operator[](local_index k) { return slots_[k]; }

  [[nodiscard]] std::span<const term_lanes<F>> first(local_index count) const {
    return std::span(slots_).first(count);
  }

  /// Drops slots, or adds empty ones.
  [[gnu::always_inline]] void resize(local_index size) {
    for (entry_index k = size_; k < size; ++k) slots_[k].set(integers::all(-1), lanes<F>{});
    size_ = size;
  }

  [[gnu::always_inline]] void assign(const slot_sums& other) {
    size_ = other.size_;
    for (entry_index k = 0; k < size_; ++k)
      slots_[k].set(other.slots_[k].column, other.slots_[k].value);
  }

  template <std::size_t N>
  [[gnu::always_inline]] void add(const std::array<term_lanes<F>, N>& terms) {
    std::array<integers, N> homeless;  // each term's column, until it has a slot
#pragma GCC unroll 4
    for (std::size_t n = 0; n < N; ++n) homeless[n].v = terms[n].column.v;
    const auto into = [&](term_lanes<F> & slot, const integers& columns, const lanes<F>& values)
        __attribute__((always_inline)) {
      integers column{columns.v};
      lanes<F> value{values.v};
#pragma GCC unroll 4
      for (std::size_t n = 0; n < N; ++n) {
        column = select(column, homeless[n], column);
        const integers hit = column.equals(terms[n].column);
        value += where(hit, terms[n].value);
        homeless[n] = homeless[n] | hit;
      }
      slot.set(column, value);
    };
    term_lanes<F>* const slots = slots_.data();
    entry_index k = 0;
    for (const entry_index used = size_; k < used; ++k)
      into(slots[k], {slots[k].column.v}, {slots[k].value.v});
    for (;; ++k) {
      integers left = homeless[0];
#pragma GCC unroll 4
      for (const integers& column : homeless) left = left & column;
      if (!any(~left)) break;
      into(slots[k], integers::all(-1), lanes<F>{});
    }
    size_ = k;
  }

  /// One step of a selection sort: the largest of the slots from `k` on comes to `k`. Stencils have
  /// ties, which rounding must not decide.
  [[gnu::always_inline]] void raise(local_index k) {
    term_lanes<F>* const slots = slots_.data();
    term_lanes<F> best{{slots[k].column.v}, {slots[k].value.v}};
    for (entry_index j = k + 1, used = size_; j < used; ++j) {
      const term_lanes<F> other{{slots[j].column.v}, {slots[j].value.v}};
      const integers more = abs(other.value) * 0.999F > abs(best.value);
      slots[j].set(select(more, best.column, other.column), select(more, best.value, other.value));
      best.set(select(more, other.column, best.column), select(more, other.value, best.value));
    }
    slots[k].set(best.column, best.value);
  }

 private:
  buffer<term_lanes<F>> slots_;
  entry_index size_ = 0;
};

}  // namespace sparloom::detail
