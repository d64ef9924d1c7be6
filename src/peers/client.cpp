#include "peers/client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

std::vector<IpAddress> addresses_named(const std::string& name, const Client& client) {
  if (const auto address = parse_address(name)) return {*address};
  return client.resolve ? client.resolve(name) : std::vector<IpAddress>{};
}

bool is_own_name(const std::string& name, const Client& client) {
  return name == "localhost" || HostSet({client.host}).contains(name);
}

}  // namespace

bool is_client(const std::string& name, const Client& client) {
  return is_own_name(name, client) ||
         std::ranges::any_of(addresses_named(name, client), [&](const IpAddress& address) {
           return parse_subnet("127.0.0.0/8").contains(address) ||
                  address == parse_address("::1") ||
                  std::ranges::count(client.addresses, address) > 0;
         });
}

const Client::Port* find_port(const Client& client, const std::string& device, int number) {
  for (const Client::Port& port : client.ports) {
    if (port.device == device && port.number == number) return &port;
  }
  return nullptr;
}

const Client::Port* port_at(const std::string& name, const Client& client) {
  if (is_own_name(name, client)) return nullptr;
  for (const IpAddress& address : addresses_named(name, client)) {
    for (const Client::Port& port : client.ports) {
      if (std::ranges::count(port.addresses, address) > 0) return &port;
    }
  }
  return nullptr;
}

std::string port_name(const Client& client, const std::string& device, int number) {
  const bool has_several = std::ranges::any_of(client.ports, [&](const Client::Port& each) {
    return each.device == device && each.number > 1;
  });
  return number > 1 || has_several ? fmt::format("{}:{}", device, number) : device;
}

GivenFlag device_or_first(const PeerArguments& given, const std::string& flag,
                          const Client& client) {
  if (!given.has(flag) && client.ports.empty()) {
    throw InputError(fmt::format(
        "{} has no RDMA device to take by default; name the device with {}", client.host, flag));
  }
  return given.value_or(flag, client.ports.empty() ? "" : client.ports[0].device);
}

}  // namespace fabricmark
