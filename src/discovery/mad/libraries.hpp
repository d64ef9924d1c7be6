#pragma once

// This folder reads a subnet with management datagrams (MADs), through rdma-core's libraries.

#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <cstdint>
#include <string>

#include "base/library.hpp"
#include "discovery/subnet.hpp"

namespace fabricmark {

/// It ends a reading, which then returns a SubnetRefusal.
class SubnetRefused : public RunError {
 public:
  explicit SubnetRefused(SubnetObstacle obstacle, const std::string& detail = {})
      : RunError(detail), obstacle_(obstacle) {}
  SubnetRefusal at(const std::string& device, int port) const {
    return {obstacle_, device, port, what()};
  }

 private:
  SubnetObstacle obstacle_;
};

struct MadLibraryMissing : SubnetRefused {
  explicit MadLibraryMissing(const std::string& detail)
      : SubnetRefused(SubnetObstacle::no_library, detail) {}
};

struct MadLibraries {
  Library<MadLibraryMissing> umad{"libibumad.so.3"};
  LIBRARY_FUNCTION(umad, umad_get_cas_names);
  LIBRARY_FUNCTION(umad, umad_get_ca);
  LIBRARY_FUNCTION(umad, umad_release_ca);
  LIBRARY_FUNCTION(umad, umad_open_port);
  LIBRARY_FUNCTION(umad, umad_close_port);
  LIBRARY_FUNCTION(umad, umad_register);
  LIBRARY_FUNCTION(umad, umad_unregister);
  LIBRARY_FUNCTION(umad, umad_send);
  LIBRARY_FUNCTION(umad, umad_recv);
  LIBRARY_FUNCTION(umad, umad_status);
  LIBRARY_FUNCTION(umad, umad_get_mad);

  Library<MadLibraryMissing> mad{"libibmad.so.5"};
  LIBRARY_FUNCTION(mad, mad_build_pkt);
  LIBRARY_FUNCTION(mad, mad_get_field);
  LIBRARY_FUNCTION(mad, mad_get_field64);
  LIBRARY_FUNCTION(mad, mad_set_field);

  Library<MadLibraryMissing> netdisc{"libibnetdisc.so.5"};
  LIBRARY_FUNCTION(netdisc, ibnd_discover_fabric);
  LIBRARY_FUNCTION(netdisc, ibnd_destroy_fabric);
};

inline const MadLibraries& mad_libraries() {
  static const MadLibraries libraries;
  return libraries;
}

/// Reads a field of up to 32 bits.
inline std::uint32_t mad_field(const std::uint8_t* data, MAD_FIELDS field) {
  return mad_libraries().mad_get_field(const_cast<std::uint8_t*>(data), 0, field);
}

inline std::uint64_t mad_field64(const std::uint8_t* data, MAD_FIELDS field) {
  return mad_libraries().mad_get_field64(const_cast<std::uint8_t*>(data), 0, field);
}

/// Whether a NodeInfo is of NVIDIA's (Mellanox's) silicon, which Bull also sells under its own
/// name.
inline bool has_mellanox_attributes(const std::uint8_t* node_info) {
  const auto vendor = mad_field(node_info, IB_NODE_VENDORID_F);
  return vendor == 0x0002c9 || vendor == 0x00119f;
}

}  // namespace fabricmark
