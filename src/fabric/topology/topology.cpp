#include "fabric/topology/topology.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/topology/formats.hpp"
#include "model/scenario.hpp"
#include "text/text_file.hpp"

namespace fabricmark {
namespace {

Wiring read_wiring(const std::string& path, const std::string& text, std::vector<RunNic> nics,
                   const Strings& idle_hosts, const HostNames& names) {
  const auto lines = lines_of(path, text);
  if (is_slurm_yaml(lines)) return read_slurm_yaml(path, text, nics, names);
  refuse_other_formats(path, text, lines);
  if (const auto cables = read_cable_table(lines)) {
    for (const auto& host : idle_hosts) nics.push_back({host, ""});
    return separate_hosts(*cables, nics, names, path);
  }
  auto wiring = read_slurm_topology(lines);
  if (!wiring) wiring = read_nic_table(lines);
  if (wiring->attachments.empty()) {
    throw InputError(path +
                     ": names no host; write lines such as gpu01,mlx5_0,leaf1,17 or "
                     "SwitchName=leaf1 Nodes=gpu[01-16]");
  }
  return std::move(*wiring);
}

/// A device's first port needs no number, so mlx5_0, mlx5_0:1 and mlx5_0/1 are one.
std::string device_key(const std::string& device) {
  auto key = lower_case(device);
  std::ranges::replace(key, '/', ':');
  if (key.size() > 2 && key.ends_with(":1")) key.resize(key.size() - 2);
  return key;
}

}  // namespace

Topology::Topology(const std::string& path, const std::string& text,
                   const std::vector<RunNic>& nics, const Strings& idle_hosts, HostNames names)
    : names_(std::move(names)) {
  for (const RunNic& nic : nics) names_.add(nic.host);
  for (const auto& host : idle_hosts) {
    if (names_.find(host).empty()) names_.add(host);
  }
  const Wiring wiring = read_wiring(path, text, nics, idle_hosts, names_);
  for (const Attachment& each : wiring.attachments) attach(each);
  for (const auto& [one, other] : wiring.cables.all()) {
    for (const auto& [from, to] : {std::tie(one, other), std::tie(other, one)})
      cables_.push_back({from.name, from.port, from.address, to.name, to.port, to.address});
  }
  for (const auto& note : wiring.notes) notes_.push_back(fmt::format("{}: {}", path, note));
  if (!wiring.other_hosts.empty()) {
    notes_.push_back(fmt::format("{}: taken for hosts outside the run, and not for switches: {}",
                                 path, fold_names(wiring.other_hosts)));
  }
  const auto is_unknown = [&](const RunNic& nic) { return find(nic) == nullptr; };
  if (const auto first = std::ranges::find_if(nics, is_unknown); first != nics.end()) {
    notes_.push_back(fmt::format("{} has no switch for {}, such as {}:{}", path,
                                 counted(std::ranges::count_if(nics, is_unknown), "NIC"),
                                 first->host, first->device));
  }
}

void Topology::attach(const Attachment& attachment) {
  const auto& [nic, switch_port, place] = attachment;
  const HostAnd key(host_key(nic.name), device_key(nic.port));
  CableEnd& known = by_device_.emplace(key, switch_port).first->second;
  if (known.name != switch_port.name) {
    conflicts_.emplace(
        key, fmt::format("{}: {} is on {} and on {}; {}", place, nic.text(), known.name,
                         switch_port.name,
                         nic.port.empty() ? "to give each NIC its switch, use a CSV with the "
                                            "heading host,device,switch,port"
                                          : "keep one line"));
  }
  // Of several ports on one switch, any may be the NIC's.
  if (known.port != switch_port.port) known.port.clear();
  if (!nic.address.empty()) by_address_.emplace(HostAnd(key.first, nic.address), switch_port);
}

const CableEnd* Topology::find(const RunNic& nic) const {
  const auto host = host_key(nic.host);
  const auto by_device = [&](const std::string& device) -> const CableEnd* {
    const HostAnd key(host, device_key(device));
    if (const auto conflict = conflicts_.find(key); conflict != conflicts_.end())
      throw InputError(conflict->second);
    const auto found = by_device_.find(key);
    return found != by_device_.end() ? &found->second : nullptr;
  };
  for (const auto& device : {nic.device, nic.alias.empty() ? nic.device : nic.alias}) {
    if (const auto* end = by_device(device)) return end;
  }
  const auto found = by_address_.find({host, nic.address});
  return found != by_address_.end() ? &found->second : by_device("");
}

Topology read_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                       const HostNames& names) {
  const RunSettings& run = scenario.run;
  if (run.topology.empty()) return {};
  const auto place = scenario.origins.of("topology");
  Strings idle_hosts = run.exclude;
  for (const auto& [part, cause] : run.absent) idle_hosts.push_back(part.substr(0, part.find(':')));
  Topology topology(run.topology,
                    at_place(place, [&] { return read_text_file(run.topology, "topology"); }), nics,
                    idle_hosts, names);
  if (std::ranges::none_of(nics,
                           [&](const RunNic& nic) { return topology.find(nic) != nullptr; })) {
    throw InputError(fmt::format(
        "{}: {} has none of the run's NICs, such as {}:{}; name hosts and devices as the run does",
        place, run.topology, nics.at(0).host, nics.at(0).device));
  }
  return topology;
}

}  // namespace fabricmark
