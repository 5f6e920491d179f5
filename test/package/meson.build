# The library inside other people's projects, and the manual. Each test mostly compiles, on one core.

if not (eigen_dep.found() and metis_dep.found())
  foreach name : ['package', 'library', 'compiler', 'manual']
    test(name, python, args: [skip, 'Eigen and METIS'], suite: 'package')
  endforeach
  subdir_done()
endif

package_run = {'env': script_env + {'BUILD_DIR': meson.project_build_root()}, 'timeout': 1800,
               'priority': 3}  # the longest go first
test('package', python, args: [run_unittest, files('package_test.py')], suite: 'package',
     kwargs: package_run)
foreach cases, suite : {'Unoptimised': 'package', 'Optimised': 'thorough'}
  test('compiler, ' + cases.to_lower(), python, suite: suite, kwargs: package_run,
       args: have_mumps and have_superlu and ptscotch_dep.found()
             ? [run_unittest, files('compiler_test.py'), cases]
             : [skip, 'MUMPS, SuperLU and PT-Scotch'])  # for every header
endforeach

# The sanitized library is instantiate/double.hpp, so it stands for a user's own file of instances.
own_instances = executable('own_instances', objects: demo.extract_all_objects(recursive: false),
  link_with: libsparloom_sanitized, link_args: sanitizers, dependencies: [sparloom_mpi_dep, mumps_dep],
  build_by_default: false)
test('library', python, suite: 'package', depends: [installed, own_instances], kwargs: package_run,
     args: have_program and install_library ? [run_unittest, files('library_test.py')]
                                            : [skip, '-Dprogram=true and -Dlibrary=true'])
test('manual', python, args: [run_unittest, files('manual_test.py')], suite: 'package',
     depends: doxygen.found() ? [reference] : [], kwargs: package_run)
