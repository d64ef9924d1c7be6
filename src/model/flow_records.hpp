#pragma once

// What each flow carried in a window. Each record is a table of the result file.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_order.hpp"
#include "model/endpoint.hpp"
#include "model/row_keys.hpp"

namespace fabricmark {

enum class FlowStatus : std::int8_t {
  ok,
  starved,
  stalled,
  transport_error,
  connect_failed,
  corrupt,
  unconfirmed
};

constexpr auto names_of(FlowStatus) {
  return std::to_array<std::string_view>(
      {"ok", "starved", "stalled", "transport_error", "connect_failed", "corrupt", "unconfirmed"});
}

/// A starved flow moved data, only too slowly for its window to measure. An unconfirmed one sent
/// what its target cannot count.
constexpr bool is_failure(FlowStatus status) {
  return status != FlowStatus::ok && status != FlowStatus::starved &&
         status != FlowStatus::unconfirmed;
}

/// Where a flow's ends or windows disagree, the worse is the more specific cause.
constexpr bool is_worse(FlowStatus status, FlowStatus than) {
  using enum FlowStatus;
  constexpr std::array best_first{
      ok, starved, unconfirmed, stalled, transport_error, connect_failed, corrupt};
  return place_in(best_first, status) > place_in(best_first, than);
}

/// What one flow carried in one window. A flow is the traffic from one endpoint to another.
struct FlowRecord {
  std::int32_t case_id{};
  std::int32_t window{};
  std::int32_t workload{};
  Rank src{};
  Rank dst{};
  FlowStatus status{};
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> ops;
  std::optional<double> gbps;
  bool coarse{};
  bool over_ceiling{};
  std::optional<std::int64_t> src_bytes;
  std::optional<std::int64_t> dst_bytes;
  std::optional<std::int64_t> src_total_bytes;
  std::optional<std::int64_t> dst_total_bytes;
  double start_seconds{};
  std::optional<double> seconds;
  std::optional<std::int64_t> reverse_bytes;
  std::optional<std::int64_t> due_ops;
  std::optional<std::int64_t> posted_ops;
  std::optional<std::int64_t> sent_ops;
  std::optional<std::int64_t> lost_ops;
  std::optional<std::int64_t> checked_bytes;
  std::optional<std::int64_t> unchecked_bytes;
  std::optional<std::int64_t> corrupt_ops;
  std::optional<std::int64_t> socket_drops;
  std::optional<std::int64_t> reordered_ops;
  std::optional<std::int64_t> duplicate_ops;
  std::optional<double> jitter_us;
  std::optional<std::int64_t> retransmits;
  std::optional<double> rtt_us;
  std::optional<double> worst_gbps;
  std::optional<double> longest_stall_us;
  std::optional<std::int64_t> needless_retransmits;
  std::optional<std::int64_t> rounding_bytes;
  std::optional<std::int64_t> queue_drops;
  std::optional<std::int64_t> processing_drops;

  /// These reached the target's host, which had no room for them.
  std::int64_t receiver_drops() const {
    return socket_drops.value_or(0) + queue_drops.value_or(0) + processing_drops.value_or(0);
  }

  static constexpr const char* table = "flows";
  static constexpr auto columns() {
    using R = FlowRecord;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        workload_column<R>(),
        column("src", &R::src, "", "the initiator's rank; a read's data flows towards it"),
        column("dst", &R::dst, "", "the target's rank"),
        column("status", &R::status, "", "ok, or how it failed; `flow_errors` has the cause"),
        column("bytes", &R::bytes, "B",
               "payload known to have arrived inside the window; null if never connected or "
               "unconfirmed"),
        column("ops", &R::ops, "operations", "messages, likewise"),
        column("gbps", &R::gbps, "Gb/s", "bytes over seconds; null unless ok"),
        column("coarse", &R::coarse, "", "one completion is more than 1% of bytes"),
        column("over_ceiling", &R::over_ceiling, "",
               "above the link rate of an end, by more than rounding"),
        column("src_bytes", &R::src_bytes, "B", "the initiator's own count inside the window"),
        column("dst_bytes", &R::dst_bytes, "B",
               "the target's; null for a write or read, which it cannot see"),
        column("src_total_bytes", &R::src_total_bytes, "B",
               "the initiator's count from warm-up through the drain"),
        column("dst_total_bytes", &R::dst_total_bytes, "B", "the target's, likewise"),
        column("start_seconds", &R::start_seconds, "s",
               "when it began to count, since the window opened")
            .since(2),
        column("seconds", &R::seconds, "s",
               "how long it counted: the window less any start delay, or until its last iteration "
               "or transfer")
            .since(2),
        column("reverse_bytes", &R::reverse_bytes, "B",
               "the part of bytes that was read, and so moved towards src")
            .since(2),
        column("due_ops", &R::due_ops, "operations",
               "those that its rate asked for inside the window; null if unpaced")
            .since(2),
        column("posted_ops", &R::posted_ops, "operations",
               "those that it posted there, and not in a pause or after the last iteration was due")
            .since(2),
        column("sent_ops", &R::sent_ops, "operations",
               "messages sent from warm-up through the drain; null unless loss is counted")
            .since(2),
        column("lost_ops", &R::lost_ops, "operations", "those of them that never arrived").since(2),
        column("checked_bytes", &R::checked_bytes, "B",
               "payload that validation checked, from warm-up through the drain")
            .since(2),
        column("unchecked_bytes", &R::unchecked_bytes, "B",
               "payload that arrived and was not checked; null without validation")
            .since(2),
        column("corrupt_ops", &R::corrupt_ops, "operations", "messages that failed the check")
            .since(2),
        column("socket_drops", &R::socket_drops, "operations",
               "the lost datagrams that the target's socket had no room for; null outside UDP")
            .since(2),
        column(
            "reordered_ops", &R::reordered_ops, "operations",
            "messages that came after a later one; null unless they carry numbers and may be lost")
            .since(2),
        column("duplicate_ops", &R::duplicate_ops, "operations",
               "further copies of a message, which count nowhere else")
            .since(2),
        column("jitter_us", &R::jitter_us, "us",
               "UDP: the mean change in transit time from one arrival to the next")
            .since(2),
        column("retransmits", &R::retransmits, "segments",
               "TCP: resent by both ends, from connecting through the drain")
            .since(2),
        column("rtt_us", &R::rtt_us, "us",
               "TCP: the kernel's smoothed round trip at the end that sends the data, when it has "
               "drained")
            .since(2),
        column("worst_gbps", &R::worst_gbps, "Gb/s",
               "its slowest interval inside the window; null with iterations, and in a job")
            .since(2),
        column("longest_stall_us", &R::longest_stall_us, "us",
               "the longest that one of its queue pairs or sockets completed nothing inside the "
               "window; null if it may rest")
            .since(2),
        column("needless_retransmits", &R::needless_retransmits, "segments",
               "those of `retransmits` that the receiver already had, as after reordering")
            .since(3),
        column("rounding_bytes", &R::rounding_bytes, "B",
               "how far a count of its bytes may be off: the largest completion of each queue pair "
               "or socket, summed")
            .since(4),
        column("queue_drops", &R::queue_drops, "operations",
               "DPDK: the lost packets that the target's receive queue missed or had no buffer "
               "for; an estimate where flows share a port")
            .since(4),
        column("processing_drops", &R::processing_drops, "operations",
               "the lost messages that came while all buffers waited for `process`")
            .since(4),
    };
  }
};

struct FlowError {
  std::int32_t window{};
  std::int32_t workload{};
  Rank src{};
  Rank dst{};
  std::string cause;

  static constexpr const char* table = "flow_errors";
  static constexpr auto columns() {
    using R = FlowError;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("src", &R::src, "", "the initiator's rank"),
        column("dst", &R::dst, "", "the target's rank"),
        column("cause", &R::cause, "", "what happened, and the path that was tried"),
    };
  }
};

struct Sample {
  std::int32_t case_id{};
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  Direction direction{};
  std::optional<Rank> peer;
  Phase phase{};
  double start_seconds{};
  double seconds{};
  std::int64_t bytes{};
  std::int64_t ops{};

  static constexpr const char* table = "samples";
  static constexpr auto columns() {
    using R = Sample;
    return std::tuple{
        case_column<R>(),
        column("window", &R::window, "",
               "row of `windows`; past its end if the window did not finish"),
        workload_column<R>(),
        column("rank", &R::rank, "", "the endpoint that counted"),
        column("direction", &R::direction, "", "whether the data left it or reached it"),
        column("peer", &R::peer, "",
               "the flow's other end; null for the sum of the endpoint's flows"),
        column("phase", &R::phase, "", "only `window` counts towards results"),
        column("start_seconds", &R::start_seconds, "s", "since the window opened"),
        column("seconds", &R::seconds, "s", "length of the interval"),
        column("bytes", &R::bytes, "B", "payload known to have arrived"),
        column("ops", &R::ops, "operations", "messages, likewise"),
    };
  }
};

}  // namespace fabricmark
