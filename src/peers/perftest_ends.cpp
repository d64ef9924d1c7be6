#include "peers/perftest_ends.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "peers/client.hpp"

namespace fabricmark {
namespace {

struct ClientEnd {
  GivenFlag device;
  int number{};
};

/// With rdma_cm, the address that the client binds to decides its port.
ClientEnd client_end(const PeerArguments& given, const Client& client, NativeCommand& command) {
  const auto source = given.find("--bind_source_ip");
  const auto number = static_cast<int>(given.value_or("-i", "1").number(1, 255));
  if (source && !given.has("-R"))
    command.note_idle(*source, "without -R it binds only the socket that swaps addresses");
  if (!source || !given.has("-R")) return {device_or_first(given, "-d", client), number};

  const Client::Port* port = port_at(source->text, client);
  const auto device = given.find("-d");
  // The command may be printed for another host, with other devices.
  if (port == nullptr && device && find_port(client, device->text, number) == nullptr)
    return {*device, number};
  if (port == nullptr)
    source->refuse(fmt::format("no RDMA port of {} has the address {}; see `fabricmark devices`",
                               client.host, source->text));
  if (device && device->text != port->device)
    source->refuse(fmt::format("{} is an address of {}, and {} names {}; keep one of them",
                               source->text, port->device, device->flag, device->text));
  return {{source->flag, port->device}, port->number};
}

/// perftest takes an index into the table of each end, and we take the value at the client's.
void set_partition(const GivenFlag& index, const ClientEnd& end, const Client& client,
                   NativeCommand& command) {
  const Client::Port* port = find_port(client, end.device.text, end.number);
  if (port == nullptr)
    index.refuse(fmt::format(
        "{} has no port {}:{} to look it up in; give the key itself, as in -- --pkey 0x8001",
        client.host, end.device.text, end.number));
  const auto at = static_cast<std::size_t>(index.number(0, 65535));
  if (at >= port->pkeys.size() || (port->pkeys[at] & 0x7fff) == 0)
    index.refuse(fmt::format("{}:{} has no P_Key at index {}; choose another", port->device,
                             port->number, at));
  command.set("pkey", fmt::format("{:#06x}", port->pkeys[at]));
}

/// The widest range that holds one of the client's IPv6 GIDs, so that the server may be in another
/// subnet.
void choose_ipv6_gids(const GivenFlag& flag, const Client::Port* port, NativeCommand& command) {
  if (port == nullptr) return command.note_idle(flag, "this host lacks the device; give -x");
  if (!port->is_roce) return;
  for (const char* range : {"2000::/3", "fc00::/7", "fe80::/10"}) {
    if (std::ranges::any_of(port->addresses, [&](const IpAddress& address) {
          return parse_subnet(range).contains(address);
        }))
      return command.set("gid_subnet", {flag.flag, range});
  }
  flag.refuse(port->device + " has no IPv6 GID; give it an IPv6 address, or remove the flag");
}

void connect_directly(const PeerArguments& given, const ClientEnd& end, const Client& client,
                      NativeCommand& command) {
  if (const auto tos = given.find("-T"))
    tos->refuse("holds only with -R; add that, or use --tclass");
  if (const auto index = given.find("--pkey_index")) set_partition(*index, end, client, command);
  if (const auto ipv6 = given.find("--ipv6"); ipv6 && !given.has("-x"))
    choose_ipv6_gids(*ipv6, find_port(client, end.device.text, end.number), command);
}

void connect_by_address(const PeerArguments& given, const ClientEnd& end, const Client& client,
                        NativeCommand& command) {
  command.set("connect", "rdma_cm");
  given.refuse_together("-T", "--tclass");
  if (const auto gid = given.find("-x"))
    command.drop("gid_index", *gid, "rdma_cm goes by the IP address");
  if (const auto index = given.find("--pkey_index"))
    command.drop("pkey", *index, "rdma_cm goes by the IP address");
  const auto server = parse_address(given.words()[1]);
  if (server ? server->is_ipv4() : !given.has("--ipv6-addr")) return;
  command.set("ip_version", "6");
  choose_ipv6_gids(given.value_or("--ipv6-addr", ""),
                   find_port(client, end.device.text, end.number), command);
}

}  // namespace

std::size_t place_perftest_ends(const PeerArguments& given, const Client& client,
                                NativeCommand& command) {
  const GivenFlag server{"the server", given.words()[1]};
  const ClientEnd end = client_end(given, client, command);
  for (const GivenFlag& one : {server, end.device}) {
    if (at_place(one.flag, [&] { return expand_names(one.text); }).size() > 1)
      one.refuse(fmt::format("\"{}\" is several; name one, or use `fabricmark run`", one.text));
  }
  const GivenFlag own{end.device.flag, port_name(client, end.device.text, end.number)};
  const Client::Port* served = port_at(server.text, client);
  command.set_link(client, own, server,
                   served != nullptr
                       ? GivenFlag{server.flag, port_name(client, served->device, served->number)}
                       : own);
  command.set("pattern", "one_to_one");
  if (given.has("--reversed")) command.set("from", "1");
  (given.has("-R") ? connect_by_address : connect_directly)(given, end, client, command);
  return is_client(server.text, client) ? 2 : 1;
}

}  // namespace fabricmark
