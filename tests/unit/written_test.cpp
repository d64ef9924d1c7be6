// Scenario files as people write them, and as doca_perftest takes them.

#include "scenario/scenario.hpp"
#include "settings/settings_record.hpp"
#include "support.hpp"
#include "text/text_file.hpp"

namespace fabricmark::written_test {
namespace {

Scenario load(const std::string& text) {
  return load_scenario({"s.json", plain_text("s.json", text), {}}, Transport::tcp);
}

WorkloadSettings workload_of(const std::string& text) {
  return load(text).cases.at(0).workloads.at(0).settings;
}

std::string refusal(const std::string& text) {
  return complaint([&] { load(text); });
}

TEST(Written, EverySpellingGivesTheSameValues) {
  for (const char* text :
       {R"({"size": 65536, "duration": 0.5, "rate": "100Gbps", "validate": true})",
        R"({"SIZE": "64k", "Duration": "500ms", "rate": "100 Gb/s", "validate": True,})",
        R"({"size": ["64 KiB",], "duration": "5e-1", "rate": "1e11 bit/s", "validate": "YES"})",
        R"({"size": 6.5536e4, "duration": "0.5 seconds", "rate": "100 GBit/s", "validate": 1})",
        "// a\r{\"size\": \"65536\", # \"b\r\"duration\": \"500 MS\", /* , } */\r"
        "\"rate\": \"0.1Tbps\", \"validate\": TRUE, // c\r}\r",
        "{\u00a0\"size\": \"64\u00a0Ki\", \"duration\": \"500000\u202f\u03bcs\",\r\n"
        "\"rate\": \"100\u00a0Gbps\", \"validate\": true /* caf\xe9 */}"}) {
    const Case read = load(text).cases.at(0);
    const auto& settings = read.workloads.at(0).settings;
    EXPECT_EQ(std::tuple(settings.size, read.window.duration, format_rate(settings.load.rate),
                         settings.validate),
              std::tuple(65536, 500'000'000, "100Gbps", true))
        << text;
  }
}

TEST(Written, StringsAreLeftAsTheyAre) {
  EXPECT_EQ(load(R"({"description": "True, } // # /* \" ,] \\",})").run.description,
            R"(True, } // # /* " ,] \)");
}

TEST(Written, ASlipIsRefusedWithLineColumnAndCause) {
  const std::vector<std::array<std::string, 3>> slips{
      {"{\n  \"size\": 1,\n  \"Size\": 2}", "3:3", "given twice"},
      {"{\r\n\"labels\": {\"a\": 1,\r\n \"a\": 2}}", "3:2", "given twice"},
      {"{\r\"duration\": 1,5}", "2:15", "comma stands in a number"},
      {R"({"description": "é", "duration": "1,5s"})", "1:22", "has a comma"},
      {R"({"rate": "1,5Gbps"})", "1:2", "has a comma"},
      {R"({"rate": "100 GB/S"})", "1:2", "bytes or bits"},
      {R"({"size": "64KB"})", "1:2", "1000s or in 1024s"},
      {R"({"iterations": "100.000"})", "1:2", "could mark thousands"},
      {R"({"size": 1 "a"})", "1:12", "comma or colon is missing"},
      {R"({"size": 64k})", "1:12", "write \"64k\""},
      {R"({size: 1})", "1:2", "write \"size\""},
      {R"({'size': 1})", "1:2", "not the quote"},
      {"{\u201csize\u201d: 1}", "1:2", "not the quote"},
      {"{\"size\": 1\n\"qps\": 2}", "2:1", "comma or colon is missing"},
      {R"({"size": [1,,2]})", "1:13", "follows no value"},
      {R"({"size": [,]})", "1:11", "follows no value"},
      {"{\"op\": \"read}\n", "1:8", "not closed"},
      {R"({"size": 1 /* ,})", "1:12", "never closed"},
      {R"({"size": 1)", "1:11", "cut short"},
      {"{\"description\": \"caf\xe9\"}", "1:17", "save the file as UTF-8"},
      {"pattern: ring", "1:1", "starts with {"},
      {std::string(17, '['), "1:17", "nest more than 16"}};
  for (const auto& [text, place, cause] : slips)
    EXPECT_THAT(refusal(text),
                AllOf(testing::StartsWith("s.json:" + place + ": "), HasSubstr(cause)))
        << text;
  EXPECT_THAT(refusal("// nothing\n"), HasSubstr("is empty"));
}

TEST(Written, AMistakeInASecretIsNotEchoed) {
  for (const std::string value : {"SEKRET", "12SEKRET", R"("SEKRET\q")", "\"SEKRET\t\"", "\"SEKRET",
                                  "-SEKRET", "\"a\" SEKRET"})
    EXPECT_THAT(refusal(R"({"env": {"HF_TOKEN": )" + value + "}}"),
                AllOf(HasSubstr("not valid JSON"), testing::Not(HasSubstr("SEKRET"))))
        << value;
}

TEST(Written, AFileIsTheSameTextHoweverItWasSaved) {
  using namespace std::string_literals;
  for (const auto& bytes : {"a b\nc"s, "\ufeffa\u00a0b\r\nc"s, "a\u202fb\rc"s,
                            "\xff\xfe"
                            "a\0\xa0\0b\0\r\0\n\0c\0"s,
                            "\xfe\xff\0a\0 \0b\0\n\0c"s})
    EXPECT_EQ(plain_text("f", bytes), "a b\nc");
  EXPECT_EQ(plain_text("f", "```json\n{}\n```\n"), "\n{}\n\n");
  EXPECT_THAT(complaint([] {
                plain_text("f",
                           "\xff\xfe"
                           "a");
              }),
              HasSubstr("UTF-16"));
}

TEST(Written, TheLimitsHoldForAListAsAWhole) {
  EXPECT_THAT(refusal(R"({"hosts": ["a[1-10]", "b[1-999991]"]})"),
              HasSubstr("more than 1000000 names"));
  EXPECT_THAT(refusal(R"({"testNodes": [{"hostname": "a[1-2000]", "deviceName": "d[1-501]"}]})"),
              HasSubstr("more than 1000000 nodes"));
  EXPECT_THAT(refusal(R"({"hosts": "a[1-2000]", "devices": "d[1-501]"})"),
              HasSubstr("makes 1002000 endpoints"));
  EXPECT_THAT(refusal("{\"tests\": [" + join(Strings(10001, "{}")) + "]}"),
              HasSubstr("s.json:1:2: tests: makes more than 10000 cases"));
}

std::string doca(const std::string& keys) {
  return R"({"testNodes": [{"hostname": "b", "deviceName": "mlx5_[2,0]"},
                           {"HostName": "a", "devicename": "mlx5_[2,0]"}])" +
         keys + "}";
}

TEST(DocaFile, ItsDefaultsAreDocasAndNotOurs) {
  const Scenario scenario = load(doca(""));
  EXPECT_THAT(scenario.run.hosts, ElementsAre("b", "a"));
  EXPECT_THAT(scenario.run.devices, ElementsAre("mlx5_2", "mlx5_0"));
  EXPECT_EQ(scenario.cases.at(0).window.duration, 10'000'000'000);
  const auto settings = workload_of(doca(""));
  EXPECT_EQ(std::tuple(settings.pattern.name, settings.transport, settings.op, settings.size),
            std::tuple("one_to_one", Transport::rc, Operation::write, 65536));
  EXPECT_EQ(workload_of(doca(R"(, "metric": "lat")")).size, 65536);
  EXPECT_EQ(workload_of(doca(R"(, "verb": "atomic_fa", "metric": "lat")")).size, 8);
}

TEST(DocaFile, EachKeyMeansWhatOursDoes) {
  const auto record = [](const std::string& text) {
    const Case read = load(text).cases.at(0);
    return settings_record(read.window, read.workloads.at(0).settings);
  };
  const std::vector<std::pair<std::string, std::string>> twins{
      {R"("trafficPattern": "MANY_TO_ONE", "verb": "READ", "msgSize": 4096, "Duration": 3, "warmupTime": 0, "txDepth": 7)",
       R"("pattern": "many_to_one", "root": "b:mlx5_2", "op": "read", "size": 4096, "duration": 3, "warmup": 0, "depth": 7)"},
      {R"("TRAFFICPATTERN": "all_2_all", "trafficDirection": "BIDIR", "iterations": 9, "iterationSync": "true", "dataValidation": true, "txDepth": 128)",
       R"("pattern": "all_to_all", "bidirectional": true, "iterations": 9, "lockstep": true, "validate": true)"},
      {R"("trafficPattern": "RING", "trafficDirection": "UNIDIR", "verb": "send", "metric": "lat", "msgSize": 2, "rxDepth": 64, "useEce": true, "gid_index": 3)",
       R"("pattern": "ring", "op": "send", "measure": "pingpong", "size": 2, "receive_depth": 64, "ece": true, "gid_index": 3)"},
      {R"("trafficPattern": "BISECTION", "verb": "atomic_fa", "metric": "lat")",
       R"("pattern": "bisection", "op": "fetch_add", "measure": "latency")"}};
  for (const auto& [theirs, ours] : twins) {
    const std::string ece = ours.find("\"ece\"") == std::string::npos ? R"("ece": false, )" : "";
    EXPECT_EQ(record(doca("," + theirs)),
              record(R"({"transport": "rc", "qps": 1, "qp_timeout": 14, )" + ece + ours + "}"));
  }
}

TEST(DocaFile, AFlagMayMakeItsHubIdle) {
  const auto scenario =
      load_scenario({"s.json", doca(R"(, "trafficPattern": "o2m")"), {{"pattern", "ring"}}});
  EXPECT_EQ(scenario.cases.at(0).workloads.at(0).settings.pattern.name, "ring");
}

TEST(DocaFile, WhatWeCannotDoIsRefusedByName) {
  EXPECT_THAT(refusal(doca(R"(, "msgSzie": 1)")), HasSubstr("did you mean \"msgSize\"?"));
  EXPECT_THAT(refusal(doca(R"(, "qpHints": 1)")), HasSubstr("unknown key \"qpHints\""));
  EXPECT_THAT(refusal(doca(R"(, "verb": "bind")")), HasSubstr("verb: \"bind\" is not supported"));
  EXPECT_THAT(refusal(doca(R"(, "msgSize": 1, "size": 2)")), HasSubstr("already set"));
  EXPECT_THAT(refusal(R"({"testNodes": [{"hostname": "a"}]})"), HasSubstr("no \"deviceName\""));
  EXPECT_THAT(refusal(R"({"testNodes": [{"hostname": "a[1-3]", "deviceName": "d"}]})"),
              HasSubstr("ONE_TO_ONE joins 2"));
}

}  // namespace
}  // namespace fabricmark::written_test
