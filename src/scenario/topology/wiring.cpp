#include "scenario/topology/wiring.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

std::string end_text(const CableEnd& end) {
  return end.port.empty() ? end.name : end.name + ":" + end.port;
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

std::string host_key(const std::string& host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return lower_case(is_address ? host : host.substr(0, host.find('.')));
}

void Attachments::add(const CableEnd& nic, const CableEnd& switch_port) {
  if (std::ssize(by_device_) >= most_names)
    throw InputError(fmt::format("names more than {} NICs; split the file", most_names));
  const auto host = host_key(nic.name);
  const auto& known =
      by_device_.emplace(HostAnd(host, lower_case(nic.port)), switch_port).first->second;
  if (known.name != switch_port.name) {
    throw InputError(fmt::format(
        "{} is on {} and on {}; {}", end_text(nic), known.name, switch_port.name,
        nic.port.empty() ? "to give each NIC its switch, use a CSV of host, device, switch and port"
                         : "keep one line"));
  }
  if (!nic.address.empty()) by_address_.emplace(HostAnd(host, nic.address), switch_port);
}

const CableEnd* Attachments::find(const RunNic& nic) const {
  const auto host = host_key(nic.host);
  const auto look_up = [&](const auto& ends, const std::string& key) -> const CableEnd* {
    const auto found = ends.find({host, key});
    return found != ends.end() ? &found->second : nullptr;
  };
  for (const auto& device : {nic.device, nic.alias.empty() ? nic.device : nic.alias}) {
    if (const auto* end = look_up(by_device_, lower_case(device))) return end;
  }
  const auto* end = look_up(by_address_, nic.address);
  return end != nullptr ? end : look_up(by_device_, "");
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
