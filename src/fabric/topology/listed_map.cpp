// The map that a list of cables gives, and its contradictions.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "fabric/topology/names.hpp"
#include "fabric/topology/wiring.hpp"

namespace fabricmark {
namespace {

bool is_written_as_id(const std::string& text) { return hardware_id(text) == text; }

/// A NIC that has no name goes by its id.
std::string host_of(const CableEnd& nic) { return is_written_as_id(nic.name) ? "" : nic.name; }
std::string device_of(const CableEnd& nic) { return is_written_as_id(nic.port) ? "" : nic.port; }
std::string nic_id_of(const CableEnd& nic) {
  if (is_guid(nic.id)) return nic.id;
  for (const auto* id : {&nic.mac, &nic.port, &nic.name}) {
    if (is_written_as_id(*id)) return *id;
  }
  return "";
}

template <class T>
void fill_blank(T& known, const T& again) {
  if (known == T{}) known = again;
}

template <class T>
void merge_fact(T& known, const T& again, const CableEnd& end, const char* what) {
  fill_blank(known, again);
  if (again == T{} || again == known) return;
  const auto text = [](const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return value;
    } else {
      return fmt::format("{}", *value);
    }
  };
  throw InputError(
      fmt::format("{} has the {} {} and {}; keep one", end.text(), what, text(known), text(again)));
}

/// Keeps each cable once, with all that its lines say.
class CableMerger {
 public:
  explicit CableMerger(const HostNames& names) : names_(names) {}

  /// Whether a port tells the cable from all others.
  static bool is_precise(const ListedCable& cable) {
    return !cable.shares_ports && !(cable.one.port.empty() && cable.other.port.empty());
  }

  void add_precise(const ListedCable& cable) {
    std::optional<std::size_t> position;
    for (const auto& [near, far] :
         {std::tie(cable.one, cable.other), std::tie(cable.other, cable.one)}) {
      const auto found = positions_.find(key_of(near));
      if (found == positions_.end()) continue;
      position = found->second;
      merge(cables_[found->second], near, far, cable.rate);
    }
    for (const auto& [near, far] :
         {std::tie(cable.one, cable.other), std::tie(cable.other, cable.one)}) {
      if (!near.port.empty()) positions_.emplace(key_of(near), position.value_or(cables_.size()));
      for (const auto& near_key : {key_of(near), device_key_of(near)}) {
        for (const auto& far_key : {key_of(far), device_key_of(far)})
          files_[{near_key, far_key}].insert(cable.file);
      }
    }
    if (!position) cables_.push_back(cable);
  }

  /// Such a cable adds nothing to one that another file has with more detail.
  void add_vague(const ListedCable& cable) {
    const EndKey one = key_of(cable.one);
    const EndKey other = key_of(cable.other);
    const auto files = files_.find({one, other});
    if (files != files_.end() && !files->second.contains(cable.file)) return;
    const auto whole_key = [&](const EndKey& key, const CableEnd& end) {
      return WholeKey(key, end.is_host() ? nic_id_of(end) : "",
                      end.is_host() || cable.traced ? end.address : "");
    };
    const auto [position, is_new] = vague_.emplace(
        std::set{whole_key(one, cable.one), whole_key(other, cable.other)}, cables_.size());
    if (is_new) {
      cables_.push_back(cable);
    } else {
      merge(cables_[position->second], cable.one, cable.other, cable.rate);
    }
  }

  void refuse_loop(const ListedCable& cable) const {
    if (key_of(cable.one) == key_of(cable.other))
      throw InputError(cable.one.text() + " is cabled to itself; correct one of the ends");
  }

  std::vector<ListedCable> take() { return std::move(cables_); }

 private:
  using EndKey = std::tuple<bool, std::string, std::string>;
  /// This one has the id and the address too.
  using WholeKey = std::tuple<EndKey, std::string, std::string>;

  EndKey device_key_of(const CableEnd& end) const {
    return {end.is_host(), end.is_host() ? lower_case(names_.own_name(end.name)) : end.name, ""};
  }

  EndKey key_of(const CableEnd& end) const {
    EndKey key = device_key_of(end);
    std::get<2>(key) = end.is_host() ? device_key(end.port, end.adapter_port) : port_key(end.port);
    return key;
  }

  /// One line may know a NIC only by its id, or by the other name of its device.
  bool may_be_same(const CableEnd& known, const CableEnd& again) const {
    if (key_of(known) == key_of(again)) return true;
    if (!known.is_host() || !again.is_host()) return false;
    const auto ids = std::pair(nic_id_of(known), nic_id_of(again));
    if (!ids.first.empty() && !ids.second.empty() && is_guid(ids.first) == is_guid(ids.second))
      return ids.first == ids.second;
    if (host_of(known).empty() || host_of(again).empty()) return true;
    const auto form = [](const CableEnd& nic) {
      return form_of(split(device_key(nic.port), ':')[0]);
    };
    return device_key_of(known) == device_key_of(again) && form(known) != form(again);
  }

  static void merge_end(CableEnd& known, const CableEnd& again) {
    merge_fact(known.address, again.address, known, "addresses");
    fill_blank(known.description, again.description);
    fill_blank(known.lid, again.lid);
    if (!known.is_host()) return;
    const auto id = nic_id_of(again);
    const auto known_id = nic_id_of(known);
    if (!is_guid(known.id)) known.id.clear();
    for (const auto& each : {known_id, id})
      merge_fact(is_guid(each) ? known.id : known.mac, each, known, "ids");
    if (host_of(known).empty()) known.name = again.name;
    if (device_of(known).empty()) known.port = again.port;
    fill_blank(known.adapter_port, again.adapter_port);
  }

  /// `near` is on the cable `known`, so `far` must be its other end.
  void merge(ListedCable& known, const CableEnd& near, const CableEnd& far,
             const LinkRate& rate) const {
    const bool same_way = known.one.kind == known.other.kind ? key_of(known.one) == key_of(near)
                                                             : known.one.kind == near.kind;
    CableEnd& known_far = same_way ? known.other : known.one;
    if (!may_be_same(known_far, far)) {
      throw InputError(fmt::format("{} is cabled to {} and to {}; keep this line or {}",
                                   near.text(), known_far.text(), far.text(), known.place));
    }
    merge_end(same_way ? known.one : known.other, near);
    merge_end(known_far, far);
    merge_fact(known.rate.lanes, rate.lanes, near, "widths");
    merge_fact(known.rate.speed, rate.speed, near, "speeds");
    merge_fact(known.rate.gbps, rate.gbps, near, "rates in Gb/s");
    fill_blank(known.rate.enabled_lanes, rate.enabled_lanes);
    fill_blank(known.rate.enabled_speed, rate.enabled_speed);
  }

  const HostNames& names_;
  std::vector<ListedCable> cables_;
  /// Positions in `cables_`, by either port.
  std::map<EndKey, std::size_t> positions_;
  /// The files that have a precise cable between two ends, each with and without its port.
  std::map<std::pair<EndKey, EndKey>, std::set<int>> files_;
  std::map<std::set<WholeKey>, std::size_t> vague_;
};

std::vector<ListedCable> merged_cables(const Wiring& wiring, const HostNames& names) {
  CableMerger merger(names);
  for (const ListedCable& cable : wiring.cables) {
    at_place(cable.place, [&] {
      merger.refuse_loop(cable);
      if (CableMerger::is_precise(cable)) merger.add_precise(cable);
    });
  }
  for (const ListedCable& cable : wiring.cables) {
    if (!CableMerger::is_precise(cable)) at_place(cable.place, [&] { merger.add_vague(cable); });
  }
  return merger.take();
}

std::vector<SwitchRecord> listed_switches(const Wiring& wiring) {
  std::vector<SwitchRecord> switches;
  std::map<std::string, std::size_t> positions;
  std::set<std::string> listed;
  const auto add = [&](const CableEnd& end) {
    if (!end.is_switch()) return;
    if (!end.is_heard_only && !end.port.empty()) listed.insert(end.name);
    const auto [position, is_new] = positions.emplace(end.name, switches.size());
    if (is_new) switches.push_back({end.name, end.id});
    SwitchRecord& record = switches[position->second];
    fill_blank(record.description, end.description);
    fill_blank(record.subnet, end.subnet);
    fill_blank(record.lid, end.lid);
    fill_blank(record.ports, end.port_count);
    fill_blank(record.routing, end.routing);
    record.is_heard_only =
        (record.is_heard_only || end.is_heard_only) && !listed.contains(end.name);
  };
  std::ranges::for_each(wiring.switches, add);
  for (const ListedCable& cable : wiring.cables) {
    add(cable.one);
    add(cable.other);
  }
  return switches;
}

/// Refuses a NIC that is on two switches. That is harmless outside the run, and Slurm allows it of
/// a whole host.
void refuse_double_nics(const std::vector<NicPortRecord>& nics, const Strings& places,
                        const RunHosts& run) {
  using HostAndDevice = std::pair<std::string, std::string>;
  std::map<HostAndDevice, std::size_t> firsts;
  std::map<HostAndDevice, std::string> complaints;
  StringMap guid_places;
  for (std::size_t row = 0; row < nics.size(); ++row) {
    const NicPortRecord& nic = nics[row];
    if (is_guid(nic.id) && !guid_places.emplace(nic.id, places[row]).second) {
      throw InputError(fmt::format("{}: the port {} has two cables; keep this line or {}",
                                   places[row], nic.id, guid_places[nic.id]));
    }
    if (nic.host.empty()) continue;
    const HostAndDevice key(run.names.own_name(nic.host), device_key(nic.device, nic.port));
    const NicPortRecord& first = nics[firsts.emplace(key, row).first->second];
    if (first.switch_name == nic.switch_name || first.id != nic.id || first.address != nic.address)
      continue;
    const auto complaint =
        fmt::format("{}: {} is on {} and on {}; {}", places[row],
                    CableEnd{nic.host, nic.device}.text(), first.switch_name, nic.switch_name,
                    nic.device.empty() ? "to give each NIC its switch, use a CSV with the heading "
                                         "host,device,switch,port"
                                       : "keep one line");
    if (run.nics.empty() && !nic.device.empty()) throw InputError(complaint);
    complaints.emplace(key, complaint);
  }
  for (const RunNic& nic : run.nics) {
    for (const auto& device : {nic.device, nic.alias, std::string()}) {
      const HostAndDevice key(nic.host, device_key(device));
      if (complaints.contains(key)) throw InputError(complaints[key]);
      if (firsts.contains(key)) break;
    }
  }
}

}  // namespace

FabricMap map_of(const Wiring& wiring, const RunHosts& run) {
  FabricMap map{listed_switches(wiring)};
  Strings places;
  StringMap spellings;
  for (const ListedCable& cable : merged_cables(wiring, run.names)) {
    for (const auto& [near, far] :
         {std::tie(cable.one, cable.other), std::tie(cable.other, cable.one)}) {
      if (near.is_host()) {
        const auto host = host_of(near);
        map.nics.push_back({spellings.emplace(lower_case(host), host).first->second,
                            device_of(near), far.name, far.port, nic_id_of(near), near.description,
                            near.address, near.adapter_port, near.lid});
        cable.rate.copy_to(map.nics.back());
        places.push_back(cable.place);
      } else if (far.is_switch()) {
        map.cables.push_back({near.name, near.port, near.address, far.name, far.port, far.address});
        cable.rate.copy_to(map.cables.back());
        map.cables.back().traced = cable.traced;
      }
    }
  }
  refuse_double_nics(map.nics, places, run);
  return map;
}

}  // namespace fabricmark
