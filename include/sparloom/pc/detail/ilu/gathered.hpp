#pragma once

// ILU on fewer ranks: the first of each group of consecutive ranks takes all the group's rows.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/pc/detail/ilu/schwarz.hpp>

namespace sparloom::detail {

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

template <Scalar T>
class gathered_ilu final : public operator_state<T> {
 public:
  /// Collective. `leaders` comes from `group_owners`.
  gathered_ilu(const setup_matrix<T>& a, const ownership& leaders, const pc::ilu& options)
      : operator_state<T>(a.team(), a.local_rows()),
        inner_(moved(a, leaders), options),
        x_(inner_.rows),
        y_(inner_.rows),
        own_(std::min(this->rows, inner_.rows)) {
    std::vector<global_index> others(inner_.rows - own_);
    std::iota(others.begin(), others.end(), a.row_owners().end(a.team().rank()));
    const network& net = state_of(a).net;
    const route way = halo_route(net, a.row_owners(), others);
    gather_.emplace(net, way, direction::expand);
    scatter_.emplace(net, way, direction::fold);
    this->info = inner_.info;
    this->traits = inner_.traits;
  }

  void apply(const T* x, T* y, double norm) override {
    gather_->start(x);
    std::copy_n(x, own_, x_.begin());
    gather_->finish_expand();
    std::copy_n(gather_->wanted(), inner_.rows - own_, x_.begin() + own_);
    inner_.apply(x_.data(), y_.data(), norm);
    std::copy(y_.begin() + own_, y_.end(), scatter_->wanted());
    scatter_->start();
    std::copy_n(y_.begin(), own_, y);
    scatter_->finish_fold([&](std::size_t i, T value) { y[i] = value; });
  }

 private:
  static setup_matrix<T> moved(const setup_matrix<T>& a, const ownership& leaders) {
    csr_rows<T> rows = redistribute(a.team(), a.to_rows(), leaders);
    rows.owned_cols = rows.size();
    return a.with_rows(rows);
  }

  schwarz_ilu<T> inner_;
  buffer<T> x_;
  buffer<T> y_;
  local_index own_;  // the rows that stay
  std::optional<exchange<T>> gather_;
  std::optional<exchange<T>> scatter_;
};

}  // namespace sparloom::detail
