#include "launch/host_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "base/ranges.hpp"
#include "host/known_names.hpp"
#include "host/machine.hpp"
#include "launch/notes.hpp"
#include "model/scenario.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

bool is_an_address(const std::string& name) { return parse_address(name).has_value(); }

/// Adds to `known` each of `names` that the resolver ties to one of its hosts.
void tie_by_resolver(HostNames& known, const Strings& names) {
  Resolver resolver;
  for (const auto& name : names) {
    if (!known.find(name).empty()) continue;
    for (const auto& other : resolver.other_names(name)) {
      if (const Strings hosts = known.find(other); hosts.size() == 1) known.add(hosts[0], {name});
    }
  }
}

/// srun takes nothing but Slurm's own names.
HostNames names_in_job(const Strings& allocation, const RunSettings& run) {
  Strings written = run.hosts;
  std::ranges::copy(run.exclude, std::back_inserter(written));
  HostNames nodes;
  for (const auto& node : allocation) nodes.add(node);
  if (std::ranges::none_of(written, [&](const auto& name) { return nodes.find(name).empty(); }))
    return nodes;
  nodes = ask_node_names();
  if (nodes.find("localhost").empty() && nodes.find(host_name()).size() == 1)
    nodes.add(nodes.own_name(host_name()), {"localhost"});
  tie_by_resolver(nodes, written);
  return nodes;
}

/// Neither launcher takes an IPv6 address for a host.
std::string name_for_launcher(const std::string& host, Resolver& resolver) {
  const auto address = parse_address(host);
  if (!address || address->is_ipv4()) return address ? address->text() : host;
  const Strings own = names_of_this_host();
  if (address->text() == "::1" || std::ranges::count(own, address->text()) > 0)
    return system_host_name();
  const Strings names = resolver.other_names(host);
  if (!names.empty()) return names[0];
  throw InputError(fmt::format(
      "{} has no name, and a launcher takes no IPv6 address; write the host's name, or give the "
      "address one in /etc/hosts",
      host));
}

HostNames names_outside_job(const RunSettings& run) {
  HostNames names;
  Resolver resolver;
  for (const auto& host : run.hosts) names.add(name_for_launcher(host, resolver), {host});
  // The survey ties a name to another name, and a host to an address only if it answers.
  Strings doubtful = run.exclude;
  if (std::ranges::none_of(run.hosts, is_an_address))
    std::erase_if(doubtful, std::not_fn(is_an_address));
  tie_by_resolver(names, doubtful);
  return names;
}

}  // namespace

ParsedScenario with_launch_hosts(const ScenarioSource& source) {
  const Strings allocation = slurm_allocation();
  ParsedScenario written(with_text(source));
  written.read_host_file();
  const Scenario& as_written = written.provisional();
  const auto place = as_written.origins.of("hosts");
  ParsedScenario renamed = written;
  renamed.use_own_names(at_place(place, [&] {
    return allocation.empty() ? names_outside_job(as_written.run)
                              : names_in_job(allocation, as_written.run);
  }));
  const RunSettings& run = renamed.run();
  const auto named = run.hosts.empty() ? allocation : run.hosts;
  const auto hosts = HostSet(run.exclude).missing_of(named.empty() ? Strings{host_name()} : named);
  if (hosts.empty())
    throw InputError(as_written.origins.of("exclude") + ": leaves no host; exclude fewer");
  if (const auto idle = HostSet(named).missing_of(run.exclude); !named.empty() && !idle.empty()) {
    print_note(fmt::format("{}: {} is not among the hosts", as_written.origins.of("exclude"),
                           fold_names(idle)));
  }
  if (named.empty() && !DeviceLists(run.devices).differ()) return written;
  for (const auto& host : hosts) at_place(place, [&] { check_host_name(host); });
  renamed.use_hosts(hosts);
  return renamed;
}

void require_names_for_launcher(const Strings& hosts) {
  Resolver resolver;
  for (const auto& host : hosts) name_for_launcher(host, resolver);
}

std::vector<Strings> look_up_hosts(const Strings& hosts) {
  Resolver resolver;
  std::vector<Strings> all;
  for (const auto& host : hosts) {
    Strings& names = all.emplace_back(resolver.other_names(host));
    names.insert(is_an_address(host) ? names.end() : names.begin(), host);
  }
  return all;
}

void name_results(std::vector<SurveyResult>& results) {
  HostNames known;
  Strings silent;
  for (SurveyResult& result : results) {
    if (result.answer) {
      result.names = result.answer->aliases;
      result.names.insert(result.names.begin(), result.answer->host);
      result.names.push_back(result.host);
      known.add(result.answer->host, result.names);
    } else if (result.names.empty()) {
      silent.push_back(result.host);
    }
  }
  const auto found = look_up_hosts(silent);
  auto next = found.begin();
  for (SurveyResult& result : results) {
    if (!result.names.empty()) continue;
    // A host that is known by one name must not be accused for its silence by another.
    result.names = known.find(next->front()).empty() ? *next : Strings{result.host};
    known.add(result.own_name());
    ++next;
  }
}

}  // namespace fabricmark
