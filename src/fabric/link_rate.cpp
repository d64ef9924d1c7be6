#include "fabric/link_rate.hpp"

#include <map>

namespace fabricmark {

std::optional<double> lane_gbps(std::string_view speed) {
  static const std::map<std::string_view, double> rates{{"SDR", 2.5},  {"DDR", 5},   {"QDR", 10},
                                                        {"FDR10", 10}, {"FDR", 14},  {"EDR", 25},
                                                        {"HDR", 50},   {"NDR", 100}, {"XDR", 200}};
  const auto found = rates.find(speed);
  return found != rates.end() ? std::optional(found->second) : std::nullopt;
}

LinkRate infiniband_rate(int lanes, const std::string& speed) {
  const auto lane = lane_gbps(speed);
  return {lanes, speed, lane ? std::optional(*lane * lanes) : std::nullopt};
}

}  // namespace fabricmark
