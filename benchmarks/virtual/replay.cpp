#include "virtual/replay.hpp"

#include <algorithm>
#include <cmath>

#include <sparloom/io/machine_file.hpp>
#include <sparloom/model/detail/cost.hpp>

namespace bench {
namespace {

namespace sl = sparloom;

/// The model's time for one stage, whose words are bytes.
double stage_seconds(const sl::machine& machine, int ranks, const pattern& messages) {
  if (messages.empty()) return 0;
  std::vector<sl::detail::route> routes(ranks, {.stages = {{}}});
  for (const auto& [from, to, bytes] : messages) {
    sl::detail::append_segment(routes[from].stages.front().moves.send, to, bytes, "a rank's bytes");
    sl::detail::append_segment(routes[to].stages.front().moves.recv, from, bytes, "a rank's bytes");
  }
  const std::vector<int> node_of = nodes_of(ranks);
  return sl::detail::cost_model(machine, node_of)
      .seconds(routes, sl::detail::direction::expand, 1)
      .least;
}

}  // namespace

replay::replay(int ranks, const json& setting)
    : machine_(sl::read_machine(sl::self(1), setting.at("machine").get<std::string>())),
      protocol_(setting.value("protocol", "p2p")),
      traced_ranks_(ranks),
      ranks_(setting.value("ranks", ranks)),
      growth_(setting.value("growth", 1.0)) {}

double replay::seconds(const step& s) {
  if (s.what != operation::exchange) return collective_seconds(s);
  const auto [known, is_new] = exchanges_.try_emplace(s.messages);
  if (is_new) known->second = exchange_seconds(*s.messages);
  return known->second;
}

// With post, start, complete and wait, `put` awaits a notice from the receiver, and its data ends
// the epoch. `get` awaits a notice from the sender, asks for the data, and tells when it has it.
double replay::exchange_seconds(const pattern& messages) const {
  pattern data;
  pattern onward;
  pattern back;
  for (const auto& [from, to, bytes] : messages) {
    data.push_back({from, to, std::llround(growth_ * static_cast<double>(bytes))});
    if (protocol_ == "p2p") continue;
    onward.push_back({from, to, 1});
    back.push_back({to, from, 1});
  }
  const auto time = [&](const pattern& p) { return stage_seconds(machine_, traced_ranks_, p); };
  return protocol_ == "get" ? time(onward) + 2 * time(back) + time(data) : time(back) + time(data);
}

// Recursive doubling: in round k each member trades with the one 2ᵏ members away. A gather doubles
// its message in each round, and the others carry their whole result.
double replay::collective_seconds(const step& s) {
  double total = 0;
  for (int distance = s.stride; distance < ranks_; distance *= 2) {
    const auto carried =
        s.what == operation::all_gather ? s.bytes * distance / traced_ranks_ : s.bytes;
    total += round_seconds(s.stride, distance, std::max<std::int64_t>(carried, 1));
  }
  return total;
}

// All distances beyond a switch cost the same, so two switches stand for the machine.
double replay::round_seconds(int stride, int distance, std::int64_t bytes) {
  distance = std::min(distance, ranks_per_node * std::max(machine_.switches.nodes, 1));
  stride = std::min(stride, distance);
  const auto [known, is_new] = rounds_.try_emplace({stride, distance, bytes});
  if (!is_new) return known->second;
  const int ranks = std::max(2 * distance, ranks_per_node);
  pattern pairs;
  for (int rank = 0; rank < ranks; rank += stride) {
    pairs.push_back({rank, rank / distance % 2 == 0 ? rank + distance : rank - distance, bytes});
  }
  return known->second = stage_seconds(machine_, ranks, pairs);
}

replays::replays(int ranks, const json& settings) {
  for (const auto& [name, setting] : settings.items()) named_.try_emplace(name, ranks, setting);
}

json replays::figures_of(std::span<const step> steps) {
  std::int64_t collectives = 0;
  std::int64_t of_all_ranks = 0;
  std::int64_t messages = 0;
  std::int64_t internode_messages = 0;
  for (const step& s : steps) {
    if (s.what != operation::exchange) {
      ++collectives;
      of_all_ranks += s.stride == 1 ? 1 : 0;
      continue;
    }
    messages += std::ssize(*s.messages);
    internode_messages += std::ranges::count_if(*s.messages, [](const sent_message& m) {
      return m.from / ranks_per_node != m.to / ranks_per_node;
    });
  }
  json figures{{"collectives", collectives},
               {"collectives_of_all_ranks", of_all_ranks},
               {"exchanges", std::ssize(steps) - collectives},
               {"messages", messages},
               {"internode_messages", internode_messages}};
  for (auto& [name, priced] : named_) {
    double exchanging = 0;
    double in_collectives = 0;
    for (const step& s : steps) {
      (s.what == operation::exchange ? exchanging : in_collectives) += priced.seconds(s);
    }
    figures["seconds"][name] = {{"exchanges", exchanging}, {"collectives", in_collectives}};
  }
  return figures;
}

}  // namespace bench
