# The tests run each of these on 2 ranks, and poisson.cpp, which is the demo.
examples = files(
  'adjoint.cpp',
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
