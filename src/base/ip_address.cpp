#include "base/ip_address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {
namespace {

constexpr IpAddress ipv4_prefix{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
constexpr int ipv4_prefix_bits = 96;

}  // namespace

IpAddress IpAddress::of(const void* data, std::size_t size) {
  IpAddress address = ipv4_prefix;
  std::memcpy(&address.bytes.at(address.bytes.size() - size), data, size);
  return address;
}

bool IpAddress::is_ipv4() const { return shares_prefix(ipv4_prefix, ipv4_prefix_bits); }

bool IpAddress::is_link_local() const { return shares_prefix({{0xfe, 0x80}}, 10); }

bool IpAddress::shares_prefix(const IpAddress& other, int bits) const {
  for (int bit = 0; bit < bits; ++bit) {
    if (((bytes[bit / 8] ^ other.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4() ? inet_ntop(AF_INET, &bytes[ipv4_prefix_bits / 8], text.data(), text.size())
                   : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::string Subnet::text() const {
  IpAddress network = base;
  for (int bit = bits; bit < 128; ++bit)
    network.bytes[bit / 8] &= static_cast<std::uint8_t>(~(0x80 >> (bit % 8)));
  return fmt::format("{}/{}", network.text(), bits - (base.is_ipv4() ? ipv4_prefix_bits : 0));
}

std::optional<IpAddress> parse_address(std::string_view text) {
  const std::string terminated(text);
  IpAddress address = ipv4_prefix;
  if (inet_pton(AF_INET, terminated.c_str(), &address.bytes[ipv4_prefix_bits / 8]) == 1 ||
      inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) {
    return address;
  }
  return std::nullopt;
}

Subnet parse_subnet(std::string_view text) {
  const auto parts = split(text, '/');
  const auto base = parse_address(parts.front());
  const auto bits = whole_number(parts.back());
  const int implied = parts.front().find(':') == std::string::npos ? ipv4_prefix_bits : 0;
  if (parts.size() != 2 || !base || !bits || *bits > 128 - implied) {
    throw InputError(
        fmt::format("\"{}\" is not a subnet; write it like 192.0.2.0/24 or 2001:db8::/64", text));
  }
  return {*base, implied + static_cast<int>(*bits)};
}

}  // namespace fabricmark
