#include <fmt/core.h>

#include "cli/commands.hpp"
#include "host/machine.hpp"
#include "output/placement_table.hpp"
#include "output/text_table.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

std::string rdma_table(const HostNics& nics) {
  std::vector<Strings> rows{
      {"device", "taken by", "link", "MTU", "LID", "GID", "", "P_Key", "interface", "PCI", "NUMA"}};
  std::string unusable;
  for (const RdmaPort& port : nics.ports) {
    if (!port.problem.empty()) {
      unusable += fmt::format("  {} is left out: {}\n", port.name(), port.problem);
      continue;
    }
    Endpoint its;
    describe_nic(find_nic(nics, port.name(), ""), its);
    rows.push_back({its.device, fmt::format("local rank {}", rows.size() - 1), describe_link(its),
                    text_of(its.mtu), text_of(its.lid), describe_gid(its), its.gid,
                    its.pkey ? fmt::format("{:#06x}", *its.pkey) : "", its.interface,
                    its.pci_address, text_of(port.slot.numa_node)});
  }
  return (rows.size() > 1 ? format_table(rows, "  ") : "") + unusable;
}

std::string interface_table(const HostNics& nics) {
  std::vector<Strings> rows{{"interface", "state", "address", "link", "MTU", "PCI", "NUMA"}};
  for (const Interface& interface : nics.interfaces) {
    Endpoint its;
    describe_nic({interface.name, std::nullopt, interface, true}, its);
    rows.push_back({its.device, interface.up ? "up" : "down", its.address, describe_link(its),
                    text_of(its.mtu), its.pci_address, text_of(interface.slot.numa_node)});
  }
  return format_table(rows, "  ");
}

}  // namespace

void devices_command() {
  const HostNics nics = survey_nics();
  const auto rdma =
      nics.ports.empty()
          ? "  none, so runs use TCP: over lo on one host, or over the interface in --devices\n"
          : rdma_table(nics);
  // One write, so that the hosts of an mpirun do not mix their lines.
  fmt::print("RDMA ports of {0}\n{1}\nInterfaces of {0}\n{2}", host_name(), rdma,
             interface_table(nics));
}

}  // namespace fabricmark
