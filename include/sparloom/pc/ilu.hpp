#pragma once

#include <optional>

#include <sparloom/core/option_table.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom::pc {

enum class ilu_switch { automatic, on, off };
enum class ilu_ordering { automatic, natural, minimum_degree };

/// Incomplete LU factorisation, as restricted additive Schwarz with one subdomain for each thread
/// of each rank. It models `Preconditioner` and `TextOptions`. See docs/preconditioners.md.
struct ilu {
  /// The most entries of A that `ranks` may bring together on one rank.
  static constexpr entry_index most_gathered_entries = 50'000'000;

  int levels = 0;                          ///< k of ILU(k)
  std::optional<double> drop_tolerance{};  ///< if given: threshold ILU with pivoting, not ILU(k)
  double fill = 10;    ///< threshold ILU keeps at most this many times its subdomain's entries
  int block_size = 1;  ///< the consecutive unknowns of a node
  int overlap = 0;     ///< layers of neighbouring rows around each subdomain
  /// Maximum-weight matching with its scaling. Automatic: where the diagonal is zero or weak.
  ilu_switch matching = ilu_switch::automatic;
  /// If given, the matrix and each vector are gathered on at most so many ranks, and each of those
  /// has a single subdomain. With 1, one rank holds them whole and no coupling is left out.
  std::optional<int> ranks{};
  /// Threshold ILU exchanges columns where the pivot is below this part of its row's largest entry.
  double pivot_threshold = 0.01;
  /// Automatic: minimum degree for threshold ILU, and natural for ILU(k).
  ilu_ordering ordering = ilu_ordering::automatic;
  /// Whether L and U are stored in float; vectors never are. Automatic: for ILU(k).
  ilu_switch single_precision = ilu_switch::automatic;
  /// Threshold ILU is refused once it has taken so many multiply-adds for each entry of A.
  std::optional<double> most_work{};

  static void list(auto& self, auto& table) {
    table.number("levels", self.levels, {0, 1000}, "k of ILU(k)");
    table.number("drop_tolerance", self.drop_tolerance, {0, 1, true},
                 "asks for threshold ILU with pivoting, which drops entries below this");
    table.number("fill", self.fill, {1}, "threshold ILU keeps at most this many times A's entries");
    table.number("block_size", self.block_size, {1, 64}, "consecutive unknowns of a node");
    table.number("overlap", self.overlap, {0, 100}, "layers of rows around each subdomain");
    table.choice("matching", self.matching, {"automatic", "on", "off"},
                 "permute large entries to the diagonal, and scale");
    table.number("ranks", self.ranks, {1}, "gather the matrix on this many ranks");
    table.number("pivot_threshold", self.pivot_threshold, {0, 1},
                 "threshold ILU replaces a pivot below this part of its row's largest entry");
    table.choice("ordering", self.ordering, {"automatic", "natural", "minimum_degree"},
                 "the order of elimination");
    table.choice("single_precision", self.single_precision, {"automatic", "on", "off"},
                 "store the factors in float");
    table.number("most_work", self.most_work, {0},
                 "the multiply-adds that threshold ILU may take for each entry", "none");
  }

  /// M⁻¹ for the square `a`. A pivot that vanishes is replaced, so a singular matrix is no error.
  /// Collective. Throws `error` for a bad option, an entry that is not finite, x and y with
  /// different owners, or more than `most_gathered_entries` or `most_work`. Borrows nothing.
  template <Scalar T>
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

}  // namespace sparloom::pc
