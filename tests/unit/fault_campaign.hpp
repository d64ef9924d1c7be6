#pragma once

// Random faults on a simulated cluster, against what blame accuses.

#include <set>

#include "tests/unit/simulated_cluster.hpp"

namespace fabricmark {

struct CampaignScore {
  int right = 0;
  Strings wrongly_accused;
  Strings missed;
  /// Those of the wrongly accused that are links with no fault at all, and the links with
  /// one that were cleared.
  Strings healthy_links_accused;
  Strings broken_links_cleared;
  Strings healthy_hosts_drained;
  /// Those that no traffic can tell from their uplinks, which are not counted above.
  Strings lone_hosts_drained;
  Strings broken_hosts_cleared;
  /// Runs that had a fault and passed, or had none and did not.
  Strings wrong_verdicts;
  std::int64_t most_retest_windows = 0;
  Nanos longest_blame = 0;

  double precision() const {
    return right / static_cast<double>(right + std::ssize(wrongly_accused));
  }
  double recall() const { return right / static_cast<double>(right + std::ssize(missed)); }
};

/// Damages NICs, trunks and the switches above the leaves. No fault lies wholly inside another.
class FaultCampaign {
 public:
  FaultCampaign(const FabricShape& shape, Topo topology, int seed)
      : cluster(shape, topology, R"({"pattern": "pairs", "schedule": "quick"})"),
        seed_(seed),
        random_(seed_of({seed})) {
    cluster.noise = 0.01;
    cluster.random = Random(seed_of({seed, 1}));
  }

  void draw_faults(std::uint32_t most) {
    for (const auto count = random_.below(most + 1); truth_.size() < count;) draw_fault();
  }

  Strings faults() const { return {truth_.begin(), truth_.end()}; }

  Judgement run(CampaignScore& score) {
    Judgement judgement = cluster.run();
    const auto note = [&](Strings& list, const std::string& text) {
      list.push_back(fmt::format("seed {}: {}", seed_, text));
    };
    auto left = truth_;
    for (const Finding& finding : judgement.findings) {
      if (!finding.accuses()) continue;
      if (left.erase(name_of_finding(finding)) > 0) {
        ++score.right;
      } else {
        note(score.wrongly_accused, headline(finding) + ": " + finding.evidence);
        if (finding.part == PartKind::link &&
            is_healthy_link(finding.switch_name, finding.port).value_or(false))
          note(score.healthy_links_accused, headline(finding));
      }
    }
    for (const LinkVerdict& link : judgement.links) {
      if (link.standing == HostStanding::good &&
          !is_healthy_link(link.switch_name, link.port).value_or(true))
        note(score.broken_links_cleared, link.switch_name + " port " + link.port);
    }
    for (const auto& name : left) note(score.missed, name);
    const std::string classifier = cluster.classifier(judgement);
    for (int host = 0; host < std::ssize(classifier); ++host) {
      if (classifier[host] != (broken_hosts_.contains(host) ? 'g' : 'b')) continue;
      note(classifier[host] == 'g'             ? score.broken_hosts_cleared
           : is_alone_on_an_unknown_leaf(host) ? score.lone_hosts_drained
                                               : score.healthy_hosts_drained,
           std::to_string(host));
    }
    if ((judgement.verdict.verdict == Verdict::pass) != truth_.empty())
      note(score.wrong_verdicts, judgement.verdict.reason);
    score.most_retest_windows = std::max(score.most_retest_windows, cluster.retest_windows);
    score.longest_blame = std::max(score.longest_blame, cluster.blame_time);
    return judgement;
  }

  SimulatedCluster cluster;

 private:
  /// Gives nullopt if no link leaves a switch of that name by that port.
  std::optional<bool> is_healthy_link(const std::string& from, const std::string& port) const {
    const SimulatedFabric& fabric = cluster.fabric;
    const auto trunks = fabric.trunks_from(fabric.switch_named(from));
    for (const int wire : trunks) {
      const SimulatedFabric::Wire& its = fabric.wires[wire];
      if (its.port == port) return its.loss == 0 && its.speed == fabric.shape.trunk_speed;
    }
    return std::nullopt;
  }

  /// There are neither keys nor a topology, and no healthy host shares its leaf.
  bool is_alone_on_an_unknown_leaf(int host) const {
    const SimulatedFabric& fabric = cluster.fabric;
    const auto leaf_of = [&](int its) { return fabric.leaf_of(its * fabric.shape.rails); };
    for (int other = 0; other < fabric.shape.hosts; ++other) {
      if (other != host && leaf_of(other) == leaf_of(host) && !broken_hosts_.contains(other))
        return false;
    }
    return fabric.shape.routes_by_destination && cluster.header.endpoints[0].switch_name.empty();
  }

  /// Without the cabling, a link goes by the address of its far port, and a switch by any of its
  /// own.
  std::string name_of_finding(const Finding& finding) const {
    if (finding.part == PartKind::nic) return headline(finding);
    const SimulatedFabric& fabric = cluster.fabric;
    Finding named = finding;
    for (int wire = fabric.first_trunk;
         wire < std::ssize(fabric.wires) && cluster.header.fabric.cables.empty(); ++wire) {
      if (finding.part == PartKind::link && fabric.address_of(wire) == finding.peer_port)
        return name_of_trunk(wire, finding.kind);
      if (fabric.address_of(wire) == finding.switch_name)
        named.switch_name = fabric.names[fabric.wires[wire].to];
    }
    return headline(named);
  }

  std::string name_of_trunk(int number, FindingKind kind) const {
    const auto& wire = cluster.fabric.wires[number];
    return headline({.kind = kind,
                     .part = PartKind::link,
                     .switch_name = cluster.fabric.names[wire.from],
                     .port = wire.port,
                     .peer_switch = cluster.fabric.names[wire.to],
                     .peer_port = wire.to_port});
  }

  void draw_fault() {
    SimulatedFabric& fabric = cluster.fabric;
    const auto pick = [&](auto count) {
      return static_cast<int>(random_.below(static_cast<std::uint32_t>(count)));
    };
    const FindingKind kind = std::array{FindingKind::slow, FindingKind::slow, FindingKind::lossy,
                                        FindingKind::unreachable}
                                 .at(pick(4));
    const double speed = 0.1 + 0.75 * random_.fraction();
    const double loss =
        kind == FindingKind::unreachable ? 1 : std::pow(10, -1.5 - 2.5 * random_.fraction());
    const auto damage = [&](int wire) {
      if (kind == FindingKind::slow) fabric.wires[wire].speed *= speed;
      if (kind != FindingKind::slow) fabric.wires[wire].loss = loss;
    };
    const int dice = pick(100);
    if (dice < 45) {
      const Rank rank = pick(cluster.header.endpoints.size());
      if (!broken_hosts_.insert(rank / fabric.shape.rails).second) return;
      const auto side =
          kind == FindingKind::unreachable ? Direction::both : static_cast<Direction>(pick(3));
      if (side != Direction::rx) damage(SimulatedFabric::wire_from(rank));
      if (side != Direction::tx) damage(SimulatedFabric::wire_to(rank));
      const Endpoint& nic = cluster.header.endpoints[rank];
      truth_.insert(
          headline({.kind = kind, .host = nic.host, .device = nic.device, .direction = side}));
      return;
    }
    const int wire = fabric.first_trunk + pick(std::ssize(fabric.wires) - fabric.first_trunk);
    const int from = fabric.wires[wire].from;
    const int to = fabric.wires[wire].to;
    if (!cluster.header.fabric.forwarding.empty() && !fabric.shape.sprays &&
        !fabric.is_on_a_route(wire))
      return;
    if (bad_switches_.contains(from) || bad_switches_.contains(to) ||
        !bad_cables_.insert(wire / 2).second)
      return;
    // Switches are numbered from the leaves up.
    const int upper = std::max(from, to);
    const bool whole_switch = dice >= 92 && !beside_a_fault_.contains(upper);
    beside_a_fault_.insert({from, to});
    if (!whole_switch) {
      damage(wire);
      truth_.insert(name_of_trunk(wire, kind));
      return;
    }
    bad_switches_.insert(upper);
    for (int each = fabric.first_trunk; each < std::ssize(fabric.wires); ++each) {
      if (fabric.wires[each].from != upper) continue;
      damage(each);
      beside_a_fault_.insert(fabric.wires[each].to);
    }
    truth_.insert(headline({.kind = kind,
                            .direction = Direction::both,
                            .part = PartKind::whole_switch,
                            .switch_name = fabric.names[upper]}));
  }

  int seed_;
  Random random_;
  std::set<std::string> truth_;
  std::set<int> broken_hosts_;
  std::set<int> bad_cables_;
  std::set<int> bad_switches_;
  std::set<int> beside_a_fault_;
};

}  // namespace fabricmark
