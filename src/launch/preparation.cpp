#include "launch/preparation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include <cstdlib>
#include <iterator>
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "cluster/head_link.hpp"
#include "host/machine.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

namespace fs = std::filesystem;

Strings hosts_to_ask(const Scenario& scenario) {
  return scenario.run.hosts.empty() ? Strings{"localhost"} : scenario.run.hosts;
}

/// A node that Slurm did not give us is not thereby broken.
void require_allocated(const Scenario& scenario) {
  const auto allocation = slurm_allocation();
  const auto outside = HostSet(allocation).missing_of(scenario.run.hosts);
  if (allocation.empty() || outside.empty()) return;
  throw InputError(
      fmt::format("{}: this Slurm job has {}, and not {}; ask for those nodes, or leave them out "
                  "with --exclude",
                  scenario.places.of("hosts"), fold_names(allocation), fold_names(outside)));
}

/// A launcher that does not find our folder on a host takes another, and says nothing.
void require_folder(const Answer& first, const RunSettings& run) {
  const auto here = fs::current_path();
  if (first.folder == here || fs::path(run.output).is_absolute()) return;
  throw InputError(fmt::format(
      "rank 0 writes the result on {}, which has no folder {}; work in a shared folder, or give "
      "--output a full path there",
      first.host, here.string()));
}

/// A host that was named by an alias or an address looks for its devices under its own name.
ScenarioSource with_own_names(const ScenarioSource& source, const Scenario& scenario,
                              const Roster& roster) {
  const DeviceLists lists(scenario.run.devices);
  const Strings asked = hosts_to_ask(scenario);
  Strings devices;
  bool renamed = false;
  for (std::size_t index = 0; lists.differ() && index < asked.size(); ++index) {
    const auto& own_name = roster.expected[index];
    renamed = renamed || lists.of(own_name) != lists.of(asked[index]);
    std::ranges::move(on_host(own_name, lists.of(asked[index])), std::back_inserter(devices));
  }
  return renamed ? with_flag(source, "devices", join(devices, ",")) : source;
}

ScenarioSource for_ranks(ScenarioSource source, const Scenario& scenario, const Roster& roster) {
  if (!scenario.run.hosts.empty()) source = with_hosts(source, roster.expected);
  source = with_own_names(source, scenario, roster);
  if (!roster.shared_devices.empty())
    source = with_flag(source, "devices", join(roster.shared_devices, ","));
  source = with_flag(source, "absent", std::nullopt);
  for (const auto& [part, cause] : roster.absent)
    source.flags.push_back({"absent", part + "=" + cause});
  if (!roster.unconfirmed.empty())
    source = with_flag(source, "unconfirmed", fold_names(roster.unconfirmed));
  return source;
}

Strings rank_arguments(ScenarioSource source, bool json) {
  // The command shows these already, and mpirun would look into them for its own options.
  for (const char* name : {"launcher", "launcher_args"})
    source = with_flag(source, name, std::nullopt);
  return run_arguments(source, json);
}

}  // namespace

ScenarioSource with_launch_hosts(const ScenarioSource& source) {
  const Scenario scenario = load_scenario(with_host_file_read(source));
  const auto named = scenario.run.hosts.empty() ? slurm_allocation() : scenario.run.hosts;
  const auto hosts =
      HostSet(scenario.run.exclude).missing_of(named.empty() ? Strings{host_name()} : named);
  if (hosts.empty())
    throw InputError(scenario.places.of("exclude") + ": leaves no host; exclude fewer");
  if (const auto idle = HostSet(named).missing_of(scenario.run.exclude);
      !named.empty() && !idle.empty())
    fmt::print(stderr, "fabricmark: note: {}: {} is not among the hosts\n",
               scenario.places.of("exclude"), fold_names(idle));
  if (named.empty() && !DeviceLists(scenario.run.devices).differ()) return source;
  for (const auto& host : hosts)
    at_place(scenario.places.of("hosts"), [&] { check_host_name(host); });
  return with_hosts(source, hosts);
}

std::vector<Reply> survey_for(const ScenarioSource& source) {
  const Scenario scenario = load_scenario(source);
  require_allocated(scenario);
  const Launcher launcher(scenario);
  launcher.clear_environment();
  // MPI starts before a rank has read the scenario. Both launchers pass these on.
  for (const auto& [name, value] : scenario.run.env) {
    if (name.starts_with("OMPI_MCA_")) setenv(name.c_str(), value.c_str(), 1);
  }
  ask_for_news();
  return survey_hosts(launcher, hosts_to_ask(scenario), survey_arguments(source, scenario.run),
                      scenario.run.launch_timeout);
}

Preparation prepare_launch(const ScenarioSource& source, const std::vector<Reply>& replies,
                           bool json) {
  const Scenario scenario = load_scenario(source);
  Preparation prepared;
  const Roster& roster = prepared.roster = make_roster(replies, scenario);
  const Answer& first = *std::ranges::find(replies, roster.hosts[0].host, &Reply::host)->answer;
  require_folder(first, scenario.run);

  auto given = for_ranks(source, scenario, roster);
  if (!source.path.empty() && first.scenario_digest != digest_of(source.text)) {
    given.path = "/dev/stdin";
    prepared.input = source.text;
  }
  prepared.command = Launcher(scenario).command(roster.hosts, rank_arguments(given, json));
  if (!roster.shared_devices.empty()) {
    prepared.notes.push_back(
        fmt::format("{} is the only NIC, so two ranks share it and no cable is tested",
                    roster.seats[0].device));
  }
  return prepared;
}

Strings assumed_command(const ScenarioSource& source, std::int64_t ranks_per_host) {
  const Scenario scenario = load_scenario(source);
  std::vector<Allotment> hosts;
  const DeviceLists lists(scenario.run.devices);
  for (const auto& host : hosts_to_ask(scenario))
    hosts.push_back({host, lists.differ() ? std::ssize(lists.of(host)) : ranks_per_host});
  return Launcher(scenario).command(hosts, rank_arguments(source, false));
}

}  // namespace fabricmark
