# Each layer, used from an installation outside the checkout.

foreach name, needs : {'c': 'libsparloom', 'fortran': 'a Fortran compiler', 'petsc': 'PETSc',
                       'python': 'pybind11 and Python\'s headers'}
  if name not in bindings
    test('bindings/' + name, python, suite: 'package', args: [skip, f'@needs@, and -Dbindings=@name@'])
    continue
  endif
  test('bindings/' + name, python, args: [run_unittest, files(name + '_test.py')], suite: 'package',
    depends: installed,
    kwargs: launching_run + {'env': script_env + {
      'BUILD_DIR': meson.project_build_root(),
      'PYTHONPATH': meson.current_source_dir() / '../package',
      'HAS_PROGRAM': have_program.to_string(),
      'INTERPRETER': name == 'python' ? interpreter.full_path() : '',
    }})
endforeach
if 'petsc' in bindings and not have_program
  test('bindings/petsc_files', python, suite: 'package', args: [skip, '-Dprogram=true'])
endif
