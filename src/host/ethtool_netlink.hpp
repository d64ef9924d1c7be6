#pragma once

// What an interface's driver tells over ethtool's netlink family, from Linux 5.13 on.

#include "host/module_memory.hpp"

namespace fabricmark {

/// What the driver does not count is empty, and so is everything while FEC is off.
struct FecStatistics {
  std::optional<std::int64_t> corrected_blocks{};
  std::optional<std::int64_t> uncorrectable_blocks{};
  std::optional<std::int64_t> corrected_bits{};
  std::vector<FecBin> histogram{};
  /// Why the kernel gave no answer.
  std::string refusal{};
};

FecStatistics read_fec_statistics(const std::string& interface);

/// Takes them from the attributes of an answer to ETHTOOL_MSG_FEC_GET.
FecStatistics parse_fec_statistics(std::string_view attributes);

/// Reads the module in the interface's port, which takes CAP_NET_ADMIN.
ModuleBytes read_module_bytes(const std::string& interface, const ModuleRange& range);

}  // namespace fabricmark
