#pragma once

#include <memory>

#include "discovery/mad/umad_channel.hpp"

namespace fabricmark {

using FoundNodes = std::shared_ptr<ibnd_fabric_t>;

/// Has libibnetdisc follow every link from a port. It leaves out what does not answer. Throws
/// SubnetRefused if it breaks off or is not done by the deadline.
FoundNodes search_nodes(const UmadPort& port, const KeepAlive& keep_alive, Nanos deadline);

/// Asks the nodes for what the search does not read, and makes the map.
SubnetDiscovery map_found_nodes(const ibnd_fabric_t& found, MadAsker& subnet);

}  // namespace fabricmark
