#include "scenario/device_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "model/run_settings.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {

DeviceLists::DeviceLists(const Strings& devices) {
  for (const auto& entry : devices) {
    const auto slash = entry.find('/');
    auto& list = slash == std::string::npos ? common_ : own_[lower_case(entry.substr(0, slash))];
    list.push_back(entry.substr(slash + 1));
  }
}

const Strings& DeviceLists::of(const std::string& host) const {
  if (!differ()) return common_;
  const auto name = lower_case(host);
  const auto label = name.substr(0, name.find('.'));
  for (const auto& key : {name, label}) {
    if (const auto found = own_.find(key); found != own_.end()) return found->second;
  }
  const auto longer = own_.lower_bound(name + ".");
  return longer != own_.end() && longer->first.starts_with(name + ".") ? longer->second : common_;
}

Strings DeviceLists::all() const {
  Strings names = common_;
  std::set<std::string> seen(names.begin(), names.end());
  for (const auto& [host, devices] : own_) {
    for (const auto& device : devices) {
      if (seen.insert(device).second) names.push_back(device);
    }
  }
  return names;
}

Strings DeviceLists::hosts() const {
  Strings names;
  for (const auto& [host, devices] : own_) names.push_back(host);
  return names;
}

Strings on_host(const std::string& host, Strings devices) {
  for (auto& device : devices) device = host + "/" + device;
  return devices;
}

Strings check_devices(const RunSettings& run, const std::string& place) {
  for (const auto& entry : run.devices) {
    if (entry.starts_with('/') || entry.ends_with('/') || std::ranges::count(entry, '/') > 1)
      throw InputError(
          fmt::format("{}: \"{}\" is not a device; write mlx5_0 or gpu01/mlx5_0", place, entry));
  }
  const DeviceLists lists(run.devices);
  std::int64_t endpoints = 0;
  for (const auto& host : run.hosts) endpoints += std::ssize(lists.of(host));
  if (endpoints > most_names) {
    throw InputError(
        fmt::format("{}: with these hosts it makes {} endpoints, and the limit is {}; name fewer",
                    place, endpoints, most_names));
  }
  if (!lists.differ() || run.hosts.empty()) return {};
  for (const auto& host : HostSet(run.exclude).missing_of(run.hosts)) {
    if (!lists.of(host).empty()) continue;
    throw InputError(fmt::format(
        "{0}: has no device for {1}; add {1}/DEVICE, or a plain name for all other hosts", place,
        host));
  }
  const auto strangers =
      HostSet(run.exclude).missing_of(HostSet(run.hosts).missing_of(lists.hosts()));
  if (strangers.empty()) return {};
  return {fmt::format("{} names {}, which hosts does not", place, fold_names(strangers))};
}

}  // namespace fabricmark
