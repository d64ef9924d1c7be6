#include "transport/trace/hop_counter.hpp"

namespace fabricmark {
namespace {

constexpr int starting_ttl = 64;

struct CountedDatagram {
  std::uint64_t token;
  std::int64_t sender;
};

}  // namespace

HopCounter::HopCounter(const ProbeOrigin& origin) : address_{{*origin.interface.address, 0}} {
  if (origin.is_ip()) socket_ = origin.open(SOCK_DGRAM, 0, starting_ttl);
  if (!socket_) return;
  const bool ipv4 = address_.socket.ip.is_ipv4();
  set_option(socket_.get(), ipv4 ? IPPROTO_IP : IPPROTO_IPV6, ipv4 ? IP_RECVTTL : IPV6_RECVHOPLIMIT,
             1);
  set_option(socket_.get(), SOL_SOCKET, SO_RCVBUF, 4 << 20);
  address_.socket.port = port_of(socket_.get());
  address_.token = random_token();
}

void HopCounter::read(std::map<Rank, int>& hops) {
  // More than the buffer holds, so that only a stranger's flood is cut short.
  constexpr int most_datagrams = 65536;
  for (int count = 0; socket_ && count < most_datagrams; ++count) {
    CountedDatagram datagram{};
    iovec body{&datagram, sizeof datagram};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{nullptr, 0, &body, 1, control.data(), control.size(), 0};
    const auto size = recvmsg(socket_.get(), &message, 0);
    if (size < 0) return;
    const cmsghdr* const note = CMSG_FIRSTHDR(&message);
    if (size != sizeof datagram || datagram.token != address_.token || note == nullptr) continue;
    int ttl = 0;
    std::memcpy(&ttl, CMSG_DATA(note), sizeof ttl);
    if (ttl > starting_ttl) continue;
    int& fewest = hops.try_emplace(static_cast<Rank>(datagram.sender), starting_ttl).first->second;
    fewest = std::min(fewest, starting_ttl - ttl);
  }
}

void send_to_counters(const ProbeOrigin& origin, Rank self,
                      const std::vector<CounterAddress>& counters) {
  const Descriptor socket = origin.open(SOCK_DGRAM, 0, starting_ttl);
  if (!socket) return;
  for (const CounterAddress& counter : counters) {
    const CountedDatagram datagram{counter.token, self};
    NativeAddress remote(counter.socket);
    sendto(socket.get(), &datagram, sizeof datagram, 0, remote.get(), NativeAddress::size());
  }
}

}  // namespace fabricmark
