#pragma once

#include <functional>

namespace test {

/// Runs a call into MPI that leaks, unseen by LeakSanitizer.
void overlooking_leaks(const std::function<void()>& call);

}  // namespace test
