#pragma once

// One level of the V(1,1) cycle with Gauss-Seidel, in Eisenstat's form. With M = D + L, and B for
// the coarser levels, the cycle is M⁻ᵀ (D − H + G B Gᵀ) M⁻¹. That reads L once, U once and G twice,
// and needs neither a residual nor P.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/triangles.hpp>
#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>

namespace sparloom::detail {

/// Local. The route for a vector by position, given that for one by row.
inline route by_position(route way, const sweep_order& order) {
  const auto added = static_cast<local_index>(order.row.size()) - way.owned;
  for (stage& s : way.stages) {
    for (side* half : {&s.moves.send, &s.moves.recv}) {
      for (local_index& slot : half->slots)
        slot = slot < way.owned ? order.position[slot] : slot + added;
    }
  }
  way.owned += added;
  way.slots += added;
  return way;
}

class eisenstat_stage final : public cycle_stage<float> {
 public:
  /// Collective. `halo` brings the ghosts of `a`, and `below` those of `g`, which has a matrix for
  /// each part. Without G, this is symmetric Gauss-Seidel.
  eisenstat_stage(const network& net, coloured_matrix a, const route& halo,
                  std::vector<lane_rows> g = {}, const route& below = {})
      : cycle_stage(net.team, halo.owned, below.owned),
        a_{std::move(a.order), a.scale, std::move(a.parts), std::move(a.diagonal)},
        g_(std::move(g)),
        ghosts_(net, by_position(halo, *a_.order), direction::expand),
        fold_(net, below, direction::fold),
        expand_(net, below, direction::expand),
        r_(a_.diagonal.size() + halo.wanted),
        t_(r_.size()),
        coarse_(g_.size(), buffer<float>(below.owned + below.wanted)),
        e_(below.owned + below.wanted) {}

  void descend(const float* b, float* /*x*/, float* coarse_b) override {
    descend_from(b, 1.0F, coarse_b);
  }

  void ascend(const float* /*b*/, float* x, const float* coarse_x) override {
    ascend_to(x, 1.0F, coarse_x);
  }

 private:
  friend class eisenstat_cycle;
  static constexpr int behind = -2048;

  /// Collective. r = M⁻¹ (`factor` b), and Gᵀ r.
  template <class V>
  void descend_from(const V* b, V factor, float* coarse_b) {
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      solve_forwards(t, b, factor, [](local_index, const floats&) __attribute__((always_inline)){});
    });
    finish_restriction(coarse_b);
  }

  /// Collective. x = `factor` M⁻ᵀ ((D − H) r + G e).
  template <class V>
  void ascend_to(V* x, V factor, const float* coarse_x) {
    fetch_correction(coarse_x);
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      solve_backwards(
          t, [](local_index, const floats& p, const floats&)
                 __attribute__((always_inline)) { return p; });
    });
    parallel_for(rows, team.threads(),
                 [=, t = t_.data(), at = a_.order->position.data()](local_index i) {
                   x[i] = factor * t[at[i]];
                 });
  }

  /// r = M⁻¹ (`factor` b) in one part, with its share of Gᵀ r. `see(position, r)` is told of each
  /// slice.
  template <class V, class See>
  [[gnu::always_inline]] void solve_forwards(int part, const V* b, V factor, const See& see) {
    const lane_rows& lower = a_.parts[part].lower;
    const local_index* const row = a_.order->row.data();
    float* const r = r_.data();
    const auto [first, end] = a_.order->parts[part].positions;
    begin_restriction(part);
    for (local_index slice = 0, p = first; p < end; ++slice, p += lane_count) {
      std::array<local_index, lane_count> own{};
      const integers given = integers::at(row + p);
      select(given, integers{}, given).store(own.data());
      const floats right{
          __builtin_convertvector(lanes<V>::gathered(b, own.data()).v * factor, floats::vector)};
      floats{}.store(r + p);  // where the gaps point
      const floats solved = (right - lower.times(slice, r)) * inverse(a_.diagonal_at(p));
      solved.store(r + p);
      see(p, solved);
      restrict_slice(part, slice, solved);
    }
  }

  void begin_restriction(int part) {
    if (!g_.empty()) std::ranges::fill(coarse_[part], 0.0F);
  }

  [[gnu::always_inline]] void restrict_slice(int part, local_index slice, const floats& r) {
    if (g_.empty()) return;
    float* const coarse = coarse_[part].data();
    for (const entry_lanes& e : g_[part][slice]) {
      prefetch_ahead(&e);
      const floats terms = e.values() * r;
#pragma GCC unroll 8
      for (int lane = 0; lane < lane_count; ++lane) coarse[e.column[lane]] += terms[lane];
    }
  }

  /// Collective. Adds up the shares of Gᵀ r, and fetches the ghosts of r.
  void finish_restriction(float* coarse_b) {
    ghosts_.start(r_.data());
    parallel_for(static_cast<local_index>(e_.size()), team.threads(), [&](local_index c) {
      float sum = 0;
      for (const buffer<float>& of_part : coarse_) sum += of_part[c];
      (c < coarse_rows ? coarse_b[c] : fold_.wanted()[c - coarse_rows]) = sum;
    });
    receive_ghosts(r_);
    fold_.start();
    fold_.finish_fold([&](std::size_t c, float sum) { coarse_b[c] += sum; });
  }

  void receive_ghosts(buffer<float>& v) {
    ghosts_.finish_expand();
    std::copy_n(ghosts_.wanted(), v.size() - a_.diagonal.size(), v.data() + a_.diagonal.size());
  }

  /// Collective.
  void fetch_correction(const float* coarse_x) {
    expand_.start(coarse_x);
    std::copy_n(coarse_x, coarse_rows, e_.begin());
    expand_.finish_expand();
    std::copy_n(expand_.wanted(), e_.size() - coarse_rows, e_.data() + coarse_rows);
  }

  /// t = M⁻ᵀ p in one part, where p = `direction(position, (D − H) r + G e, U t)`.
  template <class Direction>
  [[gnu::always_inline]] void solve_backwards(int part, const Direction& direction) {
    const triangles_and_halo& a = a_.parts[part];
    const float* const r = r_.data();
    float* const t = t_.data();
    const auto [first, end] = a_.order->parts[part].positions;
    for (local_index slice = (end - first) / lane_count; slice-- > 0;) {
      const local_index p = first + slice * lane_count;
      const floats diagonal = a_.diagonal_at(p);
      floats z = diagonal * floats::at(r + p) - a.halo.times<behind>(slice, r);
      if (!g_.empty()) z += g_[part].times<behind>(slice, e_.data());
      floats{}.store(t + p);  // where the gaps point
      const floats above = a.upper.times<behind>(slice, t);
      ((direction(p, z, above) - above) * inverse(diagonal)).store(t + p);
    }
  }

  coloured_matrix a_;
  std::vector<lane_rows> g_;
  exchange<float> ghosts_;
  exchange<float> fold_;
  exchange<float> expand_;
  buffer<float> r_;  // these two by position, with the ghosts
  buffer<float> t_;
  std::vector<buffer<float>> coarse_;  // each part's Gᵀ r
  buffer<float> e_;
};

}  // namespace sparloom::detail
