#include "host/netlink.hpp"

#include <fmt/core.h>
#include <linux/dcbnl.h>
#include <net/if.h>
#include <netlink/msg.h>
#include <netlink/route/route.h>

#include <algorithm>

#include "base/owned.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

using NetlinkMessage = Owned<nl_msg, nlmsg_free>;

/// Calls `take(nlmsghdr*)` for each message of the answer, and not at all if the kernel refuses.
template <class Take>
void ask_kernel(const NetlinkMessage& request, Take take) {
  const auto on_message = [](nl_msg* message, void* taker) -> int {
    (*static_cast<Take*>(taker))(nlmsg_hdr(message));
    return NL_OK;
  };
  const Owned<nl_sock, nl_socket_free> kernel(nl_socket_alloc());
  nl_socket_modify_cb(kernel.get(), NL_CB_VALID, NL_CB_CUSTOM, on_message, &take);
  if (nl_connect(kernel.get(), NETLINK_ROUTE) == 0 &&
      nl_send_auto(kernel.get(), request.get()) >= 0)
    nl_recvmsgs_default(kernel.get());
}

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

}  // namespace

StringMap parse_dcb(std::string_view attributes) {
  const auto* ieee = nla_find(reinterpret_cast<const nlattr*>(attributes.data()),
                              static_cast<int>(attributes.size()), DCB_ATTR_IEEE);
  if (ieee == nullptr) return {};
  const auto* inside = static_cast<const nlattr*>(nla_data(ieee));
  StringMap found;
  if (const auto* pfc = nla_find(inside, nla_len(ieee), DCB_ATTR_IEEE_PFC))
    found["pfc"] = lossless_priorities(pfc);
  if (const auto* table = nla_find(inside, nla_len(ieee), DCB_ATTR_IEEE_APP_TABLE)) {
    // Drivers trust DSCP for as long as the table maps any.
    found["dscp_priorities"] = dscp_priorities(table);
    found["trust"] = found["dscp_priorities"].empty() ? "pcp" : "dscp";
  }
  return found;
}

StringMap read_dcb(const std::string& interface) {
  const NetlinkMessage request(nlmsg_alloc_simple(RTM_GETDCB, 0));
  dcbmsg command{.cmd = DCB_CMD_IEEE_GET};
  nlmsg_append(request.get(), &command, sizeof command, NLMSG_ALIGNTO);
  nla_put_string(request.get(), DCB_ATTR_IFNAME, interface.c_str());
  StringMap found;
  ask_kernel(request, [&](const nlmsghdr* answer) {
    found = parse_dcb({reinterpret_cast<const char*>(nlmsg_attrdata(answer, sizeof command)),
                       static_cast<std::size_t>(nlmsg_attrlen(answer, sizeof command))});
  });
  return found;
}

std::vector<IpAddress> gateways_of(const std::string& interface) {
  const NetlinkMessage request(nlmsg_alloc_simple(RTM_GETROUTE, NLM_F_DUMP));
  rtmsg any_family{};
  nlmsg_append(request.get(), &any_family, sizeof any_family, NLMSG_ALIGNTO);
  const int index = static_cast<int>(if_nametoindex(interface.c_str()));
  std::vector<IpAddress> gateways;
  // libnl's cache of routes would keep only one of those that differ in their next hop alone.
  ask_kernel(request, [&](nlmsghdr* message) {
    rtnl_route* route = nullptr;
    if (rtnl_route_parse(message, &route) != 0) return;
    const Owned<rtnl_route, rtnl_route_put> owner(route);
    for (int number = 0; number < rtnl_route_get_nnexthops(route); ++number) {
      auto* hop = rtnl_route_nexthop_n(route, number);
      const auto* via = rtnl_route_nh_get_via(hop);
      if (via == nullptr) via = rtnl_route_nh_get_gateway(hop);
      if (via == nullptr || rtnl_route_nh_get_ifindex(hop) != index) continue;
      const auto gateway = IpAddress::of(nl_addr_get_binary_addr(via), nl_addr_get_len(via));
      if (std::ranges::count(gateways, gateway) == 0) gateways.push_back(gateway);
    }
  });
  return gateways;
}

}  // namespace fabricmark
