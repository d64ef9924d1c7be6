#pragma once

// What blame concludes of a case, without any words.

#include "blame/proof.hpp"
#include "model/evidence.hpp"

namespace fabricmark {

/// Why a suspect is not accused.
enum class WhyUnproven : std::int8_t {
  none,
  not_retested,
  not_reproduced,
  /// No healthy partner, or no key around it, showed that the symptom follows it.
  no_control,
  /// It is fine alone, and was slow only beside other flows.
  under_load,
  /// A worker was paused or out of CPU whenever it was slow.
  worker,
  /// Connections to it fail, while its own work.
  one_way_connections
};

struct Diagnosis {
  Part part;
  FindingKind kind{};
  Verdict severity = Verdict::warn;
  Proof proof = Proof::none;
  WhyUnproven why_unproven{};
  std::vector<Part> alternatives{};
  /// Its assessments, and those that went around it. The first shows the fault best. Whoever stores
  /// them fills in the case and the finding.
  std::vector<ObservationRecord> observations{};
  /// Its figure and a healthy part's: Gb/s or us. For a `busy` port, the share that was not ours.
  std::optional<double> measured{};
  std::optional<double> usual{};
  /// Its total, as a share of that of the NICs in the same role.
  std::optional<double> share_of_total{};
  std::int64_t link_downs{};
  /// It rests only on the totals of NICs that had several flows at once.
  bool by_totals{};
  /// What a `bypassed` port should have counted, and did.
  std::optional<PortTraffic> port_traffic{};
};

/// What became of a pair of NICs that had a bad flow in the case.
enum class PairOutcome : std::int8_t {
  /// It may have collided with other flows, and its NICs are fine.
  collided,
  suspected,
  /// An accused part explains it.
  blamed
};

struct Conclusions {
  /// The gravest first.
  std::vector<Diagnosis> diagnoses;
  /// By NicSide::index: it has carried data as fast as its peers.
  std::vector<bool> keeps_up;
  /// By transmitter and receiver.
  std::map<std::pair<Rank, Rank>, PairOutcome> pair_outcomes;
  /// The best figure of each pair that was retested.
  std::map<std::pair<Rank, Rank>, double> retested;
  /// The score of a healthy flow, and whether that flow may have collided with others.
  double usual = 0;
  bool usual_may_collide{};
  /// A NIC reaches its rate only while the rest of its host is idle.
  bool hosts_limit_nics{};
};

Conclusions conclude(const PathEvidence& evidence, const std::vector<Part>& accused);

}  // namespace fabricmark
