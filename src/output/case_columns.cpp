#include "output/case_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/job_settings.hpp"
#include "output/figures.hpp"
#include "output/join_text.hpp"
#include "output/loss_text.hpp"
#include "output/trunk_text.hpp"
#include "results/congestion.hpp"
#include "results/summary.hpp"
#include "transport/transport_info.hpp"
#include "verdict/loss_search.hpp"

namespace fabricmark {
namespace {

using OptionalFigure = std::optional<double>;

template <Traffic Kind>
bool carries(const PlannedWorkload& its) {
  return transport_info(its.record->transport).traffic == Kind;
}

bool measures_flows(const PlannedWorkload& its) {
  return carries<Traffic::flows>(its) && !its.only_has_to_work && !its.is_job();
}

bool measures_a_job(const PlannedWorkload& its) { return its.is_job() && !its.only_has_to_work; }

template <Measure Kind>
bool measures(const PlannedWorkload& its) {
  return measures_flows(its) && its.record->measure == Kind;
}

bool has_a_total(const PlannedWorkload& its) {
  return measures<Measure::bandwidth>(its) || carries<Traffic::copies>(its) ||
         (measures_flows(its) && !its.record->load.empty());
}

bool can_lose(const PlannedWorkload& its) {
  return measures_flows(its) && transport_info(its.record->transport).is_lossy();
}

bool times_flows(const PlannedWorkload& its) {
  return measures_flows(its) && its.record->measure != Measure::bandwidth;
}

std::string cell_of(std::string (*format)(OptionalFigure), OptionalFigure figure) {
  return figure ? format(figure) : "";
}

template <OptionalFigure WorkloadFigures::*Rate>
std::string rate_cell(const MeasuredWorkload& its) {
  return cell_of(format_gbps, its.summary.*Rate);
}

template <Times WorkloadFigures::*Kind, OptionalFigure Times::*Figure>
std::string time_cell(const MeasuredWorkload& its) {
  return cell_of(format_micros, (its.summary.*Kind).*Figure);
}

/// Each NIC counts once for each direction in which it has a rate.
template <OptionalFigure Spread::*Figure>
std::string nic_cell(const MeasuredWorkload& its) {
  std::vector<double> rates;
  for (const EndpointSummary& each : its.summary.endpoints) {
    for (const auto rate : {each.tx_gbps, each.rx_gbps}) {
      if (rate) rates.push_back(*rate);
    }
  }
  return cell_of(format_gbps, spread_of(std::move(rates)).*Figure);
}

std::string slowest_copy_cell(const MeasuredWorkload& its) {
  std::vector<double> rates;
  for (const CopyRecord& copy : its.workload.gpus.copies()) {
    if (copy.gbps) rates.push_back(*copy.gbps);
  }
  return cell_of(format_gbps, spread_of(std::move(rates)).min);
}

template <std::string (*Format)(OptionalFigure), OptionalFigure GroupSummary::*Figure>
std::string group_cell(const MeasuredWorkload& its) {
  const auto slowest = its.workload.gpus.slowest_group();
  return slowest ? cell_of(Format, (*slowest).*Figure) : "";
}

std::string impact_cell(const MeasuredWorkload& its, std::string_view figure) {
  for (const ImpactRecord& each : its.judgement.impacts) {
    if (each.workload == its.workload.record.workload && each.figure == figure && each.impact)
      return at_least(each.is_lower_bound, format_factor(each.impact));
  }
  return "";
}

std::string completion_cell(const MeasuredWorkload& its) {
  const JobFigures job = its.workload.job.figures();
  if (!job.completion_seconds) return "";
  return at_least(job.completion_is_lower_bound, format_micros(1e6 * *job.completion_seconds));
}

std::string completion_ratio_cell(const MeasuredWorkload& its) {
  const JobFigures job = its.workload.job.figures();
  return at_least(job.completion_is_lower_bound, cell_of(format_factor, job.completion_ratio));
}

template <std::string (*Format)(OptionalFigure), Times JobFigures::*Kind>
std::string transfers_p99_cell(const MeasuredWorkload& its) {
  const Times times = its.workload.job.figures().*Kind;
  return at_least(times.unfinished > 0, cell_of(Format, times.p99));
}

std::string finished_cell(const MeasuredWorkload& its) {
  const JobFigures job = its.workload.job.figures();
  if (job.transfers == 0) return "";
  return format_share(static_cast<double>(job.finished_transfers) /
                      static_cast<double>(job.transfers));
}

std::string confidence_cell(const MeasuredWorkload& its) {
  const Confidence repeats =
      its.workload.job.is_measured() ? its.workload.job.figures().repeated_completion_seconds
      : its.workload.record.measure == Measure::bandwidth ? its.summary.repeated_gbps
                                                          : its.summary.repeated_p50_us;
  if (repeats.mean.value_or(0) <= 0) return "";
  const double share = *repeats.high / *repeats.mean - 1;
  return share < 1e-4 ? "<0.01%" : format_share(share);
}

}  // namespace

PlannedWorkload::PlannedWorkload(const RunHeader& header, const WorkloadRecord& workload)
    : record(&workload),
      has_ceiling(std::ranges::any_of(
          header.endpoints, [](const Endpoint& each) { return each.expected_gbps.has_value(); })) {
  auto settings = nlohmann::json::parse(workload.settings, nullptr, false);
  if (!settings.is_object()) return;
  const CaseRecord& its_case = header.cases.at(workload.case_id);
  only_has_to_work = has_flows(workload.transport) && settings["expect"] == name_of(Expect::works);
  lockstep = settings["lockstep"].is_boolean() && settings["lockstep"].get<bool>();
  if (settings["job"].is_string() && settings["job"] != name_of(JobKind::none))
    job_name = settings["job"].get<std::string>();
  if (settings["traffic"].is_string() && job_name.empty()) {
    const auto path = settings["traffic"].get<std::string>();
    job_name = path.substr(path.rfind('/') + 1);
  }
  has_trunk_loads = settings["trunk_loads"] == true || settings["max_imbalance"].is_number() ||
                    settings["max_trunk_share"].is_number();
  searches = !settings["search_loss"].is_null();
  has_bursts = settings["burst_on"].is_number() && settings["burst_on"].get<double>() > 0;
  joins_late = settings["start_delay"].is_number() && settings["start_delay"].get<double>() > 0;
  processes = settings["process"].is_string() && settings["process"] != name_of(Process::none);
  has_impact =
      its_case.baseline && settings["victim"].is_boolean() && settings["victim"].get<bool>();
  is_repeated = its_case.planned_windows > its_case.rounds;
}

std::span<const CaseColumn> case_columns() {
  using Figures = WorkloadFigures;
  using Planned = const PlannedWorkload&;
  using Measured = const MeasuredWorkload&;
  constexpr auto bandwidth = measures<Measure::bandwidth>;
  constexpr auto latency = measures<Measure::latency>;
  constexpr auto round_trips = measures<Measure::pingpong>;
  constexpr auto collectives = carries<Traffic::collectives>;
  constexpr auto in_lockstep = [](Planned its) { return its.lockstep; };
  constexpr auto has_impact = [](Planned its) { return its.has_impact && !its.is_job(); };
  static const std::vector<CaseColumn> columns{
      {"flows", 7, 6, measures_flows,
       [](Measured its) { return std::to_string(its.summary.flow_count); }},
      {"found/flow", 10, 0, [](Planned its) { return its.searches && !its.has_bursts; },
       [](Measured its) { return cell_of(format_gbps, result_of(its.tally.trials()).gbps()); }},
      {"burst", 9, 0, [](Planned its) { return its.searches && its.has_bursts; },
       [](Measured its) { return burst_cell(result_of(its.tally.trials())); }},
      {"fair after", 10, 0,
       [](Planned its) { return its.joins_late && measures<Measure::bandwidth>(its); },
       [](Measured its) { return join_cell(its.tally, its.workload); }},
      {"sent", 10, 2, can_lose, rate_cell<&Figures::sent_gbps>},
      {"total", 10, 0, has_a_total, rate_cell<&Figures::gbps>},
      {"processed", 10, 0, [](Planned its) { return its.processes; },
       rate_cell<&Figures::processed_gbps>},
      {"NIC min", 10, 0, bandwidth, nic_cell<&Spread::min>},
      {"NIC median", 10, 1, bandwidth, nic_cell<&Spread::median>},
      {"of ceiling", 10, 2,
       [](Planned its) { return its.has_ceiling && measures<Measure::bandwidth>(its); },
       [](Measured its) { return cell_of(format_share, its.summary.share_of_expected); }},
      {"copy min", 10, 0, carries<Traffic::copies>, slowest_copy_cell},
      {"messages", 11, 3, measures_flows,
       [](Measured its) { return cell_of(format_mops, its.summary.mops); }},
      {"loss", 10, 0, can_lose,
       [](Measured its) { return cell_of(format_share, its.summary.loss); }},
      {"lat p50", 8, 0, latency, time_cell<&Figures::latency_us, &Times::p50>},
      {"lat p99", 8, 0, latency, time_cell<&Figures::latency_us, &Times::p99>},
      {"RTT p50", 8, 0, round_trips, time_cell<&Figures::latency_us, &Times::p50>},
      {"RTT p99", 8, 0, round_trips, time_cell<&Figures::latency_us, &Times::p99>},
      {"max", 8, 5, times_flows, time_cell<&Figures::latency_us, &Times::max>},
      {"iter p50", 8, 0, in_lockstep, time_cell<&Figures::iteration_us, &Times::p50>},
      {"iter p99", 8, 2, in_lockstep, time_cell<&Figures::iteration_us, &Times::p99>},
      {"time", 8, 5, collectives, group_cell<format_micros, &GroupSummary::mean_us>},
      {"algbw", 10, 5, collectives,
       group_cell<format_gbps_in_bytes, &GroupSummary::algorithm_gbps>},
      {"busbw", 10, 0, collectives, group_cell<format_gbps_in_bytes, &GroupSummary::bus_gbps>},
      {"completion", 10, 0, measures_a_job, completion_cell},
      {"vs ideal", 8, 0, [](Planned its) { return its.has_ceiling && measures_a_job(its); },
       completion_ratio_cell},
      {"finished", 8, 2, measures_a_job, finished_cell},
      {"transfer p99", 12, 3, measures_a_job,
       transfers_p99_cell<format_micros, &JobFigures::transfer_us>},
      {"slowdown p99", 12, 1, [](Planned its) { return its.has_ceiling && measures_a_job(its); },
       transfers_p99_cell<format_factor, &JobFigures::slowdown>},
      {"imbalance", 9, 0, [](Planned its) { return its.has_trunk_loads; },
       [](Measured its) { return imbalance_cell(its.tally); }},
      {"busiest trunk", 13, 2, [](Planned its) { return its.has_trunk_loads; },
       [](Measured its) { return busiest_trunk_cell(its.tally); }},
      {"+- (95%)", 8, 3, [](Planned its) { return its.is_repeated; }, confidence_cell},
      {"job impact", 10, 0, [](Planned its) { return its.has_impact && its.is_job(); },
       [](Measured its) { return impact_cell(its, completion_figure); }},
      {"impact", 6, 0, has_impact, [](Measured its) { return impact_cell(its, "mean"); }},
      {"at p99", 6, 1, has_impact, [](Measured its) { return impact_cell(its, "p99"); }}};
  return columns;
}

}  // namespace fabricmark
