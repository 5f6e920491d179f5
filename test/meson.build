# One line per suite: 'LAYER/NAME' is test/LAYER/NAME_test.cpp. A name that ends in _mpi runs under
# MPI. docs/development.md explains the tags that ask for further runs.
suites = [
  'amg/amg_mpi',
  'amg/scalars_mpi',
  'amg/sparsify_mpi',
  'amg/stages_mpi',
  'comm/traffic_mpi',
  'comm/transport_mpi',
  'graph/reordering_mpi',
  'io/gallery_mpi',
  'io/matrix_market_mpi',
  'matrix/dense_mpi',
  'matrix/product_mpi',
  'matrix/setup_mpi',
  'model/model_mpi',
  'schedule/schedule',
  'solve/smoothers_mpi',
  'solve/solvers_mpi',
  'spectral/spectral_mpi',
  'storage/storage',
  'runtime/options',
  'support/world_mpi',
]

env = find_program('env')
python = find_program('python3')
netns_mpirun = find_program('support/netns-mpirun')
catch2_dep = dependency('catch2', version: '>=2.13', include_type: 'system')
test_deps = [catch2_dep, json_dep, metis_dep]
quick_build = ['optimization=1']

# Lets many ranks share few cores, as root too.
test_env = {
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
  'NETNS_TIMEOUT': '290',
}
# These components start faster than the stock ones, and make every kind of window.
test_env += {'OMPI_MCA_pml': 'ob1', 'OMPI_MCA_btl': 'self,vader'}
if mpi_dep.version().version_compare('<5')
  test_env += {'OMPI_MCA_osc': 'sm,pt2pt'}
endif
serial_run = {'env': test_env, 'timeout': 300}
mpi_run = serial_run + {'is_parallel': false}

runner = static_library('runner', 'support/runner.cpp',
  dependencies: catch2_dep, override_options: ['optimization=0'])
serial_main = static_library('serial_main', 'support/main.cpp', link_with: runner)
mpi_main = static_library('mpi_main', 'support/mpi_main.cpp',
  link_with: runner, dependencies: sparloom_mpi_dep, override_options: quick_build)

# Tag, rank counts and options to `env` for the runs that an MPI suite gets by using the tag.
tagged_runs = [
  ['[wide]', [6, 8, 16], []],
  ['[ranks32]', [32], []],
  ['[stock]', [1, 2, 4], ['-u', 'OMPI_MCA_pml', '-u', 'OMPI_MCA_btl', '-u', 'OMPI_MCA_osc']],
]

foreach suite : suites
  source = suite + '_test.cpp'
  layer = fs.parent(suite)
  uses_mpi = suite.endswith('_mpi')
  if uses_mpi and not have_mpi
    continue
  endif
  exe = executable(suite.underscorify() + '_test', source,
    link_with: uses_mpi ? mpi_main : serial_main,
    dependencies: [uses_mpi ? sparloom_mpi_dep : sparloom_dep, test_deps],
    override_options: quick_build,
  )
  if not uses_mpi
    test(suite, exe, suite: layer, kwargs: serial_run)
    continue
  endif

  if suite == 'support/world_mpi'
    world_test = exe
  endif
  foreach n : [1, 2, 3, 4, 7]
    test(f'@suite@ on @n@', mpiexec, args: ['-n', f'@n@', exe], suite: layer, kwargs: mpi_run)
  endforeach
  text = fs.read(source)
  foreach tagged : tagged_runs
    tag = tagged[0]
    foreach n : text.contains(tag) ? tagged[1] : []
      test(f'@suite@ @tag@ on @n@', env, suite: layer, kwargs: mpi_run,
           args: [tagged[2], mpiexec.full_path(), '-n', f'@n@', exe, tag])
    endforeach
  endforeach
  if text.contains('[hosts]')
    test(f'@suite@ [hosts] on 2x2', netns_mpirun, args: ['2', '2', exe, '[hosts]'], suite: layer,
         kwargs: mpi_run)
  endif
endforeach

foreach name : serial_examples
  exe = executable('example_' + name, f'../examples/@name@.cpp',
    dependencies: [sparloom_dep, metis_dep], override_options: quick_build)
  test('examples/' + name, exe, suite: 'examples', kwargs: serial_run)
endforeach

run_unittest = files('support/run_unittest.py')
test('layers', python, args: [run_unittest, files('layers_test.py')], suite: 'support')

if not have_mpi
  subdir_done()
endif

foreach name : mpi_examples
  exe = executable('example_' + name, f'../examples/@name@.cpp',
    dependencies: [sparloom_mpi_dep, metis_dep], override_options: quick_build)
  test('examples/' + name, mpiexec, args: ['-n', '2', exe], suite: 'examples', kwargs: mpi_run)
endforeach

if fs.exists('../README.md')
  snippet = custom_target(input: '../README.md', output: 'readme.cpp',
    command: [python, files('support/first_snippet.py'), '@INPUT@', '@OUTPUT@'])
  exe = executable('readme', snippet, dependencies: sparloom_mpi_dep)
  test('README', mpiexec, args: ['-n', '2', exe], suite: 'examples', kwargs: mpi_run)
endif

script_env = test_env + {'MPIEXEC': mpiexec.full_path()}
test('harness', python, args: [run_unittest, files('support/harness_test.py')],
     suite: 'support', depends: world_test,
     kwargs: mpi_run + {'env': script_env + {'WORLD_TEST': world_test.full_path()}})

if fs.exists('program/program_test.py')
  test('program', python, args: [run_unittest, files('program/program_test.py')],
       suite: 'program', depends: program,
       kwargs: mpi_run + {'env': script_env + {'SPARLOOM_PROGRAM': program.full_path()},
                          'timeout': 900})
endif
