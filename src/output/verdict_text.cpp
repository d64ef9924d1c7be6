#include "output/verdict_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "output/link_health_text.hpp"
#include "output/slurm_nodes.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_summed_up = 40;

std::string with_unit(std::optional<double> value, const std::string& unit) {
  return figure(value) + (!value || unit.empty() || unit == "%" ? "" : " ") + (value ? unit : "");
}

std::string describe(const CriterionRecord& criterion) {
  auto text = fmt::format("{}: {}", name_of(criterion.outcome), criterion.rule);
  if (criterion.missed > 0 && criterion.judged > 1)
    text += fmt::format("; {} of {} missed it", criterion.missed, criterion.judged);
  if (criterion.worst)
    text += fmt::format("; {} {}", criterion.judged > 1 ? "the worst is" : "it is",
                        with_unit(criterion.worst, criterion.unit));
  return text + (criterion.detail.empty() ? "" : " (" + criterion.detail + ")");
}

std::string describe(const ImpactRecord& impact) {
  return fmt::format("{} {} x ({} alone, {} loaded)", impact.figure, figure(impact.impact),
                     with_unit(impact.alone, impact.unit), with_unit(impact.loaded, impact.unit));
}

Strings describe(const std::vector<RetestRecord>& retests) {
  if (retests.empty()) return {};
  std::set<std::int32_t> windows;
  for (const RetestRecord& retest : retests) windows.insert(retest.window);
  const auto fine = std::ranges::count_if(retests, [](const RetestRecord& each) {
    return each.symptom == FindingKind::none && each.probe != RetestTraffic::fan;
  });
  const auto in_fans = std::ranges::count(retests, RetestTraffic::fan, &RetestRecord::probe);
  return {fmt::format(
      "{} in {}; {} had nothing wrong{}", counted(std::ssize(retests), "flow"),
      counted(std::ssize(windows), "window"), fine,
      in_fans > 0
          ? fmt::format(", and {} ran between a suspect and its whole rail at once", in_fans)
          : "")};
}

Strings describe(const Finding& finding) {
  Strings lines{fmt::format("{}: {}", headline(finding), finding.evidence)};
  const auto add = [&](const char* title, const std::string& text) {
    if (!text.empty()) lines.push_back(title + text);
  };
  add("ambiguous: it may as well be ", finding.alternatives);
  if (finding.part == PartKind::nic && finding.port.empty()) add("switch: ", finding.switch_name);
  add("counters: ", finding.counters);
  add("differences: ", finding.differences);
  add("next: ", finding.next_step);
  if (finding.reproduce.empty()) return lines;
  const char* title = "reproduce: ";
  for (const auto& line : split(finding.reproduce, '\n'))
    lines.push_back(fmt::format("{:11}{}", std::exchange(title, ""), line));
  return lines;
}

Strings describe(const std::vector<LinkVerdict>& links, const std::vector<Endpoint>& endpoints) {
  if (links.empty()) {
    const bool one_switch = !endpoints[0].switch_name.empty() &&
                            std::ranges::count(endpoints, endpoints[0].switch_name,
                                               &Endpoint::switch_name) == std::ssize(endpoints);
    if (one_switch) return {};
    return {"no link between switches was seen, and none is cleared"};
  }
  Strings missed;
  for (const LinkVerdict& link : links) {
    if (link.crossed || link.standing == HostStanding::bad) continue;
    missed.push_back("never seen crossed: " + part_name({.part = PartKind::link,
                                                         .switch_name = link.switch_name,
                                                         .port = link.port,
                                                         .peer_switch = link.peer_switch,
                                                         .peer_port = link.peer_port}));
  }
  const auto count = [&](HostStanding standing) {
    return std::ranges::count(links, standing, &LinkVerdict::standing);
  };
  Strings lines{fmt::format(
      "{} between switches: {} cleared, {} faulty, {} crossed and not cleared, {} never seen "
      "crossed",
      links.size(), count(HostStanding::good), count(HostStanding::bad),
      count(HostStanding::untested) - std::ssize(missed), missed.size())};
  // A run that leaves most trunks out, such as a check, was not meant to cross them.
  if (2 * missed.size() <= links.size())
    std::ranges::move(first_few(missed, "--csv links"), std::back_inserter(lines));
  return lines;
}

Strings reasons_not_cleared(const std::vector<HostVerdict>& hosts) {
  std::map<std::pair<std::string, std::string>, Strings> alike;
  for (const HostVerdict& each : hosts) {
    if (each.standing == HostStanding::untested)
      alike[{each.reason, each.next_step}].push_back(each.host);
  }
  Strings lines;
  for (const auto& [why, names] : alike)
    lines.push_back(fmt::format("{}: {}{}", abridge(fold_names(names)), why.first,
                                why.second.empty() ? "" : "; next: " + why.second));
  return first_few(lines, "--csv hosts");
}

}  // namespace

std::string describe_checks(const std::vector<CheckRecord>& checks) {
  if (checks.empty()) return "";
  Strings order;
  std::map<std::string, std::vector<const CheckRecord*>> by_name;
  for (const CheckRecord& check : checks) {
    if (by_name[check.check].empty()) order.push_back(check.check);
    by_name[check.check].push_back(&check);
  }
  std::vector<Strings> rows{{"check", "pass", "warn", "fail", "skipped", "found"}};
  for (const auto& name : order) {
    const auto& all = by_name[name];
    Strings& row = rows.emplace_back(Strings{name});
    for (const Verdict outcome : {Verdict::pass, Verdict::warn, Verdict::fail, Verdict::skipped}) {
      const auto count = std::ranges::count(all, outcome, &CheckRecord::outcome);
      row.push_back(count > 0 ? std::to_string(count) : "");
    }
    const auto gravity = [](const CheckRecord* each) {
      using enum Verdict;
      return place_in(std::array{pass, skipped, warn, fail, incomplete}, each->outcome);
    };
    const CheckRecord& worst = **std::ranges::max_element(all, {}, gravity);
    const bool uniform = std::ranges::all_of(
        all, [&](const CheckRecord* each) { return each->found == worst.found; });
    row.push_back(
        (uniform ? "" : worst.host + (worst.device.empty() ? "" : ":" + worst.device) + ": ") +
        worst.found);
  }
  return "\nchecks\n" + format_table(rows, "  ", "lrrrrl");
}

void print_findings(const TextLines& lines, const std::vector<Finding>& findings) {
  const auto listed = std::min(findings.size(), TextLines::most_listed);
  for (std::size_t index = 0; index < listed; ++index)
    lines.item("finding", describe(findings[index]), "  ");
  lines.item("finding", first_few({}, "--json", 0, findings.size() - listed), "  ");
}

void print_judgement(const TextLines& lines, const CaseTally& tally, const Judgement& judgement) {
  const auto owner = [&](std::int32_t workload) {
    return tally.workloads().size() > 1 ? tally.workloads().at(workload).record.name + ", " : "";
  };
  Strings crossings;
  for (const WorkloadTally& workload : tally.workloads()) {
    if (const auto share = tally.summary(workload).leaving_switch)
      crossings.push_back(fmt::format("{}{:.0f}% of the flows leave their switch",
                                      owner(workload.record.workload), 100 * *share));
  }
  lines.item("topology", crossings, "  ");
  Strings impacts;
  for (const ImpactRecord& impact : judgement.impacts)
    impacts.push_back(owner(impact.workload) + describe(impact));
  lines.item("impact", impacts, "  ");
  Strings criteria;
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.outcome != Verdict::skipped)
      criteria.push_back(owner(criterion.workload) + describe(criterion));
  }
  lines.item("expect", criteria, "  ");
  lines.item("retests", describe(judgement.retests), "  ");
  print_findings(lines, judgement.findings);
}

void RunSummaryText::add(const Finding& finding) {
  const auto text = headline(finding) + (!finding.alternatives.empty()  ? ", ambiguous"
                                         : finding.proof == Proof::none ? ", suspected"
                                                                        : "");
  const auto [entry, is_new] = place_in_named_.emplace(text, named_.size());
  if (is_new) named_.emplace_back(finding.severity, text);
  worsen(named_[entry->second].first, finding.severity);
}

void RunSummaryText::add_case(const CaseTally& tally, const Judgement& judgement) {
  links_.add(judgement.links);
  for (const Finding& finding : judgement.findings) add(finding);
  const auto& impacts = judgement.impacts;
  for (std::size_t index = 0; index + 1 < impacts.size(); index += 2) {
    impacts_.push_back({tally.record().name,
                        tally.workloads().at(impacts[index].workload).record.name,
                        figure(impacts[index].impact), figure(impacts[index + 1].impact)});
  }
  judged_hosts_ = judged_hosts_ || !judgement.findings.empty() || !judgement.retests.empty() ||
                  std::ranges::any_of(tally.workloads(), [](const WorkloadTally& each) {
                    return each.record.pattern == "pairs";
                  });
}

std::string RunSummaryText::finish(const RunJudgement& run, const RunHeader& header) {
  std::string text;
  if (impacts_.size() > 1) {
    impacts_.insert(impacts_.begin(), {"case", "victim", "mean", "p99"});
    text += "congestion impact\n" + format_table(impacts_, "  ", "llrr") + "\n";
  }
  for (const Finding& finding : run.findings) add(finding);
  if (header.cases.size() > 1 && !named_.empty()) {
    std::ranges::stable_sort(named_, [](auto& a, auto& b) { return is_worse(a.first, b.first); });
    text += "named\n";
    Strings lines;
    for (const auto& [severity, what] : named_)
      lines.push_back(fmt::format("{}  {}", name_of(severity), what));
    for (const auto& line : first_few(lines, "--csv findings", most_summed_up))
      text += format_line("  {}", line);
  }
  const auto hosts = as_slurm_nodes(run.hosts, header);
  const auto drains = drain_lines(hosts);
  const auto add_item = [&](std::string_view title, const Strings& lines) {
    for (const auto& line : lines) {
      if (!line.empty()) text += format_line("{:13}{}", std::exchange(title, ""), line);
    }
  };
  if (run.ports) add_item("ports", {describe_port_coverage(*run.ports)});
  const bool lists_hosts = hosts.size() > 1 && (judged_hosts_ || !drains.empty());
  if (lists_hosts || !run.links.empty())
    add_item("links", describe(links_of_run(links_, run.links), header.endpoints));
  if (!lists_hosts) return text;
  add_item("good hosts", {host_list(hosts, HostStanding::good)});
  add_item("bad hosts", {host_list(hosts, HostStanding::bad)});
  add_item("not cleared", {host_list(hosts, HostStanding::untested)});
  add_item("", reasons_not_cleared(hosts));
  add_item("to drain", first_few(drains, "--drain"));
  return text;
}

}  // namespace fabricmark
