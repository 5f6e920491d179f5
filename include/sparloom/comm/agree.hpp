#pragma once

// How one rank's failure becomes every rank's error.
//
// Every setup-time communication begins with `sync_errors`, an all-reduce of the lowest failed
// rank. A rank that throws unwinds to the enclosing `agree` and enters that all-reduce there, where
// it matches the next `sync_errors` of the others. All ranks then throw the same error, and no
// message is in flight. Code inside `agree` may therefore throw anywhere, provided that it calls
// `sync_errors` between its last allocation and each communication.

#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include <sparloom/core/error.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom::detail {

/// A message that needs no allocation, because it may be about a lack of memory.
using error_message = std::array<char, 2048>;

inline error_message message_for_rank(int rank, const char* cause) {
  error_message message{};
  std::snprintf(message.data(), message.size(), "%s on rank %d", cause, rank);
  return message;
}

/// An error that every rank of one team is already throwing.
class agreed_error : public error {
 public:
  agreed_error(const team_backend* team, const error_message& message)
      : error(sliced(message)), team_(team), message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.data(); }
  [[nodiscard]] bool known_to(const any_team& team) const { return team_ == &backend_of(team); }

 private:
  /// The base class needs the message too, for a caller who catches `error` by value.
  static error sliced(const error_message& message) {
    try {
      return error{message.data()};
    } catch (const std::bad_alloc&) {
      return error{""};
    }
  }

  const team_backend* team_;
  error_message message_;
};

/// Collective. If any rank gives a `cause`, all throw that of the lowest such rank. Otherwise it
/// returns the least and the greatest of the ranks' `key`s, from the same all-reduce.
inline std::array<std::int64_t, 2> reduce_errors(const any_team& team, const char* cause,
                                                 std::int64_t key = 0) {
  const team_backend& backend = backend_of(team);
  if (team.size() > 1) ++backend.error_reductions;
  std::array<std::int64_t, 3> minima{cause != nullptr ? team.rank() : team.size(), key, ~key};
  team.reduce(minima, reduction::min);
  const std::int64_t failed_rank = minima[0];
  if (failed_rank == team.size()) return {minima[1], ~minima[2]};
  error_message message{};
  if (cause != nullptr) std::string_view(cause).copy(message.data(), message.size() - 1);
  backend.broadcast(std::as_writable_bytes(std::span(message)), static_cast<int>(failed_rank));
  throw agreed_error(&backend, message);
}

inline void sync_errors(const any_team& team) { reduce_errors(team, nullptr); }

/// Collective. Throws the message of `failure` on every rank.
[[noreturn]] inline void throw_on_all_ranks(const any_team& team,
                                            const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    reduce_errors(team, message_for_rank(team.rank(), "out of memory").data());
  } catch (const std::exception& cause) {
    reduce_errors(team, cause.what());
  } catch (...) {
    reduce_errors(team, message_for_rank(team.rank(), "an exception of unknown type").data());
  }
  std::terminate();  // `reduce_errors` with a cause always throws
}

/// Collective. Makes the exception being handled the error of the whole team, unless it already is.
[[noreturn]] inline void share_current_exception(const any_team& team) {
  try {
    throw;
  } catch (const agreed_error& failure) {
    if (failure.known_to(team)) throw;
    throw_on_all_ranks(team, std::current_exception());
  } catch (...) {
    throw_on_all_ranks(team, std::current_exception());
  }
}

/// Collective. Returns `body()`, or throws the same error on every rank if it throws on any.
template <class Body>
auto agree(const any_team& team, const Body& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      sync_errors(team);
    } else {
      auto result = body();
      sync_errors(team);
      return result;
    }
  } catch (...) {
    share_current_exception(team);
  }
}

}  // namespace sparloom::detail
