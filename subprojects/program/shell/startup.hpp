#pragma once

#include <optional>
#include <string>

namespace program {

/// Whether mpirun or another MPI launcher started this process.
bool launched();

/// Gives MPI, OpenMP and OpenBLAS settings that suit this run, where the user has set none. Call it
/// before MPI starts: it may run the program afresh from `argv`.
void tune_environment(char** argv, std::optional<int> threads);

/// A temporary folder of its own for Open MPI's start-up in a process that no launcher started.
/// Such processes otherwise share one session folder, which one removes while another creates it.
class session_folder {
 public:
  session_folder();
  session_folder(const session_folder&) = delete;
  session_folder& operator=(const session_folder&) = delete;
  ~session_folder();

 private:
  std::string path_;
};

/// OpenBLAS starts with one thread, because its idle threads spin against OpenMP's. A command whose
/// work is dense products gives it more, if there is memory for them. Another BLAS keeps its own
/// settings.
void set_blas_threads(int threads);

}  // namespace program
