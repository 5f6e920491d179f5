// Preloaded by `./run mpich`. A waiting MPICH rank polls UCX and never gives up its core, so where
// ranks outnumber cores each message would cost a time slice.

#include <dlfcn.h>
#include <sched.h>

extern "C" unsigned ucp_worker_progress(void* worker) {
  static const auto poll =
      reinterpret_cast<unsigned (*)(void*)>(dlsym(RTLD_NEXT, "ucp_worker_progress"));
  const unsigned events = poll(worker);
  if (events == 0) sched_yield();
  return events;
}
