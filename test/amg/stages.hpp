#pragma once

// A level of a hierarchy beside its matrix as plain rows, for checking one stage of the setup.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include <sparloom/amg/detail/setup/hierarchy.hpp>
#include <sparloom/amg/detail/setup/strength.hpp>
#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"

namespace test::stages {

namespace sl = sparloom;
using sl::detail::uniform;
using sparse = whole_matrix<double>;
using level = sl::detail::level<double>;
using by_rows = std::vector<std::map<global_index, double>>;
using index_sets = std::vector<std::set<global_index>>;

inline constexpr double theta = 0.25;

/// A grid with uneven weights and long links, some of the wrong sign, and some rows that their
/// diagonal dwarfs. If `directed`, the two ways along a link differ, and some links go one way.
inline sparse network(global_index side, bool directed) {
  laplacian graph{side * side};
  const auto connect = [&](global_index i, global_index j, double factor) {
    const double weight = factor * std::pow(10, uniform(i * graph.n + j));
    graph.pull(i, j, weight);
    if (directed && pick(4, i, j) == 0) return;
    graph.pull(j, i, directed ? weight * std::pow(4, uniform(j * graph.n + i)) : weight);
  };
  for (global_index i = 0; i < graph.n; ++i) {
    if (i % side > 0) connect(i, i - 1, 1);
    if (i >= side) connect(i, i - side, 1);
    if (i > side && i % 3 == 0) connect(i, i - side - 1, -0.02);
    if (i > 0 && i % 5 == 0) connect(i, pick(i, i), 0.5);
    graph.ground(i, i % 37 == 0 ? 1e4 : 0.01);
  }
  return graph.matrix();
}

inline level level_of(const sparse& a, const sl::ownership& owners) {
  return sl::detail::finest_level<double>(
      sl::bra<double>(world(), a.share(owners, world().rank())));
}

inline level level_of(const sparse& a) { return level_of(a, ragged(a.rows, world().size(), 1)); }

inline by_rows rows_of(const sparse& a) {
  by_rows rows(a.rows);
  for (const auto& [i, j, value] : a.entries) rows[i][j] = value;
  return rows;
}

inline by_rows rows_of(const sl::any_team& team, const sl::detail::local_matrix<double>& a) {
  return rows_of(joined(team, sl::detail::globalised(a, 1)));
}

inline by_rows rows_of(const sl::dense_rows<double>& mine) {
  const std::vector<double> values = joined(world(), mine.values);
  by_rows rows(values.size() / mine.cols);
  for (global_index k = 0; k < std::ssize(values); ++k)
    rows[k / mine.cols][k % mine.cols] = values[k];
  return rows;
}

inline by_rows product(const by_rows& a, const by_rows& b) {
  by_rows ab(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const auto& [k, left] : a[i]) {
      for (const auto& [j, right] : b[k]) ab[i][j] += left * right;
    }
  }
  return ab;
}

inline by_rows transpose(const by_rows& a, global_index cols) {
  by_rows turned(cols);
  for (global_index i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) turned[j][i] = value;
  }
  return turned;
}

inline double at(const by_rows& a, global_index i, global_index j) {
  return a[i].contains(j) ? a[i].at(j) : 0;
}

/// The largest difference between two entries, where a NaN counts as infinite.
inline double gap(const by_rows& a, const by_rows& b) {
  REQUIRE(a.size() == b.size());
  double most = 0;
  const auto note = [&](double difference) {
    most = std::isnan(difference) ? HUGE_VAL : std::max(most, difference);
  };
  for (global_index i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) note(std::abs(value - at(b, i, j)));
    for (const auto& [j, value] : b[i]) note(std::abs(value - at(a, i, j)));
  }
  return most;
}

/// By the definition, for a positive diagonal.
inline index_sets strong_sets(const by_rows& a) {
  index_sets strong(a.size());
  for (global_index i = 0; i < std::ssize(a); ++i) {
    double largest = 0;
    for (const auto& [j, value] : a[i]) largest = std::max(largest, -value);
    if (a[i].at(i) > 100 * largest) continue;
    for (const auto& [j, value] : a[i]) {
      if (value < 0 && -value >= theta * largest) strong[i].insert(j);
    }
  }
  return strong;
}

inline sl::detail::strength<double> links_of(const level& fine) {
  return {fine.team(), fine.a, fine.halo, fine.norms, theta};
}

}  // namespace test::stages
