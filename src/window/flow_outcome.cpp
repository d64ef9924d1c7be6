#include "window/flow_outcome.hpp"

#include <fmt/core.h>
#include <algorithm>
#include "base/arithmetic.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

std::optional<std::int64_t> bytes_in_window(const FlowEndReport& end) {
  return end.in_window ? std::optional(end.in_window->bytes) : std::nullopt;
}

/// With iterations or in a job, a flow lasts from the initiator's start to the last completion at
/// the end that counts.
void set_time(FlowRecord& flow, const FlowEndReport& src, const FlowEndReport& decider,
              const FlowParameters& parameters) {
  flow.start_seconds = to_seconds(parameters.start_delay);
  if (parameters.length) flow.seconds = to_seconds(*parameters.length);
  const auto finished = decider.in_window ? decider.finished : src.finished;
  if (parameters.length || !finished) return;
  flow.start_seconds += to_seconds(src.started);
  if (*finished > src.started) flow.seconds = to_seconds(*finished - src.started);
}

void set_counts(FlowRecord& flow, const FlowEndReport& src, const FlowEndReport& dst,
                const FlowParameters& parameters) {
  const FlowEndReport& decider = dst.decides ? dst : src;
  if (decider.in_window) {
    flow.bytes = decider.in_window->bytes;
    flow.ops = decider.in_window->ops;
    flow.reverse_bytes = decider.reverse_bytes;
    flow.rounding_bytes = decider.rounding;
  }
  flow.src_bytes = bytes_in_window(src);
  flow.dst_bytes = bytes_in_window(dst);
  flow.src_total_bytes = src.total_bytes;
  flow.dst_total_bytes = dst.total_bytes;
  if (parameters.paced) {
    flow.due_ops = src.due_ops;
    flow.posted_ops = src.posted_ops;
  }
  if (parameters.lossy && dst.in_window) {
    flow.sent_ops = src.total_ops;
    flow.lost_ops = std::max<std::int64_t>(0, src.total_ops - dst.total_ops);
  }
  if (parameters.validate) {
    flow.checked_bytes = src.checked_bytes + dst.checked_bytes;
    flow.unchecked_bytes =
        std::max<std::int64_t>(0, decider.total_bytes.value_or(0) - *flow.checked_bytes);
    flow.corrupt_ops = src.corrupt_ops + dst.corrupt_ops;
  }
}

void set_health(FlowRecord& flow, const FlowHealth& src, const FlowHealth& dst,
                const FlowHealth& decider) {
  // The exact count comes first, and no count explains more than was lost.
  const auto within_loss = [&](std::optional<std::int64_t> drops) {
    return drops
               ? std::optional(std::min(*drops, flow.lost_ops.value_or(0) - flow.receiver_drops()))
               : std::nullopt;
  };
  flow.processing_drops = within_loss(dst.processing_drops);
  flow.socket_drops = within_loss(dst.socket_drops);
  flow.queue_drops = within_loss(dst.queue_drops);
  flow.reordered_ops = dst.reordered_ops;
  flow.duplicate_ops = dst.duplicate_ops;
  flow.jitter_us = dst.jitter_us;
  flow.retransmits = src.retransmits;
  add_to(flow.retransmits, dst.retransmits);
  flow.needless_retransmits = src.needless_retransmits;
  add_to(flow.needless_retransmits, dst.needless_retransmits);
  flow.rtt_us = src.rtt_us ? src.rtt_us : dst.rtt_us;
  flow.worst_gbps = decider.worst_gbps;
  flow.longest_stall_us = decider.longest_stall_us;
}

/// Finds the faults that neither end can see alone.
std::pair<FlowStatus, std::string> compare_ends(const FlowEndReport& src, const FlowEndReport& dst,
                                                const FlowParameters& parameters) {
  if (src.atomics != dst.atomics) {
    return {FlowStatus::corrupt,
            fmt::format("the target's word shows {} atomics, but {} completed ({})",
                        dst.atomics.value_or(0), src.atomics.value_or(0), src.path)};
  }
  if (!parameters.lossy) return {};
  if (!dst.in_window)
    return {FlowStatus::unconfirmed,
            "the target of a plain UC write cannot count what arrives; use write_imm or validate"};
  if (src.total_ops > 0 && dst.total_ops == 0) {
    return {FlowStatus::stalled, fmt::format("none of {} arrived; it never worked ({})",
                                             counted(src.total_ops, "message"), src.path)};
  }
  // At a low rate, a few losses in a row would look the same.
  constexpr std::int64_t fewest_for_an_outage = 10;
  if (src.last_moved - dst.last_moved > parameters.flow_timeout &&
      src.total_ops - dst.total_ops >= fewest_for_an_outage) {
    return {FlowStatus::stalled,
            fmt::format("nothing more arrived; it died after about {:.1f} s ({})",
                        to_seconds(dst.last_moved - src.started), src.path)};
  }
  if (parameters.timed && dst.total_ops > 0 &&
      (!src.last_answer || dst.last_moved - *src.last_answer > parameters.flow_timeout)) {
    return {FlowStatus::stalled, fmt::format("its messages arrived, but no {}reply came back ({})",
                                             src.last_answer ? "further " : "", src.path)};
  }
  return {};
}

/// A socket takes bytes that may never arrive, so the end that counts arrivals has the last word.
std::string cause_of(const FlowEndReport& end, const FlowEndReport& decider) {
  if (!end.broke) return end.cause;
  if (!end.worked_earlier && (!end.lasted || decider.total_bytes == 0))
    return fmt::format("{}; it never worked ({})", end.cause, end.path);
  return fmt::format("{}; it died after about {:.1f} s ({})", end.cause,
                     to_seconds(end.lasted.value_or(0)), end.path);
}

}  // namespace

FlowOutcome join_ends(const FlowEndReport& src, const FlowEndReport& dst,
                      const FlowParameters& parameters) {
  const FlowEndReport& worse = is_worse(dst.status, src.status) ? dst : src;
  const FlowEndReport& decider = dst.decides ? dst : src;
  FlowOutcome outcome{{.status = worse.status}, cause_of(worse, decider)};
  FlowRecord& flow = outcome.record;
  set_time(flow, src, decider, parameters);
  if (worse.status == FlowStatus::connect_failed) return outcome;

  set_counts(flow, src, dst, parameters);
  set_health(flow, src.health, dst.health, decider.health);
  if (flow.status == FlowStatus::ok)
    std::tie(flow.status, outcome.cause) = compare_ends(src, dst, parameters);
  if (flow.status != FlowStatus::ok) return outcome;

  // A job's flow may have had no work, which shows neither that it is broken nor that it works.
  if (parameters.in_job && (flow.bytes.value_or(0) == 0 || !flow.seconds)) {
    flow.status = FlowStatus::unconfirmed;
    outcome.cause = src.due_ops == 0
                        ? "none of its transfers became due"
                        : "the window ended before any of its data was known to arrive";
    return outcome;
  }
  // Zero would be a wrong number: data moved, but no completion fell inside the window.
  if (flow.bytes == 0 || !flow.seconds) {
    flow.status = FlowStatus::starved;
    outcome.cause = parameters.length
                        ? fmt::format(
                              "nothing completed inside the window, though {} did outside "
                              "it; raise duration or {}",
                              format_rough_bytes(decider.total_bytes.value_or(0)),
                              parameters.paced ? "the rate" : "lower size")
                        : "it had too few operations to be timed; raise iterations";
    return outcome;
  }

  const auto gbps = [&](std::int64_t bytes) {
    return gigabits_per_second(static_cast<double>(bytes), *flow.seconds);
  };
  flow.gbps = gbps(*flow.bytes);
  flow.coarse = parameters.length && decider.largest_completion * 100 > *flow.bytes;
  const auto one_way = std::max(decider.reverse_bytes, *flow.bytes - decider.reverse_bytes);
  flow.over_ceiling =
      parameters.ceiling_gbps && gbps(one_way - decider.rounding) > *parameters.ceiling_gbps;
  return outcome;
}

PathRecord join_lane_ends(const FlowEndReport& src, const FlowEndReport& dst,
                          const FlowParameters& parameters) {
  const FlowRecord lane = join_ends(src, dst, parameters).record;
  return {.src_port = src.key.src_port,
          .dst_port = src.key.dst_port,
          // A lane has no rate to be wrong, and may have been given no work.
          .status = lane.status == FlowStatus::starved ? FlowStatus::ok : lane.status,
          .bytes = lane.bytes,
          .retransmits = lane.retransmits ? std::optional(*lane.retransmits -
                                                          lane.needless_retransmits.value_or(0))
                                          : std::nullopt,
          .longest_stall_us = lane.longest_stall_us};
}

}  // namespace fabricmark
