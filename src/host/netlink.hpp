#pragma once

// What the kernel tells about an interface over rtnetlink.

#include <map>

#include "base/ip_address.hpp"
#include "base/text.hpp"

namespace fabricmark {

/// Reads the facts pfc, trust and dscp_priorities. A driver without data center bridging has none.
StringMap read_dcb(const std::string& interface);

/// Takes those facts from the attributes of an answer to DCB_CMD_IEEE_GET.
StringMap parse_dcb(std::string_view attributes);

/// The next hops of the routes that leave by this interface, in any routing table.
std::vector<IpAddress> gateways_of(const std::string& interface);

/// Returns the router by which the kernel would send from `source` on this interface, or else
/// `target` itself. Both are of IPv4.
IpAddress next_hop(const std::string& interface, const IpAddress& source, const IpAddress& target);

/// Says whether somebody has given the interface a queueing discipline, such as a shaper.
bool has_chosen_qdisc(const std::string& interface);

using MacAddress = std::array<std::uint8_t, 6>;

/// Returns the neighbours on this interface that the kernel has resolved, by their IP addresses.
std::map<std::string, MacAddress> neighbours_on(const std::string& interface);

/// Adds those of one route, from its attributes. `interface` is the interface's index.
void add_gateways(std::string_view route, int interface, std::vector<IpAddress>& gateways);

}  // namespace fabricmark
