#pragma once

#include "blame/inference.hpp"

namespace fabricmark {

/// Knows the parts that are suspected or already accused, which a retest of another must avoid.
class AvoidedParts {
 public:
  AvoidedParts(const PathEvidence& evidence, const std::vector<Suspect>& suspects,
               const std::vector<Part>& accused);

  /// The side belongs to such a NIC or host.
  bool contains(NicSide side) const;
  bool contains_an_end_of(const KeyedPath& path) const {
    return contains(sides_of(path)[0]) || contains(sides_of(path)[1]);
  }
  bool contains(int link) const { return parts_.contains({PartKind::link, link, Direction::tx}); }
  /// Its data or acknowledgements cross one between the switches.
  bool are_on(const KeyedPath& path) const;
  /// The endpoints that could test this side, the best first: free of the symptom, on its rail, on
  /// its switch, and near it in rank.
  std::vector<Rank> partners_for(NicSide side, FindingKind symptom, std::size_t most) const;

 private:
  const PathEvidence& evidence_;
  /// With whether it drops packets.
  std::map<Part, bool> parts_;
};

}  // namespace fabricmark
