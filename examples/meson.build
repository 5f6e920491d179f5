# The program `sparloom`. It is compiled as one file, so its private names must differ.
program_sources = files(
  'sparloom/commands/method.cpp',
  'sparloom/input/hints.cpp',
  'sparloom/report/outcome.cpp',
  'sparloom/report/charts.cpp',
  'sparloom/report/diagnosis.cpp',
  'sparloom/report/html.cpp',
  'sparloom/commands/info.cpp',
  'sparloom/report/levels.cpp',
  'sparloom/shell/main.cpp',
  'sparloom/commands/nas.cpp',
  'sparloom/report/progress.cpp',
  'sparloom/report/report.cpp',
  'sparloom/report/solve_page.cpp',
  'sparloom/shell/startup.cpp',

  'sparloom/commands/calibrate.cpp',
  'sparloom/shell/command_line.cpp',
  'sparloom/input/composed.cpp',
  'sparloom/shell/context.cpp',
  'sparloom/commands/forecast.cpp',
  'sparloom/commands/gemm.cpp',
  'sparloom/input/matrix_source.cpp',
  'sparloom/input/numbering.cpp',
  'sparloom/input/petsc_file.cpp',
  'sparloom/commands/pagerank.cpp',
  'sparloom/commands/solve.cpp',
  'sparloom/commands/spmm.cpp',
  'sparloom/commands/spmv.cpp',
  'sparloom/commands/svd.cpp',
  'sparloom/input/tables.cpp',
)

# The tests run each of these on 2 ranks, and poisson.cpp, which is the demo.
examples = files(
  'applications.cpp',
  'compositions.cpp',
  'dense_product.cpp',
  'elasticity.cpp',
  'finite_elements.cpp',
  'maxwell.cpp',
  'own_policies.cpp',
  'own_preconditioner.cpp',
  'own_transport.cpp',
  'reservoir.cpp',
  'stokes.cpp',
  'time_stepping.cpp',
)
if petsc_dep.found()
  examples += files('petsc/amg_shell.cpp')
endif
