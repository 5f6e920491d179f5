#pragma once

// How one rank's failure becomes every rank's error.
//
// Every setup-time communication begins with a `sync_errors`, a vote on whether all is well. A rank
// that throws unwinds to the enclosing `agree` and casts its vote there. That vote meets whichever
// sync_errors the other ranks reach next, so all of them leave with the same error and no message
// is left in flight. Code inside `agree` may therefore throw anywhere, provided that it
// communicates only through functions that start with a sync_errors, or calls one itself after its
// last allocation.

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

inline error_message blaming(int rank, const char* cause) {
  error_message words{};
  std::snprintf(words.data(), words.size(), "%s on rank %d", cause, rank);
  return words;
}

/// An error that every rank of one team is already throwing.
class agreed_error : public error {
 public:
  agreed_error(const team_backend* team, const error_message& words)
      : error(sliced(words)), team_(team), words_(words) {}
  [[nodiscard]] const char* what() const noexcept override { return words_.data(); }
  [[nodiscard]] bool known_to(const any_team& team) const { return team_ == &backend_of(team); }

 private:
  /// What a caller keeps who copies this as an `error`.
  static error sliced(const error_message& words) {
    try {
      return error{words.data()};
    } catch (const std::bad_alloc&) {
      return error{""};
    }
  }

  const team_backend* team_;
  error_message words_;
};

/// Collective. If any rank gives a `cause`, all throw that of the lowest such rank. Otherwise it
/// returns the least and the greatest of the ranks' `key`s, which so need no reduction of their
/// own.
inline std::array<std::int64_t, 2> reduce_errors(const any_team& team, const char* cause,
                                                 std::int64_t key = 0) {
  const team_backend& backend = backend_of(team);
  if (team.size() > 1) ++backend.votes;
  std::array<std::int64_t, 3> ballot{cause != nullptr ? team.rank() : team.size(), key, ~key};
  team.reduce(ballot, reduction::min);
  const std::int64_t culprit = ballot[0];
  if (culprit == team.size()) return {ballot[1], ~ballot[2]};
  error_message words{};
  if (cause != nullptr) std::string_view(cause).copy(words.data(), words.size() - 1);
  backend.broadcast(std::as_writable_bytes(std::span(words)), static_cast<int>(culprit));
  throw agreed_error(&backend, words);
}

inline void sync_errors(const any_team& team) { reduce_errors(team, nullptr); }

/// Collective. Votes with `failure` as the cause, and so throws on every rank.
[[noreturn]] inline void share(const any_team& team, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    reduce_errors(team, blaming(team.rank(), "out of memory").data());
  } catch (const std::exception& cause) {
    reduce_errors(team, cause.what());
  } catch (...) {
    reduce_errors(team, blaming(team.rank(), "an exception of unknown type").data());
  }
  std::terminate();  // a vote with a cause always throws
}

/// Collective. Makes the exception being handled the error of the whole team, unless it already is.
[[noreturn]] inline void share_current_exception(const any_team& team) {
  try {
    throw;
  } catch (const agreed_error& failure) {
    if (failure.known_to(team)) throw;
    share(team, std::current_exception());
  } catch (...) {
    share(team, std::current_exception());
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
