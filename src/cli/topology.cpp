#include <algorithm>

#include "cli/commands.hpp"
#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/topology.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {
namespace {

/// A fabric, and the run that stored it, if one did.
struct ShownFabric {
  FabricMap map;
  Strings notes{};
  std::vector<Endpoint> endpoints{};
};

ShownFabric fabric_of_result(const std::string& path) {
  ResultReader file(path);
  ShownFabric shown{file.header().fabric, {}, file.header().endpoints};
  if (shown.map.is_empty()) {
    throw InputError(
        path +
        ": this run knew no switch; run it with --topology FILE or --discover, or give the "
        "fabric's own files");
  }
  if (!file.read<Finding>().empty())
    shown.notes.emplace_back("the run has findings of its own, which `fabricmark show` prints");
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
