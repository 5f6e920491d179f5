# The library inside other people's projects, and the manual. Each test mostly compiles, on one core.

if not (eigen_dep.found() and metis_dep.found())
  foreach name : ['package', 'library', 'compiler', 'manual']
    test(name, python, args: [skip, 'Eigen and METIS'], suite: 'package')
  endforeach
  subdir_done()
endif

package_run = {'env': script_env + {'BUILD_DIR': meson.project_build_root()}, 'timeout': 1800}
test('package', python, args: [run_unittest, files('package_test.py')], suite: 'package',
     kwargs: package_run)
test('compiler', python, suite: 'package', kwargs: package_run,  # it includes every header
     args: have_mumps and ptscotch_dep.found() ? [run_unittest, files('compiler_test.py')]
                                               : [skip, 'MUMPS and PT-Scotch'])
test('library', python, suite: 'package', kwargs: package_run,
     depends: installed,
     args: have_program and install_library ? [run_unittest, files('library_test.py')]
                                            : [skip, '-Dprogram=true and -Dlibrary=true'])
test('manual', python, args: [run_unittest, files('manual_test.py')], suite: 'package',
     depends: doxygen.found() ? [reference] : [], kwargs: package_run)
