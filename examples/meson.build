# The program `sparloom`. The slowest files come first.
program_sources = files(
  'sparloom/multigrid_complex.cpp',
  'sparloom/multigrid_real.cpp',
  'sparloom/command_line.cpp',
  'sparloom/calibrate.cpp',
  'sparloom/composed.cpp',
  'sparloom/context.cpp',
  'sparloom/diagnosis.cpp',
  'sparloom/forecast.cpp',
  'sparloom/gemm.cpp',
  'sparloom/info.cpp',
  'sparloom/input.cpp',
  'sparloom/levels.cpp',
  'sparloom/main.cpp',
  'sparloom/method.cpp',
  'sparloom/nas.cpp',
  'sparloom/numbering.cpp',
  'sparloom/pagerank.cpp',
  'sparloom/progress.cpp',
  'sparloom/report.cpp',
  'sparloom/solve.cpp',
  'sparloom/spmm.cpp',
  'sparloom/spmv.cpp',
  'sparloom/startup.cpp',
  'sparloom/svd.cpp',
)

# Each NAME here is examples/NAME.cpp, and the tests run it. Those with MPI run on 2 ranks.
serial_examples = [
]
mpi_examples = [
  'applications',  # for Boost
  'compositions',
  'dense_product',
  'elasticity',
  'own_transport',
  'time_stepping',
]
