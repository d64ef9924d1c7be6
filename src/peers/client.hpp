#pragma once

// What the names and addresses of a command line mean on the host where it was typed.

#include "peers/peer_arguments.hpp"

namespace fabricmark {

/// Whether `name` is a name or an address of the client.
bool is_client(const std::string& name, const Client& client);

/// Returns null if the client has no such port.
const Client::Port* find_port(const Client& client, const std::string& device, int number);

/// Returns the port that has this address, or the address of this name. It is null if none has, and
/// for the client's own host name, which stands for no one port.
const Client::Port* port_at(const std::string& name, const Client& client);

/// Names a port as `devices` takes it. Without its number, ours would be the device's first port
/// that is up.
std::string port_name(const Client& client, const std::string& device, int number);

/// Returns the device that `flag` names, or else the client's first RDMA device.
GivenFlag device_or_first(const PeerArguments& given, const std::string& flag,
                          const Client& client);

}  // namespace fabricmark
