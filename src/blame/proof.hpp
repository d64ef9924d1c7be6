#pragma once

// What it takes to accuse a suspect: its symptom comes again on one key alone, and follows the
// part.

#include "blame/avoided_parts.hpp"

namespace fabricmark {

struct ProofState {
  /// The path that shows the fault best; null if it has none.
  const PathHistory* best_path{};
  /// The same two NICs on a key that goes around the part.
  const PathHistory* around{};
  bool reproduces{};
  bool follows{};
  /// The retests that would take it further. A key without ports stands for any.
  std::vector<std::pair<KeyedPath, RetestTraffic>> wanted{};
  /// Other keys between the ends of `best_path` should be traced.
  bool wants_keys{};
  /// The flows of the fan that it lacks.
  std::vector<KeyedPath> fan{};

  bool is_complete() const { return reproduces && follows; }
};

ProofState prove(const PathEvidence& evidence, const Suspect& suspect,
                 const std::vector<Suspect>& suspects, const AvoidedParts& avoided);

}  // namespace fabricmark
