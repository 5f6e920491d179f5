#pragma once

#include <functional>
#include <span>

#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// A storage and a schedule, without their types.
template <Scalar T>
struct local_format {
  template <Storage<T> St, Schedule Sc>
  local_format(St storage, Sc schedule)
      : store([storage](const row_view<T>& a) { return any_stored_rows<T>(storage.store(a)); }),
        assign([schedule](std::span<const entry_index> work_prefix, int threads) {
          return schedule.assign(work_prefix, threads);
        }) {}

  std::function<any_stored_rows<T>(const row_view<T>&)> store;
  std::function<thread_blocks(std::span<const entry_index>, int)> assign;
  local_index width = 1;  ///< the vectors that the stored rows multiply at once
};

}  // namespace sparloom::detail
