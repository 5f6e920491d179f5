#pragma once

// Cai and Sarkis's restricted additive Schwarz: each subdomain reads its overlap's part of x, but
// writes only its own rows of y.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/pc/detail/ilu/subdomain_ilu.hpp>

namespace sparloom::detail {

template <Scalar T>
class schwarz_ilu final : public operator_state<T> {
 public:
  /// Collective.
  schwarz_ilu(const setup_matrix<T>& a, const pc::ilu& options)
      : operator_state<T>(a.team(), a.local_rows()) {
    const any_team& team = a.team();
    const global_index first = a.row_owners().begin(team.rank());
    if (options.overlap > 0 && team.size() > 1) {
      const subdomain<T> wide = a.with_overlap(options.overlap);
      const network& net = state_of(a).net;
      halo_.emplace(net, halo_route(net, a.row_owners(), wide.overlap()), direction::expand);
      wide_x_.resize(wide.matrix().local_rows());
      factor({state_of(wide.matrix()).a.entries, first, wide.overlap()}, options);
    } else {
      const auto strong = [](T diagonal, real_t<T> l1_norm) {
        return 100 * abs1(diagonal) > l1_norm;
      };
      factor({state_of(a).a.entries,
              first,
              {},
              std::ranges::equal(a.diagonal(), a.l1_norms(), strong)},
             options);
    }

    operator_info mine;
    bool hermitian = true;
    bool rounded = false;
    for (const auto& part : parts_) {
      mine.factor_entries += part->info.factor_entries;
      mine.multiply_adds += part->info.multiply_adds;
      hermitian = hermitian && part->hermitian;
      rounded = rounded || part->rounded();
    }
    std::array<std::int64_t, 4> sums{mine.factor_entries, mine.multiply_adds, hermitian ? 0 : 1,
                                     rounded ? 1 : 0};
    sum_each(team, sums);
    this->info = {sums[0], sums[1]};
    this->traits = {.hermitian = sums[2] == 0, .accuracy = sums[3] > 0 ? 1e-7 : 0};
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
  std::optional<exchange<T>> halo_;
  buffer<T> wide_x_;
};

}  // namespace sparloom::detail
