# One line per suite: 'LAYER/NAME' is test/LAYER/NAME_test.cpp. A name that ends in _mpi runs under
# MPI. docs/development.md explains the tags that ask for further runs.
suites = [
  'support/world_mpi',
]

python = find_program('python3')
netns_mpirun = find_program('support/netns-mpirun')
catch2_dep = dependency('catch2', version: '>=2.13', include_type: 'system')
test_deps = [catch2_dep, json_dep, metis_dep]
quick_build = ['optimization=1']

# Lets many ranks share few cores, as root too, and leaves Open MPI's choice of components alone.
stock_env = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'OMPI_MCA_ess_singleton_isolated': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'OMP_WAIT_POLICY': 'passive',
  'OPENBLAS_NUM_THREADS': '1',
}
# Starts faster, and makes every kind of window.
test_env = stock_env + {
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_osc': 'sm,pt2pt',
}
serial_run = {'env': test_env, 'timeout': 300}
mpi_run = serial_run + {'is_parallel': false}

runner = static_library('runner', 'support/runner.cpp',
  dependencies: catch2_dep, override_options: ['optimization=0'])
serial_main = static_library('serial_main', 'support/main.cpp', link_with: runner)
mpi_main = static_library('mpi_main', 'support/mpi_main.cpp',
  link_with: runner, dependencies: sparloom_mpi_dep, override_options: quick_build)

# Tag, rank counts and environment of the runs that an MPI suite gets by using the tag.
tagged_runs = [
  ['wide', [6, 8, 16], test_env],
  ['ranks32', [32], test_env],
  ['stock', [1, 2, 4], stock_env],
]

foreach suite : suites
  source = suite + '_test.cpp'
  layer = fs.parent(suite)
  uses_mpi = suite.endswith('_mpi')
  exe = executable(suite.underscorify() + '_test', source,
    link_with: uses_mpi ? mpi_main : serial_main,
    dependencies: [uses_mpi ? sparloom_mpi_dep : sparloom_dep, test_deps],
    override_options: quick_build,
  )
  if not uses_mpi
    test(suite, exe, suite: layer, kwargs: serial_run)
    continue
  endif

  foreach n : [1, 2, 3, 4, 7]
    test(f'@suite@ on @n@', mpiexec, args: ['-n', f'@n@', exe], suite: layer, kwargs: mpi_run)
  endforeach
  text = fs.read(source)
  foreach tagged : tagged_runs
    tag = '[' + tagged[0] + ']'
    foreach n : text.contains(tag) ? tagged[1] : []
      test(f'@suite@ @tag@ on @n@', mpiexec, args: ['-n', f'@n@', exe, tag], suite: layer,
           kwargs: mpi_run + {'env': tagged[2]})
    endforeach
  endforeach
  if text.contains('[hosts]')
    test(f'@suite@ [hosts] on 2x2', netns_mpirun, args: ['2', '2', exe, '[hosts]'], suite: layer,
         kwargs: mpi_run)
  endif
endforeach
