// `fabricmark topology --discover`: from this host alone, or by a rank for each NIC.

#include <algorithm>
#include <iterator>

#include "cli/commands.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher_environment.hpp"
#include "cluster/result_stream.hpp"
#include "discovery/subnet_readers.hpp"
#include "fabric/topology/topology.hpp"
#include "host/machine.hpp"
#include "launch/head.hpp"
#include "output/discovery_text.hpp"
#include "output/subnet_text.hpp"
#include "run/discovery_driver.hpp"

namespace fabricmark {
namespace {

void append_strings(Strings& all, const Strings& more) {
  std::ranges::copy(more, std::back_inserter(all));
}

void read_own_subnets(FoundFabric& found, Strings& notes) {
  std::vector<HostRefusal> refusals;
  std::int32_t subnets = 0;
  const auto is_found = [&](const LocalSubnetPort& own) {
    return std::ranges::count(found.map.nics, own.guid, &NicPortRecord::id) > 0;
  };
  const auto ports = list_subnet_ports();
  std::map<const LocalSubnetPort*, SubnetRefusal> refused;
  for (const LocalSubnetPort& own : ports) {
    if (is_found(own)) continue;
    SubnetDiscovery subnet = discover_subnet(own.device, own.port, [] {});
    if (subnet.refusal) refused.emplace(&own, *subnet.refusal);
    if (subnet.refusal || share_a_switch(found.map, subnet.map)) continue;
    append_strings(notes, subnet_gap_notes(subnet));
    found.add_subnet(std::move(subnet), subnets++);
  }
  for (const auto& [own, refusal] : refused) {
    if (!is_found(*own)) refusals.emplace_back(host_name(), refusal);
  }
  // Without its library no port is listed, and asking one gives that as the reason.
  const Sysfs sysfs;
  for (const auto& device : ports.empty() ? sysfs.entries("class/infiniband") : Strings()) {
    if (sysfs.text("class/infiniband/" + device + "/ports/1/link_layer") != "InfiniBand") continue;
    if (const auto refusal = check_subnet_access(device, 1, [] {}))
      refusals.emplace_back(host_name(), *refusal);
  }
  for (const auto& [host, refusal] : refusals) found.add_refusal(refusal);
  append_strings(notes, subnet_notes(refusals));
}

/// A plan may call a NIC by its RDMA device. The rows are matched by ranks that then go again.
void read_own_neighbours(FoundFabric& found, FabricMap& plan, Strings& notes) {
  const LldpAnswer answer = ask_lldpd({}, [] {});
  // On InfiniBand nobody expects an lldpd.
  if (answer.obstacle && !found.map.is_empty()) return;
  std::vector<LldpNic> nics;
  if (answer.obstacle) nics.push_back({.host = host_name(), .device = "", .answer = answer});
  for (const LldpPort& port : answer.ports)
    nics.push_back({host_name(), port.interface, port.mac, std::nullopt, {.ports = {port}}});
  LldpMap lldp = map_lldp(nics, HostNames({Strings{host_name()}}));
  append_strings(notes, lldp_notes(nics, lldp));
  if (lldp.map.is_empty()) return;
  std::vector<RunNic> own;
  for (const NicPortRecord& row : lldp.map.nics) {
    const auto devices = Sysfs().entries("class/net/" + row.device + "/device/infiniband");
    own.push_back({row.host, row.device, devices.empty() ? "" : devices[0], "", "", row.id});
  }
  match_nics(plan, own);
  for (NicPortRecord& row : plan.nics) row.rank.reset();
  found.add(std::move(lldp.map));
}

Discovered discover_from_this_host(const Strings& plan_files) {
  TopologyReading plan;
  if (!plan_files.empty()) plan = read_topology_files(plan_files);
  Strings notes;
  for (const auto& note : plan.notes) notes.push_back("in the plan, " + note);
  FoundFabric found;
  read_own_subnets(found, notes);
  const std::size_t of_subnets = found.map.nics.size();
  read_own_neighbours(found, plan.map, notes);
  if (found.map.nics.size() > of_subnets)
    notes.emplace_back("LLDP shows only this host's own cables; add --hosts for the others'");
  std::vector<Endpoint> no_run;
  JoinedFabric joined = join_fabric(std::move(found), std::move(plan.map), no_run, PlanUse::check);
  return {std::move(joined.map), std::move(joined.check), std::move(notes)};
}

ExitStatus print_discovered(std::FILE* out, TopologyForm form, const Discovered& found) {
  if (!found.map.is_empty()) return print_topology(out, form, found.map, found.check, found.notes);
  print_error("no switch was discovered; " +
              (found.notes.empty() ? "there is no InfiniBand port that is up, no neighbour that "
                                     "speaks LLDP, and no router between the NICs"
                                   : join(found.notes, "; ")));
  return ExitStatus::could_not_run;
}

RankCommand discovery_for_ranks(TopologyForm form, const Strings& plan_files) {
  RankCommand command{"topology"};
  for (const auto& path : plan_files) command.options.push_back("--plan=" + path);
  switch (form) {
    case TopologyForm::text: break;
    case TopologyForm::json: command.options.emplace_back("--json"); break;
    case TopologyForm::csv: command.options.emplace_back("--csv"); break;
    case TopologyForm::dot: command.options.emplace_back("--dot"); break;
  }
  return command;
}

}  // namespace

ExitStatus discover_command(const TopologyOptions& options) {
  Strings plan_files = options.paths;
  append_strings(plan_files, options.plan_paths);
  const LauncherEnvironment launch = read_launch();
  const bool is_alone = launch.by_launcher
                            ? launch.size == 1
                            : options.launch.flags.empty() && slurm_allocation().empty();
  if (is_alone) return print_discovered(stdout, options.form, discover_from_this_host(plan_files));

  ScenarioSource source = options.launch;
  // An empty value, as from --exclude "$NONE", would reach the ranks as --set.
  std::erase_if(source.flags, [](const FlagValue& flag) { return flag.text.empty(); });
  source.replace_flags("discover", {"true"});
  if (!launch.by_launcher)
    return launch_ranks(source, discovery_for_ranks(options.form, plan_files), {});
  std::FILE* out = result_stream();
  DiscoveryOutcome outcome = drive_discovery(source, plan_files);
  if (outcome.discovered) outcome.status = print_discovered(out, options.form, *outcome.discovered);
  require_written(out);
  if (!has_head()) return outcome.status;
  if (outcome.is_root)
    tell_head(HeadEvent::ended, std::to_string(static_cast<int>(outcome.status)));
  return ExitStatus::pass;
}

}  // namespace fabricmark
