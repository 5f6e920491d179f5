#pragma once

#include <array>

#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

/// The steps of CG for A y = r, by a preconditioner that has its own copy of A, and multiplies by
/// it on the way. They are collective and free of allocation, and return this rank's share of sums.
template <Scalar T>
class fused_steps {
 public:
  /// Roughly ⟨r, D⁻¹r⟩, ‖r‖², and the square of the rounding in A y.
  using sizes = std::array<double, 3>;

  fused_steps() = default;
  fused_steps(const fused_steps&) = delete;
  fused_steps& operator=(const fused_steps&) = delete;
  virtual ~fused_steps() = default;

  /// Sets y = 0, takes the residual, and keeps the direction p.
  virtual sizes start(const T* r, double norm) = 0;
  /// z = M⁻¹r. Returns ⟨r, z⟩.
  virtual double precondition() = 0;
  /// p = z + β p. Returns ⟨p, A p⟩.
  virtual double direct(double beta) = 0;
  /// y += α p, and r −= α A p.
  virtual sizes step(double alpha) = 0;
  /// x += factor · y, and then y = 0 unless it is `kept`.
  virtual void add_to(double factor, T* x, bool kept) = 0;
  /// Local. Whether `add_to` is too, as a monitor needs it to be.
  [[nodiscard]] virtual bool adds_locally() const = 0;
};

}  // namespace sparloom::detail
