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

#include <sparloom/core/detail/buffer.hpp>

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
    for (int stride = 1; take_turns(stride); stride = fibers_.front().stride) meeting_();
  }

  /// Every `stride`-th rank calls this from the same place. `act` runs once, as rank 0 gave it, on
  /// the list of what they `bring`.
  template <class Brought, class Act>
  void meet(int stride, const Brought& bring, const Act& act) {
    fiber& mine = fibers_[turn_];
    mine.stride = stride;
    mine.brought = &bring;
    mine.place = &typeid(Act);
    if (turn_ == 0) {
      meeting_ = [this, stride, &act] {
        std::vector<Brought> all;
        for (std::size_t rank = 0; rank < fibers_.size(); rank += stride)
          all.push_back(*static_cast<const Brought*>(fibers_[rank].brought));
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
    int stride = 1;                         // of the ranks that it waits for
  };

  static void enter() {
    try {
      running->body_(running->turn_);
    } catch (...) {
      running->failure_ = std::current_exception();
    }
    running->fibers_[running->turn_].place = nullptr;
    running->fibers_[running->turn_].stride = 1;
  }

  /// Lets every `stride`-th rank go on. Rank 0 is at every meeting, so the next is where it waits.
  /// Returns false once all have ended.
  bool take_turns(int stride) {
    for (turn_ = 0; turn_ < std::ssize(fibers_); turn_ += stride) {
      swapcontext(&scheduler_, &fibers_[turn_].context);
      if (failure_) std::rethrow_exception(failure_);
    }
    const fiber& first = fibers_.front();
    for (std::size_t rank = 0; rank < fibers_.size(); rank += first.stride) {
      if (fibers_[rank].place != first.place || fibers_[rank].stride != first.stride)
        throw std::logic_error("the ranks are out of step");
    }
    return first.place != nullptr;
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
