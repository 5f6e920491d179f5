project('sparloom', 'cpp',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)
fs = import('fs')
cpp = meson.get_compiler('cpp')

# The library

blas_dep = dependency('openblas', required: false, include_type: 'system')
if not blas_dep.found()
  blas_dep = [dependency('blas'), dependency('lapack')]
endif

sparloom_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [dependency('openmp'), dependency('zlib', include_type: 'system'), blas_dep],
)
meson.override_dependency('sparloom', sparloom_dep)

mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
boost_mpi_dep = dependency('boost', modules: ['mpi', 'serialization'], include_type: 'system',
                           required: get_option('mpi'))
have_mpi = mpi_dep.found() and boost_mpi_dep.found()
sparloom_mpi_dep = disabler()  # without MPI, every target and test that uses it drops out
if have_mpi
  sparloom_mpi_dep = declare_dependency(
    compile_args: ['-DOMPI_SKIP_MPICXX=', '-DMPICH_SKIP_MPICXX'],  # no MPI C++ bindings
    dependencies: [sparloom_dep, mpi_dep, boost_mpi_dep],
  )
  meson.override_dependency('sparloom-mpi', sparloom_mpi_dep)
endif

if meson.is_subproject()
  subdir_done()
endif

# The program, the examples, the tests and the benchmarks

metis_dep = cpp.find_library('metis', has_headers: 'metis.h', required: get_option('metis'))
if metis_dep.found()
  metis_dep = declare_dependency(compile_args: '-DSPARLOOM_WITH_METIS', dependencies: metis_dep)
endif
cli11_dep = dependency('CLI11', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
fmt_dep = dependency('fmt', include_type: 'system')
mpiexec = find_program('mpirun', 'mpiexec', required: have_mpi, disabler: true)

subdir('examples')

# Defined here so that it lands at the top of the build folder.
program = disabler()
if program_sources.length() > 0
  program = executable('sparloom', program_sources,
    cpp_args: '-DSPARLOOM_VERSION="@0@"'.format(meson.project_version()),
    dependencies: [sparloom_mpi_dep, metis_dep, cli11_dep, json_dep, fmt_dep],
  )
endif

if get_option('tests')
  subdir('test')
endif
if fs.exists('benchmarks/meson.build')
  subdir('benchmarks')
endif

summary({'MPI': have_mpi, 'METIS': metis_dep.found()}, bool_yn: true)
