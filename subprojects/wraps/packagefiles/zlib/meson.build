project('zlib', 'c', version: '1.3.1', default_options: ['warning_level=0', 'werror=false'])

zlib = static_library('z',
  'adler32.c', 'compress.c', 'crc32.c', 'deflate.c', 'gzclose.c', 'gzlib.c', 'gzread.c',
  'gzwrite.c', 'infback.c', 'inffast.c', 'inflate.c', 'inftrees.c', 'trees.c', 'uncompr.c',
  'zutil.c',
  c_args: ['-DHAVE_UNISTD_H', '-D_LARGEFILE64_SOURCE'],
)
zlib_dep = declare_dependency(link_with: zlib, include_directories: '.')
