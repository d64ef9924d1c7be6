#pragma once

#include "blame/parameters.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Whether blame may add traces and retests to this case. Every case is examined without them.
bool is_retested(const Case& asked);
/// Whether its flows should all reach one rate or latency, and so can be compared.
bool has_comparable_flows(const Case& asked);

/// What the case's own settings and figures tell blame. Ranks with equal `switches` are taken to
/// share one.
BlameParameters blame_parameters_of(const CaseTally& tally, const Case& asked,
                                    const std::vector<Endpoint>& endpoints,
                                    const Strings& switches);

/// Of the ports that took part.
std::map<Rank, std::int64_t> link_downs_in(const CaseTally& tally);

/// The window of a retest, for flows that reach about `gbps`.
WindowSettings retest_window(const Case& asked, double gbps, int mtu);

}  // namespace fabricmark
