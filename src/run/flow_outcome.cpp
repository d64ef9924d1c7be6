#include "run/flow_outcome.hpp"

#include "base/units.hpp"

namespace fabricmark {
namespace {

std::optional<std::int64_t> bytes_in_window(const EndReport& end) {
  return end.in_window ? std::optional(end.in_window->bytes) : std::nullopt;
}

}  // namespace

FlowOutcome join_ends(const EndReport& src, const EndReport& dst, double seconds,
                      std::optional<double> ceiling_gbps) {
  const EndReport& worse = dst.status > src.status ? dst : src;
  FlowOutcome outcome{{.status = worse.status}, worse.cause};
  if (worse.status == FlowStatus::connect_failed) return outcome;

  FlowRecord& flow = outcome.record;
  const EndReport& decider = dst.decides ? dst : src;
  const Counts counts = decider.in_window.value();
  flow.bytes = counts.bytes;
  flow.ops = counts.ops;
  flow.src_bytes = bytes_in_window(src);
  flow.dst_bytes = bytes_in_window(dst);
  flow.src_total_bytes = src.total_bytes;
  flow.dst_total_bytes = dst.total_bytes;
  if (flow.status != FlowStatus::ok) return outcome;

  // Zero would be a wrong number: data moved, but no completion fell inside the window.
  if (counts.bytes == 0) {
    flow.status = FlowStatus::starved;
    outcome.cause = "nothing completed inside the window, though " +
                    format_rough_bytes(decider.total_bytes.value_or(0)) +
                    " did outside it; raise duration or lower size";
    return outcome;
  }
  flow.gbps = gigabits_per_second(static_cast<double>(counts.bytes), seconds);
  flow.coarse = decider.largest_completion * 100 > counts.bytes;
  flow.over_ceiling =
      ceiling_gbps && gigabits_per_second(static_cast<double>(counts.bytes - decider.rounding),
                                          seconds) > *ceiling_gbps;
  return outcome;
}

}  // namespace fabricmark
