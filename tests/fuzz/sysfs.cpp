// The first byte chooses a file of a host's /sys and /proc, and the rest is its contents.

#include <cmath>

#include "../unit/fixture_host.hpp"
#include "fuzzing.hpp"
#include "host/cores.hpp"
#include "host/counters.hpp"
#include "host/cpu_time.hpp"
#include "host/environment.hpp"

namespace fabricmark {
namespace {

const std::string nic = "class/infiniband/mlx5_0/";
const std::string net = "class/net/fuzz0/";
const std::string nodes = "devices/system/node/";

const std::vector<std::pair<std::string, std::string>> files{
    {nic + "ports/1/rate", "400 Gb/sec (4X NDR)"},
    {nic + "ports/1/counters/port_xmit_data", "1"},
    {nic + "ports/1/hw_counters/out_of_buffer", "4000000000"},
    {nic + "ports/1/hw_counters/lifespan", "10"},
    {nic + "tc/1/traffic_class", "Global tclass=106"},
    {nic + "sys_image_guid", "a088:c203:0000:0001"},
    {nic + "device/numa_node", "0"},
    {nic + "device/current_link_speed", "32.0 GT/s PCIe"},
    {nic + "device/current_link_width", "16"},
    {nic + "device/class", "0x020700"},
    {nic + "device/../config", ""},
    {net + "mtu", "9000"},
    {net + "speed", "400000"},
    {net + "statistics/tx_bytes", "1"},
    {nodes + "online", "0-1"},
    {nodes + "node0/cpulist", "0-1"},
    {nodes + "node1/cpulist", "2-3"},
    {nodes + "node0/distance", "10 21"},
    {"devices/system/cpu/cpu1/topology/thread_siblings_list", "0-1"},
    {"kernel/mm/transparent_hugepage/enabled", "always [never]"},
    {"meminfo", "MemTotal: 1048576 kB"},
    {"cpuinfo", "model name : x"},
    {"cmdline", "iommu=pt"},
    {"stat", "cpu 1 1 1 1 1 1 1 1\ncpu0"}};

struct Host : FixtureHost {
  Host() {
    add({.name = "mlx5_0",
         .pci_path = "0000:00:01.0/0000:01:00.0/0000:02:00.0",
         .layer = LinkLayer::roce,
         .interface = "fuzz0"});
    for (const auto& [path, contents] : files) sys.write(path, contents);
  }
};

bool is_rate(std::optional<double> gbps) { return !gbps || (*gbps > 0 && *gbps < 1e6); }

void read_nic(const Sysfs& sysfs, HostNics nics) {
  RdmaPort& port = nics.ports[0];
  Interface& interface = nics.interfaces[0];
  complete_from_sysfs(sysfs, port);
  complete_from_sysfs(sysfs, interface);
  require(is_rate(port.gbps) && is_rate(interface.gbps), "a link's rate is plausible");
  require(interface.mtu.value_or(0) >= 0 && port.slot.numa_node.value_or(0) >= 0,
          "none is below 0");
  find_candidates(sysfs, nics, "");
  const ChosenNic chosen{"mlx5_0", port, interface};
  nic_environment(sysfs, sysfs, chosen);
  const Nanos wait = counter_cache_time(sysfs, chosen);
  require(wait >= 0 && wait < 60 * second, "the wait for counters ends");
}

}  // namespace

void try_input(const std::string& text) {
  static const Host host;
  const Sysfs sysfs = host.sysfs();
  static const ChosenNic chosen{"mlx5_0", host.nics.ports[0], host.nics.interfaces[0]};
  static const auto usual_counters = read_counters(sysfs, chosen, {true, true});
  static const auto usual_time = read_cpu_time(sysfs);
  if (text.empty()) return;
  const auto& [path, usual] = files[static_cast<unsigned char>(text[0]) % files.size()];
  host.sys.write(path, text.substr(1));

  read_nic(sysfs, host.nics);
  host_environment(sysfs, sysfs);
  load_between(usual_time, read_cpu_time(sysfs));
  CounterHistory history(usual_counters);
  for (const auto& values : {read_counters(sysfs, chosen, {true, true}), usual_counters}) {
    history.advance(values);
    for (const CounterRecord& row : history.changes())
      require(row.change.value_or(0) >= 0, "a counter does not fall");
  }
  for (const NumaRule rule : {NumaRule::automatic, NumaRule::far}) {
    if_accepted([&] { return core_preference(sysfs, 0, {{0, 1, 2, 3}, {0, 1, 2, 3}}, {{rule}}); });
  }
  host.sys.write(path, usual);
}

}  // namespace fabricmark
