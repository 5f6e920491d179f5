#pragma once

#include <memory>
#include <span>
#include <stdexcept>

#include "worker/job.hpp"
#include "worker/problem.hpp"

namespace bench {

/// Every solve stops when the 2-norm of the unpreconditioned residual is this part of b's.
inline constexpr double tolerance = 1e-8;
inline constexpr int max_iterations = 10000;

/// One matrix in one library. Every call is collective. Vectors are this rank's parts, and are used
/// in place.
class library {
 public:
  using input = std::span<const double>;
  using output = std::span<double>;

  library() = default;
  library(const library&) = delete;
  library& operator=(const library&) = delete;
  virtual ~library() = default;

  /// Copies the arrays into the library's own matrix.
  virtual void assemble(const problem& a) = 0;
  virtual void multiply(input x, output y) = 0;

  /// Builds an AMG hierarchy.
  virtual void set_up() { lacks("AMG"); }
  /// Takes new values on the same pattern, for the matrix and the hierarchy.
  virtual void update(const problem& /*a*/) { lacks("update of a hierarchy"); }
  /// Runs CG with the hierarchy, from x after an `update` and else from zero. Returns the
  /// iterations.
  virtual int solve(input /*b*/, output /*x*/) { lacks("AMG"); }
  /// Takes exactly this many steps of plain CG on an x that is zero.
  virtual void iterate(input /*b*/, output /*x*/, int /*steps*/) { lacks("fixed-step CG"); }

  /// Starts the clocks behind the "phases" of `facts`, where the library has them.
  virtual void time_phases() {}
  /// What else the library tells of its work so far.
  virtual json facts() { return json::object(); }

 private:
  [[noreturn]] static void lacks(const std::string& what) {
    throw std::runtime_error("this library has no " + what);
  }
};

/// Each worker links one definition.
std::unique_ptr<library> make_library(const json& options);

}  // namespace bench
