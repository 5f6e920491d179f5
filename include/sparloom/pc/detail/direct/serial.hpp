#pragma once

// LU on rank 0, which holds the whole matrix, its factors and each vector. The analysis is the
// library's own: a matching where the diagonal is weak, and minimum degree on B + Bᵀ. That leaves
// a half to a third of the fill of SuperLU's default, which bounds that of any pivoting.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/pc/detail/ilu/minimum_degree.hpp>
#include <sparloom/pc/detail/ilu/transformed.hpp>
#include <sparloom/pc/direct.hpp>

namespace sparloom::detail {

template <Scalar W>
class serial_factorisation final : public factorisation<W> {
 public:
  /// Collective. The `rows` are gathered, and have both triangles. `owners` are those of b.
  serial_factorisation(const any_team& team, const ownership& owners, coordinate_rows<W> rows)
      : factorisation<W>(std::move(rows)),
        team_(team),
        all_(team.rank() == 0 ? owners.size() : 0),
        x_(all_.size()),
        work_(all_.size()),
        gather_(network(team), route_to_rank_0(team, owners), direction::expand) {
    std::iota(all_.begin(), all_.end(), 1);
  }

  direct_cost analyse(pc::fill_ordering /*ordering*/) override {
    const elimination_counts mine = team_.rank() == 0 ? order() : elimination_counts{};
    const double n = this->a.size;
    const double entries = 2 * max_all(team_, mine.below_diagonal) + n;
    const double flops = max_all(team_, mine.flops);
    const auto cores = static_cast<double>(sum_all(team_, team_.threads()));
    // As fitted to SuperLU, whose indices have 32 bits.
    const double bytes = entries < 1e9 ? (1.5 * sizeof(W) + 4) * entries + 400 * n : 1e18;
    return {flops, entries, bytes, cores * (flops / 10 + 25 * entries + 500 * n),
            cores * (1.5 * entries + 40 * n)};
  }

  /// A singular matrix gets a shift of its diagonal at rounding level.
  bool factor(double /*bytes*/, pivoting pivots) override {
    constexpr double least = 16 * std::numeric_limits<double>::epsilon();
    solve_ = {};
    for (double shift = 0; team_.rank() == 0 && !solve_; shift = std::max(least, 1e3 * shift)) {
      if (shift > 1) fail("a direct solver finds no pivots in this matrix");
      const local_csr<W> b = permuted(shift);
      solve_ = pc::serial_lu<W>({b.cols, b.offsets, b.columns, b.values}, pivots.threshold);
    }
    sync_errors(team_);
    return true;
  }

  [[nodiscard]] int null_pivots() const override { return 0; }
  [[nodiscard]] std::span<const int> solution_rows() const override { return all_; }

  std::span<const W> solve(std::span<W> b, bool transposed) override {
    gather_.start(b.data());
    gather_.finish_expand();
    if (!solve_) return x_;
    std::copy_n(gather_.wanted(), x_.size() - b.size(), std::ranges::copy(b, x_.begin()).out);
    const std::vector<line>& in = transposed ? columns_ : rows_;
    const std::vector<line>& out = transposed ? rows_ : columns_;
    for (std::size_t k = 0; k < in.size(); ++k) work_[k] = in[k].scale * x_[in[k].target];
    solve_(work_.data(), transposed);
    for (std::size_t k = 0; k < out.size(); ++k) x_[out[k].target] = out[k].scale * work_[k];
    return x_;
  }

 private:
  using line = typename transformed_matrix<W>::unknown;  // of A, and its factor

  static route route_to_rank_0(const any_team& team, const ownership& owners) {
    std::vector<global_index> others(team.rank() == 0 ? owners.size() - owners.end(0) : 0);
    std::iota(others.begin(), others.end(), owners.end(0));
    return halo_route(network(team), owners, others);
  }

  elimination_counts order() {
    const coordinate_rows<W>& a = this->a;
    starts_.assign(a.size + std::size_t{1}, 0);
    for (const int i : a.rows) ++starts_[i];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    local_csr<W> whole{a.size};
    whole.offsets = starts_;
    whole.columns.assign(a.columns.begin(), a.columns.end());
    whole.values.assign(a.values.begin(), a.values.end());
    for (local_index& j : whole.columns) --j;
    std::vector<local_index> all(a.size);
    std::iota(all.begin(), all.end(), 0);
    transformed_matrix<W> t(std::exchange(whole, {}), all);
    if (has_weak_diagonal(diagonal_block<W>(t.b))) t.equilibrate();
    // Pivoting makes up for a factor of 8, and among such ties the searches stay short.
    if (has_weak_diagonal(diagonal_block<W>(t.b))) t.match(std::log(8));
    minimum_degree elimination(t.b);
    rows_.clear();
    columns_.clear();
    for (const local_index k : elimination.order()) {
      rows_.push_back({t.r.columns[k], std::real(t.r.values[k])});
      columns_.push_back(t.c[k]);
    }
    return elimination.counts;
  }

  /// B, with `shift` times each row's largest entry added to its diagonal.
  [[nodiscard]] local_csr<W> permuted(double shift) const {
    const coordinate_rows<W>& a = this->a;
    std::vector<local_index> place(a.size);
    for (local_index k = 0; k < a.size; ++k) place[columns_[k].target] = k;
    local_csr<W> b{a.size};
    b.columns.reserve(a.values.size() + a.size);
    b.values.reserve(a.values.size() + a.size);
    for (local_index i = 0; const auto& [row, scale] : rows_) {
      W diagonal{};
      double largest = 0;
      for (entry_index k = starts_[row]; k < starts_[row + 1]; ++k) {
        const local_index j = place[a.columns[k] - 1];
        const W value = scale * a.values[k] * columns_[j].scale;
        largest = std::max(largest, abs1(value));
        j == i ? void(diagonal = value) : append_entry(b, j, value);
      }
      const double added = largest == 0 ? 1 : std::copysign(shift * largest, std::real(diagonal));
      append_entry(b, i++, diagonal + added);
      end_row(b);
    }
    return b;
  }

  any_team team_;
  std::vector<int> all_;
  std::vector<W> x_;
  std::vector<W> work_;
  exchange<W> gather_;
  buffer<entry_index> starts_;  // of A's rows among its entries
  std::vector<line> rows_;      // these two in B's order
  std::vector<line> columns_;
  pc::lu_solve<W> solve_;
};

}  // namespace sparloom::detail
