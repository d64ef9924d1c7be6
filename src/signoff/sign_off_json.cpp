// A sign-off for programs: JSON and JUnit.

#include <fmt/core.h>

#include <utility>

#include "output/json_rows.hpp"
#include "output/junit.hpp"
#include "signoff/sign_off_report.hpp"

namespace fabricmark {
namespace {

OrderedJson json_of_part(Row name, const PartState& part) {
  OrderedJson object = to_json(name.add("standing", part.standing)
                                   .add("reason", part.reason)
                                   .add("next_step", part.next_step)
                                   .add("run", part.run)
                                   .add("repaired", part.is_repaired()));
  object["findings"] = part.findings;
  OrderedJson& former = object["former_fault"];
  if (const auto& fault = part.former_fault) {
    former = to_json(Row()
                         .add("headline", fault->headline)
                         .add("found_in", fault->found_in)
                         .add("answered_in", fault->answered_in)
                         .add("cleared_in", part.is_repaired() ? std::optional(fault->cleared_in)
                                                               : std::nullopt));
  }
  return object;
}

OrderedJson json_of_finding(const StandingFinding& its) {
  OrderedJson object = to_json(row_of(its.finding.value_or(Finding())));
  if (!its.finding) {
    for (auto& member : object) member = nullptr;
  }
  object.update(to_json(Row()
                            .add("headline", its.headline)
                            .add("next_step", its.next_step)
                            .add("severity", its.severity)
                            .add("first_run", its.first_run)
                            .add("run", its.run)));
  object["tests"] = its.tests;
  return object;
}

/// Prints a member that is a list, with one element on each line.
void print_json_list(std::FILE* out, std::string_view name, const auto& items, auto&& json_of) {
  fmt::print(out, "\"{}\":[", name);
  const char* separator = "\n";
  for (const auto& each : items)
    fmt::print(out, "{}{}", std::exchange(separator, ",\n"), dump(json_of(each)));
  fmt::print(out, "],\n");
}

}  // namespace

void print_sign_off_json(std::FILE* out, const SignOff& merged) {
  fmt::print(out, "{{");
  print_json_list(out, "runs", merged.runs, [](const SignedRun& each) {
    return to_json(Row()
                       .add("path", each.path)
                       .add("started_utc", each.started_utc)
                       .add("ended_utc", each.ended_utc)
                       .add("hosts", each.hosts)
                       .add_all(row_of(each.verdict)));
  });
  print_json_list(out, "notes", merged.notes, [](const auto& each) { return OrderedJson(each); });
  print_json_list(out, "findings", merged.findings, json_of_finding);
  print_json_list(out, "hosts", merged.hosts, [](const SignedHost& each) {
    return json_of_part(Row().add("host", each.host), each);
  });
  print_json_list(out, "nics", merged.nics, [](const SignedNic& each) {
    return json_of_part(
        Row().add("host", each.host).add("device", each.device).add("replaced", each.replaced),
        each);
  });
  print_json_list(out, "links", merged.links, [](const SignedLink& each) {
    return json_of_part(Row()
                            .add("switch", each.switch_name)
                            .add("port", each.port)
                            .add("peer_switch", each.peer_switch)
                            .add("peer_port", each.peer_port)
                            .add("crossed", each.crossed),
                        each);
  });
  print_json_list(out, "unjudged", merged.unjudged, [](const UnjudgedCase& each) {
    return to_json(Row().add("name", each.name).add("run", each.run).add_all(row_of(each.verdict)));
  });
  fmt::print(out, "{}\n", dump(to_json(row_of(merged.verdict))).substr(1));
}

void print_sign_off_junit(std::FILE* out, const SignOff& merged) {
  Strings findings;
  for (const StandingFinding& each : merged.findings) {
    findings.push_back(fmt::format("{}{}; next: {}", each.headline,
                                   each.finding ? ": " + each.finding->evidence : "",
                                   each.next_step));
  }
  JunitSuite hosts{"hosts"};
  for (const SignedHost& each : merged.hosts)
    hosts.tests.push_back({each.host, junit_verdict_of(each.standing), each.reason});
  JunitSuite links{"links"};
  for (const SignedLink& each : merged.links)
    links.tests.push_back({name_of_link(each), junit_verdict_of(each.standing), each.reason});
  const RunVerdict& whole = merged.verdict;
  print_junit(out, merged.runs.back().started_utc,
              {{"run", {{"verdict", whole.verdict, whole.reason, findings}}}, hosts, links});
}

}  // namespace fabricmark
