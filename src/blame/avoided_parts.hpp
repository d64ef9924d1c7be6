#pragma once

#include "blame/inference.hpp"

namespace fabricmark {

/// The parts that are suspected or already accused, which a retest of another part must avoid.
class AvoidedParts {
 public:
  AvoidedParts(const PathEvidence& evidence, const std::vector<Suspect>& suspects,
               const std::vector<Part>& accused);

  /// Says whether the side belongs to such a NIC or host.
  bool contains(NicSide side) const;
  bool contains_an_end_of(const KeyedPath& path) const {
    return contains(sides_of(path)[0]) || contains(sides_of(path)[1]);
  }
  bool contains(int link) const { return parts_.contains({PartKind::link, link, Direction::tx}); }
  /// Says whether the path's data or acknowledgements cross such a part between the switches.
  bool are_on(const KeyedPath& path, const Part& except = {}) const;
  /// Returns the endpoints that could test this side. The best come first: those that are free of
  /// the symptom, on its rail, on its switch, and near it in rank. Those whose only route would
  /// meet such a part are left out.
  std::vector<Rank> partners_for(NicSide side, FindingKind symptom, std::size_t most) const;

 private:
  const PathEvidence& evidence_;
  /// The value says whether the part drops packets.
  std::map<Part, bool> parts_;
};

}  // namespace fabricmark
