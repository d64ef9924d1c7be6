#pragma once

#include "output/report.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// Passes a stored run on to `report`, judged anew by the limits of `flags`. Blame draws on the
/// stored retests, and says which suspects had none.
std::unique_ptr<Report> rejudged(std::unique_ptr<Report> report, std::vector<FlagValue> flags);

}  // namespace fabricmark
