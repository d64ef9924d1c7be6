#include "output/workload_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "output/evidence_text.hpp"
#include "output/figures.hpp"
#include "output/gpu_text.hpp"
#include "output/job_text.hpp"
#include "output/join_text.hpp"
#include "output/loss_text.hpp"
#include "output/processing_text.hpp"
#include "output/text_table.hpp"
#include "results/summary.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

std::string name_of_kind(const MessageKind& kind) {
  return fmt::format("{} {}", name_of(kind.op), format_bytes(kind.size));
}

/// The arrow follows the data.
std::string label_flow(const TextLines& out, const WorkloadTally& workload, const FlowTotal& flow) {
  return out.label(workload.transmitter(flow)) + " -> " + out.label(workload.receiver(flow));
}

class WorkloadText {
 public:
  WorkloadText(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload)
      : out_(out),
        tally_(tally),
        workload_(workload),
        record_(workload.record),
        summary_(tally.summary(workload)) {}

  void print_reach() const {
    const auto flows = summary_.flow_count;
    out_.item("reach",
              {fmt::format("{} of {} worked, with {}{}{}", flows - summary_.failed_flows,
                           counted(flows, "flow"), workload_.validated ? "validated " : "",
                           name_of(record_.transport),
                           record_.size ? " " + name_of_kind({record_.op, *record_.size}) : "")},
              "  ");
    print_failures();
  }

  void print(bool alone) const {
    if (!has_flows(record_.transport)) {
      print_gpu_workload(out_, tally_, workload_);
      print_repeats();
      print_times();
      return print_set_up();
    }
    if (workload_.job.is_measured()) {
      print_job(out_, tally_, workload_);
      print_extras();
      print_workers();
      print_failures();
      return print_set_up();
    }
    out_.print(format_line(
        "  {}{}{}, {} {}{}, rails {}, {}",
        record_.name == record_.pattern && alone ? "" : record_.name + ": ",
        record_.bidirectional ? "bidirectional " : "", record_.pattern, name_of(record_.transport),
        record_.size ? name_of_kind({record_.op, *record_.size}) : "mix", describe_kind_of_test(),
        name_of(record_.rails), counted(summary_.flow_count, "flow")));
    if (!record_.load.empty()) out_.item("load", {record_.load});
    print_search(out_, tally_, workload_);
    print_total();
    out_.item("ceiling", describe_share(workload_, summary_, out_));
    print_mix();
    print_repeats();
    print_times();
    if (!is_timed() && summary_.flow_count > 1 && summary_.flow_gbps.min) print_spreads();
    print_steadiness();
    print_joins(out_, tally_, workload_);
    print_extras();
    print_workers();
    print_failures();
    if (summary_.coarse_flows > 0 && !is_timed()) {
      out_.item(
          "coarse",
          {fmt::format(
              "the rate of {} may be off by over 1%, since the window was short; raise duration",
              counted(summary_.coarse_flows, "flow"))});
    }
    print_set_up();
  }

 private:
  void print_set_up() const {
    if (const auto ranks = summary_.ranks_that_are(&EndpointSummary::resting); !ranks.empty())
      out_.item("resting", {describe_ranks(ranks)});
    out_.item("used", describe_effective());
  }

  bool is_timed() const { return record_.measure != Measure::bandwidth; }

  /// What makes its figures differ from those of ordinary sockets is part of the title.
  std::string describe_kind_of_test() const {
    const auto used = [&](const char* name) {
      return workload_.effective.contains(name) && workload_.effective.at(name).contains("true");
    };
    return (is_timed() ? fmt::format(" {}", name_of(record_.measure)) : "") +
           (used("offload") ? " with offloads" : "") +
           (used("zero_copy") ? " without copies" : "") + describe_memory(record_);
  }

  std::string label(const FlowTotal& flow) const { return label_flow(out_, workload_, flow); }

  /// Returns the flows with the highest `badness`, worst first. One whose badness is NaN has none.
  std::vector<FlowTotal> worst_flows(std::size_t most, auto&& badness) const {
    std::vector<FlowTotal> listed;
    for (const FlowTotal& flow : workload_.flows) {
      const double its = badness(flow);
      if (std::isnan(its) || (listed.size() == most && its <= badness(listed.back()))) continue;
      listed.insert(std::ranges::upper_bound(listed, its, std::greater(), badness), flow);
      if (listed.size() > most) listed.pop_back();
    }
    return listed;
  }

  void print_total() const {
    const char* summed = summary_.sums_both_directions ? ", both directions summed" : "";
    out_.item("total",
              {summary_.gbps ? fmt::format("{}, {}{}{}", format_gbps(summary_.gbps),
                                           format_mops(summary_.mops), summed,
                                           workload_.windows.size() > workload_.repeats.size()
                                               ? ", in an average round"
                                               : "")
                             : "not measured: no flow has a rate"});
    if (summary_.sent_gbps)
      out_.item("sent", {fmt::format("{}{}, whether it arrived or not",
                                     format_gbps(summary_.sent_gbps), summed)});
  }

  void print_mix() const {
    WideCount all = 0;
    for (const auto& [kind, ops] : workload_.operations) all += ops;
    Strings lines;
    for (const auto& [kind, ops] : workload_.operations) {
      lines.push_back(fmt::format("{}: {} of the operations, {}", name_of_kind(kind),
                                  percent(ops, all),
                                  format_gbps(gigabits_per_second(
                                      static_cast<double>(ops * kind.size), workload_.seconds()))));
    }
    out_.item("mix", first_few(lines));
  }

  void print_repeats() const {
    if (workload_.repeats.size() < 2) return;
    std::vector<double> totals;
    for (const RepeatTotal& repeat : workload_.repeats) {
      if (const auto gbps = repeat.gbps()) totals.push_back(*gbps);
    }
    const auto spread = spread_of(totals);
    Strings lines{spread.min
                      ? fmt::format("{} to {} over {}", format_gbps(spread.min),
                                    format_gbps(spread.max), counted(std::ssize(totals), "repeat"))
                      : "none measured"};
    Strings intervals;
    const auto add = [&](const char* name, const Confidence& confidence, const char* unit) {
      if (confidence.mean)
        intervals.push_back(fmt::format("{}{} +- {}", name, format_in_unit(confidence.mean, unit),
                                        format_in_unit(*confidence.high - *confidence.mean, unit)));
    };
    add("", summary_.repeated_gbps, "Gb/s");
    add("p50 ", summary_.repeated_p50_us, "us");
    add("p99 ", summary_.repeated_p99_us, "us");
    if (!intervals.empty()) lines.push_back("with 95% confidence " + join(intervals));
    out_.item("repeats", lines);
  }

  void print_times() const {
    std::vector<Strings> rows{
        {"", "samples", "min", "mean", "p50", "p90", "p99", "p99.9", "p99.99", "max"}};
    const auto add = [&](const std::string& title, const Times& times) {
      if (!times.count) return;
      Strings& row = rows.emplace_back(Strings{title, std::to_string(*times.count)});
      for (const auto value : {times.min, times.mean, times.p50, times.p90, times.p99, times.p999,
                               times.p9999, times.max})
        row.push_back(value ? format_micros(value) : "");
    };
    const std::string span = record_.measure == Measure::pingpong ? "round trip" : "latency";
    add(workload_.paced ? span + ", from due" : span, summary_.latency_us);
    for (const auto& [kind, ops] : workload_.operations) {
      if (rows.size() <= TextLines::most_listed)
        add("  " + name_of_kind(kind), times_of(workload_.latency(Timed::due, kind)));
    }
    if (workload_.paced) add(span + ", from post", summary_.latency_from_post_us);
    add("half of that", summary_.half_round_trip_us);
    add("iteration", summary_.iteration_us);
    if (rows.size() > 1) out_.print(format_table(rows, "    ", "lrrrrrrrrr"));
    const auto unfinished =
        summary_.latency_us.unfinished.value_or(0) + summary_.iteration_us.unfinished.value_or(0);
    if (unfinished > 0) {
      out_.item("open",
                {fmt::format("{} never finished, and count with the time that they had waited",
                             counted(unfinished, "sample"))});
    }
    if (summary_.flow_count > 1) print_longest_tails();
    if (summary_.straggler) print_straggler(*summary_.straggler);
  }

  void print_longest_tails() const {
    Strings lines;
    const auto tail = [&](const FlowTotal& flow) -> double {
      const Histogram& latency = workload_.detail_of(flow).latency;
      if (latency.moments().count == 0) return NAN;
      return latency.percentile(0.99).value_or(latency.moments().most);
    };
    for (const FlowTotal& flow : worst_flows(TextLines::slowest_listed, tail)) {
      const auto figures = figures_of(workload_.detail_of(flow).latency);
      lines.push_back(figures.p99_us
                          ? fmt::format("p99 {}, p50 {}  {}", format_micros(figures.p99_us),
                                        format_micros(figures.p50_us), label(flow))
                          : fmt::format("max {}, mean {}  {}", format_micros(figures.max_us),
                                        format_micros(figures.mean_us), label(flow)));
    }
    out_.item("slowest", lines);
  }

  void print_straggler(Rank rank) const {
    double all_us = 0;
    for (const auto& [other, waits] : workload_.straggler_waits) all_us += waits.waited_us;
    const StragglerWaits& its = workload_.straggler_waits.at(rank);
    out_.item(
        "straggler",
        {fmt::format("{}: last {} times; peers waited {} for it alone, {:.0f}% of all such waiting",
                     out_.label(rank), its.times_last, format_micros(its.waited_us),
                     all_us > 0 ? 100 * its.waited_us / all_us : 0)});
  }

  void print_spreads() const {
    std::vector<Strings> rows{{"", "min", "median", "max"}};
    const auto add = [&](const char* title, const Spread& spread) {
      if (spread.min)
        rows.push_back(
            {title, format_gbps(spread.min), format_gbps(spread.median), format_gbps(spread.max)});
    };
    add("per flow", summary_.flow_gbps);
    add("per endpoint, tx", summary_.endpoint_tx_gbps);
    add("per endpoint, rx", summary_.endpoint_rx_gbps);
    // A host with one NIC at work has that NIC's figures.
    const auto add_hosts = [&](const char* title, const Spread& spread,
                               bool EndpointSummary::*has_flow) {
      std::set<std::string> hosts;
      const auto ranks = summary_.ranks_that_are(has_flow);
      for (const Rank rank : ranks) hosts.insert(out_.endpoints()[rank].host);
      if (hosts.size() < ranks.size()) add(title, spread);
    };
    add_hosts("per host, tx", summary_.host_tx_gbps, &EndpointSummary::has_tx_flow);
    add_hosts("per host, rx", summary_.host_rx_gbps, &EndpointSummary::has_rx_flow);
    out_.print(format_table(rows, "    ", "lrrr"));
    if (summary_.fairness)
      out_.item("fairness", {fmt::format("{:.4f} (Jain's index)", *summary_.fairness)});
    Strings slowest;
    const auto slowness = [](const FlowTotal& flow) { return -flow.gbps().value_or(NAN); };
    for (const auto& flow : worst_flows(TextLines::slowest_listed, slowness))
      slowest.push_back(fmt::format("{}  {}", format_gbps(flow.gbps()), label(flow)));
    out_.item("slowest", slowest);
  }

  void print_steadiness() const {
    if (is_timed()) return;
    const auto dip = [](const FlowTotal& flow) { return flow.ok() ? -flow.worst_gbps : NAN; };
    const auto stall = [](const FlowTotal& flow) {
      return flow.ok() && flow.longest_stall_us > 0 ? flow.longest_stall_us : NAN;
    };
    Strings lines;
    for (const FlowTotal& flow : worst_flows(1, dip))
      lines.push_back(fmt::format("interval {}  {}", format_gbps(flow.worst_gbps), label(flow)));
    for (const FlowTotal& flow : worst_flows(1, stall))
      lines.push_back(
          fmt::format("stall {}  {}", format_micros(flow.longest_stall_us), label(flow)));
    out_.item("worst", lines);
  }

  void print_workers() const {
    const WorkerRecord& busiest = workload_.busiest;
    if (!summary_.busy_share) return;
    Strings lines{fmt::format("the busiest, {} at {}, had work {:.0f}% of the time",
                              busiest.sends ? "a sender" : "a receiver", out_.label(busiest.rank),
                              100 * *summary_.busy_share)};
    if (summary_.generator_limited == true) {
      const auto& ranks = workload_.saturated_ranks;
      lines.push_back(
          fmt::format("the CPU and not the network was the limit at {}; raise threads and qps",
                      describe_ranks({ranks.begin(), ranks.end()})));
    }
    out_.item("workers", lines);
  }

  void print_extras() const {
    if (summary_.due_ops > 0)
      out_.item("rate", {fmt::format("{} posted in time, for {} due ({})",
                                     counted(*summary_.posted_ops, "operation"), *summary_.due_ops,
                                     percent(*summary_.posted_ops, *summary_.due_ops))});
    print_loss(out_, summary_);
    print_processing(out_, workload_, summary_);
    if (summary_.retransmits)
      out_.item("TCP",
                {fmt::format("{} resent; round trip {}", counted(*summary_.retransmits, "segment"),
                             format_micros(summary_.rtt_us))});
    const WorkloadExtraCounts& extras = workload_.extras;
    if (const auto arrived = extras.checked_bytes + extras.unchecked_bytes; arrived > 0) {
      out_.item("checked", {fmt::format("{}, {} of what arrived; {} wrong",
                                        format_rough_bytes(extras.checked_bytes),
                                        percent(extras.checked_bytes, arrived),
                                        counted(extras.corrupt_ops, "message"))});
    }
  }

  void print_failures() const {
    out_.item(summary_.failed_flows > 0 ? "failed" : "no rate",
              first_few(describe_failed_flows(out_, workload_), "--csv flows",
                        TextLines::most_listed, summary_.failed_flows + summary_.starved_flows));
  }

  std::string describe_ranks(const std::vector<Rank>& ranks) const {
    Strings hosts;
    for (const Rank rank : ranks) hosts.push_back(out_.endpoints()[rank].host);
    return fmt::format("{} {} on {}", ranks.size() == 1 ? "rank" : "ranks",
                       abridge(fold_strided(ranks)), abridge(fold_names(hosts)));
  }

  Strings describe_effective() const {
    constexpr std::size_t line_length = 84;
    Strings lines;
    for (const auto& [name, values] : workload_.effective) {
      Strings sorted(values.begin(), values.end());
      std::sort(sorted.begin(), sorted.end(), natural_less);
      const auto pair = name + "=" + join(sorted, "/");
      if (lines.empty() || lines.back().size() + pair.size() >= line_length) {
        lines.push_back(pair);
      } else {
        lines.back() += " " + pair;
      }
    }
    return lines;
  }

  const TextLines& out_;
  const CaseTally& tally_;
  const WorkloadTally& workload_;
  const WorkloadRecord& record_;
  const WorkloadSummary& summary_;
};

}  // namespace

Strings describe_failed_flows(const TextLines& out, const WorkloadTally& workload) {
  Strings lines;
  for (const bool failed : {true, false}) {
    for (const FlowTotal& flow : workload.flows) {
      if (lines.size() == TextLines::most_listed) return lines;
      if (flow.ok() || flow.status == FlowStatus::unconfirmed || is_failure(flow.status) != failed)
        continue;
      lines.push_back(fmt::format("{} {}: {}", label_flow(out, workload, flow),
                                  name_of(flow.status), workload.cause_of(flow)));
    }
  }
  return lines;
}

void print_reach(const TextLines& out, const CaseTally& tally) {
  WorkloadText(out, tally, tally.workloads()[0]).print_reach();
}

void print_workload(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  WorkloadText(out, tally, workload).print(tally.workloads().size() == 1);
}

}  // namespace fabricmark
