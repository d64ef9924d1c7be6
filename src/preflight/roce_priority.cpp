#include "preflight/roce_priority.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "base/text.hpp"

namespace fabricmark {

int roce_priority(const PortQos& port, int traffic_class, int service_level) {
  constexpr int priorities = 8;
  if (port.trust == "pcp" || (port.trust.empty() && traffic_class == 0))
    return service_level % priorities;
  const int dscp = traffic_class / 4;
  for (const std::string& entry : split(port.dscp_priorities, ' ')) {
    const Strings sides = split(entry, ':');
    if (sides.size() == 2 && std::ranges::count(expand_numbers(sides[0]), dscp) > 0)
      return static_cast<int>(whole_number(sides[1]).value_or(0));
  }
  // Without an entry, a NIC takes the upper three bits.
  return dscp / priorities;
}

}  // namespace fabricmark
