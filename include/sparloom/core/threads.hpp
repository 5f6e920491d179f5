#pragma once

#include <cstdint>
#include <exception>

namespace sparloom::detail {

/// Where part `k` begins when `n` items are cut into `parts` nearly equal runs.
template <class Index>
constexpr Index split_point(Index n, std::int64_t parts, std::int64_t k) {
  return static_cast<Index>(n / parts * k + n % parts * k / parts);
}

/// `threads`, or 1 where waking them costs more than `work` memory accesses. There is nothing in
/// between, because OpenMP runtimes end and restart threads when a region's size changes.
constexpr int threads_for(std::int64_t work, int threads) {
  constexpr std::int64_t worth_a_wake_up = 16384;
  return work < worth_a_wake_up ? 1 : threads;
}

[[gnu::noinline]] inline void run_on_threads(int threads, void (*call)(const void*, int),
                                             const void* body) {
  if (threads == 1) return call(body, 0);
  std::exception_ptr failure;
  int failed = threads;
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int t = 0; t < threads; ++t) {
    try {
      call(body, t);
    } catch (...) {
#pragma omp critical(sparloom_failure)
      if (t < failed) {
        failed = t;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Runs `body(t)` for each t below `threads`, one per thread, and passes on the first exception.
/// The library has just the one parallel region above, so each body is compiled once.
template <class Body>
void on_threads(int threads, const Body& body) {
  run_on_threads(
      threads, [](const void* erased, int t) { (*static_cast<const Body*>(erased))(t); }, &body);
}

/// Runs `body(begin, end)` on an equal share of [0, n) in each thread.
template <class Index, class Body>
void parallel_ranges(Index n, int threads, const Body& body) {
  const int used = threads_for(n, threads);
  on_threads(used, [&](int t) { body(split_point(n, used, t), split_point(n, used, t + 1)); });
}

/// Runs `body(i)` for each i in [0, n).
template <class Index, class Body>
void parallel_for(Index n, int threads, const Body& body) {
  parallel_ranges(n, threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

}  // namespace sparloom::detail
