#pragma once

// The values of the host facts that host/ makes up and the preflight's checks must recognise.

#include "base/columns.hpp"

namespace fabricmark {

/// The fact `data_direct` says in which IOMMU group a NIC's Data Direct function is.
enum class DataDirectGroup : std::int8_t { with_gpu, apart, unknown };
constexpr auto names_of(DataDirectGroup) {
  return std::to_array<std::string_view>({"in its GPU's IOMMU group",
                                          "outside its GPU's IOMMU group",
                                          "no GPU's IOMMU group is shown"});
}

/// Returns the fact `pause` of a port that does or does not receive and send pause frames.
inline std::string pause_fact(bool rx, bool tx) {
  return std::string("rx ") + (rx ? "on" : "off") + ", tx " + (tx ? "on" : "off");
}

}  // namespace fabricmark
