#pragma once

// Options from `key=value` text. Each struct has one table of fields, which drives the parsing, the
// validation and the help. This header needs no MPI.

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/runtime/option_field.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom {
namespace detail {

inline std::vector<option_field> option_table(solve_options& o) {
  return {
      number_field("rtol", o.rtol, 0, unbounded, "the relative residual to reach"),
      number_field("max_iterations", o.max_iterations, 0, unbounded, "the iterations to allow"),
      number_field("fixed_steps", o.fixed_steps, 0, unbounded,
                   "take exactly this many steps, whatever the residual", "none"),
      number_field("restart", o.restart, 1, 10000, "the iterations after which GMRES starts again"),
  };
}

inline std::vector<option_field> option_table(amg_options& o) {
  return {
      choice_field("family", o.family,
                   {{"automatic", amg_family::automatic},
                    {"aggregation", amg_family::aggregation},
                    {"classical", amg_family::classical}},
                   "how coarse levels are formed"),
      number_field("strength", o.strength, 0, 1,
                   "an entry is strong from this fraction of the largest in its row"),
      choice_field("splitting", o.splitting,
                   {{"hmis", amg_splitting::hmis}, {"pmis", amg_splitting::pmis}},
                   "how classical AMG picks coarse points"),
      number_field("aggressive_levels", o.aggressive_levels, 0, unbounded,
                   "the levels that classical AMG coarsens aggressively"),
      number_field("truncation", o.truncation, 0, unbounded,
                   "the most entries in a row of classical interpolation; 0 keeps all"),
      choice_field("smoother", o.smoother,
                   {{"automatic", amg_smoother::automatic},
                    {"chebyshev", amg_smoother::chebyshev},
                    {"jacobi", amg_smoother::jacobi},
                    {"l1_jacobi", amg_smoother::l1_jacobi},
                    {"gauss_seidel", amg_smoother::gauss_seidel},
                    {"symmetric_gauss_seidel", amg_smoother::symmetric_gauss_seidel}},
                   "the smoother of every level"),
      number_field("sweeps", o.sweeps, 1, 1000, "the smoother's sweeps, or Chebyshev's degree"),
      number_field("block_size", o.block_size, 1, unbounded,
                   "the unknowns of a node, numbered consecutively"),
      number_field("coarsest_rows", o.coarsest_rows, 1, 4096,
                   "a level this small is solved directly"),
      number_field("max_levels", o.max_levels, 1, unbounded, "the most levels to form"),
      choice_field("precision", o.precision,
                   {{"automatic", amg_precision::automatic},
                    {"single", amg_precision::single},
                    {"full", amg_precision::full}},
                   "whether the cycle runs in float"),
      choice_field("sparsify", o.sparsify,
                   {{"none", amg_sparsify::none},
                    {"non_galerkin", amg_sparsify::non_galerkin},
                    {"sparse", amg_sparsify::sparse},
                    {"hybrid", amg_sparsify::hybrid}},
                   "how small entries of the coarse matrices are dropped"),
      series_field("drop_tolerances", o.drop_tolerances, 0, unbounded,
                   "what is small beside a row's largest, from level 1 on; the last repeats"),
  };
}

inline std::vector<option_field> option_table(adaptive_options& o) {
  return {
      number_field(
          "slowest_rate", o.slowest_rate, 0, 1,
          "an adaptive solve restores entries if an iteration leaves more of the residual"),
      number_field("window", o.window, 1, unbounded, "the iterations over which it takes the mean"),
  };
}

}  // namespace detail

/// A struct of options that can be set from text.
template <class O>
concept TextOptions = std::same_as<O, solve_options> || std::same_as<O, amg_options> ||
    std::same_as<O, adaptive_options>;

/// One option, for a help text.
struct option_description {
  std::string key;
  std::string value;    ///< as it is now, spelled so that `set_option` reads it back
  std::string accepts;  ///< such as "a number from 0 to 1, or automatic"
  std::string meaning;
};

/// Applies "key=value" to whichever of the `options` has a field of that name. Keys and named
/// values may be in any letter case, with - for _, and spaces may surround them.
///
/// Local. Throws `error`, and changes nothing, for a value out of range or an unknown key or name;
/// the message suggests the nearest. Borrows nothing.
template <TextOptions First, TextOptions... More>
void set_option(std::string_view assignment, First& options, More&... more) {
  std::vector<detail::option_field> fields;
  for (const auto& table : {detail::option_table(options), detail::option_table(more)...}) {
    fields.insert(fields.end(), table.begin(), table.end());
  }
  detail::assign(assignment, fields);
}

/// Every field that `set_option` can set in `options`. Local; borrows nothing.
template <TextOptions O>
std::vector<option_description> describe_options(O options) {
  std::vector<option_description> all;
  for (const detail::option_field& field : detail::option_table(options)) {
    all.push_back({std::string(field.key), field.value, field.accepts, std::string(field.meaning)});
  }
  return all;
}

}  // namespace sparloom
