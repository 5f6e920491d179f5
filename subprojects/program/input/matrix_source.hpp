#pragma once

// Sparse matrices in the user's numbering. Everything is collective, and is compiled for `double`
// and `complex`.

#include <optional>
#include <string>

#include "../shell/context.hpp"

namespace program {

inline argument matrix_argument(std::string& name) {
  return {"MATRIX", "", &name,
          "A Matrix Market file, plain or gzip, a PETSc binary file, or a gallery\nname such as "
          "poisson7:100"};
}

/// Whether `name` is meant for the gallery. An existing file comes first. Otherwise any word with a
/// colon is, so that the gallery's error lists its names.
bool names_gallery(const context& run, const std::string& name);

/// The MATRIX of a command. Its shape is known before its entries are read, so that the other
/// files can be checked first.
class matrix_source {
 public:
  /// Also refuses common options that name no policy. Borrows `run`.
  matrix_source(context& run, std::string name);

  /// Ends the stage "read". Call it once.
  template <sl::Scalar T>
  [[nodiscard]] sl::csr_rows<T> read();

  /// The nodes of a gallery matrix that has some; otherwise no columns.
  [[nodiscard]] sl::dense_rows<double> coordinates() const;

  /// Local. Who would own the rows if so many ranks read them.
  [[nodiscard]] sl::ownership owners_on(int ranks) const;

  const std::string name;
  sl::global_index rows = 0;
  sl::global_index cols = 0;
  bool is_complex = false;
  bool has_right_side = false;  ///< whether its file holds a vector too

 private:
  template <sl::Scalar T>
  [[nodiscard]] sl::csr_rows<T> read_file() const;

  context& run_;
  bool in_gallery_ = false;
  int block_size_ = 1;                        ///< consecutive rows that one rank gets together
  std::optional<sl::csr_rows<double>> made_;  // a pipe has to be read to learn its shape
};

}  // namespace program
