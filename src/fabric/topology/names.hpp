#pragma once

// The forms in which the names and ids of different sources are compared.

#include "base/text.hpp"

namespace fabricmark {

/// Turns "Port 21" and 21.0 into 21, and leaves other names as they are.
std::string plain_port(const std::string& port);

/// Is the same for all spellings of a switch's port, such as 21, 021 and "Port 21", or Eth1/1 and
/// Ethernet1/1.
std::string port_key(std::string_view port);

/// Is the same for mlx5_0, mlx5_0:1 and mlx5_0/1, since a device's first port needs no number.
std::string device_key(std::string_view device);

/// Does as `device_key` for a row, which may have the number of the adapter's port apart.
std::string device_key(std::string_view device, std::optional<std::int32_t> port);

/// Is the same for names that differ only in their numbers, as gpu007 and gpu12 do.
std::string form_of(std::string_view name);

/// Writes a GUID or MAC address as a FabricMap does. Gives nullopt for any other text.
std::optional<std::string> hardware_id(std::string_view text);

/// Tells a GUID from a MAC address, both as a FabricMap writes them.
inline bool is_guid(std::string_view id) { return id.starts_with("0x"); }

/// The id that a switch is named after, as S-0002c90200417670 is.
std::optional<std::string> id_in_name(std::string_view name);

/// Is the same for the usual variants of a switch's name, such as leaf-01.example.org, Leaf_1 and
/// MF0;leaf1:MQM8700/U1.
std::string switch_key(std::string_view name);

/// Whether a port is named as only those of NICs are, as in mlx5_0, HCA-1, eth0 or ens1f0.
bool is_named_like_nic(std::string_view port);
/// Whether a port is named as only those of switches are, as in swp1, Ethernet1, 1/3 or Port 21.
bool is_named_like_switch_port(std::string_view port);

/// Whether one of the runs of letters in `name` is among `words`, which are in lower case.
bool has_word(std::string_view name, const Strings& words);

}  // namespace fabricmark
