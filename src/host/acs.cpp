#include "host/acs.hpp"

#include <linux/pci_regs.h>

#include "host/pcie_tree.hpp"

namespace fabricmark {
namespace {

std::uint32_t little_endian(const std::string& bytes, std::size_t at, std::size_t length) {
  std::uint32_t value = 0;
  while (length-- > 0) value = value << 8 | static_cast<unsigned char>(bytes[at + length]);
  return value;
}

bool redirects(const std::string& config) {
  std::size_t at = PCI_CFG_SPACE_SIZE;
  // The count ends a list that runs in a circle.
  for (std::size_t left = config.size() / 4;
       left > 0 && at >= PCI_CFG_SPACE_SIZE && at + 8 <= config.size(); --left) {
    const auto header = little_endian(config, at, 4);
    if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS)
      return (little_endian(config, at + PCI_ACS_CTRL, 2) & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
    at = PCI_EXT_CAP_NEXT(header);
  }
  return false;
}

}  // namespace

std::optional<std::string> redirecting_bridges(const Sysfs& sysfs, const std::string& address) {
  if (address.empty()) return std::nullopt;
  const PciFunction function = PcieTree(sysfs).find(address);
  if (function.address.empty()) return std::nullopt;
  Strings found;
  // The topmost bridge is a root port, through which peer traffic has no shorter way.
  for (std::size_t depth = function.bridges.size(); depth > 1; --depth) {
    const std::string& bridge = function.bridges[depth - 1];
    const auto config = sysfs.contents("bus/pci/devices/" + bridge + "/config");
    if (config.size() < PCI_CFG_SPACE_SIZE) return std::nullopt;
    if (redirects(config)) found.push_back(bridge);
  }
  return found.empty() ? "off" : join(found, ",");
}

}  // namespace fabricmark
