#include <fmt/core.h>

#include <bit>
#include <cmath>
#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/secrets.hpp"
#include "base/units.hpp"
#include "cli/assumed_cluster.hpp"
#include "cli/commands.hpp"
#include "cli/flow_count.hpp"
#include "cli/job_plan.hpp"
#include "launch/preparation.hpp"
#include "output/figures.hpp"
#include "output/pasted_command.hpp"
#include "output/text_table.hpp"
#include "output/time_left.hpp"
#include "results/flow_totals.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/job_files.hpp"
#include "settings/legality.hpp"
#include "traffic/tuning.hpp"
#include "transport/transport_info.hpp"
#include "transport/transports.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t usual_trials = 7;
/// This rate is assumed for a link whose rate is not known.
constexpr double usual_gbps = 100;
/// Estimates stop at a year, in nanoseconds.
constexpr double longest_time = 3.2e16;
/// So few iterations take no time that counts.
constexpr std::int64_t few_iterations = 100;

/// A window's steps go over the tree, so each doubling of the ranks adds as much.
Nanos window_overhead(Rank ranks) {
  const auto depth = static_cast<Nanos>(std::bit_width(static_cast<unsigned>(ranks - 1)));
  return usual_window_overhead * std::max<Nanos>(depth, 2) / 2;
}

/// Returns the longest time that retests can add to a case. A soak counts once.
Nanos most_retest_time(const Case& each, Rank ranks, std::optional<double> link_gbps) {
  if (!is_retested(each)) return 0;
  constexpr int usual_mtu = 4096;
  const WindowSettings window = retest_window(each, link_gbps.value_or(usual_gbps), usual_mtu);
  return each.window.retests * (traffic_time(window) + window_overhead(ranks));
}

void print_flows(const EndpointTable& table, const Case& each, JobMaker& jobs) {
  const auto name = [&](Rank rank) {
    return fmt::format("{} ({}:{})", rank, table.info(rank).host, table.info(rank).device);
  };
  for (const Workload& workload : each.workloads) {
    const auto rounds = each.skipped() ? 0 : rounds_of(table, workload);
    for (std::int64_t round = 0; round < rounds; ++round) {
      fmt::print("\n");
      print_line(stdout, "{}{}{}", each.name, each.workloads.size() > 1 ? ", " + workload.name : "",
                 rounds > 1 ? fmt::format(", round {}", round + 1) : "");
      const FlowMap map(table, workload, round);
      const bool is_job = workload.settings.job.is_set();
      const auto listed =
          is_job
              ? plan_job(table, *jobs.job_of(table, each, &workload - each.workloads.data(), round),
                         usual_gbps)
                    .targets
              : targets_in_groups(table, workload, round);
      for (Rank src = 0; src < table.size(); ++src) {
        for (const Rank dst :
             follows_pattern(workload.settings) && !is_job ? map.targets(src) : listed[src])
          print_line(stdout, "  {} -> {}", name(src), name(dst));
      }
    }
  }
}

std::int64_t planned_depth(const WorkloadSettings& settings, const FlowCount& count,
                           std::int64_t qps, std::optional<double> link_gbps) {
  const bool single = settings.measure != Measure::bandwidth || settings.load.lockstep;
  return settings.depth.value_or(
      single ? 1 : default_depth(typical_size(settings), link_gbps, count.fewest_initiated, qps));
}

/// How long the messages that are in flight at the end of a window need on the busiest link.
Nanos drain_time(const EndpointTable& table, const Case& each, const WorkloadSettings& settings,
                 const FlowCount& count, std::optional<double> link_gbps) {
  if (!finishes_its_messages(each.window, settings)) return 0;
  const auto qps = qps_per_flow(settings, link_gbps, count.flows, table.size());
  return time_per_message(
      typical_size(settings), link_gbps.value_or(usual_gbps),
      count.most_on_one_link * qps * planned_depth(settings, count, qps, link_gbps));
}

/// Returns the columns from `pattern` on. Flows are those of the first round.
Strings describe(const EndpointTable& table, const Case& each, const WorkloadSettings& settings,
                 const FlowCount& count, std::optional<double> link_gbps) {
  const auto qps = qps_per_flow(settings, link_gbps, count.flows, table.size());
  const auto lanes = count.most_at_one_rank * qps;
  const auto depth = planned_depth(settings, count, qps, link_gbps);
  const bool mixed = !settings.mix.empty();
  const WindowSettings& window = each.window;
  return {(settings.pattern.bidirectional ? "bidirectional " : "") + pattern_name(settings),
          follows_pattern(settings) ? std::string(name_of(settings.pattern.rails)) : "",
          std::string(name_of(settings.transport)),
          std::string(name_of(mixed ? Operation::mix : settings.op)),
          settings.measure != Measure::bandwidth ? std::string(name_of(settings.measure)) : "",
          mixed || (settings.job.is_set() && !settings.job.has_size())
              ? ""
              : format_bytes(settings.size),
          std::to_string(count.flows),
          count.resting > 0 ? std::to_string(count.resting) : "",
          count.leaving_switch ? fmt::format("{:.0f}%", 100 * *count.leaving_switch) : "",
          has_flows(settings.transport) ? std::to_string(lanes) : "",
          format_rough_bytes(buffer_bytes(window, settings, lanes, depth)),
          fmt::format("{} x {}", each.windows(),
                      window.has_only_jobs ? "the job"
                      : window.iterations  ? counted(*window.iterations, "iteration")
                                           : format_duration(window.duration))};
}

void print_cases(const EndpointTable& table, const Scenario& scenario, JobMaker& jobs,
                 std::optional<double> link_gbps) {
  std::vector<Strings> rows{{"", "case", "workload", "pattern", "rails", "transport", "op",
                             "measure", "size", "flows", "resting", "leave switch", "QPs/rank",
                             "buffers/rank", "windows"}};
  std::map<FlowMapKey, FlowCount> counts;
  std::int64_t number = 0;
  std::int64_t windows = 0;
  Nanos time = 0;
  Nanos optional_time = 0;
  Nanos retest_time = 0;
  std::int64_t most_flows = 0;
  Strings notes;
  bool counts_iterations = false;
  for (const Case& each : scenario.cases) {
    ++number;
    std::int64_t flows = 0;
    if (each.skipped()) {
      notes.push_back(
          format_line("case {}, {}, is skipped: {}", number, each.name, each.skip_reason));
      continue;
    }
    counts_iterations = counts_iterations || each.window.iterations > few_iterations;
    Nanos traffic = each.window.has_only_jobs ? 0 : traffic_time(each.window);
    retest_time += most_retest_time(each, table.size(), link_gbps);
    const bool searches = std::ranges::any_of(each.workloads, [](const Workload& one) {
      return one.settings.load.search_loss.has_value();
    });
    const auto trials = searches ? usual_trials : 0;
    windows += each.windows() + trials;
    const auto gbps = link_gbps ? link_gbps : scenario.run.link_gbps();
    Nanos drain = 0;
    for (const Workload& workload : each.workloads) {
      const auto& settings = workload.settings;
      const auto key = flow_map_key(settings);
      std::optional<JobPlan> job;
      if (settings.job.is_set()) {
        job = plan_job(table, *jobs.job_of(table, each, &workload - each.workloads.data()),
                       gbps.value_or(usual_gbps));
        if (each.window.has_only_jobs)
          traffic = std::max(traffic, std::min(settings.load.start_delay + job->least_time,
                                               each.window.job_deadline.value_or(INT64_MAX)));
        notes.push_back(format_line("case {}, {}, has {}: at least {} at {}{:g} Gb/s", number,
                                    workload.name, job->description,
                                    format_micros(to_microseconds(job->least_time)),
                                    gbps ? "" : "an assumed ", gbps.value_or(usual_gbps)));
      } else if (!counts.contains(key)) {
        counts[key] = count_flows(table, workload);
        if (!scenario.run.topology.empty() && has_flows(settings.transport))
          counts[key].leaving_switch = share_leaving_switch(table, workload);
      }
      const FlowCount& count = job ? job->count : counts[key];
      drain = std::max(drain, drain_time(table, each, settings, count, gbps));
      flows += count.flows * each.rounds;
      most_flows = std::max(most_flows, flows);
      Strings& row = rows.emplace_back(Strings{std::to_string(number), each.name,
                                               each.workloads.size() > 1 ? workload.name : ""});
      for (auto& cell : describe(table, each, settings, count, link_gbps))
        row.push_back(std::move(cell));
    }
    const Nanos case_time = std::llround(std::min(
        longest_time, static_cast<double>(each.windows() + trials) *
                          static_cast<double>(traffic + window_overhead(table.size()) + drain)));
    time += case_time;
    if (each.window.optional) optional_time += case_time;
    if (drain < second) continue;
    notes.push_back(format_line(
        "case {}, {}, takes {} after each window to finish the messages in flight, at {}{:g} Gb/s; "
        "lower size, qps or depth to shorten that",
        number, each.name, format_rough_duration(drain), gbps ? "" : "an assumed ",
        gbps.value_or(usual_gbps)));
  }
  fmt::print("{}{}\n{} in {}: about {}, plus the launch{}\n",
             format_table(rows, "", "rlllllllrrrrrrr"), join(notes, ""), counted(number, "case"),
             counted(windows, "window"), format_rough_duration(time),
             counts_iterations ? ", if iterations take a second" : "");
  if (optional_time > 0)
    fmt::print("without the optional cases, which hosts that cannot run them skip: about {}\n",
               format_rough_duration(time - optional_time));
  if (retest_time > 0) {
    fmt::print("retests add at most {}{}, plus a flow_timeout for each window with a dead link\n",
               format_rough_duration(retest_time),
               std::ranges::any_of(scenario.cases, &Case::is_soak) ? " after any one window" : "");
    fmt::print("hosts whose NICs share a PCIe link add up to {} short windows for each rail\n",
               threshold::windows_per_rail);
  }
  fmt::print("rank 0 needs {} more for the flows of the largest case\n",
             format_rough_bytes(most_flows * FlowTotals::usual_bytes_per_flow));
}

}  // namespace

void plan_command(const PlanOptions& options) {
  const ParsedScenario parsed = with_launch_hosts(options.source);
  const auto prepared =
      options.survey ? prepare_launch(parsed, survey_for(parsed), {}) : Preparation{};
  const Scenario& written = parsed.provisional();
  const auto assume = DeviceLists(written.run.devices).differ() ? listed_cluster : assume_cluster;
  const AssumedCluster cluster =
      options.survey ? cluster_of(prepared.launch_plan.infos) : assume(written, options.ranks);
  const auto command =
      options.survey ? prepared.command : assumed_command(parsed, std::ssize(cluster.devices));
  Scenario scenario = parsed.expand(cluster.automatic);
  const EndpointTable table = options.survey ? lay_out_on(cluster, prepared.names, scenario)
                                             : lay_out_without_survey(cluster, scenario);

  const double gbps = cluster.link_gbps.value_or(scenario.run.link_gbps().value_or(usual_gbps));
  JobMaker jobs(read_job_files(parsed), std::vector(table.size(), std::optional(gbps)));
  jobs.check(table, scenario.cases);
  std::ranges::copy(jobs.notes(), std::back_inserter(scenario.warnings));

  print_line(stdout, "{}: {} {} {}", counted(table.size(), "endpoint"),
             abridge(fold_names(cluster.hosts)), assume == listed_cluster ? "with some of" : "x",
             abridge(join(cluster.devices, ","), 72));
  if (scenario.run.devices.empty() && options.ranks.empty() && !options.survey) {
    fmt::print(
        "  note: the ranks per host are assumed; state them with --devices or --ranks, or ask with "
        "--survey\n");
  }
  for (const auto& [part, cause] : prepared.launch_plan.absent)
    print_line(stdout, "  note: {} is absent: {}", part, cause);
  for (const auto& warning : scenario.warnings)
    print_line(stdout, "  note: {}", masked_text(warning));
  fmt::print("\n");
  print_cases(table, scenario, jobs, cluster.link_gbps);
  fmt::print("\nlaunch: {}\n", command_to_paste(command));
  if (!options.flows) return;
  for (const Case& each : scenario.cases) print_flows(table, each, jobs);
}

}  // namespace fabricmark
