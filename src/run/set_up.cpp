#include "run/set_up.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/build_info.hpp"
#include "base/ranges.hpp"
#include "base/secrets.hpp"
#include "base/units.hpp"
#include "cluster/collectives.hpp"
#include "cluster/head_link.hpp"
#include "host/machine.hpp"
#include "launch/host_survey.hpp"
#include "output/cabling_text.hpp"
#include "output/check_text.hpp"
#include "output/discovery_text.hpp"
#include "placement/fabric_discovery.hpp"
#include "placement/inventory.hpp"
#include "placement/name_exchange.hpp"
#include "placement/support.hpp"
#include "placement/unfit_nics.hpp"
#include "preflight/loss_counters.hpp"
#include "preflight/preflight.hpp"
#include "scenario/job_files.hpp"
#include "settings/settings_record.hpp"
#include "store/result_claim.hpp"
#include "transport/transport_info.hpp"
#include "window/counter_sampler.hpp"
#include "window/window_run.hpp"

namespace fabricmark {
namespace {

/// Returns the rate of which a job's `load` is a share. A slow link is offered the load of a
/// healthy one, and the endpoints of one cable divide it.
std::vector<std::optional<double>> link_shares(const std::vector<Endpoint>& endpoints) {
  std::map<std::pair<std::string_view, std::string_view>, int> sharers;
  for (const Endpoint& each : endpoints) ++sharers[{each.host, each.cable}];
  std::vector<std::optional<double>> shares;
  for (const Endpoint& each : endpoints) {
    auto& gbps = shares.emplace_back(each.expected_gbps ? each.expected_gbps : each.ceiling_gbps());
    if (gbps) *gbps /= sharers[{each.host, each.cable}];
  }
  return shares;
}

}  // namespace

void check_launch(const LauncherEnvironment& launch, const ScenarioSource& source) {
  if (launch.size.value_or(launch.by_launcher ? 2 : 1) > 1) return;
  // A mistake in the scenario is the more useful message.
  load_scenario(with_text(source));
  throw InputError(
      "there is only 1 rank, and a run needs at least 2; leave the launcher out, or start one per "
      "NIC, as in: mpirun -np 2 "
      "--bind-to none fabricmark run ...");
}

Nanos find_launch_timeout(const ScenarioSource& source) {
  std::error_code missing;
  const bool is_pipe = std::filesystem::is_other(source.path, missing);
  ScenarioSource flag_alone;
  flag_alone.flags = source.flags;
  std::erase_if(flag_alone.flags,
                [](const FlagValue& flag) { return flag.name != "launch_timeout"; });
  try {
    const bool reads_file = flag_alone.flags.empty() && !is_pipe && !has_head();
    return load_scenario(reads_file ? with_text(source) : flag_alone).run.launch_timeout;
  } catch (const InputError&) {
    // Rank 0 reports a mistake later, and the other ranks need not have the file.
    return default_settings().run.launch_timeout;
  }
}

void SetUp::place(ScenarioSource& source, bool claims_result) {
  if (messenger_.size() == 1) {
    throw AgreedError(ExitStatus::could_not_run,
                      "the ranks did not find each other; use srun --mpi=pmix, or the mpirun of "
                      "the MPI library that fabricmark was built with");
  }
  const auto build = own_build();
  const auto root_build = broadcast(messenger_, build);
  agree(messenger_, [&] {
    if (build == root_build) return;
    throw RunError(
        fmt::format("runs fabricmark {}, but rank 0 runs {}; install one build on every host",
                    build, root_build));
  });
  LaunchInput launch_input;
  std::optional<ParsedScenario> parsed;
  agree_with_root(messenger_, [&] {
    launch_input = head_.read_launch_input([this] { messenger_.poll(); });
    tell_head(HeadEvent::started);
    source.text = launch_input.scenario;
    parsed.emplace(with_text(source)).read_host_file();
    source = parsed->source();
    if (claims_result) job_files_ = read_job_files(*parsed, std::move(launch_input.job_files));
    if (claims_result) claim_result(parsed->run());
  });
  source = broadcast(messenger_, source);
  if (!parsed) parsed.emplace(source);
  messenger_.set_timeout(parsed->run().rank_timeout);
  for (const auto& [name, value] : parsed->run().env) setenv(name.c_str(), value.c_str(), 1);

  const HostNames names = exchange_host_names(messenger_, parsed->run(), launch_input.host_names);
  agree(messenger_, [&] { parsed->use_own_names(names); });
  placement_ =
      place_ranks(messenger_, parsed->provisional(), names, launch_input.retest.set_up.nics);
  placement_.plan = std::move(launch_input.plan);
  retest_ = std::move(launch_input.retest);
  scenario_ = parsed->expand(automatic_transport(placement_.cluster_has_rdma));
}

CablingCheck SetUp::map_the_fabric(const Strings& plan_files) {
  // The traces are addressed as the preflight's traffic is.
  Case traced = scenario_.cases[0];
  Transport& transport = traced.workloads[0].settings.transport;
  transport = transport_info(transport).preflight;
  RankSession session{messenger_, placement_, cores_, scenario_.run.rank_timeout};
  return map_fabric(
      messenger_, scenario_, plan_files,
      [&](const std::vector<KeyedPath>& paths) { return trace_paths(session, traced, paths); },
      placement_);
}

CablingCheck SetUp::discover(ScenarioSource source, const Strings& plan_files) {
  place(source, false);
  placement_.warnings.clear();
  return map_the_fabric(plan_files);
}

RunHeader SetUp::run(ScenarioSource source, const Strings& command_line,
                     const std::string& mpi_library) {
  place(source, true);
  const CablingCheck cabling = map_the_fabric({});
  decide_on_root(messenger_, scenario_.cases, [&] { lay_out(); });
  rest_unfit_nics(messenger_, placement_, scenario_);
  const auto unable_ranks = skip_unsupported(messenger_, placement_, cores_, scenario_);
  describe_cores(messenger_, cores_, *std::ranges::min_element(scenario_.cases, {}, &Case::skipped),
                 placement_);
  if (std::ranges::any_of(scenario_.cases, [](const Case& each) { return each.window.counters; })) {
    placement_.counter_names = list_counters(messenger_, placement_);
    if (messenger_.rank() == 0)
      std::ranges::move(note_uncounted_loss(placement_.endpoints, placement_.counter_names),
                        std::back_inserter(placement_.warnings));
  }
  RunHeader header;
  agree_with_root(messenger_, [&] {
    header = make_header(source, command_line, mpi_library);
    run_checks(scenario_, header, placement_.findings, check_wording());
    if (!header.fabric.is_empty() || cabling.plan != PlanStanding::none)
      add_cabling_check(cabling, header, placement_.findings);
    add_discovery_check(cabling, header, placement_.findings);
    add_missed_tests(unable_ranks, scenario_, header, placement_.findings);
    scenario_.run.output = claim_->path();
  });
  return header;
}

void SetUp::lay_out() {
  jobs_ = JobMaker(std::move(job_files_), link_shares(placement_.endpoints),
                   [this] { messenger_.poll(); });
  lay_out_what_is_left(*placement_.table, scenario_, jobs_, !retest_.is_empty());
  std::ranges::copy(jobs_.notes(), std::back_inserter(scenario_.warnings));
}

/// The claim comes before the file is read to be resumed, so that no other run adds to it
/// meanwhile.
void SetUp::claim_result(const RunSettings& run) {
  using enum ResultClaim::Intent;
  if (run.output.empty()) {
    claim_.emplace(format_utc(wall_now(), "fabricmark-%Y%m%d-%H%M%S.h5"), find_free_name);
  } else if (run.resume) {
    claim_.emplace(run.output, is_relaunch() ? take_over : resume);
  } else {
    claim_.emplace(run.output, run.force ? overwrite : create);
  }
}

RunHeader SetUp::make_header(const ScenarioSource& source, const Strings& command_line,
                             const std::string& mpi_library) const {
  RunHeader header;
  header.info = {program_version(),
                 build_description(),
                 masked_command(command_line),
                 masked_json(source.text),
                 format_utc(wall_now()),
                 mpi_library,
                 masked_json(settings_record(scenario_.run)),
                 environment("SLURM_JOB_ID"),
                 environment("SLURM_JOB_NODELIST")};
  header.endpoints = placement_.endpoints;
  header.fabric = placement_.fabric;
  header.plan = placement_.plan;
  header.retest = retest_;
  header.job_files = jobs_.files();
  Strings hosts;
  for (const Endpoint& each : header.endpoints) hosts.push_back(each.host);
  const RunInfo& info = header.info;
  header.launches = {{0, info.started_utc, info.job_id, info.node_list, fold_names(hosts),
                      info.command_line, own_build()}};
  header.environment = placement_.environment;
  for (auto& fact : header.environment) fact.value = masked_value(fact.name, fact.value);
  header.counter_names = placement_.counter_names;
  for (const auto* warnings : {&placement_.warnings, &scenario_.warnings}) {
    for (const auto& warning : *warnings) header.notes.push_back({masked_text(warning)});
  }
  for (const Case& each : scenario_.cases) {
    const auto id = static_cast<std::int32_t>(header.cases.size());
    header.cases.push_back({id, each.test, each.name, static_cast<std::int32_t>(each.windows()),
                            static_cast<std::int32_t>(each.rounds), each.window.iterations,
                            each.comparison, each.baseline, each.window.has_only_jobs});
    for (const auto& [key, value] : each.swept) header.swept.push_back({id, key, value});
    std::int32_t position = 0;
    for (const auto& [name, settings, origins] : each.workloads) {
      const bool mixed = !settings.mix.empty();
      const bool has_size = settings.job.is_set() ? settings.job.has_size() : !mixed;
      header.workloads.push_back({id, position++, name, pattern_name(settings), settings.transport,
                                  mixed ? Operation::mix : settings.op,
                                  has_size ? std::optional(settings.size) : std::nullopt,
                                  settings.pattern.rails, settings.pattern.bidirectional,
                                  settings_record(each.window, settings), settings.measure,
                                  describe_load(each.window, settings), memory_at(settings, true),
                                  memory_at(settings, false)});
    }
  }
  return header;
}

}  // namespace fabricmark
