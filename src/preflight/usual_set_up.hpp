#pragma once

// What the majority of a run's hosts and NICs are like.

#include <map>

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Each is empty in a tie.
struct UsualAddressing {
  std::string gid_kind;
  /// This is the P_Key of a full member.
  std::optional<std::int32_t> partition;
};
/// The key is the rail.
std::map<int, UsualAddressing> usual_addressing(const std::vector<Endpoint>& endpoints);

/// Returns the commonest number of NICs on a host, and in a tie the largest number.
std::int64_t usual_nic_count(const std::vector<Endpoint>& endpoints);

/// Sums up a run for its retest.
UsualSetUp usual_set_up(const RunHeader& header, const RunSettings& run);

}  // namespace fabricmark
