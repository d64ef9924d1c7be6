// Which ends in a list of cables are hosts, and which are switches.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fabric/topology/names.hpp"
#include "fabric/topology/wiring.hpp"

namespace fabricmark {
namespace {

/// A host or a switch, as the cables show it.
struct CabledDevice {
  std::string name;
  EndKind kind{};
  EndKind likely_kind{};
  Strings ports{};
  std::vector<const CabledDevice*> neighbours{};
  bool is_stated{};
};

/// The forms of the names that some hosts or switches have, and those of their ports.
struct NameForms {
  std::set<std::string> names;
  std::set<std::string> ports;

  void add(const std::string& name, const Strings& its_ports) {
    names.insert(form_of(forms_of_name(name).back()));
    for (const auto& port : its_ports) {
      // Both hosts and switches may be managed through this one.
      if (port != "eth0") ports.insert(form_of(port));
    }
  }
};

EndKind kind_by_votes(std::int64_t for_host, std::int64_t for_switch) {
  if (for_host == for_switch) return EndKind::unknown;
  return for_host > for_switch ? EndKind::host : EndKind::fabric_switch;
}

EndKind kind_by_words(const CabledDevice& device) {
  static const Strings of_hosts{"node", "host",    "server", "srv",   "gpu",     "dgx",
                                "hgx",  "compute", "cn",     "login", "storage", "worker"};
  static const Strings of_switches{"leaf", "spine", "superspine", "core", "switch", "sw",
                                   "ibsw", "tor",   "agg",        "mf",   "border", "router"};
  const auto name = forms_of_name(device.name).back();
  if (has_word(name, of_switches)) return EndKind::fabric_switch;
  return has_word(name, of_hosts) ? EndKind::host : EndKind::unknown;
}

/// Applies one rule after another, from the surest to the weakest, to what is still undecided.
class KindDecider {
 public:
  KindDecider(const Wiring& wiring, const RunHosts& run) {
    for (const CableEnd& end : wiring.switches) add_end(end);
    std::map<std::string, std::int64_t> at_both_ends;
    for (const ListedCable& cable : wiring.cables) {
      CabledDevice& one = add_end(cable.one);
      CabledDevice& other = add_end(cable.other);
      const auto forms = std::pair(form_of(cable.one.port), form_of(cable.other.port));
      for (const auto& form : {forms.first, forms.second})
        at_both_ends[form] += forms.first == forms.second ? 1 : -1;
      if (cable.one.kind == EndKind::other || cable.other.kind == EndKind::other) continue;
      one.ports.push_back(cable.one.port);
      other.ports.push_back(cable.other.port);
      one.neighbours.push_back(&other);
      other.neighbours.push_back(&one);
    }
    for (const auto& [form, excess] : at_both_ends) {
      if (excess > 0) common_port_forms_.insert(form);
    }
    for (const RunNic& nic : run.nics) hosts_.add(nic.host, {nic.device, nic.alias});
    for (auto& [key, device] : devices_) {
      if (device.kind == EndKind::unknown && !run.names.find(device.name).empty())
        device.kind = EndKind::host;
      device.is_stated = device.kind != EndKind::unknown;
    }
  }

  void decide() {
    learn();
    // Some switches call their ports eth1 or ib1 too.
    apply([&](const CabledDevice& device) { return by_port_names(device, {"eth#", "ib#"}); });
    apply([&](const CabledDevice& device) { return by_port_names(device, {}); });
    apply([](const CabledDevice& device) { return device.likely_kind; });
    apply([&](const CabledDevice& device) { return by_likeness(device); });
    apply(kind_by_words);
    const std::size_t most_cables = cables_of_hosts();
    apply([&](const CabledDevice& device) { return by_shape(device, most_cables); });
    apply([&](const CabledDevice& device) { return by_likeness(device); });
    apply([](const CabledDevice&) { return EndKind::fabric_switch; });
  }

  EndKind kind_of(const std::string& name) const { return devices_.at(lower_case(name)).kind; }

  /// The devices of this kind that neither a file nor the run says it of.
  Strings assumed(EndKind kind) const {
    Strings names;
    for (const auto& [key, device] : devices_) {
      if (device.kind == kind && !device.is_stated && !device.ports.empty())
        names.push_back(device.name);
    }
    return names;
  }

 private:
  CabledDevice& add_end(const CableEnd& end) {
    CabledDevice& device =
        devices_.try_emplace(lower_case(end.name), CabledDevice{end.name}).first->second;
    if (end.is_host() || end.is_switch()) device.kind = end.kind;
    if (end.likely_kind != EndKind::unknown) device.likely_kind = end.likely_kind;
    return device;
  }

  void apply(const auto& rule) {
    for (auto& [key, device] : devices_) {
      if (device.kind == EndKind::unknown) device.kind = rule(device);
    }
    learn();
  }

  /// What a host is cabled to is a switch, unless it says that it is a host too.
  void learn() {
    for (auto& [key, device] : devices_) {
      const bool serves_host = std::ranges::any_of(
          device.neighbours, [](const CabledDevice* far) { return far->kind == EndKind::host; });
      if (device.kind == EndKind::unknown && device.likely_kind != EndKind::host && serves_host)
        device.kind = EndKind::fabric_switch;
      if (device.kind != EndKind::unknown)
        (device.kind == EndKind::host ? hosts_ : switches_).add(device.name, device.ports);
    }
  }

  /// A name says nothing where the switches' ports have it too.
  EndKind by_port_names(const CabledDevice& device, const Strings& ignored_forms) const {
    const auto of_nics = std::ranges::count_if(device.ports, [&](const std::string& port) {
      const auto form = form_of(port);
      return is_named_like_nic(port) && !common_port_forms_.contains(form) &&
             !switches_.ports.contains(form) && std::ranges::count(ignored_forms, form) == 0;
    });
    const auto of_switches = std::ranges::count_if(device.ports, [&](const std::string& port) {
      return is_named_like_switch_port(port) &&
             (whole_number(port) || !hosts_.ports.contains(form_of(port)));
    });
    // A switch has one management port, which is named like a NIC.
    return kind_by_votes(of_nics, 2 * of_switches);
  }

  /// Whether its name, or most of its ports, are named as only those of the known hosts are.
  EndKind by_likeness(const CabledDevice& device) const {
    const auto form = form_of(forms_of_name(device.name).back());
    if (hosts_.names.contains(form) != switches_.names.contains(form))
      return hosts_.names.contains(form) ? EndKind::host : EndKind::fabric_switch;
    const auto like_nics = std::ranges::count_if(device.ports, [&](const std::string& port) {
      // A bare number may be anyone's.
      const auto port_form = form_of(port);
      return port_form.size() > 1 && hosts_.ports.contains(port_form) &&
             !switches_.ports.contains(port_form);
    });
    return 2 * like_nics > std::ssize(device.ports) ? EndKind::host : EndKind::unknown;
  }

  /// Until some host is known, the devices with the fewest cables may be hosts on several rails.
  std::size_t cables_of_hosts() const {
    std::size_t fewest = 16;
    for (const auto& [key, device] : devices_) {
      if (device.kind == EndKind::host) return 1;
      if (device.kind == EndKind::unknown && !device.ports.empty())
        fewest = std::min(fewest, device.ports.size());
    }
    return fewest;
  }

  static EndKind by_shape(const CabledDevice& device, std::size_t most_cables) {
    const auto cables = device.ports.size();
    const bool is_at_edge = std::ranges::all_of(device.neighbours, [&](const CabledDevice* far) {
      return far->ports.size() > cables || far->likely_kind == EndKind::fabric_switch;
    });
    return cables <= most_cables && is_at_edge ? EndKind::host : EndKind::unknown;
  }

  std::map<std::string, CabledDevice> devices_;
  /// These forms of ports are mostly at both ends of their cables.
  std::set<std::string> common_port_forms_;
  NameForms hosts_;
  NameForms switches_;
};

}  // namespace

void decide_kinds(Wiring& wiring, const RunHosts& run, const std::string& source) {
  const auto is_undecided = [](const ListedCable& cable) {
    return cable.one.kind == EndKind::unknown || cable.other.kind == EndKind::unknown;
  };
  if (std::ranges::none_of(wiring.cables, is_undecided)) return;
  KindDecider decider(wiring, run);
  decider.decide();
  bool has_hosts = false;
  for (ListedCable& cable : wiring.cables) {
    for (CableEnd* end : {&cable.one, &cable.other}) {
      if (end->kind == EndKind::unknown) {
        end->kind = decider.kind_of(end->name);
        if (end->is_switch() && has_word(end->name, {"oob"})) end->kind = EndKind::other;
      }
      has_hosts = has_hosts || end->is_host();
    }
  }
  if (const Strings hosts = decider.assumed(EndKind::host); !hosts.empty()) {
    wiring.notes.push_back(fmt::format("{}: taken for hosts{}, and not for switches: {}", source,
                                       run.nics.empty() ? "" : " outside the run",
                                       some_names(hosts)));
  } else if (!has_hosts) {
    wiring.notes.push_back(source + ": every end is taken for a switch, and none for a host");
  }
}

}  // namespace fabricmark
