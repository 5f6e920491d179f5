#pragma once

// Vectors and dense matrices in the user's numbering. Everything is collective, and is compiled for
// `double` and `complex`.

#include <optional>
#include <string>
#include <vector>

#include "../shell/context.hpp"

namespace program {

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
