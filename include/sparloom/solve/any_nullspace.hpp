#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {
namespace detail {

struct subspace {
  virtual ~subspace() = default;
  global_index dimension = 0;
  entry_index local_rows = 0;
  std::uint64_t scalar = 0;  ///< its `type_hash`
};

template <Scalar T>
struct projector : subspace {
  projector() { scalar = type_hash<T>(); }

  /// Collective, and free of allocation. Removes from `v` its part in the subspace, and returns
  /// that part's squared norm.
  virtual double remove_from(T* v) = 0;
};

}  // namespace detail

/// A `nullspace` of any scalar type, or none. Copies share their vectors and their workspace.
class any_nullspace {
 public:
  any_nullspace() = default;

  /// The number of independent vectors. Local; the same on every rank.
  [[nodiscard]] global_index dimension() const { return space_ ? space_->dimension : 0; }

  /// For the library's own use.
  explicit any_nullspace(std::shared_ptr<detail::subspace> space) : space_(std::move(space)) {}
  friend detail::subspace* space_of(const any_nullspace& n) { return n.space_.get(); }

 private:
  std::shared_ptr<detail::subspace> space_;
};

namespace detail {

/// Local. What removes `n` from vectors of `length` entries, or null if there is nothing to remove.
template <Scalar T>
projector<T>* projector_of(const any_nullspace& n, entry_index length, int rank) {
  if (n.dimension() == 0) return nullptr;
  if (space_of(n)->scalar != type_hash<T>())
    fail("the nullspace has another scalar type than the system");
  auto* typed = static_cast<projector<T>*>(space_of(n));
  if (typed->local_rows != length) {
    fail("the nullspace has ", typed->local_rows, " entries on rank ", rank,
         ", but the vector has ", length);
  }
  return typed;
}

}  // namespace detail
}  // namespace sparloom
