#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "../shell/context.hpp"

namespace program {

/// The renumbering that `--reorder` asks for, which may be none. It moves nodes of `node_size`
/// consecutive unknowns as wholes. Everything is collective.
class numbering {
 public:
  /// From each rank's rows of a matrix with `cols` columns.
  numbering(const context& run, sl::global_index cols, std::span<const sl::entry_index> offsets,
            std::span<const sl::global_index> columns, int node_size);

  /// Refuses a `--reorder` that this build does not have. Local.
  static void check_name(const std::string& name);

  template <sl::Scalar T>
  [[nodiscard]] sl::csr_rows<T> permute(sl::csr_rows<T> rows) const {
    return of_rows_ ? of_rows_->permute(rows) : std::move(rows);
  }

  /// From the user's numbering, shared among the ranks in any way, to the entries that `owners`
  /// give this rank in the new one. Each entry is `width` values.
  template <sl::Scalar T>
  [[nodiscard]] std::vector<T> to_new(std::vector<T> values, const sl::ownership& owners,
                                      int width = 1) const {
    if (of_rows_) values = of_rows_->to_new(moved(std::move(values), *given_rows_, width), width);
    return moved(std::move(values), owners, width);
  }

  /// The way back, to some sharing in rank order.
  template <sl::Scalar T>
  [[nodiscard]] std::vector<T> to_user(std::vector<T> values, int width = 1) const {
    if (!of_rows_) return values;
    return of_rows_->to_user(moved(std::move(values), of_rows_->owners(), width), width);
  }

  /// Like `to_new` for a table with a row for each node, to some sharing in rank order.
  [[nodiscard]] sl::dense_rows<double> nodes_to_new(sl::dense_rows<double> table) const;

 private:
  template <sl::Scalar T>
  [[nodiscard]] std::vector<T> moved(std::vector<T> values, const sl::ownership& to,
                                     int width) const {
    const bool fits = std::ssize(values) == sl::entry_index{to.count(team_.rank())} * width;
    if (!on_any_rank(team_, !fits)) return values;
    return sl::redistribute(team_, values, to, width);
  }

  sl::any_team team_;
  std::optional<sl::ownership> given_rows_;
  std::optional<sl::reordering> of_nodes_;
  std::optional<sl::reordering> of_rows_;
};

/// Local. Of the choices of `--reorder` in this build, the one that scales best.
std::string_view best_reordering();

/// Local. Renumbers a `whole` matrix as `--reorder` would on the ranks of a forecast, and returns
/// who owns its rows then; nothing if there is no reordering.
std::optional<sl::ownership> reorder_whole(const context& run, sl::csr_rows<double>& whole);

}  // namespace program
