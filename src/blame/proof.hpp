#pragma once

// A suspect is accused once its symptom comes again on one key alone, and follows the part.

#include "blame/avoided_parts.hpp"

namespace fabricmark {

/// How far the proof against one suspect has got, and which retests it still needs.
struct ProofState {
  /// This path shows the fault best. It is null if the suspect has no bad path.
  const PathHistory* best_path{};
  /// These good paths go around the part. One joins the same two NICs on another key, or where they
  /// have only one route, each NIC has one with another partner.
  Histories around{};
  bool reproduces{};
  bool follows{};
  /// These retests would take the proof further. A key without ports stands for any.
  std::vector<std::pair<KeyedPath, RetestTraffic>> wanted{};
  /// Other keys between the ends of `best_path` should be traced.
  bool wants_keys{};
  /// Some pair whose other links have passed should cross the link.
  bool wants_a_crossing{};
  /// The proof still needs a fan of these flows.
  std::vector<KeyedPath> fan{};

  bool is_complete() const { return reproduces && follows; }
};

ProofState prove(const PathEvidence& evidence, const Suspect& suspect,
                 const std::vector<Suspect>& suspects, const AvoidedParts& avoided);

}  // namespace fabricmark
