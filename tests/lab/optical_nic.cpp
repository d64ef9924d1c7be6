// Preloaded, it answers ethtool's netlink requests for FEC counts and module memory, as Linux 6.18
// does for a NIC with a QSFP28 module. The host in OPTICAL_NIC_ERRING loses 5,000 FEC blocks
// between two requests, and the one in OPTICAL_NIC_DIM receives -11 dBm on its second lane.

#include <dlfcn.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <netlink/msg.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace {

nl_msg* answer = nullptr;

bool is_this_host(const char* variable) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const char* wanted = std::getenv(variable);
  return wanted != nullptr && std::strcmp(wanted, host.data()) == 0;
}

void put_fec_counts() {
  static std::uint64_t requests = 10;
  ++requests;
  nla_put_u32(answer, ETHTOOL_A_FEC_ACTIVE, ETHTOOL_LINK_MODE_FEC_RS_BIT);
  nlattr* counts = nla_nest_start(answer, ETHTOOL_A_FEC_STATS);
  nla_put_u64(answer, ETHTOOL_A_FEC_STAT_CORRECTED, 70 * requests);
  nla_put_u64(answer, ETHTOOL_A_FEC_STAT_UNCORR,
              is_this_host("OPTICAL_NIC_ERRING") ? 5000 * requests : 5000);
  for (std::uint32_t wrong = 0; wrong < 16; ++wrong) {
    nlattr* bin = nla_nest_start(answer, ETHTOOL_A_FEC_STAT_CORR_BITS + 1);
    nla_put_u32(answer, 2, wrong);
    nla_put_u32(answer, 3, wrong);
    nla_put_u64(answer, 4, wrong == 1 ? 70 * requests : 1);
    nla_nest_end(answer, bin);
  }
  nla_nest_end(answer, counts);
}

void put_module_memory(nlmsghdr* request) {
  const auto asked = [&](int type) { return nlmsg_find_attr(request, GENL_HDRLEN, type); };
  std::array<std::uint8_t, 256> page{0x11};
  const auto put_words = [&](int offset, std::initializer_list<int> words) {
    for (const int word : words) {
      page.at(offset++) = word >> 8;
      page.at(offset++) = word & 0xff;
    }
  };
  put_words(22, {45 * 256});
  put_words(34, {10000, is_this_host("OPTICAL_NIC_DIM") ? 794 : 10000, 10000, 10000});
  if (nla_get_u8(asked(ETHTOOL_A_MODULE_EEPROM_PAGE)) == 3)
    put_words(176, {40000, 500, 20000, 1000});
  nla_put(answer, ETHTOOL_A_MODULE_EEPROM_DATA,
          static_cast<int>(nla_get_u32(asked(ETHTOOL_A_MODULE_EEPROM_LENGTH))),
          &page.at(nla_get_u32(asked(ETHTOOL_A_MODULE_EEPROM_OFFSET))));
}

int receive_answer(nl_sock* /*socket*/, sockaddr_nl* /*sender*/, unsigned char** bytes,
                   ucred** /*credentials*/) {
  const std::uint32_t size = nlmsg_hdr(answer)->nlmsg_len;
  *bytes = static_cast<unsigned char*>(std::memcpy(std::malloc(size), nlmsg_hdr(answer), size));
  nlmsg_free(answer);
  return static_cast<int>(size);
}

}  // namespace

extern "C" int nl_send_auto(nl_sock* socket, nl_msg* message) {
  int protocol = 0;
  socklen_t size = sizeof protocol;
  getsockopt(nl_socket_get_fd(socket), SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  nlmsghdr* request = nlmsg_hdr(message);
  if (protocol != NETLINK_GENERIC || request->nlmsg_type == GENL_ID_CTRL)
    return reinterpret_cast<decltype(&nl_send_auto)>(dlsym(RTLD_NEXT, __func__))(socket, message);
  auto* head = static_cast<genlmsghdr*>(nlmsg_data(request));
  answer = nlmsg_alloc_simple(request->nlmsg_type, 0);
  nlmsg_append(answer, head, sizeof *head, NLMSG_ALIGNTO);
  if (head->cmd == ETHTOOL_MSG_FEC_GET) put_fec_counts();
  if (head->cmd == ETHTOOL_MSG_MODULE_EEPROM_GET) put_module_memory(request);
  nl_socket_disable_seq_check(socket);
  nl_cb* callbacks = nl_socket_get_cb(socket);
  nl_cb_overwrite_recv(callbacks, receive_answer);
  nl_cb_put(callbacks);
  return 0;
}
