#pragma once

#include "model/job.hpp"

namespace fabricmark {

/// Returns each rank's part. A trigger's home is the sender of the first transfer that waits for
/// it.
std::vector<JobPart> divide_job(const Job& job, Rank ranks);

}  // namespace fabricmark
