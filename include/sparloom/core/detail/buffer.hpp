#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#include <sparloom/core/detail/page_pool.hpp>

namespace sparloom::detail {

/// Large arrays come from the `page_pool`. Small ones are aligned to a cache line.
struct buffer_memory {
  static constexpr std::size_t large = std::size_t{1} << 18U;
  static constexpr std::align_val_t alignment{64};

  static void* allocate(std::size_t bytes) {
    return bytes < large ? ::operator new(bytes, alignment) : page_pool::one().take(bytes);
  }

  static void release(void* memory, std::size_t bytes) {
    if (bytes < large) return ::operator delete(memory, alignment);
    page_pool::one().give_back(memory, bytes);
  }
};

/// Memory that `resize` leaves untouched, so that the thread which fills a page places it.
template <class T>
struct buffer_allocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  buffer_allocator() = default;
  template <class U>
  explicit buffer_allocator(const buffer_allocator<U>& /*other*/) {}
  explicit buffer_allocator(T* memory) : lent(memory) {}
  [[nodiscard]] buffer_allocator select_on_container_copy_construction() const { return {}; }

  T* allocate(std::size_t n) {
    return lent != nullptr ? lent : static_cast<T*>(buffer_memory::allocate(n * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t n) {
    if (lent == nullptr) buffer_memory::release(memory, n * sizeof(T));
  }

  template <class U>
  void construct(U* place) {
    if (lent == nullptr) ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const buffer_allocator&) const = default;

  T* lent = nullptr;  ///< see `view_of`
};

/// A vector whose new elements hold no value until they are written.
template <class T>
using buffer = std::vector<T, buffer_allocator<T>>;

/// Returns the pages of the capacity beyond the size, which a huge page may have filled.
template <class T>
void release_spare_capacity(buffer<T>& values) {
  if (values.capacity() * sizeof(T) >= buffer_memory::large)
    page_pool::discard(values.data(), values.size() * sizeof(T), values.capacity() * sizeof(T));
}

/// A buffer that borrows `values`. It may only be read, moved and copied. A copy owns its memory.
template <class T>
buffer<T> view_of(std::span<const T> values) {
  if (values.empty()) return {};
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): nothing is written
  return buffer<T>(values.size(), buffer_allocator<T>(const_cast<T*>(values.data())));
}

template <class T>
bool is_view(const buffer<T>& values) {
  return values.get_allocator().lent != nullptr;
}

}  // namespace sparloom::detail
