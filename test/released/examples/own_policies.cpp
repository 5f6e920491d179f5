// A storage, a partitioner, a schedule and a smoother of your own, under the library's CG.
// docs/policies.md explains them, and own_transport.cpp has the fifth kind.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <span>
#include <vector>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

namespace {

template <sl::Scalar T>
struct row_lists {
  struct entry {
    sl::local_index column;
    T value;
  };
  std::vector<std::vector<entry>> rows;

  void multiply(const T* x, T* y, const sl::epilogue<T>& then) const {
    for (sl::local_index i = 0; i < std::ssize(rows); ++i) {
      T sum{};
      for (const auto [j, value] : rows[i]) sum += value * x[j];
      then.finish(sum, y, i);
    }
  }

  void visit(const auto& f) const {
    for (sl::local_index i = 0; i < std::ssize(rows); ++i) {
      for (const auto [j, value] : rows[i]) f(i, j, value);
    }
  }
};

struct lists {
  template <sl::Scalar T>
  row_lists<T> store(const sl::row_view<T>& a) const {
    row_lists<T> stored;
    for (sl::local_index i = 0; i < a.rows(); ++i) {
      auto& row = stored.rows.emplace_back();
      for (auto k = a.begin[i]; k < a.end[i]; ++k) row.push_back({a.column(k), a.values[k]});
    }
    return stored;
  }
};

/// Keeps each entry with its mirror image.
struct mirrored {
  static sl::placement place(const sl::ownership& rows, const sl::ownership& /*cols*/) {
    return {.holder = [rows](auto i, auto j) { return rows.owner(std::min(i, j)); }};
  }
};

/// Deals runs of rows to the threads in turn.
struct dealt {
  sl::local_index run = 256;

  sl::thread_blocks assign(std::span<const sl::entry_index> work_prefix, int threads) const {
    const auto rows = static_cast<sl::local_index>(work_prefix.size() - 1);
    sl::thread_blocks blocks(threads);
    for (sl::local_index i = 0; i < rows; i += run) {
      blocks[i / run % threads].push_back({i, std::min(i + run, rows)});
    }
    return blocks;
  }
};

/// x += weights ∘ (b − A x)
template <sl::Scalar T>
struct weighted_steps {
  sl::basic_matrix<T> A;
  std::vector<T> weights;
  std::vector<T> product;

  void pre(const T* b, T* x) {
    for (std::size_t i = 0; i < weights.size(); ++i) x[i] = weights[i] * b[i];
  }

  void post(const T* b, T* x) {
    A.apply({x, weights.size()}, product, sl::unchecked);
    for (std::size_t i = 0; i < weights.size(); ++i) x[i] += weights[i] * (b[i] - product[i]);
  }
};

struct cautious_jacobi {
  template <sl::Scalar T>
  weighted_steps<T> prepare(const sl::smoother_input<T>& input) const {
    weighted_steps<T> steps{input.matrix, {}, input.matrix.make_vector()};
    const auto damping = static_cast<sl::real_t<T>>(1 / input.radius);
    for (const T d : input.diagonal) steps.weights.push_back(d == T{} ? T{} : damping / d);
    return steps;
  }
};

static_assert(sl::Storage<lists, double> && sl::Partitioner<mirrored> && sl::Schedule<dealt> &&
              sl::Smoother<cautious_jacobi, double>);

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  const sl::csr_rows<double> rows = sl::gallery(team, "jumps:10");
  const sl::matrix<double, lists, mirrored, sl::p2p, dealt> A(team, rows, {.schedule = {64}});
  const sl::relaxation M(A, cautious_jacobi{});

  // The rows' sums are the right side whose solution is all ones.
  std::vector<double> b = A.make_vector();
  for (sl::local_index i = 0; i < rows.size(); ++i) {
    for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) b[i] += rows.values[k];
  }
  std::vector<double> x = A.make_vector();
  const sl::solve_result result = sl::cg(A, b, x, M, {.rtol = 1e-12});
  if (team.rank() == 0) std::cout << result.iterations << " iterations\n";
  return std::ranges::all_of(x, [](double value) { return std::abs(value - 1) < 1e-5; }) ? 0 : 1;
}
