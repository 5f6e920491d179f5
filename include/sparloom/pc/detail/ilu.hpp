#pragma once

// The definition of `pc::ilu::build`.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/pc/detail/ilu/subdomain_ilu.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/solve/detail/composed.hpp>

namespace sparloom {
namespace detail {

/// Cai and Sarkis's restricted additive Schwarz: each subdomain reads its overlap's part of x, but
/// writes only its own rows of y.
template <Scalar T>
class schwarz_ilu final : public operator_state<T> {
 public:
  /// Collective.
  schwarz_ilu(const setup_matrix<T>& a, const pc::ilu& options)
      : operator_state<T>(a.team(), a.local_rows()), net_(state_of(a).net) {
    const any_team& team = a.team();
    const global_index first = a.row_owners().begin(team.rank());
    if (options.overlap > 0 && team.size() > 1) {
      const subdomain<T> wide = a.with_overlap(options.overlap);
      way_ = halo_route(net_, a.row_owners(), wide.overlap());
      halo_.emplace(net_, way_, direction::expand);
      wide_x_.resize(wide.matrix().local_rows());
      factor({state_of(wide.matrix()).a.entries, first, wide.overlap()}, options);
    } else {
      const auto strong = [](T diagonal, real_t<T> l1_norm) {
        return 100 * abs1(diagonal) > l1_norm;
      };
      const bool all_strong = std::ranges::equal(a.diagonal(), a.l1_norms(), strong);
      factor({state_of(a).a.entries, first, {}, all_strong}, options);
    }

    std::array<std::int64_t, 4> sums{};
    auto& [entries, multiply_adds, unsymmetric, rounded] = sums;
    for (const auto& part : parts_) {
      entries += part->info.factor_entries;
      multiply_adds += part->info.multiply_adds;
      unsymmetric += part->hermitian ? 0 : 1;
      rounded += part->rounded() ? 1 : 0;
    }
    sum_each(team, sums);
    this->info = {entries, multiply_adds};
    this->traits = {.hermitian = unsymmetric == 0, .accuracy = rounded > 0 ? 1e-7 : 0};
  }

  void apply(const T* x, T* y, double /*norm*/) override {
    if (halo_) {
      halo_->start(x);
      T* overlap = std::copy_n(x, this->rows, wide_x_.data());
      halo_->finish_expand();
      std::copy_n(halo_->wanted(), wide_x_.size() - this->rows, overlap);
      x = wide_x_.data();
    }
    for_parts([&](int t) { parts_[t]->apply(x, y); });
  }

  any_operator<T> adjoint() override {
    const auto fold = halo_ ? std::make_shared<exchange<T>>(net_, way_, direction::fold) : nullptr;
    return this->adjoint_by([this, fold](const T* x, T* y) {
      T* const wide = fold ? wide_x_.data() : y;
      std::fill_n(wide, fold ? wide_x_.size() : this->rows, T{});
      for_parts([&](int t) { parts_[t]->apply_adjoint(x, wide); });
      for (const auto& part : parts_) part->add_adjoint(wide);
      if (!fold) return;
      std::copy(wide_x_.begin() + this->rows, wide_x_.end(), fold->wanted());
      fold->start();
      std::copy_n(wide, this->rows, y);
      fold->finish_fold([&](std::size_t i, T value) { y[i] += value; });
    });
  }

 private:
  template <class F>
  void for_parts(const F& f) const {
    on_threads(parts_.size() == 1 ? 1 : this->team.threads(), [&](int t) {
      if (t < std::ssize(parts_)) f(t);
    });
  }

  /// Cuts the rank's rows between nodes, into subdomains with equally many entries.
  void factor(const rank_rows<T>& rows, const pc::ilu& options) {
    constexpr entry_index worth_a_thread = 16384;
    const std::span offsets(rows.a.offsets.data(), rows.owned() + std::size_t{1});
    const int threads = options.ranks ? 1 : this->team.threads();
    const auto count =
        static_cast<int>(std::clamp<entry_index>(offsets.back() / worth_a_thread, 1, threads));
    const auto start = [&](int t) -> local_index {
      if (t == count) return rows.owned();
      const auto i = std::ranges::lower_bound(offsets, split_point(offsets.back(), count, t)) -
                     offsets.begin();
      return std::max<global_index>(0, i - (rows.first + i) % options.block_size);
    };
    parts_.resize(count);
    for_parts([&](int t) { parts_[t].emplace(rows, start(t), start(t + 1), options); });
  }

  std::vector<std::optional<subdomain_ilu<T>>> parts_;
  network net_;
  route way_;
  std::optional<exchange<T>> halo_;
  buffer<T> wide_x_;
};

/// Collective. The owners of the rows in so many `groups`. Refuses a group that is too large.
template <Scalar T>
ownership group_owners(const setup_matrix<T>& a, int groups) {
  const int size = a.team().size();
  const std::vector<entry_index> entries = gather_each(a.team(), a.local_nnz());
  std::vector<global_index> starts(size + 1, 0);
  for (int g = 0; g < groups; ++g) {
    const int leader = split_point(size, groups, g);
    const int end = split_point(size, groups, g + 1);
    std::fill(starts.begin() + leader + 1, starts.begin() + end + 1, a.row_owners().end(end - 1));
    const entry_index sum = std::reduce(entries.begin() + leader, entries.begin() + end);
    if (sum > pc::ilu::most_gathered_entries && sum > entries[leader]) {
      fail("ILU with ranks = ", groups, " would gather ", sum, " entries on rank ", leader,
           ", above the limit of ", pc::ilu::most_gathered_entries, "; give it more ranks");
    }
  }
  return ownership(std::move(starts));
}

/// ILU on fewer ranks: the first of each group of consecutive ranks takes all the group's rows.
/// Collective.
template <Scalar T>
any_operator<T> gathered_ilu(const setup_matrix<T>& a, const pc::ilu& options) {
  const ownership leaders = group_owners(a, *options.ranks);
  csr_rows<T> rows = redistribute(a.team(), a.to_rows(), leaders);
  rows.owned_cols = rows.size();
  const local_index n = rows.size();
  const any_operator<T> inner(
      std::make_shared<schwarz_ilu<T>>(a.with_rows(std::exchange(rows, {})), options));
  csr_rows<T> moves{.cols = a.cols(),
                    .offsets = std::vector<entry_index>(n + std::size_t{1}),
                    .columns = std::vector<global_index>(n),
                    .values = std::vector<T>(n, 1),
                    .owned_cols = a.local_rows()};
  std::iota(moves.offsets.begin(), moves.offsets.end(), 0);
  std::iota(moves.columns.begin(), moves.columns.end(), leaders.begin(a.team().rank()));
  const basic_matrix<T> gather = a.with_rows(moves).matrix();
  any_operator<T> made = chained<T>({gather, inner, gather.adjoint()}, true);
  state_of(made)->info = state_of(inner)->info;
  return made;
}

/// Local.
template <Scalar T>
void check_ilu_matrix(const setup_matrix<T>& a) {
  if (a.rows() != a.cols()) fail("ILU needs a square matrix, not ", a.rows(), " by ", a.cols());
  if (a.row_owners() != a.column_owners()) fail("ILU needs x and y to have the same owners");
  const std::span<const real_t<T>> norms = a.l1_norms();
  const auto bad = std::ranges::find_if_not(norms, [](real_t<T> norm) { return is_finite(norm); });
  if (bad == norms.end()) return;
  fail("ILU needs finite entries, but the absolute sum of row ",
       a.row_owners().begin(a.team().rank()) + (bad - norms.begin()), " (counted from 0) is ",
       *bad);
}

}  // namespace detail

template <Scalar T>
any_operator<T> pc::ilu::build(const setup_matrix<T>& a,
                               const setup_context<T>& /*context*/) const {
  return detail::agree(a.team(), [&] {
    check_options(a.team(), *this);
    detail::check_ilu_matrix(a);
    if (ranks && *ranks < a.team().size()) return detail::gathered_ilu(a, *this);
    return any_operator<T>(std::make_shared<detail::schwarz_ilu<T>>(a, *this));
  });
}

}  // namespace sparloom
