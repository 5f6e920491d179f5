#pragma once

// Approximate minimum degree (Amestoy, Davis and Duff) on the pattern of A + Aᵀ. An eliminated
// vertex becomes an element, which stands for the clique of its neighbours. Variables with the same
// neighbours merge into one of greater weight.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/storage/detail/spgemm/transpose.hpp>

namespace sparloom::detail {

/// Of LU without pivoting on a symmetric pattern.
struct elimination_counts {
  double below_diagonal = 0;
  double flops = 0;

  void add_pivot(double later_neighbours) {
    below_diagonal += later_neighbours;
    flops += later_neighbours * (2 * later_neighbours + 1);
  }
};

class minimum_degree {
 public:
  /// `a` has sorted rows.
  template <Scalar T>
  explicit minimum_degree(const local_csr<T>& a)
      : vertices_(a.rows()), members_(a.rows()), first_of_degree_(a.rows() + 1, none) {
    const local_csr<T> at = transposed(a, 1);
    const auto row = [](const local_csr<T>& m, local_index i) {
      return std::span(m.columns).subspan(m.offsets[i], m.offsets[i + 1] - m.offsets[i]);
    };
    const double dense = 16 + 10 * std::sqrt(a.rows());
    for (local_index i = a.rows() - 1; i >= 0; --i) {
      vertex& v = vertices_[i];
      v.start = std::ssize(lists_);
      std::ranges::set_union(row(a, i), row(at, i), std::back_inserter(lists_));
      lists_.erase(std::remove(lists_.begin() + v.start, lists_.end(), i), lists_.end());
      v.degree = v.length = static_cast<local_index>(std::ssize(lists_) - v.start);
      v.last_merged = i;
      v.weight = v.length > dense ? 0 : 1;
      v.weight == 0 ? dense_.push_back(i) : enlist(i);
    }
  }

  /// The vertices in the order of their elimination. Dense rows come last. For one call.
  std::vector<local_index> order() {
    std::vector<local_index> order;
    for (left_ = static_cast<local_index>(vertices_.size() - dense_.size()); left_ > 0;) {
      while (first_of_degree_[least_] == none) ++least_;
      const local_index p = first_of_degree_[least_];
      form_element(p);
      measure_elements(p);
      for (const local_index i : members_[p]) prune(i, p);
      merge_twins();
      update_degrees(p);
      auto later = static_cast<double>(vertices_[p].degree + std::ssize(dense_));
      for (local_index i = p; i != none; i = vertices_[i].next_merged) {
        order.push_back(i);
        counts.add_pivot(later++);
      }
    }
    for (local_index k = 0; k < std::ssize(dense_); ++k) counts.add_pivot(k);
    order.insert(order.end(), dense_.rbegin(), dense_.rend());
    return order;
  }

  elimination_counts counts;  ///< of that order

 private:
  static constexpr local_index none = -1;

  struct vertex {
    entry_index start = 0;  // of its list: so many `elements`, then variables up to `length`
    local_index elements = 0;
    local_index length = 0;
    local_index weight = 0;   // 0 unless it is a variable that stands for itself
    local_index degree = 0;   // of an element: its members' weight
    local_index outside = 0;  // of an element: that of those outside the newest element
    local_index step = none;  // the latest pivot that touched it
    local_index before = none;
    local_index after = none;
    local_index next_merged = none;
    local_index last_merged = none;
  };

  std::span<local_index> list(local_index i) {
    return std::span(lists_).subspan(vertices_[i].start, vertices_[i].length);
  }

  void enlist(local_index i) {
    vertex& v = vertices_[i];
    v.before = none;
    v.after = std::exchange(first_of_degree_[v.degree], i);
    if (v.after != none) vertices_[v.after].before = i;
    least_ = std::min(least_, v.degree);
  }

  void unlist(local_index i) {
    const vertex& v = vertices_[i];
    (v.before == none ? first_of_degree_[v.degree] : vertices_[v.before].after) = v.after;
    if (v.after != none) vertices_[v.after].before = v.before;
  }

  void absorb(local_index element) { std::vector<local_index>().swap(members_[element]); }

  void merge(local_index i, local_index into) {
    vertices_[vertices_[into].last_merged].next_merged = i;
    vertices_[into].last_merged = vertices_[i].last_merged;
  }

  /// The members of p are its variables and those of its elements, which it absorbs.
  void form_element(local_index p) {
    unlist(p);
    left_ -= std::exchange(vertices_[p].weight, 0);
    const auto take = [&](local_index i) {
      if (vertices_[i].weight == 0 || std::exchange(vertices_[i].step, p) == p) return;
      unlist(i);
      members_[p].push_back(i);
    };
    for (const local_index e : list(p).first(vertices_[p].elements)) {
      std::ranges::for_each(members_[e], take);
      absorb(e);
    }
    std::ranges::for_each(list(p).subspan(vertices_[p].elements), take);
  }

  /// |Lₑ \ Lₚ| for each element e that meets p.
  void measure_elements(local_index p) {
    for (const local_index i : members_[p]) {
      for (const local_index e : list(i).first(vertices_[i].elements)) {
        vertex& element = vertices_[e];
        if (std::exchange(element.step, p) != p) element.outside = element.degree;
        element.outside -= vertices_[i].weight;
      }
    }
  }

  /// Replaces what p covers in the list of i by p, and bounds the degree of i outside p.
  void prune(local_index i, local_index p) {
    vertex& v = vertices_[i];
    const std::span<local_index> mine = list(i);
    local_index kept = 0;
    entry_index degree = 0;
    for (const local_index e : mine.first(v.elements)) {
      if (vertices_[e].outside == 0) absorb(e);
      if (members_[e].empty()) continue;
      degree += vertices_[e].outside;
      mine[kept++] = e;
    }
    const local_index elements = kept;
    for (const local_index j : mine.subspan(v.elements)) {
      if (vertices_[j].weight == 0 || vertices_[j].step == p) continue;
      degree += vertices_[j].weight;
      mine[kept++] = j;
    }
    if (kept == 0) {  // eliminating it with p adds no fill
      left_ -= std::exchange(v.weight, 0);
      return merge(i, p);
    }
    mine[kept] = p;  // there is room, because p or one of its elements has left
    std::swap(mine[kept], mine[elements]);
    v.elements = elements + 1;
    v.length = kept + 1;
    v.degree = static_cast<local_index>(std::min<entry_index>(v.degree, degree));
    sums_.emplace_back(std::accumulate(mine.begin(), mine.begin() + v.length, entry_index{0}), i);
  }

  /// Twins have the same sum of their lists.
  void merge_twins() {
    std::ranges::sort(sums_);
    for (auto one = sums_.begin(); one != sums_.end(); ++one) {
      const local_index i = one->second;
      if (vertices_[i].weight == 0) continue;
      for (auto other = one + 1; other != sums_.end() && other->first == one->first; ++other) {
        const local_index j = other->second;
        if (vertices_[j].weight == 0 || !same_lists(i, j)) continue;
        vertices_[i].weight += std::exchange(vertices_[j].weight, 0);
        merge(j, i);
      }
    }
    sums_.clear();
  }

  bool same_lists(local_index i, local_index j) {
    if (vertices_[i].length != vertices_[j].length) return false;
    for (const local_index k : {i, j}) {
      std::ranges::sort(list(k).first(vertices_[k].elements));
      std::ranges::sort(list(k).subspan(vertices_[k].elements));
    }
    return std::ranges::equal(list(i), list(j));
  }

  void update_degrees(local_index p) {
    std::erase_if(members_[p], [&](local_index i) { return vertices_[i].weight == 0; });
    local_index weight = 0;
    for (const local_index i : members_[p]) weight += vertices_[i].weight;
    vertices_[p].degree = weight;
    for (const local_index i : members_[p]) {
      vertex& v = vertices_[i];
      v.degree = std::min(v.degree, left_ - weight) + weight - v.weight;
      enlist(i);
    }
  }

  std::vector<vertex> vertices_;
  std::vector<local_index> lists_;
  std::vector<std::vector<local_index>> members_;  // of the elements that are not absorbed
  std::vector<local_index> first_of_degree_;
  std::vector<local_index> dense_;
  std::vector<std::pair<entry_index, local_index>> sums_;
  local_index least_ = 0;  // no degree is lower
  local_index left_ = 0;   // the weight of all variables
};

}  // namespace sparloom::detail
