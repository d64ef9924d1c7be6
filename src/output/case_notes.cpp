#include "output/case_notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/ranges.hpp"
#include "output/case_columns.hpp"
#include "output/case_text.hpp"
#include "output/evidence_text.hpp"
#include "output/gpu_text.hpp"
#include "output/job_text.hpp"
#include "output/join_text.hpp"
#include "output/processing_text.hpp"
#include "output/text_table.hpp"
#include "output/trunk_text.hpp"
#include "output/workload_text.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t note_title_width = 6;

std::size_t most_remarks_on(Verdict verdict) {
  return verdict == Verdict::pass ? 12 : verdict == Verdict::skipped ? 3 : 6;
}

std::string numbers_of_cases(const std::vector<int>& cases) {
  return (cases.size() == 1 ? "case " : "cases ") + abridge(fold_numbers(cases));
}

std::string first_failure_of(const TextLines& names, const CaseTally& tally) {
  for (const WorkloadTally& workload : tally.workloads()) {
    const Strings failures = has_flows(workload.record.transport)
                                 ? describe_failed_flows(names, workload)
                                 : describe_failed_gpu_streams(names, workload);
    if (!failures.empty()) return failures[0];
  }
  return "";
}

/// A flow that waits long for each message adds few samples, so the percentiles can miss it.
bool percentiles_miss_a_flow(const WorkloadTally& workload, const Times& pooled_us) {
  if (!pooled_us.p99) return false;
  const double far_nanos = 2 * *pooled_us.p99 * 1e3;
  return std::ranges::any_of(workload.details, [&](const FlowDetail& flow) {
    const auto& moments = flow.latency.moments();
    if (moments.count == 0) return false;
    const double mean = moments.sum / static_cast<double>(moments.count);
    return flow.latency.percentile(0.5).value_or(mean) > far_nanos;
  });
}

/// Names a retest that was bad, in a case that has no finding to show for it.
std::string unconfirmed_symptom(const TextLines& names, const Judgement& judgement) {
  if (!judgement.findings.empty()) return "";
  const auto bad = std::ranges::find_if(judgement.retests, [](const RetestRecord& each) {
    return each.symptom != FindingKind::none && each.probe != RetestTraffic::fan;
  });
  if (bad == judgement.retests.end()) return "";
  return fmt::format(
      "{} -> {} was bad in a retest, but no fault was confirmed; see `show --csv retests`",
      names.label(bad->transmitter), names.label(bad->receiver));
}

/// These have no figures, so that the cases of a sweep share them.
void add_doubts(const TextLines& names, const CaseTally& tally, const WorkloadTally& workload,
                Strings& doubts) {
  const WorkloadSummary& summary = tally.summary(workload);
  if (summary.generator_limited == true)
    doubts.emplace_back("the CPU and not the network was the limit; raise threads and qps");
  std::ranges::move(doubts_about_job(workload.job), std::back_inserter(doubts));
  if (summary.coarse_flows > 0 && workload.record.measure == Measure::bandwidth &&
      !workload.job.is_measured())
    doubts.emplace_back(
        "the window was short for this rate, so a flow's figure may be off by over 1%; raise "
        "duration");
  if (percentiles_miss_a_flow(workload, summary.latency_us))
    doubts.emplace_back(
        "some flows usually took over twice the p99, but have few samples; --verbose names them");
  if (summary.latency_us.unfinished > 0 || summary.iteration_us.unfinished > 0)
    doubts.emplace_back("some samples never finished, so the longest times are lower bounds");
  if (summary.socket_drops > 0)
    doubts.emplace_back(
        "a receiver's socket buffer lost messages that the network had delivered; raise "
        "receive_buffer");
  if (summary.queue_drops > 0 && summary.processing_limited != true)
    doubts.emplace_back(
        "a receiver's queue lost packets that the network had delivered; raise receive_depth, or "
        "threads and qps");
  if (auto limit = describe_processing_limit(names, workload); !limit.empty())
    doubts.push_back(std::move(limit));
  if (const auto drivers = workload.effective.find("dpdk_driver");
      drivers != workload.effective.end() &&
      drivers->second.contains(std::string(name_of(DpdkDriver::af_packet))))
    doubts.emplace_back(
        "DPDK used af_packet, which goes through the kernel and is far slower than a NIC's own "
        "driver");
  if (summary.share_of_expected > 1.05)
    doubts.emplace_back("the rate is above the ceiling, so some link is faster than expected");
  if (auto doubt = doubt_about_joins(tally, workload); !doubt.empty())
    doubts.push_back(std::move(doubt));
  if (summary.straggler)
    doubts.push_back("the others waited most for " + names.label(*summary.straggler));
}

/// The workloads of one case often share the hosts out among them, so only a NIC that is in none
/// counts.
std::vector<Rank> idle_ranks_of(const CaseTally& tally) {
  const auto& workloads = tally.workloads();
  auto ranks = tally.summary(workloads.at(0)).ranks_that_are(&EndpointSummary::resting);
  std::erase_if(ranks, [&](Rank rank) {
    return std::ranges::any_of(workloads, [&](auto& each) { return each.has_part(rank); });
  });
  return ranks;
}

Strings doubts_about(const TextLines& names, const CaseTally& tally) {
  Strings doubts;
  bool has_figures = false;
  for (const WorkloadTally& workload : tally.workloads()) {
    if (PlannedWorkload(tally.header(), workload.record).only_has_to_work) continue;
    has_figures = true;
    add_doubts(names, tally, workload, doubts);
  }
  if (has_figures && may_lack_cpu(tally, tally.ranks_that_yielded()))
    doubts.emplace_back("workers had to share cores, which may have slowed them; give each a core");
  if (has_figures && may_lack_cpu(tally, tally.ranks_without_spare_core()))
    doubts.emplace_back("no core was spare for the main thread, which may have slowed a worker");
  if (auto doubt = doubt_about_trunks(tally); !doubt.empty()) doubts.push_back(std::move(doubt));
  const HostEvidence& evidence = tally.evidence();
  const auto is_far = [](const auto& each) { return each.second.far; };
  if (!tally.record().comparison && std::ranges::any_of(evidence.placements, is_far))
    doubts.emplace_back("some ranks ran on a NUMA node that is far from their NIC");
  if (evidence.payload_bytes > 0 && evidence.checked_payload_bytes == 0)
    doubts.emplace_back("no NIC has a byte count to confirm the path");
  std::map<std::ptrdiff_t, std::string> meanings;
  for (const auto& [key, total] : evidence.counters) {
    if (is_symptom(total.meaning)) meanings[place_in_lists(total.meaning)] = name_of(total.meaning);
  }
  Strings moved;
  for (const auto& [place, meaning] : meanings) moved.push_back(meaning);
  if (!moved.empty())
    doubts.push_back("the NICs' counters of " + join(moved) + " moved or could not be read");
  for (const GpuUsage& usage : tally.gpu_usages().all()) {
    if (!usage.throttled.empty()) doubts.push_back("a GPU was held down by " + usage.throttled);
  }
  for (const EventRecord& event : tally.events())
    doubts.push_back(fmt::format("a NIC reported \"{}\"", event.event));
  return doubts;
}

}  // namespace

void CaseNotes::note(const std::string& text, Verdict verdict, const CaseTally& tally) {
  if (text.empty()) return;
  const auto [place, is_new] = places_.try_emplace(text, remarks_.size());
  if (is_new) remarks_.push_back({text, verdict});
  std::vector<int>& cases = remarks_[place->second].cases;
  const int number = tally.record().case_id + 1;
  if (cases.empty() || cases.back() != number) cases.push_back(number);
}

void CaseNotes::add(const TextLines& names, const CaseTally& tally, const Judgement& judgement) {
  const auto& [id, verdict, reason, unsupported] = judgement.verdict;
  if (verdict == Verdict::skipped) return note("skipped: " + reason, verdict, tally);
  // The findings are printed by themselves.
  Strings clauses{reason == reason_of_findings(judgement.findings) ? "" : reason};
  if (const auto failure = first_failure_of(names, tally); !failure.empty())
    clauses.push_back("for example, " + failure);
  std::erase(clauses, "");
  note(join(clauses, "; "), verdict, tally);
  note(unconfirmed_symptom(names, judgement), Verdict::pass, tally);
  for (const auto& doubt : doubts_about(names, tally)) note(doubt, Verdict::pass, tally);
  const auto idle = idle_ranks_of(tally);
  if (!idle.empty()) cases_with_idle_nics_.push_back(id + 1);
  for (const Rank rank : idle) hosts_with_idle_nics_.insert(names.endpoints().at(rank).host);
}

void CaseNotes::print(const Screen& screen) const {
  using enum Verdict;
  const auto print_note = [&](const std::vector<int>& cases, const std::string& text) {
    screen.item("note:", {numbers_of_cases(cases) + ": " + text}, Colour::none, note_title_width);
  };
  for (const Verdict verdict : {fail, incomplete, warn, skipped, pass}) {
    std::size_t room = most_remarks_on(verdict);
    std::set<int> left_out;
    for (const Remark& remark : remarks_) {
      if (remark.verdict != verdict) continue;
      if (room == 0) {
        left_out.insert(remark.cases.begin(), remark.cases.end());
        continue;
      }
      --room;
      print_note(remark.cases, remark.text);
    }
    if (!left_out.empty())
      print_note({left_out.begin(), left_out.end()},
                 "more notes like these; `show --verbose` has them");
  }
  if (cases_with_idle_nics_.empty()) return;
  const Strings hosts(hosts_with_idle_nics_.begin(), hosts_with_idle_nics_.end());
  print_note(cases_with_idle_nics_,
             fmt::format("one or more NICs of {} took no part", abridge(fold_names(hosts))));
}

}  // namespace fabricmark
