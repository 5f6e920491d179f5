#pragma once

// Many ranks on one thread. Each is a fiber, and they take turns from one meeting to the next.

#include <ucontext.h>

#include <cstddef>
#include <exception>
#include <functional>
#include <stdexcept>
#include <typeinfo>
#include <utility>
#include <vector>

#include <sparloom/core/buffer.hpp>

namespace bench {

class lockstep {
 public:
  explicit lockstep(int ranks) : fibers_(ranks) {}

  /// Runs `body(rank)` for every rank. The first exception that leaves one ends the run, and
  /// abandons the others.
  void run(std::function<void(int)> body) {
    body_ = std::move(body);
    running = this;
    for (fiber& f : fibers_) {
      getcontext(&f.context);
      f.context.uc_stack = {f.stack.data(), 0, f.stack.size()};
      f.context.uc_link = &scheduler_;
      makecontext(&f.context, enter, 0);
    }
    while (take_turns()) meeting_();
  }

  /// Every rank calls this from the same place. `act` runs once, as rank 0 gave it, on the list of
  /// what the ranks `bring`.
  template <class Brought, class Act>
  void meet(const Brought& bring, const Act& act) {
    fiber& mine = fibers_[turn_];
    mine.brought = &bring;
    mine.place = &typeid(Act);
    if (turn_ == 0) {
      meeting_ = [this, &act] {
        std::vector<Brought> all;
        all.reserve(fibers_.size());
        for (const fiber& f : fibers_) all.push_back(*static_cast<const Brought*>(f.brought));
        act(all);
      };
    }
    swapcontext(&mine.context, &scheduler_);
  }

 private:
  static constexpr std::size_t stack_bytes = std::size_t{1} << 20U;

  struct fiber {
    ucontext_t context{};
    sparloom::detail::buffer<std::byte> stack = sparloom::detail::buffer<std::byte>(stack_bytes);
    const void* brought = nullptr;
    const std::type_info* place = nullptr;  // where it waits; null once it has ended
  };

  static void enter() {
    try {
      running->body_(running->turn_);
    } catch (...) {
      running->failure_ = std::current_exception();
    }
    running->fibers_[running->turn_].place = nullptr;
  }

  /// Whether the ranks now wait at a meeting, or else have all ended.
  bool take_turns() {
    for (turn_ = 0; turn_ < std::ssize(fibers_); ++turn_) {
      swapcontext(&scheduler_, &fibers_[turn_].context);
      if (failure_) std::rethrow_exception(failure_);
    }
    for (const fiber& f : fibers_) {
      if (f.place != fibers_.front().place) throw std::logic_error("the ranks are out of step");
    }
    return fibers_.front().place != nullptr;
  }

  static inline lockstep* running = nullptr;  // because `makecontext` passes no pointers

  std::vector<fiber> fibers_;
  ucontext_t scheduler_{};
  int turn_ = 0;
  std::function<void(int)> body_;
  std::function<void()> meeting_;
  std::exception_ptr failure_;
};

}  // namespace bench
