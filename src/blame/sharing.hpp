#pragma once

#include <span>

#include "blame/observation.hpp"
#include "fabric/fabric.hpp"

namespace fabricmark {

/// What an observation may have shared with our other flows in its window.
struct Sharing {
  /// Another flow is likely to have crossed one of its links, so it raises no suspicion.
  bool links{};
  /// It ran beside a flow whose route is unknown. It can raise a suspicion, but not confirm one.
  bool unknown_links{};
  /// A full queue on the way back delays its acknowledgements.
  bool way_back{};
  bool hosts{};
};

/// Returns an entry for each observation. Those of a window must be next to each other.
std::vector<Sharing> find_sharing(const Fabric& fabric, std::span<const Observation> observations,
                                  bool roce);

}  // namespace fabricmark
