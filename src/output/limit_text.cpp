#include "output/limit_text.hpp"
#include "output/figures.hpp"
#include "output/join_text.hpp"

#include <fmt/core.h>

namespace fabricmark {
namespace {

std::string_view why_no_floors(FloorObstacle obstacle) {
  switch (obstacle) {
    case FloorObstacle::turned_off: return "expect turns them off";
    case FloorObstacle::own_floors: return "the test has floors of its own";
    case FloorObstacle::not_rc: return "the transport is not RC";
    case FloorObstacle::not_plain: return "the traffic is not one unpaced, unvalidated stream";
    case FloorObstacle::gpu_memory: return "the way to the GPU may limit it";
    case FloorObstacle::small_messages: return "the messages are under 64 KiB";
    case FloorObstacle::shared_nic: return "flows share a NIC";
    case FloorObstacle::tuned_queues: return "the queues are tuned by hand";
    case FloorObstacle::unknown_rate: return "a link has no known rate";
    case FloorObstacle::virtual_device: return "a device is virtual";
    case FloorObstacle::bond: return "a queue pair uses one link of a bond";
    case FloorObstacle::placement:
      return "workers or buffers are placed by hand, or may be far from the NIC";
    case FloorObstacle::short_window: return "the window is under 100 ms, or has no warm-up";
    case FloorObstacle::held_alone:
      return "a host cannot drive all its NICs at full rate at once, so each is held to them in a "
             "retest alone";
    case FloorObstacle::crowded_cores: break;
  }
  return "workers had to share cores";
}

std::string_view why_no_figure(NoFigure cause) {
  switch (cause) {
    case NoFigure::no_flow: return "no flow gave one";
    case NoFigure::no_ceiling: return "the link's rate is unknown; set link_rate";
    case NoFigure::no_stall_count: return "it keeps no such count";
    case NoFigure::no_loss_count: return "its target cannot count";
    case NoFigure::nothing_arrived: return "nothing arrived";
    case NoFigure::unconfirmed: return "nothing proves what arrived";
    case NoFigure::nothing_completed: return "nothing completed";
    case NoFigure::no_sample: return "it has no sample";
    case NoFigure::no_victim_figure: return "the victim gave none, alone or under load";
    case NoFigure::bounded_impact:
      return "the victim did not finish, or outlasted its congestors; a lower bound meets no limit";
    case NoFigure::unfinished_job: return "it did not finish, and a lower bound meets no limit";
    case NoFigure::no_round_trip: return "some flow's round trip at rest could not be measured";
    case NoFigure::no_join: return "no steady workload joined with a start_delay";
    case NoFigure::never_fair: return why_no_convergence(JoinOutcome::never_fair);
    case NoFigure::coarse_series: return why_no_convergence(JoinOutcome::too_coarse);
    case NoFigure::no_flow_series: return why_no_convergence(JoinOutcome::no_series);
    case NoFigure::no_burst: return "no burst was found";
    case NoFigure::burst_not_reached:
      return "the search ended below that, before the network's limit";
    case NoFigure::no_trunk_loads: return "the run took no trunk loads; set trunk_loads";
    case NoFigure::inexact_trunk_loads: return "the trunks' loads are not exact";
    case NoFigure::no_trunk_rate: return "a trunk's rate is unknown; give a topology that has it";
    case NoFigure::no_trunk_crossed: return "no traffic crossed a trunk";
    case NoFigure::counter_unusable: return "it is saturated or was reset";
    case NoFigure::counter_unread: break;
  }
  return "no port's counter of this name or meaning was read";
}

std::string latency_held_by(const std::string& key) {
  static const StringMap names{{"max_mean_us", "mean latency"},
                               {"max_p50_us", "median latency"},
                               {"max_p99_us", "p99"},
                               {"max_p999_us", "p99.9"},
                               {"max_latency_us", "longest latency"}};
  return names.at(key);
}

std::string subject_of(const LimitOutcome& limit) {
  switch (limit.subject) {
    case Subject::flow_rate: return "each flow's rate";
    case Subject::limiting_total: return "the total of each NIC that flows share";
    case Subject::sent: return "what each endpoint sends";
    case Subject::received: return "what each endpoint receives";
    case Subject::sum: return "the sum of all flows";
    case Subject::fairness: return "the fairness among the flows (Jain's index)";
    case Subject::copy_rate: return "each copy's rate";
    case Subject::bus_bandwidth: return "each group's bus bandwidth";
    case Subject::flow_latency: return "each flow's " + latency_held_by(limit.row.name);
    case Subject::all_latencies:
      return fmt::format("the {} over all flows", latency_held_by(limit.row.name));
    case Subject::stall: return "each flow's longest stall";
    case Subject::loss: return "each flow's loss";
    case Subject::checked_part: return "the checked part of each flow";
    case Subject::impact: return "the congestion impact";
    case Subject::completion: return "the job's completion time";
    case Subject::completion_ratio: return "the job's completion time over its ideal";
    case Subject::transfer_time: return "the time of the longest transfer";
    case Subject::slowdown: return "the largest slowdown of a transfer";
    case Subject::convergence: return "the time until the rates are fair";
    case Subject::burst: return "the longest burst that passes";
    case Subject::trunk_share: return "the load of the busiest trunk";
    case Subject::imbalance: return "the imbalance of each switch's uplinks";
    case Subject::counter: break;
  }
  return fmt::format("the change of {} on each port", limit.counter);
}

bool is_a_rate(Subject subject) {
  return subject == Subject::flow_rate || subject == Subject::limiting_total ||
         subject == Subject::sent || subject == Subject::received;
}

/// A limit keeps every digit that the user gave it.
std::string limit_in_words(double limit, const std::string& unit) {
  if (unit == "Gb/s" && limit < 1) return fmt::format("{:.10g} Mb/s", limit * 1e3);
  return fmt::format("{:.10g}{}{}", limit, unit.empty() || unit == "%" ? "" : " ", unit);
}

/// Rounding must not make a miss look as if it had met the limit.
std::string worst_in_words(const CriterionRecord& row) {
  auto rounded = format_in_unit(row.worst, row.unit);
  return row.is_missed() && rounded == format_in_unit(row.limit, row.unit)
             ? fmt::format("just {} that", row.worst < row.limit ? "under" : "over")
             : rounded;
}

}  // namespace

std::string describe_criterion(const CriterionRecord& criterion) {
  auto text = criterion.rule;
  if (criterion.missed > 0 && criterion.judged > 1)
    text += fmt::format(", but {} of {} missed it", criterion.missed, criterion.judged);
  if (criterion.worst)
    text += fmt::format("; {} {}", criterion.judged > 1 ? "the worst was" : "it was",
                        worst_in_words(criterion));
  return text + (criterion.detail.empty() ? "" : " (" + criterion.detail + ")");
}

CriterionRecord describe_limit(const LimitOutcome& limit) {
  CriterionRecord row = limit.row;
  if (limit.obstacle) {
    row.rule = "the default floors";
    row.detail = why_no_floors(*limit.obstacle);
    return row;
  }
  row.rule = fmt::format(
      "{} should be at {} {}{}", subject_of(limit),
      limit.bound == Bound::at_least ? "least" : "most", limit_in_words(*row.limit, row.unit),
      row.unit == "%" && is_a_rate(limit.subject) ? " of what the links allow" : "");
  Strings details{limit.worst_place};
  if (limit.is_lower_bound) details.emplace_back("this is only a lower bound");
  if (row.judged == 0) details.emplace_back(why_no_figure(limit.no_figure));
  if (!limit.first_without_figure.empty())
    details.push_back(fmt::format("no figure for {}: {}", limit.first_without_figure,
                                  why_no_figure(limit.no_figure)));
  if (limit.excused > 0)
    details.push_back(
        fmt::format("{} of the misses only warn, since no retest confirmed them", limit.excused));
  std::erase(details, "");
  row.detail = join(details, "; ");
  return row;
}

}  // namespace fabricmark
