#include "preflight/usual_set_up.hpp"

#include <set>

#include "base/containers.hpp"
#include "model/pcie_link.hpp"
#include "preflight/gpu_inventory.hpp"

namespace fabricmark {
namespace {

Endpoint as_it_should_be(Endpoint nic, const UsualAddressing& addressing) {
  nic.link_gbps = nic.expected_gbps;
  nic.pcie_gbps = nic.expected_pcie_gbps;
  nic.mtu = nic.expected_mtu;
  nic.interface_mtu = nic.expected_interface_mtu;
  nic.pcie_above = nic.expected_pcie_above;
  nic.pcie_to_gpu = nic.expected_pcie_to_gpu;
  nic.gid_kind = addressing.gid_kind;
  nic.pkey = addressing.partition;
  return nic;
}

}  // namespace

std::map<int, UsualAddressing> usual_addressing(const std::vector<Endpoint>& endpoints) {
  std::map<int, std::map<std::string, int>> kinds;
  std::map<int, std::map<std::int32_t, int>> partitions;
  for (const Endpoint& each : endpoints) {
    if (!each.gid_kind.empty()) ++kinds[each.rail][each.gid_kind];
    if (each.pkey) ++partitions[each.rail][*each.pkey | 0x8000];
  }
  std::map<int, UsualAddressing> usual;
  for (const auto& [rail, counts] : kinds) usual[rail].gid_kind = commonest(counts).value_or("");
  for (const auto& [rail, counts] : partitions) usual[rail].partition = commonest(counts);
  return usual;
}

std::int64_t usual_nic_count(const std::vector<Endpoint>& endpoints) {
  std::map<std::string_view, std::set<std::string_view>> devices_by_host;
  for (const Endpoint& each : endpoints) devices_by_host[each.host].insert(each.device);
  std::map<std::int64_t, int> counts;
  for (const auto& [host, devices] : devices_by_host) ++counts[std::ssize(devices)];
  return counts.empty() ? 0 : commonest(counts).value_or(counts.rbegin()->first);
}

UsualSetUp usual_set_up(const RunHeader& header, const RunSettings& run) {
  auto addressing = usual_addressing(header.endpoints);
  // NICs that agree in all of the key were expected to have the same values.
  std::map<std::tuple<int, std::size_t, std::size_t, bool, bool, bool>, Endpoint> nics;
  for (const Endpoint& each : header.endpoints) {
    nics.try_emplace({each.rail, parse_shared_links(each.pcie_above).size(),
                      parse_shared_links(each.pcie_to_gpu).size(), each.is_virtual,
                      each.rdma_device.empty(), each.interface.empty()},
                     as_it_should_be(each, addressing[each.rail]));
  }
  const HostFacts facts(header);
  return {values_of(nics), facts.usual_facts(), usual_nic_count(header.endpoints),
          GpuInventory(run, facts, header.endpoints).usual_counts()};
}

}  // namespace fabricmark
