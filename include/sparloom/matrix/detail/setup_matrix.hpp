#pragma once

// The definitions of `setup_matrix` and `subdomain`.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/matrix/detail/setup/algebra.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>
#include <sparloom/matrix/setup_matrix.hpp>

namespace sparloom {
namespace detail {

/// Local. Refuses a list that is not of sorted, distinct numbers below `count`.
inline void check_index_list(std::span<const local_index> list, local_index count,
                             std::string_view what, int rank) {
  for (std::size_t k = 0; k < list.size(); ++k) {
    if (list[k] >= (k == 0 ? 0 : list[k - 1] + 1) && list[k] < count) continue;
    fail("entry ", k, " of a submatrix's ", what, " on rank ", rank, " is ", list[k],
         "; they must rise, from 0 up to the rank's ", count);
  }
}

/// Local.
inline void check_owners(const ownership& one, const ownership& other, std::string_view what) {
  if (one.size() != other.size()) fail(what, " number ", one.size(), " and ", other.size());
  if (one != other) fail(what, " have different owners");
}

}  // namespace detail

template <Scalar T>
setup_matrix<T>::setup_matrix(std::shared_ptr<detail::setup_state<T>> state)
    : state_(std::move(state)),
      offsets_(state_->a.entries.offsets.data()),
      columns_(state_->a.entries.columns.data()),
      values_(state_->a.entries.values.data()) {}

template <Scalar T>
setup_matrix<T>::setup_matrix(const basic_matrix<T>& a)
    : setup_matrix(detail::agree(a.team(), [&] {
        detail::local_matrix<T> rows = local_rows_of(a);
        auto made = std::make_shared<detail::setup_state<T>>(
            detail::setup_state<T>{engine_of(a).net(), engine_of(a).format(), std::move(rows)});
        made->known_nnz = a.nnz();
        if (engine_of(a).is_row_distributed()) made->known_halo = engine_of(a).column_route();
        if (!a.refillable()) made->stored = a;
        return made;
      })) {}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::with_rows(const csr_rows<T>& rows) const {
  return detail::agree(team(), [&] {
    return detail::with_same_layout(*this, detail::block_of_rows(team(), rows.view()));
  });
}

template <Scalar T>
const any_team& setup_matrix<T>::team() const {
  return state_->net.team;
}

template <Scalar T>
const ownership& setup_matrix<T>::row_owners() const {
  return state_->a.rows.owners;
}

template <Scalar T>
const ownership& setup_matrix<T>::column_owners() const {
  return state_->a.cols.owners;
}

template <Scalar T>
std::span<const global_index> setup_matrix<T>::ghosts() const {
  return state_->a.cols.ghosts;
}

template <Scalar T>
global_index setup_matrix<T>::global_column(local_index j) const {
  return state_->a.cols.global(j);
}

template <Scalar T>
std::span<const T> setup_matrix<T>::diagonal() const {
  return state_->norms().diagonal;
}

template <Scalar T>
std::span<const real_t<T>> setup_matrix<T>::l1_norms() const {
  return state_->norms().l1_norm;
}

template <Scalar T>
void setup_matrix<T>::fetch(std::span<std::byte> all, std::size_t element_size, int width) const {
  detail::check_width(team(), width, "the width");
  const std::size_t w = width;
  detail::check_length(all.size() / element_size - ghosts().size() * w, local_cols() * w,
                       "the vector", team().rank());
  detail::fetch_ghosts(team(), state_->halo(), all, element_size * w);
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::submatrix(std::span<const local_index> rows,
                                           std::span<const local_index> cols) const {
  return detail::agree(team(), [&] {
    detail::check_index_list(rows, local_rows(), "rows", team().rank());
    detail::check_index_list(cols, local_cols(), "columns", team().rank());
    return detail::with_same_layout(
        *this, detail::submatrix_of(team(), state_->a, state_->halo(), rows, cols));
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::scaled(std::span<const T> left, std::span<const T> right) const {
  return detail::agree(team(), [&] {
    std::array<std::int64_t, 2> given{std::ssize(left), std::ssize(right)};
    detail::sum_each(team(), given);
    if (given[0] > 0)
      detail::check_length(left.size(), local_rows(), "the row scaling", team().rank());
    std::vector<T> by_column;
    if (given[1] > 0) {
      detail::check_length(right.size(), local_cols(), "the vector", team().rank());
      by_column = detail::with_ghosts_of(*this, right);
    }
    detail::local_matrix<T> copy = state_->a;
    detail::parallel_for(local_rows(), team().threads(), [&](local_index i) {
      for (entry_index k = offsets_[i]; k < offsets_[i + 1]; ++k) {
        T& value = copy.entries.values[k];
        if (!left.empty()) value = detail::times(left[i], value);
        if (!by_column.empty()) value = detail::times(value, by_column[columns_[k]]);
      }
    });
    setup_matrix made = detail::with_same_layout(*this, std::move(copy));
    made.state_->known_halo = state_->known_halo;
    return made;
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::adjoint() const {
  return detail::agree(team(), [&] {
    return detail::with_same_layout(
        *this, detail::row_distributed(state_->net, detail::adjoint(state_->a, team().threads())));
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::plus(const setup_matrix& b, T factor) const {
  return detail::agree(team(), [&] {
    detail::check_owners(row_owners(), b.row_owners(), "the rows of the terms of a sum");
    detail::check_owners(column_owners(), b.column_owners(), "the columns of the terms of a sum");
    return detail::with_same_layout(
        *this, detail::sum_of(state_->a, b.state_->a, factor, team().threads()));
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::times(const setup_matrix& b) const {
  return detail::agree(team(), [&] {
    detail::check_owners(column_owners(), b.row_owners(), "the columns of A and the rows of B");
    detail::local_matrix<T> right = b.state_->a;
    return detail::with_same_layout(*this, detail::product_of(team(), state_->a, state_->halo(),
                                                              right, detail::column_order::sorted));
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::galerkin(const setup_matrix& p) const {
  return detail::agree(team(), [&] {
    detail::check_owners(column_owners(), p.row_owners(), "the columns of A and the rows of P");
    detail::check_owners(row_owners(), p.row_owners(), "the rows of A and of P");
    detail::local_matrix<T> right = p.state_->a;
    const detail::local_matrix<T> left = detail::adjoint(right, team().threads());
    const detail::route way = detail::halo_route(state_->net, left.rows.owners, left.rows.ghosts);
    return detail::with_same_layout(
        *this, detail::rap_of(team(), left, way, state_->a, state_->halo(), right));
  });
}

template <Scalar T>
setup_matrix<T> setup_matrix<T>::rap(const setup_matrix& r, const setup_matrix& p) const {
  return detail::agree(team(), [&] {
    detail::check_owners(r.column_owners(), row_owners(), "the columns of R and the rows of A");
    detail::check_owners(column_owners(), p.row_owners(), "the columns of A and the rows of P");
    return r.times(times(p));
  });
}

template <Scalar T>
subdomain<T> setup_matrix<T>::with_overlap(int layers) const {
  return detail::agree(team(), [&] {
    detail::require_same(team(), layers, "the layers of overlap");
    if (layers < 0) detail::fail("the overlap is ", layers, " layers, below 0");
    detail::check_owners(row_owners(), column_owners(), "the rows and columns of a subdomain's A");
    const int threads = team().threads();
    const bool widens = layers > 0 && team().size() > 1;
    detail::local_matrix<T> wide{state_->a.rows, state_->a.cols};
    if (widens) wide = detail::with_ghost_layers(state_->net, state_->a, layers);
    const detail::index_map all{ownership::even(wide.rows.size(), 1), 0};
    detail::setup_state<T> alone{detail::network(self(threads)), state_->format, {all, all}};
    alone.a.entries = detail::principal_part(widens ? wide : state_->a, threads);
    const detail::route way = detail::halo_route(state_->net, row_owners(), wide.rows.ghosts);
    auto halo = std::make_shared<detail::exchange<T>>(state_->net, way, detail::direction::expand);
    return subdomain<T>(setup_matrix(std::make_shared<detail::setup_state<T>>(std::move(alone))),
                        std::move(wide.rows.ghosts), std::move(halo));
  });
}

template <Scalar T>
basic_matrix<T> setup_matrix<T>::matrix() const {
  if (!state_->stored) {
    state_->stored = detail::agree(team(), [&] {
      const detail::diag_offd<T> split(state_->a, team().threads());
      return basic_matrix<T>(
          detail::engine<T>(state_->net, state_->format, split, {}, state_->template routes<T>()));
    });
  }
  return *state_->stored;
}

template <Scalar T>
csr_rows<T> setup_matrix<T>::to_rows() const {
  return detail::globalised(state_->a, team().threads());
}

template <Scalar T>
std::span<const T> subdomain<T>::fetch_overlap(std::span<const T> owned) const {
  halo_->start(owned.data());
  halo_->finish_expand();
  return {halo_->wanted(), overlap_.size()};
}

}  // namespace sparloom
