# One worker for each library, so that none runs with another's code in its memory.
# benchmarks/README.md says how to add a job.

worker_deps = [sparloom_mpi_dep, json_dep]
frame = static_library('worker',
  files(
    'jobs/nas.cpp',
    'jobs/sequences.cpp',
    'jobs/solve.cpp',
    'jobs/spmv.cpp',
    'worker/main.cpp',
    'worker/measure.cpp',
    'worker/problem.cpp',
  ),
  dependencies: worker_deps,
  build_by_default: false,
)

hypre_flags = ['-isystem/usr/include/hypre']  # Debian's hypre has no pkg-config file
hypre_dep = cpp.find_library('HYPRE', has_headers: 'HYPRE_config.h', header_args: hypre_flags,
                             required: false)

# conda-forge's hypre and MKL. `./run bench` links their libraries into a folder of their own, so that
# every worker runs on the system's MPI.
peers = get_option('peer_prefix')
peer_flags = peers == '' ? [] : ['-idirafter' + peers / 'include']
peer_deps = {}
foreach name, libraries : {'hypre': ['HYPRE'], 'mkl': ['mkl_gf_lp64', 'mkl_gnu_thread', 'mkl_core']}
  links = ['-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,' + peers / 'linked']
  foreach library : libraries
    links += peers / 'linked' / f'lib@library@.so'
  endforeach
  peer_deps += {name: peers != '' and fs.exists(links[1]) ? declare_dependency(link_args: links)
                                                          : dependency('', required: false)}
endforeach

# The worker bench-NAME is built if all that it `needs` is there.
workers = {
  'sparloom': {
    'sources': files(
      'jobs/applications.cpp',
      'jobs/bandwidth.cpp',
      'jobs/gemm.cpp',
      'jobs/model.cpp',
      'jobs/read.cpp',
      'jobs/schedules.cpp',
      'jobs/spmm.cpp',
      'libraries/sparloom.cpp',
      'libraries/sparloom_dense.cpp',
      'libraries/sparloom_matrix.cpp',
    ),
  },
  'hypre': {'sources': files('libraries/hypre.cpp'), 'needs': hypre_dep, 'flags': hypre_flags},
  'hypre3': {'sources': files('libraries/hypre.cpp'), 'needs': peer_deps['hypre'], 'flags': peer_flags},
  'mkl': {'sources': files('libraries/mkl.cpp'), 'needs': peer_deps['mkl'], 'flags': peer_flags},
  'petsc': {'sources': files('jobs/petsc_system.cpp', 'libraries/petsc.cpp'), 'needs': petsc_dep},
  'scalapack': {
    'sources': files('jobs/gemm.cpp', 'libraries/scalapack.cpp'),
    'needs': dependency('scalapack-openmpi', required: false),
  },
  'eigen': {
    'sources': files('jobs/spmm.cpp', 'libraries/eigen.cpp', 'libraries/eigen_dense.cpp'),
    'needs': eigen_dep,
    'flags': cpp.get_supported_arguments('-O3', '-march=native', '-DNDEBUG'),
  },
}

built = []
foreach name, worker : workers
  needs = worker.get('needs', json_dep)
  if needs.found()
    built += executable('bench-' + name, worker['sources'],
      cpp_args: worker.get('flags', []),
      link_whole: frame,
      link_with: archives['double'],
      dependencies: [worker_deps, needs],
      build_by_default: false,
    )
  endif
endforeach

# Virtual ranks, all in one process.
if metis_dep.found()
  built += executable('bench-virtual',
    files('jobs/nas_scale.cpp', 'jobs/scale.cpp', 'virtual/layouts.cpp', 'virtual/replay.cpp'),
    'worker/main.cpp', 'worker/measure.cpp',
    link_with: archives['double'],
    dependencies: [worker_deps, metis_dep],
    build_by_default: false,
  )
endif

if 'fortran' in bindings and 'petsc' in bindings
  built += executable('bench-bindings', 'jobs/through.cpp', 'jobs/through_fortran.f90',
    link_with: [frame, archives['double'], bindings['fortran'][0], bindings['c']],
    dependencies: [worker_deps, petsc_dep],
    build_by_default: false,
  )
endif
built += [bindings.get('petsc', []), bindings.get('python', [])]

# smpirun loads these as libraries.
simgrid_dep = dependency('simgrid', include_type: 'system', required: false)
if simgrid_dep.found()
  simulations = {
    'simulated': files('jobs/simulated_summa.cpp'),
    'fat-tree': files('jobs/model.cpp', 'worker/simgrid.cpp'),
  }
  foreach name, sources : simulations
    built += shared_module('bench-' + name, sources, 'worker/main.cpp', 'worker/measure.cpp',
      name_prefix: '',
      cpp_args: '-isystem' + simgrid_dep.get_variable('includedir') / 'smpi',
      link_args: '-Wl,-Bsymbolic-functions',  # so that its own clock wins
      link_with: archives['double'],
      dependencies: [simgrid_dep, sparloom_dep, json_dep],
      build_by_default: false,
    )
  endforeach
endif
alias_target('benchmarks', built, have_program ? program : [])
