#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fabricmark {

struct PortRange {
  std::int32_t first{};
  std::int32_t count{};
};

/// Throws an InputError without a place unless `text` is FIRST-LAST.
PortRange parse_port_range(std::string_view text);

/// Any port of `range`, and another at each call.
std::int32_t random_port(PortRange range);

/// Calls `take(port)`, which returns 0 or an errno, until a port of `range` is not in use, and
/// returns its last result. Without a range the port is 0, which leaves the choice to the kernel.
template <class Take>
int take_free_port(std::optional<PortRange> range, Take&& take) {
  if (!range) return take(std::uint16_t{0});
  // Ranks that share an address would otherwise all try the same ports, and take the same routes.
  const std::int32_t start = random_port(*range) - range->first;
  int error = EADDRINUSE;
  for (std::int32_t step = 0; step < range->count && error == EADDRINUSE; ++step)
    error = take(static_cast<std::uint16_t>(range->first + (start + step) % range->count));
  return error;
}

[[noreturn]] void refuse_full_range(PortRange data_ports);

/// As take_free_port, for a flow and the setting data_ports. It throws if the range is used up,
/// since that says nothing about the flow. A port that a retest has `pinned` is tried first.
template <class Take>
int take_data_port(std::optional<PortRange> data_ports, Take&& take, std::int32_t pinned = 0) {
  if (pinned != 0 && take(static_cast<std::uint16_t>(pinned)) == 0) return 0;
  const int error = take_free_port(data_ports, take);
  if (error == EADDRINUSE && data_ports) refuse_full_range(*data_ports);
  return error;
}

}  // namespace fabricmark
