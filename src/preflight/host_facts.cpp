#include "preflight/host_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "fabric/expected_links.hpp"

namespace fabricmark {
namespace {

constexpr int of_host = -1;

}  // namespace

HostFacts::HostFacts(const RunHeader& header) {
  std::map<std::pair<std::string, std::string>, int> rails;
  for (const Endpoint& endpoint : header.endpoints)
    rails.emplace(std::pair(endpoint.host, endpoint.device), endpoint.rail);
  std::map<std::pair<std::string, int>, std::map<std::string, int>> counts;
  for (const EnvironmentRecord& each : header.environment) {
    facts_[{each.host, each.device}].push_back(&each);
    const auto rail = rails.find({each.host, each.device});
    if (each.compared && !each.value.empty())
      ++counts[{each.name, rail != rails.end() ? rail->second : of_host}][each.value];
  }
  for (const auto& [key, by_value] : counts) usual_[key] = commonest(by_value).value_or("");
  for (const UsualFact& each : header.retest.set_up.facts)
    usual_[{each.name, each.rail}] = each.value;
}

std::vector<UsualFact> HostFacts::usual_facts() const {
  std::vector<UsualFact> facts;
  for (const auto& [key, value] : usual_) {
    if (!value.empty()) facts.push_back({key.first, key.second, value});
  }
  return facts;
}

std::string HostFacts::fact(const std::string& host, const std::string& device,
                            const std::string& name) const {
  const auto known = facts_.find({host, device});
  if (known == facts_.end()) return "";
  const auto found = std::ranges::find(known->second, name, &EnvironmentRecord::name);
  return found != known->second.end() ? (*found)->value : "";
}

std::string HostFacts::usual(const Endpoint* nic, const std::string& name) const {
  const auto found = usual_.find({name, nic != nullptr ? nic->rail : of_host});
  return found != usual_.end() ? found->second : "";
}

Strings HostFacts::differences_of(const std::string& host, const Endpoint* nic) const {
  Strings found;
  const auto known = facts_.find({host, nic != nullptr ? nic->device : ""});
  if (known == facts_.end()) return found;
  for (const EnvironmentRecord* each : known->second) {
    if (each->compared && differs(each->value, nic, each->name))
      found.push_back(
          fmt::format("{} is {}, not {}", each->name, each->value, usual(nic, each->name)));
  }
  return found;
}

Strings HostFacts::differences_of_host(const Endpoint& first,
                                       const std::vector<Endpoint>& endpoints) const {
  Strings found = differences_of(first.host);
  for (const Endpoint& nic : std::span(endpoints).subspan(first.rank)) {
    if (nic.host != first.host) continue;
    for (const auto& difference : differences_of(nic.host, &nic))
      found.push_back(nic.device + " " + difference);
  }
  return found;
}

void HostFacts::describe(const Endpoint& endpoint, Finding& finding) const {
  finding.host = endpoint.host;
  Strings identity;
  const auto identify = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) identity.push_back(fmt::format("{} {}", name, value));
  };
  for (const char* name : {"product", "serial"}) identify(name, fact(endpoint.host, "", name));
  Strings differences;
  if (finding.part != PartKind::host) {
    finding.device = endpoint.device;
    finding.rail = endpoint.rail;
    finding.switch_name = endpoint.switch_name +
                          (endpoint.switch_port.empty() ? "" : " port " + endpoint.switch_port);
    identify("PCI", endpoint.pci_address);
    for (const char* name : {"guid", "mac", "board", "firmware", "driver"})
      identify(name, fact(endpoint.host, endpoint.device, name));
    for (const auto& shortfall : shortfalls_of(endpoint))
      differences.push_back("it has " + shortfall);
    std::ranges::move(differences_of(endpoint.host, &endpoint), std::back_inserter(differences));
  }
  std::ranges::move(differences_of(endpoint.host), std::back_inserter(differences));
  finding.identity = join(identity);
  finding.differences = join(differences, "; ");
}

std::string moved_counters(const HostEvidence& evidence, const std::vector<Rank>& ranks) {
  constexpr std::size_t most_listed = 12;
  std::vector<const CounterTotal*> moved;
  for (const Rank rank : ranks) {
    const auto& all = evidence.counters;
    for (auto each = all.lower_bound({rank, "", {}, ""});
         each != all.end() && each->second.rank == rank; ++each) {
      if (is_symptom(each->second.meaning) && each->second.change != 0)
        moved.push_back(&each->second);
    }
  }
  std::ranges::stable_sort(moved, {}, [](auto* each) { return place_in_lists(each->meaning); });
  moved.resize(std::min(moved.size(), most_listed));
  Strings pieces;
  for (const CounterTotal* counter : moved) {
    pieces.push_back(fmt::format("{}{} {}", ranks.size() > 1 ? counter->port + " " : "",
                                 counter->name,
                                 counter->change      ? fmt::format("+{}", *counter->change)
                                 : counter->saturated ? "saturated"
                                                      : "reset"));
  }
  return join(pieces);
}

}  // namespace fabricmark
