#pragma once
// How the symptoms that an observation can have compare with each other.

#include <algorithm>

#include "model/finding_kinds.hpp"

namespace fabricmark {

/// The flow failed, which neither chance nor other traffic explains.
constexpr bool is_broken(FindingKind symptom) {
  return symptom == FindingKind::unreachable || symptom == FindingKind::corrupting;
}

/// The flow failed or stalled. Unlike slowness and loss, a later good window does not undo that.
constexpr bool is_broken_or_stalled(FindingKind symptom) {
  return is_broken(symptom) || symptom == FindingKind::intermittent;
}

constexpr bool is_graver(FindingKind symptom, FindingKind than) {
  using enum FindingKind;
  constexpr std::array mildest_first{none, slow, lossy, intermittent, corrupting, unreachable};
  return std::ranges::find(mildest_first, symptom) > std::ranges::find(mildest_first, than);
}

}  // namespace fabricmark
