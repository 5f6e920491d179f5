# This folder of the build is the package too, so its parent may go on PYTHONPATH.

interpreter = import('python').find_installation(required: get_option('wheel'))
if not interpreter.found()
  subdir_done()
endif
python_dep = interpreter.dependency(required: get_option('wheel'))
pybind11_dep = dependency('pybind11', include_type: 'system', required: get_option('wheel'))
if not (python_dep.found() and pybind11_dep.found())
  subdir_done()
endif

version_dep = declare_dependency(compile_args: '-DSPARLOOM_VERSION="@0@"'.format(meson.project_version()))
# Hidden, so that a plug-in in the same process does not get SciPy as its direct solver.
bindings += {'python': interpreter.extension_module('_core', 'core.cpp', subdir: 'sparloom',
  dependencies: [sparloom_dep, version_dep, python_dep.as_system(), pybind11_dep],
  kwargs: layer + {'gnu_symbol_visibility': 'hidden'})}

modules = ['__init__.py', '_core.pyi', '_inputs.py', '_report.py', '_solvers.py', '_splu.py', 'py.typed']
interpreter.install_sources(modules, subdir: 'sparloom', pure: false)
foreach name : modules
  configure_file(input: name, output: name, copy: true)
endforeach
