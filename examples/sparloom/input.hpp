#pragma once

// Matrices and vectors in the user's numbering. Everything is collective, and is compiled for
// `double` and `complex`.

#include <optional>
#include <string>
#include <vector>

#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>
#include <sparloom/storage/dense.hpp>

#include "context.hpp"

namespace program {

inline argument matrix_argument(std::string& name) {
  return {"MATRIX", "", &name,
          "A Matrix Market file, plain or gzip, or a gallery name such as poisson7:100"};
}

/// Whether `name` is meant for the gallery. An existing file comes first. Otherwise any word with a
/// colon is, so that the gallery's error lists its names.
bool names_gallery(const context& run, const std::string& name);

/// Local. The number that was `given` for an option.
double real_argument(std::string_view option, const std::string& given);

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

 private:
  template <sl::Scalar T>
  [[nodiscard]] sl::csr_rows<T> read_file() const;

  context& run_;
  bool in_gallery_ = false;
  std::optional<sl::csr_rows<double>> made_;  // a pipe has to be read to learn its shape
};

inline constexpr std::string_view default_x_formula = "x_i = 1 + (i mod 7)/8";

/// An even share of the vector in the file, or without one of `default_x_formula`.
template <sl::Scalar T>
std::vector<T> read_or_default(const context& run, const maybe_text& path, sl::global_index length);

/// An even share of the rows of a dense matrix, of any size or with the `rows` given.
template <sl::Scalar T>
sl::dense_rows<T> read_table(const context& run, const std::string& path,
                             std::optional<sl::global_index> rows = {});

/// Writes the ranks' rows of a dense matrix, or of a vector as one column, and reports it.
template <sl::Scalar T>
void write_table(context& run, const std::string& path, const sl::dense_rows<T>& table);

/// The 2-norm of the ranks' values, safe from overflow.
template <sl::Scalar T>
double norm(const context& run, const std::vector<T>& values);

}  // namespace program
