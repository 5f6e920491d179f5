#pragma once

// Files that are not read, known by their first bytes, and how to convert each.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/lines.hpp>

namespace sparloom::detail {

/// A Harwell-Boeing or Rutherford-Boeing file has a type such as RSA and the sizes on line 3, and
/// Fortran formats such as (16I5) on line 4.
inline bool is_harwell_boeing(std::string_view head) {
  take_line(head);
  take_line(head);
  const std::vector<std::string_view> sizes = split(take_line(head), is_separator);
  const std::vector<std::string_view> formats = split(take_line(head), is_separator);
  const auto among = [](char c, std::string_view set) {
    return set.find(c) != std::string_view::npos;
  };
  return sizes.size() >= 4 && sizes[0].size() == 3 && among(sizes[0][0], "RCPIQrcpiq") &&
         among(sizes[0][1], "SUHZRsuhzr") && among(sizes[0][2], "AEae") && !formats.empty() &&
         formats[0].starts_with('(');
}

/// Whether over a twentieth of the first bytes are control characters. Random bytes have a tenth.
inline bool is_binary(std::string_view head) {
  head = head.substr(0, 1024);
  const auto controls = std::ranges::count_if(head, [](unsigned char c) {
    return c < '\t' || (c > '\r' && c < ' ' && c != '\x1a' && c != '\x1b');
  });
  return controls > 1 && 20 * controls > std::ssize(head);
}

/// What the file that begins with `head` is and how to convert it, or nothing if it may be read.
inline std::string_view foreign_format(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::string_view utf16 = "the text is UTF-16; save it as UTF-8 or ASCII";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> by_magic{{
      {"\x93NUMPY",
       "this is a NumPy .npy file; convert it in Python with "
       "numpy.savetxt('out.txt', numpy.load(FILE)), or scipy.io.mmwrite for a matrix"},
      {"MATLAB 5.0 MAT-file",
       "this is a MATLAB .mat file; convert its variable A in Python with "
       "scipy.io.mmwrite('out.mtx', scipy.io.loadmat(FILE)['A'])"},
      {"MATLAB 7.3 MAT-file",
       "this is a MATLAB .mat file of version 7.3; save it again with -v7, and convert its "
       "variable A in Python with scipy.io.mmwrite('out.mtx', scipy.io.loadmat(FILE)['A'])"},
      {"\x89HDF", "this is an HDF5 file; read it with h5py, and write it with scipy.io.mmwrite"},
      {"\0\x12\x7b\x50"sv,
       "this is a PETSc binary file; view the object with PETSC_VIEWER_ASCII_MATRIXMARKET instead"},
      {"\0\x12\x7b\x4e"sv,
       "this is a PETSc binary vector; save its entries as text, one on a line"},
      {"\xd0\xcf\x11\xe0", "this is an Excel workbook; save the sheet as CSV"},
      {"BZh91AY&SY", "this is compressed by bzip2; unpack it with bunzip2"},
      {"\xfd\x37zXZ", "this is compressed by xz; unpack it with unxz"},
      {"\x28\xb5\x2f\xfd", "this is compressed by zstd; unpack it with unzstd"},
      {"7z\xbc\xaf", "this is a 7z archive; extract the file from it first"},
      {"\xff\xfe", utf16},
      {"\xfe\xff", utf16},
  }};
  for (const auto& [magic, advice] : by_magic) {
    if (head.starts_with(magic)) return advice;
  }
  if (head.starts_with("PK\3\4")) {
    const auto names = [&](std::string_view part) {
      return head.substr(0, 256).find(part) != std::string_view::npos;
    };
    if (names(".npy")) {
      return "this is a NumPy .npz file; convert it in Python with scipy.io.mmwrite('out.mtx', "
             "scipy.sparse.load_npz(FILE)), or numpy.savetxt('out.txt', numpy.load(FILE)[NAME])";
    }
    return names(".xml") || names("opendocument")
               ? "this is a spreadsheet in a zip archive; save the sheet as CSV"
               : "this is a zip archive; extract the file from it first";
  }
  constexpr std::size_t tar_magic = 257;
  if (head.size() > tar_magic && head[tar_magic - 1] == '\0' &&
      head.substr(tar_magic).starts_with("ustar")) {
    return "this is a tar archive; extract the file from it first";
  }
  if (is_binary(head)) {
    return "this is a binary file, not text; write it as Matrix Market, as scipy.io.mmwrite does, "
           "or a vector as one number on each line";
  }
  if (is_harwell_boeing(head)) {
    return "this is a Harwell-Boeing or Rutherford-Boeing file; get the matrix's Matrix Market "
           "form, or convert one of type RUA in Python with "
           "scipy.io.mmwrite('out.mtx', scipy.io.hb_read(FILE))";
  }
  return {};
}

}  // namespace sparloom::detail
