// Alias resolution: which of the addresses in traces belong to one switch.

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "fabric/graph.hpp"

namespace fabricmark {
namespace {

/// A trace as nodes. Each NIC's switch is the node of its rank, and each address has a further one.
struct NodeTrace {
  static constexpr int silent = -1;

  Rank src{};
  Rank dst{};
  bool complete{};
  std::vector<int> hops{};
};

/// A union-find over those nodes, which never joins switches that the topology tells apart.
class Aliases {
 public:
  Aliases(const std::vector<Endpoint>& endpoints, const std::vector<TraceRecord>& traces,
          const std::vector<CableRecord>& cables) {
    for (const Endpoint& each : endpoints) given_.push_back(each.switch_name);
    addresses_.resize(endpoints.size());
    for (const TraceRecord& trace : traces) add(trace);
    given_.resize(addresses_.size());
    parents_.resize(addresses_.size());
    std::iota(parents_.begin(), parents_.end(), 0);

    std::map<std::string, Rank> first_on;
    for (const Endpoint& each : endpoints) {
      if (!each.switch_name.empty())
        join(first_on.emplace(each.switch_name, each.rank).first->second, each.rank);
    }
    for (const CableRecord& cable : cables) {
      const auto node = nodes_.find(cable.to_address);
      if (!cable.traced || node == nodes_.end()) continue;
      join(first_on.emplace(cable.to, node->second).first->second, node->second);
      earlier_names_[node->second] = cable.to;
    }
    join_leaves();
    while (join_predecessors()) continue;
  }

  SwitchGraph graph(Rank ranks) {
    SwitchGraph made;
    std::unordered_map<int, int> numbers;
    const auto number_of = [&](int node) {
      const auto [entry, is_new] =
          numbers.try_emplace(root(node), static_cast<int>(made.names.size()));
      if (is_new) made.names.push_back(given_[entry->first]);
      return entry->second;
    };
    const auto name = [&](int number, int node) {
      if (made.names[number].empty()) made.names[number] = addresses_[node];
    };
    for (Rank rank = 0; rank < ranks; ++rank) made.leaves.push_back(number_of(rank));
    for (const auto& [node, earlier] : earlier_names_) {
      if (const int number = number_of(node); made.names[number].empty())
        made.names[number] = earlier;
    }
    for (const auto& [rank, gateway] : gateways_) name(made.leaves[rank], gateway);

    std::vector<std::set<int>> reached_from(addresses_.size());
    for (const NodeTrace& trace : traces_) {
      for (std::size_t hop = 1; hop < trace.hops.size(); ++hop) {
        const int node = trace.hops[hop];
        if (node == NodeTrace::silent) continue;
        const int to = number_of(node);
        name(to, node);
        if (reached_from[node].empty()) made.owners.try_emplace(addresses_[node], to);
        if (before(trace, hop) == NodeTrace::silent) continue;
        const int from = number_of(before(trace, hop));
        if (from != to && reached_from[node].insert(from).second)
          made.links.push_back({.from = from, .to = to, .to_address = addresses_[node]});
      }
    }
    return made;
  }

 private:
  void add(const TraceRecord& record) {
    NodeTrace& trace = traces_.emplace_back(NodeTrace{record.src, record.dst, record.complete});
    for (const auto& hop : hops_of(record)) {
      if (hop == silent_hop) {
        trace.hops.push_back(NodeTrace::silent);
        continue;
      }
      const auto [entry, is_new] = nodes_.try_emplace(hop, static_cast<int>(addresses_.size()));
      if (is_new) addresses_.push_back(hop);
      trace.hops.push_back(entry->second);
    }
    if (!trace.hops.empty() && trace.hops[0] != NodeTrace::silent)
      gateways_.emplace(trace.src, trace.hops[0]);
  }

  /// The first hop is the sender's own switch, whatever it calls itself.
  static int before(const NodeTrace& trace, std::size_t hop) {
    return hop == 1 ? trace.src : trace.hops[hop - 1];
  }

  int root(int node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  bool join(int one, int other) {
    one = root(one);
    other = root(other);
    if (one == other) return false;
    if (given_[one].empty()) std::swap(one, other);
    if (!given_[other].empty() && given_[other] != given_[one]) return false;
    parents_[other] = one;
    return true;
  }

  /// The last hop is the destination's switch. NICs with one gateway share a switch too, unless
  /// several switches have that address.
  void join_leaves() {
    std::set<int> anycast;
    for (const NodeTrace& trace : traces_) {
      if (trace.complete && trace.hops.size() == 1) join(trace.src, trace.dst);
      if (trace.hops.size() < 2) continue;
      if (trace.complete && trace.hops.back() != NodeTrace::silent)
        join(trace.dst, trace.hops.back());
      if (const auto far = gateways_.find(trace.dst);
          far != gateways_.end() && far->second == trace.hops[0])
        anycast.insert(far->second);
    }
    for (const auto& [rank, gateway] : gateways_) {
      if (!anycast.contains(gateway)) join(rank, gateway);
    }
  }

  /// A switch that answers from its loopback address shows the same one to several leaves.
  bool leaves_share_a_second_hop() {
    std::unordered_map<int, int> leaf_before;
    return std::ranges::any_of(traces_, [&](const NodeTrace& trace) {
      return trace.hops.size() > 2 && trace.hops[1] != NodeTrace::silent &&
             leaf_before.try_emplace(trace.hops[1], root(trace.src)).first->second !=
                 root(trace.src);
    });
  }

  /// A switch that shows one sender several addresses answers from the port that the probe came in
  /// by, and so do all if none shows a loopback address. All the hops just before one such port are
  /// the switch at the other end of its cable.
  bool join_predecessors() {
    std::vector<std::map<int, int>> seen_as(given_.size());
    std::vector<bool> answers_by_port(parents_.size(), !leaves_share_a_second_hop());
    for (const NodeTrace& trace : traces_) {
      for (std::size_t hop = 1; hop < trace.hops.size(); ++hop) {
        const int node = trace.hops[hop];
        if (node != NodeTrace::silent && !answers_by_port[root(node)] &&
            seen_as[trace.src].try_emplace(root(node), node).first->second != node)
          answers_by_port[root(node)] = true;
      }
    }
    std::vector<std::pair<int, int>> same;
    std::unordered_map<int, int> predecessors;
    for (const NodeTrace& trace : traces_) {
      for (std::size_t hop = 2; hop < trace.hops.size(); ++hop) {
        const int node = trace.hops[hop];
        const int previous = trace.hops[hop - 1];
        if (node != NodeTrace::silent && previous != NodeTrace::silent &&
            answers_by_port[root(node)])
          same.emplace_back(predecessors.try_emplace(node, previous).first->second, previous);
      }
    }
    return std::ranges::count_if(same, [&](auto pair) { return join(pair.first, pair.second); }) >
           0;
  }

  std::vector<NodeTrace> traces_;
  std::unordered_map<std::string, int> nodes_;
  std::map<Rank, int> gateways_;
  /// What discovery's traces called the switch of a node.
  std::map<int, std::string> earlier_names_;
  // These three are indexed by node.
  Strings addresses_;
  Strings given_;
  std::vector<int> parents_;
};

}  // namespace

Strings hops_of(const TraceRecord& trace) {
  return trace.hops.empty() ? Strings() : split(trace.hops, ' ');
}

SwitchGraph traced_graph(const std::vector<Endpoint>& endpoints,
                         const std::vector<TraceRecord>& traces,
                         const std::vector<CableRecord>& cables) {
  return Aliases(endpoints, traces, cables).graph(static_cast<Rank>(endpoints.size()));
}

}  // namespace fabricmark
