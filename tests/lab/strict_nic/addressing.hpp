// The LIDs, GIDs and P_Keys of the ports, and where an address vector leads.
#pragma once

#include <endian.h>
#include <infiniband/verbs.h>

#include <cstring>
#include <optional>

#include "subnet.hpp"

namespace strict {

constexpr int nowhere = -1;

inline int lid_of(int device) {
  return subnet() != nullptr ? static_cast<int>(subnet()->adapters[device].lid) : 1 + device;
}
inline std::uint64_t guid_of(int device) {
  return subnet() != nullptr ? subnet()->adapters[device].guid : 1 + device;
}
inline int gid_table_length() { return knobs().roce ? 16 : knobs().router ? 2 : 1; }
/// The LID by which other subnets reach the port.
inline int floating_lid_of(int device) { return 0x4000 + lid_of(device); }
inline int pkey_table_length() { return knobs().roce ? 1 : 3; }

/// On InfiniBand the first is only a limited membership, and the table has a hole.
inline std::uint16_t pkey_at(int device, int index) {
  if (knobs().roce) return 0xffff;
  if (index == 0) return has_extra(device, Extra::pkey) ? 0xffff : 0x7fff;
  return index == 2 && !lacks(device, Lack::pkey) ? 0x8001 : 0;
}

inline bool pkeys_match(int one, int other) {
  return ((one ^ other) & 0x7fff) == 0 && ((one | other) & 0x8000) != 0;
}

struct Gid {
  int device;
  ibv_gid_type type;
  bool ipv4;
  /// It is in a network that leads nowhere.
  bool stray = false;
  bool routable = false;

  ibv_gid bytes() const {
    const auto host = static_cast<std::uint8_t>(1 + device);
    if (stray) return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 203, 0, 113, host}};
    if (knobs().router) {
      const auto high = static_cast<std::uint8_t>(routable ? floating_lid_of(device) >> 8 : 0);
      const auto low = static_cast<std::uint8_t>(routable ? host : 0);
      return {{0xfe, 0xc0, 0, 0, high, low, 0, host, 0, 0, 0, 0, 0, 0, 0, host}};
    }
    if (ipv4) return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, host}};
    return {.global = {htobe64(0xfe80ULL << 48), htobe64(guid_of(device))}};
  }
};

inline std::optional<Gid> gid_at(int device, std::uint32_t index) {
  if (!knobs().roce) {
    if (index < static_cast<std::uint32_t>(gid_table_length()))
      return Gid{device, IBV_GID_TYPE_IB, false, false, index == 1};
  } else if (lacks(device, Lack::gid) && index >= 2) {
    return std::nullopt;
  } else if (has_extra(device, Extra::gid) && index >= 2 && index < 6) {
    return Gid{device, index % 2 == 0 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2, true,
               index < 4};
  } else if (knobs().flavour.sparse_gids) {
    // The IPv4 entry moves with the device, so that a peer's index is no use.
    if (index == 1 || index == 4U + device) return Gid{device, IBV_GID_TYPE_ROCE_V2, index != 1};
  } else if (index < 4) {
    return Gid{device, index % 2 == 0 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2, index >= 2};
  }
  return std::nullopt;
}

inline void check_address(int device, const ibv_ah_attr& address) {
  demand(address.port_num == 1 && address.sl < 16, "an address names port 1 and an SL below 16");
  demand(address.is_global != 0 || !knobs().roce, "RoCE needs a GRH");
  if (address.is_global == 0) return;
  demand(gid_at(device, address.grh.sgid_index).has_value(), "sgid_index names a GID of this port");
  demand(address.grh.flow_label < 1 << 20, "a flow label has 20 bits");
}

/// The device that a checked address leads to from `device`, or `nowhere`.
inline int route(int device, const ibv_ah_attr& address) {
  for (int each = 0; subnet() != nullptr; ++each) {
    if (each == subnet()->adapter_count) return nowhere;
    if (lid_of(each) == address.dlid) return each;
  }
  const bool is_routed = knobs().router && address.is_global != 0;
  const int found = knobs().roce ? address.grh.dgid.raw[15] - 1
                                 : address.dlid - (is_routed ? floating_lid_of(0) : lid_of(0));
  if (found < 0 || found >= knobs().devices) return nowhere;
  if (address.is_global == 0) return knobs().router && found != device ? nowhere : found;
  Gid of_same_kind = *gid_at(device, address.grh.sgid_index);
  if (of_same_kind.stray) return nowhere;
  of_same_kind.device = found;
  const ibv_gid expected = of_same_kind.bytes();
  return std::memcmp(expected.raw, address.grh.dgid.raw, sizeof expected.raw) == 0 ? found
                                                                                   : nowhere;
}

/// Whether both ends of a connection chose the same RoCE version and address family.
inline bool same_kind_of_gid(int one, const ibv_ah_attr& from_one, int other,
                             const ibv_ah_attr& from_other) {
  if (!knobs().roce) return true;
  const Gid ours = *gid_at(one, from_one.grh.sgid_index);
  const Gid theirs = *gid_at(other, from_other.grh.sgid_index);
  return ours.type == theirs.type && ours.ipv4 == theirs.ipv4;
}

}  // namespace strict
