#pragma once

// The shortest explanation of all the evidence, by greedy weighted set cover. A part costs a fixed
// price, plus the information needed to say which of the paths through it are bad and which are
// good. The part that explains bad paths at the lowest cost for each is taken first.

#include "blame/path_evidence.hpp"

namespace fabricmark {

using Histories = std::vector<const PathHistory*>;

struct Suspect {
  Part part;
  FindingKind symptom{};
  /// The bad paths that it explains.
  Histories paths{};
  /// The paths through it that have worked.
  Histories worked{};
  /// The parts that all of its bad paths cross too, and no good one does.
  std::vector<Part> alternatives{};
  /// How often the ports in it counted their links going down.
  std::int64_t link_downs{};
  /// It rests only on assessments that our own flows may have caused.
  bool is_hinted{};
};

/// Valid as long as `evidence`. The gravest symptom comes first. `with_hints` also explains the
/// contended flows of the NICs that nothing has cleared.
std::vector<Suspect> find_suspects(const PathEvidence& evidence, bool with_hints);

}  // namespace fabricmark
