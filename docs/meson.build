# `meson compile reference` writes the API reference to docs/reference/ in the build folder.

doxygen = find_program('doxygen', required: false, disabler: true)
doxyfile = configure_file(input: 'Doxyfile.in', output: 'Doxyfile', configuration: {
  'version': meson.project_version(),
  'source_dir': meson.project_source_root(),
  'output_dir': meson.current_build_dir(),
})
reference = custom_target('reference', input: doxyfile, output: 'reference',
  command: [doxygen, '@INPUT@'], build_always_stale: true)
