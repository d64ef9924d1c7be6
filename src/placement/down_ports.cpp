#include "placement/down_ports.hpp"

#include <algorithm>
#include <set>

#include "model/run_settings.hpp"
#include "output/absence_text.hpp"

namespace fabricmark {
namespace {

Finding down_port(const std::string& host, const Candidate& nic, std::int64_t hosts_up,
                  std::int64_t hosts_down) {
  // Where most hosts have it down, the others may be the ones with a cable too many.
  const bool is_usual = hosts_up >= hosts_down;
  Finding finding{.kind = FindingKind::port_down,
                  .host = host,
                  .device = nic.name,
                  .direction = Direction::both,
                  .severity = Verdict::fail,
                  .part = PartKind::nic,
                  .rail = nic.rail,
                  .proof = is_usual ? Proof::direct : Proof::none};
  describe_down_port(finding, hosts_up, hosts_down, nic.problem);
  return finding;
}

}  // namespace

std::vector<Candidate> ports_for_ranks(const Inventory& host) {
  auto nics = host.nics;
  auto spare_ranks = host.ranks - std::ranges::count_if(nics, &Candidate::is_taken);
  for (Candidate& nic : nics) {
    if (!nic.problem.empty() && nic.rail >= 0 && spare_ranks-- > 0) nic.problem.clear();
  }
  return nics;
}

std::vector<Finding> find_down_ports(const std::vector<Inventory>& hosts,
                                     const std::vector<Endpoint>& endpoints,
                                     const RunSettings& run) {
  std::map<int, std::int64_t> up_on_rail;
  std::map<int, std::int64_t> down_on_rail;
  std::set<std::string> with_rank;
  for (const Endpoint& each : endpoints) {
    ++up_on_rail[each.rail];
    with_rank.insert(each.name());
  }
  std::vector<std::pair<const Inventory*, const Candidate*>> down;
  for (const Inventory& host : hosts) {
    if (run.nics && std::ranges::count_if(host.nics, &Candidate::is_taken) >= *run.nics) continue;
    for (const Candidate& nic : host.nics) {
      if (nic.problem.empty() || !up_on_rail.contains(nic.rail)) continue;
      // Its own rank reports it.
      if (with_rank.contains(host.host + ":" + nic.name)) continue;
      ++down_on_rail[nic.rail];
      if (!run.absent.contains(host.host + ":" + nic.name)) down.emplace_back(&host, &nic);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(down.size());
  for (const auto& [host, nic] : down)
    findings.push_back(down_port(host->host, *nic, up_on_rail[nic->rail], down_on_rail[nic->rail]));
  return findings;
}

}  // namespace fabricmark
