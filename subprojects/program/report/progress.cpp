#include "progress.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "../shell/startup.hpp"

namespace program {
namespace {

/// mpirun gives its ranks a pipe for standard error, so what counts is where mpirun's own leads.
/// Writing there directly also keeps the line from arriving in the middle of the summary.
int open_terminal() {
  if (::isatty(STDERR_FILENO) == 1) return ::dup(STDERR_FILENO);
  const std::string launchers = fmt::format("/proc/{}/fd/2", ::getppid());
  std::error_code unknown;
  if (!launched() || !std::filesystem::is_fifo("/dev/stderr", unknown) ||
      !std::filesystem::is_character_file(launchers, unknown)) {
    return -1;
  }
  const int device = ::open(launchers.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (device < 0 || ::isatty(device) == 1) return device;
  ::close(device);
  return -1;
}

}  // namespace

progress_line::progress_line(bool enabled) : terminal_(enabled ? open_terminal() : -1) {}

progress_line::~progress_line() {
  draw("");
  if (terminal_ >= 0) ::close(terminal_);
}

bool progress_line::due() const {
  return terminal_ >= 0 && clock::now() - shown_ > std::chrono::milliseconds(100);
}

void progress_line::show(std::string_view words) {
  shown_ = clock::now();
  draw(
      fmt::format("[{:5.1f} s] {}", std::chrono::duration<double>(shown_ - began_).count(), words));
}

void progress_line::draw(std::string_view line) const {
  if (terminal_ < 0) return;
  const std::string bytes = fmt::format("\r\x1b[K{}", line);
  std::ignore = ::write(terminal_, bytes.data(), bytes.size());
}

}  // namespace program
