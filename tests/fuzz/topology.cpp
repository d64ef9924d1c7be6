// The input is a plan, and behind a vertical tab what was found. Form feeds part the files of each.

#include "fabric/topology/topology.hpp"

#include <algorithm>
#include <set>

#include "base/printable.hpp"
#include "fabric/cabling/cabling_check.hpp"
#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/map_merge.hpp"
#include "fabric/topology/map_writers.hpp"
#include "fuzzing.hpp"
#include "output/cabling_text.hpp"
#include "text/text_file.hpp"

namespace fabricmark {
namespace {

const std::vector<RunNic> run_nics{{"gpu01", "mlx5_0", "ib0", "192.0.2.1", "0x00000000000000a1"},
                                   {"gpu01", "mlx5_1", "ib1", "", "", "02:00:00:00:01:01"},
                                   {"gpu02", "mlx5_0", "ib0", "", "0x00000000000000a2"}};

std::vector<Endpoint> run_endpoints() {
  std::vector<Endpoint> endpoints(run_nics.size());
  for (Rank rank = 0; rank < std::ssize(endpoints); ++rank) {
    Endpoint& endpoint = endpoints[rank];
    endpoint.rank = rank;
    endpoint.host = run_nics[rank].host;
    endpoint.device = run_nics[rank].device;
    endpoint.rail = endpoint.device == "mlx5_1" ? 1 : 0;
  }
  return endpoints;
}

/// Each file is called gpu01, since the output of lldpctl goes by its file's name.
TopologyReading read_files(std::string_view text, const RunHosts& run) {
  std::vector<TopologyFile> files;
  do {
    const std::string one(text.substr(0, text.find('\f')));
    files.push_back({"gpu01", plain_text("gpu01", one)});
    text.remove_prefix(std::min(one.size() + 1, text.size()));
  } while (!text.empty());
  return parse_topology(files, run);
}

void require_consistent(const FabricMap& map) {
  std::set<std::string> names;
  for (const SwitchRecord& it : map.switches)
    require(!it.name.empty() && names.insert(it.name).second, "a switch has a name of its own");
  for (const NicPortRecord& it : map.nics)
    require(names.contains(it.switch_name), "a NIC's cable leads to a switch");
  for (const ForwardingRecord& it : map.forwarding)
    require(names.contains(it.switch_name), "a table is that of a switch");
  std::set<Strings> rows;
  for (const CableRecord& it : map.cables) {
    require(names.contains(it.from), "a cable leaves a switch");
    require(rows.insert({it.from, it.port, it.address, it.to, it.to_port, it.to_address}).second,
            "no row repeats");
  }
  for (const CableRecord& it : map.cables) {
    require(rows.contains({it.to, it.to_port, it.to_address, it.from, it.port, it.address}),
            "each row has its reverse");
  }
}

/// The writers spell out what is not printable.
std::multiset<std::string> cabling_of(const FabricMap& map) {
  std::multiset<std::string> rows;
  const auto add = [&](const Strings& fields) { rows.insert(printable(join(fields, "|"))); };
  for (const SwitchRecord& it : map.switches) add({it.name, it.id});
  for (const NicPortRecord& it : map.nics)
    add({it.host, it.device, it.id, it.switch_name, it.switch_port});
  for (const CableRecord& it : map.cables) add({it.from, it.port, it.address, it.to, it.to_port});
  return rows;
}

/// A refusal of what was written is not caught, and so ends the fuzzer with its message.
void require_round_trip(const FabricMap& map) {
  for (const std::string& written : {map_as_csv(map), map_as_dot(map)}) {
    require(cabling_of(read_files(written, {}).map) == cabling_of(map),
            "what is written reads as the same fabric");
  }
}

/// Gives an empty map if the files are refused.
FabricMap checked_map(std::string_view text, const RunHosts& run) {
  const auto reading = if_accepted([&] { return read_files(text, run); });
  if (!reading) return {};
  require_consistent(reading->map);
  for (const auto& row : reading->rows)
    require(!row || *row < reading->map.nics.size(), "a NIC's row is in the map");
  if (run.nics.empty()) require_round_trip(reading->map);
  return reading->map;
}

void check_and_merge(const FabricMap& found, const FabricMap& plan,
                     const std::vector<Endpoint>& endpoints) {
  const CablingCheck check = check_cabling(found, plan, endpoints);
  for (const PlanAgreement& cables : {check.planned_nics, check.planned_trunks})
    require(cables.differing <= cables.compared, "only compared cables differ");
  require(check.resolved_routes <= check.routes, "only routes resolve");
  for (const Finding& finding : cabling_findings(check))
    require(!finding.evidence.empty(), "a fault has words");
  FabricMap merged = completed_by(found, plan);
  require_consistent(merged);
  assign_tiers(merged);
  summarise_tiers(CablingGraph(merged));
}

}  // namespace

void try_input(const std::string& text) {
  const std::string_view all = text;
  const auto middle = all.find('\v');
  for (const bool is_in_run : {false, true}) {
    const RunHosts run = is_in_run ? RunHosts{run_nics} : RunHosts{};
    const FabricMap plan = checked_map(all.substr(0, middle), run);
    const FabricMap found = middle != all.npos ? checked_map(all.substr(middle + 1), run) : plan;
    const auto endpoints = is_in_run ? run_endpoints() : std::vector<Endpoint>();
    check_and_merge(found, plan, endpoints);
    check_and_merge(found, {}, endpoints);
  }
}

}  // namespace fabricmark
