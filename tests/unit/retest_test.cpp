// What a retest is held to, and which hosts it takes.

#include "output/check_text.hpp"
#include "preflight/preflight.hpp"
#include "preflight/usual_set_up.hpp"
#include "retest/partner_choice.hpp"
#include "tests/unit/verdict_support.hpp"
#include "verdict/earlier_rates.hpp"

namespace fabricmark::retest_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// TCP has no default floors, so only other hosts can be the reference.
constexpr const char* tcp_pairs =
    R"({"pattern": "pairs", "schedule": "quick", "transport": "tcp"})";
constexpr const char* all_to_all = R"({"pattern": "all_to_all", "transport": "tcp"})";
constexpr FabricShape large{.hosts = 32, .hosts_per_leaf = 4};

/// The first `faulty` hosts of `small` were faulty in a healthy run on a large cluster.
void make_a_retest(SimulatedCluster& small, const char* scenario, int faulty,
                   const FabricShape& shape = large) {
  SimulatedCluster first(shape, Topo::cables, scenario);
  first.run();
  const auto locator =
      CaseJudge(first.header, case_wording()).locate_faults(*first.tally, first.asked);
  RetestBasis& basis = small.header.retest;
  basis.runs = {{"run.h5", "", true}};
  if (const auto rate = healthy_rate_in(*first.tally, locator->evidence())) basis.rates = {*rate};
  for (const Endpoint& each : small.header.endpoints)
    basis.hosts.push_back({each.host, each.rank < faulty ? HostStanding::bad : HostStanding::good});
}

SimulatedCluster::World with_slow_hosts(int count, double speed) {
  return [=](const Situation& flow) {
    return std::min(flow.from, flow.to) < count ? Fate{speed} : healthy;
  };
}

TEST(Retest, HostsThatAreEquallySlowClearEachOtherOnlyInARunOfTheirOwn) {
  SimulatedCluster alone(4, 1, tcp_pairs);
  EXPECT_EQ(alone.classifier(alone.run(with_slow_hosts(4, 0.8))), "gggg");
  SimulatedCluster retest(4, 1, tcp_pairs);
  make_a_retest(retest, tcp_pairs, 2);
  EXPECT_EQ(retest.classifier(retest.run(with_slow_hosts(4, 0.8))), "uuuu");
}

TEST(Retest, AFaultyMajorityIsNotClearedAndItsPartnersAreNotAccused) {
  for (const int partners : {1, 2, 3}) {
    SimulatedCluster retest(5 + partners, 1, tcp_pairs);
    make_a_retest(retest, tcp_pairs, 5);
    const std::string states = retest.classifier(retest.run(with_slow_hosts(5, 0.5)));
    EXPECT_EQ(states.substr(0, 5).find('g'), std::string::npos) << states;
    EXPECT_EQ(states.find('b', 5), std::string::npos) << states;
  }
}

TEST(Retest, AHalfRepairStaysFaultyAndAWholeOneIsCleared) {
  SimulatedCluster retest(6, 1, tcp_pairs);
  make_a_retest(retest, tcp_pairs, 2);
  EXPECT_EQ(retest.classifier(retest.run(with_slow_hosts(1, 0.8))), "bggggg");
}

TEST(Retest, TwoHostsAreClearedByTheFirstRunsRate) {
  SimulatedCluster retest(2, 1, tcp_pairs);
  make_a_retest(retest, tcp_pairs, 2);
  const Judgement judgement = retest.run();
  EXPECT_EQ(retest.classifier(judgement), "gg");
  EXPECT_EQ(judgement.clearances.at(0).reference, Reference::earlier);
}

TEST(Retest, TrunksThatAreAllSlowerThanInTheFirstRunAreNotCleared) {
  const auto cleared_links = [](double first_speed) {
    SimulatedCluster retest({.hosts = 6, .hosts_per_leaf = 2, .trunk_speed = 0.5}, Topo::cables,
                            tcp_pairs);
    make_a_retest(retest, tcp_pairs, 0,
                  {.hosts = 32, .hosts_per_leaf = 4, .trunk_speed = first_speed});
    return std::ranges::count(retest.run().links, HostStanding::good, &LinkVerdict::standing);
  };
  EXPECT_EQ(cleared_links(0.5), 12);
  EXPECT_EQ(cleared_links(1), 0);
}

TEST(Retest, ACaseThatDependsOnTheNumberOfHostsNeedsAClearedMajority) {
  const auto states = [](int faulty) {
    SimulatedCluster retest(4, 1, all_to_all);
    make_a_retest(retest, all_to_all, faulty);
    EXPECT_THAT(retest.header.retest.rates, IsEmpty());
    return retest.classifier(retest.run());
  };
  EXPECT_EQ(states(2), "gggg");
  EXPECT_EQ(states(3), "uuuu");
}

TEST(Retest, TheFirstRunsMajoritySaysWhatAHostShouldBeLike) {
  const Scenario scenario = load_scenario({"s.json", R"({"preflight": true})", {}}, Transport::rc);
  const auto cluster = [](int hosts) {
    RunHeader header = SimulatedCluster(hosts, 2, "{}").header;
    for (Endpoint& each : header.endpoints) {
      each.gid = "::ffff:192.0.2.1";
      each.pkey = 0xffff;
      each.pcie_gbps = 504;
      header.environment.push_back({each.host, each.device, "pcie_link", "32 GT/s x16"});
      header.environment.push_back({each.host, each.device, "pfc", "3", true});
      if (each.rail == 0) header.environment.push_back({each.host, "", "gpus_on_bus", "2"});
    }
    return header;
  };
  RunHeader first = cluster(8);
  expect_links(first.endpoints, {});
  // Three of four hosts have the damage.
  const auto failures = [&](const std::function<void(RunHeader&)>& damage) {
    RunHeader header = cluster(4);
    damage(header);
    header.retest.set_up = usual_set_up(first, scenario.run);
    expect_links(header.endpoints, {}, header.retest.set_up.nics);
    std::vector<Finding> findings;
    run_checks(scenario, header, findings, check_wording());
    std::set<std::string> failed;
    for (const CheckRecord& each : header.checks) {
      if (each.outcome == Verdict::fail) failed.insert(each.host + " " + each.check);
    }
    return Strings(failed.begin(), failed.end());
  };
  const auto in_nics = [&](const std::function<void(Endpoint&)>& damage) {
    return failures(
        [&](RunHeader& header) { std::for_each_n(header.endpoints.begin(), 6, damage); });
  };
  const auto in_facts = [&](const char* name, const char* value) {
    return failures([&](RunHeader& header) {
      for (EnvironmentRecord& each : header.environment) {
        if (each.name == name && each.host != "gpu003") each.value = value;
      }
    });
  };
  const auto of_three = [](const std::string& check) {
    return Strings{"gpu000 " + check, "gpu001 " + check, "gpu002 " + check};
  };
  EXPECT_THAT(in_nics([](Endpoint&) {}), IsEmpty());
  EXPECT_EQ(in_nics([](Endpoint& nic) { nic.link_gbps = 200; }), of_three("link_rate"));
  EXPECT_EQ(in_nics([](Endpoint& nic) { nic.pcie_gbps = 252; }), of_three("pcie"));
  EXPECT_EQ(in_nics([](Endpoint& nic) { nic.mtu = 1024; }), of_three("mtu"));
  EXPECT_EQ(in_nics([](Endpoint& nic) { nic.pkey = 0x8001; }), of_three("pkey"));
  EXPECT_EQ(in_nics([](Endpoint& nic) { nic.device = "mlx5_0"; }), of_three("nics"));
  EXPECT_EQ(in_facts("pfc", "5"), of_three("qos"));
  EXPECT_EQ(in_facts("gpus_on_bus", "1"), of_three("gpus"));
}

/// A first run that cleared every host which is not named later.
struct Choice {
  Choice(const FabricShape& shape, Topo topology) : cluster(shape, topology, quick_pairs) {
    for (const Endpoint& each : cluster.header.endpoints) {
      if (request.cleared.insert(each.host).second) request.order.push_back(each.host);
    }
  }

  PartnerChoice choose() {
    for (const auto& host : request.hosts) request.cleared.erase(host);
    return choose_partners(Fabric(cluster.header.endpoints, cluster.header.fabric, {},
                                  {.are_followed = true, .are_confirmed = true}),
                           request);
  }

  void open(const SimulatedFabric::Wire& wire) {
    request.places.push_back({{.part = PartKind::link,
                               .switch_name = cluster.fabric.names[wire.from],
                               .port = wire.port,
                               .peer_switch = cluster.fabric.names[wire.to],
                               .peer_port = wire.to_port},
                              true});
  }

  /// Asks the simulated switches whether a flow on one rail of these hosts crosses the wire.
  bool can_cross(const Strings& hosts, const SimulatedFabric::Wire& wire) const {
    std::vector<const Endpoint*> nics;
    for (const Endpoint& each : cluster.header.endpoints) {
      if (std::ranges::count(hosts, each.host) > 0) nics.push_back(&each);
    }
    const auto is_the_wire = [&](int crossed) { return &cluster.fabric.wires[crossed] == &wire; };
    for (const Endpoint* from : nics) {
      for (const Endpoint* to : nics) {
        for (int port = 1; port <= 64 && from != to && from->rail == to->rail; ++port) {
          const KeyedPath path{from->rank, to->rank, {roce_port_base + port, roce_port}};
          if (std::ranges::any_of(cluster.fabric.route(path), is_the_wire)) return true;
        }
      }
    }
    return false;
  }

  SimulatedCluster cluster;
  PartnerRequest request;
};

TEST(Partners, TwoFaultsAmong512HostsTakeTwoOnEachOfTheirSwitches) {
  Choice choice({.hosts = 512, .rails = 8, .hosts_per_leaf = 32}, Topo::cables);
  choice.request.hosts = {"gpu033", "gpu400"};
  EXPECT_THAT(choice.choose().partners, ElementsAre("gpu032", "gpu034", "gpu384", "gpu385"));
}

TEST(Partners, OneFaultAlsoTakesTwoOnAnotherSwitchAndOnlyHostsThatCanBeHad) {
  Choice choice(large, Topo::cables);
  choice.request.hosts = {"gpu005"};
  for (const char* busy : {"gpu000", "gpu004"}) choice.request.cleared.erase(busy);
  EXPECT_THAT(choice.choose().partners, ElementsAre("gpu001", "gpu002", "gpu006", "gpu007"));
}

TEST(Partners, WithoutSwitchesTheyAreItsNeighboursAndTwoFarAway) {
  Choice choice(large, Topo::none);
  choice.request.hosts = {"gpu005"};
  EXPECT_THAT(choice.choose().partners, ElementsAre("gpu004", "gpu006", "gpu020", "gpu021"));
}

TEST(Partners, ThePlanTellsTheSwitchOfAHostThatWasDown) {
  Choice choice(large, Topo::cables);
  choice.request.order.emplace_back("down");
  choice.request.hosts = {"down"};
  choice.request.nics = {{"down", "mlx5_0", "leaf4"}};
  EXPECT_THAT(choice.choose().partners, testing::IsSupersetOf({"gpu012", "gpu013"}));
}

TEST(Partners, TheyAreAsManyAsTheRetestedHosts) {
  Choice choice({.hosts = 32, .hosts_per_leaf = 16}, Topo::cables);
  choice.request.hosts.assign(choice.request.order.begin(), choice.request.order.begin() + 10);
  EXPECT_EQ(choice.choose().partners.size(), 10U);
}

TEST(Partners, AFewOfThemCrossAnyLinkOfThreeTiers) {
  const FabricShape shape{.hosts = 64,
                          .rails = 2,
                          .hosts_per_leaf = 4,
                          .leaves_per_pod = 4,
                          .cores_per_spine = 2,
                          .tables = Dealing::in_turn};
  for (const Topo topology : {Topo::cables, Topo::subnet}) {
    Choice choice(shape, topology);
    const SimulatedFabric& fabric = choice.cluster.fabric;
    for (int number = fabric.first_trunk; number < std::ssize(fabric.wires); number += 3) {
      const SimulatedFabric::Wire& wire = fabric.wires[number];
      choice.request.places.clear();
      choice.open(wire);
      const Strings partners = choice.choose().partners;
      const auto name = fabric.names[wire.from] + " -> " + fabric.names[wire.to];
      if (choice.can_cross(partners, wire)) {
        EXPECT_LE(partners.size(), 12U) << name;
      } else {
        EXPECT_FALSE(choice.can_cross(choice.request.order, wire)) << name;
      }
    }
  }
}

TEST(Partners, ALinkWithoutHostsOnOneSideIsOutOfReach) {
  Choice choice(large, Topo::cables);
  choice.open(choice.cluster.fabric.trunk("leaf1", "spine1"));
  for (const char* busy : {"gpu000", "gpu001", "gpu002", "gpu003"})
    choice.request.cleared.erase(busy);
  EXPECT_THAT(choice.choose().out_of_reach, Contains(HasSubstr("leaf1")));
}

}  // namespace
}  // namespace fabricmark::retest_test
