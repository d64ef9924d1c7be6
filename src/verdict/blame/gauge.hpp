#pragma once

#include "model/settings_fwd.hpp"
#include "verdict/blame/casebook.hpp"
#include "verdict/floors.hpp"

namespace fabricmark {

/// Tells what is wrong with a flow, by what is usual in its case.
class Gauge {
 public:
  /// The case has one workload. `endpoints` must outlive it.
  Gauge(const CaseTally& tally, const Case& asked, const std::vector<Endpoint>& endpoints);

  /// `tally` is the case's, or that of one of its retests. The share is left to `rate`.
  Attempt read(const CaseTally& tally, const FlowTotal& flow) const;
  /// Sets the share from the figure. A flow `alone` is held to what healthy ones got alone, if
  /// known.
  void rate(Attempt& attempt, bool alone) const;
  /// Takes flows between healthy endpoints that ran alone.
  void calibrate(const std::vector<Attempt>& controls);

  bool judges_speed() const { return yardstick_.has_value(); }
  Yardstick yardstick() const { return yardstick_.value_or(Yardstick()); }
  bool times_latency() const { return timed_; }
  /// The figure that a healthy flow would have there.
  double usual_figure(Rank from, Rank to, bool alone) const;
  std::optional<double> ceiling(Rank from, Rank to) const;
  /// A slow part fails its case under this share, and warns above it.
  double fails_below() const { return fails_below_; }

 private:
  struct Loss {
    std::int64_t events = 0;
    double share = 0;
  };

  Loss loss_of(const CaseTally& tally, const FlowTotal& flow) const;
  double merit_of(const Attempt& attempt) const;
  void measure_speed(const CaseTally& tally, const Case& asked);

  const std::vector<Endpoint>* endpoints_;
  EndpointCeilings ceilings_;
  bool timed_;
  bool judges_loss_ = false;
  bool judges_stalls_ = false;
  double lossy_from_ = 0;
  double stall_from_us_ = 0;
  std::optional<Yardstick> yardstick_;
  std::optional<double> usual_alone_;
  double fails_below_ = 0;
};

}  // namespace fabricmark
