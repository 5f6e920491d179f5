#pragma once

// What a coarsening, a C/F splitting and an interpolation get and give. docs/policies.md shows how
// to write one.

#include <concepts>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {
namespace detail {

struct index_map;
struct route;
template <Scalar T>
struct cf_splitting;

/// The fine unknowns that stand for the coarse ones: C-points, or the roots of aggregates.
struct coarse_roots {
  buffer<local_index> first_rows{};  ///< of this rank's roots, in the order of the coarse unknowns
  int fine_width = 1;                ///< the rows of a root
  int coarse_width = 1;              ///< the coarse unknowns that it stands for
};

}  // namespace detail

/// The vectors that a level's matrix nearly annihilates, and the unknowns of a node.
template <Scalar T>
struct near_nullspace {
  int block_size = 1;
  dense_rows<T> modes{};  ///< this rank's rows; without columns, it is the constant vector
};

/// The level that is to be coarsened. Only AMG makes these, but a coarsening may change a copy and
/// hand it to another.
template <Scalar T>
class fine_level {
 public:
  setup_matrix<T> matrix;  ///< its `diagonal()` is zero in the rows that take no part
  int depth;               ///< 0 for the finest
  bool hermitian;
  double lambda_max;  ///< a bound on the spectral radius of D⁻¹A
  near_nullspace<T> unknowns{};

 protected:
  fine_level(setup_matrix<T> a, int number, bool is_hermitian, double bound)
      : matrix(std::move(a)), depth(number), hermitian(is_hermitian), lambda_max(bound) {}
};

/// `low` asks for about one entry in each row of P, because `full` would fill the coarse matrix.
enum class interpolation_fill { full, low };

/// What a coarsening makes.
template <Scalar T>
struct prolongation {
  setup_matrix<T> p;  ///< with the level's rows; without columns if it cannot be coarsened
  near_nullspace<T> coarse{};
  detail::coarse_roots roots{};  ///< for the library's own use
};

/// Decides how a coarser level is made, as `aggregation` and `classical` do. `coarsen` is
/// collective and may throw. `describe` is local, and gives the method with its parameters.
template <class C, class T>
concept Coarsening = Scalar<T> && requires(const C& c, const fine_level<T>& fine) {
  { c.coarsen(fine, interpolation_fill::full) } -> std::same_as<prolongation<T>>;
  { c.describe() } -> std::same_as<std::string>;
};

/// For each point of a `strength_graph`: 1 for a C-point, 0 for an F-point.
using coarse_marks = detail::buffer<local_index>;

/// The points on which each point depends strongly. Points are numbered as local columns are: the
/// `owned` ones, and then the ghosts. It borrows the matrix that it was drawn from.
struct strength_graph {
  const any_team& team;
  local_index owned;
  global_index first;  ///< the global number of point 0
  std::span<const global_index> ghosts;
  /// Collective. Sets the marks of the ghosts to those at their owners.
  std::function<void(coarse_marks&)> fetch_ghosts;

  /// The points on which the owned point `i` depends.
  [[nodiscard]] std::span<const local_index> of(local_index i) const {
    return {targets.data() + offsets[i], static_cast<std::size_t>(degree[i])};
  }
  [[nodiscard]] local_index size() const { return owned + static_cast<local_index>(ghosts.size()); }

  // For the library's own use. A row's edges are packed at the start of its room in the matrix.
  const detail::index_map& points;
  const detail::route& halo;
  std::span<const entry_index> offsets;
  detail::buffer<local_index> degree;
  detail::buffer<local_index> targets;
};

/// Chooses the C-points of a classical coarsening, as `pmis` and `hmis` do. `split` is collective
/// and may throw. Of the marks that it returns, only the owned ones are read.
template <class S>
concept Splitting = requires(const strength_graph& graph) {
  { S::split(graph) } -> std::same_as<coarse_marks>;
  { S::name } -> std::convertible_to<std::string_view>;
};

/// A level whose C-points are chosen. Its functions are local, and what they return is borrowed.
template <Scalar T>
class split_level {
 public:
  split_level() = default;
  split_level(const split_level&) = delete;
  split_level& operator=(const split_level&) = delete;
  virtual ~split_level() = default;

  [[nodiscard]] virtual const setup_matrix<T>& matrix() const = 0;
  /// Whether an entry of the local row `i` with this value is a strong connection.
  [[nodiscard]] virtual bool strong(local_index i, T value) const = 0;
  /// The global column in P of the point in the local column `j`, or −1 for an F-point.
  [[nodiscard]] virtual global_index coarse_column(local_index j) const = 0;
  [[nodiscard]] virtual const ownership& coarse_owners() const = 0;

  /// For the library's own use.
  [[nodiscard]] virtual const detail::cf_splitting<T>* own() const { return nullptr; }
};

/// Makes P for a classical coarsening, as `extended_i` and `direct` do, with at most `truncation`
/// entries in a row unless that is 0. `interpolate` is collective and may throw.
template <class Method>
concept Interpolation = requires(const split_level<double>& split, int truncation) {
  { Method::interpolate(split, truncation) } -> std::same_as<setup_matrix<double>>;
  { Method::name } -> std::convertible_to<std::string_view>;
};

}  // namespace sparloom
