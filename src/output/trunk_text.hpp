// The loads of the cables between switches, in the terminal report.
#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

void print_trunks(const TextLines& out, const CaseTally& tally);

// These two are empty for a case without trunk loads.
std::string imbalance_cell(const CaseTally& tally);
/// Returns the rate of the busiest trunk in any window.
std::string busiest_trunk_cell(const CaseTally& tally);
/// Says why the loads are not exact, and is empty if they are.
std::string doubt_about_trunks(const CaseTally& tally);

}  // namespace fabricmark
