#include "discovery/mad/port_info.hpp"

#include <array>
#include <bit>
#include <utility>

#include "discovery/mad/libraries.hpp"

namespace fabricmark {
namespace {

// These are bits of PortInfo's CapabilityMask, and of its CapabilityMask2.
constexpr unsigned has_extended_speeds = 1U << 14;
constexpr unsigned has_second_mask = 1U << 15;
constexpr unsigned has_port_info_extended = 1U << 1;
constexpr unsigned has_second_extended_speeds = 1U << 11;

unsigned second_capabilities(const PortInfo& port) {
  const bool present = (mad_field(port.capabilities, IB_PORT_CAPMASK_F) & has_second_mask) != 0;
  return present ? mad_field(port.capabilities, IB_PORT_CAPMASK2_F) : 0;
}

/// Where a set of speeds is. The part that has XDR is read from PortInfo's byte 56, since only a
/// recent libibmad knows it.
struct SpeedFields {
  MAD_FIELDS basic, mellanox, extended;
  unsigned second_shift, second_mask;
};
constexpr SpeedFields active_speed_fields{IB_PORT_LINK_SPEED_ACTIVE_F,
                                          IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F,
                                          IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 5, 3};
constexpr SpeedFields supported_speed_fields{IB_PORT_LINK_SPEED_SUPPORTED_F,
                                             IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F,
                                             IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 3, 3};
constexpr SpeedFields enabled_speed_fields{IB_PORT_LINK_SPEED_ENABLED_F,
                                           IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F,
                                           IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0, 7};

/// Returns a bit for each speed, in the order of `fastest_speed_in`.
unsigned speed_bits(const PortInfo& port, const SpeedFields& fields) {
  unsigned bits = mad_field(port.info, fields.basic) & 7;
  if (port.mellanox != nullptr) bits |= (mad_field(port.mellanox, fields.mellanox) & 1) << 3;
  if ((mad_field(port.capabilities, IB_PORT_CAPMASK_F) & has_extended_speeds) == 0) return bits;
  constexpr unsigned all_disabled = 30;
  if (const unsigned extended = mad_field(port.info, fields.extended); extended != all_disabled)
    bits |= (extended & 15) << 4;
  if ((second_capabilities(port) & has_second_extended_speeds) != 0)
    bits |= (port.info[56] >> fields.second_shift & fields.second_mask) << 8;
  return bits;
}

/// Returns an empty name for a speed that is newer than these.
std::string fastest_speed_in(unsigned bits) {
  constexpr std::array names{"", "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"};
  const auto place = static_cast<std::size_t>(std::bit_width(bits));
  return place < names.size() ? names[place] : "";
}

std::optional<int> most_lanes_in(unsigned bits) {
  for (const auto& [bit, lanes] : {std::pair{8U, 12}, {4U, 8}, {2U, 4}, {16U, 2}, {1U, 1}})
    if ((bits & bit) != 0) return lanes;
  return std::nullopt;
}

}  // namespace

bool PortInfo::is_link_up() const {
  constexpr unsigned link_up = 5;
  return mad_field(info, IB_PORT_PHYS_STATE_F) == link_up;
}

SubnetPortState PortInfo::state() const {
  switch (mad_field(info, IB_PORT_STATE_F)) {
    case 1: return SubnetPortState::down;
    case 2:  // Initialize
    case 3: return SubnetPortState::inactive;
    case 4: return SubnetPortState::active;
    default: return SubnetPortState::unknown;
  }
}

bool PortInfo::has_extended_info() const {
  return (second_capabilities(*this) & has_port_info_extended) != 0;
}

LinkRate PortInfo::rate() const {
  const auto lanes = most_lanes_in(mad_field(info, IB_PORT_LINK_WIDTH_ACTIVE_F));
  if (!is_link_up() || !lanes) return {};
  return infiniband_rate(*lanes, fastest_speed_in(speed_bits(*this, active_speed_fields)));
}

LinkRate PortInfo::rate_with(const PortInfo& peer) const {
  unsigned widths = ~0U;
  unsigned speeds = ~0U;
  for (const PortInfo* end : {this, &peer}) {
    widths &= mad_field(end->info, IB_PORT_LINK_WIDTH_ENABLED_F) &
              mad_field(end->info, IB_PORT_LINK_WIDTH_SUPPORTED_F);
    speeds &= speed_bits(*end, enabled_speed_fields) & speed_bits(*end, supported_speed_fields);
  }
  // An end that lacks Mellanox's attribute takes FDR10 for QDR.
  const bool peer_knows_more =
      speed_bits(peer, active_speed_fields) > speed_bits(*this, active_speed_fields);
  LinkRate link = peer_knows_more && peer.is_link_up() ? peer.rate() : rate();
  link.enabled_lanes = most_lanes_in(widths);
  link.enabled_speed = fastest_speed_in(speeds);
  return link;
}

}  // namespace fabricmark
