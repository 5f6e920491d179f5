#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace sparloom::detail {

/// Cache-line-aligned memory that `resize` leaves untouched, so that the thread which fills a page
/// is the one that places it. Large arrays ask for huge pages: page faults otherwise cost more
/// than the arithmetic of a setup.
template <class T>
struct buffer_allocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  buffer_allocator() = default;
  template <class U>
  explicit buffer_allocator(const buffer_allocator<U>& /*other*/) {}

  T* allocate(std::size_t n) {
    void* memory = ::operator new(n * sizeof(T), alignment);
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
    if (n * sizeof(T) >= lead + huge_page) {
      const std::size_t whole_pages = (n * sizeof(T) - lead) / huge_page * huge_page;
      madvise(static_cast<std::byte*>(memory) + lead, whole_pages, MADV_HUGEPAGE);
    }
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t /*n*/) { ::operator delete(memory, alignment); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const buffer_allocator&) const = default;
};

/// A vector whose new elements hold no value until they are written.
template <class T>
using buffer = std::vector<T, buffer_allocator<T>>;

}  // namespace sparloom::detail
