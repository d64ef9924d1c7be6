// Whether PFC guards the priority that the test's packets will have.

#include "output/check_text.hpp"
#include "preflight/preflight.hpp"
#include "tests/unit/simulated_cluster.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::roce_priority_test {
namespace {

/// On ports whose only lossless priority is 3.
CheckRecord qos_check(const char* trust, const char* map, int traffic_class, int service_level) {
  RunHeader header = SimulatedCluster(2, 1, "{}").header;
  for (Endpoint& each : header.endpoints) {
    each.link_layer = "RoCE";
    each.traffic_class = traffic_class;
    for (const auto& [name, value] :
         StringMap{{"pfc", "3"}, {"trust", trust}, {"dscp_priorities", map}})
      header.environment.push_back({each.host, each.device, name, value, true});
  }
  const auto text = fmt::format(R"({{"preflight": true, "service_level": {}}})", service_level);
  std::vector<Finding> findings;
  run_checks(load_scenario({"s.json", text, {}}, Transport::rc), header, findings, check_wording());
  return *std::ranges::find(header.checks, "qos", &CheckRecord::check);
}

TEST(RocePriority, FollowsThePortsMapOfDscp) {
  EXPECT_EQ(qos_check("dscp", "26:3 48:6", 106, 0).outcome, Verdict::pass);
  EXPECT_EQ(qos_check("dscp", "0-25,27-47:0 26:3", 96, 3).outcome, Verdict::warn);
  EXPECT_EQ(qos_check("dscp", "0,10:3", 0, 0).outcome, Verdict::pass);
  EXPECT_EQ(qos_check("dscp", "", 160, 0).outcome, Verdict::warn);
}

TEST(RocePriority, FollowsTheServiceLevelWhereThePortTrustsPcp) {
  EXPECT_EQ(qos_check("pcp", "", 0, 3).outcome, Verdict::pass);
  EXPECT_EQ(qos_check("pcp", "", 106, 0).outcome, Verdict::warn);
}

}  // namespace
}  // namespace fabricmark::roce_priority_test
