#include "fabric/framing.hpp"

#include "base/arithmetic.hpp"
#include "model/gid_kind.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// The preamble and gap take 20 bytes, the header 14 and the FCS 4.
constexpr std::int64_t ethernet = 38;
constexpr std::int64_t smallest_ethernet_payload = 46;
/// The LRH takes 8 bytes, the VCRC 2 and the delimiters 2.
constexpr std::int64_t infiniband = 12;
/// The BTH takes 12 bytes and the ICRC 4.
constexpr std::int64_t rdma_header = 16;
constexpr std::int64_t datagram_header = 8;
constexpr std::int64_t global_header = 40;
constexpr std::int64_t udp_header = 8;
/// A TCP header has time stamps, as Linux sends it.
constexpr std::int64_t tcp_header = 32;
/// Only root can read the negotiated size, so this is the commonest.
constexpr std::int64_t pcie_payload = 256;
constexpr std::int64_t pcie_header = 24;

std::int64_t ip_header(const Framing& framing) { return framing.ipv6 ? 40 : 20; }

std::int64_t around_ip_packet(const Framing& framing) {
  constexpr std::int64_t ipoib_header = 4;
  return framing.infiniband ? infiniband + rdma_header + datagram_header + ipoib_header
                            : ethernet + 4 * framing.vlan_tags;
}

std::int64_t rdma_bytes(bool is_datagram, MessageKind message, const Framing& framing, int mtu) {
  std::int64_t per_packet = rdma_header + (is_datagram ? datagram_header : 0);
  if (framing.infiniband) {
    per_packet += infiniband;
  } else {
    per_packet += around_ip_packet(framing);
    per_packet += framing.roce_v1 ? global_header : ip_header(framing) + udp_header;
  }
  // An atomic's operands are in its header.
  if (is_atomic(message.op)) return per_packet + 28;
  const auto packets = divide_up(message.size, mtu);
  std::int64_t extras = has_immediate(message.op) ? 4 : 0;
  if (is_write(message.op)) extras += 16;
  if (message.op == Operation::read) extras += 4 * std::min<std::int64_t>(packets, 2);
  return round_up(message.size, 4) + packets * per_packet + extras;
}

std::int64_t udp_bytes(std::int64_t size, const Framing& framing, int mtu) {
  const auto datagram = size + udp_header;
  auto header = ip_header(framing);
  if (datagram + header <= mtu)
    return std::max(datagram + header, smallest_ethernet_payload) + around_ip_packet(framing);
  if (framing.ipv6) header += 8;
  const auto fragments = divide_up(datagram, (mtu - header) / 8 * 8);
  return datagram + fragments * (header + around_ip_packet(framing));
}

}  // namespace

Framing framing_of(const Endpoint& endpoint, Transport transport) {
  const auto gid = enum_named<GidKind>(endpoint.gid_kind);
  const bool ipv6 = transport_info(transport).uses_interface()
                        ? endpoint.address.find(':') != std::string::npos
                        : !is_ipv4(gid);
  return {endpoint.link_layer == "InfiniBand", is_roce_v1(gid), ipv6,
          endpoint.vlan_tags.value_or(0)};
}

double bytes_on_wire(Transport transport, MessageKind message, const Framing& framing, int mtu) {
  const TransportInfo& info = transport_info(transport);
  switch (info.wire) {
    case WireProtocol::unknown:  // RDMA is the best that a GPU's library can use.
    case WireProtocol::rdma:
      return static_cast<double>(
          rdma_bytes(info.delivery == Delivery::datagrams, message, framing, mtu));
    case WireProtocol::udp: return static_cast<double>(udp_bytes(message.size, framing, mtu));
    case WireProtocol::tcp: break;
  }
  // A stream fills its segments whatever the size of a message.
  return static_cast<double>(message.size * (mtu + around_ip_packet(framing))) /
         static_cast<double>(mtu - ip_header(framing) - tcp_header);
}

double bytes_on_pcie(Transport transport, MessageKind message) {
  const double packets = transport_info(transport).is_stream()
                             ? static_cast<double>(message.size) / pcie_payload
                             : static_cast<double>(divide_up(message.size, pcie_payload));
  return static_cast<double>(message.size) + packets * pcie_header;
}

}  // namespace fabricmark
