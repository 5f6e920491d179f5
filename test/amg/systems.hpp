#pragma once

// The systems that the AMG suites solve, and checks that use plain loops over whole vectors.

#include <cmath>
#include <complex>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/io/gallery.hpp>

#include "support/products.hpp"

namespace test {

/// Sums the repeats among `entries`, and sorts them.
template <class T>
whole_matrix<T> summed(global_index n, const std::vector<sparloom::triplet<T>>& entries) {
  std::map<std::pair<global_index, global_index>, T> sums;
  for (const auto& [i, j, value] : entries) sums[{i, j}] += value;
  whole_matrix<T> a{n, n};
  for (const auto& [at, value] : sums) a.entries.push_back({at.first, at.second, value});
  return a;
}

/// Collective. Every rank's part, in order.
template <class V>
std::vector<V> joined(const sparloom::any_team& team, const std::vector<V>& mine) {
  return sparloom::detail::gather_all<V>(team, mine);
}

/// Collective.
template <class T>
whole_matrix<T> joined(const sparloom::any_team& team, const sparloom::csr_rows<T>& mine) {
  const auto owners = sparloom::ownership::from_counts(team, mine.size());
  std::vector<sparloom::triplet<T>> entries;
  for (int i = 0; i < mine.size(); ++i) {
    for (auto k = mine.offsets[i]; k < mine.offsets[i + 1]; ++k) {
      entries.push_back({owners.begin(team.rank()) + i, mine.columns[k], mine.values[k]});
    }
  }
  return {owners.size(), mine.cols, joined(team, entries)};
}

template <class T = double>
whole_matrix<T> whole_gallery(std::string_view name) {
  const sparloom::self alone(1);
  return joined(alone, sparloom::gallery<T>(alone, name));
}

/// `a` with each entry replaced by `change(i, j, value)`.
template <class T, class Change>
whole_matrix<T> changed(whole_matrix<T> a, const Change& change) {
  for (auto& [i, j, value] : a.entries) value = change(i, j, value);
  return a;
}

template <class T>
whole_matrix<T> scaled(whole_matrix<T> a, sparloom::real_t<T> factor) {
  for (auto& entry : a.entries) entry.value *= factor;
  return a;
}

/// A graph Laplacian, one weighted edge at a time.
struct laplacian {
  global_index n;
  std::vector<sparloom::triplet<double>> entries{};

  void pull(global_index i, global_index j, double weight) {
    entries.insert(entries.end(), {{i, i, weight}, {i, j, -weight}});
  }
  void link(global_index i, global_index j, double weight = 1) {
    pull(i, j, weight);
    pull(j, i, weight);
  }
  void ground(global_index i, double weight) { entries.push_back({i, i, weight}); }

  /// A grid of `side` × `side` vertices, from the vertex `first` on.
  void add_grid(global_index first, global_index side) {
    for (global_index k = 0; k < side * side; ++k) {
      if (k % side > 0) link(first + k, first + k - 1);
      if (k >= side) link(first + k, first + k - side);
    }
  }

  [[nodiscard]] whole_matrix<double> matrix() const { return summed(n, entries); }
};

/// Entries between −1/2 and 1/2 that depend on the index and the seed alone.
template <class T = double>
std::vector<T> noise(global_index n, std::uint64_t seed = 0) {
  using real = sparloom::real_t<T>;
  std::vector<T> values(n);
  for (global_index i = 0; i < n; ++i) {
    const std::uint64_t key = sparloom::detail::hash(seed + 100) + i;
    values[i] = static_cast<real>(sparloom::detail::uniform(key) - 0.5);
    if constexpr (sparloom::detail::is_complex<T>) {
      values[i].imag(static_cast<real>(sparloom::detail::uniform(~key) - 0.5));
    }
  }
  return values;
}

/// This rank's part of `whole`, as `a` shares it out.
template <class T>
std::vector<T> part_for(const sparloom::basic_matrix<T>& a, const std::vector<T>& whole) {
  return part_of(whole, a.row_owners(), a.team().rank());
}

template <class T>
std::complex<double> inner(const std::vector<T>& u, const std::vector<T>& v) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < u.size(); ++i) {
    sum += std::conj(std::complex<double>(u[i])) * std::complex<double>(v[i]);
  }
  return sum;
}

/// ‖u − v‖ / ‖v‖
template <class T>
double relative_distance(std::vector<T> u, const std::vector<T>& v) {
  REQUIRE(u.size() == v.size());
  for (std::size_t i = 0; i < u.size(); ++i) u[i] -= v[i];
  return std::sqrt(inner(u, u).real() / inner(v, v).real());
}

/// Collective. The whole of M r.
template <class T, class M>
std::vector<T> applied(const sparloom::basic_matrix<T>& a, const M& m, const std::vector<T>& r) {
  auto z = a.make_vector();
  m.apply(part_for(a, r), z);
  return joined(a.team(), z);
}

/// Collective. Requires ⟨u, M v⟩ = ⟨M u, v⟩ and ⟨u, M u⟩ > 0, for rough vectors and a smooth one.
template <class T, class M>
void check_hermitian_definite(const sparloom::basic_matrix<T>& a, const M& m, double tolerance) {
  const std::vector<T> u = noise<T>(a.rows(), 1);
  const std::vector<T> M_u = applied(a, m, u);
  std::vector<T> A_u = a.make_vector();
  a.apply(part_for(a, u), A_u);
  REQUIRE(inner(u, M_u).real() > 0);
  for (const auto& v : {noise<T>(a.rows(), 2), joined(a.team(), A_u), M_u}) {
    const std::vector<T> M_v = applied(a, m, v);
    REQUIRE(inner(v, M_v).real() > 0);
    const double size = std::sqrt(inner(u, M_u).real() * inner(v, M_v).real());
    REQUIRE(std::abs(inner(u, M_v) - inner(M_u, v)) <= tolerance * size);
  }
}

}  // namespace test
