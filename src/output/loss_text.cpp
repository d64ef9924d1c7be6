#include "output/loss_text.hpp"

#include <fmt/core.h>

#include <utility>
#include "output/text_table.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {

namespace {

std::string describe_sources(const WorkloadSummary& summary) {
  Strings parts;
  if (summary.socket_drops > 0)
    parts.push_back(fmt::format("{} in the socket buffer", *summary.socket_drops));
  if (summary.nic_drops > 0) parts.push_back(fmt::format("{} in the NIC", *summary.nic_drops));
  if (summary.network_drops > 0)
    parts.push_back(fmt::format("{} in the network{}", *summary.network_drops,
                                summary.nic_drops ? "" : " or the NIC"));
  return join(parts);
}

}  // namespace

void print_loss(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const WorkloadExtraCounts& extras = workload.extras;
  if (extras.sent_ops == 0) return;
  const auto sources = describe_sources(tally.summary(workload));
  out.item("lost",
           {fmt::format("{} of {} ({}){}{}", extras.lost_ops, counted(extras.sent_ops, "message"),
                        percent(extras.lost_ops, extras.sent_ops), sources.empty() ? "" : ": ",
                        sources)});
  if (!extras.reordered_ops) return;
  const auto jitter_us = extras.jitter_us.value();
  out.item("order", {fmt::format("{} late, {} twice{}", *extras.reordered_ops,
                                 extras.duplicate_ops.value_or(0),
                                 jitter_us ? "; jitter " + figure(jitter_us) + " us" : "")});
}

void print_search(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const auto& trials = tally.trials();
  if (trials.empty() || trials[0].workload != workload.record.workload) return;
  std::vector<Strings> rows{{"trial", "Gb/s per flow", "sent", "arrived", "loss", ""}};
  for (const TrialRecord& trial : trials) {
    rows.push_back({std::to_string(rows.size()),
                    trial.offered_gbps ? figure(trial.offered_gbps) : "unpaced",
                    figure(trial.sent_gbps), figure(trial.arrived_gbps),
                    figure(100 * trial.loss) + "%", std::string(name_of(trial.outcome))});
  }
  out.print(format_table(rows, "    ", "lrrrrl"));
  const auto [gbps, limited_by] = result_of(trials);
  const StringMap reasons{{"loss", "1% more loses too much"},
                          {"rate", "the upper bound"},
                          {"generator", "the most that the sender could post"},
                          {"failure", "a flow failed above it"},
                          {"trials", "the last trial was reached"}};
  out.item("found", {gbps ? fmt::format("{} Gb/s per flow ({}); measured again below", figure(gbps),
                                        reasons.at(limited_by))
                          : "no rate; below is the last that was tried"});
}

std::string DropCurve::add(const CaseTally& tally, const RunHeader& header) {
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadExtraCounts& extras = workload.extras;
    if (extras.sent_ops == 0 || !tally.trials().empty()) continue;
    const WorkloadSummary& summary = tally.summary(workload);
    loads_.insert(workload.record.load);
    rows_.push_back({tally.record().name, tally.workloads().size() > 1 ? workload.record.name : "",
                     figure(summary.sent_gbps), figure(summary.gbps),
                     percent(extras.lost_ops, extras.sent_ops), describe_sources(summary),
                     summary.flows_behind > 0 ? "below its rate" : ""});
  }
  const std::size_t next = tally.record().case_id + 1;
  if (next < header.cases.size() && header.cases[next].test == tally.record().test) return "";
  auto rows = std::exchange(rows_, {});
  if (std::exchange(loads_, {}).size() < 2) return "";
  rows.insert(rows.begin(),
              {"case", "workload", "sent, Gb/s", "arrived", "loss", "lost", "sender"});
  return "\ndrop curve\n" + format_table(rows, "  ", "llrrrll");
}

}  // namespace fabricmark
