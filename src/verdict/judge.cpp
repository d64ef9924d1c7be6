#include "verdict/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "verdict/gpu_judge.hpp"
#include "verdict/rate_search.hpp"
#include "verdict/summary.hpp"

namespace fabricmark {
namespace {

/// The share of a window that may be in doubt.
constexpr double tolerance = 0.01;
/// Any host pauses a thread now and then, which a short window should not be warned of.
constexpr double scheduler_noise_us = 250e3;

Strings timing_doubts(const CaseTally& tally) {
  Strings doubts;
  const WindowRecord& first = tally.windows().front();
  const double slack_us = tally.window_seconds() * tolerance * 1e6;
  const bool counts = tally.record().iterations.has_value();
  if (const auto& late = tally.latest_starter();
      late.last_start_us > first.warmup_seconds * 1e6 + slack_us) {
    doubts.push_back(
        fmt::format("rank {} started {} ms late, after the window had opened; raise {}", late.rank,
                    format_figure(*late.last_start_us / 1e3), counts ? "iterations" : "warmup"));
  }
  if (const auto& away = tally.most_paused();
      away.paused_us > std::max(slack_us, scheduler_noise_us)) {
    doubts.push_back(
        fmt::format("a worker of rank {} did not run for {} ms of the window; see that host's load",
                    away.rank, format_figure(*away.paused_us / 1e3)));
  }
  double uncertainty_us = 0;
  for (const auto& window : tally.windows())
    uncertainty_us = std::max(uncertainty_us, window.clock_uncertainty_us);
  if (uncertainty_us > std::min(first.warmup_seconds, first.cooldown_seconds) * 1e6 + slack_us) {
    doubts.push_back(fmt::format("the clocks agree only within {} ms; raise {}",
                                 format_figure(uncertainty_us / 1e3),
                                 counts ? "iterations" : "warmup and cooldown"));
  }
  return doubts;
}

/// Whether it fails the case.
bool judge_search(const CaseTally& tally, Strings& doubts) {
  if (tally.trials().empty()) return false;
  const TrialRecord& first = tally.trials().front();
  if (const TrialRecord& last = tally.trials().back(); last.outcome == TrialOutcome::failed) {
    doubts.push_back(fmt::format(
        "a flow failed in trial {} of the search; flow_errors has the cause, under window {}",
        tally.trials().size(), last.window));
    return true;
  }
  const SearchResult found = result_of(tally.trials());
  const double loss = worst_loss(tally.workloads().at(first.workload));
  if (!found.gbps) {
    doubts.emplace_back("no rate that was tried kept the loss under its limit");
  } else if (loss > first.loss_limit) {
    doubts.push_back(fmt::format(
        "measured again, the rate that was found lost {}%; raise duration or search_loss",
        format_figure(100 * loss)));
  }
  if (found.limited_by == "generator")
    doubts.emplace_back(
        "the search ended at the most that the sender could post, so the network may carry more");
  if (found.limited_by == "trials")
    doubts.emplace_back("the search did not settle, so the network may carry more");
  return !found.gbps;
}

void add_load_doubts(const WorkloadTally& workload, const WorkloadSummary& summary,
                     Strings& doubts) {
  const std::string& name = workload.record.name;
  const WorkloadExtras& extras = workload.extras;
  if (summary.unconfirmed_flows > 0)
    doubts.push_back(fmt::format(
        "nothing proves that the writes of {} arrived; use write_imm or validate", name));
  if (summary.flows_behind > 0) {
    doubts.push_back(fmt::format(
        "{} of {} could not hold the rate, and posted {:.1f}% of what was due in time; raise depth "
        "or threads, or lower the rate",
        counted(summary.flows_behind, "flow"), name,
        100 * static_cast<double>(extras.posted_ops) / static_cast<double>(extras.due_ops)));
  }
  if (const auto latency = workload.latency(Timed::due); latency.unfinished > latency.count / 100) {
    doubts.push_back(fmt::format("{} of {} of {} never finished, so its latencies are lower bounds",
                                 latency.unfinished, counted(latency.count, "operation"), name));
  }
  if (extras.unchecked_bytes > 0 && summary.failed_flows == 0)
    doubts.push_back(
        fmt::format("{} of {} went unchecked", format_rough_bytes(extras.unchecked_bytes), name));
  std::vector<Rank> left_behind;
  for (const auto& [rank, hold_up] : workload.hold_ups) {
    if (hold_up.times_given_up > 0) left_behind.push_back(rank);
  }
  if (!left_behind.empty())
    doubts.push_back(
        fmt::format("{} went on without waiting for ranks {}", name, fold_strided(left_behind)));
}

}  // namespace

Judgement judge_case(const CaseTally& tally, const std::vector<Endpoint>& endpoints,
                     bool figures_count) {
  std::int64_t flows = 0;
  std::int64_t failed = 0;
  Strings doubts = figures_count ? timing_doubts(tally) : Strings();
  if (!tally.events().empty()) {
    const EventRecord& first = tally.events().front();
    doubts.push_back(
        fmt::format("{} reported \"{}\"", endpoints.at(first.rank).name(), first.event));
  }
  for (const auto& workload : tally.workloads()) {
    const auto summary = summarise(workload, endpoints);
    add_load_doubts(workload, summary, doubts);
    flows += std::ssize(workload.flows);
    failed += summary.failed_flows;
    if (!figures_count) continue;
    if (summary.starved_flows > 0) {
      doubts.push_back(fmt::format("{} of {} completed nothing inside the window",
                                   counted(summary.starved_flows, "flow"), workload.record.name));
    }
    if (summary.flows_over_ceiling == 0 && summary.endpoints_over_ceiling.empty()) continue;
    doubts.push_back(
        fmt::format("{} is faster than the link at {}, so its bytes took another way or the link's "
                    "rate is misreported",
                    workload.record.name,
                    summary.endpoints_over_ceiling.empty()
                        ? counted(summary.flows_over_ceiling, "flow")
                        : "ranks " + fold_strided(summary.endpoints_over_ceiling)));
  }
  const bool search_failed = judge_search(tally, doubts);
  const bool gpus_failed = judge_gpus(tally, endpoints, doubts);
  auto findings = find_bypassed_nics(tally.evidence(), tally.record().case_id, endpoints);
  if (!findings.empty())
    doubts.insert(doubts.begin(),
                  "the bytes did not go through " + counted(std::ssize(findings), "named NIC"));
  const Verdict verdict = failed > 0 || search_failed || gpus_failed || !findings.empty()
                              ? Verdict::fail
                          : doubts.empty() ? Verdict::pass
                                           : Verdict::warn;
  if (failed > 0)
    doubts.insert(doubts.begin(), fmt::format("{} of {} failed", failed, counted(flows, "flow")));
  return {{tally.record().case_id, verdict, join(doubts, "; ")}, findings};
}

void number_findings(Judgement& judgement) {
  std::int32_t number = 0;
  for (Finding& finding : judgement.findings) {
    finding.number = number++;
    const auto tie_rows = [&](auto& rows) {
      for (auto& row : rows) {
        row.case_id = judgement.verdict.case_id;
        row.finding = finding.number;
      }
    };
    tie_rows(finding.alternative_rows);
    tie_rows(finding.observations);
  }
}

}  // namespace fabricmark
