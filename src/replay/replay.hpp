#pragma once

// This folder reads a stored run back: to show it, to judge it by other limits, or to resume it.

#include <functional>

#include "output/report.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {

/// Feeds a stored run to `report` as a live run would, with the verdicts that it stored.
void replay(ResultReader& file, Report& report);

/// Does the same, with tallies that refer to `header` and so may outlive `file`. `keep_alive` is
/// called after each window.
void replay(ResultReader& file, const RunHeader& header, Report& report,
            const std::function<void()>& keep_alive);

}  // namespace fabricmark
