#include "base/port_range.hpp"

#include <fmt/core.h>

#include <random>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {

PortRange parse_port_range(std::string_view text) {
  // The lower ones are for privileged processes.
  constexpr std::int64_t lowest = 1024;
  constexpr std::int64_t highest = 65535;
  // Firewalls write a range with either mark.
  const auto mark = text.find_first_of("-:");
  const auto first = whole_number(trim(text.substr(0, mark)));
  const auto last = whole_number(mark == std::string_view::npos ? "" : trim(text.substr(mark + 1)));
  if (!first || !last || *first < lowest || *first >= *last || *last > highest) {
    throw InputError(
        fmt::format("\"{}\" is not a range of ports; write it like 40000-40999, within {}-{}", text,
                    lowest, highest));
  }
  return PortRange{static_cast<std::int32_t>(*first),
                   static_cast<std::int32_t>(*last - *first + 1)};
}

std::int32_t random_port(PortRange range) {
  thread_local std::minstd_rand random(std::random_device{}());
  return range.first + std::uniform_int_distribution<std::int32_t>(0, range.count - 1)(random);
}

void refuse_full_range(PortRange data_ports) {
  throw InputError(fmt::format(
      "data_ports: every port of {}-{} is in use; widen the range, or lower qps or the number of "
      "flows at one NIC",
      data_ports.first, data_ports.first + data_ports.count - 1));
}

}  // namespace fabricmark
