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

/// Σ exp(score) over part of a row, as `sum` · exp(`peak`), so that nothing overflows. Parts add up
/// like numbers, so a fold gives each row's total.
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
      detail::check_dense(q.size(), rows_.owned(), key_width_, "Q", team().rank());
      detail::check_dense(k.size(), cols_.owned(), key_width_, "K", team().rank());
    });
    queries_.start(q.data());
    keys_.start(k.data());
    queries_.finish_expand();
    keys_.finish_expand();
    detail::on_shares(product_.entries, key_width_, team().threads(), [&](row_range share) {
      detail::sample_dense<T>(product_.entries, share,
                              {q.data(), rows_.owned(), queries_.wanted(), key_width_},
                              {k.data(), cols_.owned(), keys_.wanted(), key_width_}, scale_);
    });
  }

  /// Replaces each row of the weights by its softmax.
  void softmax() {
    const local_index owned = rows_.owned();
    for_rows([&](local_index i, std::span<T> row) {
      part_sum part;
      for (const T score : row) part.peak = std::max(part.peak, score);
      for (T& score : row) part.sum += score = std::exp(score - part.peak);
      peaks_[i] = part.peak;
      (i < owned ? totals_[i] : gather_.wanted()[i - owned]) = part;
    });
    gather_.start();
    gather_.finish_fold([&](std::size_t i, part_sum part) { totals_[i] += part; });
    spread_.start(totals_.data());
    spread_.finish_expand();
    for_rows([&](local_index i, std::span<T> row) {
      const part_sum total = i < owned ? totals_[i] : spread_.wanted()[i - owned];
      const T factor = std::exp(peaks_[i] - total.peak) / total.sum;
      for (T& weight : row) weight *= factor;
    });
  }

  /// Sets `out` to the weights times V. A query that attends to nothing gets zeros.
  void weigh(std::span<const T> v, std::span<T> out) {
    detail::agree(team(), [&] { product_.check(v, out, team().rank()); });
    product_.multiply(v.data(), out.data());
  }

  /// All three steps.
  void apply(std::span<const T> q, std::span<const T> k, std::span<const T> v, std::span<T> out) {
    sample(q, k);
    softmax();
    weigh(v, out);
  }

  /// A copy of this rank's rows of the weights, as the latest step left them.
  [[nodiscard]] csr_rows<T> weights() const {
    return detail::agree(team(), [&] {
      const detail::local_matrix<T> held{rows_, cols_, product_.entries};
      return detail::globalised(detail::row_distributed(net_, held), team().threads());
    });
  }

 private:
  using part_sum = detail::exp_sum<T>;

  attention(detail::engine<T>& mask, local_index key_width, local_index value_width, double scale)
      : net_(mask.net()),
        rows_(mask.rows()),
        cols_(mask.cols()),
        key_width_(key_width),
        scale_(static_cast<T>(scale)),
        product_(mask, value_width),
        queries_(net_, mask.row_route(), detail::direction::expand, key_width),
        keys_(net_, mask.column_route(), detail::direction::expand, key_width),
        gather_(net_, mask.row_route(), detail::direction::fold),
        spread_(net_, mask.row_route(), detail::direction::expand),
        peaks_(rows_.size()),
        totals_(rows_.owned()) {}

  [[nodiscard]] const any_team& team() const { return net_.team; }

  /// Calls `f(i, weights)` for each row, or part of a row, that this rank holds.
  template <class F>
  void for_rows(const F& f) {
    detail::local_csr<T>& a = product_.entries;
    detail::on_shares(a, 1, team().threads(), [&](row_range share) {
      for (local_index i = share.begin; i < share.end; ++i) {
        f(i, {a.values.data() + a.offsets[i], a.values.data() + a.offsets[i + 1]});
      }
    });
  }

  detail::network net_;
  detail::index_map rows_;
  detail::index_map cols_;
  local_index key_width_;
  T scale_;
  detail::dense_engine<T> product_;
  detail::exchange<T> queries_;
  detail::exchange<T> keys_;
  detail::exchange<part_sum> gather_;
  detail::exchange<part_sum> spread_;
  detail::buffer<T> peaks_;
  detail::buffer<part_sum> totals_;
};

}  // namespace sparloom
