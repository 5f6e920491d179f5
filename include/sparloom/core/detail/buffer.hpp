#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace sparloom::detail {

/// Large arrays are mapped directly. They get huge pages, without which page faults cost more than
/// the arithmetic of a setup, and they go back to the system when freed instead of leaving holes in
/// the heap. Small ones are aligned to a cache line.
struct buffer_memory {
  static constexpr std::size_t large = std::size_t{3} << 20U;
  static constexpr std::align_val_t alignment{64};

  static void* allocate(std::size_t bytes) {
    if (bytes < large) return ::operator new(bytes, alignment);
    void* memory = mmap(nullptr, whole_pages(bytes), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    madvise(memory, whole_pages(bytes), MADV_HUGEPAGE);
    return memory;
  }

  static void release(void* memory, std::size_t bytes) {
    if (bytes < large) return ::operator delete(memory, alignment);
    munmap(memory, whole_pages(bytes));
  }

  /// Linux aligns a mapping of whole huge pages to them.
  static std::size_t whole_pages(std::size_t bytes) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    return (bytes + huge_page - 1) / huge_page * huge_page;
  }
};

/// Memory that `resize` leaves untouched, so that the thread which fills a page places it.
template <class T>
struct buffer_allocator {
  using value_type = T;

  buffer_allocator() = default;
  template <class U>
  explicit buffer_allocator(const buffer_allocator<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(buffer_memory::allocate(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t n) { buffer_memory::release(memory, n * sizeof(T)); }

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
