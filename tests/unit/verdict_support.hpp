#pragma once

#include "tests/unit/simulated_cluster.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

inline constexpr const char* full_pairs = R"({"pattern": "pairs"})";
inline constexpr const char* quick_pairs = R"({"pattern": "pairs", "schedule": "quick"})";
inline constexpr Fate healthy{};
inline constexpr Fate cut_off{.status = FlowStatus::stalled};

/// A finding that accuses nothing has a question mark.
inline Strings named(const Judgement& judgement) {
  Strings names;
  for (const Finding& each : judgement.findings)
    names.push_back(headline(each) + (each.accuses() ? "" : "?"));
  return names;
}

inline const CriterionRecord& criterion(const Judgement& judgement, const std::string& name) {
  const auto found = std::ranges::find(judgement.criteria, name, &CriterionRecord::name);
  if (found == judgement.criteria.end()) throw std::runtime_error("no criterion " + name);
  return *found;
}

inline bool touches(const Situation& flow, Rank rank) {
  return flow.from == rank || flow.to == rank;
}

}  // namespace fabricmark
