// The headers of UDP over IPv4 over Ethernet, and their checksums. It needs nothing of DPDK.
#pragma once

#include <netinet/in.h>

#include <cstring>
#include <optional>
#include <span>

#include "host/netlink.hpp"
#include "transport/native_address.hpp"
#include "transport/stamp.hpp"

namespace fabricmark {

/// All that comes before the body of a message. But for the stamp it is in network order.
struct [[gnu::packed]] FrameHead {
  MacAddress to_mac;
  MacAddress from_mac;
  std::uint16_t ether_type;

  std::uint8_t version_and_length;
  std::uint8_t traffic_class;
  std::uint16_t ip_length;
  std::uint16_t identification;
  std::uint16_t fragment;
  std::uint8_t time_to_live;
  std::uint8_t protocol;
  std::uint16_t ip_checksum;
  std::uint32_t from_ip;
  std::uint32_t to_ip;

  std::uint16_t from_port;
  std::uint16_t to_port;
  std::uint16_t udp_length;
  std::uint16_t udp_checksum;

  Stamp stamp;
};

inline constexpr std::int64_t ethernet_header_bytes = 14;
inline constexpr std::int64_t ip_header_bytes = 20;
inline constexpr std::int64_t udp_header_bytes = 8;
inline constexpr std::int64_t frame_head_bytes = sizeof(FrameHead);
static_assert(frame_head_bytes ==
              ethernet_header_bytes + ip_header_bytes + udp_header_bytes + udp_stamp_size);

constexpr std::int64_t ip_packet_bytes(std::int64_t message) {
  return ip_header_bytes + udp_header_bytes + message;
}

inline std::uint32_t ipv4_word(const IpAddress& address) {
  std::uint32_t word = 0;
  std::memcpy(&word, &address.bytes[12], sizeof word);
  return word;
}

/// A sum for an Internet checksum. It adds words as they lie in memory, which RFC 1071 allows.
struct WordSum {
  std::uint64_t sum = 0;

  /// The bytes must begin at an even place of the packet.
  static WordSum of(std::span<const std::byte> bytes) {
    WordSum all;
    std::uint32_t word = 0;
    for (; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      all.sum += word;
    }
    for (std::size_t at = 0; at < bytes.size(); ++at)
      all.sum += std::to_integer<std::uint64_t>(bytes[at]) << 8 * at;
    return all;
  }
  static constexpr WordSum of_repeated(std::uint8_t byte, std::int64_t count) {
    return {byte * static_cast<std::uint64_t>(count / 2 * 0x101 + count % 2)};
  }

  constexpr std::uint16_t folded() const {
    auto rest = (sum >> 32) + (sum & 0xffffffff);
    for (int fold = 0; fold < 3; ++fold) rest = (rest >> 16) + (rest & 0xffff);
    return static_cast<std::uint16_t>(rest);
  }
};

/// Writes the heads of one lane's frames. What they all share is summed once.
class FrameWriter {
 public:
  FrameWriter() = default;
  FrameWriter(const MacAddress& from_mac, const MacAddress& to_mac, const SocketAddress& from,
              const SocketAddress& to, int traffic_class)
      : head_{.to_mac = to_mac,
              .from_mac = from_mac,
              .ether_type = htons(0x0800),
              .version_and_length = 0x45,
              .traffic_class = static_cast<std::uint8_t>(traffic_class),
              .fragment = htons(0x4000),  // This forbids fragmenting.
              .time_to_live = 64,
              .protocol = IPPROTO_UDP,
              .from_ip = ipv4_word(from.ip),
              .to_ip = ipv4_word(to.ip),
              .from_port = htons(from.port),
              .to_port = htons(to.port)},
        ip_sum_(
            WordSum::of(
                std::as_bytes(std::span(&head_, 1)).subspan(ethernet_header_bytes, ip_header_bytes))
                .sum),
        pseudo_sum_(std::uint64_t{head_.from_ip} + head_.to_ip + htons(IPPROTO_UDP)) {}

  /// Without the sum of the body, the NIC must complete UDP's checksum.
  void write(std::byte* frame, std::int64_t size, Stamp stamp, std::optional<WordSum> body) const {
    std::memcpy(frame, &head_, sizeof head_);
    auto* head = reinterpret_cast<FrameHead*>(frame);
    const std::uint16_t ip_length = htons(static_cast<std::uint16_t>(ip_packet_bytes(size)));
    const std::uint16_t udp_length = htons(static_cast<std::uint16_t>(udp_header_bytes + size));
    head->ip_length = ip_length;
    head->ip_checksum = ~WordSum{ip_sum_ + ip_length}.folded();
    head->udp_length = udp_length;
    head->stamp = stamp;
    WordSum udp{pseudo_sum_ + udp_length};
    if (!body) {
      head->udp_checksum = udp.folded();
      return;
    }
    udp.sum +=
        body->sum + head_.from_port + head_.to_port + udp_length + stamp.sequence + stamp.sent_ns;
    const std::uint16_t checksum = ~udp.folded();
    // Zero would mean that there is none.
    head->udp_checksum = checksum != 0 ? checksum : 0xffff;
  }

 private:
  FrameHead head_{};
  std::uint64_t ip_sum_ = 0;
  std::uint64_t pseudo_sum_ = 0;
};

/// Tells a lane's incoming frames from all others that reach its address. All is in network order.
constexpr std::uint64_t lane_key(std::uint32_t from_ip, std::uint16_t from_port,
                                 std::uint16_t to_port) {
  return std::uint64_t{from_ip} << 32 | std::uint32_t{from_port} << 16 | to_port;
}

/// Returns the size of the message in a frame of that length, or -1 if it cannot be one of ours. A
/// short frame is padded, so only the header tells.
inline std::int64_t message_size_in(const FrameHead& head, std::int64_t frame_length) {
  const std::int64_t size = ntohs(head.udp_length) - udp_header_bytes;
  const bool is_whole_udp = head.version_and_length == 0x45 && head.protocol == IPPROTO_UDP &&
                            (head.fragment & htons(0x3fff)) == 0;
  return is_whole_udp && size >= udp_stamp_size &&
                 ethernet_header_bytes + ip_packet_bytes(size) <= frame_length
             ? size
             : -1;
}

}  // namespace fabricmark
