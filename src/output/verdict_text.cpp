#include "output/verdict_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "output/figures.hpp"
#include "output/limit_text.hpp"
#include "output/text_table.hpp"
#include "results/congestion.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_summed_up = 40;

std::string factor_of(const ImpactRecord& impact) {
  return at_least(impact.is_lower_bound && impact.impact, figure(impact.impact));
}

std::string describe(const ImpactRecord& impact) {
  return fmt::format("{} {} x ({} alone, {} loaded)", impact.figure, factor_of(impact),
                     format_in_unit(impact.alone, impact.unit),
                     at_least(impact.is_lower_bound && impact.unit == "us",
                              format_in_unit(impact.loaded, impact.unit)));
}

Strings describe(const std::vector<RetestRecord>& retests) {
  if (retests.empty()) return {};
  std::set<std::int32_t> windows;
  for (const RetestRecord& retest : retests) windows.insert(retest.window);
  const auto in_fans = std::ranges::count(retests, RetestTraffic::fan, &RetestRecord::probe);
  const auto bad = std::ranges::count_if(retests, [](const RetestRecord& each) {
    return each.symptom != FindingKind::none && each.probe != RetestTraffic::fan;
  });
  const auto single = std::ssize(retests) - in_fans;
  Strings clauses;
  if (single > 0)
    clauses.push_back(fmt::format("{} ran again to test the suspects, and {} showed a fault",
                                  counted(single, "flow"),
                                  bad == 0 ? "none" : std::to_string(bad)));
  if (in_fans > 0)
    clauses.push_back(counted(in_fans, "flow") +
                      " ran between a suspect and its whole rail at once");
  return {fmt::format("{} ({})", join(clauses, "; "), counted(std::ssize(windows), "window"))};
}

Strings describe(const Finding& finding) {
  Strings lines{fmt::format("{}: {}", headline(finding), finding.evidence)};
  const auto add = [&](const char* title, const std::string& text) {
    if (!text.empty()) lines.push_back(title + text);
  };
  add("ambiguous: the cause may also be ", finding.alternatives);
  if (finding.part == PartKind::nic && finding.port.empty()) add("switch: ", finding.switch_name);
  add("counters: ", finding.counters);
  add("differences: ", finding.differences);
  add("next: ", next_step_of(finding));
  if (finding.reproduce.empty()) return lines;
  const char* title = "reproduce: ";
  for (const auto& line : split(finding.reproduce, '\n'))
    lines.push_back(fmt::format("{:11}{}", std::exchange(title, ""), line));
  return lines;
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
      criteria.push_back(fmt::format("{}{}: {}", owner(criterion.workload),
                                     name_of(criterion.outcome), describe_criterion(criterion)));
  }
  lines.item("expect", criteria, "  ");
  lines.item("retests", describe(judgement.retests), "  ");
  print_findings(lines, judgement.findings);
}

void RunSummaryText::add(const Finding& finding) {
  const auto text = headline(finding) + doubt_about(finding);
  const auto [entry, is_new] = place_in_named_.emplace(text, named_.size());
  if (is_new) named_.emplace_back(finding.severity, text);
  worsen(named_[entry->second].first, finding.severity);
}

void RunSummaryText::add_case(const CaseTally& tally, const Judgement& judgement) {
  for (const Finding& finding : judgement.findings) add(finding);
  for (const WorkloadTally& workload : tally.workloads()) {
    StringMap cells;
    for (const ImpactRecord& each : judgement.impacts) {
      if (each.workload == workload.record.workload) cells[each.figure] = factor_of(each);
    }
    if (!cells.empty())
      impacts_.push_back({tally.record().name, workload.record.name, cells["mean"], cells["p99"],
                          cells[completion_figure]});
  }
}

std::string RunSummaryText::finish(const RunJudgement& run, const RunHeader& header) {
  std::string text;
  if (impacts_.size() > 1) {
    impacts_.insert(impacts_.begin(), {"case", "victim", "mean", "p99", completion_figure});
    text += "congestion impact\n" + format_table(impacts_, "  ", "llrrr") + "\n";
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
  return text;
}

}  // namespace fabricmark
