#pragma once

// Maps of fabrics that a test cables, and then damages.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "fabric/link_rate.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

struct FatTreeShape {
  int leaves = 4;
  int spines = 2;
  int hosts_per_leaf = 4;
  int rails = 1;
  int parallel_links = 1;
  int pods = 1;
  int cores = 0;
};

/// Each cable takes the next port of its switches, and runs at 4x HDR.
struct CabledFabric {
  FabricMap map;
  std::map<std::string, int> used_ports;

  CabledFabric() = default;

  /// Each pod has `leaves` for each rail, and its spines go to all cores.
  explicit CabledFabric(const FatTreeShape& shape) {
    const auto name = [](const char* kind, int number) {
      return kind + std::to_string(number + 1);
    };
    for (int pod = 0; pod < shape.pods; ++pod) {
      for (int each = 0; each < shape.leaves * shape.rails; ++each) {
        const std::string leaf = name("leaf", pod * shape.leaves * shape.rails + each);
        for (int host = 0; host < shape.hosts_per_leaf; ++host)
          add_nic(name("node",
                       (pod * shape.leaves + each % shape.leaves) * shape.hosts_per_leaf + host),
                  fmt::format("mlx5_{}", each / shape.leaves), leaf);
        for (int link = 0; link < shape.spines * shape.parallel_links; ++link)
          add_trunk(leaf, name("spine", pod * shape.spines + link / shape.parallel_links));
      }
      for (int link = 0; link < shape.spines * shape.cores; ++link)
        add_trunk(name("spine", pod * shape.spines + link / shape.cores),
                  name("core", link % shape.cores));
    }
  }

  std::string next_port(const std::string& on) {
    if (used_ports[on] == 0) map.switches.push_back({.name = on, .subnet = 0});
    return std::to_string(++used_ports[on]);
  }

  NicPortRecord& add_nic(const std::string& host, const std::string& device,
                         const std::string& on) {
    NicPortRecord& added = map.nics.emplace_back(NicPortRecord{host, device, on, next_port(on)});
    infiniband_rate(4, "HDR").copy_to(added);
    return added;
  }

  void add_trunk(const std::string& from, const std::string& to) {
    plug(from, next_port(from), to, next_port(to));
  }

  void plug(const std::string& from, const std::string& port, const std::string& to,
            const std::string& to_port) {
    for (CableRecord cable : {CableRecord{from, port, "", to, to_port, ""},
                              CableRecord{to, to_port, "", from, port, ""}}) {
      infiniband_rate(4, "HDR").copy_to(cable);
      map.cables.push_back(cable);
    }
  }

  /// An empty `port` stands for all of the switch's.
  static bool ends_at(const CableRecord& cable, const std::string& on, const std::string& port) {
    return (cable.from == on && (port.empty() || cable.port == port)) ||
           (cable.to == on && (port.empty() || cable.to_port == port));
  }

  void unplug(const std::string& on, const std::string& port) {
    std::erase_if(map.cables, [&](const CableRecord& each) { return ends_at(each, on, port); });
    std::erase_if(map.nics, [&](const NicPortRecord& each) {
      return each.switch_name == on && (port.empty() || each.switch_port == port);
    });
  }

  void train(const std::string& on, const std::string& port, const LinkRate& rate) {
    for (CableRecord& each : map.cables) {
      if (ends_at(each, on, port)) rate.copy_to(each);
    }
    for (NicPortRecord& each : map.nics) {
      if (each.switch_name == on && (port.empty() || each.switch_port == port)) rate.copy_to(each);
    }
  }

  NicPortRecord& nic(const std::string& host, const std::string& device = "mlx5_0") {
    return *std::ranges::find_if(map.nics, [&](const NicPortRecord& each) {
      return each.host == host && each.device == device;
    });
  }

  static void swap_cables(NicPortRecord& one, NicPortRecord& other) {
    std::swap(one.switch_name, other.switch_name);
    std::swap(one.switch_port, other.switch_port);
  }

  void move_cable(NicPortRecord& its, const std::string& to) {
    its.switch_name = to;
    its.switch_port = next_port(to);
  }

  /// Gives ranks to the NICs of the hosts up to that number, and returns their endpoints.
  std::vector<Endpoint> run_on(int hosts) {
    std::vector<Endpoint> endpoints;
    for (NicPortRecord& each : map.nics) {
      if (whole_number(each.host.substr(4)) > hosts) continue;
      each.rank = static_cast<Rank>(endpoints.size());
      Endpoint& added = endpoints.emplace_back();
      added.rank = *each.rank;
      added.host = each.host;
      added.device = each.device;
      added.rail = each.device.back() - '0';
    }
    return endpoints;
  }
};

}  // namespace fabricmark
