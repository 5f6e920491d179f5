#pragma once

// How one rank's failure becomes every rank's error.
//
// Every reduction of a setup is a `checked_reduce`, which also finds the lowest failed rank. A rank
// that throws unwinds to the enclosing `agree` and reduces there, where it meets the next checked
// reduction of the others. If they wait for its messages in a wary `transfer` or in `announce`,
// they are called away to that checked reduction. All ranks then throw the same error, and no
// message is in flight. Code inside `agree` may therefore throw anywhere. Any other communication,
// such as a product or a plain reduction, needs a checked reduction after the last allocation and
// the last wary `transfer` before it.
//
// A sub-team has its own `agree`, which its ranks enter right after a checked reduction of the
// larger team. Its error then unwinds to the larger team's `agree`, like that of any one rank.

#include <array>
#include <cstdio>
#include <exception>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include <sparloom/core/detail/page_pool.hpp>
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

/// Collective. The ranks' payloads, merged. If any rank gives a `cause`, all throw that of the
/// lowest such rank instead.
[[gnu::noinline]] inline reduction_payload checked_reduce(const any_team& team,
                                                          reduction_payload payload,
                                                          const char* cause = nullptr) {
  const team_backend& backend = backend_of(team);
  if (team.size() > 1) ++backend.error_reductions;
  if (cause != nullptr) payload.failed_rank = team.rank();
  backend.checked_reduce(payload);
  if (payload.failed_rank == reduction_payload::nobody) return payload;
  error_message message{};
  if (cause != nullptr) std::string_view(cause).copy(message.data(), message.size() - 1);
  backend.broadcast(std::as_writable_bytes(std::span(message)),
                    static_cast<int>(payload.failed_rank));
  throw agreed_error(&backend, message);
}

[[gnu::noinline]] inline void sync_errors(const any_team& team) { checked_reduce(team, {}); }

/// Collective. Sends and receives messages of known sizes. It makes no checked reduction unless a
/// rank has failed.
inline void transfer_or_throw(const any_team& team, std::span<const message<const std::byte>> out,
                              std::span<const message<std::byte>> in) {
  if (!backend_of(team).transfer(out, in, true)) sync_errors(team);
}

/// Collective. Throws the message of `failure` on every rank.
[[noreturn]] inline void throw_on_all_ranks(const any_team& team,
                                            const std::exception_ptr& failure) {
  const int rank = backend_of(team).whole.rank;
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    checked_reduce(team, {}, message_for_rank(rank, "out of memory").data());
  } catch (const std::exception& cause) {
    checked_reduce(team, {}, cause.what());
  } catch (...) {
    checked_reduce(team, {}, message_for_rank(rank, "an exception of unknown type").data());
  }
  std::terminate();  // a checked reduction with a cause always throws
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
  const page_pool::scope reusing;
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
