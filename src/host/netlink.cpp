#include "host/netlink.hpp"

#include <fmt/core.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "host/netlink_request.hpp"

namespace fabricmark {
namespace {

std::string lossless_priorities(const nlattr* attribute) {
  ieee_pfc pfc{};
  nla_memcpy(&pfc, attribute, sizeof pfc);
  std::vector<int> priorities;
  for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    if ((pfc.pfc_en >> priority & 1) != 0) priorities.push_back(priority);
  }
  return priorities.empty() ? "off" : fold_numbers(priorities);
}

std::string dscp_priorities(const nlattr* table) {
  std::map<int, std::vector<int>> by_priority;
  nlattr* entry = nullptr;
  int left = 0;
  nla_for_each_nested(entry, table, left) {
    dcb_app app{};
    nla_memcpy(&app, entry, sizeof app);
    if (nla_type(entry) == DCB_ATTR_IEEE_APP && app.selector == IEEE_8021QAZ_APP_SEL_DSCP)
      by_priority[app.priority].push_back(app.protocol);
  }
  Strings parts;
  for (const auto& [priority, codes] : by_priority)
    parts.push_back(fmt::format("{}:{}", fold_numbers(codes), priority));
  return join(parts, " ");
}

/// Finds the gateway in the attributes of a route, or of one of its next hops.
std::optional<IpAddress> gateway_in(std::string_view attributes) {
  auto address = payload_of(find_attribute(attributes, RTA_GATEWAY));
  // An IPv4 route may have an IPv6 gateway, whose address then follows its family.
  if (const auto* via = find_attribute(attributes, RTA_VIA))
    address = payload_of(via).substr(sizeof(rtvia));
  if (address.size() != 4 && address.size() != 16) return std::nullopt;
  return IpAddress::of(address.data(), address.size());
}

}  // namespace

StringMap parse_dcb(std::string_view attributes) {
  const auto ieee = payload_of(find_attribute(attributes, DCB_ATTR_IEEE));
  StringMap found;
  if (const auto* pfc = find_attribute(ieee, DCB_ATTR_IEEE_PFC))
    found["pfc"] = lossless_priorities(pfc);
  if (const auto* table = find_attribute(ieee, DCB_ATTR_IEEE_APP_TABLE)) {
    // Drivers trust DSCP for as long as the table maps any.
    found["dscp_priorities"] = dscp_priorities(table);
    found["trust"] = found["dscp_priorities"].empty() ? "pcp" : "dscp";
  }
  return found;
}

StringMap read_dcb(const std::string& interface) {
  const auto request = make_request(RTM_GETDCB, 0, dcbmsg{.cmd = DCB_CMD_IEEE_GET});
  nla_put_string(request.get(), DCB_ATTR_IFNAME, interface.c_str());
  StringMap found;
  ask_kernel<dcbmsg>(NETLINK_ROUTE, request,
                     [&](std::string_view answer) { found = parse_dcb(answer); });
  return found;
}

/// libnl's own parser refuses a route with any encapsulation but MPLS, such as SRv6 or VXLAN.
void add_gateways(std::string_view route, int interface, std::vector<IpAddress>& gateways) {
  const auto add = [&](std::string_view next_hop) {
    const auto gateway = gateway_in(next_hop);
    if (gateway && std::ranges::count(gateways, *gateway) == 0) gateways.push_back(*gateway);
  };
  const auto* leaves_by = find_attribute(route, RTA_OIF);
  if (leaves_by != nullptr && nla_get_s32(leaves_by) == interface) add(route);
  for (auto hops = payload_of(find_attribute(route, RTA_MULTIPATH)); !hops.empty();) {
    const auto* hop = reinterpret_cast<const rtnexthop*>(hops.data());
    if (hop->rtnh_ifindex == interface) add(hops.substr(sizeof *hop, hop->rtnh_len - sizeof *hop));
    hops.remove_prefix(hop->rtnh_len);
  }
}

std::vector<IpAddress> gateways_of(const std::string& interface) {
  const int index = static_cast<int>(if_nametoindex(interface.c_str()));
  std::vector<IpAddress> gateways;
  ask_kernel<rtmsg>(NETLINK_ROUTE, make_request(RTM_GETROUTE, NLM_F_DUMP, rtmsg{}),
                    [&](std::string_view route) { add_gateways(route, index, gateways); });
  return gateways;
}

IpAddress next_hop(const std::string& interface, const IpAddress& source, const IpAddress& target) {
  const auto request = make_request(
      RTM_GETROUTE, 0, rtmsg{.rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32});
  nla_put(request.get(), RTA_DST, 4, &target.bytes[12]);
  nla_put(request.get(), RTA_SRC, 4, &source.bytes[12]);
  nla_put_u32(request.get(), RTA_OIF, if_nametoindex(interface.c_str()));
  std::optional<IpAddress> gateway;
  ask_kernel<rtmsg>(NETLINK_ROUTE, request,
                    [&](std::string_view route) { gateway = gateway_in(route); });
  return gateway.value_or(target);
}

/// Those that the kernel attaches by default have the handle 0.
bool has_chosen_qdisc(const std::string& interface) {
  const int index = static_cast<int>(if_nametoindex(interface.c_str()));
  bool found = false;
  ask_kernel<tcmsg>(NETLINK_ROUTE, make_request(RTM_GETQDISC, NLM_F_DUMP, tcmsg{}),
                    [&](const tcmsg& qdisc, std::string_view /*attributes*/) {
                      found = found || (qdisc.tcm_ifindex == index && qdisc.tcm_handle != 0);
                    });
  return found;
}

std::map<std::string, MacAddress> neighbours_on(const std::string& interface) {
  const auto request = make_request(RTM_GETNEIGH, NLM_F_DUMP, ndmsg{});
  nla_put_u32(request.get(), NDA_IFINDEX, if_nametoindex(interface.c_str()));
  std::map<std::string, MacAddress> found;
  ask_kernel<ndmsg>(NETLINK_ROUTE, request, [&](std::string_view entry) {
    const auto address = payload_of(find_attribute(entry, NDA_DST));
    const auto mac = payload_of(find_attribute(entry, NDA_LLADDR));
    if ((address.size() == 4 || address.size() == 16) && mac.size() == sizeof(MacAddress))
      std::ranges::copy(mac, found[IpAddress::of(address.data(), address.size()).text()].begin());
  });
  return found;
}

}  // namespace fabricmark
