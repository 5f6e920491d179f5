#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/comm/detail/route.hpp>
#include <sparloom/comm/plan.hpp>
#include <sparloom/comm/routers.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom {

/// What travels through a channel.
struct element_type {
  std::size_t size = 1;       ///< in bytes
  std::size_t real_size = 0;  ///< of the floats or doubles that it is made of; 0 if it is not
};

/// Carries out one plan, again and again. The library fills the send buffer, calls `start`, works,
/// calls `finish` and reads the receive buffer. All ranks start their channels in the same order.
template <class C>
concept Channel = std::move_constructible<C> && requires(C& c) {
  { c.send_buffer() } -> std::same_as<std::span<std::byte>>;
  { c.receive_buffer() } -> std::same_as<std::span<std::byte>>;
  c.start();
  c.finish();
};

/// Decides how packed values move. `open` is collective and borrows nothing; a channel's
/// destructor must not communicate. A transport may also have a member `routes`, which is a
/// `Router` or a `routing`; the default is `router::partitioned`.
template <class X>
concept Transport = Team<typename X::team_type> &&
    requires(const X& x, const typename X::team_type& team, const plan& p, element_type element) {
  { x.open(team, p, element) } -> Channel;
};

namespace detail {

/// The buffers of a channel that needs no special memory.
class channel_buffers {
 public:
  channel_buffers(std::size_t send_bytes, std::size_t receive_bytes)
      : send_(send_bytes), receive_(receive_bytes) {}

  std::span<std::byte> send_buffer() { return send_; }
  std::span<std::byte> receive_buffer() { return receive_; }

 private:
  buffer<std::byte> send_;
  buffer<std::byte> receive_;
};

/// One message for each peer of `s`. With `lists`, slot k has the elements from `lists[k]` up to
/// `lists[k + 1]`, and otherwise one.
template <class Byte>
std::vector<message<Byte>> messages_of(const side& s, std::span<Byte> bytes, element_type element,
                                       std::span<const std::int64_t> lists = {}) {
  const auto offset = [&](std::size_t p) {
    return (lists.empty() ? s.offsets[p] : lists[s.offsets[p]]) * element.size;
  };
  std::vector<message<Byte>> all;
  all.reserve(s.peers.size());
  for (std::size_t p = 0; p < s.peers.size(); ++p) {
    all.push_back({s.peers[p], bytes.subspan(offset(p), offset(p + 1) - offset(p))});
  }
  return all;
}

/// A blocking channel that is cheap to open, for exchanges that happen once. A `wary` one needs no
/// checked reduction before it, and throws the error of a rank that has failed.
class one_shot_channel : public channel_buffers {
 public:
  one_shot_channel(any_team team, const plan& p, element_type element, bool wary = false)
      : channel_buffers(p.send.size() * element.size, p.recv.size() * element.size),
        team_(std::move(team)),
        out_(messages_of<const std::byte>(p.send, send_buffer(), element)),
        in_(messages_of<std::byte>(p.recv, receive_buffer(), element)),
        wary_(wary) {}

  void start() {}
  void finish() {
    if (!backend_of(team_).transfer(out_, in_, wary_)) sync_errors(team_);
  }

 private:
  any_team team_;
  std::vector<message<const std::byte>> out_;
  std::vector<message<std::byte>> in_;
  bool wary_;
};

/// Any `Channel`.
class any_channel {
 public:
  template <class C>
  requires(!std::same_as<C, any_channel> && Channel<C>) explicit any_channel(C channel)
      : held_(std::make_unique<model<C>>(std::move(channel))) {}

  /// The same channel, which charges the meter of `team` while one is running.
  any_channel metered(const any_team& team, const side& sent, element_type element) && {
    team_ = team;
    for (std::size_t p = 0; p < sent.peers.size(); ++p)
      sent_.emplace_back(sent.peers[p], sent.count(p) * element.size);
    return std::move(*this);
  }

  std::span<std::byte> send_buffer() { return held_->send_buffer(); }
  std::span<std::byte> receive_buffer() { return held_->receive_buffer(); }

  void start() {
    if (running() == nullptr) return held_->start();
    for (const auto& [peer, bytes] : sent_) backend_of(*team_).count_message(peer, bytes);
    const scoped_timer timed(running(), &meter::communicating);
    held_->start();
  }

  void finish() {
    const scoped_timer timed(running(), &meter::communicating);
    held_->finish();
  }

 private:
  struct interface {
    virtual ~interface() = default;
    virtual std::span<std::byte> send_buffer() = 0;
    virtual std::span<std::byte> receive_buffer() = 0;
    virtual void start() = 0;
    virtual void finish() = 0;
  };

  template <class C>
  struct model final : interface {
    explicit model(C opened) : channel(std::move(opened)) {}
    std::span<std::byte> send_buffer() override { return channel.send_buffer(); }
    std::span<std::byte> receive_buffer() override { return channel.receive_buffer(); }
    void start() override { channel.start(); }
    void finish() override { channel.finish(); }
    C channel;
  };

  [[nodiscard]] meter* running() const { return team_ ? backend_of(*team_).running : nullptr; }

  std::unique_ptr<interface> held_;
  std::optional<any_team> team_;
  std::vector<std::pair<int, std::size_t>> sent_;  // peers and bytes
};

/// Any `Router`. Its second argument is `node_links` for no more than this rank's node needs.
using any_router = std::function<erased_steps(
    routing_input, const std::function<std::vector<node_link>()>& nearby_links)>;

template <Router R>
any_router erased_router(R router) {
  return [router](routing_input input, [[maybe_unused]] const auto& nearby_links) {
    constexpr bool node_aware = std::same_as<R, router::node_aware>;
    if constexpr (node_aware) input.node_links = nearby_links;
    return erased_steps{router.steps(std::as_const(input)), node_aware};
  };
}

/// Collective. Whether the first route is modelled as faster than the second, for words of so many
/// bytes. All ranks get the same answer.
using route_model =
    std::function<bool(const any_team&, const route&, const route&, direction, std::size_t)>;

/// Whether a transport is the library's own, and so opens its channels on a sub-team too. The
/// caller's may count on all ranks, or on their numbers.
template <class X>
inline constexpr bool is_built_in = false;

/// How a transport routes, without its type.
struct routing_policy {
  template <Router R>
  explicit routing_policy(const R& router) : usual(erased_router(router)), id(type_hash<R>()) {}

  explicit routing_policy(routing named = routing::as_partitioned)
      : routing_policy(router::partitioned{.allgather = named == routing::by_collectives}) {
    id += static_cast<std::uint64_t>(named);
    if (named == routing::via_nodes) *this = routing_policy(router::node_aware{});
    if (named == routing::fastest) alternative = erased_router(router::node_aware{});
  }

  any_router usual;
  any_router alternative{};  ///< if any, products take it where it is faster; see `product_route`
  route_model favours{};     ///< if any, that is decided by this model and not by trial
  std::uint64_t id;          ///< for checking that the ranks agree
  bool built_in = false;     ///< `is_built_in` of the transport
};

template <Transport X>
routing_policy routing_of([[maybe_unused]] const X& transport) {
  routing_policy policy;
  if constexpr (requires { routing_policy(transport.erased_routes()); }) {
    policy = transport.erased_routes();
  } else if constexpr (requires { transport.routes; }) {
    policy = routing_policy(transport.routes);
  }
  if constexpr (requires { route_model(transport.price()); }) policy.favours = transport.price();
  policy.built_in |= is_built_in<X>;
  return policy;
}

/// Whether a transport's `open` communicates at most through collectives.hpp, so that a rank may
/// fail before it.
template <class X>
inline constexpr bool opens_unchecked = false;

/// A team and a transport, without their types.
struct network {
  template <Transport X>
  network(const typename X::team_type& typed, const X& transport)
      : team(typed),
        routes(routing_of(transport)),
        open([typed, transport, compared = std::make_shared<bool>()](const plan& p,
                                                                     element_type element) {
          if constexpr (requires { transport.open_comparing_once(typed, p, element, *compared); }) {
            return transport.open_comparing_once(typed, p, element, *compared)
                .metered(typed, p.send, element);
          } else {
            if constexpr (!opens_unchecked<X>) sync_errors(typed);
            return any_channel(transport.open(typed, p, element)).metered(typed, p.send, element);
          }
        }),
        on_sub_team_([typed, transport](const any_team& fewer) {
          typename X::team_type retyped = typed;
          static_cast<any_team&>(retyped) = fewer;
          return network(retyped, transport);
        }) {}

  /// The team's own two-sided messages, whose channels open without communication.
  explicit network(const any_team& any, bool wary = false)
      : team(any), open([any, wary](const plan& p, element_type element) {
          return any_channel(one_shot_channel(any, p, element, wary));
        }) {}

  /// Local, on every `run`-th rank. The same transport, which must be `built_in`, on their
  /// sub-team.
  [[nodiscard]] network of_every(int run) const {
    const any_team fewer = sub_team_of(team, run);
    return fewer.size() == 1 ? network(fewer) : on_sub_team_(fewer);
  }

  any_team team;
  routing_policy routes;
  std::function<any_channel(const plan&, element_type)> open;

 private:
  std::function<network(const any_team&)> on_sub_team_;
};

}  // namespace detail

/// The transport of a process that has no peers.
struct local {
  using team_type = self;

  [[nodiscard]] static detail::one_shot_channel open(const self& team, const plan& p,
                                                     element_type element) {
    return {team, p, element};
  }
};

namespace detail {

/// The transport that a kind of team has unless another is named.
template <class Team>
struct usual_transport;

template <>
struct usual_transport<self> : std::type_identity<local> {};

}  // namespace detail

}  // namespace sparloom
