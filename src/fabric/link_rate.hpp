#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fabricmark {

/// The nominal rate of one InfiniBand lane of that speed, such as 50 for HDR.
std::optional<double> lane_gbps(std::string_view speed);

/// How a link has trained. What is not known is empty.
struct LinkRate {
  std::optional<int> lanes{};
  std::string speed{};
  std::optional<double> gbps{};
  std::optional<int> enabled_lanes{};
  std::string enabled_speed{};

  /// Takes the rate of a NicPortRecord or a CableRecord.
  static LinkRate of(const auto& link) {
    return {link.lanes, link.speed, link.gbps, link.enabled_lanes, link.enabled_speed};
  }
  void copy_to(auto& link) const {
    link.lanes = lanes;
    link.speed = speed;
    link.gbps = gbps;
    link.enabled_lanes = enabled_lanes;
    link.enabled_speed = enabled_speed;
  }
};

/// Returns the rate of an InfiniBand link.
LinkRate infiniband_rate(int lanes, const std::string& speed);

}  // namespace fabricmark
