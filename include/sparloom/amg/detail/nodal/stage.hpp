#pragma once

// One level of the V(1,1) cycle with Gauss-Seidel by nodes. A sweep reads each block of L once, and
// uses it for both triangles.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/nodal/float_cg.hpp>
#include <sparloom/amg/detail/nodal/triangle.hpp>
#include <sparloom/amg/detail/setup/stage_links.hpp>

namespace sparloom::detail {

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
    for (entry_index r = 0; r < Side; ++r) solved += vector::at(inverse + r * Side) * right[r];
    solved.store(&x_[i * stride]);
    node_values opposite;
#pragma GCC unroll 6
    for (int r = 0; r < Side; ++r) opposite[r] = -solved[r];
    lower.add_transposed(opposite, r_.data());
  }

  node_layout layout_;
  std::vector<nodal_triangle<Side>> a_;
  std::vector<block_rows<Side, Modes>> p_;
  ghost_link<float> ghosts_;
  coarse_link<float> coarse_;
  buffer<float> x_;  // these two are padded, and have room for the ghosts
  buffer<float> r_;
};

}  // namespace sparloom::detail
