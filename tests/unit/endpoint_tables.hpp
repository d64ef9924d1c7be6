#pragma once

#include "patterns/flow_map.hpp"

namespace fabricmark {

/// Hosts h0, h1, ... with devices d0, d1, ...; rank = host × rails + rail.
inline std::vector<EndpointInfo> infos_of(int hosts, int rails) {
  std::vector<EndpointInfo> infos;
  for (int host = 0; host < hosts; ++host) {
    for (int rail = 0; rail < rails; ++rail) {
      infos.push_back({"h" + std::to_string(host), "d" + std::to_string(rail), rail});
    }
  }
  return infos;
}

inline Workload workload_of(const std::string& pattern) {
  Workload workload;
  workload.settings.pattern.name = pattern;
  return workload;
}

}  // namespace fabricmark
