#pragma once

// How one rank's failure becomes every rank's error.
//
// Every setup-time communication begins with a `checkpoint`, a vote on whether all is well. A rank
// that throws unwinds to the enclosing `agree` and casts its vote there. That vote meets whichever
// checkpoint the other ranks reach next, so all of them leave with the same error and no message
// is left in flight. Code inside `agree` may therefore throw anywhere, provided that it
// communicates only through functions that start with a checkpoint, or calls one itself after its
// last allocation.

#include <array>
#include <cstdint>
#include <exception>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include <sparloom/core/error.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom::detail {

/// An error that every rank of one team is already throwing.
class agreed_error : public error {
 public:
  agreed_error(const any_team& team, const char* what) : error(what), team_(&backend_of(team)) {}
  [[nodiscard]] bool known_to(const any_team& team) const { return team_ == &backend_of(team); }

 private:
  const team_backend* team_;
};

/// Collective. If any rank gives a `complaint`, all throw that of the lowest such rank.
inline void vote(const any_team& team, const char* complaint) {
  std::int64_t culprit = complaint != nullptr ? team.rank() : team.size();
  team.reduce({&culprit, 1}, reduction::min);
  if (culprit == team.size()) return;
  std::array<char, 2048> words{};  // on the stack, because the complaint may be a lack of memory
  if (complaint != nullptr) std::string_view(complaint).copy(words.data(), words.size() - 1);
  backend_of(team).broadcast(std::as_writable_bytes(std::span(words)), static_cast<int>(culprit));
  throw agreed_error(team, words.data());
}

inline void checkpoint(const any_team& team) { vote(team, nullptr); }

/// Collective. Makes the exception being handled the error of the whole team.
[[noreturn]] inline void share_current_exception(const any_team& team) {
  try {
    throw;
  } catch (const agreed_error& failure) {
    if (failure.known_to(team)) throw;
    vote(team, failure.what());
  } catch (const std::bad_alloc&) {
    vote(team, text("out of memory on rank ", team.rank()).c_str());
  } catch (const std::exception& failure) {
    vote(team, failure.what());
  } catch (...) {
    vote(team, text("an exception of unknown type on rank ", team.rank()).c_str());
  }
  std::terminate();  // a vote with a complaint always throws
}

/// Collective. Returns `body()`, or throws the same error on every rank if it throws on any.
template <class Body>
auto agree(const any_team& team, const Body& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      checkpoint(team);
    } else {
      auto result = body();
      checkpoint(team);
      return result;
    }
  } catch (...) {
    share_current_exception(team);
  }
}

}  // namespace sparloom::detail
