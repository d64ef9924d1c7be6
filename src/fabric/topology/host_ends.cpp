// Which ends in a list of cables are hosts, and which are switches.

#include <algorithm>
#include <functional>
#include <set>

#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

using NameSet = std::set<std::string>;
using IsInRun = std::function<bool(const std::string&)>;

/// gpu007 and gpu12 have one form, and so have mlx5_0 and mlx5_11.
std::string form_of(const std::string& name) {
  std::string form;
  for (const char c : lower_case(name)) {
    if (decimal_digits.find(c) == std::string_view::npos) {
      form += c;
    } else if (!form.ends_with('#')) {
      form += '#';
    }
  }
  return form;
}

/// A host or a switch, as the cables show it.
struct CabledDevice {
  Strings ports;
  NameSet neighbours;
};

/// The forms of the names that some hosts or switches have, and those of their ports.
struct NameForms {
  NameSet names;
  NameSet ports;

  void add(const std::string& name, const Strings& its_ports) {
    names.insert(form_of(forms_of_name(name).back()));
    for (const auto& port : its_ports) ports.insert(form_of(port));
  }
};

/// Whether its name, or most of its ports, are named as only the run's hosts are.
bool is_named_like_hosts(const std::string& name, const CabledDevice& device,
                         const NameForms& hosts, const NameForms& switches) {
  const auto form = form_of(forms_of_name(name).back());
  if (hosts.names.contains(form) != switches.names.contains(form))
    return hosts.names.contains(form);
  const auto like_nics = std::ranges::count_if(device.ports, [&](const std::string& port) {
    // A bare number may be anyone's.
    const auto port_form = form_of(port);
    return port_form.size() > 1 && hosts.ports.contains(port_form) &&
           !switches.ports.contains(port_form);
  });
  return 2 * like_nics > std::ssize(device.ports);
}

/// A host with NICs on two leaves would otherwise pass for a spine between them.
NameSet find_other_hosts(const Cables& cables, const std::vector<RunNic>& nics,
                         const IsInRun& is_in_run) {
  std::map<std::string, CabledDevice> devices;
  for (const auto& [one, other] : cables.all()) {
    for (const auto& [near, far] : {std::tie(one, other), std::tie(other, one)}) {
      devices[near.name].ports.push_back(near.port);
      devices[near.name].neighbours.insert(far.name);
    }
  }
  NameForms hosts;
  NameForms switches;
  Strings undecided;
  for (const RunNic& nic : nics) hosts.add(nic.host, {nic.device, nic.alias});
  for (const auto& [name, device] : devices) {
    if (is_in_run(name)) {
      hosts.add(name, device.ports);
    } else if (std::ranges::any_of(device.neighbours, is_in_run)) {
      switches.add(name, device.ports);
    } else {
      undecided.push_back(name);
    }
  }
  NameSet others;
  for (const auto& name : undecided) {
    if (is_named_like_hosts(name, devices[name], hosts, switches)) others.insert(name);
  }
  return others;
}

}  // namespace

Wiring separate_hosts(const Cables& cables, const std::vector<RunNic>& nics, const HostNames& names,
                      const std::string& path) {
  NameSet run_hosts;
  for (const RunNic& nic : nics) run_hosts.insert(names.own_name(nic.host));
  const IsInRun is_in_run = [&](const std::string& name) {
    return run_hosts.contains(names.own_name(name));
  };
  const NameSet others = find_other_hosts(cables, nics, is_in_run);
  Wiring wiring;
  wiring.other_hosts.assign(others.begin(), others.end());
  for (const auto& [one, other] : cables.all()) {
    if (others.contains(one.name) || others.contains(other.name)) continue;
    const bool from_host = is_in_run(one.name);
    const bool to_host = is_in_run(other.name);
    if (!from_host && !to_host) wiring.cables.add(one, other);
    if (from_host != to_host)
      wiring.attachments.push_back({from_host ? one : other, from_host ? other : one, path});
  }
  return wiring;
}

}  // namespace fabricmark
