#include "cli/reachable_hosts.hpp"

#include <algorithm>
#include <utility>

#include "launch/preparation.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {

ReachableHosts::ReachableHosts(const SignOff& merged, const ParsedScenario& given)
    : given_(given), offered_(given.run().hosts.empty() ? slurm_allocation() : given.run().hosts) {
  const std::vector<HostVerdict> nodes = merged.slurm_nodes();
  for (std::size_t place = 0; place < merged.hosts.size(); ++place) {
    known_.add(merged.hosts[place].host, {nodes.at(place).host});
    in_slurm_[merged.hosts[place].host] = nodes[place].host;
  }
  for (const auto& name : offered_) {
    available_.insert(own_name(name));
    names_[own_name(name)] = name;
  }
  for (const auto& name : given.run().exclude) excluded_.insert(own_name(name));
}

Strings ReachableHosts::own_names(Strings names) {
  Strings unknown = names;
  std::erase_if(unknown, [&](const std::string& name) { return !known_.find(name).empty(); });
  if (!unknown.empty()) {
    ScenarioSource source = given_.source();
    source.replace_flags("hosts", {fold_in_order(unknown)});
    for (const char* name : {"exclude", "devices"}) source.replace_flags(name, {});
    const std::vector<SurveyResult> results = survey_for(with_launch_hosts(source));
    for (std::size_t place = 0; place < results.size(); ++place) {
      if (in_slurm_.contains(results[place].own_name()))
        known_.add(results[place].own_name(), {unknown.at(place)});
    }
  }
  for (auto& name : names) {
    const std::string own = own_name(name);
    names_[own] = std::exchange(name, own);
  }
  return names;
}

void ReachableHosts::look_for(const Strings& wanted) {
  if (missing_of(wanted).empty() || std::exchange(has_asked_, true)) return;
  for (const auto& host : own_names(offered_)) available_.insert(host);
  for (const auto& name : given_.run().exclude) excluded_.insert(own_name(name));
}

bool ReachableHosts::has(const std::string& host) const {
  return (offered_.empty() || available_.contains(host)) && !excluded_.contains(host);
}

Strings ReachableHosts::missing_of(Strings hosts) const {
  std::erase_if(hosts, [&](const std::string& host) { return has(host); });
  return hosts;
}

std::string ReachableHosts::origin() const {
  Strings limits;
  if (!offered_.empty())
    limits.emplace_back(given_.run().hosts.empty() ? "this Slurm job" : "--hosts");
  if (!excluded_.empty()) limits.emplace_back("--exclude");
  return limits.empty() ? "retest" : join(limits, " with ");
}

Strings ReachableHosts::slurm_names(Strings hosts) const {
  for (auto& host : hosts) {
    if (const auto name = in_slurm_.find(host); name != in_slurm_.end()) host = name->second;
  }
  return hosts;
}

}  // namespace fabricmark
