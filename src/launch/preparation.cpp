#include "launch/preparation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "cluster/head_link.hpp"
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
                  scenario.origins.of("hosts"), fold_names(allocation), fold_names(outside)));
}

/// A launcher that does not find our folder on a host takes another, and says nothing.
void require_folder(const HostSurvey& first, const RunSettings& run) {
  const auto here = fs::current_path();
  if (first.folder == here || fs::path(run.output).is_absolute()) return;
  throw InputError(fmt::format(
      "rank 0 writes the result on {}, which has no folder {}; work in a shared folder, or give "
      "--output a full path there",
      first.host, here.string()));
}

/// From the first call on, our environment no longer says how the job asked for its tasks and GPUs.
const JobGres& job_gres() {
  static const JobGres gres = [] {
    JobGres held = ask_job_gres();
    if (!slurm_allocation().empty()) forget_job_layout(!held.empty());
    return held;
  }();
  return gres;
}

/// Each host gets all its GPUs, unless the launcher cannot give some hosts more than others.
Launcher launcher_for(const Scenario& scenario, Preparation& prepared) {
  const JobGres least = least_gres(job_gres());
  Strings richer;
  for (const HostSlots& each : prepared.launch_plan.hosts) {
    const auto own = job_gres().find(each.host);
    if (own != job_gres().end() && own->second != least.at(each.host)) richer.push_back(each.host);
  }
  if (richer.empty()) return Launcher(scenario, least);
  Launcher exact(scenario, job_gres());
  if (exact.can_grant_gres(prepared.launch_plan.hosts)) return exact;
  prepared.notes.push_back(fmt::format(
      "the job's nodes differ in their GPUs, and {} may give the ranks on {} only what all have "
      "({}); test each kind of node in a job of its own",
      exact.program(), fold_names(richer), gres_text(least.begin()->second)));
  return Launcher(scenario, least);
}

/// The ranks know the names that the survey got from them, and not those that only we have.
std::vector<Strings> names_to_tell(const std::vector<SurveyResult>& results,
                                   const LaunchPlan& launch_plan) {
  std::set<std::string> with_ranks;
  for (const HostSlots& each : launch_plan.hosts) with_ranks.insert(each.host);
  std::vector<Strings> told;
  for (const SurveyResult& result : results) {
    if (!with_ranks.contains(result.host)) {
      if (result.names.size() > 1) told.push_back(result.names);
    } else if (result.host != "localhost" &&
               std::ranges::count(result.answer->aliases, result.host) == 0) {
      told.push_back({result.own_name(), result.host});
    }
  }
  return told;
}

/// What the survey found reaches the ranks as flags.
ScenarioSource for_ranks(const ParsedScenario& parsed, const LaunchPlan& launch_plan) {
  ScenarioSource source = parsed.source();
  if (!parsed.run().hosts.empty())
    source.replace_flags("hosts", {fold_in_order(launch_plan.expected)});
  if (!launch_plan.shared_devices.empty())
    source.replace_flags("devices", {join(launch_plan.shared_devices, ",")});
  source.replace_flags("absent", format_entries(launch_plan.absent));
  if (!launch_plan.unconfirmed.empty())
    source.replace_flags("unconfirmed", {fold_names(launch_plan.unconfirmed)});
  return source;
}

Strings rank_arguments(ScenarioSource source, const RankCommand& command) {
  // The command shows these already, and mpirun would look into them for its own options.
  for (const char* name : {"launcher", "launcher_args"}) source.replace_flags(name, {});
  return run_arguments(source, command);
}

}  // namespace

std::vector<SurveyResult> survey_for(const ParsedScenario& parsed,
                                     const std::vector<SurveyResult>& earlier) {
  const Scenario& scenario = parsed.provisional();
  require_allocated(scenario);
  const Launcher launcher(scenario, least_gres(job_gres()));
  launcher.request_gres();
  // MPI starts before a rank has read the scenario. Both launchers pass these on.
  for (const auto& [name, value] : scenario.run.env) {
    if (name.starts_with("OMPI_MCA_")) setenv(name.c_str(), value.c_str(), 1);
  }
  ask_for_events();
  std::vector<SurveyResult> results;
  for (const auto& host : hosts_to_ask(scenario)) results.push_back({host});
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    results.at(index).names = earlier[index].names;
    results[index].was_up = earlier[index].was_up || earlier[index].answer;
  }
  results =
      survey_hosts(launcher, std::move(results), survey_arguments(parsed.source(), scenario.run),
                   scenario.run.launch_timeout);
  name_results(results);
  return results;
}

Preparation prepare_launch(ParsedScenario parsed, const std::vector<SurveyResult>& results,
                           const RankCommand& command) {
  refuse_doubles(results, parsed.provisional());
  Preparation prepared{.launch_input = command.input};
  for (const SurveyResult& result : results) prepared.names.add(result.own_name(), result.names);
  parsed.use_own_names(prepared.names);
  const ScenarioSource& source = parsed.source();
  const Scenario& scenario = parsed.provisional();
  const HostSet excluded(scenario.run.exclude);
  std::vector<SurveyResult> wanted;
  for (const SurveyResult& result : results) {
    if (!excluded.contains(result.own_name())) {
      wanted.push_back(result);
    } else {
      prepared.notes.push_back(result.host + " is excluded, by another of its names");
    }
  }
  if (wanted.empty())
    throw InputError(scenario.origins.of("exclude") + ": leaves no host; exclude fewer");
  const LaunchPlan& launch_plan = prepared.launch_plan = make_launch_plan(wanted, scenario);
  prepared.launch_input.host_names = names_to_tell(results, launch_plan);
  const HostSurvey& first =
      *std::ranges::find(results, launch_plan.hosts[0].host, &SurveyResult::host)->answer;
  if (command.writes_result()) require_folder(first, scenario.run);

  auto given = for_ranks(parsed, launch_plan);
  if (!source.path.empty() && first.scenario_digest != digest_of(source.text)) {
    given.path = piped_scenario;
    prepared.launch_input.scenario = source.text;
  }
  // The ranks need it before they have the scenario.
  if (!source.text.empty() && scenario.run.launch_timeout != default_settings().run.launch_timeout)
    given.replace_flags("launch_timeout", {format_duration(scenario.run.launch_timeout)});
  prepared.command =
      launcher_for(scenario, prepared).command(launch_plan.hosts, rank_arguments(given, command));
  if (!launch_plan.shared_devices.empty()) {
    prepared.notes.push_back(
        fmt::format("{} is the only NIC, so two ranks share it and no cable is tested",
                    launch_plan.infos[0].device));
  }
  return prepared;
}

Strings assumed_command(const ParsedScenario& parsed, std::int64_t ranks_per_host) {
  const Scenario& scenario = parsed.provisional();
  std::vector<HostSlots> hosts;
  const DeviceLists lists(scenario.run.devices);
  for (const auto& host : hosts_to_ask(scenario))
    hosts.push_back({host, lists.differ() ? std::ssize(lists.of(host)) : ranks_per_host});
  return Launcher(scenario, job_gres()).command(hosts, rank_arguments(parsed.source(), {}));
}

}  // namespace fabricmark
