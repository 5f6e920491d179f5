#pragma once

// PETSc's binary files, as MatView and VecView write them: big-endian objects, one after another.
//
//   matrix: 1211216, rows, columns, entries, each row's length, the entries' columns, their values
//   vector: 1211214, rows, the values
//   index set: 1211218, length, the indices; it is skipped
//
// Everything is collective, and each rank reads only its own part.

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "../shell/context.hpp"

namespace program {

class petsc_file {
 public:
  /// Nothing unless `path` is a plain file that begins with one of these objects. Refuses one whose
  /// length does not fit its objects.
  static std::optional<petsc_file> open(const sl::any_team& team, const std::string& path);

  [[nodiscard]] bool is_complex() const { return value_bytes_ == sizeof(complex); }
  [[nodiscard]] bool has_vector() const;

  /// The shape of its first matrix, or of its first vector. They refuse a file that has none.
  [[nodiscard]] sl::matrix_market_header matrix_header() const;
  [[nodiscard]] sl::matrix_market_header vector_header() const;

  /// An even share of the first matrix's rows. It refuses what may be half of a symmetric matrix.
  /// Like the next, it is compiled for `double` and `complex`.
  template <sl::Scalar T>
  [[nodiscard]] sl::csr_rows<T> read_matrix();

  /// An even share of the first vector, which must have this `length`.
  template <sl::Scalar T>
  [[nodiscard]] std::vector<T> read_vector(sl::global_index length);

 private:
  struct object {
    bool is_matrix;
    std::int64_t rows;
    std::int64_t cols;
    std::int64_t entries;
    std::int64_t body;  ///< the byte after its head
  };

  petsc_file(sl::any_team team, std::string path, int index_bytes);

  /// Local. Lists the objects, given `value_bytes_`, and returns what is wrong or else nothing.
  std::string list_objects();
  [[nodiscard]] const object& first(bool matrix) const;

  /// Local. So many numbers from that byte on.
  template <class Stored, class V>
  std::vector<V> numbers(std::int64_t from, std::int64_t count);
  std::vector<std::int64_t> indices(std::int64_t from, std::int64_t count);
  template <sl::Scalar T>
  std::vector<T> values(std::int64_t from, std::int64_t count);

  sl::any_team team_;
  std::string path_;
  std::ifstream bytes_;
  std::int64_t size_ = 0;
  std::int64_t index_bytes_;
  std::int64_t value_bytes_ = sizeof(double);
  std::vector<object> objects_;
};

}  // namespace program
