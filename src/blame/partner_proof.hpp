#pragma once

// The steps of a proof where the forwarding tables give two NICs their one route, so that only
// other partners can go through a part or around it. Each adds to `state` the retests that it
// lacks.

#include "blame/proof.hpp"

namespace fabricmark {

/// Says whether the `confirmed` bad paths of a NIC that is alone on its switch have no link in
/// common. It asks for those of the `healthy` partners whose routes would show that.
bool is_bad_with_partners_apart(const PathEvidence& evidence, const Suspect& suspect,
                                const Histories& confirmed, const std::vector<Rank>& healthy,
                                ProofState& state);

/// Two faults elsewhere can spoil the same routes as one link, switch or set of uplinks. So that
/// must be bad on a route whose other links have passed, or are given as its alternatives.
bool is_the_only_part_in_doubt(const PathEvidence& evidence, const Suspect& suspect,
                               ProofState& state);

/// Each NIC of the best path must have been fine with another partner since the fault began, for
/// one of them may have gone bad meanwhile.
bool has_fine_ends_around_it(const PathEvidence& evidence, const Suspect& suspect,
                             const AvoidedParts& avoided, ProofState& state);

}  // namespace fabricmark
