#pragma once

#include <fmt/core.h>

#include "host/nic_choice.hpp"
#include "host/rails.hpp"
#include "support.hpp"

namespace fabricmark {

/// One port, as sysfs and verbs show it.
struct FixtureNic {
  std::string name;
  /// From the root port down to the function.
  std::string pci_path;
  std::string rate;
  std::string numa_node = "0";
  LinkLayer layer = LinkLayer::infiniband;
  std::string pcie_speed = "32.0 GT/s PCIe";
  std::string pcie_width = "16";
  std::string interface {};
  std::string subnet{};
  std::string problem{};
  std::string chip_guid{};
  int mtu = 4096;
};

/// A sysfs tree with the kernel's layout and links, read by the code that reads the real one.
class FixtureHost {
 public:
  const TemporaryFolder sys;
  HostNics nics;

  Sysfs sysfs() const { return Sysfs(sys / ""); }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_directories(std::filesystem::path(sys / name).parent_path());
    std::filesystem::create_directories(sys / target);
    std::filesystem::create_symlink(sys / target, sys / name);
  }

  std::string add_pci(const std::string& path, const char* kind, const char* vendor) const {
    auto folder = "devices/pci0000:00/" + path;
    sys.write(folder + "/class", kind);
    sys.write(folder + "/vendor", vendor);
    link("bus/pci/devices/" + split(path, '/').back(), folder);
    return folder;
  }

  void add_gpu(const std::string& path) const { add_pci(path, "0x030200", "0x10de"); }

  void add(const FixtureNic& nic) {
    const auto device = add_pci(nic.pci_path, "0x020700", "0x15b3");
    const auto own = "class/infiniband/" + nic.name;
    link(own + "/device", device);
    if (!nic.numa_node.empty()) sys.write(device + "/numa_node", nic.numa_node);
    sys.write(device + "/current_link_speed", nic.pcie_speed);
    sys.write(device + "/current_link_width", nic.pcie_width);
    sys.write(own + "/ports/1/rate", nic.rate);
    sys.write(own + "/sys_image_guid", nic.chip_guid);
    RdmaPort port{
        .device = nic.name, .problem = nic.problem, .link_layer = nic.layer, .mtu = nic.mtu};
    if (!nic.interface.empty()) {
      port.gids = {{3, *parse_address("192.0.2.1"), true, nic.interface}};
      if (!sysfs().exists("class/net/" + nic.interface))
        link("class/net/" + nic.interface + "/device", device);
      sys.write("class/net/" + nic.interface + "/mtu", nic.mtu == 4096 ? "9000" : "1500");
      Interface interface {
        .name = nic.interface, .up = true, .address = parse_address("192.0.2.1"),
        .subnet = nic.subnet
      };
      complete_from_sysfs(sysfs(), interface);
      nics.interfaces.push_back(interface);
    }
    complete_from_sysfs(sysfs(), port);
    nics.ports.push_back(port);
    std::sort(nics.ports.begin(), nics.ports.end(),
              [](auto& a, auto& b) { return natural_less(a.device, b.device); });
  }

  Inventory inventory(const std::string& host = "a", const std::string& management = "") const {
    return {host, 0, find_candidates(sysfs(), nics, management)};
  }

  /// Those of a run on this host alone, by rail.
  std::vector<Endpoint> endpoints(const std::string& host = "a",
                                  const std::string& management = "") const {
    std::vector hosts{inventory(host, management)};
    match_rails(hosts);
    std::vector<Endpoint> made;
    for (const Candidate& nic : hosts[0].nics) {
      if (!nic.is_taken()) continue;
      made.push_back({.host = host, .rail = nic.rail});
      describe_nic(find_nic(nics, nic.name, ""), made.back());
    }
    return made;
  }
};

}  // namespace fabricmark
