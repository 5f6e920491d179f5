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
  local_format(const St& storage, const Sc& schedule)
      : store([storage](const row_view<T>& a) { return any_stored_rows<T>(storage.store(a)); }),
        assign([schedule](std::span<const entry_index> work_prefix, int threads) {
          return schedule.assign(work_prefix, threads);
        }) {
    if constexpr (requires { requires St::in_single_precision_too; }) {
      store_single = [storage](const row_view<single_t<T>>& a) {
        return any_stored_rows<single_t<T>>(storage.store(a));
      };
    }
  }

  std::function<any_stored_rows<T>(const row_view<T>&)> store;
  std::function<thread_blocks(std::span<const entry_index>, int)> assign;
  /// The same storage for a single-precision cycle, if it offers that.
  std::function<any_stored_rows<single_t<T>>(const row_view<single_t<T>>&)> store_single;
  local_index width = 1;  ///< the vectors that the stored rows multiply at once
};

}  // namespace sparloom::detail
