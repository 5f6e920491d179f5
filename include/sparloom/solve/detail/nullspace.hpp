#pragma once

// The definitions of `nullspace` and `find_nullspace`.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/core/detail/disjoint_sets.hpp>
#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/solve/detail/nullspace/projectors.hpp>
#include <sparloom/solve/nullspace.hpp>

namespace sparloom {
namespace detail {

/// The sum of a row or a column, and the rounding that it may hold.
template <Scalar T>
struct line_sum {
  wide_t<T> sum{};
  double size = 0;
  double terms = 0;

  void add(T value) { *this += {value, std::abs(value), 1}; }

  void operator+=(const line_sum& other) {
    sum += other.sum;
    size += other.size;
    terms += other.terms;
  }

  [[nodiscard]] bool vanishes() const {
    const double roundoffs = 8 + std::sqrt(terms);
    return std::abs(sum) <= roundoffs * std::numeric_limits<real_t<T>>::epsilon() * size;
  }
};

/// The floating components of a matrix: connected sets of rows that nothing ties down, so that a
/// constant on one of them is mapped to zero.
///
/// Each rank finds the connected pieces among its rows and their ghosts. A piece's label is a row
/// of its component, or `tied`, and pieces that meet take the least of their labels.
template <Scalar T>
class floating_components {
 public:
  static constexpr global_index tied = -1;

  /// Local. `a` is row-distributed. It borrows that and its `norms`.
  floating_components(any_team team, const local_matrix<T>& a,
                      const diagonal_and_l1_norms<T>& norms)
      : team_(std::move(team)), a_(a), norms_(norms) {}

  /// Collective. A label for each owned row, or nothing if no component floats.
  std::optional<std::vector<global_index>> labels() {
    disjoint_sets sets = first_links();
    if (!on_any_rank(team_, !join_owned_rows(sets))) return std::nullopt;
    label_pieces(sets);
    join_pieces();
    if (!any_floats()) return std::nullopt;
    tie_by_columns();
    join_pieces();
    std::vector<global_index> of_rows(a_.rows.owned());
    for (local_index i = 0; i < a_.rows.owned(); ++i) of_rows[i] = label_[piece_[i]];
    return of_rows;
  }

 private:
  struct link {
    global_index row;
    global_index label;
    local_index piece;
  };

  [[nodiscard]] bool is_tied(local_index i) const {
    const auto terms = static_cast<double>(a_.entries.offsets[i + 1] - a_.entries.offsets[i]);
    return !line_sum<T>{norms_.row_sum[i], norms_.l1_norm[i], terms}.vanishes();
  }

  void join_row(disjoint_sets& sets, local_index i) const {
    local_index mine = sets.find(i);
    a_.entries.for_row(
        i, [&](local_index j, T value) { mine = value == T{} ? mine : sets.join(mine, j); });
  }

  /// Afforest (Sutton, Ben-Nun and Barak, 2018): one link of each row already leaves a giant piece,
  /// whose other links need no look. One that has no mirror image shows in the columns' sums.
  [[nodiscard]] disjoint_sets first_links() const {
    const local_index owned = a_.rows.owned();
    buffer<local_index> parents(a_.cols.size());
    std::iota(parents.begin() + owned, parents.end(), owned);
    std::ranges::copy(norms_.leftmost, parents.begin());
    disjoint_sets sets(std::move(parents));
    const auto roots_in = [first = norms_.leftmost.data()](local_index i, local_index end) {
      std::vector<local_index> roots;
      for (; i < end; ++i) {
        if (first[i] == i) roots.push_back(i);
      }
      return roots;
    };
    for (const std::vector<local_index>& roots : of_ranges(owned, team_.threads(), roots_in)) {
      for (const local_index i : roots) join_row(sets, i);
    }
    return sets;
  }

  /// Returns true if each row is tied, or in a giant piece that is.
  bool join_owned_rows(disjoint_sets& sets) {
    const local_index owned = a_.rows.owned();
    if (owned == 0) return true;
    local_index giant = sets.common_member(owned);
    std::vector<local_index> others;
    bool holds = false;
    for (local_index i = 0; i < owned; ++i) {
      if (sets.is_under(i, giant)) {
        holds = holds || is_tied(i);
        continue;
      }
      join_row(sets, i);
      giant = sets.find(giant);
      if (sets.find(i) != giant && !is_tied(i)) others.push_back(i);
    }
    if (holds) tied_giant_ = giant;
    return holds &&
           std::ranges::all_of(others, [&](local_index i) { return sets.find(i) == giant; });
  }

  void label_pieces(disjoint_sets& sets) {
    const local_index owned = a_.rows.owned();
    const csr_pointers<T> a = a_.entries.pointers();
    for (local_index i = 0; i < owned && !a_.cols.ghosts.empty(); ++i) {
      if (a.offsets[i + 1] > a.offsets[i] && a.columns[a.offsets[i + 1] - 1] >= owned &&
          !(tied_giant_ && sets.find(i) == sets.find(*tied_giant_)))
        join_row(sets, i);
    }

    piece_.resize(a_.cols.size());
    label_.resize(piece_.size());
    const local_index giant = tied_giant_ ? sets.find(*tied_giant_) : -1;
    for (local_index v = 0; v < std::ssize(piece_); ++v) {
      if (sets.is_under(v, giant)) {
        label_[piece_[v] = giant] = tied;
        continue;
      }
      label_[v] = v < owned && is_tied(v) ? tied : a_.cols.global(v);
      lower(piece_[v] = sets.find(v), label_[v]);
    }
  }

  [[nodiscard]] bool any_floats() const {
    const auto floats = [&](local_index piece) { return label_[piece] != tied; };
    return on_any_rank(team_,
                       std::ranges::any_of(std::span(piece_).first(a_.rows.owned()), floats));
  }

  /// A solver removes the nullspace from b as well, so the columns must sum to zero too.
  void tie_by_columns() {
    std::vector<line_sum<T>> columns(piece_.size());
    a_.entries.visit([&](local_index /*i*/, local_index j, T value) { columns[j].add(value); });
    const route halo = halo_route(network(team_), a_.cols.owners, a_.cols.ghosts);
    add_to_owners<line_sum<T>>(team_, halo, columns);
    for (local_index j = 0; j < a_.cols.owned(); ++j) {
      if (!columns[j].vanishes()) lower(piece_[j], tied);
    }
  }

  /// Besides its ghosts, a piece meets the row that its label named before and the one that it
  /// names now. Labels then cross a long chain of pieces in jumps that double.
  void join_pieces() {
    std::vector<link> ghosts;
    std::vector<local_index> open;
    for (local_index v = a_.cols.owned(); v < a_.cols.size(); ++v) {
      if (piece_[v] == v || label_[piece_[v]] == tied) continue;  // whoever meets it will ask
      ghosts.push_back({a_.cols.global(v), 0, piece_[v]});
      open.push_back(piece_[v]);
    }
    keep_distinct(open);
    const auto named_rows = [&] {
      std::vector<link> links;
      for (const local_index piece : open) {
        if (label_[piece] != tied) links.push_back({label_[piece], 0, piece});
      }
      return links;
    };
    do {
      changed_ = false;
      std::vector<link> before = named_rows();
      meet(ghosts);
      meet(std::move(before));
      meet(named_rows());
    } while (on_any_rank(team_, changed_));
  }

  /// Collective. Gives both ends of each link the lesser of their labels.
  void meet(std::vector<link> links) {
    for (link& l : links) l.label = label_[l.piece];
    const auto owner = [&](const link& l) { return a_.rows.owners.owner(l.row); };
    const rank_buffers<link> questions = grouped_by_rank<link>(team_, links, owner);
    rank_buffers<link> asked = sparse_all_to_all(team_, questions);
    const auto piece_of = [&](const link& l) { return piece_[l.row - a_.rows.first()]; };
    for (const link& l : asked.items) lower(piece_of(l), l.label);
    for (link& l : asked.items) l.label = label_[piece_of(l)];
    const rank_buffers<link> answers = answered(team_, questions, asked);
    for (const link& l : answers.items) lower(l.piece, l.label);
  }

  void lower(local_index piece, global_index label) {
    changed_ |= label < label_[piece];
    label_[piece] = std::min(label_[piece], label);
  }

  any_team team_;
  const local_matrix<T>& a_;
  const diagonal_and_l1_norms<T>& norms_;
  buffer<local_index> piece_;  // by owned row, then by ghost
  buffer<global_index> label_;
  std::optional<local_index> tied_giant_;
  bool changed_ = false;
};

/// Collective. `a` is row-distributed, and x and y have the same owners.
template <Scalar T>
nullspace<T> floating_nullspace(const any_team& team, const local_matrix<T>& a,
                                const diagonal_and_l1_norms<T>& norms) {
  const auto labels = floating_components<T>(team, a, norms).labels();
  return labels ? nullspace<T>::of_components(team, *labels) : nullspace<T>{};
}

}  // namespace detail

template <Scalar T>
nullspace<T>::nullspace(const any_team& team, const std::vector<std::vector<T>>& vectors)
    : any_nullspace(detail::agree(
          team, [&] { return std::make_shared<detail::basis_projector<T>>(team, vectors); })) {}

template <Scalar T>
nullspace<T> nullspace<T>::of_components(const any_team& team,
                                         std::span<const global_index> labels) {
  return nullspace(detail::agree(
      team, [&] { return std::make_shared<detail::constants_projector<T>>(team, labels); }));
}

template <Scalar T>
void nullspace<T>::remove_from(const any_team& team, std::span<T> v) const {
  auto* projector = detail::agree(
      team, [&] { return detail::projector_of<T>(*this, std::ssize(v), team.rank()); });
  if (projector != nullptr) projector->remove_from(v.data());
}

template <Scalar T>
nullspace<T> find_nullspace(const setup_matrix<T>& a) {
  return detail::agree(a.team(), [&] {
    if (a.row_owners() != a.column_owners()) {
      detail::fail(
          "find_nullspace needs a square matrix whose x and y have the same owners; this one is ",
          a.rows(), " x ", a.cols());
    }
    return detail::floating_nullspace(a.team(), state_of(a).a, state_of(a).norms());
  });
}

}  // namespace sparloom
