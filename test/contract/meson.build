# The promises of docs/contract.md that cut across the layers.
promises = files(
  'trouble_mpi_test.cpp',
  'lifetimes_mpi_test.cpp',
  'sizes_mpi_test.cpp',
  'answers_mpi_test.cpp',
)
if not incremental
  promises = custom_target(input: promises, output: 'promises.cpp', command: [join, '@OUTPUT@', '@INPUT@'])
endif
contract = {
  'include_directories': include_directories('..'),
  'dependencies': [sparloom_mpi_dep, test_deps],
  'override_options': barely_optimised,
}
declarations_first = ['-include', 'sparloom/api_mpi.hpp']
# Without the checks of every pointer, which double the time to compile. `./run sanitize` has them.
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all',
              '-fno-sanitize=null,alignment,vptr,pointer-overflow,nonnull-attribute',
              '-fno-sanitize-address-use-after-scope']
if cpp.get_id() == 'gcc'
  sanitizers += ['--param=asan-instrumentation-with-call-threshold=0', '--param=asan-stack=0']
endif
# Only double is instrumented, in every part and with MUMPS. The other scalars run the same code, and
# come from libsparloom.
instances = configure_file(input: generated_source, output: 'instances.cpp',
  configuration: {'lines': '#include <sparloom/instantiate/double.hpp>'})
libsparloom_sanitized = static_library('sparloom_sanitized', instances,
  cpp_args: [sanitizers, lazy_collector], dependencies: [sparloom_mpi_dep, mumps_dep],
  override_options: barely_optimised, build_by_default: false)
plain = executable('contract_mpi', promises, 'ledger.cpp', kwargs: contract,
  link_with: [mpi_main, libsparloom], cpp_args: declarations_first)
sanitized = executable('contract_mpi_sanitized', promises, 'ledger.cpp', kwargs: contract,
  link_with: [mpi_main, libsparloom_sanitized, libsparloom], cpp_args: [declarations_first, sanitizers],
  link_args: sanitizers, build_by_default: false)

foreach suite, exe : {'contract': plain, 'sanitized': sanitized}
  test(f'@suite@ on 1', exe, suite: suite, kwargs: parallel_run)
  foreach n : [2, 3, 7]
    test(f'@suite@ on @n@', mpiexec, args: ['-n', f'@n@', exe], suite: suite, kwargs: mpi_run)
  endforeach
endforeach
test('contract [thorough] on 2', mpiexec, args: ['-n', '2', plain, '[thorough]'],
     suite: 'thorough', kwargs: mpi_run + {'timeout': 3600})

# `--setup sanitized` runs the suite under ASan and UBSan in place of its plain build.
add_test_setup('plain', exclude_suites: ['sanitized', 'thorough'], is_default: true)
add_test_setup('sanitized', exclude_suites: ['contract', 'thorough'])

# These two need clang. `./run races` and `./run fuzz` build them.
foreach name, flag : {'races': '-fsanitize=thread', 'fuzz': '-fsanitize=fuzzer,address,undefined'}
  executable(name, name + '_test.cpp', dependencies: sparloom_dep, build_by_default: false,
    cpp_args: [flag, '-fno-sanitize-recover=all', '-gline-tables-only'], link_args: flag,
    override_options: name == 'fuzz' ? 'optimization=1' : 'optimization=0')
endforeach
