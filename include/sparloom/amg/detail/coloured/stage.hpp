#pragma once

// One level of the V(1,1) cycle with Gauss-Seidel, in Eisenstat's form. With M = D + L, and B for
// the coarser levels, the cycle is M⁻ᵀ (D − H + G B Gᵀ) M⁻¹. That reads L once, U once and G twice,
// and needs neither a residual nor P.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/amg/detail/setup/stage_links.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>

namespace sparloom::detail {

template <std::floating_point F>
class eisenstat_cycle;

template <std::floating_point F>
class eisenstat_stage final : public cycle_stage<F> {
 public:
  /// Collective. `halo` brings the ghosts of `a`, and `g` has a matrix for each part. Without G and
  /// the transfer `below`, this is symmetric Gauss-Seidel. It returns `weight` times its
  /// correction.
  eisenstat_stage(const network& net, coloured_matrix<F> a, const route& halo,
                  std::vector<lane_rows<F>> g = {}, const transfer<double>* below = nullptr,
                  F weight = 1)
      : cycle_stage<F>(net.team, halo.owned, below != nullptr ? below->p.cols.owned() : 0),
        a_{std::move(a.order), a.scale, std::move(a.parts), std::move(a.diagonal)},
        g_(std::move(g)),
        ghosts_(net, halo, a_.order->position, static_cast<local_index>(a_.diagonal.size())),
        coarse_(net, below, static_cast<int>(g_.size())),
        r_(a_.diagonal.size() + halo.wanted),
        t_(r_.size()),
        weight_(weight) {}

  void descend(const F* b, F* /*x*/, F* coarse_b) override { descend_from(b, F{1}, coarse_b); }

  void ascend(const F* /*b*/, F* x, const F* coarse_x) override { ascend_to(x, weight_, coarse_x); }

 private:
  friend class eisenstat_cycle<F>;
  static constexpr int behind = -2048;

  /// Collective. r = M⁻¹ (`factor` b), and Gᵀ r.
  template <class V>
  void descend_from(const V* b, V factor, F* coarse_b) {
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      solve_forwards(t, b, factor,
                     [](local_index, const lanes<F>&) __attribute__((always_inline)){});
    });
    finish_restriction(coarse_b);
  }

  /// Collective. x = `factor` M⁻ᵀ ((D − H) r + G e).
  template <class V>
  void ascend_to(V* x, V factor, const F* coarse_x) {
    coarse_.fetch(coarse_x);
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      solve_backwards(
          t, nullptr,
          [](local_index, const lanes<F>& p, const lanes<F>&, const lanes<F>&)
              __attribute__((always_inline)) { return p; });
    });
    parallel_for(this->rows, this->team.threads(),
                 [=, t = t_.data(), at = a_.order->position.data()](local_index i) {
                   x[i] = factor * t[at[i]];
                 });
  }

  /// r = M⁻¹ (`factor` b) in one part, with its share of Gᵀ r. `see(position, r)` is told of each
  /// slice.
  template <class V, class See>
  [[gnu::always_inline]] void solve_forwards(int part, const V* b, V factor, const See& see) {
    const lane_rows<F>& lower = a_.parts[part].lower;
    const local_index* const row = a_.order->row.data();
    F* const r = r_.data();
    const auto [first, end] = a_.order->parts[part].positions;
    F* const coarse = coarse_.begin_share(part);
    for (local_index slice = 0, p = first; p < end; ++slice, p += lane_count) {
      const lanes<F> right = gathered_as<F>(b, rows_or_first(row + p).data(), factor);
      const lanes<F> solved = (right - lower.times(slice, r)) * inverse(a_.diagonal_at(p));
      solved.store(r + p);
      see(p, solved);
      restrict_slice(part, slice, solved, coarse);
    }
  }

  [[gnu::always_inline]] void restrict_slice(int part, local_index slice, const lanes<F>& r,
                                             F* coarse) const {
    if (!g_.empty()) g_[part].add_transposed(slice, r, coarse);
  }

  /// Collective. Adds up the shares of Gᵀ r, and fetches the ghosts of r.
  void finish_restriction(F* coarse_b) {
    ghosts_.start(r_.data());
    coarse_.restrict_to(coarse_b);
    ghosts_.finish(r_.data());
  }

  /// t = M⁻ᵀ p in one part, where p = `direction(position, (D − H) r + G e, U t, D⁻¹)`. H r is
  /// `known` by position, unless that is null.
  template <class Direction>
  [[gnu::always_inline]] void solve_backwards(int part, const F* known,
                                              const Direction& direction) {
    const triangles_and_halo<F>& a = a_.parts[part];
    const F* const r = r_.data();
    F* const t = t_.data();
    const auto [first, end] = a_.order->parts[part].positions;
    for (local_index slice = (end - first) / lane_count; slice-- > 0;) {
      const local_index p = first + slice * lane_count;
      const lanes<F> diagonal = a_.diagonal_at(p);
      lanes<F> z = diagonal * lanes<F>::at(r + p);
      if (!a.halo.is_empty(slice))
        z = z -
            (known != nullptr ? lanes<F>::at(known + p) : a.halo.template times<behind>(slice, r));
      if (!g_.empty()) z += g_[part].template times<behind>(slice, coarse_.correction());
      const lanes<F> above = a.upper.template times<behind>(slice, t);
      const lanes<F> reciprocal = inverse(diagonal);
      ((direction(p, z, above, reciprocal) - above) * reciprocal).store(t + p);
    }
  }

  coloured_matrix<F> a_;
  std::vector<lane_rows<F>> g_;
  ghost_link<F> ghosts_;
  coarse_link<F> coarse_;
  buffer<F> r_;  // these two by position, with the ghosts
  buffer<F> t_;
  F weight_;
};

}  // namespace sparloom::detail
