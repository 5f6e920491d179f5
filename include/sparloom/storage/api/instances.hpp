#pragma once

#include <sparloom/core/instances.hpp>
#include <sparloom/storage/api/storages.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_STORAGE_INSTANCES(PREFIX, T)                                             \
  namespace sparloom {                                                                    \
  PREFIX detail::any_stored_rows<T> csc::store(const row_view<T>&) const;                 \
  PREFIX detail::any_stored_rows<T> sliced::store(const row_view<T>&) const;              \
  PREFIX detail::any_stored_rows<T> automatic::store(const row_view<T>&) const;           \
  PREFIX detail::any_stored_rows<T> detail::interleaved::store(const row_view<T>&) const; \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_STORAGE_INSTANCES)
