#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <cstring>
#include <random>
#include "base/ip_address.hpp"

namespace fabricmark {

struct SocketAddress {
  IpAddress ip;
  std::uint16_t port{};
};

/// Where an endpoint listens for TCP or rdma_cm, and the token that its callers must send.
struct ListenerAddress {
  SocketAddress listener;
  std::uint64_t token{};
  /// This errno says why it cannot listen.
  int error{};
};

/// What a caller sends first, to say which lane it is.
struct CallerHello {
  std::uint64_t token;
  std::int32_t rank;
  std::int32_t stream;
};

inline std::uint64_t random_token() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>()(random);
}

/// An address in the form that system calls take.
class NativeAddress {
 public:
  NativeAddress() = default;
  explicit NativeAddress(const SocketAddress& address) {
    if (address.ip.is_ipv4()) {
      storage_.v4.sin_family = AF_INET;
      storage_.v4.sin_port = htons(address.port);
      std::memcpy(&storage_.v4.sin_addr, &address.ip.bytes[12], sizeof storage_.v4.sin_addr);
    } else {
      storage_.v6.sin6_family = AF_INET6;
      storage_.v6.sin6_port = htons(address.port);
      std::memcpy(&storage_.v6.sin6_addr, address.ip.bytes.data(), sizeof storage_.v6.sin6_addr);
    }
  }

  sockaddr* get() { return &storage_.any; }
  int family() const { return storage_.any.sa_family; }
  IpAddress ip() const {
    IpAddress address;
    if (family() == AF_INET) {
      address.bytes[10] = address.bytes[11] = 0xff;
      std::memcpy(&address.bytes[12], &storage_.v4.sin_addr, sizeof storage_.v4.sin_addr);
    } else {
      std::memcpy(address.bytes.data(), &storage_.v6.sin6_addr, sizeof storage_.v6.sin6_addr);
    }
    return address;
  }
  std::uint16_t port() const {
    return ntohs(family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port);
  }
  static socklen_t size() { return sizeof storage_; }

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

}  // namespace fabricmark
