#include "output/evidence_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "output/figures.hpp"
#include "output/gpu_text.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_lines = 12;

std::string as_percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string describe_bytes(const HostEvidence& evidence) {
  if (evidence.checked_payload_bytes == 0) return "no NIC has a byte count to confirm the path";
  // Small messages are mostly headers, so the NICs count several times their payload.
  const auto rough = [](double bytes) { return format_rough_bytes(static_cast<WideCount>(bytes)); };
  auto line = fmt::format("the NICs counted {} with headers and other traffic, for {} of payload",
                          rough(evidence.counted_bytes), rough(evidence.checked_payload_bytes));
  if (evidence.checked_payload_bytes < evidence.payload_bytes) {
    line += fmt::format(", leaving out the {} that none can confirm",
                        as_percent(1 - evidence.checked_payload_bytes / evidence.payload_bytes));
  }
  return line;
}

std::string describe_counter(const std::vector<const CounterTotal*>& ports, const TextLines& out) {
  const CounterTotal* most = ports[0];
  WideCount sum = 0;
  std::int64_t moved = 0;
  std::vector<const CounterTotal*> unknown;
  for (const CounterTotal* port : ports) {
    if (port->change > most->change) most = port;
    sum += port->change.value_or(0);
    moved += port->change ? 1 : 0;
    if (!port->change) unknown.push_back(port);
  }
  Strings parts;
  if (moved == 1) parts.push_back(fmt::format("+{} at {}", sum, out.label(most->rank)));
  if (moved > 1) {
    parts.push_back(fmt::format("+{} on {} ports, most at {} (+{})", sum, moved,
                                out.label(most->rank), *most->change));
  }
  if (!unknown.empty()) {
    parts.push_back(
        fmt::format("{} at {}{}", unknown[0]->saturated ? "saturated" : "reset or unreadable",
                    out.label(unknown[0]->rank),
                    unknown.size() > 1 ? fmt::format(" and {} more", unknown.size() - 1) : ""));
  }
  return fmt::format("{}: {} {}", name_of(most->meaning), most->name, join(parts, "; "));
}

std::string describe_load(const MeanCpuLoad& load) {
  const double stolen = load.stolen.value().value_or(0);
  return fmt::format("{:.1f} of {} busy ({:.1f} in system calls, {:.1f} in interrupts{})",
                     *load.busy.value(), counted(*load.cores, "core"), *load.system.value(),
                     *load.interrupt.value(),
                     stolen >= 0.05 ? fmt::format("; {:.1f} more stolen", stolen) : "");
}

std::string describe_node(const PlacementRecord& record) {
  auto text = record.numa_node ? fmt::format("node {}", *record.numa_node) : "any node";
  text += " (" + record.reason + ")";
  if (record.page_node && record.page_node != record.numa_node)
    text += fmt::format(", pages on node {}", *record.page_node);
  return text + (record.far ? ", far from the NIC" : "");
}

std::string describe_cost(const ComparisonArm& arm) {
  const double size = std::abs(*arm.cost);
  const bool is_loss = *arm.cost >= 0;
  const auto effect =
      arm.is_latency
          ? fmt::format("{} {} {} the median latency", is_loss ? "adds" : "takes", as_percent(size),
                        is_loss ? "to" : "off")
          : fmt::format("{} {} of the bandwidth", is_loss ? "costs" : "gains", as_percent(size));
  return format_line(
      "  crossing sockets {} in {}{}", effect, arm.name,
      arm.within_spread == true ? ", which is within the spread of the repeats" : "");
}

/// Says whether the NICs counted the payload, and which error or congestion counters moved.
Strings describe_counters(const CaseTally& tally, const TextLines& out) {
  const HostEvidence& evidence = tally.evidence();
  const bool has_resent = std::ranges::any_of(tally.workloads(), [&](const WorkloadTally& each) {
    return tally.summary(each).retransmits > 0;
  });
  std::map<std::pair<std::ptrdiff_t, std::string>, std::vector<const CounterTotal*>> symptoms;
  for (const auto& [key, total] : evidence.counters) {
    if (is_symptom(total.meaning))
      symptoms[{place_in_lists(total.meaning), total.name}].push_back(&total);
  }
  Strings lines;
  if (evidence.payload_bytes > 0) lines.push_back(describe_bytes(evidence));
  if (evidence.checked_payload_bytes > 0 && symptoms.empty())
    lines.push_back(
        fmt::format("their own counters show no error, drop or congestion{}",
                    has_resent ? "; the resent segments were lost or late elsewhere" : ""));
  for (const auto& [key, ports] : symptoms) lines.push_back(describe_counter(ports, out));
  return first_few(lines, "--json", most_lines);
}

Strings describe_host_load(const HostEvidence& evidence, const std::vector<Endpoint>& endpoints) {
  std::multimap<double, Rank> by_load;
  for (const auto& [rank, load] : evidence.loads) {
    if (const auto busy = load.busy.value()) by_load.emplace(*busy, rank);
  }
  if (by_load.empty()) return {};
  const Rank busiest = by_load.rbegin()->second;
  const auto line = describe_load(evidence.loads.at(busiest));
  if (evidence.loads.size() == 1) return {line};
  return {fmt::format("{} on {}; the idlest host has {:.1f}", line, endpoints.at(busiest).host,
                      by_load.begin()->first)};
}

/// Unless `always`, it leaves out the ranks that are near their NIC and where the header says.
Strings describe_placements(const HostEvidence& evidence, const std::vector<Endpoint>& endpoints,
                            bool always) {
  std::map<std::string, std::pair<std::vector<int>, std::vector<int>>> groups;
  for (const auto& [rank, record] : evidence.placements) {
    const Endpoint& first = endpoints.at(rank);
    const bool strays =
        record.numa_node && record.page_node && record.page_node != record.numa_node;
    if (!always && !record.far && !strays && record.cores == first.cores &&
        record.numa_node == first.numa_node) {
      continue;
    }
    auto& [ranks, cores] = groups[describe_node(record)];
    ranks.push_back(rank);
    std::ranges::copy(expand_numbers(record.cores), std::back_inserter(cores));
  }
  Strings lines;
  for (const auto& [node, group] : groups) {
    lines.push_back(fmt::format("{} {} on {} {} of {}", group.first.size() == 1 ? "rank" : "ranks",
                                abridge(fold_strided(group.first), 24),
                                group.second.size() == 1 ? "core" : "cores",
                                abridge(fold_strided(group.second), 24), node));
  }
  return first_few(lines, "--json", most_lines);
}

}  // namespace

void print_evidence(const TextLines& out, const CaseTally& tally) {
  const HostEvidence& evidence = tally.evidence();
  const bool is_arm = tally.record().comparison.has_value();
  out.item("placement", describe_placements(evidence, out.endpoints(), is_arm), "  ");
  out.item("host CPU", describe_host_load(evidence, out.endpoints()), "  ");
  out.item("GPUs", describe_gpus(tally, out), "  ");
  out.item("counters", describe_counters(tally, out), "  ");
}

bool may_lack_cpu(const CaseTally& tally, const std::set<Rank>& ranks) {
  // A worker that waits for a core adds that time to a latency, however little work it has.
  return !ranks.empty() && std::ranges::any_of(tally.workloads(), [&](const WorkloadTally& each) {
    return each.record.measure != Measure::bandwidth ||
           tally.summary(each).busy_share.value_or(1) > 0.5;
  });
}

Strings describe_share(const WorkloadTally& workload, const WorkloadSummary& summary,
                       const TextLines& out) {
  if (!summary.expected_gbps) return {};
  Strings lines{fmt::format(
      "{}the expected {}",
      summary.share_of_expected ? as_percent(*summary.share_of_expected) + " of " : "no share of ",
      format_gbps(summary.expected_gbps))};
  if (summary.negotiated_gbps &&
      std::abs(*summary.negotiated_gbps / *summary.expected_gbps - 1) > 0.001)
    lines[0] +=
        fmt::format("; as negotiated, the links allow {}", format_gbps(summary.negotiated_gbps));
  if (summary.share_of_expected > 1.05) lines[0] += "; some link is faster than expected";
  // Among several endpoints on the side that limits the total, it names the slowest.
  std::vector<std::tuple<double, Rank, Direction>> shares;
  for (const EndpointSummary& each : summary.endpoints) {
    if (each.tx_share && workload.ceilings.tighter != Direction::rx)
      shares.emplace_back(*each.tx_share, each.rank, Direction::tx);
    if (each.rx_share && workload.ceilings.tighter != Direction::tx)
      shares.emplace_back(*each.rx_share, each.rank, Direction::rx);
  }
  if (shares.size() > 1 && summary.flow_count > 1) {
    const auto [share, rank, direction] =
        *std::ranges::min_element(shares, {}, [](auto& each) { return std::get<double>(each); });
    lines.push_back(fmt::format("lowest: {} at {}, {}", as_percent(share), out.label(rank),
                                name_of(direction)));
  }
  return lines;
}

std::string describe_comparison(const std::vector<ComparisonArm>& arms) {
  const bool places = !compares_processing(arms) ||
                      std::ranges::any_of(arms, [](const auto& arm) { return arm.far_ranks > 0; });
  std::vector<Strings> rows{{"case", "far ranks", "figure", "", "repeats", "cost", "processing"}};
  std::string costs;
  for (const ComparisonArm& arm : arms) {
    const auto format = arm.is_latency ? format_micros : format_gbps;
    rows.push_back({arm.name, places ? std::to_string(arm.far_ranks) : "", format(arm.figure),
                    arm.is_latency ? "median" : "",
                    arm.least ? format(arm.least) + " to " + format(arm.most) : "",
                    arm.cost                      ? fmt::format("{:+.1f}%", 100 * *arm.cost)
                    : arm.case_id == arm.baseline ? "baseline"
                                                  : "",
                    !arm.processing_limited   ? ""
                    : *arm.processing_limited ? "was the limit"
                                              : "kept up"});
    if (arm.cost && arm.crosses_sockets) costs += describe_cost(arm);
  }
  return (compares_processing(arms) ? "\nwith and without processing\n"
                                    : "\nplacements compared\n") +
         format_table(rows, "  ", "lrrlrrl") + costs;
}

}  // namespace fabricmark
