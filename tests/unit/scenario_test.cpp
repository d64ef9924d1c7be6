#include "scenario/scenario.hpp"

#include "scenario/record.hpp"
#include "support.hpp"

namespace fabricmark {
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
  EXPECT_EQ(workloads.at(0).settings.rails, Rails::same);
  EXPECT_EQ(workloads.at(1).settings.rails, Rails::all);
}

TEST(Scenario, AFlagMayNotFlattenWorkloadsThatDiffer) {
  EXPECT_THAT(refusal(two_workloads, {{"size", "1MiB"}}), HasSubstr("--set incast.size=1MiB"));
  const auto workloads = load(two_workloads, {{"set", "incast.size=1MiB"}}).cases.at(0).workloads;
  EXPECT_EQ(workloads.at(0).settings.size, 8);
  EXPECT_EQ(workloads.at(1).settings.size, 1048576);
  EXPECT_THAT(refusal(two_workloads, {{"set", "incats.size=1"}}),
              HasSubstr("did you mean \"incast\"?"));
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
  EXPECT_THAT(refusal(R"({"root": 2})"), HasSubstr("s.json:1: root: has no effect"));
  EXPECT_THAT(load(R"({"depth": 2})", {}, Transport::tcp).warnings,
              ElementsAre(HasSubstr("depth has no effect over TCP")));
}

TEST(Scenario, MistakesNamePlaceValueAndRemedy) {
  EXPECT_EQ(refusal("{\"tests\": [\n{},\n{\"szie\": 4\n}]}"),
            "s.json:3: tests[1].szie: unknown key \"szie\"; did you mean \"size\"?");
  EXPECT_EQ(refusal(R"({"qp_timeout": 32})"),
            "s.json:1: qp_timeout: 32 is out of range; choose from 0 to 31");
  EXPECT_THAT(refusal(R"({"size": 1, "Size": 2})"), HasSubstr("given twice"));
  EXPECT_THAT(refusal(R"({"sl": 1, "service_level": 2})"), HasSubstr("already set"));
  EXPECT_THAT(refusal("{\n\"size\": 1,\n}"), AllOf(HasSubstr("s.json:3:1"), HasSubstr("comma")));
  EXPECT_THAT(refusal(R"({"size": "1,5"})"), HasSubstr("not a size"));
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
}  // namespace fabricmark
