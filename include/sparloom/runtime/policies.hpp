#pragma once

// Policies that are chosen at run time. Each is an ordinary model of its concept, so compile time
// adds up across the policies instead of multiplying. Constructors are local and borrow nothing;
// those that take a name throw `error` for an unknown one.

#include <functional>
#include <span>
#include <string_view>
#include <variant>

#include <sparloom/comm/tap.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/model/automatic_tap.hpp>
#include <sparloom/mpi/collective.hpp>
#include <sparloom/mpi/one_sided.hpp>
#include <sparloom/storage/detail/csc.hpp>

namespace sparloom {

class any_storage {
 public:
  static constexpr bool in_single_precision_too = true;

  /// `automatic`, `csr`, `csc` or `sliced`.
  explicit any_storage(std::string_view name)
      : chosen_(detail::named<choice>(
            name,
            {{"automatic", automatic{}}, {"csr", csr{}}, {"csc", csc{}}, {"sliced", sliced{}}},
            "storage")) {}
  any_storage() : chosen_(automatic{}) {}  // a defaulted one can crash g++ 12 in `policies`

  template <Scalar T>
  [[nodiscard]] detail::any_stored_rows<T> store(const row_view<T>& a) const {
    return std::visit([&](const auto& s) { return detail::any_stored_rows<T>(s.store(a)); },
                      chosen_);
  }

 private:
  using choice = std::variant<automatic, csr, csc, sliced>;
  choice chosen_;
};

class any_schedule {
 public:
  /// `contiguous`, `block`, `block-cyclic` or `ibee`.
  explicit any_schedule(std::string_view name)
      : any_schedule(detail::named<any_schedule>(name,
                                                 {{"contiguous", schedule::contiguous{}},
                                                  {"block", schedule::block{}},
                                                  {"block-cyclic", schedule::block_cyclic{}},
                                                  {"ibee", schedule::ibee{}}},
                                                 "schedule")) {}
  any_schedule() : any_schedule(schedule::contiguous{}) {}

  template <class S>
  // NOLINTNEXTLINE(google-explicit-constructor): any model converts, as to std::function
  requires(!std::same_as<S, any_schedule> && Schedule<S>) any_schedule(S s)
      : assign_([s](std::span<const entry_index> work, int threads) {
          return s.assign(work, threads);
        }) {}

  [[nodiscard]] thread_blocks assign(std::span<const entry_index> work_prefix, int threads) const {
    return assign_(work_prefix, threads);
  }

 private:
  std::function<thread_blocks(std::span<const entry_index>, int)> assign_;
};

class any_partitioner {
 public:
  /// `bra`, `bca`, `bba`, `bba-aligned` or `summa`. The first two have grids of their own.
  explicit any_partitioner(std::string_view name, process_grid grid = {})
      : any_partitioner(
            detail::named<any_partitioner>(name,
                                           {{"bra", partition::block_rows{}},
                                            {"bca", partition::block_columns{}},
                                            {"bba", partition::block_block{grid}},
                                            {"bba-aligned", partition::block_aligned{grid}},
                                            {"summa", partition::block_cyclic{grid}}},
                                           "partitioner")) {
    asked_ = grid;
  }
  any_partitioner() : any_partitioner(partition::block_rows{}) {}

  template <class P>
  // NOLINTNEXTLINE(google-explicit-constructor): any model converts, as to std::function
  requires(!std::same_as<P, any_partitioner> && Partitioner<P>) any_partitioner(const P& p)
      : place_([p](const ownership& rows, const ownership& cols) { return p.place(rows, cols); }) {}

  [[nodiscard]] placement place(const ownership& rows, const ownership& cols) const {
    placement where = place_(rows, cols);
    if (asked_ != process_grid{} && asked_ != where.grid) {
      detail::fail("this partitioner's grid is ", where.grid.rows, " x ", where.grid.cols, ", not ",
                   asked_.rows, " x ", asked_.cols, "; bba, bba-aligned and summa take any grid");
    }
    return where;
  }

 private:
  std::function<placement(const ownership&, const ownership&)> place_;
  process_grid asked_;
};

class any_transport {
 public:
  using team_type = mpi::team;

  /// `p2p`, `collective`, `put`, `get`, `tap` (over p2p), `tap-collective`, `tap-put`, `tap-get`,
  /// or `automatic` (p2p or tap, by trial).
  explicit any_transport(std::string_view name)
      : any_transport(detail::named<any_transport>(name,
                                                   {{"p2p", p2p{}},
                                                    {"collective", collective{}},
                                                    {"put", put{}},
                                                    {"get", get{}},
                                                    {"tap", tap<p2p>{}},
                                                    {"tap-collective", tap<collective>{}},
                                                    {"tap-put", tap<put>{}},
                                                    {"tap-get", tap<get>{}},
                                                    {"automatic", automatic_tap<p2p>{}}},
                                                   "transport")) {}
  any_transport() : any_transport(p2p{}) {}

  template <class X>
  // NOLINTNEXTLINE(google-explicit-constructor): any model converts, as to std::function
  requires(!std::same_as<X, any_transport> && Transport<X>) any_transport(X x)
      : routes(name_of_routes(x)),
        kind_(detail::type_hash<X>()),
        needs_check_(!detail::opens_unchecked<X>),
        given_routes_(routes),
        policy_(detail::routing_of(x)),
        open_([x](const mpi::team& team, const plan& p, element_type element) {
          return detail::any_channel(x.open(team, p, element));
        }) {}

  [[nodiscard]] detail::any_channel open(const mpi::team& team, const plan& p,
                                         element_type element) const {
    bool compared = false;
    return open_comparing_once(team, p, element, compared);
  }

  /// These three are for the library's own use.
  [[nodiscard]] detail::any_channel open_comparing_once(const mpi::team& team, const plan& p,
                                                        element_type element,
                                                        bool& compared) const {
    if ((!compared || needs_check_) && !detail::same_on_all_ranks(team, kind_))
      detail::fail("the ranks disagree on the transport");
    compared = true;
    return open_(team, p, element);
  }
  [[nodiscard]] detail::routing_policy erased_routes() const {
    detail::routing_policy now = routes == given_routes_ ? policy_ : detail::routing_policy(routes);
    now.built_in = policy_.built_in;
    return now;
  }
  [[nodiscard]] const detail::route_model& price() const { return policy_.favours; }

  /// Assign to it for another routing. It starts as `as_partitioned` for a `Router` without a name.
  routing routes;

 private:
  template <class X>
  static routing name_of_routes([[maybe_unused]] const X& x) {
    if constexpr (requires { static_cast<routing>(x.routes); }) {
      return x.routes;
    } else {
      return routing::as_partitioned;
    }
  }

  std::uint64_t kind_;
  bool needs_check_;
  routing given_routes_;
  detail::routing_policy policy_;
  std::function<detail::any_channel(const mpi::team&, const plan&, element_type)> open_;
};

/// A matrix whose four policies are all chosen at run time.
template <Scalar T>
using runtime_matrix = matrix<T, any_storage, any_partitioner, any_transport, any_schedule>;

}  // namespace sparloom
