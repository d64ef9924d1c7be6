#include "output/run_ending.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "output/link_health_text.hpp"
#include "output/slurm_nodes.hpp"

namespace fabricmark {
namespace {

bool are_on_one_switch(const std::vector<Endpoint>& endpoints) {
  return !endpoints[0].switch_name.empty() &&
         std::ranges::count(endpoints, endpoints[0].switch_name, &Endpoint::switch_name) ==
             std::ssize(endpoints);
}

}  // namespace

std::string title_of_run(const RunHeader& header) {
  std::set<std::string> hosts;
  for (const auto& endpoint : header.endpoints) hosts.insert(endpoint.host);
  return fmt::format("fabricmark {}, {}: {} on {}, {}", header.info.version,
                     header.info.started_utc, counted(std::ssize(header.endpoints), "endpoint"),
                     counted(std::ssize(hosts), "host"), counted(std::ssize(header.cases), "case"));
}

bool has_no_row(const CaseTally& tally, const Judgement& judgement) {
  return tally.windows().empty() && judgement.verdict.verdict != Verdict::skipped;
}

void RunEnding::add_case(const CaseTally& tally, const Judgement& judgement) {
  links_.add(judgement.links);
  if (has_no_row(tally, judgement)) ++cases_not_run_;
  judged_hosts_ =
      judged_hosts_ || !judgement.findings.empty() || !judgement.retests.empty() ||
      std::ranges::any_of(judgement.clearances,
                          [](const ClearanceRecord& each) { return each.percent.has_value(); }) ||
      std::ranges::any_of(tally.workloads(),
                          [](const WorkloadTally& each) { return each.record.pattern == "pairs"; });
}

void RunEnding::print(const Screen& screen, const RunJudgement& run, const RunHeader& header,
                      const std::set<std::string>& printed) const {
  auto hosts = as_slurm_nodes(run.hosts, header);
  for (HostVerdict& host : hosts) {
    if (host.standing == HostStanding::untested && printed.contains(host.next_step))
      host.reason.clear();
  }
  if (run.ports) screen.item("ports", {describe_port_coverage(*run.ports)});
  const bool lists_hosts =
      hosts.size() > 1 &&
      (judged_hosts_ || std::ranges::count(hosts, HostStanding::bad, &HostVerdict::standing) > 0);
  if (lists_hosts || !run.links.empty()) {
    const auto links = links_of_run(links_, run.links);
    print_link_counts(screen, links);
    if (links.empty() && !are_on_one_switch(header.endpoints))
      screen.item("links", {"no link between switches was seen, and none is cleared"});
  }
  if (lists_hosts) {
    print_host_lists(screen, hosts);
    print_drain_lines(screen, hosts);
  }
  if (cases_not_run_ > 0)
    screen.line(fmt::format(
        "{} of {} finished no window; `show --csv samples` has what was saved of one that began",
        cases_not_run_, counted(std::ssize(header.cases), "case")));
  const RunVerdict& verdict = run.verdict;
  print_verdict(screen, verdict.verdict, verdict.reason,
                verdict.basis.empty() ? "" : "judged " + verdict.basis);
}

}  // namespace fabricmark
