#include "host/gpu_pairing.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"
#include "host/pcie_tree.hpp"

namespace fabricmark {
namespace {

/// Where a PCI function sits.
struct PciPosition {
  PciFunction function;
  std::optional<std::int64_t> numa_node;
};

PciPosition position_at(const Sysfs& sysfs, const PcieTree& tree, const std::string& address) {
  return {tree.find(address), sysfs.number("bus/pci/devices/" + address + "/numa_node")};
}

struct NicPositions {
  PciPosition own;
  PciPosition data_direct;
};

NicPositions positions_of(const Sysfs& sysfs, const PcieTree& tree, const ChosenNic& nic) {
  const bool has_second = nic.port && !nic.port->data_direct_path.empty();
  return {position_at(sysfs, tree, nic.slot().pci_address),
          has_second ? position_at(sysfs, tree, pci_address_of(sysfs, nic.port->data_direct_path))
                     : PciPosition()};
}

std::ptrdiff_t shared_bridges(const PciPosition& a, const PciPosition& b) {
  return static_cast<std::ptrdiff_t>(a.function.bridges_shared_with(b.function));
}

/// The second figure is lower where switches are nested and the two share more of them.
using Distance = std::pair<Nearness, std::ptrdiff_t>;

Distance distance(const NicPositions& nic, const PciPosition& gpu) {
  const auto shares_bridge = [&](const PciPosition& position) {
    const std::string& own = position.function.host_bridge;
    return !own.empty() && own == gpu.function.host_bridge;
  };
  if (shares_bridge(nic.data_direct))
    return {Nearness::data_direct, -shared_bridges(nic.data_direct, gpu)};
  if (const auto shared = shared_bridges(nic.own, gpu); shared > 0)
    return {Nearness::pcie_switch, -shared};
  const bool knows_nodes = nic.own.numa_node && gpu.numa_node;
  if (knows_nodes && nic.own.numa_node != gpu.numa_node) return {Nearness::far, 0};
  if (shares_bridge(nic.own)) return {Nearness::host_bridge, 0};
  return {knows_nodes ? Nearness::numa_node : Nearness::unknown, 0};
}

struct NearnessInfo {
  /// A pair of lower cost is taken first.
  int cost;
  const char* words;
};

NearnessInfo nearness_info(Nearness nearness) {
  switch (nearness) {
    case Nearness::data_direct: return {0, "Data Direct"};
    case Nearness::pcie_switch: return {1, "same PCIe switch"};
    case Nearness::host_bridge: return {2, "same host bridge"};
    case Nearness::numa_node: return {3, "same NUMA node"};
    case Nearness::unknown: return {4, "path unknown"};
    case Nearness::far: break;
  }
  return {5, "other NUMA node"};
}

bool is_wired_together(Nearness nearness) {
  return nearness == Nearness::data_direct || nearness == Nearness::pcie_switch;
}

struct PossiblePair {
  Nearness nearness;
  bool is_full;
  std::ptrdiff_t depth;
  std::int64_t load;
  std::size_t nic;
  std::string_view address;
  std::size_t gpu;

  auto order() const {
    return std::tuple(nearness_info(nearness).cost, is_full, depth, load, nic, address);
  }
};

/// nvidia-smi writes eight digits for the domain, and capitals.
std::string as_in_sysfs(const std::string& name) {
  auto address = lower_case(name);
  if (std::ranges::count(address, ':') == 1) return "0000:" + address;
  if (address.find(':') == 8 && address.starts_with("0000")) address.erase(0, 4);
  return address;
}

}  // namespace

std::string Pairing::describe() const {
  return nearness_info(nearness).words + std::string(by_order ? ", by order" : "");
}

std::vector<Pairing> pair_gpus(const Sysfs& sysfs, const std::vector<ChosenNic>& nics,
                               const Strings& gpus) {
  const PcieTree tree(sysfs);
  std::vector<std::vector<Distance>> distances;
  for (const ChosenNic& nic : nics) {
    const NicPositions positions = positions_of(sysfs, tree, nic);
    auto& row = distances.emplace_back();
    for (const auto& gpu : gpus) row.push_back(distance(positions, position_at(sysfs, tree, gpu)));
  }
  const auto most_per_gpu = divide_up(std::ssize(nics), std::ssize(gpus));
  std::vector<std::int64_t> taken(gpus.size());
  std::vector<bool> paired(nics.size());
  std::vector<Pairing> pairings(nics.size());
  // The nearest pairs go first, so that a NIC whose own GPU is gone takes no other's.
  for (std::size_t step = 0; step < nics.size(); ++step) {
    std::optional<PossiblePair> best;
    for (std::size_t nic = 0; nic < nics.size(); ++nic) {
      const bool is_first_use = std::ranges::find(nics, nics[nic].name, &ChosenNic::name) ==
                                nics.begin() + static_cast<std::ptrdiff_t>(nic);
      for (std::size_t gpu = 0; gpu < gpus.size() && !paired[nic]; ++gpu) {
        const auto [nearness, depth] = distances[nic][gpu];
        const bool is_full = taken[gpu] >= most_per_gpu;
        // The two ports of a card have one GPU, however many others are free.
        if (is_full && !(is_first_use && is_wired_together(nearness))) continue;
        const PossiblePair possible{nearness, is_full, depth, taken[gpu], nic, gpus[gpu], gpu};
        if (!best || possible.order() < best->order()) best = possible;
      }
    }
    ++taken[best->gpu];
    paired[best->nic] = true;
    const auto& row = distances[best->nic];
    const bool tied = std::ranges::count(row, row[best->gpu]) > 1;
    pairings[best->nic] = {best->gpu, best->nearness, tied && !is_wired_together(best->nearness)};
  }
  return pairings;
}

std::optional<Pairing> pair_by_name(const Sysfs& sysfs, const ChosenNic& nic, const Strings& gpus,
                                    const std::string& name) {
  const auto gpu = static_cast<std::size_t>(
      whole_number(name).value_or(std::ranges::find(gpus, as_in_sysfs(name)) - gpus.begin()));
  if (gpu >= gpus.size()) return std::nullopt;
  const PcieTree tree(sysfs);
  return Pairing{
      gpu, distance(positions_of(sysfs, tree, nic), position_at(sysfs, tree, gpus[gpu])).first};
}

}  // namespace fabricmark
