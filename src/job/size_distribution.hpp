#pragma once

#include <vector>

#include "job/traffic_text.hpp"

namespace fabricmark {

/// A distribution of sizes, which is linear between the points of its file.
class SizeDistribution {
 public:
  /// Throws an InputError with the line.
  explicit SizeDistribution(const TrafficText& file);

  double mean() const { return sum_up_to(1); }
  /// Returns the mean of the sizes between two cumulative shares.
  double mean_between(double from, double to) const {
    return (sum_up_to(to) - sum_up_to(from)) / (to - from);
  }

 private:
  struct Point {
    double bytes{};
    double share{};
    /// The integral of the sizes over the shares, up to here.
    double sum{};
  };

  double sum_up_to(double share) const;

  std::vector<Point> points_;
};

}  // namespace fabricmark
