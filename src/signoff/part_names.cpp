#include "signoff/part_names.hpp"

#include <algorithm>

#include "base/host_names.hpp"

namespace fabricmark {
namespace {

bool differ_only_in_domain(const std::string& one, const std::string& other) {
  const Strings ones = forms_of_name(one);
  const Strings others = forms_of_name(other);
  return std::ranges::count(ones, others.front()) + std::ranges::count(others, ones.front()) > 0;
}

/// The RDMA device of a second port is that of the first too.
Strings names_of_nic(const Endpoint& nic) {
  Strings names{nic.device, nic.interface, nic.port.value_or(1) == 1 ? nic.rdma_device : ""};
  std::erase(names, "");
  return names;
}

}  // namespace

void PartNames::add(const StoredRun& run) {
  add_hosts(run);
  add_nics(run);
  add_links(run);
}

/// Two hosts of one run are never taken for the same.
void PartNames::add_hosts(const StoredRun& run) {
  std::set<std::string> named;
  for (const Endpoint& each : run.endpoints) named.insert(each.host);
  for (const PartRecord& each : run.evidence.parts) {
    if (is_on_a_host(each)) named.insert(each.name);
  }
  std::set<std::string> taken;
  for (const auto& name : named) {
    if (hosts_.contains(name)) taken.insert(hosts_[name]);
  }
  for (const auto& [alias, name] : run.host_aliases) {
    if (hosts_.contains(alias) && !hosts_.contains(name) && taken.insert(hosts_[alias]).second)
      hosts_[name] = hosts_[alias];
  }
  for (const auto& name : named) {
    if (hosts_.contains(name)) continue;
    Strings& alike = by_short_name_[forms_of_name(name).back()];
    const bool is_known =
        alike.size() == 1 && !taken.contains(alike[0]) && differ_only_in_domain(name, alike[0]);
    if (!is_known) alike.push_back(name);
    taken.insert(hosts_[name] = alike.back());
  }
}

void PartNames::add_nics(const StoredRun& run) {
  std::vector<std::pair<PartRecord, PartRecord>> learnt;
  std::set<PartRecord> taken;
  for (const Endpoint& each : run.endpoints) {
    const auto known = parts_.find({PartKind::nic, host_known_as(each.host), each.device});
    if (known != parts_.end() && known->first == known->second) taken.insert(known->second);
  }
  for (const Endpoint& each : run.endpoints) {
    const std::string host = host_known_as(each.host);
    const PartRecord own{PartKind::nic, host, each.device};
    PartRecord first = own;
    const Strings names = names_of_nic(each);
    for (const auto& name : names) {
      const auto known = parts_.find({PartKind::nic, host, name});
      if (known == parts_.end() || (known->second != own && taken.contains(known->second)))
        continue;
      first = known->second;
      break;
    }
    parts_.insert_or_assign(own, first);
    taken.insert(first);
    for (const auto& name : names)
      learnt.emplace_back(PartRecord{PartKind::nic, host, name}, first);
  }
  parts_.insert(learnt.begin(), learnt.end());
}

/// Two links that both have named ports are the same only by those names.
void PartNames::add_links(const StoredRun& run) {
  std::map<std::string, int> holders;
  for (const auto& [link, address] : run.link_addresses) ++holders[address];
  for (const auto& [link, address] : run.link_addresses) {
    const auto [entry, is_new] = links_by_address_.try_emplace(address, link);
    std::optional<PartRecord>& first = entry->second;
    if (holders[address] > 1) first.reset();
    const bool is_known = first && (link.peer_member == address || first->peer_member == address);
    parts_.try_emplace(link, is_known ? *first : link);
  }
}

std::string PartNames::host_known_as(const std::string& host) const {
  const auto known = hosts_.find(host);
  return known == hosts_.end() ? host : known->second;
}

PartRecord PartNames::known_as(PartRecord part) const {
  if (part.kind == PartKind::path) {
    const PartRecord from = known_as({PartKind::nic, part.name, part.member});
    const PartRecord to = known_as({PartKind::nic, part.peer, part.peer_member});
    return {part.kind, from.name, from.member, to.name, to.member};
  }
  if (is_on_a_host(part)) part.name = host_known_as(part.name);
  const auto known = parts_.find(part);
  return known == parts_.end() ? part : known->second;
}

}  // namespace fabricmark
