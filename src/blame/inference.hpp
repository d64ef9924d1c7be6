#pragma once

// Explains all the evidence with the fewest parts, by greedy weighted set cover. A part costs a
// fixed price, plus the information needed to say which of the paths through it are bad and which
// are good. The part that explains bad paths at the lowest cost for each is taken first.

#include "blame/path_evidence.hpp"

namespace fabricmark {

using Histories = std::vector<const PathHistory*>;

/// A part that would explain some bad paths. `prove` decides whether it is accused.
struct Suspect {
  Part part;
  FindingKind symptom{};
  /// It explains these bad paths.
  Histories paths{};
  /// These paths through it have worked.
  Histories worked{};
  /// All of its bad paths cross these parts too, and no good path does.
  std::vector<Part> alternatives{};
  /// Its ports counted their links going down so many times.
  std::int64_t link_downs{};
  /// It rests only on assessments that our own flows may have caused.
  bool is_hinted{};
};

/// The suspects point into `evidence`, and the gravest symptom comes first. `with_hints` also
/// explains the contended flows of the NICs that nothing has cleared.
std::vector<Suspect> find_suspects(const PathEvidence& evidence, bool with_hints);

}  // namespace fabricmark
