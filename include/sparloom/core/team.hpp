#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/cores.hpp>
#include <sparloom/core/detail/meter.hpp>
#include <sparloom/core/detail/reduction_payload.hpp>
#include <sparloom/core/error.hpp>

namespace sparloom {

enum class reduction { sum, min, max };

namespace detail {

template <class Byte>
struct message {
  int peer;
  std::span<Byte> bytes;
};

/// Every `stride`-th of the `labels`, as numbers from 0 in the order in which they first appear.
inline std::vector<int> numbered_nodes(std::span<const int> labels, std::size_t stride = 1) {
  std::map<int, int> numbers;
  std::vector<int> nodes((labels.size() - 1) / stride + 1);
  for (std::size_t r = 0; r < nodes.size(); ++r) {
    const auto next = static_cast<int>(numbers.size());
    nodes[r] = numbers.try_emplace(labels[r * stride], next).first->second;
  }
  return nodes;
}

/// What a team must be able to do. This base class is a team of one.
class team_backend {
 public:
  team_backend() = default;

  /// Local. The sub-team of every `step`-th rank of `all`.
  team_backend(const team_backend& all, int step)
      : whole(all),
        stride(step),
        rank(all.rank / step),
        running(all.running),
        threads(all.threads),
        node_of(numbered_nodes(all.node_of, step)) {}

  team_backend(const team_backend&) = delete;
  team_backend& operator=(const team_backend&) = delete;
  virtual ~team_backend() = default;

  virtual void reduce(std::span<double> /*values*/, reduction /*op*/) const {}
  virtual void reduce(std::span<std::int64_t> /*values*/, reduction /*op*/) const {}
  virtual void broadcast(std::span<std::byte> /*bytes*/, int /*root*/) const {}

  /// Rank r's `mine` lands in `all` at `offsets[r]`.
  virtual void all_gather(std::span<const std::byte> mine, std::span<std::byte> all,
                          std::span<const int> /*sizes*/, std::span<const int> /*offsets*/) const {
    std::ranges::copy(mine, all.begin());
  }

  /// Merges the ranks' payloads. If one names a failure, no message is in flight afterwards.
  virtual void checked_reduce(reduction_payload& /*payload*/) const {}

  /// Sends and receives messages of known sizes, to and from other ranks. If `wary`, a rank may
  /// have failed, and so be in `checked_reduce` instead. If that keeps this rank waiting it returns
  /// false, and must reduce at once, while the messages still live.
  virtual bool transfer(std::span<const message<const std::byte>> /*out*/,
                        std::span<const message<std::byte>> /*in*/, bool /*wary*/) const {
    return true;
  }

  /// `in[r]` becomes what rank r holds in `out` for this rank; only nonzero counts travel. It also
  /// merges the ranks' payloads, none of which names a failure. It returns as `transfer` does.
  [[nodiscard]] virtual bool announce(std::span<const std::int64_t> out, std::span<std::int64_t> in,
                                      reduction_payload& /*payload*/) const {
    std::ranges::copy(out, in.begin());
    return true;
  }

  /// Charges a message to the meter, if one is running.
  void count_message(int peer, std::size_t bytes) const {
    if (running == nullptr) return;
    const int leaves_node = node_of[peer] == node_of[rank] ? 0 : 1;
    ++running->messages[leaves_node];
    running->bytes[leaves_node] += static_cast<std::int64_t>(bytes);
  }

  /// Charges the lifetime of the result to the meter, as communication.
  [[nodiscard]] scoped_timer<meter> time_communication() const {
    return {running, &meter::communicating};
  }

  /// The same, and counts one collective operation.
  [[nodiscard]] scoped_timer<meter> count_collective() const {
    if (running != nullptr) ++running->collectives;
    return time_communication();
  }

  /// The address of the team's `MPI_Comm`, or null if it has none.
  [[nodiscard]] virtual const void* native_handle() const { return nullptr; }

  /// Lets the messages of started channels advance, without waiting for any.
  virtual void progress() const {}

  /// Sums `values` over the ranks while `work` runs, which may communicate but must not throw.
  virtual void sum_during(std::span<double> /*values*/, const std::function<void()>& work) const {
    work();
  }

  /// Local, on every `run`-th rank, where `run` is a power of two. Their sub-team, which the whole
  /// team keeps for later setups.
  [[nodiscard]] const team_backend& of_every(int run) const {
    const int step = stride * run;
    auto& kept = whole.sub_teams_[std::countr_zero(static_cast<unsigned>(step))];
    if (!kept) {
      kept = step < std::ssize(whole.node_of) ? whole.sub_team(step)
                                              : std::make_unique<team_backend>(whole, step);
    }
    return *kept;
  }

  /// Collective, and free of allocation. A sub-team must call it before it communicates, right
  /// after a checked reduction of a larger team.
  virtual void connect() const {}

  const team_backend& whole = *this;  ///< the team that the caller made
  int stride = 1;                     ///< rank r is rank r · stride of `whole`
  int rank = 0;
  meter*& running = running_;  ///< the meter that is being charged, if any; one for the whole
  int threads = 1;
  std::vector<int> node_of{0};                 ///< each rank's node, numbered from 0 without gaps
  mutable std::uint64_t error_reductions = 0;  ///< checked reductions on several ranks so far

 private:
  /// Local. `of_every` for several ranks. Only the teams of built-in transports are asked.
  [[nodiscard]] virtual std::unique_ptr<team_backend> sub_team(int /*step*/) const {
    fail("this kind of team has no sub-teams");
  }

  meter* running_ = nullptr;
  mutable std::array<std::unique_ptr<team_backend>, 32> sub_teams_;  // by log₂ of the stride
};

}  // namespace detail

/// The ranks that share a matrix, and the threads of each: a handle to a `self` or an
/// `mpi::team`. Copies refer to the same team and keep it alive.
class any_team {
 public:
  [[nodiscard]] int rank() const { return backend_->rank; }
  [[nodiscard]] int size() const { return static_cast<int>(backend_->node_of.size()); }
  [[nodiscard]] int threads() const { return backend_->threads; }

  /// The node of each rank, numbered from 0. Borrowed from the team.
  [[nodiscard]] std::span<const int> nodes() const { return backend_->node_of; }

  /// Replaces each value by its reduction over the ranks. Collective; throws nothing.
  void reduce(std::span<double> values, reduction op) const { backend_->reduce(values, op); }
  void reduce(std::span<std::int64_t> values, reduction op) const { backend_->reduce(values, op); }

  /// For the library's own use.
  friend const detail::team_backend& backend_of(const any_team& team) { return *team.backend_; }
  friend any_team sub_team_of(const any_team& team, int run) {
    return any_team({team.backend_, &team.backend_->of_every(run)});
  }

 protected:
  explicit any_team(std::shared_ptr<const detail::team_backend> backend)
      : backend_(std::move(backend)) {}

 private:
  std::shared_ptr<const detail::team_backend> backend_;
};

template <class T>
concept Team = std::derived_from<T, any_team>;

/// This process alone, without MPI.
class self : public any_team {
 public:
  /// With 0 threads it takes OMP_NUM_THREADS, or else the cores that the process may use.
  /// Throws `error` for a count that is negative or above 4096.
  explicit self(int threads = 0) : any_team(make_backend(threads)) {}

 private:
  static std::shared_ptr<detail::team_backend> make_backend(int threads) {
    auto backend = std::make_shared<detail::team_backend>();
    backend->threads = detail::choose_threads(threads);
    return backend;
  }
};

}  // namespace sparloom
