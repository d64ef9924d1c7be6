#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "discovery/traces.hpp"
#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/topology.hpp"
#include "output/finding_text.hpp"
#include "output/text_lines.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {
namespace {

/// A fabric, and the run that stored it, if one did.
struct ShownFabric {
  FabricMap map;
  Strings notes{};
  std::vector<Endpoint> endpoints{};
};

/// Formats 1 to 3 have only each endpoint's switch.
FabricMap map_of_endpoints(const std::vector<Endpoint>& endpoints) {
  FabricMap map;
  std::set<std::string> switches;
  std::set<std::string> nics;
  for (const Endpoint& each : endpoints) {
    if (each.switch_name.empty() || !nics.insert(each.name()).second) continue;
    if (switches.insert(each.switch_name).second) map.switches.push_back({each.switch_name});
    map.nics.push_back({each.host, each.device, each.switch_name, each.switch_port});
    map.nics.back().rank = each.rank;
  }
  return map;
}

ShownFabric fabric_of_result(const std::string& path) {
  ResultReader file(path);
  ShownFabric shown{file.header().fabric, {}, file.header().endpoints};
  if (shown.map.is_empty()) shown.map = map_of_endpoints(shown.endpoints);
  auto traces = file.read<TraceRecord>();
  const Transport first = traces.empty() ? Transport() : traces[0].transport;
  std::erase_if(traces, [&](const TraceRecord& each) { return each.transport != first; });
  const auto is_of_an_endpoint = [&](std::optional<Rank> rank) {
    return !rank || (*rank >= 0 && *rank < std::ssize(shown.endpoints));
  };
  if (!std::ranges::all_of(shown.map.nics, is_of_an_endpoint, &NicPortRecord::rank) ||
      !std::ranges::all_of(traces, is_of_an_endpoint, &TraceRecord::src) ||
      !std::ranges::all_of(traces, is_of_an_endpoint, &TraceRecord::dst))
    throw file.damaged("it names a rank that it does not have");
  add_traced_fabric(shown.endpoints, {.records = std::move(traces)}, shown.map);
  if (shown.map.is_empty()) {
    throw InputError(
        path +
        ": this run knew no switch; run it with --topology FILE or --discover, or give the "
        "fabric's own files");
  }
  for (const Finding& each : file.read<Finding>()) {
    if (each.part != PartKind::cluster || each.kind == FindingKind::wrong_topology ||
        each.kind == FindingKind::incomplete_discovery)
      shown.notes.push_back("the run itself named " + headline(each));
  }
  shown.notes = first_few(shown.notes, "--csv findings");
  return shown;
}

ShownFabric fabric_of_files(const Strings& paths) {
  const auto result = std::ranges::find_if(paths, Hdf5File::is_one);
  if (result == paths.end()) {
    TopologyReading reading = read_topology_files(paths);
    return {std::move(reading.map), std::move(reading.notes)};
  }
  if (paths.size() > 1)
    throw InputError(*result +
                     ": a result file has a whole fabric; give it alone, and a plan with --plan");
  return fabric_of_result(*result);
}

}  // namespace

ExitStatus topology_command(const TopologyOptions& options) {
  if (options.paths.empty())
    throw InputError(
        "topology needs a file or --discover, as in: fabricmark topology ibnetdiscover.txt");
  ShownFabric shown = fabric_of_files(options.paths);
  TopologyReading plan;
  if (!options.plan_paths.empty()) {
    RunHosts run;
    for (const Endpoint& each : shown.endpoints) {
      run.nics.push_back({each.host, each.device,
                          each.device == each.interface ? each.rdma_device : each.interface,
                          each.address, each.guid, each.mac});
      run.names.add(each.host);
    }
    plan = read_topology_files(options.plan_paths, run);
    for (const std::string& note : plan.notes) shown.notes.push_back("in the plan, " + note);
  }
  assign_tiers(shown.map);
  return print_topology(stdout, options.form, shown.map,
                        check_cabling(shown.map, plan.map, shown.endpoints), shown.notes);
}

}  // namespace fabricmark
