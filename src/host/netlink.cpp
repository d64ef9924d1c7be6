#include "host/netlink.hpp"

#include <fmt/core.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netlink/msg.h>

#include <algorithm>

#include "base/owned.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

using NetlinkMessage = Owned<nl_msg, nlmsg_free>;

/// Begins a request whose messages have `head` before their attributes.
template <class Head>
NetlinkMessage make_request(int type, int flags, Head head) {
  NetlinkMessage request(nlmsg_alloc_simple(type, flags));
  nlmsg_append(request.get(), &head, sizeof head, NLMSG_ALIGNTO);
  return request;
}

/// Calls `take` with the attributes of each message of the answer, and not at all if the kernel
/// refuses.
template <class Head, class Take>
void ask_kernel(const NetlinkMessage& request, Take take) {
  const auto on_message = [](nl_msg* message, void* taker) -> int {
    const nlmsghdr* header = nlmsg_hdr(message);
    const std::string_view attributes(
        reinterpret_cast<const char*>(nlmsg_attrdata(header, sizeof(Head))),
        nlmsg_attrlen(header, sizeof(Head)));
    (*static_cast<Take*>(taker))(attributes);
    return NL_OK;
  };
  const Owned<nl_sock, nl_socket_free> kernel(nl_socket_alloc());
  nl_socket_modify_cb(kernel.get(), NL_CB_VALID, NL_CB_CUSTOM, on_message, &take);
  if (nl_connect(kernel.get(), NETLINK_ROUTE) == 0 &&
      nl_send_auto(kernel.get(), request.get()) >= 0)
    nl_recvmsgs_default(kernel.get());
}

const nlattr* find_attribute(std::string_view attributes, int type) {
  return nla_find(reinterpret_cast<const nlattr*>(attributes.data()),
                  static_cast<int>(attributes.size()), type);
}

/// An attribute that is missing has an empty payload.
std::string_view payload_of(const nlattr* attribute) {
  if (attribute == nullptr) return {};
  return {static_cast<const char*>(nla_data(attribute)),
          static_cast<std::size_t>(nla_len(attribute))};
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
  ask_kernel<dcbmsg>(request, [&](std::string_view answer) { found = parse_dcb(answer); });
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
  ask_kernel<rtmsg>(make_request(RTM_GETROUTE, NLM_F_DUMP, rtmsg{}),
                    [&](std::string_view route) { add_gateways(route, index, gateways); });
  return gateways;
}

}  // namespace fabricmark
