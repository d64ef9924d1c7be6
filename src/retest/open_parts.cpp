#include "retest/open_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

/// The names that the user gave, and which of them have matched something.
class NameFilter {
 public:
  explicit NameFilter(const Strings& only) : only_(only.begin(), only.end()), unmatched_(only_) {}

  bool takes(const Strings& names) {
    for (const auto& name : names) unmatched_.erase(name);
    const auto is_named = [&](const std::string& name) { return only_.contains(name); };
    return only_.empty() || std::ranges::any_of(names, is_named);
  }
  Strings unmatched() const { return {unmatched_.begin(), unmatched_.end()}; }

 private:
  std::set<std::string> only_;
  std::set<std::string> unmatched_;
};

bool is_between_switches(const Finding& finding) {
  return finding.host.empty() && !finding.switch_name.empty();
}

}  // namespace

OpenParts find_open_parts(const SignOff& merged, const Strings& only) {
  OpenParts open;
  NameFilter filter(only);
  const auto note_runs = [&](const PartState& part) {
    for (const std::size_t place : part.findings)
      open.runs.insert({merged.findings[place].first_run, merged.findings[place].run});
    if (part.run) open.runs.insert(*part.run);
  };
  std::set<std::size_t> awaiting;
  for (const SignedHost& each : merged.hosts) {
    const bool is_cleared = each.standing == HostStanding::good;
    if ((is_cleared && !each.awaited_by) || !filter.takes({each.host})) continue;
    open.hosts.push_back(each.host);
    if (!is_cleared) note_runs(each);
    if (each.awaited_by) awaiting.insert(*each.awaited_by);
  }
  for (const StandingFinding& each : merged.findings) {
    if (!each.finding || !is_between_switches(*each.finding) ||
        !filter.takes({each.finding->switch_name, each.finding->peer_switch}))
      continue;
    open.places.push_back({*each.finding, true});
    open.runs.insert({each.first_run, each.run});
  }
  const bool can_clear_links =
      std::ranges::count(merged.links, HostStanding::good, &SignedLink::standing) > 0;
  for (const SignedLink& each : merged.links) {
    const bool is_in_doubt = each.standing == HostStanding::bad || !each.findings.empty();
    if (each.standing == HostStanding::good || !(is_in_doubt || can_clear_links) ||
        !filter.takes({each.switch_name, each.peer_switch}))
      continue;
    open.places.push_back({{.part = PartKind::link,
                            .switch_name = each.switch_name,
                            .port = each.port,
                            .peer_switch = each.peer_switch,
                            .peer_port = each.peer_port},
                           is_in_doubt});
    if (is_in_doubt) note_runs(each);
  }
  if (open.runs.empty()) open.runs = awaiting;
  if (const Strings unmatched = filter.unmatched(); !unmatched.empty()) {
    throw InputError(
        fmt::format("{} is neither a host that is faulty or not cleared, nor a switch at such a "
                    "link; `fabricmark show` with the same files lists them",
                    fold_names(unmatched)));
  }
  return open;
}

}  // namespace fabricmark
