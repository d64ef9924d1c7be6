#include "output/loss_text.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/units.hpp"
#include "output/figures.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

std::string describe_sources(const WorkloadSummary& summary) {
  Strings parts;
  if (summary.socket_drops > 0)
    parts.push_back(fmt::format("{} in the socket buffer", *summary.socket_drops));
  if (summary.processing_drops > 0)
    parts.push_back(fmt::format("{} to the processing", *summary.processing_drops));
  if (summary.queue_drops > 0)
    parts.push_back(
        fmt::format("{} in the receive queue{}", *summary.queue_drops,
                    summary.processing_limited == true ? " while the processing was behind" : ""));
  if (summary.nic_drops > 0) parts.push_back(fmt::format("{} in the NIC", *summary.nic_drops));
  if (summary.network_drops > 0)
    parts.push_back(fmt::format("{} in the network{}", *summary.network_drops,
                                summary.nic_drops ? "" : " or the NIC"));
  return join(parts);
}

const char* describe_search_limit(SearchLimit limit) {
  switch (limit) {
    case SearchLimit::loss: return "1% more loses too much";
    case SearchLimit::rate:
    case SearchLimit::burst_on: return "the upper bound";
    case SearchLimit::burst_off: return "longer bursts passed after a longer pause";
    case SearchLimit::receiver: return "the most that the receiving host could take";
    case SearchLimit::generator: return "the most that the sender could post";
    case SearchLimit::failure: return "a flow failed above it";
    case SearchLimit::trials: break;
  }
  return "the last trial was reached";
}

void print_rate_search(const TextLines& out, const std::vector<TrialRecord>& trials) {
  std::vector<Strings> rows{{"trial", "per flow", "sent", "arrived", "loss", ""}};
  for (const TrialRecord& trial : trials) {
    rows.push_back({std::to_string(rows.size()),
                    trial.offered_gbps ? format_gbps(trial.offered_gbps) : "unpaced",
                    format_gbps(trial.sent_gbps), format_gbps(trial.arrived_gbps),
                    format_share(trial.loss), std::string(name_of(trial.outcome))});
  }
  out.print(format_table(rows, "    ", "lrrrrl"));
  const SearchResult found = result_of(trials);
  out.item("found", {found.gbps() ? fmt::format("{} per flow ({}); measured again below",
                                                format_gbps(found.gbps()),
                                                describe_search_limit(*found.limited_by))
                                  : "no rate; below is the last that was tried"});
}

std::string bytes_of_burst(const TrialRecord& trial) {
  return format_rough_bytes(std::llround(trial.burst_bytes.value_or(0)));
}

void print_burst_search(const TextLines& out, const std::vector<TrialRecord>& trials) {
  std::vector<Strings> rows{{"trial", "burst", "pause", "all flows", "loss", ""}};
  for (const TrialRecord& trial : trials) {
    rows.push_back({std::to_string(rows.size()), format_micros(trial.burst_us),
                    format_micros(trial.rest_us), bytes_of_burst(trial), format_share(trial.loss),
                    std::string(name_of(trial.outcome))});
  }
  out.print(format_table(rows, "    ", "lrrrrl"));
  const SearchResult found = result_of(trials);
  if (found.passed == nullptr)
    return out.item("found", {"no burst; below is the last that was tried"});
  const TrialRecord& passed = *found.passed;
  out.item("found",
           {fmt::format("bursts of {} ({}); measured again below{}", format_micros(passed.burst_us),
                        describe_search_limit(*found.limited_by),
                        found.limited_by == SearchLimit::burst_on ? "" : ", 5% shorter"),
            fmt::format("in each, all flows together sent {} in {}, at {}", bytes_of_burst(passed),
                        counted(std::llround(passed.burst_ops.value_or(0)), "message"),
                        format_gbps(gigabits_per_second(passed.burst_bytes.value_or(0),
                                                        passed.burst_us.value_or(0) / 1e6)))});
}

}  // namespace

void print_loss(const TextLines& out, const WorkloadSummary& summary) {
  if (!summary.loss) return;
  const auto sources = describe_sources(summary);
  out.item("lost", {fmt::format("{} of {} ({}){}{}", *summary.lost_ops,
                                counted(*summary.sent_ops, "message"),
                                percent(*summary.lost_ops, *summary.sent_ops),
                                sources.empty() ? "" : ": ", sources)});
  if (summary.missed_packets) {
    out.item("DPDK",
             {fmt::format("the receiving ports counted {} missed, {} bad, {} without a buffer",
                          *summary.missed_packets, summary.bad_packets.value_or(0),
                          summary.buffer_shortages.value_or(0))});
  }
  if (!summary.reordered_ops) return;
  const auto jitter = summary.jitter_us ? "; jitter " + format_micros(summary.jitter_us) : "";
  out.item("order", {fmt::format("{} late, {} twice{}", *summary.reordered_ops,
                                 summary.duplicate_ops.value_or(0), jitter)});
}

void print_search(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const auto& trials = tally.trials();
  if (trials.empty() || trials[0].workload != workload.record.workload) return;
  (trials[0].burst_us ? print_burst_search : print_rate_search)(out, trials);
}

std::string burst_cell(const SearchResult& found) {
  if (!found.burst_us()) return "";
  return (found.limited_by == SearchLimit::loss ? "" : ">") + format_micros(found.burst_us());
}

std::string_view why_search_ended(SearchLimit limit) {
  switch (limit) {
    case SearchLimit::loss: return "ended at the first loss";
    case SearchLimit::rate:
    case SearchLimit::burst_on: return "ended at its upper bound";
    case SearchLimit::generator: return "ended at the most that the sender could post";
    case SearchLimit::failure: return "ended when a flow failed";
    case SearchLimit::burst_off:
      return "had too short a pause for the queues to drain (raise burst_off)";
    case SearchLimit::receiver: return "ended at the most that the receiving host could take";
    case SearchLimit::trials: break;
  }
  return "did not settle";
}

std::string DropCurve::add(const CaseTally& tally) {
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSummary& summary = tally.summary(workload);
    if (!summary.loss || !tally.trials().empty()) continue;
    loads_.insert(workload.record.load);
    rows_.push_back({tally.record().name, tally.workloads().size() > 1 ? workload.record.name : "",
                     format_gbps(summary.sent_gbps), format_gbps(summary.gbps),
                     percent(*summary.lost_ops, *summary.sent_ops), describe_sources(summary),
                     summary.flows_behind > 0 ? "below its rate" : ""});
  }
  const auto& cases = tally.header().cases;
  const std::size_t next = tally.record().case_id + 1;
  if (next < cases.size() && cases[next].test == tally.record().test) return "";
  auto rows = std::exchange(rows_, {});
  if (std::exchange(loads_, {}).size() < 2) return "";
  rows.insert(rows.begin(), {"case", "workload", "sent", "arrived", "loss", "lost", "sender"});
  return "\ndrop curve\n" + format_table(rows, "  ", "llrrrll");
}

}  // namespace fabricmark
