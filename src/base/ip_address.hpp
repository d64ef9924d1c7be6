#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fabricmark {

/// An IPv6 address, or an IPv4 one mapped into IPv6. A GID has the same form.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  /// Takes an address in network order: 4 bytes of IPv4, or else 16 of IPv6.
  static IpAddress of(const void* data, std::size_t size);

  bool is_ipv4() const;
  bool is_link_local() const;
  bool shares_prefix(const IpAddress& other, int bits) const;
  std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

struct Subnet {
  IpAddress base;
  int bits{};

  bool contains(const IpAddress& address) const { return base.shares_prefix(address, bits); }
  /// Writes the network without the host's bits, as in 192.0.2.0/24.
  std::string text() const;
};

std::optional<IpAddress> parse_address(std::string_view text);

/// Throws an InputError unless `text` is ADDRESS/BITS.
Subnet parse_subnet(std::string_view text);

}  // namespace fabricmark
