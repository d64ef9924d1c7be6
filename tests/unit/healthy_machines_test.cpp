// Clusters of real GPU servers, from their sysfs through the preflight and `pairs` to the verdict.

#include "host/bus_gpus.hpp"
#include "host/environment.hpp"
#include "host/gpu_pairing.hpp"
#include "output/check_text.hpp"
#include "preflight/preflight.hpp"
#include "tests/unit/described_machines.hpp"
#include "tests/unit/verdict_support.hpp"
#include "traffic/tuning.hpp"

namespace fabricmark::healthy_machines_test {
namespace {

constexpr const char* quick = R"("pattern": "pairs", "schedule": "quick")";

/// Its endpoints and facts, as the ranks find them.
RunHeader examine(const DescribedHost& host, const std::vector<Inventory>& peers = {}) {
  RunHeader header;
  auto endpoints = host.endpoints("", "eth0", peers);
  std::vector<ChosenNic> nics;
  nics.reserve(endpoints.size());
  for (const Endpoint& each : endpoints) nics.push_back(find_nic(host.nics, each.device, ""));
  const auto pairings = pair_gpus(host.sysfs(), nics, host.gpus);
  auto facts = host_environment(host.sysfs(), host.proc());
  std::ranges::move(count_gpus(host.sysfs(), gpus_on_bus(host.sysfs())), std::back_inserter(facts));
  for (std::size_t index = 0; index < nics.size(); ++index) {
    Endpoint& its = header.endpoints.emplace_back(endpoints[index]);
    if (!gpus_on_bus(host.sysfs()).empty()) {
      its.gpu = host.gpus[pairings[index].gpu];
      its.gpu_pairing = pairings[index].describe();
      if (pairings[index].nearness == Nearness::pcie_switch) its.gpu_path = GpuPath::pcie_switch;
      if (pairings[index].nearness == Nearness::data_direct) its.gpu_path = GpuPath::data_direct;
      facts.push_back({"", its.device, "gpudirect", "dmabuf", true});
    }
    describe_pcie_paths(host.sysfs(), host.proc(), its);
    std::ranges::move(nic_environment(host.sysfs(), host.proc(), nics[index]),
                      std::back_inserter(facts));
  }
  for (EnvironmentRecord& fact : facts) {
    // These come from this process and the kernel's DCB interface, and not from sysfs.
    if (fact.name == "locked_memory_limit") fact.value = "unlimited";
    if (fact.name == "pfc") fact.value = "0";
    header.environment.push_back(fact);
  }
  return header;
}

void add_host(RunHeader host, const std::string& name, RunHeader& cluster) {
  for (Endpoint& each : host.endpoints) {
    each.host = name;
    each.rank = static_cast<Rank>(cluster.endpoints.size());
    cluster.endpoints.push_back(each);
  }
  for (EnvironmentRecord& fact : host.environment) {
    fact.host = name;
    cluster.environment.push_back(fact);
  }
}

/// Writing a sysfs takes long, so each is made once.
const RunHeader& examine(const Machine& machine, Flaw flaw) {
  static std::map<std::pair<std::string, Flaw>, RunHeader> known;
  const auto [entry, is_new] = known.try_emplace({machine.name, flaw});
  if (!is_new) return entry->second;
  std::vector<Inventory> peers;
  if (flaw == Flaw::gpu_gone)
    peers.assign(3, DescribedHost(machine, Flaw::none).inventory("p", "eth0"));
  entry->second = examine(DescribedHost(machine, flaw), peers);
  return entry->second;
}

/// Hosts h0, h1 and so on, by default on one switch. The flaw is h1's.
class Cluster : public SimulatedCluster {
 public:
  Cluster(const Machine& machine, Flaw flaw, const std::string& keys = quick,
          FabricShape shape = {4})
      : SimulatedCluster(with_rails(shape, machine),
                         shape.hosts_per_leaf > 0 ? Topo::cables : Topo::none,
                         R"({"size": "1MiB", )" + keys + "}"),
        machine_(machine),
        scenario_(
            load_scenario({"s.json", R"({"preflight": true, )" + keys + "}", {}}, Transport::rc)) {
    const auto cabled = std::exchange(header.endpoints, {});
    for (int host = 0; host < shape.hosts; ++host)
      add_host(examine(machine, host == 1 ? flaw : Flaw::none), fmt::format("h{}", host), header);
    for (Endpoint& each : header.endpoints) each.switch_name = cabled.at(each.rank).switch_name;
    noise = 0.002;
  }

  Strings preflight() {
    expect_links(header.endpoints, {});
    std::vector<Finding> findings;
    run_checks(scenario_, header, findings, check_wording());
    Strings names;
    for (const Finding& each : findings)
      names.push_back(fmt::format("{} {}", name_of(each.severity), headline(each)));
    return names;
  }

  /// The first port of h1's second card has `share` of its healthy rate.
  Judgement measure(double share = 1) {
    // This case does not test the GPUs, so what they would need is left out of its standings.
    header.environment.clear();
    const Rank odd_one = rails() + machine_.ports_per_card;
    const double alone = std::min(machine_.healthy_gbps, machine_.uplink_gbps);
    return run([&](const Situation& flow) {
      const auto on_uplink_with = [&](Rank rank, Rank KeyedPath::*end) {
        std::set<Rank> nics;
        for (const KeyedPath& other : flow.flows) {
          if (uplink_of(other.*end) == uplink_of(rank)) nics.insert(other.*end);
        }
        return static_cast<double>(nics.size());
      };
      const double sharing = std::max(on_uplink_with(flow.from, &KeyedPath::from),
                                      on_uplink_with(flow.to, &KeyedPath::to));
      // One queue pair reaches 225 Gb/s on ConnectX-8, by NVIDIA's own guide.
      const auto qps = qps_per_flow(asked.workloads[0].settings, machine_.port_gbps,
                                    std::ssize(flow.flows), std::ssize(header.endpoints));
      return Fate{std::min({alone * (touches(flow, odd_one) ? share : 1),
                            machine_.uplink_gbps / sharing, 225.0 * static_cast<double>(qps)}) /
                  healthy_gbps};
    });
  }

  std::string second_card() const { return fmt::format("h1:nic{}", machine_.ports_per_card); }

 private:
  static FabricShape with_rails(FabricShape shape, const Machine& machine) {
    shape.rails = machine.cards * machine.ports_per_card;
    return shape;
  }
  int rails() const { return machine_.cards * machine_.ports_per_card; }
  int uplink_of(Rank rank) const {
    return rank / (machine_.ports_per_card * machine_.cards_per_uplink);
  }

  const Machine& machine_;
  Scenario scenario_;
};

const Machine& machine_named(std::string_view name) {
  return *std::ranges::find(described_machines, name, &Machine::name);
}

class EachMachine : public testing::TestWithParam<Machine> {};

TEST_P(EachMachine, PassesAtItsVendorsFigures) {
  Cluster cluster(GetParam(), Flaw::none);
  ASSERT_EQ(cluster.header.endpoints.size(), 4 * GetParam().cards * GetParam().ports_per_card);
  EXPECT_THAT(cluster.preflight(), IsEmpty());
  const Judgement judgement = cluster.measure();
  EXPECT_THAT(named(judgement), IsEmpty());
  EXPECT_EQ(judgement.verdict.verdict, Verdict::pass) << judgement.verdict.reason;
  EXPECT_EQ(cluster.classifier(judgement), "gggg");
  for (const ClearanceRecord& each : judgement.clearances)
    EXPECT_EQ(each.reference, Reference::ceiling);
}

TEST_P(EachMachine, NamesANicThatIsSlowThoughItsLinkIsWhole) {
  for (const double share : {0.5, 0.8}) {
    Cluster cluster(GetParam(), Flaw::none);
    const Judgement judgement = cluster.measure(share);
    EXPECT_THAT(named(judgement), ElementsAre(cluster.second_card() + " is slow")) << share;
    EXPECT_EQ(cluster.classifier(judgement), "gbgg") << share;
  }
}

TEST_P(EachMachine, NamesALinkAtHalfItsRate) {
  Cluster cluster(GetParam(), Flaw::half_link);
  EXPECT_THAT(cluster.preflight(), ElementsAre("fail " + cluster.second_card() + ": slow link"));
}

TEST_P(EachMachine, NamesTheHostWhoseGpuIsGoneAndNotItsNic) {
  Cluster cluster(GetParam(), Flaw::gpu_gone);
  EXPECT_THAT(cluster.preflight(), ElementsAre("fail h1: missing gpu"));
  EXPECT_THAT(named(cluster.measure()), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Described, EachMachine, testing::ValuesIn(described_machines),
                         [](const auto& each) { return each.param.name; });

TEST(SharedUplinks, OneThatTrainedDownIsNamedByTheNicsBelowIt) {
  EXPECT_THAT(Cluster(machine_named("DgxH100"), Flaw::half_uplink).preflight(),
              testing::Contains("fail h1:nic1: slow pcie"));
  Cluster alone(machine_named("DgxH100"), Flaw::half_uplink, R"("link_pcie": "gen5x16")", {2});
  EXPECT_THAT(alone.preflight(), testing::Contains("fail h1:nic1: slow pcie"));
  EXPECT_THAT(Cluster(machine_named("Gb300"), Flaw::none, R"("link_pcie": "gen5x16")").preflight(),
              IsEmpty());
}

TEST(SharedUplinks, LimitHostMemoryButNotTheGpusBesideTheNics) {
  const auto total_from_one_host = [](const char* name, Memory memory) {
    Cluster cluster(machine_named(name), Flaw::none, quick, {2});
    auto& endpoints = cluster.header.endpoints;
    expect_links(endpoints, {});
    WorkloadSettings settings = cluster.asked.workloads[0].settings;
    settings.buffers.memory = memory;
    Ceiling ceiling(endpoints, settings);
    const auto rails = static_cast<Rank>(endpoints.size() / 2);
    for (Rank rank = 0; rank < rails; ++rank) ceiling.add_flow(rank, rank + rails);
    return ceiling.records().back().expected_gbps.value();
  };
  const double gen4 = 16 * 16 * 128. / 130 * 256 / 280;
  EXPECT_NEAR(total_from_one_host("DgxA100", Memory::host), 4 * gen4, 0.1);
  EXPECT_NEAR(total_from_one_host("DgxA100", Memory::gpu), 8 * 200 * 0.993, 1);
  EXPECT_NEAR(total_from_one_host("Gb300", Memory::host), 4 * 2 * gen4, 0.1);
  EXPECT_NEAR(total_from_one_host("Gb300", Memory::gpu), 4 * 800 * 0.993, 2);
  EXPECT_NEAR(total_from_one_host("Gb200", Memory::gpu), 4 * 400 * 0.980, 2);
}

TEST(SharedUplinks, AreToldFromNicsInClustersOfAnySize) {
  for (const char* name : {"DgxA100", "AzureNdA100v4"}) {
    for (const int hosts : {2, 3, 6}) {
      Cluster cluster(machine_named(name), Flaw::none, quick, {hosts});
      EXPECT_EQ(cluster.classifier(cluster.measure()), std::string(hosts, 'g')) << name;
      EXPECT_LE(cluster.retest_windows, 1 + 8 * threshold::windows_per_rail) << name << hosts;
      Cluster flawed(machine_named(name), Flaw::none, quick, {hosts});
      EXPECT_EQ(flawed.classifier(flawed.measure(0.7)), std::string(hosts, 'g').replace(1, 1, "b"))
          << name;
    }
  }
}

TEST(SharedUplinks, HideNoSlowNicInAnyPattern) {
  for (const char* name : {"DgxA100", "AzureNdA100v4"}) {
    for (const char* keys :
         {R"("pattern": "ring", "blame": true)", R"("pattern": "all_to_all", "blame": true)"}) {
      for (const auto& [share, classifier] : {std::pair(1.0, "gggg"), {0.7, "gbgg"}}) {
        Cluster cluster(machine_named(name), Flaw::none, keys);
        const Judgement judgement = cluster.measure(share);
        EXPECT_EQ(cluster.classifier(judgement), classifier) << name << keys;
        EXPECT_EQ(judgement.findings.size(), share < 1 ? 1 : 0)
            << name << keys << join(named(judgement));
      }
    }
  }
}

TEST(SharedUplinks, HideNoSlowTrunk) {
  const FabricShape shape{.hosts = 8, .hosts_per_leaf = 4, .spines = 4};
  Cluster cluster(machine_named("OciB300"), Flaw::none, quick, shape);
  const Judgement passed = cluster.measure();
  EXPECT_THAT(named(passed), IsEmpty());
  EXPECT_EQ(cluster.classifier(passed), "gggggggg");
  Cluster flawed(machine_named("OciB300"), Flaw::none, quick, shape);
  flawed.fabric.trunk("leaf1", "spine2").speed = 0.7;
  const Judgement failed = flawed.measure();
  EXPECT_THAT(named(failed), ElementsAre(AllOf(HasSubstr("leaf1"), HasSubstr("spine2"))));
  EXPECT_THAT(flawed.classifier(failed), testing::Not(HasSubstr("b")));
}

TEST(SharedUplinks, APlainRunPassesWhereTheTreeIsShownAndClearsNobodyWhereItIsHidden) {
  for (const auto& [name, classifier] : {std::pair("DgxA100", "gggg"), {"AzureNdA100v4", "uuuu"}}) {
    Cluster cluster(machine_named(name), Flaw::none, R"("pattern": "pairs", "blame": false)");
    EXPECT_EQ(cluster.classifier(cluster.measure()), classifier) << name;
  }
}

TEST(VirtualFunctions, HaveTheLinkOfTheirPhysicalFunction) {
  FixtureHost host;
  const auto physical = host.add_pci(on_root_port(0, 0x18), "0x020000", "0x15b3");
  host.set_link("0000:18:00.0", 16, 8);
  host.link("devices/pci0000:00/" + on_root_port(0, 0x18, 2) + "/physfn", physical);
  host.add({.name = "mlx5_2",
            .pci_path = on_root_port(0, 0x18, 2),
            .pcie_speed = "Unknown",
            .pcie_width = "0"});
  const auto facts = nic_environment(host.sysfs(), host.proc(), find_nic(host.nics, "mlx5_2", ""));
  EXPECT_EQ(std::ranges::find(facts, "pcie_link", &EnvironmentRecord::name)->value, "16 GT/s x8");
}

TEST(DataDirect, OutsideItsGpusIommuGroupWarns) {
  const DescribedHost host(machine_named("Gb300"), Flaw::none);
  const auto group = "bus/pci/devices/" + host.gpus[0] + "/iommu_group";
  std::filesystem::remove(host.sys / group);
  host.link(group, "kernel/iommu_groups/99");
  RunHeader header;
  add_host(examine(host), "h0", header);
  expect_links(header.endpoints, {});
  std::vector<Finding> findings;
  run_checks(load_scenario({"s.json", R"({"preflight": true})", {}}, Transport::rc), header,
             findings, check_wording());
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].device, "nic0");
  EXPECT_THAT(findings[0].next_step, HasSubstr("rdma_topo check"));
}

}  // namespace
}  // namespace fabricmark::healthy_machines_test
