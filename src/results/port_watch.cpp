#include "results/port_watch.hpp"

#include <algorithm>
#include <bit>

#include "base/units.hpp"

namespace fabricmark {
namespace {

/// A stop loses at most this much, and the readings take at most a twentieth of the run.
constexpr Nanos shortest_pause_between_readings = 60 * second;
constexpr Nanos pause_over_reading = 20;

}  // namespace

void PortWatch::add(const std::vector<PortSample>& samples, Nanos began, Nanos ended,
                    const std::string& utc) {
  next_reading_ =
      ended + std::max(shortest_pause_between_readings, pause_over_reading * (ended - began));
  differences_.add(samples, utc);
  ++readings_;
}

/// Quiet ports are written ever more rarely, so a kill loses at most half of their time.
std::vector<PortRecord> PortWatch::take_interim_rows() {
  if (readings_ < 2) return {};
  return differences_.take_rows(std::has_single_bit(readings_)
                                    ? PortDifferences::Rows::answered
                                    : PortDifferences::Rows::with_errors);
}

std::optional<std::vector<PortRecord>> PortWatch::take_last_rows() {
  if (readings_ < 2) return std::nullopt;
  return differences_.take_rows(PortDifferences::Rows::all);
}

}  // namespace fabricmark
