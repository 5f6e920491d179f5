# 'LAYER/NAME' is test/LAYER/NAME_test.cpp, and a name that ends in _mpi runs under MPI.
# docs/development.md explains the tags that ask for further runs.
suites = [
  'adapters/eigen_mpi',
  'amg/amg_mpi',
  'amg/classical_mpi',
  'amg/coloured_mpi',
  'amg/convergence_mpi',
  'amg/counts',
  'amg/invariance_mpi',
  'amg/nodal_mpi',
  'amg/scalars_mpi',
  'amg/scale_mpi',
  'amg/sparsify_mpi',
  'amg/stages_mpi',
  'automatic/acceptance_mpi',
  'automatic/campaign_mpi',
  'automatic/decide',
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
  'pc/adjoint_mpi',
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
join = [python, files('support/join.py')]
run_unittest = files('support/run_unittest.py')
test_deps = [declare_dependency(compile_args: lazy_collector), catch2_dep, json_dep, metis_dep, ptscotch_dep,
             direct_deps, eigen_dep]
barely_optimised = ['optimization=g', 'unity=off']  # it compiles as quickly as -O0, and runs far faster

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
# Ranks that wait for each other crawl beside other work, so such runs have the machine to themselves.
mpi_run = {'env': test_env, 'timeout': 600, 'is_parallel': false}
parallel_run = mpi_run + {'is_parallel': true, 'priority': 2}
# Many short launches, which mostly wait for MPI to start. They follow the runs that compile.
launching_run = parallel_run + {'priority': 1}

runner = static_library('runner', 'support/runner.cpp',
  dependencies: catch2_dep, override_options: 'optimization=0')
serial_main = static_library('serial_main', 'support/main.cpp', link_with: runner)
mpi_main = static_library('mpi_main', 'support/mpi_main.cpp',
  link_with: runner, dependencies: [sparloom_mpi_dep, test_deps], override_options: barely_optimised)

shared_module('yield_when_idle', 'support/yield_when_idle.cpp', build_by_default: false)

# The rank counts of the further runs that an MPI suite gets by using a tag.
tagged_runs = {'[wide]': [6, 8, 16], '[ranks32]': [32], '[stock]': [1, 2, 4], '[multiple]': [1, 2, 3]}
stock_components = ['-u', 'OMPI_MCA_pml', '-u', 'OMPI_MCA_btl', '-u', 'OMPI_MCA_osc']

# A test that this build cannot run is still listed, and reports why.
skip = ['-c', 'import sys; print("skipped: this needs", sys.argv[1]); sys.exit(77)']

# The suites of several folders share an executable, and unless the build is incremental, an object.
# That of a folder not named here is `products`.
executable_of = {'amg': 'amg', 'automatic': 'solvers', 'pc': 'solvers', 'solve': 'solvers'}
members = {}
foreach suite : suites
  folder = fs.parent(suite)
  if suite.endswith('_mpi') and not have_mpi
    test(suite, python, args: [skip, 'MPI and Boost.MPI'], suite: folder)
  elif suite.startswith('adapters/eigen') and not eigen_dep.found()
    test(suite, python, args: [skip, 'Eigen'], suite: folder)
  else
    name = suite.endswith('_mpi') ? executable_of.get(folder, 'products') : 'serial'
    members += {name: members.get(name, []) + [suite + '_test.cpp']}
  endif
endforeach

foreach name, sources : members
  serial = name == 'serial'
  deps = [serial ? sparloom_dep : sparloom_mpi_dep, test_deps]
  compiled = static_library(name + '_suites',
    incremental ? sources : custom_target(input: sources, output: name + '_suites.cpp',
                                          command: [join, '@OUTPUT@', '@INPUT@']),
    # First, because `extern template` may not follow an instantiation.
    cpp_args: ['-include', serial ? 'sparloom/api.hpp' : 'sparloom/api_mpi.hpp'],
    include_directories: '../benchmarks', dependencies: deps, override_options: barely_optimised,
    build_by_default: false)
  # Of an inline function the linker keeps the first copy, so the optimised ones come first.
  exe = executable(name + '_test', link_whole: [archives['double'], compiled],
    link_with: [serial ? serial_main : mpi_main, libsparloom], dependencies: deps)

  # One launch runs the suites of one folder. With -#, Catch2 tags each case with its file.
  selections = {}
  foreach source : sources
    file_tag = '[#@0@]'.format(fs.stem(source))
    tags = ['~[.]']
    text = serial ? '' : fs.read(source)
    foreach tag : tagged_runs.keys() + ['[hosts]', '[thorough]']
      tags += text.contains(tag) ? tag : []
    endforeach
    foreach tag : tags
      key = fs.parent(source) + ' ' + tag
      selections += {key: selections.get(key, []) + [file_tag + tag]}
    endforeach
  endforeach
  foreach key, selection : selections
    folder = key.split()[0]
    tag = key.split()[1]
    cases = ['-#', ','.join(selection)]
    if serial
      test(folder + ' without MPI', exe, args: cases, suite: folder, kwargs: parallel_run)
    elif tag == '[hosts]'
      test(key + ' on 2x2', netns_mpirun, args: ['2', '2', exe, cases], suite: folder, kwargs: mpi_run)
    elif tag == '[thorough]'
      test(key + ' on 2', mpiexec, args: ['-n', '2', exe, cases], suite: 'thorough',
           kwargs: mpi_run + {'timeout': 3600})
    elif tag in tagged_runs
      foreach n : tagged_runs[tag]
        test(f'@key@ on @n@', env, suite: folder, kwargs: mpi_run,
             args: [tag == '[stock]' ? stock_components : [], mpiexec.full_path(), '-n', f'@n@', exe, cases])
      endforeach
    else
      test(folder + ' on 1', exe, args: cases, suite: folder, kwargs: parallel_run)
      foreach n : folder in executable_of ? [2, 3, 7] : [2, 3, 4, 7]  # 4 make a process grid
        test(f'@folder@ on @n@', mpiexec, args: ['-n', f'@n@', exe, cases], suite: folder, kwargs: mpi_run)
      endforeach
    endif
  endforeach
  if 'support/world_mpi_test.cpp' in sources
    world_test = exe
  endif
endforeach

test('layers', python, args: [run_unittest, files('layers_test.py')], suite: 'support', kwargs: parallel_run)

if not have_mpi
  foreach name : ['examples', 'program', 'contract', 'package']
    test(name, python, args: [skip, 'MPI and Boost.MPI'], suite: name)
  endforeach
  subdir_done()
endif

# The examples that need only api_mpi.hpp share an executable, whose first argument names one.
example = {'override_options': barely_optimised,
           'dependencies': [sparloom_compiled_dep, sparloom_mpi_dep, metis_dep, petsc_dep]}
joined_examples = []
foreach source : examples
  name = fs.stem(source)
  if incremental or name in ['applications', 'dense_product', 'amg_shell']
    test('examples/' + name, mpiexec, suite: 'examples', kwargs: mpi_run,
         args: ['-n', '2', executable('example_' + name, source, kwargs: example)])
  else
    joined_examples += source
  endif
endforeach
if joined_examples.length() > 0
  exe = executable('examples', kwargs: example, sources: custom_target(
    input: joined_examples, output: 'examples.cpp', command: [join, '--programs', '@OUTPUT@', '@INPUT@']))
  foreach source : joined_examples
    test('examples/' + fs.stem(source), mpiexec, args: ['-n', '2', exe, fs.stem(source)],
         suite: 'examples', kwargs: mpi_run)
  endforeach
endif
test('examples/poisson', mpiexec, args: ['-n', '2', demo], suite: 'examples', kwargs: mpi_run)
if not petsc_dep.found()
  test('examples/amg_shell', python, args: [skip, 'PETSc'], suite: 'examples')
endif

script_env = test_env + {'MPIEXEC': mpiexec.full_path()}
test('harness', python, args: [run_unittest, files('support/harness_test.py')],
     suite: 'support', depends: world_test,
     kwargs: launching_run + {'env': script_env + {'WORLD_TEST': world_test.full_path()}})

foreach name : ['solve', 'automatic', 'file', 'forecast', 'info', 'limits', 'matrix', 'nas', 'petsc_file',
                'reorder', 'report', 'spmv', 'startup', 'usage']
  test('program/' + name, python, args: [run_unittest, files(f'program/@name@_cases.py')],
       suite: 'program', depends: program,
       kwargs: launching_run + {'env': script_env + {'SPARLOOM_PROGRAM': program.full_path()}})
endforeach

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
