#pragma once

// One level of the V(1,1) cycle with Gauss-Seidel by nodes. A = L + D + Lᵀ + H, where L is the
// lower triangle within a thread's part, and the halo H has the links to other threads and ranks. A
// sweep reads each block of L once, and uses it for both triangles.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/nodal/float_cg.hpp>
#include <sparloom/amg/detail/nodal/prolongator.hpp>
#include <sparloom/amg/detail/setup/stage_links.hpp>

namespace sparloom::detail {

/// One part's rows, in float.
template <int Side>
struct nodal_triangle {
  block_rows<Side, Side> lower;
  block_rows<Side, Side> halo;
  block_rows<Side, Side> diagonal;
  block_rows<Side, Side> inverse;
};

/// D − H must be definite, so some of each row's Σ|H|, its `size`, moves from the diagonal of H to
/// D, as in l1 Gauss-Seidel. With D ≥ c diag(D), `size` / 2 − c diag(D) / 3 leaves D − H ≥ D / 3.
template <std::size_t Side>
[[gnu::noinline]] std::array<double, Side> l1_term(const node_block<Side>& d,
                                                   std::array<double, Side> size) {
  const node_block<Side> inverse = inverted(d);
  double reciprocal = 1;  // of c, by Gershgorin
  for (std::size_t r = 0; r < Side; ++r) {
    size[r] = d[r][r] == 0 ? 0 : size[r] / std::abs(d[r][r]);
    double sum = 0;
    for (std::size_t c = 0; c < Side; ++c)
      sum += std::abs(inverse[r][c]) * std::sqrt(std::abs(d[r][r] * d[c][c]));
    reciprocal = std::max(reciprocal, sum);
  }
  for (std::size_t r = 0; r < Side; ++r)
    size[r] = std::max(size[r] / 2 - 1 / (3 * reciprocal), 0.0) * d[r][r];
  return size;
}

/// Local. `scale` times the level's matrix.
template <int Side>
std::vector<nodal_triangle<Side>> triangles_of(const level<double>& fine, const node_layout& layout,
                                               double scale) {
  std::vector<nodal_triangle<Side>> parts(layout.threads);
  layout.on_parts([&](int t) __attribute__((always_inline)) {
    auto& [lower, halo, diagonal, inverse] = parts[t];
    const auto [first, end] = layout.part(t);
    lower.reserve(end - first, fine.a.entries.offsets.back() / (Side * Side) / layout.threads);
    for (auto* rows : {&halo, &diagonal, &inverse}) rows->reserve(end - first, end - first);
    node_reader<Side> row(fine.a.entries, layout);
    for (local_index i = first; i < end; ++i) {
      row.read(i);
      std::array<double, Side> moved{};
      for (std::size_t k = 0; k < row.nodes.size(); ++k) {
        const local_index j = row.nodes[k];
        const auto scaled = [&, block = row.block(k)](int r, int c) { return scale * block(r, c); };
        if (j >= first && j < i) lower.append(j, scaled);
        if (j >= first && j < end) continue;
        halo.append(j, scaled);
        for (int e = 0; e < Side * Side; ++e)
          moved[e / Side] += std::abs(row.block(k)(e / Side, e % Side));
      }
      auto d = node_diagonal(fine, layout, row, i);
      if (moved != decltype(moved){}) {
        moved = l1_term(d, moved);
        for (int r = 0; r < Side; ++r) d[r][r] += moved[r];
        halo.append(i, [&](int r, int c) { return r == c ? -scale * moved[r] : 0; });
      }
      diagonal.append(i, [&](int r, int c) { return scale * d[r][c]; });
      inverse.append(i, [scale, made = inverted(d)](int r, int c) { return made[r][c] / scale; });
      for (auto* rows : {&lower, &halo, &diagonal, &inverse}) rows->end_row();
    }
  });
  return parts;
}

template <int Side, int Modes>
class nodal_stage final : public multiplying_stage {
 public:
  /// Collective. `halo` brings the ghosts of `a`. Both it and `p` have a matrix for each part.
  nodal_stage(const network& net, node_layout layout, std::vector<nodal_triangle<Side>> a,
              const route& halo, std::vector<block_rows<Side, Modes>> p,
              const transfer<double>& below)
      : multiplying_stage(net.team, halo.owned, below.p.cols.owned()),
        layout_(std::move(layout)),
        a_(std::move(a)),
        p_(std::move(p)),
        ghosts_(net, halo, layout_.place, layout_.owned() * stride),
        coarse_(net, &below, layout_.threads, Modes, padded<Modes>),
        x_(entry_index{layout_.nodes} * stride, 0),
        r_(x_) {}

  /// x = (D + L)⁻¹ b, whose residual is −(Lᵀ + H) x.
  void descend(const float* b, float* /*x*/, float* coarse_b) override {
    for_nodes([&](int t, local_index k, local_index i) __attribute__((always_inline)) {
      vector{}.store(&r_[i * stride]);
      relax(a_[t], k, i, of_rows(b, i), ahead);
    });
    ghosts_.fetch(x_.data());
    layout_.on_parts([&](int t) __attribute__((always_inline)) {
      float* const coarse = coarse_.begin_share(t);
      const auto [first, end] = layout_.part(t);
      for (local_index i = first; i < end; ++i) {
        const node_values residual = minus(of_node(r_, i), a_[t].halo.at(i - first));
        p_[t].at(i - first).add_transposed(residual, coarse, ahead);
      }
    });
    coarse_.restrict_to(coarse_b);
  }

  /// x += P e, and then x = (D + Lᵀ)⁻¹ (b − (L + H) x).
  void ascend(const float* b, float* x, const float* coarse_x) override {
    coarse_.fetch(coarse_x);
    for_nodes([&](int t, local_index k, local_index i) __attribute__((always_inline)) {
      const node_values more = p_[t].at(k).times(coarse_.correction(), ahead);
#pragma GCC unroll 6
      for (int r = 0; r < Side; ++r) x_[i * stride + r] += more[r];
    });
    ghosts_.fetch(x_.data());
    for_nodes([&](int t, local_index k, local_index i) __attribute__((always_inline)) {
      std::ranges::copy(minus(of_rows(b, i), a_[t].halo.at(k)), &r_[i * stride]);
    });
    layout_.on_parts([&](int t) __attribute__((always_inline)) {
      const auto [first, end] = layout_.part(t);
      for (local_index i = end; i-- > first;) relax(a_[t], i - first, i, of_node(r_, i), -ahead);
    });
    to_rows(x_, x);
  }

  void multiply(const float* x, float* y) override {
    for_nodes([&](int /*t*/, local_index /*k*/, local_index i) __attribute__((always_inline)) {
      std::ranges::copy(of_rows(x, i), &x_[i * stride]);
    });
    ghosts_.fetch(x_.data());
    for_nodes([&](int t, local_index k, local_index i) __attribute__((always_inline)) {
      const node_values opposite = minus(minus({}, a_[t].lower.at(k)), a_[t].halo.at(k));
      vector sum{};
#pragma GCC unroll 6
      for (int r = 0; r < Side; ++r) sum.v[r] = -opposite[r];
      sum.store(&r_[i * stride]);
      const node_values own = of_node(x_, i);
      a_[t].diagonal.at(k).add_transposed(own, r_.data());
      a_[t].lower.at(k).add_transposed(own, r_.data());
    });
    to_rows(r_, y);
  }

  [[nodiscard]] buffer<float> diagonal() const override {
    buffer<float> by_node(x_.size());
    on_threads(layout_.threads, [&](int t) {
      const auto [first, end] = layout_.part(t);
      for (local_index i = first; i < end; ++i) {
        for (entry_index r = 0; r < Side; ++r)
          by_node[i * stride + r] = a_[t].diagonal.at(i - first).values[r * (Side + 1)];
      }
    });
    buffer<float> d(rows);
    to_rows(by_node, d.data());
    return d;
  }

 private:
  static constexpr entry_index stride = padded<Side>;
  static constexpr int ahead = 2048;  // bytes
  using vector = short_vector<Side>;
  using node_values = std::array<float, Side>;

  /// Calls `f(part, the node's number in it, node)` in order, on each part's thread.
  template <class F>
  void for_nodes(const F& f) const {
    layout_.on_parts([&](int t) __attribute__((always_inline)) {
      const auto [first, end] = layout_.part(t);
      for (local_index i = first; i < end; ++i) f(t, i - first, i);
    });
  }

  /// Node `i` of a vector by rows, with zeros for those of another rank.
  [[gnu::always_inline]] node_values of_rows(const float* v, local_index i) const {
    node_values own;
    const local_index first = layout_.first_row[i];
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) own[r] = first + r >= 0 && first + r < rows ? v[first + r] : 0;
    return own;
  }

  /// The same of a padded vector.
  [[gnu::always_inline]] static node_values of_node(const buffer<float>& v, local_index i) {
    node_values own;
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) own[r] = v[i * stride + r];
    return own;
  }

  void to_rows(const buffer<float>& v, float* out) const {
    parallel_for(rows, layout_.threads, [&](local_index i) { out[i] = v[layout_.place[i]]; });
  }

  /// `v` less the `row` times x.
  [[nodiscard, gnu::always_inline]] node_values minus(node_values v,
                                                      const block_row<Side, Side>& row,
                                                      int distance = ahead) const {
    if (row.columns.empty()) return v;
    const node_values product = row.times(x_.data(), distance);
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) v[r] -= product[r];
    return v;
  }

  /// xᵢ = D⁻¹ (`b` − Lᵢ x), and r −= Lᵢᵀ xᵢ. It is row `k` of its part.
  [[gnu::always_inline]] void relax(const nodal_triangle<Side>& a, local_index k, local_index i,
                                    const node_values& b, int distance) {
    const block_row<Side, Side> lower = a.lower.at(k);
    const node_values right = minus(b, lower, distance);
    const float* const inverse = a.inverse.at(k).values;
    vector solved{};
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) solved += vector::at(inverse + r * Side) * right[r];
    solved.store(&x_[i * stride]);
    node_values opposite;
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) opposite[r] = -solved[r];
    lower.add_transposed(opposite, r_.data());
  }

  node_layout layout_;
  std::vector<nodal_triangle<Side>> a_;
  std::vector<block_rows<Side, Modes>> p_;
  ghost_link ghosts_;
  coarse_link coarse_;
  buffer<float> x_;  // these two are padded, and have room for the ghosts
  buffer<float> r_;
};

}  // namespace sparloom::detail
