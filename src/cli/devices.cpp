#include <fmt/core.h>

#include "base/printable.hpp"
#include "cli/commands.hpp"
#include "gpu/gpu_backend.hpp"
#include "host/machine.hpp"
#include "host/rails.hpp"
#include "output/placement_table.hpp"
#include "output/text_table.hpp"
#include "transport/gpu_support.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

std::string describe_pcie(const Endpoint& endpoint) {
  return endpoint.pcie_gbps ? fmt::format("{:.0f}G", *endpoint.pcie_gbps) : "";
}

std::string rdma_table(const HostNics& nics) {
  std::vector<Strings> rows{{"device", "taken by", "link", "MTU", "LID", "GID", "", "P_Key",
                             "interface", "PCI", "PCIe", "NUMA"}};
  std::string remarks;
  std::map<std::string, Strings> by_cable;
  for (const Candidate& nic : choose_alone(nics, 0)) {
    if (!nic.is_taken())
      remarks += format_line("  {} is left out: {}", nic.name, nic.why_left_out());
    if (!nic.problem.empty()) continue;
    Endpoint its;
    describe_nic(find_nic(nics, nic.name, ""), its);
    by_cable[its.cable].push_back(nic.name);
    rows.push_back({its.device, nic.is_taken() ? fmt::format("local rank {}", nic.rail) : "none",
                    describe_link(its), text_of(its.mtu), text_of(its.lid), describe_gid(its),
                    its.gid, its.pkey ? fmt::format("{:#06x}", *its.pkey) : "", its.interface,
                    its.pci_address, describe_pcie(its), text_of(its.nic_numa_node)});
  }
  for (const auto& [cable, names] : by_cable) {
    if (names.size() > 1) remarks += format_line("  {} share one cable", join(names, " and "));
  }
  return (rows.size() > 1 ? format_table(rows, "  ") : "") + remarks;
}

std::string interface_table(const HostNics& nics) {
  std::vector<Strings> rows{
      {"interface", "state", "address", "link", "MTU", "PCI", "PCIe", "NUMA"}};
  for (const Interface& interface : nics.interfaces) {
    Endpoint its;
    describe_nic({interface.name, std::nullopt, interface, true}, its);
    rows.push_back({its.device, interface.up ? "up" : "down", its.address, describe_link(its),
                    text_of(its.mtu), its.pci_address, describe_pcie(its),
                    text_of(its.nic_numa_node)});
  }
  return format_table(rows, "  ");
}

std::string gpu_table(const HostNics& nics) {
  std::vector<ChosenNic> taken;
  for (const Candidate& nic : choose_alone(nics, 0)) {
    if (nic.is_taken()) taken.push_back(find_nic(nics, nic.name, ""));
  }
  try {
    list_gpus();
  } catch (const GpuError& error) {
    return format_line("  none: {}", error.what());
  }
  assign_gpus(taken);
  std::vector<Strings> rows{{"number", "PCI", "model", "NIC", "joined by", "GPUDirect RDMA"}};
  std::string remarks;
  for (const GpuInfo& gpu : list_gpus()) {
    const Strings own{std::to_string(gpu.ordinal), gpu.pci_address, gpu.name, "", "", ""};
    const auto before = rows.size();
    for (const ChosenNic& nic : taken) {
      if (nic.gpu.ordinal != gpu.ordinal) continue;
      const GpuReadiness readiness = gpu_readiness(nic);
      rows.push_back({own[0], own[1], own[2], nic.name, readiness.pairing,
                      readiness.problem.empty() ? readiness.registration : "none"});
      if (!readiness.problem.empty()) remarks += format_line("  {}", readiness.problem);
    }
    if (rows.size() == before) rows.push_back(own);
  }
  return format_table(rows, "  ") + remarks;
}

}  // namespace

void devices_command() {
  const HostNics nics = survey_nics();
  const auto rdma =
      nics.ports.empty()
          ? "  none, so runs use TCP: over lo on one host, or over the interface in --devices\n"
          : rdma_table(nics);
  // One write, so that the hosts of an mpirun do not mix their lines.
  fmt::print("RDMA ports of {0}\n{1}\nInterfaces of {0}\n{2}\nGPUs of {0}\n{3}", host_name(), rdma,
             interface_table(nics), gpu_table(nics));
}

}  // namespace fabricmark
