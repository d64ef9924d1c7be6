#pragma once

// A made-up fabric of two or three tiers: each key takes a hashed route, and the flows of a window
// share its links max-min fairly. It knows nothing of how blame sees a fabric.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <vector>

#include "base/random.hpp"
#include "model/paths.hpp"

namespace fabricmark {

/// How destinations are dealt to a switch's ports: by a hash that all switches of a tier share, by
/// one of its own, or in turn, as in a fat tree.
enum class Dealing { hashed, hashed_by_switch, in_turn };

struct FabricShape {
  int hosts{};
  int rails = 1;
  /// With 0, all NICs are on one switch.
  int hosts_per_leaf = 0;
  /// In each pod.
  int spines = 2;
  int parallel_links = 1;
  /// With 0 there is one pod, and no third tier.
  int leaves_per_pod = 0;
  int cores_per_spine = 0;
  /// Of a NIC's.
  double trunk_speed = 1;
  /// Each packet takes any route, whatever its key.
  bool sprays = false;
  bool answers_traces = true;
  /// Otherwise a switch answers from the port that the probe came in by.
  bool answers_from_loopback = false;
  /// Otherwise each rail has leaves of its own.
  bool rails_share_leaves = false;
  /// As on InfiniBand, there are no keys, and a switch has one way to each NIC.
  bool routes_by_destination = false;
  /// Otherwise neighbours in rank are on different leaves.
  bool hosts_in_leaf_order = true;
  Dealing tables = Dealing::hashed;
};

class SimulatedFabric {
 public:
  /// One direction of a cable. A NIC's end has no switch.
  struct Wire {
    int from = -1;
    int to = -1;
    std::string port{};
    std::string to_port{};
    double speed = 1;
    /// 1 is a cut.
    double loss = 0;
  };
  using Wires = std::vector<int>;

  explicit SimulatedFabric(const FabricShape& its) : shape(its) {
    const int per_leaf = shape.hosts_per_leaf > 0 ? shape.hosts_per_leaf : shape.hosts;
    const int per_rail = (shape.hosts + per_leaf - 1) / per_leaf;
    const int sets = shape.rails_share_leaves ? 1 : shape.rails;
    leaves_ = shape.hosts_per_leaf > 0 ? per_rail * sets : 1;
    for (int leaf = 0; leaf < leaves_; ++leaf) names.push_back(fmt::format("leaf{}", leaf + 1));
    std::vector<int> on_leaf(leaves_);
    for (Rank rank = 0; rank < shape.hosts * shape.rails; ++rank) {
      const int host = rank / shape.rails;
      const int place = shape.hosts_in_leaf_order ? host / per_leaf : host % per_rail;
      const int leaf = leaves_ == 1 ? 0 : rank % sets * per_rail + place;
      places_.push_back(on_leaf[leaf]++);
      wires.insert(wires.end(), {{.to = leaf}, {.from = leaf}});
    }
    first_trunk = static_cast<int>(wires.size());
    if (leaves_ > 1) lay_trunks();
  }

  int leaf_of(Rank rank) const { return wires[wire_from(rank)].to; }
  static int wire_from(Rank rank) { return 2 * rank; }
  static int wire_to(Rank rank) { return 2 * rank + 1; }
  /// The first cable's, unless `number` says otherwise.
  Wire& trunk(const std::string& from, const std::string& to, int number = 0) {
    return wires[between_.at({switch_named(from), switch_named(to)}).at(number)];
  }
  int switch_named(const std::string& name) const {
    return static_cast<int>(std::ranges::find(names, name) - names.begin());
  }

  Wires trunks_from(int at) const { return at < std::ssize(leaving_) ? leaving_[at] : Wires(); }

  /// The address of a wire's receiving port.
  std::string address_of(int wire) const {
    const int number =
        wire < first_trunk || shape.answers_from_loopback ? wires[wire].to : leaves_ + wire;
    return fmt::format("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255);
  }

  std::vector<CableRecord> cables() const {
    std::vector<CableRecord> rows;
    for (int wire = first_trunk; wire < std::ssize(wires); ++wire) {
      const Wire& its = wires[wire];
      rows.push_back({names[its.from], its.port, address_of(wire ^ 1), names[its.to], its.to_port,
                      address_of(wire)});
    }
    return rows;
  }

  static int lid_of(Rank rank) { return 100 + rank; }

  /// The wire by which a switch sends what is for that NIC, where it routes by destination.
  int wire_for(int at, Rank to) const {
    if (at == leaf_of(to)) return wire_to(to);
    const Wires& choices = next_hops(at, leaf_of(to));
    const auto count = static_cast<std::uint32_t>(choices.size());
    const int tier = at < leaves_ ? 0 : 1;
    if (shape.tables == Dealing::hashed_by_switch)
      return choices[reduce_to(seed_of({at, to, sweeps}), count)];
    if (shape.tables == Dealing::hashed)
      return choices[reduce_to(seed_of({tier, to + sweeps}), count)];
    const int leaf = leaf_of(to);
    const int place = places_[to] + sweeps;
    return choices[(tier == 0 ? place : place / (shape.spines * shape.parallel_links) + leaf) %
                   count];
  }

  /// Says whether a flow between two hosts can take the wire, where switches route by destination.
  bool is_on_a_route(int wire) const {
    for (Rank to = 0; wire_to(to) < first_trunk; ++to) {
      if (wire_for(wires[wire].from, to) != wire) continue;
      for (Rank from = 0; wire_to(from) < first_trunk; ++from) {
        if (from / shape.rails != to / shape.rails &&
            std::ranges::count(route({from, to}), wire) > 0)
          return true;
      }
    }
    return false;
  }

  /// What a subnet manager would say. The ports are numbered by the order of their wires.
  FabricMap subnet(Routing routing) const {
    FabricMap map;
    for (const auto& name : names)
      map.switches.push_back({.name = name, .subnet = 0, .routing = routing});
    std::vector<int> ports(wires.size());
    std::vector<int> used(names.size());
    for (int wire = 0; wire < std::ssize(wires); ++wire) {
      if (wires[wire].from >= 0) ports[wire] = ++used[wires[wire].from];
    }
    for (Rank rank = 0; wire_to(rank) < first_trunk; ++rank) {
      map.nics.push_back({.switch_name = names[leaf_of(rank)],
                          .switch_port = std::to_string(ports[wire_to(rank)]),
                          .lid = lid_of(rank)});
    }
    for (int wire = first_trunk; wire < std::ssize(wires); ++wire) {
      map.cables.push_back({names[wires[wire].from], std::to_string(ports[wire]), "",
                            names[wires[wire].to], std::to_string(ports[wire ^ 1]), ""});
      map.cables.back().gbps = 400 * shape.trunk_speed;
    }
    for (int at = 0; at < std::ssize(names); ++at) {
      std::map<int, Strings> lids;
      for (Rank to = 0; wire_to(to) < first_trunk; ++to)
        lids[ports[wire_for(at, to)]].push_back(std::to_string(lid_of(to)));
      for (const auto& [port, its] : lids)
        map.forwarding.push_back({names[at], port, join(its, ",")});
    }
    return map;
  }

  /// `salt` tells apart the packets of a sprayed flow.
  Wires route(const KeyedPath& path, std::int64_t salt = 0) const {
    Wires taken{wire_from(path.from)};
    const int target = leaf_of(path.to);
    for (int at = leaf_of(path.from); at != target; at = wires[taken.back()].to) {
      const Wires& choices = next_hops(at, target);
      const auto hash =
          seed_of({at, path.from, path.to, path.key.src_port, path.key.dst_port, salt});
      taken.push_back(shape.routes_by_destination && !shape.sprays
                          ? wire_for(at, path.to)
                          : choices[reduce_to(hash, static_cast<std::uint32_t>(choices.size()))]);
    }
    taken.push_back(wire_to(path.to));
    return taken;
  }

  /// A cut ends a trace, and also swallows the answers that come back across it. Hops can be
  /// counted only if some key gets through.
  TraceRecord trace(const KeyedPath& path) {
    TraceRecord record{.src = path.from,
                       .dst = path.to,
                       .src_port = path.key.src_port,
                       .dst_port = path.key.dst_port,
                       .complete = leaf_of(path.from) == leaf_of(path.to)};
    if (record.complete) return record;
    for (int port = 0; port < 34 && !record.complete; ++port)
      record.complete = loss_on(route({path.from, path.to, {port, 0}})) < 1;
    Strings hops;
    const int home = leaf_of(path.from);
    for (std::size_t hop = 0; hop + 1 < route(path).size(); ++hop) {
      const Wires way = route(path, shape.sprays ? ++probes_ : 0);
      Wires crossed(way.begin(), way.begin() + static_cast<std::ptrdiff_t>(hop) + 1);
      for (int at = wires[way[hop]].to; at != home; at = wires[crossed.back()].to) {
        const Wires& choices = next_hops(at, home);
        crossed.push_back(choices[seed_of({at, path.from}) % choices.size()]);
      }
      crossed.push_back(wire_to(path.from));
      hops.push_back(shape.answers_traces && loss_on(crossed) < 1 ? address_of(way[hop]) : "*");
    }
    while (!record.complete && !hops.empty() && hops.back() == "*") hops.pop_back();
    record.hops = join(hops, " ");
    return record;
  }

  double loss_on(const Wires& route) const {
    double passes = 1;
    for (const int wire : route) passes *= 1 - wires[wire].loss;
    return 1 - passes;
  }

  /// Each route's rate as a share of a NIC's, by progressive filling.
  std::vector<double> share_out(const std::vector<Wires>& routes) const {
    std::vector<std::vector<int>> users(wires.size());
    for (int flow = 0; flow < std::ssize(routes); ++flow) {
      for (const int wire : routes[flow]) users[wire].push_back(flow);
    }
    std::vector<double> left;
    std::vector<double> open;
    using Entry = std::pair<double, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> tightest;
    for (int wire = 0; wire < std::ssize(wires); ++wire) {
      left.push_back(wires[wire].speed);
      open.push_back(static_cast<double>(users[wire].size()));
      if (open[wire] > 0) tightest.emplace(left[wire] / open[wire], wire);
    }
    std::vector<double> rates(routes.size(), -1);
    while (!tightest.empty()) {
      const auto [promised, wire] = tightest.top();
      tightest.pop();
      if (open[wire] == 0) continue;
      const double fair = left[wire] / open[wire];
      if (fair > promised) {
        tightest.emplace(fair, wire);
        continue;
      }
      for (const int flow : users[wire]) {
        if (rates[flow] >= 0) continue;
        rates[flow] = fair;
        for (const int other : routes[flow]) {
          left[other] -= fair;
          --open[other];
        }
      }
    }
    return rates;
  }

  FabricShape shape;
  /// Of the switches: leaves, then spines, then cores.
  Strings names;
  /// Two for each NIC, and from `first_trunk` on, two for each cable between switches.
  std::vector<Wire> wires;
  int first_trunk = 0;
  /// How often the subnet manager has dealt the destinations anew.
  int sweeps = 0;

 private:
  void lay(int lower, int upper) {
    for (int number = 1; number <= shape.parallel_links; ++number) {
      const auto suffix = number > 1 ? fmt::format(".{}", number) : "";
      for (const auto& [from, to] : {std::pair(lower, upper), {upper, lower}}) {
        between_[{from, to}].push_back(static_cast<int>(wires.size()));
        wires.push_back({from, to, "to-" + names[to] + suffix, "to-" + names[from] + suffix,
                         shape.trunk_speed});
      }
    }
  }

  /// Spine S of every pod is cabled to the cores of plane S.
  void lay_trunks() {
    const int per_pod = shape.leaves_per_pod > 0 ? shape.leaves_per_pod : leaves_;
    const int spines = (leaves_ + per_pod - 1) / per_pod * shape.spines;
    for (int spine = 0; spine < spines; ++spine) names.push_back(fmt::format("spine{}", spine + 1));
    for (int core = 0; core < shape.spines * shape.cores_per_spine; ++core)
      names.push_back(fmt::format("core{}", core + 1));
    for (int leaf = 0; leaf < leaves_; ++leaf) {
      for (int plane = 0; plane < shape.spines; ++plane)
        lay(leaf, leaves_ + leaf / per_pod * shape.spines + plane);
    }
    for (int spine = 0; spine < spines; ++spine) {
      for (int core = 0; core < shape.cores_per_spine; ++core)
        lay(leaves_ + spine,
            leaves_ + spines + spine % shape.spines * shape.cores_per_spine + core);
    }
    leaving_.resize(names.size());
    for (int wire = first_trunk; wire < std::ssize(wires); ++wire)
      leaving_[wires[wire].from].push_back(wire);
  }

  /// The wires from a switch that begin a shortest way to a leaf.
  const Wires& next_hops(int at, int leaf) const {
    auto& table = next_hops_[leaf];
    if (!table.empty()) return table[at];
    table.resize(names.size());
    std::vector<int> distances(names.size(), -1);
    std::vector<int> queue{leaf};
    distances[leaf] = 0;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const int wire : leaving_[queue[next]]) {
        const int other = wires[wire].to;
        if (distances[other] < 0) {
          distances[other] = distances[queue[next]] + 1;
          queue.push_back(other);
        }
        if (distances[other] == distances[queue[next]] + 1) table[other].push_back(wire ^ 1);
      }
    }
    return table[at];
  }

  int leaves_ = 0;
  /// Each NIC's place on its leaf.
  std::vector<int> places_;
  std::map<std::pair<int, int>, Wires> between_;
  std::vector<Wires> leaving_;
  mutable std::map<int, std::vector<Wires>> next_hops_;
  std::int64_t probes_ = 0;
};

}  // namespace fabricmark
