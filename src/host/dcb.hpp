#pragma once

// An Ethernet port's priorities, from the kernel's data center bridging interface.

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace fabricmark {

/// pfc, trust and dscp_priorities; empty if the driver has no DCB.
StringMap read_dcb(const std::string& interface);

/// The same, from the attributes of an answer to DCB_CMD_IEEE_GET.
StringMap parse_dcb(std::string_view attributes);

}  // namespace fabricmark
