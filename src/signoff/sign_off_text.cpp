#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/ranges.hpp"
#include "blame/part.hpp"
#include "output/conclusion_text.hpp"
#include "output/slurm_nodes.hpp"
#include "output/text_lines.hpp"
#include "output/text_table.hpp"
#include "signoff/sign_off_report.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_runs_listed = 6;
constexpr std::size_t most_hosts_width = 200;

/// Of many runs, the first and the latest are listed.
Strings run_lines(const SignOff& merged, bool verbose) {
  Strings lines;
  const std::size_t all = merged.runs.size();
  for (std::size_t place = 0; place < all; ++place) {
    const SignedRun& run = merged.runs[place];
    if (!verbose && all > most_runs_listed + 1 && place > 0 && place + most_runs_listed <= all) {
      if (place == 1)
        lines.push_back(fmt::format("and {} more; see --verbose", all - most_runs_listed));
      continue;
    }
    lines.push_back(fmt::format("{}, begun {} on {}: {}", run.path, run.started_utc,
                                counted(run.hosts, "host"),
                                upper_case(name_of(run.verdict.verdict))));
  }
  return lines;
}

Strings repair_lines(const SignOff& merged) {
  std::set<std::string> with_new_nic;
  for (const SignedNic& each : merged.nics) {
    if (each.replaced) with_new_nic.insert(each.host);
  }
  Strings lines;
  const auto add = [&](const FormerFault& fault, const std::string& name, const std::string& what) {
    lines.push_back(fmt::format("{} is cleared by {}; {} had found {}", name,
                                merged.runs[fault.cleared_in].path,
                                merged.runs[fault.found_in].path, what));
  };
  for (const SignedHost& each : merged.hosts) {
    if (!each.is_repaired()) continue;
    add(*each.former_fault,
        each.host + (with_new_nic.contains(each.host) ? ", with a new NIC," : ""),
        "that " + each.former_fault->headline);
  }
  for (const SignedLink& each : merged.links) {
    if (each.is_repaired()) add(*each.former_fault, name_of_link(each), "it faulty");
  }
  return first_few(lines, "--json");
}

void print_standing_findings(const Screen& screen, const SignOff& merged) {
  FindingList list;
  std::map<Verdict, Strings> others;
  for (const StandingFinding& each : merged.findings) {
    const std::string& path = merged.runs[each.run].path;
    if (each.finding) {
      list.add(*each.finding, path);
    } else {
      others[each.severity].push_back(each.headline + "; seen in " + path);
    }
  }
  list.print(screen);
  for (const Verdict severity : {Verdict::fail, Verdict::warn}) {
    for (const auto& line : first_few(others[severity], "--json"))
      screen.item(upper_case(name_of(severity)), {line}, colour_of(severity), 6);
  }
}

/// Says what is missing for the findings that a later run has not shown again and not answered.
Strings missing_test_lines(const SignOff& merged) {
  std::map<std::string, std::set<std::string>> by_test;
  for (const StandingFinding& each : merged.findings) {
    if (each.run + 1 == merged.runs.size()) continue;
    for (const auto& test : each.tests)
      by_test[test].insert(each.finding ? part_name(*each.finding) : each.headline);
  }
  Strings lines;
  for (const auto& [test, parts] : by_test)
    lines.push_back(fmt::format("{}: {}", abridge(join({parts.begin(), parts.end()}), 60), test));
  return first_few(lines, "--json", 5);
}

Strings never_tested_lines(const SignOff& merged) {
  std::map<std::string, Strings> hosts_by_device;
  for (const SignedNic& each : merged.nics) {
    if (!each.run) hosts_by_device[each.device].push_back(each.host);
  }
  std::map<std::string, Strings> devices_by_hosts;
  for (const auto& [device, hosts] : hosts_by_device)
    devices_by_hosts[abridge(fold_names(hosts), most_hosts_width)].push_back(device);
  Strings lines;
  for (const auto& [hosts, devices] : devices_by_hosts)
    lines.push_back(fmt::format("the rate of {} on {}", fold_names(devices), hosts));
  return first_few(lines, "--json", 5);
}

Strings unjudged_lines(const SignOff& merged) {
  std::map<std::string, Strings> names_by_cause;
  for (const UnjudgedCase& each : merged.unjudged) {
    names_by_cause[each.verdict.verdict == Verdict::skipped
                       ? each.verdict.reason
                       : "not finished in " + merged.runs[each.run].path]
        .push_back(each.name);
  }
  Strings lines;
  for (const auto& [cause, names] : names_by_cause)
    lines.push_back(abridge(join(names, ", "), 60) + ": " + cause);
  return first_few(lines, "--json", 5);
}

}  // namespace

void print_sign_off(std::FILE* out, const TextStyle& style, const SignOff& merged) {
  const Screen screen(out, style);
  screen.item("runs", run_lines(merged, style.verbose));
  screen.item("note", first_few(merged.notes, "--json", 5));
  screen.item("repaired", repair_lines(merged), Colour::green);
  screen.blank_line();
  if (!merged.findings.empty()) {
    print_standing_findings(screen, merged);
    screen.blank_line();
  }
  screen.item("must pass", missing_test_lines(merged));
  screen.item("never tested", never_tested_lines(merged));
  screen.item("not judged", unjudged_lines(merged));
  print_link_counts(screen, merged.link_verdicts());
  const std::vector<HostVerdict> nodes = merged.slurm_nodes();
  print_host_lists(screen, nodes);
  print_drain_lines(screen, nodes);
  screen.unwrapped("to resume", first_few(resume_lines(merged.repaired_nodes()), "--undrain"));
  const RunVerdict& whole = merged.verdict;
  Strings words{whole.reason};
  if (whole.verdict == Verdict::pass && merged.runs.size() > 1)
    words = {fmt::format("all {} are cleared", counted(std::ssize(nodes), "host"))};
  if (!whole.basis.empty()) words.push_back("judged " + whole.basis);
  std::erase(words, "");
  print_verdict(screen, whole.verdict, join(words, "; "));
}

}  // namespace fabricmark
