#include "cli/reachable_hosts.hpp"

#include <algorithm>
#include <utility>

#include "base/ranges.hpp"
#include "launch/host_choice.hpp"
#include "launch/notes.hpp"
#include "launch/slurm_job.hpp"
#include "model/run_settings.hpp"
#include "preflight/host_facts.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {

ReachableHosts::ReachableHosts(const SignOff& merged, const RunSettings& given) {
  learn_names(merged);
  const Strings offered = own_names(given.hosts.empty() ? slurm_allocation() : given.hosts);
  available_ = {offered.begin(), offered.end()};
  const Strings excluded = own_names(given.exclude);
  excluded_ = {excluded.begin(), excluded.end()};
  Strings strangers = excluded;
  std::erase_if(strangers, [&](const std::string& host) { return in_slurm_.contains(host); });
  if (!strangers.empty())
    print_note("--exclude: " + fold_names(strangers) + " is not among the hosts of these runs");
  Strings limits;
  if (!offered.empty()) limits.emplace_back(given.hosts.empty() ? "this Slurm job" : "--hosts");
  if (!excluded.empty()) limits.emplace_back("--exclude");
  origin_ = limits.empty() ? "retest" : join(limits, " with ");
}

void ReachableHosts::learn_names(const SignOff& merged) {
  const std::vector<HostVerdict> nodes = merged.slurm_nodes();
  const HostNames in_job = slurm_allocation().empty() ? HostNames() : ask_node_names();
  for (std::size_t place = 0; place < merged.hosts.size(); ++place) {
    const std::string& host = merged.hosts[place].host;
    in_slurm_[host] = in_job.own_name(nodes.at(place).host);
    known_.add(host, {in_slurm_[host]});
  }
  for (const SignedRun& run : merged.runs) {
    const ResultReader file(run.path);
    for (const EnvironmentRecord& fact : file.header().environment) {
      if (fact.name == other_names_fact) known_.add(own_name(fact.host), split_words(fact.value));
    }
  }
}

/// A host that was down has told no run its other names, but the resolver may know them.
Strings ReachableHosts::own_names(Strings names) {
  Strings unknown = names;
  std::erase_if(unknown, [&](const std::string& name) { return !known_.find(name).empty(); });
  for (const Strings& aliases : look_up_hosts(unknown)) {
    for (const auto& alias : aliases) {
      if (const Strings hosts = known_.find(alias); hosts.size() == 1)
        known_.add(hosts[0], aliases);
    }
  }
  for (auto& name : names) {
    const std::string own = own_name(name);
    names_[own] = std::exchange(name, own);
  }
  return names;
}

bool ReachableHosts::has(const std::string& host) const {
  return (available_.empty() || available_.contains(host)) && !excluded_.contains(host);
}

Strings ReachableHosts::missing_of(Strings hosts) const {
  std::erase_if(hosts, [&](const std::string& host) { return has(host); });
  return hosts;
}

Strings ReachableHosts::slurm_names(Strings hosts) const {
  for (auto& host : hosts) {
    if (const auto name = in_slurm_.find(host); name != in_slurm_.end()) host = name->second;
  }
  return hosts;
}

}  // namespace fabricmark
