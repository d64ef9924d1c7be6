#include "host/dcb.hpp"

#include <fmt/core.h>
#include <linux/dcbnl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/owned.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

/// Zero where `bytes` end early.
template <class T>
T read_as(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

std::vector<std::string_view> attributes_of_type(int type, std::string_view rest) {
  std::vector<std::string_view> found;
  while (rest.size() >= sizeof(nlattr)) {
    const auto head = read_as<nlattr>(rest);
    if (head.nla_len < sizeof head || head.nla_len > rest.size()) break;
    if ((head.nla_type & NLA_TYPE_MASK) == type)
      found.push_back(rest.substr(sizeof head, head.nla_len - sizeof head));
    rest.remove_prefix(std::min<std::size_t>(NLA_ALIGN(head.nla_len), rest.size()));
  }
  return found;
}

std::string lossless_priorities(const ieee_pfc& pfc) {
  std::vector<int> priorities;
  for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    if ((pfc.pfc_en >> priority & 1) != 0) priorities.push_back(priority);
  }
  return priorities.empty() ? "off" : fold_numbers(priorities);
}

std::string dscp_priorities(std::string_view table) {
  std::map<int, std::vector<int>> by_priority;
  for (const auto entry : attributes_of_type(DCB_ATTR_IEEE_APP, table)) {
    const auto app = read_as<dcb_app>(entry);
    if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP)
      by_priority[app.priority].push_back(app.protocol);
  }
  Strings parts;
  for (const auto& [priority, codes] : by_priority)
    parts.push_back(fmt::format("{}:{}", fold_numbers(codes), priority));
  return join(parts, " ");
}

}  // namespace

StringMap parse_dcb(std::string_view attributes) {
  StringMap found;
  for (const auto ieee : attributes_of_type(DCB_ATTR_IEEE, attributes)) {
    for (const auto pfc : attributes_of_type(DCB_ATTR_IEEE_PFC, ieee))
      found["pfc"] = lossless_priorities(read_as<ieee_pfc>(pfc));
    for (const auto table : attributes_of_type(DCB_ATTR_IEEE_APP_TABLE, ieee)) {
      // Drivers trust DSCP for as long as the table maps any.
      found["dscp_priorities"] = dscp_priorities(table);
      found["trust"] = found["dscp_priorities"].empty() ? "pcp" : "dscp";
    }
  }
  return found;
}

StringMap read_dcb(const std::string& interface) {
  struct {
    nlmsghdr header;
    dcbmsg command;
    nlattr name_head;
    std::array<char, IFNAMSIZ> name;
  } request{};
  request.header = {sizeof request, RTM_GETDCB, NLM_F_REQUEST, 0, 0};
  request.command.cmd = DCB_CMD_IEEE_GET;
  request.name_head = {sizeof(nlattr) + IFNAMSIZ, DCB_ATTR_IFNAME};
  interface.copy(request.name.data(), IFNAMSIZ - 1);

  // The kernel has answered by the time that send returns.
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (send(kernel.get(), &request, sizeof request, 0) < 0) return {};
  std::string answer(32768, '\0');
  const auto size = recv(kernel.get(), answer.data(), answer.size(), MSG_DONTWAIT);
  constexpr ssize_t heads = sizeof(nlmsghdr) + sizeof(dcbmsg);
  if (size < heads || read_as<nlmsghdr>(answer).nlmsg_type != RTM_GETDCB) return {};
  return parse_dcb(std::string_view(answer).substr(heads, size - heads));
}

}  // namespace fabricmark
