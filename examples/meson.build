# The program `sparloom`. Its first half and its second half are each compiled as one file, so sources
# that instantiate the same templates are listed together.
program_sources = files(
  'sparloom/multigrid_complex.cpp',
  'sparloom/multigrid_real.cpp',
  'sparloom/method.cpp',
  'sparloom/charts.cpp',
  'sparloom/diagnosis.cpp',
  'sparloom/html.cpp',
  'sparloom/info.cpp',
  'sparloom/levels.cpp',
  'sparloom/main.cpp',
  'sparloom/nas.cpp',
  'sparloom/progress.cpp',
  'sparloom/report.cpp',
  'sparloom/solve_page.cpp',
  'sparloom/startup.cpp',

  'sparloom/calibrate.cpp',
  'sparloom/command_line.cpp',
  'sparloom/composed.cpp',
  'sparloom/context.cpp',
  'sparloom/forecast.cpp',
  'sparloom/gemm.cpp',
  'sparloom/matrix_source.cpp',
  'sparloom/numbering.cpp',
  'sparloom/pagerank.cpp',
  'sparloom/solve.cpp',
  'sparloom/spmm.cpp',
  'sparloom/spmv.cpp',
  'sparloom/svd.cpp',
  'sparloom/tables.cpp',
)

# The tests run each of these on 2 ranks.
examples = files(
  'applications.cpp',
  'compositions.cpp',
  'dense_product.cpp',
  'elasticity.cpp',
  'finite_elements.cpp',
  'own_policies.cpp',
  'own_transport.cpp',
  'time_stepping.cpp',
)
if petsc_dep.found()
  examples += files('petsc/amg_shell.cpp')
endif
