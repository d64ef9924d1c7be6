#include "fabric/topology/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

std::string end_text(const CableEnd& end) {
  return end.port.empty() ? end.name : end.name + ":" + end.port;
}

/// A device's first port needs no number, so mlx5_0, mlx5_0:1 and mlx5_0/1 are one.
std::string device_key(const std::string& device) {
  auto key = lower_case(device);
  std::ranges::replace(key, '/', ':');
  if (key.size() > 2 && key.ends_with(":1")) key.resize(key.size() - 2);
  return key;
}

bool is_same_port(const CableEnd& one, const CableEnd& other) {
  return one.name == other.name && lower_case(one.port) == lower_case(other.port);
}

void merge_address(CableEnd& known, const CableEnd& again) {
  if (known.address.empty()) known.address = again.address;
  if (again.address.empty() || again.address == known.address) return;
  throw InputError(fmt::format("{} has the addresses {} and {}; keep one", end_text(known),
                               known.address, again.address));
}

/// `near` is on the cable `known`, so `far` must be its other end.
void merge_cable(Cables::Cable& known, const CableEnd& near, const CableEnd& far) {
  const bool same_way = is_same_port(known.first, near);
  CableEnd& known_far = same_way ? known.second : known.first;
  if (!is_same_port(known_far, far)) {
    throw InputError(fmt::format("{} is cabled to {} and to {}; keep one line", end_text(near),
                                 end_text(known_far), end_text(far)));
  }
  merge_address(same_way ? known.first : known.second, near);
  merge_address(known_far, far);
}

}  // namespace

void Attachments::add(const CableEnd& nic, const CableEnd& switch_port, const std::string& place) {
  added_.push_back({nic, switch_port, place});
}

void Attachments::index(HostNames names) {
  names_ = std::move(names);
  for (const Added& each : added_) index_one(each.nic, each.switch_port, each.place);
}

void Attachments::index_one(const CableEnd& nic, const CableEnd& switch_port,
                            const std::string& place) {
  const HostAnd key(host_key(nic.name), device_key(nic.port));
  CableEnd& known = by_device_.emplace(key, switch_port).first->second;
  if (known.name != switch_port.name) {
    conflicts_.emplace(
        key, fmt::format("{}: {} is on {} and on {}; {}", place, end_text(nic), known.name,
                         switch_port.name,
                         nic.port.empty() ? "to give each NIC its switch, use a CSV with the "
                                            "heading host,device,switch,port"
                                          : "keep one line"));
  }
  // Of several ports on one switch, any may be the NIC's.
  if (known.port != switch_port.port) known.port.clear();
  if (!nic.address.empty()) by_address_.emplace(HostAnd(key.first, nic.address), switch_port);
}

const CableEnd* Attachments::find(const RunNic& nic) const {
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

void Cables::add(const CableEnd& one, const CableEnd& other) {
  if (is_same_port(one, other))
    throw InputError(end_text(one) + " is cabled to itself; correct one of the ends");
  if (std::ssize(cables_) >= most_names)
    throw InputError(fmt::format("names more than {} cables; split the file", most_names));
  std::vector<Strings> keys;
  for (const auto& [near, far] : {std::tie(one, other), std::tie(other, one)}) {
    if (near.port.empty() && !far.port.empty()) continue;
    keys.push_back({near.name, lower_case(near.port), near.port.empty() ? far.name : ""});
    if (const auto found = positions_.find(keys.back()); found != positions_.end())
      return merge_cable(cables_[found->second], near, far);
  }
  for (auto& key : keys) positions_.emplace(std::move(key), cables_.size());
  cables_.emplace_back(one, other);
}

}  // namespace fabricmark
