#pragma once

// Which entries of a coarse matrix a sparsification may drop.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/transfer.hpp>

namespace sparloom::detail {

/// Finds the entries of a block by the column numbers of another. It borrows the block.
class entry_finder {
 public:
  static constexpr entry_index absent = -1;

  template <Scalar T>
  entry_finder(const local_matrix<T>& a, const index_map& foreign)
      : offsets_(a.entries.offsets.data()),
        columns_(a.entries.columns.data()),
        owned_(a.cols.owned()) {
    const std::vector<global_index>& ours = a.cols.ghosts;
    for (const global_index ghost : foreign.ghosts) {
      const auto at = std::lower_bound(ours.begin(), ours.end(), ghost);
      const bool known = at != ours.end() && *at == ghost;
      ghosts_.push_back(known ? owned_ + static_cast<local_index>(at - ours.begin()) : -1);
    }
  }

  /// The position of the entry in row `i` and the foreign column `j`, or `absent`.
  [[nodiscard]] entry_index operator()(local_index i, local_index j) const {
    if (j >= owned_) j = ghosts_[j - owned_];
    const local_index* end = columns_ + offsets_[i + 1];
    const local_index* at = std::lower_bound(columns_ + offsets_[i], end, j);
    return at != end && *at == j ? at - columns_ : absent;
  }

 private:
  const entry_index* offsets_;
  const local_index* columns_;
  local_index owned_;
  std::vector<local_index> ghosts_;
};

/// Collective. P̂, the injection: ones that join the unknowns at each root to its coarse unknowns.
template <Scalar T>
local_matrix<T> injection_of(const any_team& team, const transfer<T>& between) {
  const auto& [first_rows, fine_width, coarse_width] = between.roots;
  const ownership makers = owners_by_count(team, std::ssize(first_rows));
  const local_index rows = between.p.rows.owned();
  std::vector<global_index> root_at(rows, -1);
  for (global_index root = makers.begin(team.rank()); const local_index first : first_rows) {
    std::fill_n(root_at.begin() + first, std::min(fine_width, rows - first), root++);
  }
  csr_rows<T> ones{between.p.cols.owners.size()};
  for (const global_index root : root_at) {
    for (int c = 0; c < coarse_width && root >= 0; ++c)
      ones.columns.push_back(root * coarse_width + c);
    ones.offsets.push_back(std::ssize(ones.columns));
  }
  ones.values.assign(ones.columns.size(), T{1});
  return localised(ones.view(), between.p.rows, between.p.cols.owners, team.threads());
}

/// A Galerkin matrix with the drop weight of each entry: the largest drop tolerance at which it
/// stays. That is its size beside the largest off the diagonal of its row, or its mirror image's if
/// more, so (i, j) and (j, i) go together. The diagonal and the minimal pattern always stay.
template <Scalar T>
class weighted_matrix {
 public:
  using real = real_t<T>;

  /// Collective. `galerkin` lies below `fine`. No tolerance above `highest` will be asked about.
  weighted_matrix(const level<T>& fine, transfer<T>& between, local_matrix<T> galerkin,
                  double highest)
      : a(std::move(galerkin)), drop_weight_(a.entries.values.size()) {
    const any_team& team = fine.team();
    rank_by_size(team.threads());
    local_matrix<T> injection = injection_of(team, between);
    const local_matrix<T> at_roots = local_product(adjoint(injection, team.threads()), fine.a,
                                                   team.threads(), column_order::any);
    keep(row_distributed(fine.net,
                         product_of(team, at_roots, fine.halo, between.p, column_order::any)));
    // PᴴA P̂ is the mirror image of P̂ᴴA P if A is Hermitian.
    if (!fine.hermitian) keep(galerkin_product(fine, between, injection));
    match_mirror_images(fine.net);
    if (on_any_rank(team, guard_diagonal(highest))) match_mirror_images(fine.net);
  }

  /// Whether the entry at position `k` stays.
  [[nodiscard]] bool stays(entry_index k, double tolerance) const {
    return drop_weight_[k] >= tolerance;
  }

  /// Collective. The least drop weight of any entry: a tolerance up to this drops nothing.
  [[nodiscard]] double least(const any_team& team) const {
    real mine = essential;
    for (const real drop_weight : drop_weight_) mine = std::min(mine, drop_weight);
    return min_all(team, mine);
  }

  local_matrix<T> a;

 private:
  static constexpr real essential = std::numeric_limits<real>::infinity();

  void rank_by_size(int threads) {
    const local_csr<T>& in = a.entries;
    parallel_for(in.rows(), threads, [&](local_index i) {
      real largest = std::numeric_limits<real>::min();
      in.for_row(i, [&](local_index j, T value) {
        if (j != i) largest = std::max(largest, std::abs(value));
      });
      for (entry_index k = in.offsets[i]; k < in.offsets[i + 1]; ++k) {
        drop_weight_[k] = in.columns[k] == i ? essential : std::abs(in.values[k]) / largest;
      }
    });
  }

  void keep(local_matrix<T> pattern) {
    std::fill(pattern.entries.values.begin(), pattern.entries.values.end(), T{essential});
    raise_to(pattern);
  }

  void match_mirror_images(const network& net) {
    const local_csr<T>& in = a.entries;
    const local_matrix<T> ours{
        a.rows,
        a.cols,
        {in.cols, in.offsets, in.columns, buffer<T>(drop_weight_.begin(), drop_weight_.end())}};
    raise_to(row_distributed(net, transposed(ours, net.team.threads())));
  }

  void raise_to(const local_matrix<T>& floor) {
    const entry_finder find(a, floor.cols);
    floor.entries.visit([&](local_index i, local_index j, T value) {
      const entry_index k = find(i, j);
      if (k != entry_finder::absent) drop_weight_[k] = std::max(drop_weight_[k], std::real(value));
    });
  }

  /// Lumping entries of the other sign shrinks the diagonal, by which smoothers divide. A row that
  /// could lose most of it keeps them. Returns whether any did.
  bool guard_diagonal(double tolerance) {
    constexpr real most = 0.75F;
    const local_csr<T>& in = a.entries;
    bool any = false;
    for (local_index i = 0; i < in.rows(); ++i) {
      real diagonal = 0;
      in.for_row(i, [&](local_index j, T value) { diagonal += j == i ? std::real(value) : 0; });
      const auto loss_by = [&](entry_index k) {
        const real against = diagonal < 0 ? std::real(in.values[k]) : -std::real(in.values[k]);
        return stays(k, tolerance) ? 0 : std::max<real>(against, 0);
      };
      real loss = 0;
      for (entry_index k = in.offsets[i]; k < in.offsets[i + 1]; ++k) loss += loss_by(k);
      if (loss <= most * std::abs(diagonal)) continue;
      any = true;
      for (entry_index k = in.offsets[i]; k < in.offsets[i + 1]; ++k) {
        if (loss_by(k) > 0) drop_weight_[k] = essential;
      }
    }
    return any;
  }

  buffer<real> drop_weight_;
};

}  // namespace sparloom::detail
