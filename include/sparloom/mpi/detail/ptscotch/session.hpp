#pragma once

// The objects of one call to PT-Scotch, and its error messages.

#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <vector>

#if __has_include(<ptscotch.h>)
#include <ptscotch.h>
#else
#include <scotch/ptscotch.h>
#endif

#include <sparloom/mpi/team.hpp>

namespace sparloom::detail {

/// While it lives, what Scotch reports on this thread is the library's own business.
class scotch_listener {
 public:
  scotch_listener() { current = this; }
  scotch_listener(const scotch_listener&) = delete;
  scotch_listener& operator=(const scotch_listener&) = delete;
  ~scotch_listener() { current = nullptr; }

  static inline thread_local scotch_listener* current = nullptr;
  std::array<char, 256> complaint{};  ///< the first, since later ones only name the callers
};

[[gnu::weak]] void* find_symbol(void* where, const char* name) __asm__("dlsym");

/// Gives another caller's message to the `routine` that would have had it without this header. If
/// the linker has left that one out, does as libscotcherr does.
[[gnu::format(printf, 3, 0)]] inline void pass_on(const char* routine, const char* kind,
                                                  const char* format, std::va_list values) {
  std::array<char, 1024> message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  if (void* next = find_symbol != nullptr ? find_symbol(RTLD_NEXT, routine) : nullptr) {
    reinterpret_cast<void (*)(const char*, ...)>(next)("%s", message.data());
  } else {
    std::fprintf(stderr, "%s: %s\n", kind, message.data());
  }
}

}  // namespace sparloom::detail

// Scotch leaves these two to the application. Those of libptscotcherr print, with the rank in
// MPI_COMM_WORLD, and those of libptscotcherrexit also exit.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::used, gnu::visibility("default"), gnu::format(printf, 1, 2)]] inline void
SCOTCH_errorPrint(const char* const format, ...) {
  std::va_list values;
  va_start(values, format);
  if (auto* own = sparloom::detail::scotch_listener::current; own == nullptr) {
    sparloom::detail::pass_on("SCOTCH_errorPrint", "ERROR", format, values);
  } else if (own->complaint.front() == '\0') {
    std::vsnprintf(own->complaint.data(), own->complaint.size(), format, values);
  }
  va_end(values);
}

extern "C" [[gnu::used, gnu::visibility("default"), gnu::format(printf, 1, 2)]] inline void
SCOTCH_errorPrintW(const char* const format, ...) {
  if (sparloom::detail::scotch_listener::current != nullptr) return;
  std::va_list values;
  va_start(values, format);
  sparloom::detail::pass_on("SCOTCH_errorPrintW", "WARNING", format, values);
  va_end(values);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace sparloom::detail {

/// One rank's vertices of an undirected graph without loops, in CSR arrays with global neighbours.
struct scotch_graph {
  std::vector<SCOTCH_Num> offsets;
  std::vector<SCOTCH_Num> neighbours;

  [[nodiscard]] SCOTCH_Num size() const { return static_cast<SCOTCH_Num>(offsets.size()) - 1; }
};

/// Local. Throws Scotch's complaint unless `status` is 0. It needs a `scotch_listener`.
inline void check_scotch(int status) {
  if (status != 0)
    fail("PT-Scotch could not partition the matrix: ", scotch_listener::current->complaint.data());
}

/// A Scotch object between its `init` and its `exit`. Both are local.
template <class Object, void (*Exit)(Object*)>
class scotch_object {
 public:
  template <class... Arguments>
  explicit scotch_object(int (*init)(Object*, Arguments...), Arguments... arguments) {
    check_scotch(init(&object_, arguments...));
  }
  scotch_object(const scotch_object&) = delete;
  scotch_object& operator=(const scotch_object&) = delete;
  ~scotch_object() { Exit(&object_); }

  [[nodiscard]] Object* get() { return &object_; }

 private:
  Object object_{};
};

/// Local. Gives `context` one thread, since more would need MPI_THREAD_MULTIPLE, and random numbers
/// of its own from a fixed seed.
inline void make_repeatable(SCOTCH_Context* context) {
  check_scotch(SCOTCH_contextOptionSetNum(context, SCOTCH_OPTIONNUMDETERMINISTIC, 1));
  check_scotch(SCOTCH_contextOptionSetNum(context, SCOTCH_OPTIONNUMRANDOMFIXEDSEED, 1));
  check_scotch(SCOTCH_contextRandomClone(context));
  SCOTCH_contextRandomSeed(context, 1);
  check_scotch(SCOTCH_contextThreadSpawn(context, 1, nullptr));
}

/// Collective. The part of each of this rank's vertices, by multilevel recursive bisection. Every
/// rank must have a vertex.
inline std::vector<SCOTCH_Num> scotch_parts(const mpi::team& team, scotch_graph mine, int parts) {
  constexpr double imbalance = 0.03;
  if (SCOTCH_numSizeof() != sizeof(SCOTCH_Num)) {
    fail("PT-Scotch's header has integers of ", sizeof(SCOTCH_Num), " bytes, but its library of ",
         SCOTCH_numSizeof());
  }
  scotch_listener listener;  // NOLINT(misc-const-correctness): Scotch writes to it
  const SCOTCH_Num arcs = mine.offsets.back();
  mine.neighbours.push_back(0);  // a null array on some ranks only would be refused
  std::vector<SCOTCH_Num> part_of(mine.size());

  const reserved_communicator own;  // PT-Scotch picks its own tags
  sync_errors(team);
  MPI_Comm_dup(team.communicator(), own.place());
  scotch_object<SCOTCH_Context, SCOTCH_contextExit> context(SCOTCH_contextInit);
  scotch_object<SCOTCH_Strat, SCOTCH_stratExit> strategy(SCOTCH_stratInit);
  scotch_object<SCOTCH_Dgraph, SCOTCH_dgraphExit> graph(SCOTCH_dgraphInit, *own.place());
  scotch_object<SCOTCH_Dgraph, SCOTCH_dgraphExit> in_context(SCOTCH_dgraphInit, *own.place());
  make_repeatable(context.get());
  check_scotch(SCOTCH_stratDgraphMapBuild(strategy.get(), SCOTCH_STRATSCALABILITY, team.size(),
                                          parts, imbalance));
  sync_errors(team);
  check_scotch(SCOTCH_dgraphBuild(graph.get(), 0, mine.size(), mine.size(), mine.offsets.data(),
                                  nullptr, nullptr, nullptr, arcs, arcs, mine.neighbours.data(),
                                  nullptr, nullptr));
  check_scotch(SCOTCH_contextBindDgraph(context.get(), graph.get(), in_context.get()));
  sync_errors(team);
  check_scotch(SCOTCH_dgraphPart(in_context.get(), parts, strategy.get(), part_of.data()));
  return part_of;
}

}  // namespace sparloom::detail
