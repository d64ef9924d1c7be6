#include "host/rdma_cards.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "model/scenario.hpp"

namespace fabricmark {

Strings find_rdma_cards(const Sysfs& sysfs) {
  constexpr std::string_view mellanox = "0x15b3";
  Strings cards;
  for (const auto& address : sysfs.entries("bus/pci/devices")) {
    const auto device = "bus/pci/devices/" + address;
    const auto kind = sysfs.text(device + "/class").value_or("");
    // Older InfiniBand adapters are in the class of serial buses.
    if (kind.starts_with("0x0207") || kind.starts_with("0x0c06") ||
        (kind.starts_with("0x02") && sysfs.text(device + "/vendor") == mellanox))
      cards.push_back(address);
  }
  std::ranges::sort(cards);
  return cards;
}

bool forbids_tcp_fallback(const Scenario& scenario) {
  const auto is_undecided = [](const Workload& one) {
    return one.settings.transport == Transport::automatic;
  };
  return scenario.run.acceptance && std::ranges::any_of(scenario.cases, [&](const Case& each) {
           return !each.skipped() && std::ranges::any_of(each.workloads, is_undecided);
         });
}

void refuse_driverless(const std::map<std::string, Strings>& cards_by_host) {
  Strings hosts;
  for (const auto& [host, cards] : cards_by_host) {
    if (!cards.empty()) hosts.push_back(host);
  }
  if (hosts.empty()) return;
  throw RunError(fmt::format(
      "on {}, no driver offers the RDMA NICs, such as PCI device {} of {}; load the driver "
      "(mlx5_ib for ConnectX), or give --transport tcp to accept the hosts over TCP on purpose",
      fold_names(hosts), cards_by_host.at(hosts[0])[0], hosts[0]));
}

}  // namespace fabricmark
