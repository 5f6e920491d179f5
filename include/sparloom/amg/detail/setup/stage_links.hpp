#pragma once

// The messages of a `cycle_stage` that keeps its vectors in an order of its own.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/transfer.hpp>
#include <sparloom/comm/detail/exchange.hpp>

namespace sparloom::detail {

/// Local. The route for a vector of `size` values that holds row i in `place[i]`.
inline route by_place(route way, std::span<const local_index> place, local_index size) {
  const local_index added = size - way.owned;
  for (stage& s : way.stages) {
    for (side* half : {&s.moves.send, &s.moves.recv}) {
      for (local_index& slot : half->slots) slot = slot < way.owned ? place[slot] : slot + added;
    }
  }
  way.owned += added;
  way.slots += added;
  return way;
}

/// Brings the ghosts of such a vector. Its functions are collective.
template <std::floating_point F>
class ghost_link {
 public:
  /// It borrows `place`, which has the rows and then the ghosts.
  ghost_link(const network& net, const route& halo, std::span<const local_index> place,
             local_index size)
      : places_(place.subspan(halo.owned)),
        expand_(net, by_place(halo, place, size), direction::expand) {}

  void start(const F* v) { expand_.start(v); }

  void finish(F* v) {
    expand_.finish_expand();
    for (const F* next = expand_.wanted(); const local_index at : places_) v[at] = *next++;
  }

  void fetch(F* v) {
    start(v);
    finish(v);
  }

 private:
  std::span<const local_index> places_;
  exchange<F> expand_;
};

/// Between the columns of a stage's P and the next level's vectors. Each `side` columns are padded
/// to `stride`.
template <std::floating_point F>
class coarse_link {
 public:
  /// Collective. Without a transfer `between`, it carries nothing.
  coarse_link(const network& net, const transfer<double>* between, int parts, int side = 1,
              int stride = 1)
      : coarse_link(net, between != nullptr ? routes_of<F>(net, between->p, between->halo, 0).expand
                                            : route{}) {
    if (between == nullptr) return;
    const std::span<const local_index> slots = between->p.entries.columns;
    const auto size = static_cast<local_index>(slots.size()) / side * stride;
    std::ranges::fill(place_, size);  // a spare, for what only other ranks' columns lead to
    for (local_index c = 0; c < std::ssize(slots); ++c)
      place_[slots[c]] = c / side * stride + c % side;
    correction_.assign(size + 1, 0);
    shares_.assign(parts, correction_);
  }

  /// Local. Zeros, to which one part adds its share of the restriction.
  F* begin_share(int part) {
    if (shares_.empty()) return nullptr;
    std::ranges::fill(shares_[part], F{});
    return shares_[part].data();
  }

  /// Collective. Adds up the shares of all parts and ranks.
  void restrict_to(F* coarse_b) {
    add_shares(std::span(place_).first(owned), coarse_b);
    add_shares(std::span(place_).subspan(owned), fold_.wanted());
    fold_.start();
    fold_.finish_fold([&](std::size_t c, F sum) { coarse_b[c] += sum; });
  }

  /// Collective. Fills in the `correction`.
  void fetch(const F* coarse_x) {
    expand_.start(coarse_x);
    parallel_for(owned, threads_, [=, to = correction_.data(), at = place_.data()](local_index c) {
      to[at[c]] = coarse_x[c];
    });
    expand_.finish_expand();
    for (local_index c = owned; c < std::ssize(place_); ++c)
      correction_[place_[c]] = expand_.wanted()[c - owned];
  }

  [[nodiscard]] const F* correction() const { return correction_.data(); }

  local_index owned;  ///< of the next level's rows

 private:
  coarse_link(const network& net, const route& way)
      : owned(way.owned),
        threads_(net.team.threads()),
        fold_(net, way, direction::fold),
        expand_(net, way, direction::expand),
        place_(way.owned + way.wanted) {}

  void add_shares(std::span<const local_index> places, F* sums) const {
    parallel_ranges(std::ssize(places), threads_, [=, this](entry_index begin, entry_index end) {
      std::fill(sums + begin, sums + end, F{});
      for (const std::span<const F> share : shares_) {
        for (entry_index c = begin; c < end; ++c) sums[c] += share[places[c]];
      }
    });
  }

  int threads_;
  exchange<F> fold_;
  exchange<F> expand_;
  buffer<local_index> place_;  // of each owned row of the next level, and of each ghost
  buffer<F> correction_;
  std::vector<buffer<F>> shares_;
};

}  // namespace sparloom::detail
