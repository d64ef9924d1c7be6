#pragma once

// The settings table as JSON and as prose.

#include <string>

#include "model/settings_fwd.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

/// Every setting that has an effect, as a JSON object that is itself a valid scenario. Sizes are
/// in bytes and durations in seconds.
std::string settings_record(const WindowSettings& window, const WorkloadSettings& workload);
std::string settings_record(const RunSettings& run);
/// The reverse of either. What the record lacks has its default. Throws an InputError.
AllSettings read_settings_record(const std::string& text);

/// scenarios/schema/scenario.schema.json
std::string scenario_schema();

/// docs/settings.md
std::string settings_reference();

/// Its heading in the help and the reference.
std::string group_of(const Setting& setting);

/// What the setting accepts, such as "1B to 2GiB".
std::string accepted_values(const Setting& setting);

}  // namespace fabricmark
