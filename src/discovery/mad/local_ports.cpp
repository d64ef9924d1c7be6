#include <endian.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "discovery/mad/libraries.hpp"
#include "discovery/mad/muted_stderr.hpp"
#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {
namespace {

Strings umad_device_names(const MadLibraries& libraries) {
  constexpr int most = 1024;
  char names[most][UMAD_CA_NAME_LEN]{};
  Strings found(names, names + std::max(0, libraries.umad_get_cas_names(names, most)));
  std::ranges::sort(found, natural_less);
  return found;
}

bool is_infiniband_and_up(const umad_port_t& port) {
  constexpr unsigned down = 1;
  const std::string_view layer = port.link_layer;
  return (layer == "InfiniBand" || layer == "IB") && port.state > down;
}

}  // namespace

std::vector<LocalSubnetPort> list_subnet_ports() {
  std::vector<LocalSubnetPort> ports;
  try {
    const MadLibraries& libraries = mad_libraries();
    const MutedStderr muted;
    // A ConnectX-8's device for subnet management repeats the GUID of its port.
    std::set<std::uint64_t> listed;
    for (const auto& name : umad_device_names(libraries)) {
      umad_ca_t device{};
      if (libraries.umad_get_ca(name.c_str(), &device) < 0) continue;
      for (const umad_port_t* port : device.ports) {
        if (port != nullptr && is_infiniband_and_up(*port) && listed.insert(port->port_guid).second)
          ports.push_back({name, port->portnum, guid_text(be64toh(port->port_guid))});
      }
      libraries.umad_release_ca(&device);
    }
  } catch (const MadLibraryMissing&) {
    return {};
  }
  return ports;
}

}  // namespace fabricmark
