#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/partition/detail/pointer_jumping.hpp>

namespace sparloom::detail {

/// What an entry (i, j) says: pⱼ = ratio · pᵢ, with a weight of up to 1, or 0 for nothing.
template <Scalar W>
struct potential_link {
  W ratio;
  float weight;
};

/// Finds p along a spanning forest that prefers heavy links. Within a rank, trees are joined class
/// by class of weight, as in Kruskal's method; across ranks, they hook onto a lower root near
/// them, as in Shiloach and Vishkin's. Where two trees meet in many rows, each row votes on the
/// phase between them.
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

  /// What a tree that meets one with a lower root proposes for its own `root`.
  struct hook {
    global_index root;
    node onto;
    double votes;
  };

  std::vector<wide> across_ranks() {
    const global_index first = a_.row_owners().begin(a_.team().rank());
    std::vector<node> roots = flattened();
    for (node& v : roots) v.parent += first;
    const std::vector<meeting> borders = meetings(with_ghosts_of<node>(a_, roots), 1e-30F, first);
    std::vector<node> labels(n_);  // of each row's tree: the least root met, and p of its own root
    for (local_index i = 0; i < n_; ++i) labels[i] = {roots[i].parent, 1};
    while (hook_roots(borders, labels)) follow_hooks(labels);
    std::vector<wide> p(n_);
    for (local_index i = 0; i < n_; ++i) p[i] = nodes_[i].factor * labels[i].factor;
    return p;
  }

  /// Collective. Each root takes the hook with the most votes. Returns whether there were any.
  bool hook_roots(const std::vector<meeting>& borders, std::vector<node>& labels) const {
    const any_team& team = a_.team();
    const ownership& owners = a_.row_owners();
    const std::vector<node> known = with_ghosts_of<node>(a_, labels);
    std::vector<hook> proposed;
    for (const meeting& m : borders) {
      const node& ours = labels[m.tree];
      const node& theirs = known[m.column];
      if (theirs.parent >= ours.parent) continue;
      proposed.push_back(
          {ours.parent, {theirs.parent, theirs.factor / (m.ratio * ours.factor)}, m.votes});
    }
    const auto owner = [&](const hook& h) { return owners.owner(h.root); };
    reduction_payload payload{.counts = {std::ssize(proposed)}};
    buffer<hook> hooks =
        sparse_all_to_all(team, grouped_by_rank<hook>(team, proposed, owner), &payload).items;
    std::ranges::stable_sort(hooks, std::greater{}, &hook::votes);
    for (const hook& h : hooks) {
      node& label = labels[h.root - owners.begin(team.rank())];
      if (label.parent == h.root) label = h.onto;
    }
    return payload.counts[0] > 0;
  }

  /// Collective. Each tree takes the label of the root that it names, and so on to the end.
  void follow_hooks(std::vector<node>& labels) const {
    const global_index first = a_.row_owners().begin(a_.team().rank());
    std::vector<pointer<node>> pointers;
    std::vector<local_index> pointer_of(n_, nowhere);
    for (local_index i = 0; i < n_; ++i) {
      if (nodes_[i].parent != i || labels[i].parent == first + i) continue;
      pointer_of[i] = static_cast<local_index>(pointers.size());
      pointers.push_back({labels[i].parent, labels[i]});
    }
    jump_pointers(
        a_.team(), a_.row_owners(), pointers,
        [&](local_index i) {
          return std::pair(pointer_of[i], node{first + i, 1});
        },
        [](const node& near, const node& far) {
          return node{far.parent, near.factor * far.factor};
        });
    for (local_index i = 0; i < n_; ++i) {
      if (const local_index k = pointer_of[nodes_[i].parent]; k != nowhere)
        labels[i] = pointers[k].path;
    }
  }

  const setup_matrix<T>& a_;
  const local_csr<T>& entries_;
  std::span<const potential_link<wide>> links_;
  local_index n_;
  std::vector<node> nodes_;
};

}  // namespace sparloom::detail
