#include "host/environment.hpp"

#include <fmt/core.h>

#include <set>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "host/acs.hpp"
#include "host/ethtool.hpp"
#include "host/machine.hpp"
#include "host/netlink.hpp"
#include "host/pcie_paths.hpp"
#include "host/pcie_tree.hpp"
#include "model/fact_values.hpp"

namespace fabricmark {
namespace {

using Text = std::optional<std::string>;

struct Facts {
  std::string device;
  std::vector<EnvironmentRecord> rows{};

  void compared(const char* name, const Text& value) { add(name, value, true); }
  /// It may differ between hosts that are set up alike.
  void individual(const char* name, const Text& value) { add(name, value, false); }
  void add(const char* name, const Text& value, bool is_compared) {
    rows.push_back({"", device, name, value.value_or(""), is_compared});
  }
};

Text either(const Text& first, const Text& second) {
  return first && !first->empty() ? first : second;
}

/// The rest of the first line that starts with `key`, in a file of "key: value" or "key=value".
Text entry(const std::string& file, std::string_view key) {
  for (auto& line : split_lines(file)) {
    const auto mark = line.find_first_of(":=");
    if (mark == std::string::npos || trim(line.substr(0, mark)) != key) continue;
    std::erase(line, '"');
    return std::string(trim(line.substr(mark + 1)));
  }
  return std::nullopt;
}

/// "never" of "always madvise [never]".
Text selected(const Text& choices) {
  if (!choices || choices->find('[') == std::string::npos) return choices;
  const auto start = choices->find('[') + 1;
  return choices->substr(start, choices->find(']') - start);
}

/// Gives "none" for a file in which an empty line is an answer.
Text or_none(const Text& list) { return list && list->empty() ? "none" : list; }

Text governors(const Sysfs& sysfs) {
  const std::string folder = "devices/system/cpu/cpufreq";
  std::set<std::string> found;
  for (const auto& policy : sysfs.entries(folder)) {
    if (auto name = sysfs.text(folder + "/" + policy + "/scaling_governor")) found.insert(*name);
  }
  return join({found.begin(), found.end()}, "/");
}

Text memory_size(const Sysfs& proc) {
  const auto total = entry(proc.contents("meminfo"), "MemTotal");
  const auto kibibytes = total ? whole_number(split(*total, ' ')[0]) : std::nullopt;
  if (!kibibytes) return std::nullopt;
  return fmt::format("{}GiB", (*kibibytes / (gibibyte / kibibyte / 2) + 1) / 2);
}

/// The options that bear on speed; the others name each host's own disks and addresses.
Text tuning_options(const Text& command_line) {
  if (!command_line) return std::nullopt;
  constexpr std::array parts{"iommu", "pci",        "isolcpus", "nohz",        "hugepage",
                             "idle",  "max_cstate", "pstate",   "mitigations", "numa"};
  std::set<std::string> options;
  for (const auto& word : split(*command_line, ' ')) {
    const auto name = word.substr(0, word.find('='));
    for (const char* part : parts) {
      if (name.find(part) != std::string::npos) options.insert(word);
    }
  }
  return or_none(join({options.begin(), options.end()}, " "));
}

void add_pcie(const Sysfs& sysfs, const Sysfs& proc, const ChosenNic& nic, Facts& facts) {
  const std::string& address = nic.slot().pci_address;
  const auto add_link = [&](const char* name, const std::optional<PcieLink>& link) {
    facts.compared(name, link ? Text(link->text()) : std::nullopt);
  };
  add_link("pcie_link", read_pcie_link(sysfs, address));
  add_link("pcie_link_max", read_pcie_link(sysfs, address, "max"));
  add_link("pcie_link_above", slowest_link_above(sysfs, proc, address));
  facts.individual("acs", redirecting_bridges(sysfs, address));
  if (address.empty()) return;
  if (const PcieTree tree(sysfs); tree.is_below_nvidia_cpu(tree.find(address)))
    facts.individual("root_complex", "NVIDIA");
  if (!nic.port || nic.port->data_direct_path.empty()) return;
  const auto shares = shares_iommu_group_with_gpu(sysfs, nic.port->data_direct_path);
  const auto group = !shares   ? DataDirectGroup::unknown
                     : *shares ? DataDirectGroup::with_gpu
                               : DataDirectGroup::apart;
  facts.compared("data_direct", std::string(name_of(group)));
}

Text interrupt_cores(const Sysfs& sysfs, const Sysfs& proc, const std::string& device) {
  std::vector<int> cores;
  for (const auto& number : sysfs.entries(device + "/msi_irqs")) {
    auto own = proc.numbers("irq/" + number + "/effective_affinity_list");
    if (own.empty()) own = proc.numbers("irq/" + number + "/smp_affinity_list");
    cores.insert(cores.end(), own.begin(), own.end());
  }
  return fold_numbers(cores);
}

/// NVIDIA's own driver has a switch for each priority, at each end of DCQCN.
Text dcqcn_priorities(const Sysfs& sysfs, const std::string& folder) {
  std::vector<int> enabled;
  for (int priority = 0; priority < 8; ++priority) {
    const auto flag = sysfs.number(fmt::format("{}/enable/{}", folder, priority));
    if (!flag) return std::nullopt;
    if (*flag != 0) enabled.push_back(priority);
  }
  return enabled.empty() ? "off" : fold_numbers(enabled);
}

void add_qos(const Sysfs& sysfs, const std::string& port, Facts& facts) {
  const auto folder = "class/net/" + port;
  StringMap dcb = read_dcb(port);
  facts.compared("trust", either(sysfs.text(folder + "/qos/trust"), dcb["trust"]));
  facts.compared("pfc", dcb["pfc"]);
  facts.compared("dscp_priorities", dcb["dscp_priorities"]);
  facts.compared("dcqcn_sender", dcqcn_priorities(sysfs, folder + "/ecn/roce_rp"));
  facts.compared("dcqcn_receiver", dcqcn_priorities(sysfs, folder + "/ecn/roce_np"));
}

}  // namespace

std::vector<EnvironmentRecord> host_environment(const Sysfs& sysfs, const Sysfs& proc) {
  Facts facts;
  const auto cpus = proc.contents("cpuinfo");
  const auto locked = locked_memory_limit();
  facts.compared("os", entry(Sysfs("/etc").contents("os-release"), "PRETTY_NAME"));
  facts.compared("kernel", proc.text("sys/kernel/osrelease"));
  facts.individual("kernel_command_line", proc.text("cmdline"));
  facts.compared("kernel_tuning", tuning_options(proc.text("cmdline")));
  facts.compared("product", sysfs.text("class/dmi/id/product_name"));
  facts.individual("serial", sysfs.text("class/dmi/id/product_serial"));
  facts.compared("bios", sysfs.text("class/dmi/id/bios_version"));
  facts.compared("cpu", either(entry(cpus, "model name"), entry(cpus, "CPU part")));
  facts.compared("online_cores", sysfs.text("devices/system/cpu/online"));
  facts.compared("isolated_cores", or_none(sysfs.text("devices/system/cpu/isolated")));
  facts.compared("smt", sysfs.text("devices/system/cpu/smt/control"));
  facts.compared("governor", governors(sysfs));
  facts.compared("clock_source",
                 sysfs.text("devices/system/clocksource/clocksource0/current_clocksource"));
  facts.compared("memory", memory_size(proc));
  facts.compared("numa_nodes", sysfs.text("devices/system/node/online"));
  facts.compared("numa_balancing", proc.text("sys/kernel/numa_balancing"));
  facts.compared("huge_pages", proc.text("sys/vm/nr_hugepages"));
  facts.compared("transparent_huge_pages",
                 selected(sysfs.text("kernel/mm/transparent_hugepage/enabled")));
  facts.compared("locked_memory_limit", locked ? format_bytes(*locked) : "unlimited");
  facts.compared("tcp_congestion_control", proc.text("sys/net/ipv4/tcp_congestion_control"));
  facts.compared("tcp_ecn", proc.text("sys/net/ipv4/tcp_ecn"));
  facts.compared("rmem_max", proc.text("sys/net/core/rmem_max"));
  facts.compared("wmem_max", proc.text("sys/net/core/wmem_max"));
  return facts.rows;
}

std::vector<EnvironmentRecord> nic_environment(const Sysfs& sysfs, const Sysfs& proc,
                                               const ChosenNic& nic) {
  Facts facts{nic.name};
  const auto port = nic.interface ? physical_interfaces(sysfs, nic.interface->name)[0] : "";
  const auto folder = nic.port ? "class/infiniband/" + nic.port->device : "class/net/" + port;
  const auto device = folder + "/device";
  StringMap ethtool = ethtool_settings(port);
  const auto driver_path = sysfs.real_path(device + "/driver");

  facts.compared("driver",
                 either(driver_path.substr(driver_path.rfind('/') + 1), ethtool["driver"]));
  facts.compared("driver_version",
                 either(sysfs.text(device + "/driver/module/version"), ethtool["driver_version"]));
  facts.compared("firmware", either(sysfs.text(folder + "/fw_ver"), ethtool["firmware"]));
  facts.compared("board", sysfs.text(folder + "/board_id"));
  facts.individual("guid", sysfs.text(folder + "/node_guid"));
  facts.individual("mac", sysfs.text("class/net/" + port + "/address"));
  if (nic.interface && !nic.interface->subnet.empty())
    facts.individual("subnet", nic.interface->subnet);
  add_pcie(sysfs, proc, nic, facts);
  facts.compared("numa_node", sysfs.text(device + "/numa_node"));
  facts.compared("iommu", sysfs.text(device + "/iommu_group/type"));
  facts.individual("interrupt_cores", interrupt_cores(sysfs, proc, device));
  for (const char* name : {"pause", "rings", "fec"}) facts.compared(name, ethtool[name]);
  add_qos(sysfs, port, facts);
  Text traffic_class;
  if (nic.port && sysfs.exists(folder + "/tc"))
    traffic_class = nic.port->traffic_class ? std::to_string(*nic.port->traffic_class) : "none";
  facts.compared("traffic_class", traffic_class);
  return facts.rows;
}

}  // namespace fabricmark
