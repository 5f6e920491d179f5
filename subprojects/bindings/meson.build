# The layers over libsparloom. Each is built where its tools are found, and links the same objects.

bindings = {}  # by name, the targets of those that are built
if get_option('wheel')
  wanted = ['python']
else
  wanted = install_library ? get_option('bindings') : []
endif

# Each keeps its copy of the library to itself, and stays loaded for the sake of OpenMP's threads.
layer = {
  'link_with': [archives['double'], archives['complex_double']],
  'link_args': ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
  'cpp_args': lazy_collector + (have_mpi ? ['-DSPARLOOM_C_WITH_MPI'] : []),
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': [product_level, 'unity=off'],
  'install': true,
}
layer_deps = [have_mpi ? sparloom_mpi_dep : sparloom_dep, direct_deps]

if 'c' in wanted or 'fortran' in wanted
  bindings += {'c': shared_library('sparloom_c', 'c/sparloom.cpp', soversion: 1,
                                   dependencies: layer_deps, kwargs: layer)}
  pkgconfig.generate(name: 'sparloom-c', description: 'Sparse linear solvers for C',
    libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}', '-lsparloom_c'], install_dir: pkgconfig_dir)
endif

if 'fortran' in wanted and add_languages('fortran', native: false, required: false)
  archive = static_library('sparloom_fortran', 'fortran/sparloom.f90', pic: true, install: true,
                           override_options: ['unity=off'])
  module = custom_target('sparloom.mod', input: archive, output: 'sparloom.mod',
    command: ['cp', '@INPUT@.p/sparloom.mod', '@OUTPUT@'],
    install: true, install_dir: get_option('libdir') / 'sparloom')
  bindings += {'fortran': [archive, module, bindings['c']]}
  pkgconfig.generate(name: 'sparloom-fortran', description: 'Sparse linear solvers for Fortran',
    requires: 'sparloom-c', libraries: ['-L${libdir}', '-lsparloom_fortran'],
    extra_cflags: '-I${libdir}/sparloom', install_dir: pkgconfig_dir)
endif

if 'petsc' in wanted and have_mpi and petsc_dep.found()
  bindings += {'petsc': shared_library('sparloom_petsc', 'petsc/plugin.cpp',
                                       dependencies: [layer_deps, petsc_dep], kwargs: layer)}
endif

if 'python' in wanted
  subdir('python/sparloom')
endif

if wanted.length() > 0
  summary('Bindings', ' '.join(bindings.keys()))
endif
