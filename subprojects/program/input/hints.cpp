#include "hints.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "tables.hpp"

namespace program {
namespace {

/// A whole number from 0 up to `most` for each row.
std::vector<double> read_labels(const context& run, const std::string& path, sl::global_index rows,
                                double most) {
  std::vector<double> labels = read_or_default<double>(run, path, rows);
  for (sl::global_index row = sl::ownership::even(rows, run.team.size()).begin(run.team.rank());
       const double label : labels) {
    if (label < 0 || label > most || label != std::floor(label))
      fail(path, ": row ", row, " (counted from 0) has ", label, ", not a whole number from 0 to ",
           most);
    ++row;
  }
  return labels;
}

/// The rows of `a` in the new numbering.
template <sl::Scalar T>
sl::csr_rows<T> moved_rows(const sl::any_team& team, const sl::csr_rows<T>& a,
                           const numbering& order, const sl::ownership& owners) {
  std::vector<double> numbers(owners.count(team.rank()));
  std::iota(numbers.begin(), numbers.end(), static_cast<double>(owners.begin(team.rank())));
  numbers = sl::redistribute(team, order.to_user(std::move(numbers)),
                             sl::ownership::from_counts(team, a.size()));
  std::vector<sl::triplet<T>> entries;
  for (sl::local_index i = 0; i < a.size(); ++i) {
    for (sl::entry_index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      entries.push_back({static_cast<sl::global_index>(numbers[i]), a.columns[k], a.values[k]});
    }
  }
  return sl::assemble(team, owners, a.cols, entries);
}

}  // namespace

template <sl::Scalar T>
hints<T>::hints(const context& run, const matrix_source& source, const hint_files& files,
                std::optional<int> block_size)
    : team_(run.team), node_size_(block_size) {
  if (files.coordinates && files.modes) fail("give --coordinates or --modes, not both");
  if (files.gradient && !files.coordinates) fail("--gradient needs the vertices' --coordinates");
  if (files.fields) fields_ = read_labels(run, *files.fields, source.rows, 63);
  if (files.nodes) nodes_ = read_labels(run, *files.nodes, source.rows, 0x1p53);
  if (files.gradient) {
    context_.gradient = sl::read_matrix_market<T>(team_, *files.gradient);
    const auto edges = sl::sum_over_ranks(team_, context_.gradient->size());
    if (edges != source.rows)
      fail(*files.gradient, ": the gradient has ", edges, " rows, but the matrix has ",
           source.rows);
  }
  if (files.modes) {
    context_.near_nullspace = read_table<double>(run, *files.modes, source.rows);
  } else if (files.coordinates) {
    context_.coordinates = read_table<double>(run, *files.coordinates);
  } else if (block_size.value_or(3) == 3) {
    context_.coordinates = source.coordinates();
  }
  if (source.rows % block_size.value_or(1) != 0)
    fail("the block size ", *block_size, " does not divide the ", source.rows, " rows");
  if (files.coordinates || context_.coordinates.cols > 0)
    check_coordinates(files.coordinates.value_or(source.name), source.rows);
}

template <sl::Scalar T>
void hints<T>::check_coordinates(const std::string& name, sl::global_index rows) {
  const sl::local_index dimensions = context_.coordinates.cols;
  if (dimensions != 2 && dimensions != 3)
    fail(name, ": coordinates need a row for each node and 2 or 3 columns, not ", dimensions);
  if (fields_ || nodes_ || context_.gradient) return;
  const auto nodes =
      sl::sum_over_ranks(team_, std::ssize(context_.coordinates.values) / dimensions);
  if (nodes == 0 || rows % nodes != 0 || rows / nodes < dimensions) {
    fail(name, ": the matrix's ", rows, " rows do not give each of these ", nodes, " nodes ",
         dimensions, " or more unknowns; if nodes differ in size, give --nodes and --fields");
  }
  if (!std::in_range<int>(rows / nodes)) fail(name, ": ", nodes, " nodes are too few");
  node_size_ = static_cast<int>(rows / nodes);
}

template <sl::Scalar T>
sl::setup_context<T> hints<T>::renumbered(const numbering& order, const sl::ownership& owners) && {
  if (!fields_ && !nodes_ && !context_.gradient)
    context_.coordinates = order.nodes_to_new(std::move(context_.coordinates));
  if (auto& modes = context_.near_nullspace; modes.cols > 0)
    modes.values = order.to_new(std::move(modes.values), owners, modes.cols);
  if (fields_) {
    const std::vector<double> moved = order.to_new(std::move(*fields_), owners);
    context_.fields.assign(moved.begin(), moved.end());
  }
  if (nodes_) {
    const std::vector<double> moved = order.to_new(std::move(*nodes_), owners);
    context_.nodes.assign(moved.begin(), moved.end());
  }
  if (context_.gradient) context_.gradient = moved_rows(team_, *context_.gradient, order, owners);
  return std::move(context_);
}

template class hints<double>;
template class hints<complex>;

}  // namespace program
