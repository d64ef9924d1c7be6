#pragma once

// The settings table as JSON and as prose.

#include <string>

#include "model/settings_fwd.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

/// Writes every setting that has an effect as a JSON object that is itself a valid scenario. Sizes
/// are in bytes and durations in seconds.
std::string settings_record(const WindowSettings& window, const WorkloadSettings& workload);
std::string settings_record(const RunSettings& run);
/// Reads either record back. What the record lacks has its default. Throws an InputError.
AllSettings read_settings_record(const std::string& text);

/// Returns the text of scenarios/schema/scenario.schema.json.
std::string scenario_schema();

/// Returns the text of docs/settings.md.
std::string settings_reference();

/// Returns the setting's heading in the help and the reference.
std::string group_of(const Setting& setting);

/// Says what the setting accepts, such as "1B to 2GiB".
std::string accepted_values(const Setting& setting);

}  // namespace fabricmark
