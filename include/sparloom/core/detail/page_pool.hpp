#pragma once

// The memory of large arrays. It comes in huge pages, without which page faults cost more than the
// arithmetic of a setup. While a call of the library lasts, arrays share those pages, and take the
// place of freed ones. Then what is spare goes back, and leaves no holes in the heap.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include <sparloom/core/index.hpp>  // which asks for C++20

namespace sparloom::detail {

class page_pool {
 public:
  /// While one lives on any thread, freed pages are kept.
  struct scope {
    [[gnu::noinline]] scope() { one().count_scopes(1); }
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    [[gnu::noinline]] ~scope() { one().count_scopes(-1); }
  };

  static page_pool& one() {
    static constinit page_pool pool;
    return pool;
  }

  /// From the shortest spare run that is long enough, or else from the system.
  [[gnu::noinline]] void* take(std::size_t bytes) {
    bytes = rounded(bytes, page);
    const std::scoped_lock lock(mutex_);
    run* best = nullptr;
    for (run& r : spare_) {
      if (r.size() >= bytes && (best == nullptr || r.size() < best->size())) best = &r;
    }
    const run found = best != nullptr ? std::exchange(*best, {}) : joined(mapped(bytes));
    // Linux maps downwards, so the next mapping joins what is left at the lower end.
    keep(found.first(found.size() - bytes));
    return found.last(bytes).data();
  }

  [[gnu::noinline]] void give_back(void* memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    keep({static_cast<std::byte*>(memory), rounded(bytes, page)});
  }

  /// Frees what lies beyond the `used` of so many `bytes` that were taken, until it is written.
  static void discard(void* memory, std::size_t used, std::size_t bytes) {
    used = rounded(used, page);
    bytes = rounded(bytes, page);
    if (used < bytes) madvise(static_cast<std::byte*>(memory) + used, bytes - used, MADV_DONTNEED);
  }

 private:
  using run = std::span<std::byte>;
  static constexpr std::size_t page = 65536;  // the largest of any processor
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  static std::size_t rounded(std::size_t bytes, std::size_t unit) {
    return (bytes + unit - 1) / unit * unit;
  }

  static void unmap(run pages) {
    if (!pages.empty()) munmap(pages.data(), pages.size());
  }

  static run mapped(std::size_t bytes) {
    const std::size_t whole = rounded(bytes, huge_page);  // which Linux aligns to them
    void* memory = mmap(nullptr, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    madvise(memory, whole, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(memory), whole};
  }

  /// With its spare neighbours, which it takes.
  run joined(run pages) {
    for (run& r : spare_) {
      if (r.empty() ||
          (r.data() + r.size() != pages.data() && pages.data() + pages.size() != r.data()))
        continue;
      pages = {std::min(r.data(), pages.data()), r.size() + pages.size()};
      r = {};
    }
    return pages;
  }

  /// It takes the place of the shortest run.
  void keep(run freed) {
    if (scopes_ == 0 || freed.empty()) return unmap(freed);
    freed = joined(freed);
    unmap(std::exchange(*std::ranges::min_element(spare_, {}, &run::size), freed));
  }

  void count_scopes(int change) {
    const std::scoped_lock lock(mutex_);
    scopes_ += change;
    if (scopes_ > 0) return;
    for (run& r : spare_) unmap(std::exchange(r, {}));
  }

  std::mutex mutex_;
  std::array<run, 32> spare_{};
  int scopes_ = 0;
};

}  // namespace sparloom::detail
