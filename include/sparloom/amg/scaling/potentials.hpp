#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include <sparloom/core/lapack.hpp>
#include <sparloom/matrix/setup_matrix.hpp>

namespace sparloom::detail {

/// What an entry (i, j) says: pⱼ = ratio · pᵢ, with a weight of up to 1, or 0 for nothing.
template <Scalar W>
struct potential_link {
  W ratio;
  float weight;
};

/// Finds p along a spanning forest that prefers heavy links. Within a rank, trees are joined class
/// by class of weight, as in Kruskal's method; across ranks, the least label spreads. Where two
/// trees meet in many rows, each row votes on the phase between them.
template <Scalar T>
class potential_forest {
 public:
  using wide = wide_t<T>;

  /// `links` has one for each entry of `a`. Both are borrowed.
  potential_forest(const setup_matrix<T>& a, std::span<const potential_link<wide>> links)
      : a_(a), entries_(state_of(a).a.entries), links_(links), n_(a.local_rows()), nodes_(n_) {
    for (local_index i = 0; i < n_; ++i) nodes_[i] = {i, 1};
  }

  /// Collective. p for each owned row.
  std::vector<wide> run() && {
    constexpr float heavy = 0.8F;
    for (local_index i = 0; i < n_; ++i) {
      for (entry_index k = entries_.offsets[i]; k < entries_.offsets[i + 1]; ++k) {
        const local_index j = entries_.columns[k];
        if (j < n_ && links_[k].weight >= heavy) join(i, j, links_[k].ratio);
      }
    }
    for (const float least : {0.4F, 0.1F, 1e-30F}) {
      const std::vector<node> before = flattened();
      for (const meeting& m : meetings(before, least)) {
        join(m.tree, static_cast<local_index>(m.other), m.ratio);
      }
    }
    return across_ranks();
  }

 private:
  /// p = factor · p of the parent.
  struct node {
    global_index parent;
    wide factor;
  };

  /// p of the `other` root = ratio · p of the root `tree`. `column` is a point of the other tree.
  struct meeting {
    local_index tree;
    global_index other;
    local_index column;
    wide ratio;
    double votes;
  };

  node find(local_index i) {
    wide factor = 1;
    while (nodes_[i].parent != i) {
      const node& above = nodes_[nodes_[i].parent];
      nodes_[i] = {above.parent, nodes_[i].factor * above.factor};
      factor *= nodes_[i].factor;
      i = static_cast<local_index>(nodes_[i].parent);
    }
    return {i, factor};
  }

  void join(local_index i, local_index j, wide ratio) {
    const auto [one, of_one] = find(i);
    const auto [other, of_other] = find(j);
    if (one < other) nodes_[other] = {one, ratio * of_one / of_other};
    if (other < one) nodes_[one] = {other, of_other / (ratio * of_one)};
  }

  std::vector<node> flattened() {
    for (local_index i = 0; i < n_; ++i) nodes_[i] = find(i);
    return nodes_;
  }

  /// The pairs of trees that a link of at least the weight `least` joins, the most votes first.
  [[nodiscard]] std::vector<meeting> meetings(const std::vector<node>& at, float least,
                                              global_index first = 0) const {
    std::vector<meeting> all;
    std::vector<meeting> row;
    for (local_index i = 0; i < n_; ++i) {
      row.clear();
      for (entry_index k = entries_.offsets[i]; k < entries_.offsets[i + 1]; ++k) {
        const local_index j = entries_.columns[k];
        if (j >= std::ssize(at) || at[j].parent == at[i].parent || links_[k].weight == 0) continue;
        const wide ratio = links_[k].ratio * at[i].factor / at[j].factor;
        row.push_back({static_cast<local_index>(at[i].parent - first), at[j].parent, j, ratio,
                       links_[k].weight});
      }
      for (meeting& m : summed(row)) {
        if (m.votes >= least) all.push_back({m.tree, m.other, m.column, m.ratio, 1});
      }
    }
    all = summed(all);
    std::ranges::stable_sort(all, std::greater{}, &meeting::votes);
    return all;
  }

  /// One for each pair of trees, whose phases are added up with their votes.
  static std::vector<meeting> summed(std::vector<meeting>& list) {
    const auto pair = [](const meeting& m) { return std::pair(m.tree, m.other); };
    std::ranges::sort(list, {}, pair);
    std::vector<meeting> sums;
    for (auto m = list.begin(); m != list.end();) {
      meeting sum = *m;
      wide phase{};
      for (; m != list.end() && pair(*m) == pair(sum); ++m)
        phase += m->votes * m->ratio / std::abs(m->ratio);
      sum.votes = std::abs(phase);
      if (!(sum.votes > 0)) continue;
      sum.ratio = std::abs(sum.ratio) * phase / sum.votes;
      sums.push_back(sum);
    }
    return sums;
  }

  std::vector<wide> across_ranks() {
    const global_index first = a_.row_owners().begin(a_.team().rank());
    std::vector<node> roots = flattened();
    for (node& v : roots) v.parent += first;
    const std::vector<meeting> borders = meetings(a_.with_ghosts(roots), 1e-30F, first);
    std::vector<node> labels(n_);  // of each row's tree: the least root met, and p of its own root
    for (local_index i = 0; i < n_; ++i) labels[i] = {roots[i].parent, 1};
    for (bool changed = true; on_any_rank(a_.team(), changed);) {
      changed = false;
      const std::vector<node> known = a_.with_ghosts(labels);
      for (const meeting& m : borders) {
        if (known[m.column].parent >= labels[m.tree].parent) continue;
        labels[m.tree] = {known[m.column].parent, known[m.column].factor / m.ratio};
        changed = true;
      }
      for (local_index i = 0; i < n_; ++i) labels[i] = labels[nodes_[i].parent];
    }
    std::vector<wide> p(n_);
    for (local_index i = 0; i < n_; ++i) p[i] = nodes_[i].factor * labels[i].factor;
    return p;
  }

  const setup_matrix<T>& a_;
  const local_csr<T>& entries_;
  std::span<const potential_link<wide>> links_;
  local_index n_;
  std::vector<node> nodes_;
};

}  // namespace sparloom::detail
