#pragma once

#include "traffic/team.hpp"

namespace fabricmark {

/// Merges the ledgers of an engine's workers, once they have ended.
Details details_of(const std::deque<Team>& teams, const Protocol& protocol,
                   const EngineSetup& setup);

}  // namespace fabricmark
