#include "preflight/loss_counters.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/ranges.hpp"

namespace fabricmark {

Strings note_uncounted_loss(const std::vector<Endpoint>& endpoints,
                            const std::vector<CounterName>& counters) {
  // Of the ranks that share a port, only one reads its counters.
  const auto port_of = [](const Endpoint& each) {
    return std::tuple(each.host, each.rdma_device, each.port);
  };
  std::set<decltype(port_of({}))> known;
  for (const CounterName& counter : counters) {
    if (counter.meaning != Meaning::sequence_error) continue;
    for (const Rank rank : expand_numbers(counter.ranks)) known.insert(port_of(endpoints.at(rank)));
  }
  std::map<std::string, Strings> devices_by_host;
  for (const Endpoint& each : endpoints) {
    if (!each.rdma_device.empty() && !each.is_virtual && known.insert(port_of(each)).second)
      devices_by_host[each.host].push_back(each.device);
  }
  std::map<std::string, Strings> hosts_by_devices;
  for (const auto& [host, devices] : devices_by_host)
    hosts_by_devices[fold_names(devices)].push_back(host);
  Strings notes;
  for (const auto& [devices, hosts] : hosts_by_devices) {
    notes.push_back(
        fmt::format("no counter of sequence errors is known for {} on {}, so packet loss on RC "
                    "shows only as a lower rate",
                    devices, fold_names(hosts)));
  }
  return notes;
}

}  // namespace fabricmark
