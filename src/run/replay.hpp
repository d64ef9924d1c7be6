#pragma once

#include "output/report.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {

/// Feeds a stored run to `report` as a live run would, with the verdicts that it stored.
void replay(ResultReader& file, Report& report);

}  // namespace fabricmark
