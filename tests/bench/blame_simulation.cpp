// Blame on a simulated fat tree of three tiers, with up to 20 faults in each run, or on small
// fabrics of random shapes, with up to 3.

#include <iostream>

#include "base/error.hpp"
#include "tests/unit/drawn_fabric.hpp"

using namespace fabricmark;

namespace {

/// Reads "SENDER RECEIVER SPINE" for each flow of one window, hosts from 0 and spines by name, and
/// prints the share of a NIC's rate that each gets. `slow` is "FROM TO SPEED" for each slow trunk.
void print_shares(const Strings& given) {
  const auto number = [&](std::size_t index) {
    return static_cast<int>(parse_count(given.at(index)));
  };
  SimulatedFabric fabric({.hosts = number(1), .hosts_per_leaf = number(2), .spines = number(3)});
  for (std::size_t index = 4; index < given.size(); index += 3)
    fabric.trunk(given[index], given.at(index + 1)).speed = std::stod(given.at(index + 2));
  std::vector<SimulatedFabric::Wires> routes;
  KeyedPath path;
  for (std::string spine; std::cin >> path.from >> path.to >> spine;) {
    const int wanted = fabric.switch_named(spine);
    if (fabric.leaf_of(path.from) == fabric.leaf_of(path.to) || wanted == std::ssize(fabric.names))
      throw InputError("each flow must cross a spine");
    while (fabric.wires[fabric.route(path)[1]].to != wanted) ++path.key.src_port;
    routes.push_back(fabric.route(path));
  }
  for (const double share : fabric.share_out(routes)) fmt::print("{}\n", share);
}

}  // namespace

int main(int count, char** words) try {
  const Strings given(words + 1, words + count);
  if (!given.empty() && given[0] == "shares") {
    print_shares(given);
    return 0;
  }
  const Strings fabrics{"cables", "traced", "silent",   "sprayed",
                        "shapes", "tables", "adaptive", "subnets"};
  if (given.size() < 3 || std::ranges::count(fabrics, given[0]) == 0)
    throw InputError(
        "usage: blame_simulation " + join(fabrics, "|") +
        " FIRST-SEED SEEDS [HOSTS]\n"
        "       blame_simulation shares HOSTS HOSTS-PER-LEAF SPINES [FROM TO SPEED]...");
  // Each rail has two pods, so that its flows cross the cores.
  const int hosts = given.size() > 3 ? static_cast<int>(parse_count(given[3])) : 512;
  const int radix = hosts >= 256 ? 16 : 4;
  FabricShape shape{.hosts = hosts,
                    .rails = 8,
                    .hosts_per_leaf = radix,
                    .spines = radix,
                    .leaves_per_pod = hosts / radix / 2,
                    .cores_per_spine = hosts / radix / 2,
                    .sprays = given[0] == "sprayed" || given[0] == "adaptive",
                    .answers_traces = given[0] != "silent"};
  CampaignScore score;
  const auto first = static_cast<int>(parse_count(given[1]));
  for (int seed = first; seed < first + parse_count(given[2]); ++seed) {
    const bool has_cables = given[0] == "cables" || (given[0] != "traced" && seed % 2 == 0);
    const bool is_small = given[0] == "shapes" || given[0] == "subnets";
    const bool is_subnet = given[0] == "tables" || given[0] == "adaptive" || given[0] == "subnets";
    const auto subnet = is_subnet ? std::optional(Topo::subnet) : std::nullopt;
    shape.tables = static_cast<Dealing>(seed % 3);
    FaultCampaign campaign =
        is_small
            ? draw_fabric(seed, subnet)
            : FaultCampaign(shape, subnet.value_or(has_cables ? Topo::cables : Topo::none), seed);
    campaign.draw_faults(is_small ? 3 : 20);
    const Judgement judgement = campaign.run(score);
    if (given[2] != "1") continue;
    fmt::print("faults: {}\n", join(campaign.faults()));
    for (const CriterionRecord& each : judgement.criteria) {
      if (each.is_missed()) fmt::print("missed {}: {}\n", each.name, each.ranks);
    }
    for (const Finding& each : judgement.findings)
      fmt::print("{} {}: {} [{}]\n", each.accuses() ? "accused" : "suspected", headline(each),
                 each.evidence, each.alternatives);
  }
  const bool names_links = given[0] == "cables" || given[0] == "traced" || given[0] == "tables";
  for (const auto& [title, list] :
       {std::pair("wrongly accused", &score.wrongly_accused), {"missed", &score.missed}}) {
    if (names_links && !list->empty()) fmt::print("{}:\n  {}\n", title, join(*list, "\n  "));
  }
  fmt::print("{}: {} faults named; precision {:.2f}%, recall {:.2f}%\n", given[0], score.right,
             100 * score.precision(), 100 * score.recall());
  for (const auto& [title, list] :
       {std::pair("healthy hosts drained", &score.healthy_hosts_drained),
        {"drained while alone on an unknown InfiniBand leaf", &score.lone_hosts_drained},
        {"broken hosts cleared", &score.broken_hosts_cleared},
        {"healthy links accused", &score.healthy_links_accused},
        {"broken links cleared", &score.broken_links_cleared},
        {"wrong verdicts", &score.wrong_verdicts}})
    fmt::print("{}: {} {}\n", title, list->size(), join(*list));
  fmt::print("at most {} windows of retests, and {:.1f} s of blame\n", score.most_retest_windows,
             to_seconds(score.longest_blame));
  return score.healthy_hosts_drained.empty() && score.broken_hosts_cleared.empty() ? 0 : 1;
} catch (const std::exception& error) {
  print_error(error.what());
  return static_cast<int>(status_of(error));
}
