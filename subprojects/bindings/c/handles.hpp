#pragma once

// What the handles of sparloom.h hold, and the checks that its functions share.

#include <array>
#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include <sparloom/core/threads.hpp>

#ifdef SPARLOOM_C_WITH_MPI
#include <sparloom/api_mpi.hpp>
#else
#include <sparloom/api.hpp>
#endif

#pragma GCC visibility push(default)
#include <sparloom/sparloom.h>
#pragma GCC visibility pop

namespace c_api {

namespace sl = sparloom;

#ifdef SPARLOOM_C_WITH_MPI
using team = std::variant<sl::self, sl::mpi::team>;
#else
using team = std::variant<sl::self>;
#endif

template <sl::Scalar T>
struct matrix {
  sl::basic_matrix<T> entries;
  sl::setup_context<T> context{};
  sl::any_nullspace nullspace{};
};

template <sl::Scalar T>
struct solver {
  sl::solver<T> method;
  sl::solve_options options;
  sl::local_index rows;
};

template <template <class> class Part>
struct handle {
  std::shared_ptr<const team> owner;
  std::variant<Part<double>, Part<sparloom_complex>> part;
};

/// It needs no allocation, because it may be about a lack of memory.
inline thread_local std::array<char, 2048> message{};

inline void say(std::string_view words) {
  message[words.copy(message.data(), message.size() - 1)] = '\0';
}

/// The code of `body()`, which may throw.
template <std::invocable Body>
int guarded(const Body& body) noexcept {
  try {
    const sl::without_traps untrapped;
    say("");
    body();
    return message.front() == '\0' ? SPARLOOM_OK : SPARLOOM_NOT_CONVERGED;
  } catch (const std::exception& fault) {
    say(fault.what());
    return SPARLOOM_ERROR;
  }
}

}  // namespace c_api

struct sparloom_team {
  std::shared_ptr<const c_api::team> shared;
};
struct sparloom_matrix : c_api::handle<c_api::matrix> {};
struct sparloom_solver : c_api::handle<c_api::solver> {};

namespace c_api {

/// This rank's part in one collective call. Its checks throw `error`.
class call {
 public:
  explicit call(const sparloom_team* given)
      : owner(given ? given->shared : throw sl::error("the team is null")),
        ranks(std::visit([](const sl::any_team& any) { return any; }, *owner)) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    throw sl::error(cause + " on rank " + std::to_string(ranks.rank()));
  }

  /// Collective, so it also ends the call on all ranks if one has failed a check before.
  void require_same(std::int64_t value, const std::string& name) const {
    if (sl::min_over_ranks(ranks, value) != sl::max_over_ranks(ranks, value))
      throw sl::error("the ranks disagree on " + name);
  }

  void require_size(std::int64_t size, std::int64_t expected, const std::string& name) const {
    if (size < 0) refuse(name + negative);
    if (size != expected)
      refuse(name + " is " + std::to_string(size) + ", but the matrix has " +
             std::to_string(expected));
  }

  template <class V>
  std::span<V> array(V* data, std::int64_t size, const std::string& name) const {
    if (size < 0) refuse("the size of " + name + negative);
    if (size > 0 && data == nullptr) refuse(name + " is null");
    return {data, static_cast<std::size_t>(size)};
  }

  /// The real or complex part of a matrix or a solver.
  template <class Handle>
  auto& part_of(Handle* given, const std::string& name) const {
    if (given == nullptr) refuse("the " + name + " is null");
    if (given->owner != owner) refuse("the " + name + " belongs to another team");
    return given->part;
  }

  /// The same, where the function's suffix says which it must be.
  template <class Part, class Handle>
  Part& typed(Handle* given, const std::string& name) const {
    auto& part = part_of(given, name);
    if (!std::holds_alternative<Part>(part))
      refuse("the " + name +
             (part.index() == 0 ? " is real, not complex" : " is complex, not real"));
    return std::get<Part>(part);
  }

  const std::shared_ptr<const team> owner;
  const sl::any_team ranks;

 private:
  /// The Fortran module gives -1 for arrays of different shapes.
  static constexpr const char* negative = " is negative, or two arrays differ in size,";
};

/// The code of `body(call)`, the same on every rank.
template <std::invocable<const call&> Body>
int together(const sparloom_team* given, const Body& body) noexcept {
  return guarded([&] {
    const call now(given);
    sl::collectively(now.ranks, [&] { body(now); });
  });
}

/// The same for a `make(call)` that returns a new handle's contents.
template <class Handle, std::invocable<const call&> Make>
int create(const sparloom_team* given, Handle** place, const Make& make) noexcept {
  std::unique_ptr<Handle> made;
  const int code = together(given, [&](const call& now) {
    if (place == nullptr) now.refuse("the place for the new handle is null");
    made = std::make_unique<Handle>(make(now));
  });
  if (place != nullptr) *place = code == SPARLOOM_OK ? made.release() : nullptr;
  return code;
}

}  // namespace c_api
