#include "peers/peer.hpp"

#include "scenario/device_lists.hpp"
#include "scenario/scenario.hpp"
#include "support.hpp"

namespace fabricmark::peers_test {
namespace {

const Client client{"me.lab", {{"ib0", 1, {0xffff, 0x8002, 0}}, {"dual", 1}, {"dual", 2}}};

Translation translation_of(const std::string& line) {
  const Strings words = split(line, ' ');
  return translate(*std::ranges::find(peers(), words[0], &Peer::command),
                   {words.begin() + 1, words.end()}, client);
}

/// The native flags, by name.
StringMap flags_of(const std::string& line) {
  StringMap flags;
  std::string last;
  for (const auto& word : translation_of(line).arguments) {
    if (word.starts_with("--")) {
      flags[last = word.substr(2)];
    } else if (!last.empty()) {
      flags[last] = word;
    }
  }
  return flags;
}

/// That `more` changes `base` in just these flags; "-" takes one away.
void expect_changes(const std::string& base,
                    const std::vector<std::pair<std::string, StringMap>>& table) {
  for (const auto& [more, changes] : table) {
    StringMap expected = flags_of(base);
    for (const auto& [flag, text] : changes) expected[flag] = text;
    std::erase_if(expected, [](const auto& each) { return each.second == "-"; });
    EXPECT_EQ(flags_of(base + " " + more), expected) << more;
  }
}

TEST(Perftest, EachProgramHasItsOwnDefaults) {
  const std::vector<std::array<std::string, 5>> programs{
      {"ib_write_bw", "write", "", "65536", "5000"},
      {"read_bw", "read", "", "65536", "1000"},
      {"send_bw", "send", "", "65536", "1000"},
      {"atomic_bw", "fetch_add", "", "8", "1000"},
      {"write_lat", "write", "pingpong", "2", "1000"},
      {"send_lat", "send", "pingpong", "2", "1000"},
      {"read_lat", "read", "latency", "2", "1000"},
      {"atomic_lat", "fetch_add", "latency", "8", "1000"}};
  for (const auto& [program, op, measure, size, count] : programs) {
    StringMap expected{{"hosts", "me.lab,far"}, {"devices", "ib0"}, {"pattern", "one_to_one"},
                       {"transport", "rc"},     {"op", op},         {"size", size},
                       {"iterations", count}};
    expected.merge(measure.empty() ? StringMap{{"qps", "1"}, {"depth", "128"}}
                                   : StringMap{{"measure", measure}});
    EXPECT_EQ(flags_of("perftest " + program + " far"), expected);
  }
}

TEST(Perftest, FlagsKeepTheirMeaningsAndUnits) {
  expect_changes(
      "perftest write_bw far",
      {{"-d dual", {{"devices", "dual:1"}}},
       {"--ib-dev=x -i2 -x 3 -m 1024", {{"devices", "x:2"}, {"gid-index", "3"}, {"mtu", "1024"}}},
       {"-q 8 -n 10 -s 4K", {{"qps", "8"}, {"iterations", "80"}, {"size", "4K"}}},
       {"-aFb --report_gbits", {{"size", "2..8MiB"}, {"bidirectional", ""}}},
       {"-D 10 -n 7", {{"duration", "10"}, {"iterations", "-"}}},
       {"-D 10 -f 2",
        {{"duration", "6s"}, {"warmup", "2"}, {"cooldown", "2"}, {"iterations", "-"}}},
       {"-t 16 -l 4 -Q 100 -I 0",
        {{"depth", "16"}, {"batch", "4"}, {"signal-interval", "16"}, {"inline", "0"}}},
       {"-u 20 -S 3 --tclass 106 --flow_label=7",
        {{"qp-timeout", "20"},
         {"service-level", "3"},
         {"traffic-class", "106"},
         {"flow-label", "7"}}},
       {"-R -T 41 -x 3", {{"connect", "rdma_cm"}, {"traffic-class", "41"}}},
       {"--pkey_index=1 -c UC", {{"pkey", "0x8002"}, {"transport", "uc"}}},
       {"--rate_limit=2.5 -q 4", {{"rate", "10Gbps"}, {"qps", "4"}, {"iterations", "20000"}}},
       {"--rate_limit=2.5 -q 4 --rate_limit_type=SW",
        {{"rate", "2.5Gbps"}, {"qps", "4"}, {"iterations", "20000"}}},
       {"--rate_limit=1000 --rate_units=M", {{"rate", "8.388608Gbps"}}},
       {"--rate_limit=1000 --rate_units=p", {{"rate", "1000ops"}}},
       {"--use_hugepages --disable_pcie_relaxed --data_validation",
        {{"huge-pages", ""}, {"relaxed-ordering=false", ""}, {"validate", ""}}},
       {"--numa_node=1", {{"numa", "1"}}},
       {"--disable_numa", {{"numa", "off"}}},
       {"--pin_cores=2,3", {{"cores", "2,3"}}},
       {"--use_cuda=3", {{"memory", "gpu"}, {"gpus", "3"}, {"registration", "peermem"}}},
       {"--use_cuda 3 --use_cuda_dmabuf",
        {{"memory", "gpu"}, {"gpus", "3"}, {"registration", "dmabuf"}}},
       {"-- --duration 1 --qps 2", {{"duration", "1"}, {"iterations", "-"}, {"qps", "2"}}}});
  expect_changes("perftest send_bw far", {{"-c UD -m 2048 -r 99 --use-srq",
                                           {{"transport", "ud"},
                                            {"mtu", "2048"},
                                            {"size", "2048"},
                                            {"receive-depth", "99"},
                                            {"srq", ""}}}});
  expect_changes(
      "perftest atomic_lat far",
      {{"-A CMP_AND_SWAP -o 4 -t 9", {{"op", "compare_swap"}, {"outstanding-reads", "4"}}}});
  EXPECT_THAT(translation_of("perftest send_lat far -R -x 3 -t 9").notes,
              ElementsAre(HasSubstr("-x has no effect"), HasSubstr("-t has no effect")));
  for (const std::string self : {"me", "ME.lab", "localhost"}) {
    const auto flags = flags_of("perftest write_bw " + self);
    EXPECT_TRUE(flags.at("devices") == "ib0,ib0" && !flags.contains("hosts")) << self;
  }
}

TEST(Doca, FlagsKeepTheirMeaningsAndUnits) {
  EXPECT_EQ(flags_of("doca -d x -n far"), (StringMap{{"hosts", "me.lab,far"},
                                                     {"devices", "x"},
                                                     {"pattern", "one_to_one"},
                                                     {"transport", "rc"},
                                                     {"op", "write"},
                                                     {"size", "65536"},
                                                     {"duration", "10s"}}));
  expect_changes(
      "doca -d x -n far",
      {{"-m bw -v write -c RC -N 1 -r ibv", {}},
       {"-m lat -s 2 -D 30", {{"measure", "pingpong"}, {"size", "2"}, {"duration", "30"}}},
       {"-m lat -v atomic_fa", {{"measure", "latency"}, {"op", "fetch_add"}, {"size", "8"}}},
       {"-v READ", {{"op", "read"}, {"qps", "1"}}},
       {"-N 4 -q 2 -b", {{"threads", "4"}, {"qps", "8"}, {"bidirectional", ""}}},
       {"-C 5-7", {{"threads", "3"}, {"qps", "3"}, {"cores", "5-7"}}},
       {"--server_device y --use_ece", {{"devices", "me.lab/x,far/y"}, {"ece", ""}}},
       {"-M cuda -G 2", {{"memory", "gpu"}, {"gpus", "2"}}},
       {"-M cuda_data_direct", {{"memory", "gpu"}, {"registration", "data_direct"}}},
       {"--server_mem_type cuda_dmabuf",
        {{"src-memory", "host"}, {"dst-memory", "gpu"}, {"registration", "dmabuf"}}}});
  expect_changes("doca -d x -n n[1-4] --traffic_pattern r",
                 {{"--dry-run", {{"hosts", "n[1-4]"}, {"pattern", "ring"}}}});
  EXPECT_THAT(translation_of("doca -f s.json -D 3").arguments,
              ElementsAre("run", "s.json", "--duration", "3"));
}

TEST(Peers, ARefusalNamesTheFlagAsItWasTyped) {
  const std::vector<std::pair<std::string, std::string>> refused{
      {"perftest write_bw far --odp", "--odp is not supported"},
      {"perftest write_bw far --mmap=x", "--mmap is not supported"},
      {"perftest write_bw far -FO", "-O is not supported"},
      {"perftest write_bw far --tclsas=3", "did you mean --tclass?"},
      {"perftest write_bw far -c XRC", "-c: \"XRC\" is not supported"},
      {"perftest write_bw far --size=1,5", "--size: \"1,5\" has a comma"},
      {"perftest write_bw far -s 1 --size 2", "--size: is given as 1 and as 2"},
      {"perftest write_bw far -d -F", "-d: has no value"},
      {"perftest write_bw far -q", "-q: has no value"},
      {"perftest write_bw far --all=1", "--all: takes no value"},
      {"perftest write_bw far -D 4 -f 2", "-f: two margins leave nothing"},
      {"perftest write_bw far --pkey_index 2", "no P_Key at index 2"},
      {"perftest write_bw far --numa_node 0 --pin_cores 1", "does not go with --pin_cores"},
      {"perftest write_bw far --rate_limit 5G", "--rate_limit: \"5G\""},
      {"perftest write_lat far -q 2", "-q: is for the bandwidth tests"},
      {"perftest write_bw far farther", "unexpected argument \"farther\""},
      {"perftest write_bw", "no server to start"},
      {"perftest raw_ethernet_bw far", "\"raw_ethernet_bw\" is not supported"},
      {"doca -d x", "no server to start"},
      {"doca -d x -n far -b --server_mem_type cuda", "does not go with -b"},
      {"doca -f s.json --server_mem_type cuda", "does not go with -f"},
      {"doca -d x -n far --traffic_pattern m2o --server_mem_type cuda", "only in o2o, o2m and b"},
      {"doca -d x -n far -H", "-H is not supported"},
      {"doca -d x -n far -M nullmr", "-M: \"nullmr\" is not supported"},
      {"doca -d x -n far -r dv", "-r: \"dv\" is not supported"},
      {"doca -d x -n n[1-3]", "-n: names 3 hosts"},
      {"doca -f s.json -v read", "-v: does not go with -f"}};
  for (const auto& each : refused)
    EXPECT_THAT(complaint([&] { translation_of(each.first); }), HasSubstr(each.second));
}

TEST(DeviceLists, AHostTakesItsOwnEntriesOrElseThePlainOnes) {
  const DeviceLists lists({"a", "N1/c", "b", "n1/a", "n2.lab/d", "10.0.0.1/e"});
  EXPECT_THAT(lists.of("n1.lab"), ElementsAre("c", "a"));
  EXPECT_THAT(lists.of("n2"), ElementsAre("d"));
  EXPECT_THAT(lists.of("10.0.0.1"), ElementsAre("e"));
  for (const char* other : {"n", "n10", "n2.other", "10.0.0.10"})
    EXPECT_THAT(lists.of(other), ElementsAre("a", "b")) << other;

  const auto load = [](const std::string& devices) {
    return load_scenario({"", "", {{"hosts", "n[1-2]"}, {"devices", devices}}});
  };
  EXPECT_THAT(complaint([&] { load("n1/a"); }), HasSubstr("no device for n2"));
  EXPECT_THAT(complaint([&] { load("n1/"); }), HasSubstr("is not a device"));
  EXPECT_THAT(load("a,n3/b").warnings, ElementsAre(HasSubstr("names n3")));
}

}  // namespace
}  // namespace fabricmark::peers_test
