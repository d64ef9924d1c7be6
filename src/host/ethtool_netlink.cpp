#include "host/ethtool_netlink.hpp"

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include <algorithm>
#include <cstring>

#include "host/netlink_request.hpp"

namespace fabricmark {
namespace {

// Linux 6.18 added these, so the headers of most build hosts lack them.
constexpr int fec_histogram_attribute = 5;
constexpr int bin_low_attribute = 2;
constexpr int bin_high_attribute = 3;
constexpr int bin_value_attribute = 4;

/// Reads a number of 32 or 64 bits. Of a list, it reads the first, which is the sum of all lanes.
std::optional<std::int64_t> netlink_number(std::string_view attributes, int type) {
  const auto payload = payload_of(find_attribute(attributes, type));
  std::int64_t number = 0;
  if (payload.size() < sizeof(std::uint32_t)) return std::nullopt;
  std::memcpy(&number, payload.data(), std::min(payload.size(), sizeof number));
  return number >= 0 ? std::optional(number) : std::nullopt;
}

int ethtool_family() {
  const auto request = make_request(GENL_ID_CTRL, 0, genlmsghdr{CTRL_CMD_GETFAMILY, 1, 0});
  nla_put_string(request.get(), CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
  int family = 0;
  ask_kernel<genlmsghdr>(NETLINK_GENERIC, request, [&](std::string_view answer) {
    if (const auto* id = find_attribute(answer, CTRL_ATTR_FAMILY_ID)) family = nla_get_u16(id);
  });
  return family;
}

NetlinkMessage ethtool_request(std::uint8_t command, int header, const std::string& interface,
                               std::uint32_t flags) {
  static const int family = ethtool_family();
  if (family == 0) return {};
  auto request = make_request(family, 0, genlmsghdr{command, ETHTOOL_GENL_VERSION, 0});
  nlattr* nest = nla_nest_start(request.get(), NLA_F_NESTED | header);
  nla_put_string(request.get(), ETHTOOL_A_HEADER_DEV_NAME, interface.c_str());
  nla_put_u32(request.get(), ETHTOOL_A_HEADER_FLAGS, flags);
  nla_nest_end(request.get(), nest);
  return request;
}

std::string ethtool_refusal(int error) {
  if (error == -NLE_OPNOTSUPP) return "the driver or kernel does not offer it";
  return error == -NLE_PERM ? "it takes CAP_NET_ADMIN" : nl_geterror(error);
}

}  // namespace

FecStatistics parse_fec_statistics(std::string_view attributes) {
  const auto mode = netlink_number(attributes, ETHTOOL_A_FEC_ACTIVE);
  const nlattr* nest = find_attribute(attributes, ETHTOOL_A_FEC_STATS);
  if (nest == nullptr || !mode || *mode == ETHTOOL_LINK_MODE_FEC_NONE_BIT) return {};
  const auto counts = payload_of(nest);
  FecStatistics found{netlink_number(counts, ETHTOOL_A_FEC_STAT_CORRECTED),
                      netlink_number(counts, ETHTOOL_A_FEC_STAT_UNCORR),
                      netlink_number(counts, ETHTOOL_A_FEC_STAT_CORR_BITS)};
  nlattr* entry = nullptr;
  int left = 0;
  nla_for_each_nested(entry, nest, left) {
    if (nla_type(entry) != fec_histogram_attribute) continue;
    const auto low = netlink_number(payload_of(entry), bin_low_attribute);
    const auto high = netlink_number(payload_of(entry), bin_high_attribute);
    const auto blocks = netlink_number(payload_of(entry), bin_value_attribute);
    if (low && high && blocks)
      found.histogram.push_back(
          {static_cast<std::int32_t>(*low), static_cast<std::int32_t>(*high), *blocks});
  }
  return found;
}

FecStatistics read_fec_statistics(const std::string& interface) {
  const auto request = ethtool_request(ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_HEADER, interface,
                                       ETHTOOL_FLAG_STATS | ETHTOOL_FLAG_COMPACT_BITSETS);
  if (!request) return {.refusal = ethtool_refusal(-NLE_OPNOTSUPP)};
  FecStatistics found;
  const int error = ask_kernel<genlmsghdr>(NETLINK_GENERIC, request, [&](std::string_view answer) {
    found = parse_fec_statistics(answer);
  });
  if (error < 0) found.refusal = ethtool_refusal(error);
  return found;
}

ModuleBytes read_module_bytes(const std::string& interface, const ModuleRange& range) {
  const auto request =
      ethtool_request(ETHTOOL_MSG_MODULE_EEPROM_GET, ETHTOOL_A_MODULE_EEPROM_HEADER, interface, 0);
  if (!request) return {.refusal = ethtool_refusal(-NLE_OPNOTSUPP)};
  nla_put_u32(request.get(), ETHTOOL_A_MODULE_EEPROM_OFFSET, range.offset);
  nla_put_u32(request.get(), ETHTOOL_A_MODULE_EEPROM_LENGTH, range.length);
  nla_put_u8(request.get(), ETHTOOL_A_MODULE_EEPROM_PAGE, range.page);
  nla_put_u8(request.get(), ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, range.address);
  ModuleBytes found;
  const int error = ask_kernel<genlmsghdr>(NETLINK_GENERIC, request, [&](std::string_view answer) {
    found.bytes = payload_of(find_attribute(answer, ETHTOOL_A_MODULE_EEPROM_DATA));
  });
  if (error < 0) found.refusal = ethtool_refusal(error);
  return found;
}

}  // namespace fabricmark
