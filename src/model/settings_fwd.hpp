#pragma once

// This is for headers that only pass settings on. A new setting then recompiles only the code that
// reads its struct.

namespace fabricmark {

struct RunSettings;
struct WindowSettings;
struct WorkloadSettings;
struct Workload;
struct Case;
struct Scenario;

}  // namespace fabricmark
