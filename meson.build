project('sparloom', 'cpp',
  version: '0.1.0',
  meson_version: '>=0.61',
  subproject_dir: 'subprojects/wraps',  # so that the program and the bindings are plain folders
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)
fs = import('fs')
cpp = meson.get_compiler('cpp')

# The library

blas_dep = dependency('openblas', required: false, include_type: 'system')
if not blas_dep.found()
  blas_dep = [dependency('blas'), dependency('lapack')]
endif

# A BLAS of 64-bit integers reads n as negative here, and in the library reads garbage.
blas_probe = '''
extern "C" double ddot_(const int* n, const double* x, const int* dx, const double* y, const int* dy);
int main() {
  const int n[]{1, -1}, step[]{1, 0};
  const double x = 2;
  return ddot_(n, &x, step, &x, step) == 4 ? 0 : 64;
}'''
blas_refusal = 'This BLAS takes 64-bit integers (ILP64). sparloom needs one of 32-bit integers (LP64).'
if meson.can_run_host_binaries()
  probed = cpp.run(blas_probe, dependencies: blas_dep, name: 'BLAS takes 32-bit integers')
  if probed.compiled() and probed.returncode() == 64
    error(blas_refusal)
  endif
endif

serial_needs = [dependency('openmp'), dependency('zlib', include_type: 'system'), blas_dep]
sparloom_dep = declare_dependency(include_directories: 'include', dependencies: serial_needs)
meson.override_dependency('sparloom', sparloom_dep)

mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
boost_mpi_dep = dependency('boost', modules: ['mpi', 'serialization'], include_type: 'system',
                           required: get_option('mpi'))
have_mpi = mpi_dep.found() and boost_mpi_dep.found()
sparloom_mpi_dep = disabler()  # without MPI, every target and test that uses it drops out
no_mpi_bindings = ['-DOMPI_SKIP_MPICXX=', '-DMPICH_SKIP_MPICXX']  # MPI 3 dropped its C++ ones
if have_mpi
  sparloom_mpi_dep = declare_dependency(
    compile_args: no_mpi_bindings,
    dependencies: [sparloom_dep, mpi_dep, boost_mpi_dep],
  )
  meson.override_dependency('sparloom-mpi', sparloom_mpi_dep)
endif

superlu_found = dependency('superlu', version: '>=5.2', include_type: 'system',
                           required: get_option('superlu'))
have_superlu = superlu_found.found()
superlu_dep = dependency('', required: false)
if have_superlu
  superlu_dep = declare_dependency(compile_args: '-DSPARLOOM_WITH_SUPERLU', dependencies: superlu_found)
  meson.override_dependency('sparloom-superlu', declare_dependency(dependencies: [sparloom_dep, superlu_dep]))
endif

mumps_libs = []
have_mumps = have_mpi
foreach name : ['dmumps', 'zmumps']
  mumps_libs += cpp.find_library(name, has_headers: name + '_c.h',
    required: get_option('mumps').require(have_mpi, error_message: 'MUMPS needs MPI'))
  have_mumps = have_mumps and mumps_libs[-1].found()
endforeach
mumps_dep = dependency('', required: false)
if have_mumps
  mumps_dep = declare_dependency(compile_args: '-DSPARLOOM_WITH_MUMPS', dependencies: mumps_libs)
  meson.override_dependency('sparloom-mumps',
                            declare_dependency(dependencies: [sparloom_mpi_dep, mumps_dep]))
endif

# libsparloom, for the users of api.hpp. Each part is a list in instances.hpp, here with the headers
# that define it.

definitions = {
  'io_common': ['io/detail/matrix_market_read', 'io/gallery', 'io/text'],
  'storage': ['storage/detail/sliced', 'storage/detail/csc'],
  'matrix': [],
  'sweeps': ['solve/detail/gauss_seidel', 'solve/detail/polynomial'],
  'assembly': ['matrix/detail/assemble', 'matrix/detail/reordering', 'matrix/matrix'],
  'setup': ['matrix/detail/setup_matrix'],
  'krylov': ['solve/detail/krylov'],
  'operators': ['solve/detail/hermitian', 'solve/detail/multigrid', 'solve/detail/nullspace',
                'solve/detail/smoother'],
  'amg': ['amg/detail/setup/members'],
  'coarsenings': ['amg/detail/aggregation', 'amg/detail/classical'],
  'ilu': ['pc/detail/ilu'],
  'direct': ['pc/detail/direct'],
  'coupled': ['pc/detail/ams', 'pc/detail/cpr', 'pc/detail/field_split'],
  'automatic': ['automatic/detail/solve'],
  'io': ['io/matrix_market'],
  'registry': ['pc/detail/registry'],
}
product_parts = ['storage', 'matrix', 'sweeps']  # what a single-precision cycle needs of its scalar
# Each object compiles the code without a scalar again, so a scalar has one object. Double has three:
# the demo needs only the first two, which take about as long as each other. A wheel's two scalars are
# both cut so, to keep two cores busy.
units = {
  'matrices': ['io_common'] + product_parts + ['assembly', 'setup', 'krylov', 'operators', 'coarsenings'],
  'amg': ['amg'],
  'rest': ['ilu', 'direct', 'coupled', 'automatic', 'io', 'registry'],
}
scalars = {
  'double': 'double',
  'complex_double': 'std::complex<double>',
  'float': 'float',
  'complex_float': 'std::complex<float>',
}
incremental = get_option('incremental')
quick = get_option('quick')
product_level = quick ? 'optimization=g' : 'optimization=2'

# GCC spends a seventh of its time on these templates collecting garbage. It first collects at twice
# this many kilobytes.
lazy_collector = cpp.get_id() == 'gcc' ? ['--param=ggc-min-heapsize=500000'] : []

generated_source = files('include/sparloom/instantiate/part.cpp.in')
library_objects = []
archives = {}  # by scalar; that of a double-precision scalar has all that its cycle needs too
foreach name, scalar : scalars
  contents = {}
  foreach unit, parts : units
    foreach part : parts
      instances = [scalar]
      if part in product_parts
        instances = name.endswith('double') ? [scalar, scalar.replace('double', 'float')] : []
      elif part == 'io_common'  # it has no scalar
        instances = name == 'double' ? ['void'] : []
      endif
      if get_option('wheel') and part.startswith('io')  # Python reads no files
        instances = []
      endif
      object = name == 'double' or get_option('wheel') ? unit : 'all'
      if incremental
        object = f'@unit@_@part@'
      endif
      foreach instance : instances
        lines = contents.get(object, ['#include <sparloom/instantiate/part.hpp>'])
        foreach header : definitions[part]
          lines += f'#include <sparloom/@header@.hpp>'
        endforeach
        foreach list : part == 'matrix' ? ['ENGINE', 'MATRIX'] : [part.to_upper()]
          lines += f'SPARLOOM_INSTANTIATE(SPARLOOM_@list@_INSTANCES, @instance@)'
        endforeach
        contents += {object: lines}
      endforeach
    endforeach
  endforeach
  sources = []
  demo_sources = []
  foreach object, lines : contents
    sources += configure_file(input: generated_source, output: f'@object@_@name@.cpp',
                              configuration: {'lines': '\n'.join(lines)})
    demo_sources += object.startswith('rest') ? [] : sources[-1]
  endforeach
  archive = static_library('sparloom_' + name, sources,
    cpp_args: [lazy_collector, cpp.get_supported_arguments('-Wno-psabi')],  # a note on GCC 4.4
    dependencies: sparloom_dep,
    override_options: [quick and name == 'double' ? 'optimization=1' : product_level,
                       'cpp_std=c++20', 'unity=off'],
    pic: true,
    build_by_default: false,
  )
  archives += {name: archive}
  library_objects += archive.extract_all_objects(recursive: false)
  if name == 'double'
    demo_objects = archive.extract_objects(demo_sources)
  endif
endforeach
direct_deps = []  # for a target that links `archives`
foreach name, needs : {'superlu': [sparloom_dep, superlu_dep], 'mumps': [sparloom_mpi_dep, mumps_dep]}
  if get_variable('have_' + name)
    source = configure_file(input: generated_source, output: name + '.cpp',
      configuration: {'lines': f'#include <sparloom/instantiate/@name@.hpp>'})
    archive = static_library('sparloom_' + name, source, dependencies: needs,
      override_options: [product_level, 'cpp_std=c++20'], pic: true, build_by_default: false)
    direct_deps += declare_dependency(link_with: archive, dependencies: needs[1])
    library_objects += archive.extract_all_objects(recursive: false)
  endif
endforeach
install_library = get_option('library') and not meson.is_subproject()
libsparloom = static_library('sparloom', objects: library_objects, pic: true,
  build_by_default: install_library, install: install_library)
sparloom_compiled_dep = declare_dependency(link_with: libsparloom,
                                           dependencies: [sparloom_dep, superlu_dep, mumps_dep])
meson.override_dependency('sparloom-compiled', sparloom_compiled_dep)

if meson.is_subproject()
  subdir_done()
elif get_option('wheel')
  subdir('subprojects/bindings')
  subdir_done()
endif

# Installation. The package files go beside the data, as those of a header-only library do.

install_subdir('include/sparloom', install_dir: get_option('includedir'), install_tag: 'devel',
  exclude_files: 'instantiate/part.cpp.in')

pkgconfig = import('pkgconfig')
pkgconfig_dir = get_option('datadir') / 'pkgconfig'
pkgconfig.generate(name: 'sparloom', description: 'Sparse linear solvers on threads (C++20)',
  libraries: serial_needs, install_dir: pkgconfig_dir)
if have_mpi
  pkgconfig.generate(name: 'sparloom-mpi', description: 'Sparse linear solvers on MPI (C++20)',
    requires: 'sparloom', libraries: [mpi_dep, boost_mpi_dep.as_system('non-system')],
    extra_cflags: no_mpi_bindings, install_dir: pkgconfig_dir)
endif
mumps_flags = have_mumps ? [mumps_libs, mumps_dep] : []  # of a dependency, Libs gets nothing
if have_mumps
  pkgconfig.generate(name: 'sparloom-mumps', description: 'sparloom-mpi with a direct solver',
    requires: 'sparloom-mpi', libraries: mumps_flags, install_dir: pkgconfig_dir)
endif
superlu_flags = have_superlu ? [superlu_found.as_system('non-system'), superlu_dep] : []
if have_superlu
  pkgconfig.generate(name: 'sparloom-superlu', description: 'sparloom with a direct solver',
    requires: 'sparloom', libraries: superlu_flags, install_dir: pkgconfig_dir)
endif
if install_library
  pkgconfig.generate(name: 'sparloom-compiled', description: 'What sparloom/api.hpp declares',
    requires: 'sparloom', libraries: ['-L${libdir}', '-lsparloom', superlu_flags, mumps_flags],
    install_dir: pkgconfig_dir)
endif

cmake_dir = get_option('datadir') / 'cmake' / 'sparloom'
foreach name : ['sparloom-config.cmake', 'sparloom-config-version.cmake']
  configure_file(input: name + '.in', output: name, install_dir: cmake_dir, install_tag: 'devel',
    configuration: {
      'version': meson.project_version(),
      'cmake_dir': get_option('prefix') / cmake_dir,
      'include_dir': get_option('prefix') / get_option('includedir'),
      'blas_probe': blas_probe,
      'blas_refusal': blas_refusal,
      'library_has_superlu': have_superlu ? 'TRUE' : 'FALSE',
      'library_has_mumps': have_mumps ? 'TRUE' : 'FALSE',
      'library': get_option('prefix') / get_option('libdir') / 'libsparloom.a',
    },
  )
endforeach

subdir('docs')

petsc_dep = dependency('PETSc', version: '>=3.18', method: 'pkg-config', include_type: 'system',
                       required: false)
# This fails too if it was built for another MPI.
if petsc_dep.found() and not cpp.has_header_symbol('petscsys.h', 'PETSC_USE_REAL_DOUBLE',
                                                   args: no_mpi_bindings, dependencies: [mpi_dep, petsc_dep])
  message('Leaving out PETSc, which must be of double precision and on the same MPI')
  petsc_dep = dependency('', required: false)
endif
subdir('subprojects/bindings')

have_program = have_mpi and get_option('program')
catch2_dep = dependency('', required: false)
if get_option('tests') != 'false'  # only `true` may download it
  catch2_dep = dependency('catch2', version: '>=2.13', include_type: 'system',
                          required: get_option('tests') == 'true')
endif
have_tests = catch2_dep.found()
summary({'MPI': have_mpi, 'SuperLU': have_superlu, 'MUMPS': have_mumps, 'Program': have_program,
         'Tests': have_tests}, bool_yn: true)
if not (have_program or have_tests)
  subdir_done()
endif

# The program, the examples, the tests and the benchmarks

metis_dep = cpp.find_library('metis', has_headers: 'metis.h', required: get_option('metis'))
if metis_dep.found()
  metis_dep = declare_dependency(compile_args: '-DSPARLOOM_WITH_METIS', dependencies: metis_dep)
endif
summary('METIS', metis_dep.found(), bool_yn: true)
ptscotch_option = get_option('ptscotch').require(have_mpi, error_message: 'PT-Scotch needs MPI')
ptscotch_libs = [cpp.find_library('ptscotch', required: ptscotch_option),
                 cpp.find_library('scotch', required: ptscotch_option)]
ptscotch_dep = dependency('', required: false)
if ptscotch_libs[0].found() and ptscotch_libs[1].found()
  foreach header : ['ptscotch.h', 'scotch/ptscotch.h']  # contexts came with version 7
    if not ptscotch_dep.found() and cpp.has_header_symbol(header, 'SCOTCH_contextBindDgraph',
                                                          args: no_mpi_bindings, dependencies: mpi_dep)
      ptscotch_dep = declare_dependency(compile_args: '-DSPARLOOM_WITH_PTSCOTCH', dependencies: ptscotch_libs)
    endif
  endforeach
endif
if ptscotch_option.enabled() and not ptscotch_dep.found()
  error('There is no ptscotch.h of version 7 or later. Debian and Ubuntu have it in libptscotch-dev.')
endif
summary('PT-Scotch', ptscotch_dep.found(), bool_yn: true)
json_dep = dependency('nlohmann_json', include_type: 'system')
eigen_dep = dependency('eigen3', version: '>=3.4', include_type: 'system', required: false)
mpiexec = find_program('mpirun', 'mpiexec', required: have_mpi, disabler: true)

subdir('examples')

# These are defined here so that they land at the top of the build folder.
demo = executable('demo', 'examples/poisson.cpp', objects: demo_objects, cpp_args: lazy_collector,
  dependencies: sparloom_mpi_dep, override_options: product_level, build_by_default: false)

program = disabler()
if have_program
  subdir('subprojects/program')
  cli11_dep = dependency('CLI11', include_type: 'system')
  fmt_dep = dependency('fmt', include_type: 'system')
  program = executable('sparloom', program_sources,
    cpp_args: ['-DSPARLOOM_VERSION="@0@"'.format(meson.project_version()), lazy_collector],
    cpp_pch: incremental ? 'subprojects/program/pch/program.hpp' : [],
    link_with: [archives['double'], archives['complex_double']],
    dependencies: [sparloom_mpi_dep, direct_deps, metis_dep, ptscotch_dep, cli11_dep, json_dep,
                   fmt_dep],
    override_options: [incremental ? 'unity=off' : 'unity=on', 'unity_size=99'] + (quick ? [product_level] : []),
    install: true,
  )
endif

if have_tests
  subdir('test')
endif
subdir('benchmarks')
