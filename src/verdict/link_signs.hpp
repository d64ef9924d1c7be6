#pragma once

// What one port's counts and module say against its link, by the limits and against its peers.

#include <map>

#include "model/findings.hpp"
#include "model/link_health.hpp"

namespace fabricmark {

enum class LinkSymptom : std::int8_t {
  stayed_down,
  went_down,
  retrained,
  /// Symbols or packets were still wrong after FEC.
  errors,
  /// Packets were bad at a port without FEC counts, so a switch may only have passed them on.
  bad_packets,
  /// Its errors after FEC are within the limit, but far over those of its peers.
  more_than_peers,
  lost_blocks,
  recoveries,
  raw_errors,
  fec_margin,
  saturated,
  module
};

FindingKind kind_of_symptom(LinkSymptom symptom);

struct LinkSign {
  LinkSymptom symptom{};
  Verdict severity = Verdict::warn;
  std::int64_t count{};
  /// These are bit error rates, rates in Gb/s, or the module's figures.
  std::optional<double> measured{};
  std::optional<double> limit{};
  /// This is the peers' median, if only that makes it a sign.
  std::optional<double> peers{};
  ModuleRecord module{};
};

/// The errors of the port's own link that are left after FEC. It is empty if none are counted.
std::optional<std::int64_t> own_errors(const PortRecord& port);
/// The bits in which the port would have counted such an error.
std::optional<double> watched_bits(const PortRecord& port);

/// Returns the sign of a link that went down or trained lower, which both of its ends show.
std::optional<LinkSign> sign_of_training(const PortRecord& port);

/// The lane has too little light for a link that is up.
bool is_unused_lane(const ModuleRecord& figure);

/// Returns the sign of the figure that is furthest beyond a limit of its module.
std::optional<LinkSign> sign_of_module(const std::vector<ModuleRecord>& figures);

/// Holds the errors that a port received to the limits, and to the ports of its kind and rate.
class PortErrorJudge {
 public:
  explicit PortErrorJudge(const std::vector<PortRecord>& ports);
  std::vector<LinkSign> signs_of(const PortRecord& port) const;
  /// Holds the sum of the counts of several ports of one kind to the limits.
  std::optional<LinkSign> sign_of_sum(const PortRecord& sum) const;

  using Kind = std::tuple<bool, std::optional<double>, std::optional<std::int32_t>>;
  static Kind kind_of(const PortRecord& port) {
    return {port.is_infiniband, port.gbps, port.lanes};
  }

 private:
  /// The more ports there are, the more errors the unluckiest has by chance.
  double ports_;
  /// These are the median rates after and before FEC.
  std::map<Kind, double> usual_;
  std::map<Kind, double> usual_raw_;
};

}  // namespace fabricmark
