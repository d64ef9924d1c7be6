// From readings of the ports' counters to findings, cleared trunks and the hosts' standing.

#include "verdict/link_health.hpp"

#include <fmt/core.h>

#include <random>

#include "base/units.hpp"
#include "output/finding_text.hpp"
#include "output/link_health_text.hpp"
#include "results/port_watch.hpp"
#include "tests/unit/cabled_fabric.hpp"
#include "tests/unit/support.hpp"
#include "verdict/host_classifier.hpp"

namespace fabricmark::link_health_test {
namespace {

using testing::IsEmpty;

/// Two tiers of NDR, whose ports all hold old errors. A leaf's NICs are on its first ports, and a
/// spine has leaf N on port N. The last NIC is not in the run.
struct Subnet {
  RunHeader header;
  std::vector<PortSample> ports;
  PortDifferences differences;
  std::vector<Finding> findings;
  Judgement earlier_case;
  std::vector<ModuleRecord> modules;
  std::vector<LinkVerdict> trunks;
  PortCoverage coverage;

  explicit Subnet(int leaves = 4, int spines = 3, int nics = 2) {
    for (int spine = 1; spine <= spines; ++spine)
      header.fabric.switches.push_back({fmt::format("spine{}", spine)});
    for (int leaf = 1; leaf <= leaves; ++leaf) {
      const auto name = fmt::format("leaf{}", leaf);
      header.fabric.switches.push_back({name});
      for (int port = 1; port <= nics + spines; ++port) {
        PortRecord end{.switch_name = name, .port = std::to_string(port)};
        if (port > nics) {
          end.peer_switch = fmt::format("spine{}", port - nics);
          end.peer_port = std::to_string(leaf);
        } else {
          const Rank rank = (leaf - 1) * nics + port - 1;
          end.peer_host = fmt::format("node{}", rank + 1);
          end.peer_device = "mlx5_0";
          end.peer_port = "1";
          if (rank + 1 < leaves * nics) {
            end.rank = rank;
            header.endpoints.push_back({rank, end.peer_host, "mlx5_0"});
          }
        }
        add_port(end);
        add_port({end.peer_switch, end.peer_host, end.peer_device, end.peer_port, name, "", "",
                  end.port, end.rank});
      }
    }
  }

  void add_port(PortRecord port) {
    port.is_infiniband = true;
    port.is_up = true;
    port.lanes = 4;
    port.gbps = 400;
    for (const auto count : PortRecord::error_counts) port.*count = 9;
    for (const auto count : PortRecord::other_counts) port.*count = 9;
    ports.push_back({port, 0});
  }

  PortSample& sample(const std::string& name, int port) {
    return *std::ranges::find_if(ports, [&](const PortSample& each) {
      return each.port.switch_name + each.port.host == name &&
             each.port.port == std::to_string(port);
    });
  }
  PortRecord& at(const std::string& name, int port) { return sample(name, port).port; }

  /// Reads the ports, and then lets each send a gigabyte.
  void read_and_run(int seconds = 60) {
    differences.add(ports, "");
    for (PortSample& each : ports) {
      if (each.time_ns) *each.time_ns += seconds * second;
      *each.port.tx_bytes += gibibyte;
      *each.port.tx_packets += gibibyte / 4096;
    }
  }

  Strings judge() {
    differences.add(ports, "");
    LinkHealth health(header);
    health.add(differences.take_rows(PortDifferences::Rows::all));
    health.add(modules);
    health.add_case(earlier_case);
    Strings names;
    for (const Finding& each : describe_link_faults(health.find_faults(findings), header)) {
      findings.push_back(each);
      names.push_back(headline(each) + (each.accuses() ? "" : "?"));
    }
    trunks = health.judge_trunks(findings);
    coverage = health.coverage().value();
    return names;
  }

  Strings trunks_not_cleared() const {
    Strings names;
    for (const LinkVerdict& each : trunks) {
      if (each.standing != HostStanding::good)
        names.push_back(fmt::format("{}>{} {}{}", each.switch_name, each.peer_switch,
                                    name_of(each.standing), each.crossed ? "" : " uncrossed"));
    }
    return names;
  }

  Strings hosts_named() const {
    Strings names;
    for (const HostState& each :
         HostClassifier(header).with_verdict({Verdict::pass}, findings).hosts) {
      if (each.reasons.at(0).finding)
        names.push_back(each.host + " " + std::string(name_of(each.standing)));
    }
    return names;
  }
};

/// Returns what is named if one counter of one port rises in a run of so many seconds.
Strings after_rise(PortRecord::Count PortRecord::*count, std::int64_t rise, int seconds,
                   double gbps = 400) {
  Subnet subnet;
  for (PortSample& each : subnet.ports) each.port.gbps = gbps;
  subnet.read_and_run(seconds);
  *(subnet.at("spine1", 2).*count) += rise;
  return subnet.judge();
}

const std::string bad_trunk = "the link leaf2 port 3 -> spine1 port 2: link errors";

TEST(LinkHealth, OldErrorsCongestionAndPassedOnErrorsAreNobodysFault) {
  Subnet subnet;
  subnet.read_and_run();
  for (PortSample& each : subnet.ports) {
    *each.port.discards += 500;
    *each.port.transmit_wait += 1'000'000;
    *each.port.marked_packets += 500;
    *each.port.corrected_bits += 24'000'000;
    *each.port.uncorrectable_blocks += 20;
  }
  EXPECT_THAT(subnet.judge(), IsEmpty());
  EXPECT_EQ(subnet.trunks.size(), 24);
  EXPECT_THAT(subnet.trunks_not_cleared(), IsEmpty());
  EXPECT_EQ(subnet.coverage.clean, 40);
  EXPECT_DOUBLE_EQ(*subnet.coverage.ber_bound, 3 / (400e9 * 60));
  EXPECT_THAT(describe_port_coverage(subnet.coverage), HasSubstr("under 1.3e-13 (95%)"));
}

TEST(LinkHealth, ACountFailsOnlyIfItProvesTheRate) {
  constexpr auto symbols = &PortRecord::symbol_errors;
  EXPECT_THAT(after_rise(symbols, 2, 1), IsEmpty());
  EXPECT_THAT(after_rise(symbols, 4, 60), ElementsAre(bad_trunk + "?"));
  EXPECT_THAT(after_rise(symbols, 3, 1), ElementsAre(bad_trunk + "?"));
  EXPECT_THAT(after_rise(symbols, 10, 60), ElementsAre(bad_trunk));
  EXPECT_THAT(after_rise(&PortRecord::bad_packets, 10, 60), ElementsAre(bad_trunk));
  // At the limit, 125 minutes have 30 errors.
  EXPECT_THAT(after_rise(symbols, 3, 7500), IsEmpty());
  EXPECT_THAT(after_rise(symbols, 40, 7500), ElementsAre(bad_trunk + "?"));
  EXPECT_THAT(after_rise(symbols, 100, 7500), ElementsAre(bad_trunk));
  EXPECT_THAT(after_rise(&PortRecord::uncorrectable_blocks, 1000, 60), ElementsAre(bad_trunk));
  EXPECT_THAT(after_rise(&PortRecord::recoveries, 1, 60), IsEmpty());
  EXPECT_THAT(after_rise(&PortRecord::recoveries, 3, 60), ElementsAre(bad_trunk + "?"));
  EXPECT_THAT(after_rise(&PortRecord::integrity_errors, 1, 60), ElementsAre(bad_trunk + "?"));
}

/// Gives each port the errors that chance gives it at this bit error rate, and returns their sum.
std::int64_t run_at_error_rate(Subnet& subnet, double rate, int seconds) {
  subnet.read_and_run(seconds);
  std::mt19937 random(seconds);
  std::poisson_distribution<std::int64_t> errors(rate * 400e9 * seconds);
  std::int64_t sum = 0;
  for (PortSample& each : subnet.ports) {
    const std::int64_t its = errors(random);
    *each.port.symbol_errors += its;
    sum += its;
  }
  return sum;
}

TEST(LinkHealth, ThousandsOfAdaptersWithinThePublishedLimitsHaveOnlyStrayErrors) {
  for (const auto& [rate, seconds] : {std::pair(1e-15, 60), {4e-15, 720}}) {
    Subnet subnet(128, 32, 32);
    const std::int64_t errors = run_at_error_rate(subnet, rate, seconds);
    EXPECT_THAT(subnet.judge(), IsEmpty());
    EXPECT_THAT(subnet.trunks_not_cleared(), IsEmpty());
    EXPECT_EQ(subnet.coverage.stray_errors, errors);
    EXPECT_EQ(subnet.coverage.clean,
              std::ranges::count(subnet.ports, 9,
                                 [](const PortSample& each) { return *each.port.symbol_errors; }));
    EXPECT_THAT(describe_port_coverage(subnet.coverage),
                testing::AllOf(HasSubstr("16384 of 16384"),
                               HasSubstr(fmt::format("with {} stray errors", errors))));
  }
}

TEST(LinkHealth, StrayErrorsOnTooManyLinksAreTheClustersFault) {
  Subnet everywhere;
  everywhere.read_and_run();
  for (PortSample& each : everywhere.ports) *each.port.symbol_errors += 2;
  EXPECT_THAT(everywhere.judge(), ElementsAre("the cluster: link errors"));
  EXPECT_THAT(everywhere.findings[0].evidence,
              HasSubstr("76 symbol errors in 60.00 s, a bit error rate of 8.3e-14"));
  EXPECT_THAT(everywhere.hosts_named(), testing::Each(testing::EndsWith("untested")));

  Subnet some;
  some.read_and_run(1);
  for (const int port : {1, 2, 3, 4}) *some.at("spine1", port).symbol_errors += 2;
  EXPECT_THAT(some.judge(), ElementsAre("the cluster: link errors?"));
}

TEST(LinkHealth, ATrunkThatTheRunCannotCrossOnlyWarns) {
  Subnet subnet;
  CabledFabric fabric({.spines = 3, .hosts_per_leaf = 2});
  subnet.header.endpoints = fabric.run_on(4);
  subnet.header.fabric = fabric.map;
  subnet.read_and_run();
  for (const int port : {2, 4}) *subnet.at("spine1", port).symbol_errors += 99;
  EXPECT_THAT(subnet.judge(),
              ElementsAre(bad_trunk, "the link leaf4 port 3 -> spine1 port 4: link errors?"));
  EXPECT_THAT(subnet.trunks_not_cleared(),
              ElementsAre("leaf2>spine1 bad", "leaf4>spine1 untested"));
}

TEST(LinkHealth, ALinkWithinItsLimitWarnsAmongCleanPeers) {
  EXPECT_THAT(after_rise(&PortRecord::symbol_errors, 2, 600, 100), IsEmpty());
  EXPECT_THAT(after_rise(&PortRecord::symbol_errors, 30, 600, 100),
              ElementsAre(HasSubstr("weak signal?")));
  // This is over the limit, although not by enough to prove it.
  EXPECT_THAT(after_rise(&PortRecord::symbol_errors, 70, 600, 100), ElementsAre(bad_trunk + "?"));
  EXPECT_THAT(after_rise(&PortRecord::corrected_bits, 24'000'000, 60),
              ElementsAre(HasSubstr("weak signal?")));
}

TEST(LinkHealth, EachKindOfCableHasItsOwnPart) {
  Subnet subnet;
  subnet.read_and_run();
  for (const auto& [name, port] :
       {std::pair("spine1", 2), {"node1", 1}, {"leaf3", 1}, {"node8", 1}})
    *subnet.at(name, port).symbol_errors += 99;
  *subnet.at("node3", 1).symbol_errors += 4;
  *subnet.at("node4", 1).symbol_errors += 1;
  EXPECT_THAT(subnet.judge(),
              ElementsAre("node1:mlx5_0: link errors (rx)", bad_trunk,
                          "node5:mlx5_0: link errors (tx)", "node3:mlx5_0: link errors (rx)?",
                          "the link node8:mlx5_0 <-> leaf4 port 2: link errors (rx)?"));
  EXPECT_THAT(subnet.findings[2].evidence,
              HasSubstr("leaf3 port 1, cabled to node5:mlx5_0 port 1, counted 99 symbol errors"));
  EXPECT_THAT(subnet.hosts_named(), ElementsAre("node1 bad", "node3 untested", "node5 bad"));
  EXPECT_THAT(subnet.trunks_not_cleared(), ElementsAre("leaf2>spine1 bad"));
}

TEST(LinkHealth, ALinkThatWentDownIsNamedOnceAndARebootNotAtAll) {
  Subnet subnet;
  subnet.read_and_run();
  for (const auto& [name, port] :
       {std::pair("spine1", 2), {"leaf2", 3}, {"leaf4", 2}, {"leaf1", 1}, {"leaf1", 2}}) {
    *subnet.at(name, port).link_downs += 1;
    *subnet.at(name, port).symbol_errors += 500;
  }
  subnet.at("spine2", 3).gbps = subnet.at("leaf3", 4).gbps = 100;
  subnet.at("spine3", 4).is_up = false;
  subnet.findings.push_back(
      {.kind = FindingKind::lost_host, .host = "node1", .part = PartKind::host});
  subnet.earlier_case.findings.push_back(
      {0, FindingKind::intermittent, "node2", "mlx5_0", {}, "", "", Verdict::fail});
  EXPECT_THAT(subnet.judge(),
              testing::UnorderedElementsAre("the link spine1 port 2 <-> leaf2 port 3: link down?",
                                            "the link spine2 port 3 <-> leaf3 port 4: retrained",
                                            "the link leaf4 port 5 <-> spine3 port 4: link down"));
  EXPECT_EQ(subnet.trunks_not_cleared().size(), 6);
}

TEST(LinkHealth, WhatMostLinksShareDrainsNobody) {
  Subnet rebooted;
  rebooted.read_and_run();
  for (PortSample& each : rebooted.ports) {
    if (each.port.peer_switch == "leaf2") *each.port.link_downs += 1;
  }
  EXPECT_THAT(rebooted.judge(), ElementsAre("switch leaf2: link down?"));

  Subnet blamed(4, 3, 3);
  blamed.read_and_run();
  for (const int port : {1, 2, 3}) *blamed.at("leaf2", port).link_downs += 2;
  blamed.earlier_case.findings.push_back({.kind = FindingKind::intermittent,
                                          .severity = Verdict::fail,
                                          .part = PartKind::whole_switch,
                                          .switch_name = "leaf2"});
  EXPECT_THAT(blamed.judge(), IsEmpty());

  Subnet noisy;
  noisy.read_and_run();
  for (PortSample& each : noisy.ports) {
    if (each.port.host != "node8" && each.port.peer_host != "node8") *each.port.symbol_errors += 20;
  }
  *noisy.at("spine1", 2).symbol_errors += 60'000;
  EXPECT_THAT(noisy.judge(), ElementsAre(bad_trunk, "the cluster: link errors"));
  EXPECT_THAT(noisy.hosts_named(), testing::Each(testing::EndsWith("untested")));
  EXPECT_EQ(noisy.trunks_not_cleared().size(), 24);
}

TEST(LinkHealth, AFailingLinkIsNotLostAmongManyThatWarn) {
  const auto after_downs = [](std::int64_t downs) {
    Subnet subnet;
    subnet.read_and_run();
    for (PortSample& each : subnet.ports) {
      if (each.port.peer_switch == "leaf2") *each.port.link_downs += 1;
    }
    *subnet.at("spine1", 2).link_downs += downs - 1;
    return subnet.judge();
  };
  EXPECT_THAT(after_downs(10), ElementsAre("the link leaf2 port 3 <-> spine1 port 2: link down",
                                           "switch leaf2: link down?"));
  EXPECT_THAT(after_downs(3), ElementsAre("switch leaf2: link down"));
}

TEST(LinkHealth, NoLinkIsClearedThatAnyCaseSuspectsOrCannotRuleOut) {
  const Finding suspected{.case_id = 1,
                          .kind = FindingKind::lossy,
                          .direction = Direction::tx,
                          .part = PartKind::link,
                          .switch_name = "leaf1",
                          .port = "3",
                          .peer_switch = "spine1",
                          .peer_port = "1",
                          .alternative_rows = {{.part = PartKind::link,
                                                .name = "the link spine1 port 2 -> leaf2 port 3"}}};
  Subnet subnet;
  subnet.read_and_run();
  subnet.earlier_case.findings = {suspected};
  subnet.judge();
  EXPECT_THAT(subnet.trunks_not_cleared(),
              ElementsAre("leaf1>spine1 untested", "spine1>leaf2 untested"));

  Judgement clearing;
  clearing.links = {{0, "leaf1", "3", "spine1", "1", true, HostStanding::good},
                    {0, "leaf1", "4", "spine2", "1", true, HostStanding::good}};
  LinkHealth without_ports(subnet.header);
  without_ports.add_case(clearing);
  without_ports.add_case(subnet.earlier_case);
  LinkCoverage cases;
  cases.add(clearing.links);
  const auto links = links_of_run(cases, without_ports.judge_trunks({}));
  ASSERT_EQ(links.size(), 2);
  EXPECT_EQ(links[0].standing, HostStanding::untested);
  EXPECT_EQ(links[1].standing, HostStanding::good);
}

TEST(LinkHealth, APortWithAGapClearsNothingAndStillAccuses) {
  Subnet subnet;
  subnet.sample("spine1", 1).is_saturated = true;
  subnet.read_and_run();
  subnet.at("spine2", 1).symbol_errors = 0;
  subnet.sample("spine3", 1) = {subnet.at("spine3", 1)};
  subnet.at("spine1", 2).symbol_errors = 8;
  EXPECT_THAT(subnet.judge(), ElementsAre(bad_trunk));
  EXPECT_THAT(subnet.findings[0].evidence, HasSubstr("were reset"));
  EXPECT_THAT(subnet.trunks_not_cleared(),
              ElementsAre("leaf1>spine1 untested", "leaf1>spine2 untested", "leaf1>spine3 untested",
                          "leaf2>spine1 bad"));
  EXPECT_THAT(subnet.coverage, testing::FieldsAre(36, 1, 0, 0, 1, 1, 1, "", 60, testing::_, 0));
}

TEST(LinkHealth, ManagementPacketsAreNoLoadAndCountersDoNotClearASlowStretch) {
  Subnet subnet;
  subnet.read_and_run();
  *subnet.at("leaf1", 3).tx_packets += gibibyte / 290;
  subnet.findings.push_back({.kind = FindingKind::narrow_link,
                             .direction = Direction::both,
                             .severity = Verdict::fail,
                             .part = PartKind::link,
                             .switch_name = "leaf2",
                             .port = "9",
                             .peer_switch = "spine1",
                             .peer_port = "9"});
  subnet.earlier_case.findings.push_back(
      {.kind = FindingKind::slow, .part = PartKind::uplinks, .switch_name = "leaf4"});
  subnet.earlier_case.links.push_back({0, "leaf4", "3", "spine1", "4", true, HostStanding::good});
  subnet.judge();
  EXPECT_THAT(
      subnet.trunks_not_cleared(),
      ElementsAre("leaf1>spine1 untested uncrossed", "leaf2>spine1 bad uncrossed",
                  "leaf4>spine2 untested", "leaf4>spine3 untested", "spine1>leaf4 untested",
                  "spine1>leaf2 bad uncrossed", "spine2>leaf4 untested", "spine3>leaf4 untested"));
}

TEST(LinkHealth, AnEthernetNicIsNotAccusedOfWhatASwitchPassesOn) {
  Subnet subnet;
  for (PortSample& each : subnet.ports) each.port.is_infiniband = false;
  subnet.at("node2", 1).symbol_errors = subnet.at("node2", 1).uncorrectable_blocks = std::nullopt;
  subnet.sample("node4", 1).histogram = {{0, 0, 5}, {1, 7, 5}, {8, 15, 5}};
  subnet.sample("node5", 1).histogram = subnet.sample("node4", 1).histogram;
  subnet.read_and_run();
  for (const char* host : {"node1", "node2", "node3"}) *subnet.at(host, 1).bad_packets += 900;
  *subnet.at("node3", 1).uncorrectable_blocks += 900;
  *subnet.at("node1", 1).uncorrectable_blocks += 1;
  *subnet.at("node1", 1).symbol_errors += 99;
  subnet.sample("node4", 1).histogram = {{0, 0, 900}, {1, 7, 90}, {8, 15, 6}};
  subnet.sample("node5", 1).histogram = {{0, 0, 900}, {1, 7, 90}, {8, 15, 5}};
  const auto light = [&](Rank rank, double dbm) {
    subnet.modules.push_back({rank, "1", ModuleQuantity::rx_power, 1, dbm, -13, -10, 3, 6});
  };
  light(0, -40);
  light(4, -2);
  light(5, -11);
  light(6, -14);
  EXPECT_THAT(subnet.judge(),
              ElementsAre("node3:mlx5_0: link errors (rx)", "node7:mlx5_0: weak signal (rx)",
                          "node2:mlx5_0: link errors (rx)?", "node4:mlx5_0: weak signal (rx)?",
                          "node6:mlx5_0: weak signal (rx)?"));
  EXPECT_THAT(subnet.hosts_named(), ElementsAre("node2 untested", "node3 bad", "node7 bad"));
}

TEST(PortDifferences, RowsAddUpOverASilentReading) {
  Subnet subnet(1, 1, 1);
  using Rows = PortDifferences::Rows;
  subnet.read_and_run(10);
  *subnet.at("spine1", 1).symbol_errors += 2;
  subnet.read_and_run(10);
  auto rows = subnet.differences.take_rows(Rows::with_errors);
  ASSERT_EQ(rows.size(), 1);
  subnet.differences.add({}, "");
  EXPECT_THAT(subnet.differences.take_rows(Rows::answered), IsEmpty());
  *subnet.at("spine1", 1).symbol_errors += 3;
  subnet.read_and_run();
  add_port_row(rows[0], subnet.differences.take_rows(Rows::all).at(3));
  EXPECT_EQ(rows[0].symbol_errors, 5);
  EXPECT_EQ(rows[0].seconds, 20);
  EXPECT_EQ(rows[0].tx_bytes, 2 * gibibyte);
  EXPECT_EQ(rows[0].gap, CounterGap::none);
}

TEST(PortWatch, ReadsOnceAMinuteOrLessIfThatTakesLong) {
  const Subnet subnet(1, 1, 1);
  PortWatch watch;
  EXPECT_TRUE(watch.is_due(0));
  watch.add(subnet.ports, 0, second, "");
  EXPECT_FALSE(watch.is_due(60 * second));
  EXPECT_TRUE(watch.is_due(61 * second));
  EXPECT_FALSE(watch.take_last_rows());
  watch.add(subnet.ports, 70 * second, 80 * second, "");
  EXPECT_FALSE(watch.is_due(279 * second));
  EXPECT_TRUE(watch.is_due(280 * second));

  PortWatch without_ports;
  without_ports.add({}, 0, 0, "");
  EXPECT_FALSE(without_ports.is_due(3600 * second));
}

TEST(PortWatch, WritesErrorsAtOnceAndEveryMinuteOnlyOnce) {
  Subnet subnet(1, 1, 1);
  PortWatch watch;
  std::vector<PortRecord> rows;
  std::vector<std::size_t> written;
  for (int minute = 0; minute <= 6; ++minute) {
    for (PortSample& each : subnet.ports) each.time_ns = 60 * second * minute;
    if (minute == 4) *subnet.at("spine1", 1).symbol_errors += 7;
    watch.add(subnet.ports, 0, 0, "");
    const auto more = minute < 6 ? watch.take_interim_rows() : watch.take_last_rows().value();
    written.push_back(more.size());
    rows.insert(rows.end(), more.begin(), more.end());
  }
  EXPECT_THAT(written, ElementsAre(0, 4, 0, 4, 1, 0, 4));
  LinkHealth health(subnet.header);
  health.add(rows);
  EXPECT_EQ(health.coverage()->clean, 3);
  EXPECT_EQ(health.coverage()->seconds, 360);
  const auto faults = health.find_faults({});
  ASSERT_EQ(faults.size(), 1);
  EXPECT_EQ(faults[0].port.symbol_errors, 7);
  EXPECT_EQ(faults[0].port.seconds, 360);
}

TEST(LinkHealth, OneBadTrunkIsFoundAmongThousandsOfAdapters) {
  Subnet subnet(128, 32, 32);
  subnet.read_and_run();
  *subnet.at("spine1", 2).symbol_errors += 99;
  EXPECT_THAT(subnet.judge(), ElementsAre("the link leaf2 port 33 -> spine1 port 2: link errors"));
  EXPECT_EQ(subnet.coverage.clean, 16383);
  EXPECT_THAT(subnet.trunks_not_cleared(), ElementsAre("leaf2>spine1 bad"));
}

}  // namespace
}  // namespace fabricmark::link_health_test
