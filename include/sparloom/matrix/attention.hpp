#pragma once

// The products of a sparse attention layer: softmax(scale · Q Kᵀ on a mask) V.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <span>

#include <sparloom/matrix/spmm.hpp>

namespace sparloom {

/// The same on every rank.
struct attention_options {
  local_index key_width = 64;     ///< the columns of Q and K
  local_index value_width = 64;   ///< the columns of V and of the output
  std::optional<double> scale{};  ///< by default 1 / √key_width
};

namespace detail {

/// Σ exp(score) over part of a row, as `sum` · exp(`peak`), so that nothing overflows. This is the
/// online softmax: `+=` merges parts, so a fold gives each row's total.
template <std::floating_point T>
struct exp_sum {
  T peak = std::numeric_limits<T>::lowest();
  T sum = 0;

  exp_sum& operator+=(exp_sum other) {
    if (other.peak > peak) std::swap(*this, other);
    sum += other.sum * std::exp(other.peak - peak);
    return *this;
  }
};

}  // namespace detail

/// One head of attention. Query i attends to key j where the mask has an entry (i, j), whatever its
/// value. Q and the output are distributed like the mask's y, and K and V like its x, one row after
/// another. The scores stay on the ranks where the mask's partitioner put them.
///
/// Every member is collective, and throws `error` for an array of the wrong length.
template <std::floating_point T>
class attention {
 public:
  /// Throws `error` for a bad option. Borrows nothing.
  attention(const basic_matrix<T>& mask, const attention_options& options)
      : attention(detail::agree(mask.team(), [&] {
          detail::check_width(mask.team(), options.key_width, "the width of the keys");
          detail::check_width(mask.team(), options.value_width, "the width of the values");
          const double scale = options.scale.value_or(1 / std::sqrt(options.key_width));
          if (!detail::is_finite(scale)) detail::fail("the scale of the scores is ", scale);
          detail::require_same(mask.team(), scale, "the scale of the scores");
          return attention(engine_of(mask), options.key_width, options.value_width, scale);
        })) {}

  /// Sets the weights to scale · Q Kᵀ on the mask.
  void sample(std::span<const T> q, std::span<const T> k) {
    detail::agree(team(), [&] {
      detail::check_dense(q.size(), owned(), key_width_, "Q", team().rank());
      detail::check_dense(k.size(), product_.cols().owned(), key_width_, "K", team().rank());
    });
    queries_.start(q.data());
    keys_.start(k.data());
    queries_.finish_expand();
    keys_.finish_expand();
    product_.template for_each_block<block>(
        [&](block& part, local_index first, bool ghost_columns) {
          const std::ptrdiff_t ghost = first - owned();
          const T* queries =
              ghost < 0 ? &q[first * key_width_] : queries_.wanted() + ghost * key_width_;
          const T* keys = ghost_columns ? keys_.wanted() : k.data();
          detail::sample_dense(part.entries, queries, keys, key_width_, scale_);
        });
  }

  /// Replaces each row of the weights by its softmax.
  void softmax() {
    for_rows([&](local_index i, bool ghost_columns, std::span<T> row) {
      part_sum part;
      for (const T score : row) part.peak = std::max(part.peak, score);
      for (T& score : row) part.sum += score = std::exp(score - part.peak);
      peak(i, ghost_columns) = part.peak;
      part_sum& total = i < owned() ? totals_[i] : gather_.wanted()[i - owned()];
      if (ghost_columns) part += total;
      total = part;
    });
    gather_.start();
    gather_.finish_fold([&](std::size_t i, part_sum part) { totals_[i] += part; });
    spread_.start(totals_.data());
    spread_.finish_expand();
    for_rows([&](local_index i, bool ghost_columns, std::span<T> row) {
      const part_sum total = i < owned() ? totals_[i] : spread_.wanted()[i - owned()];
      const T factor = std::exp(peak(i, ghost_columns) - total.peak) / total.sum;
      for (T& weight : row) weight *= factor;
    });
  }

  /// Sets `out` to the weights times V. A query that attends to nothing gets zeros.
  void weigh(std::span<const T> v, std::span<T> out) { detail::multiply_checked(product_, v, out); }

  /// All three steps.
  void apply(std::span<const T> q, std::span<const T> k, std::span<const T> v, std::span<T> out) {
    sample(q, k);
    softmax();
    weigh(v, out);
  }

  /// A copy of this rank's rows of the weights, as the latest step left them.
  [[nodiscard]] csr_rows<T> weights() const {
    return detail::agree(team(), [&] {
      return detail::globalised(detail::row_distributed(product_.net(), product_.to_block()),
                                team().threads());
    });
  }

 private:
  using part_sum = detail::exp_sum<T>;
  using block = detail::wide_csr<T>;

  attention(const detail::engine<T>& mask, local_index key_width, local_index value_width,
            double scale)
      : key_width_(key_width),
        scale_(static_cast<T>(scale)),
        product_(detail::wide_engine(mask, value_width)),
        queries_(mask.net(), mask.row_route(), detail::direction::expand, key_width),
        keys_(mask.net(), mask.column_route(), detail::direction::expand, key_width),
        gather_(mask.net(), mask.row_route(), detail::direction::fold),
        spread_(mask.net(), mask.row_route(), detail::direction::expand),
        peaks_(2 * static_cast<std::size_t>(mask.rows().size())),
        totals_(mask.rows().owned()) {}

  [[nodiscard]] const any_team& team() const { return product_.team(); }
  [[nodiscard]] local_index owned() const { return product_.rows().owned(); }

  /// The largest score of row `i`, in this rank's owned or ghost columns.
  T& peak(std::size_t i, bool ghost_columns) { return peaks_[2 * i + (ghost_columns ? 1 : 0)]; }

  /// Calls `f(i, ghost_columns, weights)` for each local row's part in owned columns, and then for
  /// those in ghost columns.
  template <class F>
  void for_rows(const F& f) {
    product_.template for_each_block<block>([&](block& part, local_index first,
                                                bool ghost_columns) {
      detail::local_csr<T>& a = part.entries;
      for (local_index i = 0; i < a.rows(); ++i) {
        const std::span<T> row(a.values.data() + a.offsets[i], a.values.data() + a.offsets[i + 1]);
        if (!ghost_columns || !row.empty()) f(first + i, ghost_columns, row);
      }
    });
  }

  std::ptrdiff_t key_width_;
  T scale_;
  detail::engine<T> product_;  // whose values are the weights
  detail::exchange<T> queries_;
  detail::exchange<T> keys_;
  detail::exchange<part_sum> gather_;
  detail::exchange<part_sum> spread_;
  detail::buffer<T> peaks_;
  detail::buffer<part_sum> totals_;
};

}  // namespace sparloom
