#pragma once

#include <concepts>
#include <string>

#include <sparloom/solve/relaxation/diagonal.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {
namespace detail {

/// The unknowns of a level, as aggregation sees them.
template <Scalar T>
struct unknowns {
  int block_size = 1;
  dense_rows<T> modes{};  ///< the near-nullspace; without columns, it is the constant vector
};

/// One level during setup. Serial is simply the case of an empty halo.
template <Scalar T>
struct level {
  network net;
  int depth;
  bool hermitian;
  local_matrix<T> a;               ///< whole rows
  route halo;                      ///< brings the ghosts of `a`
  diagonal_and_l1_norms<T> facts;  ///< with a zero diagonal in the rows that take no part
  /// What the finest level's |diagonal| adds up to under each unknown. It is the scale against
  /// which an entry is small, or mere rounding error.
  buffer<real_t<T>> mass;
  double radius;  ///< a bound on the spectral radius of D⁻¹A
  unknowns<T> shape{};

  [[nodiscard]] const any_team& team() const { return net.team; }
  [[nodiscard]] local_index size() const { return a.rows.owned(); }
};

/// How much a coarsening may spend on the accuracy of its interpolation.
enum class thrift {
  usual,
  sparing  ///< the usual interpolation has filled, or would fill, the coarse matrix too much
};

/// The fine unknowns that stand for the coarse ones: coarse points, or the roots of aggregates.
struct coarse_roots {
  buffer<local_index> first_rows{};  ///< of this rank's roots, in the order of the coarse unknowns
  int fine_width = 1;                ///< the rows of a root
  int coarse_width = 1;              ///< the coarse unknowns that it stands for
};

template <Scalar T>
struct prolongation {
  local_matrix<T> p;  ///< whole rows; it has no columns if the level cannot be coarsened
  unknowns<T> coarse{};
  coarse_roots roots{};
};

}  // namespace detail

/// Decides how a coarser level is made. The models are `aggregation` and `classical`; what they
/// exchange with the hierarchy is internal.
template <class C, class T>
concept Coarsening = Scalar<T> && requires(const C& c, const detail::level<T>& fine) {
  { c.coarsen(fine, detail::thrift::usual) } -> std::same_as<detail::prolongation<T>>;
  { c.describe() } -> std::same_as<std::string>;
};

}  // namespace sparloom
