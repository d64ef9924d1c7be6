#pragma once

// The forms in which the names and ids of different sources are compared.

#include "base/text.hpp"

namespace fabricmark {

/// Is the same for all spellings of a switch's port, such as 21, 021 and "Port 21", or Eth1/1 and
/// Ethernet1/1.
std::string port_key(std::string_view port);

/// Is the same for mlx5_0, mlx5_0:1 and mlx5_0/1, since a device's first port needs no number.
std::string device_key(std::string_view device);

/// Writes a GUID or MAC address as a FabricMap does. Gives nullopt for any other text.
std::optional<std::string> hardware_id(std::string_view text);

}  // namespace fabricmark
