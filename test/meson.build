# 'LAYER/NAME' is test/LAYER/NAME_test.cpp, and a name that ends in _mpi runs under MPI. The suites of
# a bundle are compiled as one file. docs/development.md explains the tags that ask for further runs.
bundles = {
  'solvers_mpi': [
    'amg/amg_mpi',
    'amg/classical_mpi',
    'amg/convergence_mpi',
    'amg/scalars_mpi',
    'amg/sparsify_mpi',
    'amg/stages_mpi',
    'graph/reordering_mpi',
    'solve/failures_mpi',
    'solve/smoothers_mpi',
    'solve/solvers_mpi',
  ] + (eigen_dep.found() ? ['adapters/eigen_mpi'] : []),
  'matrices_mpi': [
    'comm/traffic_mpi',
    'comm/transport_mpi',
    'io/gallery_mpi',
    'io/matrix_market_mpi',
    'io/writing_mpi',
    'matrix/attention_mpi',
    'matrix/product_mpi',
    'matrix/setup_mpi',
    'matrix/spmm_mpi',
    'matrix/summa_mpi',
    'model/model_mpi',
    'spectral/pagerank_mpi',
    'spectral/svd_mpi',
    'support/world_mpi',
  ],
  'serial': [
    'runtime/options',
    'schedule/schedule',
    'storage/storage',
    'storage/triple_product',
  ],
}

env = find_program('env')
python = find_program('python3')
netns_mpirun = find_program('support/netns-mpirun')
make_bundle = [python, files('support/bundle.py'), '@OUTPUT@', '@INPUT@']
run_unittest = files('support/run_unittest.py')
catch2_dep = dependency('catch2', version: '>=2.13', include_type: 'system')
test_deps = [catch2_dep, json_dep, metis_dep, eigen_dep]
quick_build = ['optimization=1']
unoptimised = ['optimization=0']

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
  'NETNS_TIMEOUT': '590',
}
# These components start faster than the stock ones, and make every kind of window.
test_env += {'OMPI_MCA_pml': 'ob1', 'OMPI_MCA_btl': 'self,vader'}
if mpi_dep.version().version_compare('<5')
  test_env += {'OMPI_MCA_osc': 'sm,pt2pt'}
endif
serial_run = {'env': test_env, 'timeout': 600}
mpi_run = serial_run + {'is_parallel': false}

runner = static_library('runner', 'support/runner.cpp',
  dependencies: catch2_dep, override_options: unoptimised)
serial_main = static_library('serial_main', 'support/main.cpp', link_with: runner)
mpi_main = static_library('mpi_main', 'support/mpi_main.cpp',
  link_with: runner, dependencies: sparloom_mpi_dep, override_options: quick_build)

shared_module('yield_when_idle', 'support/yield_when_idle.cpp', build_by_default: false)

# Tag, rank counts and options to `env` for the runs that an MPI suite gets by using the tag.
tagged_runs = [
  ['[wide]', [6, 8, 16], []],
  ['[ranks32]', [32], []],
  ['[stock]', [1, 2, 4], ['-u', 'OMPI_MCA_pml', '-u', 'OMPI_MCA_btl', '-u', 'OMPI_MCA_osc']],
]

foreach bundle, suites : bundles
  uses_mpi = bundle.endswith('_mpi')
  if uses_mpi and not have_mpi
    continue
  endif
  how = {
    'link_with': uses_mpi ? mpi_main : serial_main,
    'dependencies': [uses_mpi ? sparloom_mpi_dep : sparloom_dep, test_deps],
    'override_options': quick_build,
  }
  sources = []
  foreach suite : suites
    sources += suite + '_test.cpp'
    executable(suite.underscorify() + '_test', sources[-1], build_by_default: false, kwargs: how)
  endforeach
  exe = executable(bundle, kwargs: how,
    sources: custom_target(input: sources, output: bundle + '.cpp', command: make_bundle))

  foreach suite : suites
    layer = fs.parent(suite)
    cases = '[#@0@_test]'.format(fs.name(suite))  # -# gives each case its file's name as a tag
    if not uses_mpi
      test(suite, exe, args: ['-#', cases + '~[.]'], suite: layer, kwargs: serial_run)
      continue
    endif

    if suite == 'support/world_mpi'
      world_test = exe
    endif
    foreach n : [1, 2, 3, 4, 7]
      test(f'@suite@ on @n@', mpiexec, args: ['-n', f'@n@', exe, '-#', cases + '~[.]'],
           suite: layer, kwargs: mpi_run)
    endforeach
    text = fs.read(suite + '_test.cpp')
    foreach tagged : tagged_runs
      tag = tagged[0]
      foreach n : text.contains(tag) ? tagged[1] : []
        test(f'@suite@ @tag@ on @n@', env, suite: layer, kwargs: mpi_run,
             args: [tagged[2], mpiexec.full_path(), '-n', f'@n@', exe, '-#', cases + tag])
      endforeach
    endforeach
    if text.contains('[hosts]')
      test(f'@suite@ [hosts] on 2x2', netns_mpirun, args: ['2', '2', exe, '-#', cases + '[hosts]'],
           suite: layer, kwargs: mpi_run)
    endif
  endforeach
endforeach

test('layers', python, args: [run_unittest, files('layers_test.py')], suite: 'support')

if not have_mpi
  subdir_done()
endif

how = {'dependencies': [sparloom_mpi_dep, metis_dep, petsc_dep], 'override_options': unoptimised}
foreach source : examples
  executable('example_' + fs.stem(source), source, build_by_default: false, kwargs: how)
endforeach
exe = executable('examples', kwargs: how,
  sources: custom_target(input: examples, output: 'examples.cpp', command: make_bundle))
foreach source : examples
  test('examples/' + fs.stem(source), mpiexec, args: ['-n', '2', exe, fs.stem(source)],
       suite: 'examples', kwargs: mpi_run)
endforeach

script_env = test_env + {'MPIEXEC': mpiexec.full_path()}
test('harness', python, args: [run_unittest, files('support/harness_test.py')],
     suite: 'support', depends: world_test,
     kwargs: mpi_run + {'env': script_env + {'WORLD_TEST': world_test.full_path()}})

test('program', python, args: [run_unittest, files('program/program_test.py')],
     suite: 'program', depends: program,
     kwargs: mpi_run + {'env': script_env + {'SPARLOOM_PROGRAM': program.full_path()},
                        'timeout': 1800})

subdir('contract')
subdir('package')
