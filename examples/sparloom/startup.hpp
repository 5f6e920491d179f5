#pragma once

#include <optional>

namespace program {

/// Whether mpirun or another MPI launcher started this process.
bool launched();

/// Gives MPI, OpenMP and OpenBLAS settings that suit this run, where the user has set none. Call it
/// before MPI starts: it may run the program afresh from `argv`.
void tune_environment(char** argv, std::optional<int> threads);

}  // namespace program
