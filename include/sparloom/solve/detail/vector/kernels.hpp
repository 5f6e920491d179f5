#pragma once

// What the Krylov methods and the composite preconditioners do to vectors. Another kind of
// processor would replace this and the storages.

#include <array>
#include <concepts>

#include <sparloom/solve/detail/vector/batched_sums.hpp>

namespace sparloom::detail {

/// A factor of a vector of T.
template <class C, class T>
concept Coefficient = std::same_as<C, T> || std::same_as<C, real_t<T>>;

/// Each function is local, and one pass over memory. Sums are this rank's share, in double.
template <Scalar T>
class vector_kernels {
 public:
  using real = real_t<T>;
  using sums3 = std::array<double, 3>;

  vector_kernels(entry_index size, int threads) : loops(size, threads), sums(size, threads) {}

  void zero(T* y) const {
    loops.for_each([=](entry_index i) { y[i] = T{}; });
  }

  void copy(const T* x, T* y) const {
    loops.for_each([=](entry_index i) { y[i] = x[i]; });
  }

  /// y = a x
  void scale(real a, const T* x, T* y) const {
    loops.for_each([=](entry_index i) { y[i] = a * x[i]; });
  }

  /// y = diag(d) x
  template <Coefficient<T> C>
  void times_diagonal(const C* d, const T* x, T* y) const {
    loops.for_each([=](entry_index i) { y[i] = product(d[i], x[i]); });
  }

  /// y = diag(d)⁺ x
  void over_diagonal(const real* d, const T* x, T* y) const {
    loops.for_each([=](entry_index i) { y[i] = d[i] == 0 ? T{} : x[i] / d[i]; });
  }

  /// y = a x + b y
  template <Coefficient<T> C>
  void axpby(C a, const T* x, C b, T* y) const {
    loops.for_each([=](entry_index i) { y[i] = product(a, x[i]) + product(b, y[i]); });
  }

  /// z = a x + b y + c z
  template <Coefficient<T> C>
  void axpbypcz(C a, const T* x, C b, const T* y, C c, T* z) const {
    loops.for_each(
        [=](entry_index i) { z[i] = product(a, x[i]) + product(b, y[i]) + product(c, z[i]); });
  }

  /// Re⟨u, v⟩
  double dot(const T* u, const T* v) { return loops.dot(u, v); }

  /// ‖a v‖²
  double square(real a, const T* v) {
    return loops.sum([=](entry_index i) { return real_product(a * v[i], a * v[i]); });
  }

  /// Re⟨p, q⟩, and the real and imaginary parts of ⟨u, v⟩.
  sums3 dot_and_inner(const T* p, const T* q, const T* u, const T* v) {
    return sums(real_terms(p, q), real_terms(u, v), imaginary_terms(u, v));
  }

  /// Re⟨r, u⟩, Re⟨w, u⟩ and ‖r‖².
  sums3 cg_products(const T* r, const T* u, const T* w) {
    return sums(real_terms(r, u), real_terms(w, u), real_terms(r, r));
  }

  /// r = s (b − a y). Returns ‖r‖², which is not finite if x is not.
  double residual(real s, const T* b, real a, const T* y, T* r, const T* x) {
    return loops.sum([=](entry_index i) {
      r[i] = s * (b[i] - a * y[i]);
      return real_product(r[i], r[i]) + real_product(T{}, x[i]);
    });
  }

  /// x += a p, and r = kept · r + b q. Returns ‖r‖².
  double step(real a, const T* p, T* x, real b, const T* q, T* r, real kept = 1) {
    return loops.sum(stepping(a, p, x, b, q, r, kept));
  }

  /// The same with complex factors. Returns ‖r‖², and the parts of ⟨u, r⟩.
  sums3 step_and_inner(T a, const T* p, T* x, T b, const T* q, T* r, const T* u) {
    return sums(stepping(a, p, x, b, q, r, 1), real_terms<T>(u, r), imaginary_terms<T>(u, r));
  }

  /// The vectors of CG with one reduction; the last four are for the pipelined form alone.
  struct fused_vectors {
    T *x, *r, *u, *w, *p, *s, *m, *n, *q, *z;
  };

  /// p = u + β p, s = w + β s, x += a p and r −= α s.
  void fused_cg_step(real a, real alpha, real beta, const fused_vectors& v) const {
    loops.for_each(fused_stepping(a, alpha, beta, v));
  }

  /// That, and q = m + β q, z = n + β z, u −= α q and w −= α z. Returns the new `cg_products`.
  sums3 pipelined_cg_step(real a, real alpha, real beta, const fused_vectors& v) {
    const auto all = [=, first = fused_stepping(a, alpha, beta, v)](entry_index i) {
      first(i);
      v.q[i] = v.m[i] + beta * v.q[i];
      v.z[i] = v.n[i] + beta * v.z[i];
      v.u[i] -= alpha * v.q[i];
      v.w[i] -= alpha * v.z[i];
      return real_product(v.r[i], v.u[i]);
    };
    return sums(all, real_terms(v.w, v.u), real_terms(v.r, v.r));
  }

  /// For a loop that has no name here.
  vector_loops loops;
  batched_sums sums;

 private:
  template <class C>
  static T product(C factor, T value) {
    if constexpr (std::same_as<C, T>) return times(factor, value);
    return factor * value;
  }

  template <class C>
  static auto stepping(C a, const T* p, T* x, C b, const T* q, T* r, real kept) {
    return [=](entry_index i) {
      x[i] += product(a, p[i]);
      r[i] = kept * r[i] + product(b, q[i]);
      return real_product(r[i], r[i]);
    };
  }

  static auto fused_stepping(real a, real alpha, real beta, const fused_vectors& v) {
    return [=](entry_index i) {
      v.p[i] = v.u[i] + beta * v.p[i];
      v.s[i] = v.w[i] + beta * v.s[i];
      v.x[i] += a * v.p[i];
      v.r[i] -= alpha * v.s[i];
    };
  }
};

}  // namespace sparloom::detail
