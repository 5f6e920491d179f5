#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/io/detail/text/descriptor.hpp>

namespace sparloom::detail {

/// A file that one process writes whole or not at all: the bytes go to a temporary file beside it,
/// which `commit` renames. Until then it has no name (O_TMPFILE), so a killed process leaves
/// nothing behind, except on file systems without that flag, such as NFS.
///
/// A symbolic link stays and its target is replaced. Devices, pipes and the
/// process's own descriptors, such as /dev/stdout, cannot be replaced and are written directly.
/// A name that ends in .gz is compressed.
class output_file {
 public:
  explicit output_file(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
    open();
    require(file_.is_open());
    stream_.reset(gzdopen(::dup(file_.number()), path_.extension() == ".gz" ? "wb" : "wbT"));
    require(stream_ != nullptr);
  }

  void write(std::span<const char> bytes) {
    if (!bytes.empty()) require(gzfwrite(bytes.data(), bytes.size(), 1, stream_.get()) == 1);
  }

  /// Ends the writing and waits for the disk. What can still fail in `commit` is only the naming.
  void flush() {
    if (!stream_) return;
    require(gzclose(stream_.release()) == Z_OK);
    if (replaces_) require(::fsync(file_.number()) == 0);
  }

  void commit() {
    flush();
    if (!replaces_) return;
    if (temporary_.name.empty()) {
      const std::string unnamed = text("/proc/self/fd/", file_.number());
      name_temporary([&](const char* name) {
        return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
      });
    }
    require(::rename(temporary_.name.c_str(), target_.c_str()) == 0);
    temporary_.name.clear();
  }

 private:
  struct removed_at_exit {
    removed_at_exit() = default;
    removed_at_exit(const removed_at_exit&) = delete;
    removed_at_exit& operator=(const removed_at_exit&) = delete;
    ~removed_at_exit() {
      if (!name.empty()) ::unlink(name.c_str());
    }
    std::filesystem::path name;
  };

  void require(bool success) const {
    if (!success) fail(name_of(path_), ": cannot write: ", system_reason());
  }

  void open() {
    namespace fs = std::filesystem;
    struct stat old {};
    const bool exists = ::stat(path_.c_str(), &old) == 0;
    require(exists || (errno == ENOENT && !path_.empty()));  // so the links below form no loop
    for (std::error_code absent; fs::is_symlink(target_, absent);) {
      if (fs::equivalent(target_.parent_path(), "/dev/fd", absent)) {
        file_ = descriptor(::dup(std::stoi(target_.filename())));
        return;
      }
      target_ = target_.parent_path() / fs::read_symlink(target_);
    }
    if (exists && !S_ISREG(old.st_mode)) {
      file_ = descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
      return;
    }
    require(!exists || ::access(target_.c_str(), W_OK) == 0);
    const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    create_temporary(mode);
    if (exists) ::fchmod(file_.number(), mode);  // past the umask, where the file system allows
  }

  void create_temporary(mode_t mode) {
    replaces_ = true;
    if (::access("/proc/self/fd", X_OK) == 0) {
      const std::filesystem::path folder = target_.parent_path() / ".";
      file_ = descriptor(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    }
    if (file_.is_open()) return;
    name_temporary([&](const char* name) {
      file_ = descriptor(::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      return file_.is_open();
    });
  }

  /// Tries `create(name)` on names beside the target, until one is free.
  template <class Create>
  void name_temporary(const Create& create) {
    for (int attempt = 0; temporary_.name.empty(); ++attempt) {
      auto name = target_.parent_path() / text(".sparloom-", ::getpid(), "-", attempt, ".tmp");
      const bool created = create(name.c_str());
      require(created || errno == EEXIST);
      if (created) temporary_.name = std::move(name);
    }
  }

  std::filesystem::path path_;
  std::filesystem::path target_;
  bool replaces_ = false;  ///< whether the bytes go to a temporary file
  removed_at_exit temporary_;
  descriptor file_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> stream_{nullptr, gzclose};  ///< compressed or plain
};

}  // namespace sparloom::detail
