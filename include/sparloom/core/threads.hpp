#pragma once

#include <pthread.h>

#include <cfenv>
#include <cstdint>
#include <exception>
#include <vector>

namespace sparloom {

/// While it lives, no floating-point exception traps on this thread. The traps and the flags are
/// then as before. A setup needs it where traps are on, since it tries smoothers that may overflow.
class without_traps {
 public:
  without_traps() { std::feholdexcept(&before_); }
  without_traps(const without_traps&) = delete;
  without_traps& operator=(const without_traps&) = delete;
  ~without_traps() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

namespace detail {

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

/// Whether this process was forked after the first call. GNU OpenMP would then wait for ever for
/// the parent's threads, so one thread runs all the shares in turn.
inline bool lost_its_threads() {
  static bool forked = false;
  [[maybe_unused]] static const int watch = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked;
}

[[gnu::noinline]] inline void run_on_threads(int threads, void (*call)(const void*, int),
                                             const void* body) {
  if (threads == 1) return call(body, 0);
  std::exception_ptr failure;
  int failed = threads;
#pragma omp parallel for num_threads(lost_its_threads() ? 1 : threads) schedule(static, 1)
  for (int t = 0; t < threads; ++t) {
    try {
      const without_traps untrapped;  // OpenMP's threads keep the traps that they began with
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

/// The results of `parallel_ranges`, in their order.
template <class Index, class Body>
auto of_ranges(Index n, int threads, const Body& body) {
  const int used = threads_for(n, threads);
  std::vector<decltype(body(n, n))> results(used);
  on_threads(used, [&](int t) {
    results[t] = body(split_point(n, used, t), split_point(n, used, t + 1));
  });
  return results;
}

/// Runs `body(i)` for each i in [0, n).
template <class Index, class Body>
void parallel_for(Index n, int threads, const Body& body) {
  parallel_ranges(n, threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

}  // namespace detail
}  // namespace sparloom
