#include "verdict/case_health.hpp"

#include <algorithm>

#include "model/gpu_work.hpp"
#include "preflight/host_facts.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {
namespace {

/// The share of a window that may be in doubt.
constexpr double tolerance = 0.01;
/// Any host pauses a thread now and then, which a short window should not be warned of.
constexpr double scheduler_noise_us = 250e3;

bool fails_its_case(const CaseProblem& problem) {
  return std::holds_alternative<FailedStreams>(problem) ||
         std::holds_alternative<FailedTrial>(problem) ||
         std::holds_alternative<NoRateFound>(problem);
}

void add_timing_problems(const CaseTally& tally, CaseProblems& problems) {
  const WindowRecord& first = tally.windows().front();
  const double slack_us = tally.window_seconds() * tolerance * 1e6;
  if (const auto& late = tally.latest_starter();
      late.last_start_us > first.warmup_seconds * 1e6 + slack_us)
    problems.emplace_back(LateStart{late.rank, *late.last_start_us});
  if (const auto& away = tally.most_paused();
      away.paused_us > std::max(slack_us, scheduler_noise_us))
    problems.emplace_back(PausedWorker{away.rank, *away.paused_us});
  double uncertainty_us = 0;
  for (const auto& window : tally.windows())
    uncertainty_us = std::max(uncertainty_us, window.clock_uncertainty_us);
  if (uncertainty_us > std::min(first.warmup_seconds, first.cooldown_seconds) * 1e6 + slack_us)
    problems.emplace_back(LooseClocks{uncertainty_us});
}

void add_search_problems(const CaseTally& tally, CaseProblems& problems) {
  if (tally.trials().empty()) return;
  const TrialRecord& first = tally.trials().front();
  if (const TrialRecord& last = tally.trials().back(); last.outcome == TrialOutcome::failed) {
    problems.emplace_back(FailedTrial{std::ssize(tally.trials()), last.window});
    return;
  }
  const SearchResult found = result_of(tally.trials());
  const double loss = worst_loss(tally.workloads().at(first.workload));
  if (!found.gbps) {
    problems.emplace_back(NoRateFound());
  } else if (loss > first.loss_limit) {
    problems.emplace_back(LossAtFoundRate{loss});
  }
  if (found.limited_by == SearchLimit::generator || found.limited_by == SearchLimit::trials)
    problems.emplace_back(SearchEndedEarly{found.limited_by == SearchLimit::generator});
}

void add_load_problems(const WorkloadTally& workload, const WorkloadSummary& summary,
                       const StreamCounts& streams, CaseProblems& problems) {
  const std::string& name = workload.record.name;
  const WorkloadExtraCounts& extras = workload.extras;
  if (streams.unconfirmed > 0) problems.emplace_back(UnconfirmedWrites{name});
  if (summary.flows_behind > 0)
    problems.emplace_back(
        BehindRate{name, *summary.flows_behind,
                   static_cast<double>(extras.posted_ops) / static_cast<double>(extras.due_ops)});
  if (const auto latency = workload.latency(Timed::due); latency.unfinished > latency.count / 100)
    problems.emplace_back(UnfinishedOperations{name, latency.unfinished, latency.count});
  if (extras.unchecked_bytes > 0 && streams.failed == 0)
    problems.emplace_back(UncheckedBytes{name, extras.unchecked_bytes});
  std::vector<Rank> left_behind;
  for (const auto& [rank, straggler_wait] : workload.straggler_waits) {
    if (straggler_wait.times_given_up > 0) left_behind.push_back(rank);
  }
  if (!left_behind.empty()) problems.emplace_back(TimedOutRanks{name, left_behind});
}

/// These come when a subnet manager restarts or another container starts. A flow that they harm
/// fails by itself. The words are those of ibv_event_type_str.
bool is_routine(const EventRecord& record) {
  constexpr auto routine = std::to_array<std::string_view>({"communication established",
                                                            "SM change", "client reregistration",
                                                            "GID table change", "P_Key change"});
  return std::ranges::count(routine, record.event) > 0;
}

/// The least that a collective must send between hosts that NVLink does not join: for each
/// operation of such a group, one rank's piece.
WideCount bytes_between_hosts(const WorkloadTally& workload,
                              const std::vector<Endpoint>& endpoints) {
  const auto island_of = [&](Rank rank) {
    const Endpoint& endpoint = endpoints.at(rank);
    return endpoint.nvlink_domain.empty() ? endpoint.host : endpoint.nvlink_domain;
  };
  std::map<Rank, std::int64_t> by_group;
  for (const CollectiveRecord& member : workload.gpus.members()) {
    if (member.status != FlowStatus::ok || island_of(member.rank) == island_of(member.group))
      continue;
    by_group[member.group] = member.total_ops * (member.size / member.group_size);
  }
  WideCount sum = 0;
  for (const auto& [group, bytes] : by_group) sum += bytes;
  return sum;
}

void add_nccl_off_rdma(const CaseTally& tally, CaseProblems& problems) {
  const auto counted_bytes = tally.gpu_usages().sum_of(&GpuUsage::rdma_tx_bytes);
  WideCount least = 0;
  for (const auto& workload : tally.workloads())
    least += bytes_between_hosts(workload, tally.endpoints());
  if (counted_bytes && *counted_bytes < least / 10 * 9)
    problems.emplace_back(NcclOffRdma{least, *counted_bytes});
}

void add_throttling(const CaseTally& tally, CaseProblems& problems) {
  std::map<std::string, std::set<Rank>> throttled;
  for (const GpuUsage& usage : tally.gpu_usages().all()) {
    // A healthy GPU under load runs into its power cap.
    if (!usage.throttled.empty() && usage.throttles() != std::vector{Throttle::power_cap})
      throttled[usage.throttled].insert(usage.rank);
  }
  for (const auto& [cause, ranks] : throttled) problems.emplace_back(ThrottledGpus{cause, ranks});
}

}  // namespace

std::vector<SlowGpuLinks> find_slow_gpu_links(const CaseTally& tally) {
  const std::vector<Endpoint>& endpoints = tally.endpoints();
  // Slots may differ by design, so the same slot of other hosts comes first.
  using Slot = std::pair<std::string, std::string>;
  std::map<Slot, std::map<GpuLink, int>> counts;
  std::map<Rank, GpuLink> links;
  std::set<std::pair<std::string, std::string>> seen;
  for (const GpuUsage& usage : tally.gpu_usages().all()) {
    const Endpoint& its = endpoints.at(usage.rank);
    if (!usage.pcie_generation || !usage.pcie_width || !seen.emplace(its.host, its.gpu).second)
      continue;
    const GpuLink link = links[usage.rank] = {*usage.pcie_generation, *usage.pcie_width};
    ++counts[{its.gpu_name, its.gpu}][link];
    ++counts[{its.gpu_name, ""}][link];
  }
  std::map<std::pair<GpuLink, GpuLink>, std::set<Rank>> slow;
  for (const auto& [rank, link] : links) {
    const auto& in_slot = counts[{endpoints[rank].gpu_name, endpoints[rank].gpu}];
    const auto& peers = in_slot.size() > 1 || in_slot.at(link) > 1
                            ? in_slot
                            : counts[{endpoints[rank].gpu_name, ""}];
    const GpuLink usual = commonest(peers).value_or(peers.rbegin()->first);
    if (link.generation < usual.generation || link.width < usual.width)
      slow[{link, usual}].insert(rank);
  }
  std::vector<SlowGpuLinks> found;
  found.reserve(slow.size());
  for (const auto& [both, ranks] : slow) found.push_back({both.first, both.second, ranks});
  return found;
}

CaseProblems find_problems(const CaseTally& tally, bool figures_count) {
  CaseProblems problems;
  FailedStreams flows{Traffic::flows};
  if (figures_count) add_timing_problems(tally, problems);
  if (const auto event = std::ranges::find_if_not(tally.events(), is_routine);
      event != tally.events().end())
    problems.emplace_back(*event);
  for (const auto& workload : tally.workloads()) {
    const std::string& name = workload.record.name;
    const WorkloadSummary& summary = tally.summary(workload);
    const StreamCounts streams = workload.count_streams();
    const bool of_flows = workload.traffic() == Traffic::flows;
    add_load_problems(workload, summary, streams, problems);
    // Flows are counted over the whole case, while two GPU workloads would count one rank twice.
    FailedStreams own{workload.traffic()};
    FailedStreams& failed = of_flows ? flows : own;
    failed.all += streams.all;
    failed.count += streams.failed;
    if (own.count > 0) problems.emplace_back(own);
    // A starved flow is known to move data, and a starved GPU stream is not.
    if (streams.starved > 0 && (figures_count || !of_flows))
      problems.emplace_back(StarvedStreams{workload.traffic(), name, streams.starved, streams.all});
    const auto over_ceiling = summary.ranks_that_are(&EndpointSummary::over_ceiling);
    if (figures_count && (summary.flows_over_ceiling > 0 || !over_ceiling.empty()))
      problems.emplace_back(OverCeiling{name, summary.flows_over_ceiling, over_ceiling});
  }
  if (flows.count > 0) problems.emplace(problems.begin(), flows);
  add_search_problems(tally, problems);
  add_nccl_off_rdma(tally, problems);
  for (const SlowGpuLinks& links : find_slow_gpu_links(tally)) problems.emplace_back(links);
  add_throttling(tally, problems);
  std::stable_partition(problems.begin(), problems.end(), fails_its_case);
  return problems;
}

Verdict verdict_of(const CaseProblems& problems) {
  if (std::ranges::any_of(problems, fails_its_case)) return Verdict::fail;
  return problems.empty() ? Verdict::pass : Verdict::warn;
}

}  // namespace fabricmark
