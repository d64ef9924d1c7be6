#include "cluster/clock_model.hpp"

#include <algorithm>
#include <cmath>

namespace fabricmark {
namespace {

/// Drift changes with temperature and with NTP, so the baseline is no longer than this needs.
constexpr double good_enough_drift_error = 1e-6;
constexpr std::size_t most_readings = 4096;

double reference_span(const ClockReading& earlier, const ClockReading& later) {
  return static_cast<double>((later.at - later.offset) - (earlier.at - earlier.offset));
}

double drift_error(const ClockReading& earlier, const ClockReading& later) {
  const double span = reference_span(earlier, later);
  return span > 0 ? static_cast<double>(earlier.uncertainty + later.uncertainty) / span : INFINITY;
}

}  // namespace

ClockReading read_other_clock(std::span<const RoundTrip> trips) {
  const RoundTrip& best = *std::min_element(trips.begin(), trips.end(), [](auto& a, auto& b) {
    return a.returned - a.sent < b.returned - b.sent;
  });
  const Nanos half = (best.returned - best.sent + 1) / 2;
  return {best.theirs, best.theirs - (best.sent + half), half};
}

void ClockModel::add(const ClockReading& reading) {
  readings_.push_back(reading);
  while (readings_.size() > most_readings ||
         (readings_.size() > 2 && drift_error(readings_[1], reading) <= good_enough_drift_error)) {
    readings_.pop_front();
  }
}

std::optional<double> ClockModel::drift() const {
  const ClockReading& earliest = readings_.front();
  const double error = drift_error(earliest, latest());
  if (std::isinf(error)) return std::nullopt;
  const double drift =
      static_cast<double>(latest().offset - earliest.offset) / reference_span(earliest, latest());
  // At twice its error, correcting by the estimate cannot make things worse.
  if (error > good_enough_drift_error && std::abs(drift) < 2 * error) return std::nullopt;
  return drift;
}

Nanos ClockModel::to_local(Nanos reference) const {
  const Nanos ahead = reference - (latest().at - latest().offset);
  return latest().at + ahead + std::llround(static_cast<double>(ahead) * drift().value_or(0));
}

Nanos ClockModel::to_reference(Nanos local) const {
  const ClockReading& before = readings_[readings_.size() - 2];
  const ClockReading& after = latest();
  const double share =
      static_cast<double>(local - before.at) / static_cast<double>(after.at - before.at);
  return local - before.offset -
         std::llround(share * static_cast<double>(after.offset - before.offset));
}

}  // namespace fabricmark
