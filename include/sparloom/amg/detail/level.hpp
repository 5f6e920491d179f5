#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include <sparloom/amg/coarsening.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>
#include <sparloom/storage/detail/spgemm/row_builder.hpp>

namespace sparloom::detail {

/// `scale` times a level's matrix, in single precision.
template <Scalar T>
struct single_level {
  basic_matrix<single_t<T>> matrix;
  real_t<T> scale;
};

/// Collective. `f(multiply, diagonal)` for some multiple of `a`: the `single` one, if there is one.
template <Scalar T, class F>
auto with_fastest_product(const setup_matrix<T>& a, const std::optional<single_level<T>>& single,
                          const F& f) {
  if (!single) return f(setup_product<T>(a), a.diagonal());
  using low = single_t<T>;
  const buffer<low> diagonal =
      converted<low>(state_of(a).norms().diagonal, single->scale, a.team().threads());
  return f(setup_product<low>(single->matrix), std::span<const low>(diagonal));
}

template <std::floating_point F>
struct coloured_matrix;

/// An object in the precision of a real cycle.
template <template <class> class Of>
using in_either_precision = std::variant<std::shared_ptr<Of<float>>, std::shared_ptr<Of<double>>>;

/// One level during setup, with short names for the parts of its matrix. Serial is simply the case
/// of an empty halo.
template <Scalar T>
struct level : fine_level<T> {
  /// Collective.
  level(setup_matrix<T> rows, int number, bool is_hermitian, double bound, buffer<real_t<T>> scale)
      : fine_level<T>(std::move(rows), number, is_hermitian, bound),
        net(state_of(this->matrix).net),
        a(state_of(this->matrix).a),
        halo(state_of(this->matrix).halo()),
        norms(state_of(this->matrix).norms()),
        diagonal_scale(std::move(scale)) {}

  /// Collective. What a coarsening needs of `fine`, which may be a user's changed copy. It shares
  /// the entries.
  static level of(const fine_level<T>& fine) {
    const auto& [block_size, modes] = fine.unknowns;
    check_owners(fine.matrix.row_owners(), fine.matrix.column_owners(),
                 "the rows and columns of a level");
    if (block_size < 1) fail("a level's block size is ", block_size, ", not at least 1");
    check_length(modes.values.size(), std::size_t{1} * modes.cols * fine.matrix.local_rows(),
                 "a level's near-nullspace", fine.matrix.team().rank());
    level made(fine.matrix, fine.depth, fine.hermitian, fine.lambda_max, {});
    made.unknowns = fine.unknowns;
    return made;
  }

  [[nodiscard]] const any_team& team() const { return net.team; }
  [[nodiscard]] local_index size() const { return a.rows.owned(); }
  [[nodiscard]] real_t<T> scale_of(local_index i) const {
    return this->depth == 0 ? std::abs(norms.diagonal[i]) : diagonal_scale[i];
  }

  /// Local. The block whose row i is what `terms(i, row)` adds, in the numbers of `cols`.
  template <class Terms>
  [[nodiscard]] local_matrix<T> rows_by(const index_map& cols, column_order order,
                                        const Terms& terms) const {
    return {a.rows, cols,
            build_rows<T>(a.entries.offsets, cols.size(), team().threads(), order, terms)};
  }

  const network& net;
  const local_matrix<T>& a;
  const route& halo;
  const diagonal_and_l1_norms<T>& norms;
  /// The finest level's |diag(A)|, carried here as |R| · m · |P| · 1. Entries below ε times it are
  /// rounding error. Level 0 stores none, so read it by `scale_of`.
  buffer<real_t<T>> diagonal_scale;
  std::optional<single_level<T>> single{};
  in_either_precision<coloured_matrix> coloured{};  ///< in place of that, and of `lambda_max`
};

/// A `prolongation` whose P may still change.
template <Scalar T>
struct local_prolongation {
  local_matrix<T> p;
  near_nullspace<T> coarse{};
  coarse_roots roots{};
};

/// Local. The prolongator whose row i is 1 in the column `of[i]`, or empty if that is negative.
template <Scalar T>
local_matrix<T> piecewise_constant(const index_map& rows, const index_map& cols,
                                   std::span<const local_index> of) {
  local_csr<T> p{cols.size(), buffer<entry_index>(of.size() + 1),
                 buffer<local_index>(of.size() + 1)};
  entry_index count = p.offsets[0] = 0;
  for (std::size_t i = 0; i < of.size(); ++i) {
    p.columns[count] = of[i];
    p.offsets[i + 1] = count += of[i] < 0 ? 0 : 1;
  }
  p.columns.resize(count);
  p.values.assign(count, T{1});
  return {rows, cols, std::move(p)};
}

}  // namespace sparloom::detail
