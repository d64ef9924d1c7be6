#include "host/pcie_tree.hpp"

#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/owned.hpp"

namespace fabricmark {
namespace {

using PciFunctions = std::map<std::string, PciFunction>;

/// Sets a variable of the environment for as long as it lives.
class TemporaryVariable {
 public:
  TemporaryVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  TemporaryVariable(const TemporaryVariable&) = delete;
  TemporaryVariable& operator=(const TemporaryVariable&) = delete;
  ~TemporaryVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

bool is_host_bridge(const hwloc_obj* object) {
  return object->type == HWLOC_OBJ_BRIDGE &&
         object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
}

/// `above` has the host bridge and the bridges that lead to `parent`'s children.
void add_children(const hwloc_obj* parent, const PciFunction& above, PciFunctions& functions) {
  for (const auto* child = parent->io_first_child; child != nullptr; child = child->next_sibling) {
    const auto& pci =
        child->type == HWLOC_OBJ_BRIDGE ? child->attr->bridge.upstream.pci : child->attr->pcidev;
    PciFunction function = above;
    function.address =
        fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
    function.vendor = pci.vendor_id;
    function.kind = pci.class_id;
    functions[function.address] = function;
    function.bridges.push_back(function.address);
    add_children(child, function, functions);
  }
}

PciFunctions ask_hwloc(const std::string& sysfs_root) {
  // Only the PCI bus is read: no cores, no plugins, and no XML file that a site keeps for MPI.
  const TemporaryVariable components("HWLOC_COMPONENTS", "-linux:cpu,linux,no_os,stop");
  const TemporaryVariable plugins("HWLOC_PLUGINS_PATH", "");
  const TemporaryVariable root("HWLOC_FSROOT", sysfs_root + "/..");
  const TemporaryVariable quiet("HWLOC_HIDE_ERRORS", "2");
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return {};
  const Owned<hwloc_topology, hwloc_topology_destroy> owner(topology);
  for (const auto type : {HWLOC_OBJ_BRIDGE, HWLOC_OBJ_PCI_DEVICE})
    hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(topology) != 0) return {};
  PciFunctions functions;
  for (auto* bridge = hwloc_get_next_bridge(topology, nullptr); bridge != nullptr;
       bridge = hwloc_get_next_bridge(topology, bridge)) {
    if (!is_host_bridge(bridge)) continue;
    const auto& below = bridge->attr->bridge.downstream.pci;
    add_children(bridge,
                 {.host_bridge = fmt::format("{:04x}:{:02x}", below.domain, below.secondary_bus)},
                 functions);
  }
  return functions;
}

/// An address is like 0000:18:00.0; VMD has longer domains.
bool is_pci_address(const std::string& name) {
  return name.size() >= 12 && std::ranges::count(name, ':') == 2 && name[name.size() - 2] == '.';
}

}  // namespace

bool PciFunction::is_gpu() const {
  constexpr unsigned amd = 0x1002;
  constexpr unsigned pensando = 0x1dd8;
  // Pensando's NICs have functions in the class of accelerators.
  if (kind == 0x0302 || kind == 0x0380 || kind == 0x1200) return vendor != pensando;
  // The board's own display is a VGA controller too.
  return kind == 0x0300 && (vendor == nvidia_vendor || vendor == amd);
}

std::size_t PciFunction::bridges_shared_with(const PciFunction& other) const {
  return static_cast<std::size_t>(std::ranges::mismatch(bridges, other.bridges).in1 -
                                  bridges.begin());
}

PcieTree::PcieTree(const Sysfs& sysfs) {
  // A large host has hundreds of functions, so they are read again only if the list has changed.
  static std::mutex guard;
  static std::pair<std::string, Strings> last_bus;
  static PciFunctions last_functions;
  const std::scoped_lock lock(guard);
  std::pair bus(sysfs.root(), sysfs.entries("bus/pci/devices"));
  if (bus != last_bus) last_functions = ask_hwloc(sysfs.root());
  last_bus = std::move(bus);
  functions_ = last_functions;
}

PciFunction PcieTree::find(const std::string& address) const {
  const auto found = functions_.find(address);
  return found != functions_.end() ? found->second : PciFunction();
}

std::vector<PciFunction> PcieTree::gpus() const {
  std::vector<PciFunction> found;
  for (const auto& [address, function] : functions_) {
    if (function.is_gpu()) found.push_back(function);
  }
  return found;
}

bool PcieTree::is_below_nvidia_cpu(const PciFunction& function) const {
  return !function.bridges.empty() && find(function.bridges[0]).vendor == nvidia_vendor;
}

std::string pci_address_of(const Sysfs& sysfs, const std::string& folder) {
  const Strings parts = split(sysfs.real_path(folder), '/');
  const auto found = std::find_if(parts.rbegin(), parts.rend(), is_pci_address);
  return found != parts.rend() ? *found : "";
}

}  // namespace fabricmark
