#pragma once

#include "blame/parameters.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Says whether blame may add traces and retests to this case. It examines every case without them.
bool is_retested(const Case& asked);
/// Says whether its flows should all reach one rate or latency, and so can be compared.
bool has_comparable_flows(const Case& asked);

/// Gathers what the case's settings and figures tell blame. Ranks with equal `switches` share one.
BlameParameters blame_parameters_of(const CaseTally& tally, const Case& asked,
                                    const Strings& switches);

/// Returns how often the link of each port that took part went down.
std::map<Rank, std::int64_t> link_downs_in(const CaseTally& tally);

/// Returns the case whose traffic its retests have. That of a job is a steady stream of its chunks,
/// and none is processed.
Case as_retested(Case asked);
/// Returns the window of a retest, for flows that reach about `gbps`.
WindowSettings retest_window(const Case& planned, double gbps, int mtu);

}  // namespace fabricmark
