#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "cluster/head_link.hpp"
#include "host/machine.hpp"
#include "launch/command.hpp"
#include "launch/diagnosis.hpp"
#include "model/flow_records.hpp"
#include "model/window_records.hpp"
#include "placement/inventory.hpp"
#include "replay/endpoint_row_map.hpp"
#include "replay/lost_hosts.hpp"
#include "scenario/host_file.hpp"
#include "scenario/host_list.hpp"
#include "text/text_file.hpp"

namespace fabricmark::launch_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(HeadLink, PassesALossOnAndRefusesAGarbledOne) {
  const HostLoss loss{HostLoss::Sign::dead, "gpu01", "gpu02"};
  EXPECT_EQ(decode_loss(encode_loss(loss)), loss);
  EXPECT_EQ(decode_loss("gpu01/gpu02/9"), std::nullopt);
  EXPECT_EQ(decode_loss("gpu01/gpu02"), std::nullopt);
}

TEST(Inventory, AnAbsentHostIsAccusedUnlessItIsUnconfirmed) {
  const auto findings = find_absent(
      {.absent = {{"gpu01", "no power"}, {"gpu02", "no power"}}, .unconfirmed = {"gpu01"}});
  EXPECT_FALSE(findings.at(0).accuses());
  EXPECT_TRUE(findings.at(1).accuses());
}

TEST(Diagnosis, OnlyAFailureToConnectIsASignOfDeath) {
  const auto dead = [](const char* line, bool timed_out = false) {
    return seems_dead({.host = "a", .output = {line}, .timed_out = timed_out});
  };
  EXPECT_TRUE(dead("ssh: connect to host a port 22: Connection timed out\r"));
  EXPECT_TRUE(dead("", true));
  EXPECT_FALSE(dead("ssh: connect to host a port 22: Connection refused"));
  EXPECT_FALSE(dead("ssh: connect to host a port 22: Network is unreachable"));
  EXPECT_FALSE(dead("mount.nfs: Connection timed out"));
  EXPECT_FALSE(dead("bash: fork: retry: Resource temporarily unavailable", true));
}

TEST(Diagnosis, AHostWhoseLibrariesAreTooOldIsUnfit) {
  const std::string line =
      "/opt/bin/fabricmark: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by "
      "/opt/bin/fabricmark)";
  EXPECT_EQ(why_unfit({.host = "a", .output = {line}}),
            line + "; its libraries are older than this build needs");
}

TEST(Diagnosis, AHeadThatReachesOnlyItselfAccusesNobody) {
  const auto alive = [](const std::string& host) {
    return SurveyResult{host, HostSurvey{.host = host}};
  };
  const auto losses = find_losses({{host_name(), 1}, {"b", 1}}, {alive(host_name()), alive("b")},
                                  {alive(host_name()), {.host = "b", .timed_out = true}});
  const auto findings = find_lost(losses, "");
  EXPECT_EQ(findings.size(), 2);
  EXPECT_TRUE(std::ranges::none_of(findings, &Finding::accuses));
}

TEST(LostHosts, ALaterDeathDoesNotExplainAnEarlierSilence) {
  const std::vector<HostLoss> death{{HostLoss::Sign::dead, "a"}};
  for (const auto& [found, left] : {std::pair("1", 2), std::pair("3", 0)}) {
    auto stored = find_lost({{HostLoss::Sign::silent, "b", "a"}}, found);
    const auto settled = settle_break(stored, {.started_utc = "2"}, death, {}, "4");
    EXPECT_EQ(stored.size(), left);
    ASSERT_EQ(settled.size(), 1);
    EXPECT_TRUE(settled[0].host == "a" && settled[0].accuses());
  }
}

TEST(HostFile, OrdinaryVariantsGiveTheSameHosts) {
  for (const char* text :
       {"gpu03\ngpu01\ngpu02\n", "gpu03\r\ngpu01\r\ngpu02", "gpu03\rgpu01\rgpu02\r",
        "# rack 1\n\n  gpu03\t# new\ngpu[01-02]\n\n", "gpu[03, 01-02]", "gpu03 gpu01 gpu02",
        "gpu03,gpu01;gpu02,", "Hostname\n\"gpu03\"\n'gpu01'\ngpu02\u00a0\n",
        "gpu03 slots=8\ngpu01 slots=8 max_slots=8\ngpu02:8\n", "gpu03 slots = 8\ngpu[01-02]",
        "gpu03\ngpu03\ngpu01\nGPU01\ngpu02\ngpu02\n"}) {
    EXPECT_THAT(parse_host_file("f", plain_text("f", text)), ElementsAre("gpu03", "gpu01", "gpu02"))
        << text;
  }
}

TEST(HostFile, WhatWouldPassForDeadHostsIsRefusedWithItsLine) {
  for (const char* line :
       {"10.0.0.2 gpu02", "gpu02 idle", "gpu02,rack1", "gpu02 gpu02-bmc", "Hosts of rack 2",
        "gpu02 8", "nobody@gpu02", "gpu[02", "-oProxyCommand", "gpu$(id)"}) {
    EXPECT_THAT([&] { parse_host_file("f", std::string("gpu01\n") + line); },
                ThrowsMessage<InputError>(HasSubstr("f:2: ")))
        << line;
  }
  EXPECT_THROW(parse_host_file("f", "# none\n"), InputError);
  EXPECT_THAT(parse_host_file("f", "gpu[1-2],cpu1\n"), ElementsAre("gpu1", "gpu2", "cpu1"));
}

TEST(HostSet, ADomainMayBeLeftOutButNotChanged) {
  const HostSet hosts({"gpu1.east", "gpu2", "10.0.0.1"});
  EXPECT_THAT(hosts.among({"gpu1", "GPU2.west", "gpu1.west", "10.0.0.2", "10.0.0.1", "gpu10"}),
              ElementsAre("gpu1", "GPU2.west", "10.0.0.1"));
}

TEST(LaunchCommand, ArgumentsAreSplitButNeverExpanded) {
  EXPECT_THAT(split_arguments(" -x 'A=b c'  --mca \"\" $HOME;*"),
              ElementsAre("-x", "A=b c", "--mca", "", "$HOME;*"));
}

TEST(LaunchCommand, NoArgumentOutgrowsLinuxsLimitOnALargeUnevenCluster) {
  setenv("SLURM_JOB_ID", "1", 1);
  setenv("SLURM_JOB_NODELIST", "gpu[00001-16000]", 1);
  std::vector<HostSlots> hosts;
  for (const auto& host : slurm_allocation()) hosts.push_back({host, host == "gpu00007" ? 7 : 8});
  for (const char* launcher : {"mpirun", "srun"}) {
    Scenario scenario;
    scenario.run.launcher = launcher;
    for (const auto& word : Launcher(scenario).command(hosts, {})) {
      EXPECT_LT(word.size(), 128 * 1024);
      if (!word.starts_with("--nodelist=")) continue;
      const auto infos = expand_names(word.substr(word.find('=') + 1));
      EXPECT_EQ(infos.size(), 8 * 16000 - 1);
      EXPECT_EQ(std::ranges::count(infos, "gpu00007"), 7);
    }
  }
  unsetenv("SLURM_JOB_ID");
  unsetenv("SLURM_JOB_NODELIST");
}

std::vector<Endpoint> endpoints_on(const Strings& hosts) {
  std::vector<Endpoint> endpoints(hosts.size());
  for (Rank rank = 0; rank < std::ssize(hosts); ++rank) {
    endpoints[rank].rank = rank;
    endpoints[rank].host = hosts[rank];
  }
  return endpoints;
}

TEST(EndpointRowMap, RowsNameTheSameHostsAndRise) {
  auto stored = endpoints_on({"a", "b", "c", "d"});
  const auto launched = endpoints_on({"b", "d", "e", "a"});
  const EndpointRowMap rows(launched, stored);
  for (Rank rank = 0; rank < 4; ++rank)
    EXPECT_EQ(stored.at(rows.row_of(rank)).host, launched[rank].host);
  const auto flow = rows.renumbered(std::vector{FlowRecord{.window = 1, .src = 1, .dst = 3}})[0];
  EXPECT_THAT((std::vector{flow.window, flow.src, flow.dst}), ElementsAre(1, 3, 5));
  EXPECT_EQ(rows.renumbered(std::vector{EffectiveRecord{.value = "1", .ranks = "0-2"}})[0].ranks,
            "1,3-4");
}

}  // namespace
}  // namespace fabricmark::launch_test
