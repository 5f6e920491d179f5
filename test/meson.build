# 'LAYER/NAME' is test/LAYER/NAME_test.cpp, and a name that ends in _mpi runs under MPI.
# docs/development.md explains the tags that ask for further runs.
suites = [
  'adapters/eigen_mpi',
  'amg/amg_mpi',
  'amg/classical_mpi',
  'amg/convergence_mpi',
  'amg/invariance_mpi',
  'amg/scalars_mpi',
  'amg/scale_mpi',
  'amg/sparsify_mpi',
  'amg/stages_mpi',
  'automatic/sequences_mpi',
  'automatic/solve_mpi',
  'comm/errors_mpi',
  'comm/traffic_mpi',
  'comm/transport_mpi',
  'core/limits',
  'graph/reordering_mpi',
  'io/gallery_mpi',
  'io/matrix_market_mpi',
  'io/tables_mpi',
  'io/writing_mpi',
  'matrix/attention_mpi',
  'matrix/product_mpi',
  'matrix/setup_matrix_mpi',
  'matrix/setup_mpi',
  'matrix/spmm_mpi',
  'matrix/summa_mpi',
  'model/machine_file',
  'model/model_mpi',
  'pc/ams_mpi',
  'pc/cpr_mpi',
  'pc/direct_mpi',
  'pc/field_split_mpi',
  'pc/ilu_mpi',
  'runtime/options',
  'schedule/schedule',
  'solve/failures_mpi',
  'solve/operators_mpi',
  'solve/smoothers_mpi',
  'solve/solvers_mpi',
  'spectral/pagerank_mpi',
  'spectral/svd_mpi',
  'storage/storage',
  'storage/triple_product',
  'support/world_mpi',
]

env = find_program('env')
python = find_program('python3')
netns_mpirun = find_program('support/netns-mpirun')
run_unittest = files('support/run_unittest.py')
test_deps = [declare_dependency(compile_args: lazy_collector), catch2_dep, json_dep, metis_dep, ptscotch_dep,
             mumps_compiled_dep, eigen_dep]
quick_build = ['optimization=1']
unoptimised = ['optimization=0', 'unity=off']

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

# A test that this build cannot run is still listed, and reports why.
skip = ['-c', 'import sys; print("skipped: this needs", sys.argv[1]); sys.exit(77)']

# The MPI suites are compiled as one target, so that they share a precompiled header.
mpi_sources = []
lacking = {}
foreach suite : suites
  if suite.endswith('_mpi') and not have_mpi
    lacking += {suite: 'MPI and Boost.MPI'}
  elif suite.startswith('adapters/eigen') and not eigen_dep.found()
    lacking += {suite: 'Eigen'}
  elif suite.endswith('_mpi')
    mpi_sources += suite + '_test.cpp'
  endif
endforeach
mpi_suites = static_library('mpi_suites', mpi_sources, cpp_pch: 'support/pch/suite.hpp',
  dependencies: [sparloom_mpi_dep, test_deps], override_options: unoptimised,
  build_by_default: false)

foreach suite : suites
  layer = fs.parent(suite)
  source = suite + '_test.cpp'
  name = suite.underscorify() + '_test'
  if suite in lacking
    test(suite, python, args: [skip, lacking[suite]], suite: layer)
    continue
  endif
  if not suite.endswith('_mpi')
    exe = executable(name, source, link_with: serial_main,
      dependencies: [sparloom_compiled_dep, test_deps], override_options: unoptimised)
    test(suite, exe, suite: layer, kwargs: serial_run)
    continue
  endif

  exe = executable(name, objects: mpi_suites.extract_objects(source), link_with: mpi_main,
    dependencies: [sparloom_compiled_dep, sparloom_mpi_dep, test_deps])
  if suite == 'support/world_mpi'
    world_test = exe
  endif
  foreach n : layer in ['amg', 'automatic', 'pc', 'solve'] ? [1, 2, 3, 7] : [1, 2, 3, 4, 7]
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
    test(f'@suite@ [hosts] on 2x2', netns_mpirun, args: ['2', '2', exe, '[hosts]'],
         suite: layer, kwargs: mpi_run)
  endif
endforeach

exe = executable('amg_counts_test', 'amg/counts_test.cpp', link_with: serial_main,
  include_directories: '../benchmarks', dependencies: [sparloom_compiled_dep, test_deps],
  override_options: unoptimised)
test('amg/counts', exe, suite: 'amg', kwargs: serial_run)

test('layers', python, args: [run_unittest, files('layers_test.py')], suite: 'support')

if not have_mpi
  foreach name : ['examples', 'program', 'contract', 'package']
    test(name, python, args: [skip, 'MPI and Boost.MPI'], suite: name)
  endforeach
  subdir_done()
endif

foreach source : examples
  name = fs.stem(source)
  exe = executable('example_' + name, source, override_options: unoptimised,
    dependencies: [sparloom_compiled_dep, sparloom_mpi_dep, metis_dep, petsc_dep])
  test('examples/' + name, mpiexec, args: ['-n', '2', exe], suite: 'examples', kwargs: mpi_run)
endforeach
if not petsc_dep.found()
  test('examples/amg_shell', python, args: [skip, 'PETSc'], suite: 'examples')
endif

script_env = test_env + {'MPIEXEC': mpiexec.full_path()}
test('harness', python, args: [run_unittest, files('support/harness_test.py')],
     suite: 'support', depends: world_test,
     kwargs: mpi_run + {'env': script_env + {'WORLD_TEST': world_test.full_path()}})

test('program', python, args: [run_unittest, files('program/program_test.py')],
     suite: 'program', depends: program,
     kwargs: mpi_run + {'env': script_env + {'SPARLOOM_PROGRAM': program.full_path()},
                        'timeout': 1800})

if not have_program
  test('program', python, args: [skip, '-Dprogram=true'], suite: 'program')
endif

subdir('contract')

installed = [libsparloom, have_program ? program : []]
foreach name, targets : bindings
  installed += targets
endforeach
subdir('package')
subdir('bindings')
