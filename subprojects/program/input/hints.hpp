#pragma once

#include <optional>

#include "matrix_source.hpp"
#include "numbering.hpp"

namespace program {

/// The files that tell a solver what the unknowns are.
struct hint_files {
  maybe_text coordinates;
  maybe_text modes;
  maybe_text fields;
  maybe_text nodes;
  maybe_text gradient;
};

/// Their contents. Everything is collective, and is compiled for `double` and `complex`.
template <sl::Scalar T>
class hints {
 public:
  hints(const context& run, const matrix_source& source, const hint_files& files,
        std::optional<int> block_size);

  /// The consecutive unknowns that a reordering must keep together, if that is known.
  [[nodiscard]] std::optional<int> node_size() const { return node_size_; }

  /// In the new numbering, for the rows that `owners` give this rank.
  [[nodiscard]] sl::setup_context<T> renumbered(const numbering& order,
                                                const sl::ownership& owners) &&;

 private:
  void check_coordinates(const std::string& name, sl::global_index rows);

  sl::any_team team_;
  sl::setup_context<T> context_;
  std::optional<std::vector<double>> fields_;
  std::optional<std::vector<double>> nodes_;
  std::optional<int> node_size_;
};

}  // namespace program
