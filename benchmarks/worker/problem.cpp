#include "worker/problem.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/io/matrix_market.hpp>
#include <sparloom/mpi/team.hpp>

#include "worker/measure.hpp"

namespace bench {
namespace {

namespace sl = sparloom;

sl::csr_rows<double> exchange_rows(int words) {
  const sl::global_index owned = sl::global_index{words} * ranks();
  sl::csr_rows<double> a{.cols = owned * ranks()};
  for (int peer = 0; peer < ranks(); ++peer) {
    for (int word = 0; word < words; ++word) {
      a.columns.push_back(peer * owned + sl::global_index{words} * rank() + word);
      a.values.push_back(1);
      a.offsets.push_back(std::ssize(a.values));
    }
  }
  return a;
}

share mine(const sl::ownership& owners) {
  const int total = sl::detail::narrow<int>(owners.size(), "the size of a benchmark's matrix");
  return {static_cast<int>(owners.begin(rank())), owners.count(rank()), total};
}

problem narrowed(const sl::mpi::team& team, sl::csr_rows<double> a) {
  const auto rows = sl::ownership::from_counts(team, a.size());
  const int entries = sl::detail::narrow<int>(a.values.size(), "the entries of one rank");
  return {.rows = mine(rows),
          .cols = mine(a.cols == rows.size() ? rows : sl::ownership::even(a.cols, ranks())),
          .offsets = {a.offsets.begin(), a.offsets.end()},
          .columns = {a.columns.begin(), a.columns.end()},
          .values = std::move(a.values),
          .coordinates = {},
          .nnz = sum_over_ranks(entries)};
}

}  // namespace

problem load(const std::string& name) {
  const sl::mpi::team team(MPI_COMM_WORLD);
  if (const std::string family = "exchange:"; name.starts_with(family)) {
    return narrowed(team, exchange_rows(std::stoi(name.substr(family.size()))));
  }
  if (!sl::is_gallery_name(name)) return narrowed(team, sl::read_matrix_market(team, name));
  problem a = narrowed(team, sl::gallery(team, name));
  a.coordinates = sl::gallery_coordinates(team, name);
  return a;
}

std::vector<double> random_vector(const share& part) {
  std::vector<double> x(part.count);
  for (int i = 0; i < part.count; ++i) x[i] = 2 * sl::detail::uniform(part.first + i) - 1;
  return x;
}

std::vector<double> gathered(std::span<const double> part) {
  return sl::detail::gather_all(sl::mpi::team(MPI_COMM_WORLD), part);
}

void plain_product(const problem& a, std::span<const double> x, std::span<double> y) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < a.rows.count; ++i) {
    double sum = 0;
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum += a.values[k] * x[a.columns[k]];
    y[i] = sum;
  }
}

double relative_error(std::span<const double> y, std::span<const double> exact) {
  std::vector<double> error(y.size());
  std::ranges::transform(y, exact, error.begin(), std::minus{});
  return std::sqrt(dot(error, error) / dot(exact, exact));
}

double true_residual(const problem& a, std::span<const double> b, std::span<const double> x) {
  std::vector<double> product(b.size());
  plain_product(a, gathered(x), product);
  return relative_error(product, b);
}

}  // namespace bench
