#pragma once

#include <span>
#include <type_traits>

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/solve/detail/control/system_facts.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom {

/// A Krylov method with its operators, which keeps its vectors from one solve to the next. It is a
/// handle that serves one call at a time.
///
/// As an operator it is an inner solve: `apply` iterates from zero until the recursive residual
/// meets the options' tolerance or their limit comes. The outer method must then be flexible.
template <Scalar T>
class krylov : public any_operator<T> {
 public:
  /// `method` is a `krylov_method`, or `cg` or one of its relatives. Collective. Throws `error` for
  /// options that are bad or differ between ranks, or operators that do not suit each other or the
  /// method. Borrows nothing.
  krylov(krylov_method method, const any_operator<T>& a, const any_operator<T>& m = {},
         const solve_options& options = {});

  /// Solves A x = b, starting from `x`, with the constructor's options or with others. Collective;
  /// throws and confirms its result as `cg` does. Borrows its arguments until it returns.
  solve_result solve(std::span<const T> b, std::span<T> x) const;
  solve_result solve(std::span<const T> b, std::span<T> x, const solve_options& options) const;

  /// For the library's own use.
  solve_result solve(std::span<const T> b, std::span<T> x, const solve_options& options,
                     detail::system_facts<T>& facts) const;
};

template <Scalar T>
krylov(krylov_method, const basic_matrix<T>&, const std::type_identity_t<any_operator<T>>& = {},
       const solve_options& = {}) -> krylov<T>;

}  // namespace sparloom
