#include "output/loss_text.hpp"

#include <fmt/core.h>

#include <utility>

#include "output/figures.hpp"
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

const char* describe_search_limit(SearchLimit limit) {
  switch (limit) {
    case SearchLimit::loss: return "1% more loses too much";
    case SearchLimit::rate: return "the upper bound";
    case SearchLimit::generator: return "the most that the sender could post";
    case SearchLimit::failure: return "a flow failed above it";
    case SearchLimit::trials: break;
  }
  return "the last trial was reached";
}

}  // namespace

void print_loss(const TextLines& out, const WorkloadSummary& summary) {
  if (!summary.loss) return;
  const auto sources = describe_sources(summary);
  out.item("lost", {fmt::format("{} of {} ({}){}{}", *summary.lost_ops,
                                counted(*summary.sent_ops, "message"),
                                percent(*summary.lost_ops, *summary.sent_ops),
                                sources.empty() ? "" : ": ", sources)});
  if (!summary.reordered_ops) return;
  const auto jitter = summary.jitter_us ? "; jitter " + format_micros(summary.jitter_us) : "";
  out.item("order", {fmt::format("{} late, {} twice{}", *summary.reordered_ops,
                                 summary.duplicate_ops.value_or(0), jitter)});
}

void print_search(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const auto& trials = tally.trials();
  if (trials.empty() || trials[0].workload != workload.record.workload) return;
  std::vector<Strings> rows{{"trial", "per flow", "sent", "arrived", "loss", ""}};
  for (const TrialRecord& trial : trials) {
    rows.push_back({std::to_string(rows.size()),
                    trial.offered_gbps ? format_gbps(trial.offered_gbps) : "unpaced",
                    format_gbps(trial.sent_gbps), format_gbps(trial.arrived_gbps),
                    format_share(trial.loss), std::string(name_of(trial.outcome))});
  }
  out.print(format_table(rows, "    ", "lrrrrl"));
  const auto [gbps, limited_by] = result_of(trials);
  out.item("found", {gbps ? fmt::format("{} per flow ({}); measured again below", format_gbps(gbps),
                                        describe_search_limit(*limited_by))
                          : "no rate; below is the last that was tried"});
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
