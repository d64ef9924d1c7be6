#include "scenario/scenario.hpp"

#include "endpoint_tables.hpp"
#include "patterns/mix_map.hpp"
#include "settings/settings_record.hpp"
#include "support.hpp"

namespace fabricmark::scenario_test {
namespace {

Scenario load(const std::string& text, const std::vector<FlagValue>& flags = {},
              Transport automatic = Transport::rc) {
  return load_scenario({"s.json", text, flags}, automatic);
}

std::string refusal(const std::string& text, const std::vector<FlagValue>& flags = {}) {
  return complaint([&] { load(text, flags); });
}

Strings names_of(const Scenario& scenario) {
  Strings names;
  for (const Case& each : scenario.cases) names.push_back(each.name);
  return names;
}

const std::string two_workloads =
    R"({"size": "4KiB", "duration": "3s", "tests": [{"name": "t", "qps": 2, "workloads": [
  {"name": "victim", "size": 8}, {"name": "incast", "pattern": "many_to_one"}]}]})";

TEST(Scenario, InnerLevelsWinAndFlagsWinOverAll) {
  const auto workloads = load(two_workloads, {{"qps", "5"}}).cases.at(0).workloads;
  EXPECT_EQ(workloads.at(0).settings.size, 8);
  EXPECT_EQ(workloads.at(1).settings.size, 4096);
  EXPECT_EQ(workloads.at(1).settings.qps, 5);
  EXPECT_EQ(workloads.at(0).settings.pattern.rails, Rails::same);
  EXPECT_EQ(workloads.at(1).settings.pattern.rails, Rails::all);
}

TEST(Scenario, AFlagMayNotFlattenWorkloadsThatDiffer) {
  EXPECT_THAT(refusal(two_workloads, {{"size", "1MiB"}}), HasSubstr("--set incast.size=1MiB"));
  const auto workloads = load(two_workloads, {{"set", "incast.size=1MiB"}}).cases.at(0).workloads;
  EXPECT_EQ(workloads.at(0).settings.size, 8);
  EXPECT_EQ(workloads.at(1).settings.size, 1048576);
  EXPECT_THAT(refusal(two_workloads, {{"set", "incats.size=1"}}),
              HasSubstr("did you mean \"incast\"?"));
}

TEST(Scenario, AnIllegalCellIsSkippedInASweepAndAnErrorAlone) {
  const auto cases = load(R"({"transport": ["rc", "ud"], "op": ["send", "read"]})").cases;
  EXPECT_FALSE(cases.at(1).skipped() || cases.at(2).skipped());
  EXPECT_THAT(cases.at(3).skip_reason, HasSubstr("s.json:1:29: op: ud has no read"));
  const std::vector<std::pair<std::string, std::string>> refused{
      {R"({"transport": "uc", "op": ["read", "fetch_add"]})", "op: uc has no read"},
      {R"({"op": "compare_swap", "size": 16})", "size: compare_swap works on 8 bytes"},
      {R"({"transport": "ud", "size": "8KiB"})", "one packet"},
      {R"({"transport": "uc", "srq": true})", "srq: UC has no shared"},
      {R"({"op": "read", "measure": "pingpong"})", "measure latency"},
      {R"({"rate": "1kops", "total_rate": "1Gbps"})", "keep one"},
      {R"({"rate": 100})", "no unit"},
      {R"({"rate": "3GB/s"})", "bytes or bits"},
      {R"({"arrivals": "poisson"})", "without a rate"},
      {R"({"burst_on": "1ms"})", "burst_off"},
      {R"({"start_delay": "10s"})", "leaves nothing"},
      {R"({"lockstep": true, "transport": "ud"})", "may be lost"},
      {R"({"dscp": 26, "traffic_class": 106})", "whole byte"},
      {R"({"iterations": 5, "duration": 1})", "keep one"},
      {R"({"mix": ["write:8"], "size": 8})", "beside mix"},
      {R"({"mix": [{"op": "write", "sise": 8}]})", "mix[0].sise"},
      {R"({"mix": ["write:8", "reed:8"]})", "mix[1]: unknown op"},
      {R"({"pattern": "explicit"})", "--flow-list"},
      {R"({"pattern": "explicit", "flow_list": ["0-1"]})", "is not a flow"}};
  for (const auto& [text, cause] : refused) EXPECT_THAT(refusal(text), HasSubstr(cause));
}

TEST(Scenario, DefaultsFollowTheOperationAndTheStrongerLevelSetsTheLength) {
  const auto first = [](const std::string& text) {
    return load(text).cases.at(0).workloads.at(0).settings;
  };
  EXPECT_EQ(first(R"({"op": "fetch_add"})").size, 8);
  EXPECT_EQ(first(R"({"transport": "ud"})").op, Operation::send);
  EXPECT_EQ(first(R"({"rate": "2500 Mb/s"})").load.rate, (Rate{2.5e9, true}));
  EXPECT_EQ(first(R"({"rate": "1e4 ops/s"})").load.rate, (Rate{1e4, false}));
  const std::string counted = R"({"duration": 3, "tests": [{"iterations": 7}]})";
  EXPECT_EQ(load(counted).cases.at(0).window.iterations, 7);
  EXPECT_EQ(load(counted, {{"duration", "1"}}).cases.at(0).window.iterations, std::nullopt);
}

TEST(Scenario, MixesAndListedFlowsNameEndpoints) {
  const EndpointTable table(infos_of(3, 2));
  auto cases =
      load(R"({"pattern": "explicit", "flow_list": ["h0:d0->h1:d1", {"from": "h2", "to": "h0"}],
      "mix": ["send:8:2", {"op": "read", "size": "1k", "weight": 5, "from": "h2"}]})")
          .cases;
  const Workload& workload = cases.at(0).workloads.at(0);
  const FlowMap flows(table, workload);
  EXPECT_THAT(flows.targets(0), ElementsAre(3));
  EXPECT_THAT(flows.sources(1), ElementsAre(5));
  EXPECT_THAT(MixMap(table, workload).weights(0), ElementsAre(0, 2));
  EXPECT_THAT(MixMap(table, workload).weights(4), ElementsAre(5, 0));

  const auto misfit = [&](const std::string& text) {
    cases = load(text).cases;
    return complaint([&] { lay_out_cases(table, cases); });
  };
  EXPECT_THAT(misfit(R"({"mix": "send:8@0"})"), HasSubstr("no entry for rank 1"));
  EXPECT_THAT(misfit(R"({"pattern": "explicit", "flow_list": "1->1"})"),
              HasSubstr("gives no flow"));
  EXPECT_THAT(misfit(R"({"pattern": "pairs", "rounds": 7})"), HasSubstr("more than the 6 rounds"));
}

TEST(Scenario, WhatIsLearntLaterReachesTheSettingsAndTheFlagsAlike) {
  ParsedScenario parsed({"s.json",
                         R"({"hosts": "a-ib,b", "devices": ["a-ib/x", "y"], "mtu": 1024})",
                         {{"absent", "a-ib:z=down"}}});
  HostNames names;
  names.add("a", {"a-ib"});
  parsed.use_own_names(names);
  parsed.resume("run.h5");
  EXPECT_THAT(parsed.run().hosts, ElementsAre("a", "b"));
  EXPECT_THAT(parsed.run().devices, ElementsAre("a/x", "y"));
  EXPECT_EQ(parsed.run().absent, (StringMap{{"a:z", "down"}}));
  const Scenario decided = parsed.expand(Transport::tcp);
  EXPECT_EQ(settings_record(decided.run), settings_record(load_scenario(parsed.source()).run));
  EXPECT_THAT(parsed.provisional().warnings, testing::IsEmpty());
  EXPECT_THAT(decided.warnings, ElementsAre(HasSubstr("mtu has no effect")));
  EXPECT_THAT(complaint([&] { parsed.use_hosts({"a", "a"}); }), HasSubstr("names a twice"));
}

TEST(Scenario, TheStoredSettingsKeepTheUsersSpellings) {
  const Case read = load(R"({"pattern": "explicit", "flow_list": "0 -> 1", "host_slice": "0%-50%",
      "data_ports": "40000:40099", "cores": "8-11:2,0", "gid_subnet": "10.0.0.1/8", "mix": "read:1k"})")
                        .cases.at(0);
  const auto record = settings_record(read.window, read.workloads.at(0).settings);
  for (const char* text : {R"(["0 -> 1"])", "0%-50%", "40000:40099", R"(["8-11:2","0"])",
                           "10.0.0.1/8", R"(["read:1KiB:1"])"})
    EXPECT_THAT(record, HasSubstr(text));
  const AllSettings again = read_settings_record(record);
  EXPECT_EQ(settings_record(again.window, again.workload), record);
  EXPECT_THAT(cores_in(again.window.cores), ElementsAre(0, 8, 10));
  EXPECT_EQ(again.window.data_ports->count, 100);
  EXPECT_EQ(again.workload.pattern.host_slice->end, 0.5);
  EXPECT_EQ(again.workload.pattern.flows.at(0).to, "1");
}

TEST(Scenario, ANumaSettingIsStoredInOneSpelling) {
  const Case read = load(R"({"numa": "FAR", "src_numa": "01"})").cases.at(0);
  const auto record = settings_record(read.window, read.workloads.at(0).settings);
  EXPECT_THAT(record, HasSubstr(R"("numa":"far","src_numa":"1")"));
  const WindowSettings again = read_settings_record(record).window;
  EXPECT_TRUE(again.src_numa == NumaChoice({NumaRule::named, 1}));
  EXPECT_FALSE(again.dst_numa);
  EXPECT_THAT(again.numa_rules(), ElementsAre(NumaRule::far, NumaRule::named, NumaRule::far));
  EXPECT_THAT(refusal(R"({"numa": "named"})"), HasSubstr("is not a placement"));
  EXPECT_THAT(refusal(R"({"cores": "0", "dst_numa": 1})"), HasSubstr("1 cannot hold beside"));
}

TEST(Scenario, ARangeDoublesAndEndsOnItsEnd) {
  EXPECT_THAT(names_of(load(R"({"size": "1KiB..3KiB"})")),
              ElementsAre("ring size=1KiB", "ring size=2KiB", "ring size=3KiB"));
}

TEST(Scenario, WorkloadsMoveThroughAnInheritedSweepTogether) {
  const auto scenario = load(
      R"({"name": "t", "size": [1, 2], "workloads": [{"name": "a"}, {"name": "b", "qps": [3, 4]}]})");
  EXPECT_THAT(names_of(scenario), ElementsAre("t b.qps=3 size=1B", "t b.qps=3 size=2B",
                                              "t b.qps=4 size=1B", "t b.qps=4 size=2B"));
  EXPECT_EQ(scenario.cases[1].workloads[0].settings.size, 2);
  EXPECT_EQ(scenario.cases[1].workloads[1].settings.size, 2);
}

TEST(Scenario, ASweepRepeatsNoCaseThatItDoesNotTouch) {
  EXPECT_THAT(names_of(load(R"({"pattern": ["ring", "many_to_one"], "senders": [1, 2]})")),
              ElementsAre("ring", "many_to_one senders=1", "many_to_one senders=2"));
}

TEST(Scenario, ASettingWithoutEffectIsNeverSilent) {
  EXPECT_THAT(refusal(R"({"root": 2})"), HasSubstr("s.json:1:2: root: has no effect"));
  EXPECT_THAT(load(R"({"depth": 2})", {}, Transport::tcp).warnings,
              ElementsAre(HasSubstr("depth has no effect over TCP")));
}

TEST(Scenario, MistakesNamePlaceValueAndRemedy) {
  EXPECT_EQ(refusal("{\"tests\": [\n{},\n{\"szie\": 4\n}]}"),
            "s.json:3:2: tests[1].szie: unknown key \"szie\"; did you mean \"size\"?");
  EXPECT_EQ(refusal(R"({"qp_timeout": 32})"),
            "s.json:1:2: qp_timeout: 32 is out of range; choose from 0 to 31");
  EXPECT_THAT(refusal(R"({"size": 1, "Size": 2})"), HasSubstr("given twice"));
  EXPECT_THAT(refusal(R"({"sl": 1, "service_level": 2})"), HasSubstr("already set"));

  EXPECT_THAT(refusal(R"({"size": "1,5"})"), HasSubstr("has a comma"));
  EXPECT_THAT(refusal(R"({"size": []})"), HasSubstr("empty"));
  EXPECT_THAT(refusal(R"({"size": null})"), HasSubstr("is null"));
  EXPECT_THAT(refusal(R"({"version": 2})"), HasSubstr("upgrade"));
  EXPECT_THAT(refusal(R"({"tests": [{"hosts": "a"}]})"), HasSubstr("top level"));
  EXPECT_THAT(refusal(R"({"workloads": [{"duration": 1}]})"), HasSubstr("move it to the test"));
  EXPECT_THAT(refusal(R"({"hosts": "a[1-3],a2"})"), HasSubstr("a2 twice"));
  EXPECT_THAT(refusal(R"({"size": [1, 2], "qps": [1, 2, 3], "zip": ["size", "qps"]})"),
              HasSubstr("equally long"));
  EXPECT_THAT(refusal(R"({"size": [1, 2], "zip": ["size", "qps"]})"),
              HasSubstr("\"qps\" is not swept"));
  EXPECT_THAT(
      refusal(R"({"size": "1..1GiB", "qps": "1..65536", "depth": "1..65536", "batch": "1..4096"})"),
      HasSubstr("more than 10000 cases"));
  EXPECT_THAT(refusal(std::string(100, '[')), HasSubstr("nest"));
  EXPECT_THAT(refusal("[]"), HasSubstr("must be an object"));
}

TEST(Scenario, TheStoredSettingsAreAScenarioForTheSameCase) {
  const auto record = [](const Scenario& scenario) {
    return settings_record(scenario.cases.at(0).window,
                           scenario.cases.at(0).workloads.at(0).settings);
  };
  const auto first = record(
      load(R"({"pattern": "many_to_one", "from": ["a[1-2]", 7], "warmup": "1.1ms", "mtu": 1024})"));
  EXPECT_THAT(first, HasSubstr("\"warmup\":0.0011"));
  EXPECT_EQ(record(load(first)), first);
}

}  // namespace
}  // namespace fabricmark::scenario_test
