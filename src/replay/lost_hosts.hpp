#pragma once

// The findings about hosts that a run lost on its way.

#include "model/host_loss.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// Makes one finding for each host that the losses of one break name. Where two hosts stopped
/// hearing each other and a survey found only one of them gone, the other gets none.
std::vector<Finding> find_lost(const std::vector<HostLoss>& losses, const std::string& found_utc);

/// Takes from `stored` the findings about the break that ended `launch`, and returns them weighed
/// against the `losses` that the head knows of and the hosts that are `absent` now.
std::vector<Finding> settle_break(std::vector<Finding>& stored, const LaunchRecord& launch,
                                  const std::vector<HostLoss>& losses,
                                  const std::vector<Finding>& absent, const std::string& found_utc);

/// The head calls this when no rank is left to record the losses. Throws if it does not see that
/// unfinished file.
void add_losses_to_file(const std::string& path, const std::vector<HostLoss>& losses);

}  // namespace fabricmark
