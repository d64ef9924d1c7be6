#pragma once

#include "retest/first_run.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// Says whether `fabricmark retest` takes this setting. Those that decide a verdict stay as the
/// first run had them.
bool concerns_retest(const Setting& setting);

/// Returns the first run's scenario for `hosts`. `stored` is its command line, and `given` the
/// retest's own. A host that `names` has is launched by that name. Throws an InputError if a
/// variable that the file has masked is not given again.
ScenarioSource retest_scenario(const FirstRun& first, ScenarioSource stored,
                               const ParsedScenario& given, const Strings& hosts,
                               const StringMap& names);

}  // namespace fabricmark
