// The LIDs, GIDs and P_Keys of the ports, and where an address vector leads.
#pragma once

#include <infiniband/verbs.h>

#include <cstring>
#include <optional>

#include "knobs.hpp"

namespace strict {

constexpr int nowhere = -1;

inline int lid_of(int device) { return 1 + device; }
inline int gid_table_length() { return knobs().roce ? 16 : 1; }
inline int pkey_table_length() { return knobs().roce ? 1 : 3; }

/// On InfiniBand the first is only a limited membership, and the table has a hole.
inline std::uint16_t pkey_at(int index) {
  if (knobs().roce) return 0xffff;
  return index == 0 ? 0x7fff : index == 2 ? 0x8001 : 0;
}

inline bool pkeys_match(int one_index, int other_index) {
  const int one = pkey_at(one_index);
  const int other = pkey_at(other_index);
  return ((one ^ other) & 0x7fff) == 0 && ((one | other) & 0x8000) != 0;
}

struct Gid {
  int device;
  ibv_gid_type type;
  bool ipv4;

  ibv_gid bytes() const {
    const auto host = static_cast<std::uint8_t>(1 + device);
    if (ipv4) return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, host}};
    return {{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, host}};
  }
};

inline std::optional<Gid> gid_at(int device, std::uint32_t index) {
  if (!knobs().roce) {
    if (index == 0) return Gid{device, IBV_GID_TYPE_IB, false};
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
  const int found = (knobs().roce ? address.grh.dgid.raw[15] : address.dlid) - 1;
  if (found < 0 || found >= knobs().devices) return nowhere;
  if (address.is_global == 0) return found;
  Gid of_same_kind = *gid_at(device, address.grh.sgid_index);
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
