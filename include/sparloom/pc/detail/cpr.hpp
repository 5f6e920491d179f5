#pragma once

// The definitions of `pc::block_jacobi` and `pc::cpr`.

#include <span>
#include <utility>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/detail/blocks/block_solver.hpp>
#include <sparloom/pc/detail/blocks/diagonal_blocks.hpp>

namespace sparloom {
namespace detail {

/// CPR on a matrix whose diagonal blocks are the identity. It models `Preconditioner`.
template <Scalar T>
struct pressure_then_all {
  pc::cpr<T> options;

  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& /*context*/) const {
    const int threads = a.team().threads();
    const row_subset all(a.local_rows(), threads, [](local_index) { return true; });
    const row_subset pressures(a.local_rows(), threads, [&](local_index i) {
      return a.global_column(i) % options.block_size == options.pressure;
    });
    const setup_matrix<T> app = a.submatrix(pressures.rows(), pressures.rows());
    const any_operator<T> first = options.pressure_solver ? built(options.pressure_solver, app)
                                                          : multigrid_or_ilu<T>(app, {}).op;
    const factory<T> ilu = pc::ilu{.block_size = options.block_size};
    const any_operator<T> second = built(options.second_stage ? options.second_stage : ilu, a);

    const vector_space<T> space(a);
    auto stages = [=, columns = a.submatrix(all.rows(), pressures.rows()).matrix(),
                   g = vector_space(app).zeros(), p = vector_space(app).zeros(),
                   rest = space.zeros(),
                   dual = vector_space(app)](std::span<const T> r, std::span<T> z) mutable {
      pressures.gather(r.data(), g);
      first.apply(g, p, unchecked);
      columns.apply(p, rest, unchecked);
      space.update(1, r, -1, rest);
      second.apply(rest, z, unchecked);
      pressures.gather(z.data(), g);
      dual.update(1, p, 1, g);
      pressures.scatter(g, z.data());
    };
    return {a.team(), a.local_rows(), std::move(stages),
            joint_traits(false, {first.traits(), second.traits()})};
  }
};

}  // namespace detail

template <Scalar T>
any_operator<T> pc::block_jacobi<T>::build(const setup_matrix<T>& a,
                                           const setup_context<T>& context) const {
  return collectively(a.team(), [&]() -> any_operator<T> {
    check_options(a.team(), *this);
    detail::check_square_owners(a, "block Jacobi");
    const setup_matrix<T> inverse = detail::inverse_diagonal_blocks(a, block_size);
    if (!inner) return inverse.matrix();
    const any_operator<T> then = detail::built(inner, inverse.times(a), context);
    auto both = [then, first = inverse.matrix(), scaled = detail::vector_space(a).zeros()](
                    std::span<const T> r, std::span<T> z) mutable {
      first.apply(r, scaled, unchecked);
      then.apply(scaled, z, unchecked);
    };
    return {a.team(), a.local_rows(), std::move(both),
            detail::joint_traits(false, {then.traits()})};
  });
}

template <Scalar T>
any_operator<T> pc::cpr<T>::build(const setup_matrix<T>& a, const setup_context<T>& context) const {
  return collectively(a.team(), [&] {
    check_options(a.team(), *this);
    if (pressure >= block_size) {
      detail::fail("pressure is ", pressure, ", outside a cell's 0 to ", block_size - 1);
    }
    return block_jacobi<T>{block_size, detail::pressure_then_all<T>{*this}}.build(a, context);
  });
}

}  // namespace sparloom
