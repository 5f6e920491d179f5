#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

/// What is known of a problem beyond its matrix. Each rank gives its own part, and all is optional.
template <Scalar T>
struct setup_context {
  /// Two or three for each node, or for each vertex of `gradient`. The ranks give consecutive runs
  /// of nodes, of any lengths.
  dense_rows<double> coordinates{};
  dense_rows<double> near_nullspace{};  ///< this rank's rows of vectors that A nearly annihilates
  std::vector<int> fields{};            ///< each row's field or component, from 0
  std::vector<global_index> nodes{};    ///< each row's node: a row of `coordinates`, from 0
  /// This rank's rows of the discrete gradient, edges by vertices.
  std::optional<csr_rows<T>> gradient{};
  /// This rank's rows of a matrix that is spectrally like the Schur complement, such as the
  /// pressure mass matrix, in the numbering of the last field alone.
  std::optional<csr_rows<T>> schur{};
};

/// Says how to build a preconditioner, and holds its options. `build` is collective, and throws
/// `error` for bad options or a matrix that does not suit. What it returns borrows nothing.
template <class P, class T>
concept Preconditioner = Scalar<T> &&
    requires(const P& p, const setup_matrix<T>& a, const setup_context<T>& context) {
  { p.build(a, context) } -> std::convertible_to<any_operator<T>>;
};

/// Any `Preconditioner`, or none. It is how one preconditioner nests in another.
template <Scalar T>
class factory {
 public:
  factory() = default;

  /// Keeps a copy of `p`. Local.
  template <class P>
  requires(!std::same_as<P, factory> && Preconditioner<P, T>)
      factory(P p)  // NOLINT(google-explicit-constructor): it is one
      : build_([p = std::move(p)](const setup_matrix<T>& a, const setup_context<T>& context) {
          return any_operator<T>(p.build(a, context));
        }) {}

  explicit operator bool() const { return static_cast<bool>(build_); }

  /// Collective. Throws `error` on every rank if the `Preconditioner` throws on any, or builds an
  /// operator of another size. Without one, it returns no operator. Borrows nothing.
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const {
    return detail::agree(a.team(), [&] {
      if (!build_) return any_operator<T>();
      any_operator<T> made = build_(a, context);
      if (made && (made.local_rows() != a.local_rows() || made.local_cols() != a.local_rows())) {
        detail::fail("a preconditioner has ", made.local_rows(), " rows and ", made.local_cols(),
                     " columns on rank ", a.team().rank(), ", where its matrix has ",
                     a.local_rows(), " rows");
      }
      return made;
    });
  }

 private:
  std::function<any_operator<T>(const setup_matrix<T>&, const setup_context<T>&)> build_;
};

}  // namespace sparloom
