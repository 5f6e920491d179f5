#pragma once

// The V-cycle, in the hierarchy's precision T or in a lower one L.

#include <algorithm>
#include <complex>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/amg/setup/hierarchy.hpp>
#include <sparloom/storage/automatic.hpp>

namespace sparloom::detail {

template <Scalar T>
using single_t = std::conditional_t<is_complex<T>, std::complex<float>, float>;

template <Scalar L>
using smoother_factory = std::function<any_sweeps<L>(const smoother_input<L>&)>;

/// `factor` times each value, in another precision.
template <Scalar L, Scalar T>
buffer<L> converted(const buffer<T>& values, real_t<T> factor, int threads) {
  buffer<L> out(values.size());
  vector_loops(std::ssize(values), threads)
      .for_each([=, in = values.data(), to = out.data()](entry_index k) {
        to[k] = static_cast<L>(factor * in[k]);
      });
  return out;
}

/// Collective. `factor` times `a`, ready to multiply. It borrows the pattern meanwhile.
template <Scalar L, Scalar T>
basic_matrix<L> operator_of(const network& net, local_matrix<T>& a, real_t<T> factor) {
  local_csr<T>& in = a.entries;
  buffer<L> values = converted<L>(in.values, factor, net.team.threads());
  local_matrix<L> lent{
      a.rows, a.cols, {in.cols, std::move(in.offsets), std::move(in.columns), std::move(values)}};
  const auto give_back = [&](local_matrix<L>* from) {
    in.offsets = std::move(from->entries.offsets);
    in.columns = std::move(from->entries.columns);
  };
  const std::unique_ptr<local_matrix<L>, decltype(give_back)> loan(&lent, give_back);
  return basic_matrix<L>(engine<L>(net, {automatic{}, schedule::contiguous{}}, lent));
}

/// Collective.
template <Scalar T>
bool is_sliced(const basic_matrix<T>& a) {
  return !on_any_rank(a.team(), !engine_of(a).template holds_only<sliced_rows<T>>());
}

/// Collective. `factor` times `a`, which `is_sliced`. Its slices need not be found again.
template <Scalar L, Scalar T>
basic_matrix<L> narrowed(const basic_matrix<T>& a, T factor) {
  const auto convert = [factor](const any_stored_rows<T>& part) {
    return any_stored_rows<L>(sliced_rows<L>(*part.template get_if<sliced_rows<T>>(), factor));
  };
  return basic_matrix<L>(engine<L>(engine_of(a), {automatic{}, schedule::contiguous{}}, convert));
}

template <Scalar L>
struct transfer_operators {
  basic_matrix<L> p;
  basic_matrix<L> r;
};

template <Scalar T, Scalar L>
class v_cycle {
 public:
  /// Collective. It uses up the levels of `h`. Their matrices are multiplied by `scale`, which
  /// must be 1 unless the precision drops; level 0 is then `finest` itself. `transfers` may hold
  /// the operators of an earlier cycle with the same P.
  v_cycle(const basic_matrix<T>& finest, hierarchy<T>& h, real_t<T> scale,
          const smoother_factory<L>& smoother, std::vector<transfer_operators<L>> transfers = {})
      : team_(finest.team()),
        loops_(finest.local_rows(), team_.threads()),
        scale_(scale),
        meters_(h.meters),
        transfers_(std::move(transfers)) {
    const network& net = engine_of(finest).net();
    for (level<T>& from : h.levels) {
      const metering charged = meters_.setup(from.depth);
      stages_.push_back(make_stage(from, matrix_of(from, finest)));
      from.a.entries = {};
      if (&from == &h.levels.back() && h.inverse) {
        inverse_ = operator_of<L>(net, h.inverse->rows, 1 / scale);
      } else {
        add_sweeps(stages_.back(), from, smoother);
      }
      from.facts = {};
    }
    for (std::size_t l = transfers_.size(); l < h.transfers.size(); ++l) {
      const metering charged = meters_.setup(l);
      transfers_.push_back(
          {operator_of<L>(net, h.transfers[l].p, 1), operator_of<L>(net, h.transfers[l].r, 1)});
    }
  }

  /// Collective. Uses `from` in place of the smoothed coarse level at its depth.
  void replace(level<T>& from, const smoother_factory<L>& smoother) {
    stage made = make_stage(from, operator_of<L>(from.net, from.a, scale_));
    add_sweeps(made, from, smoother);
    sync_errors(team_);
    stages_[from.depth] = std::move(made);
  }

  /// Collective, and free of allocation.
  void apply(const T* r, T* z) {
    const metering charged = meters_.solve(0);
    meters_.count_cycle();
    if constexpr (std::is_same_v<T, L>) {
      descend(0, r, z);
    } else {
      double largest = loops_.largest(r);
      team_.reduce({&largest, 1}, reduction::max);
      const auto into = normaliser<real_t<T>>(largest);
      L* b = stages_.front().b.data();
      L* x = stages_.front().x.data();
      loops_.for_each([=](entry_index i) { b[i] = static_cast<L>(into * r[i]); });
      descend(0, b, x);
      loops_.for_each(
          [=, back = scale_ / into](entry_index i) { z[i] = back * static_cast<T>(x[i]); });
    }
  }

  [[nodiscard]] const std::vector<transfer_operators<L>>& transfers() const { return transfers_; }

  /// Collective.
  [[nodiscard]] std::vector<amg_level> describe() const {
    std::vector<amg_level> levels;
    for (const stage& s : stages_) {
      int active = 0;
      for (int rank = 0; rank < team_.size(); ++rank)
        active += s.a.row_owners().count(rank) > 0 ? 1 : 0;
      levels.push_back({s.a.rows(), s.a.nnz(), active, s.a.traffic()});
    }
    return levels;
  }

 private:
  struct stage {
    basic_matrix<L> a;
    buffer<L> b;
    buffer<L> x;
    buffer<L> residual;
    std::optional<any_sweeps<L>> sweeps{};
  };

  basic_matrix<L> matrix_of(level<T>& from, const basic_matrix<T>& finest) const {
    if constexpr (std::is_same_v<T, L>) {
      if (from.depth == 0) return finest;
    } else if constexpr (!is_complex<T>) {
      if (from.depth == 0 && is_sliced(finest)) return narrowed<L>(finest, scale_);
    }
    return operator_of<L>(from.net, from.a, scale_);
  }

  stage make_stage(const level<T>& from, basic_matrix<L> a) const {
    const vector_loops loops(from.size(), team_.threads());
    if (from.depth == 0 && std::is_same_v<T, L>) return {std::move(a), {}, {}, loops.make<L>()};
    return {std::move(a), loops.make<L>(), loops.make<L>(), loops.make<L>()};
  }

  void add_sweeps(stage& to, const level<T>& from, const smoother_factory<L>& smoother) const {
    const auto diagonal = converted<L>(from.facts.diagonal, scale_, team_.threads());
    const auto sums = converted<real_t<L>>(from.facts.l1_norm, scale_, team_.threads());
    to.sweeps = smoother({to.a, diagonal, sums, from.radius});
  }

  void descend(std::size_t depth, const L* b, L* x) {
    const metering charged = meters_.solve(depth);
    stage& here = stages_[depth];
    if (!here.sweeps) return engine_of(*inverse_).multiply(b, x);
    here.sweeps->pre(b, x);
    if (depth < transfers_.size()) {
      stage& below = stages_[depth + 1];
      engine_of(here.a).multiply(x, here.residual.data(), {.omega = -1, .b = b});
      engine_of(transfers_[depth].r).multiply(here.residual.data(), below.b.data());
      descend(depth + 1, below.b.data(), below.x.data());
      engine_of(transfers_[depth].p).multiply(below.x.data(), x, {.u = x});
    }
    here.sweeps->post(b, x);
  }

  any_team team_;
  vector_loops loops_;
  real_t<T> scale_;
  level_meters meters_;
  std::vector<transfer_operators<L>> transfers_;
  std::vector<stage> stages_;
  std::optional<basic_matrix<L>> inverse_;
};

}  // namespace sparloom::detail
