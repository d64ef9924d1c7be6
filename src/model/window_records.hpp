#pragma once

// What a window measures beside its flows. Each record is a table of the result file.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/choices.hpp"
#include "model/endpoint.hpp"
#include "model/row_keys.hpp"

namespace fabricmark {

struct WindowRecord {
  std::int32_t window{};
  std::int32_t case_id{};
  std::int32_t repeat{};
  std::int64_t opened_unix_ns{};
  double seconds{};
  double warmup_seconds{};
  double cooldown_seconds{};
  std::optional<double> start_skew_us;
  std::optional<double> stop_skew_us;
  double clock_uncertainty_us{};
  std::int32_t round{};
  bool trial{};
  bool retest{};

  static constexpr const char* table = "windows";
  static constexpr auto columns() {
    using R = WindowRecord;
    return std::tuple{
        column("window", &R::window, "", "the row number; only a finished window has a row"),
        case_column<R>(),
        column("repeat", &R::repeat, "", "which repeat of the case, from 0"),
        column("opened_unix_ns", &R::opened_unix_ns, "ns",
               "when it opened, by rank 0's wall clock"),
        column("seconds", &R::seconds, "s",
               "its length, without warm-up and cool-down; with iterations or only jobs, until "
               "the last flow or transfer ended"),
        column("warmup_seconds", &R::warmup_seconds, "s", "how long traffic ran before it"),
        column("cooldown_seconds", &R::cooldown_seconds, "s", "how long traffic ran after it"),
        column("start_skew_us", &R::start_skew_us, "us",
               "from the first sender's start to the last's"),
        column("stop_skew_us", &R::stop_skew_us, "us",
               "from the first sender's stop to the last's"),
        column("clock_uncertainty_us", &R::clock_uncertainty_us, "us", "the largest in `timing`"),
        column("round", &R::round, "", "which round of that repeat, from 0").since(2),
        column("trial", &R::trial, "", "a step of a search, and no part of its case's figures")
            .since(2),
        column("retest", &R::retest, "", "a retest of suspects, and no part of them either")
            .since(3),
    };
  }
};

/// How well one rank kept to a window.
struct TimingRecord {
  std::int32_t window{};
  Rank rank{};
  double clock_offset_us{};
  std::optional<double> clock_drift_ppm;
  double clock_uncertainty_us{};
  std::optional<double> first_start_us;
  std::optional<double> last_start_us;
  std::optional<double> first_stop_us;
  std::optional<double> last_stop_us;
  std::int32_t workers{};
  bool yielded{};
  bool shared_with_main{};
  std::optional<double> paused_us;

  static constexpr const char* table = "timing";
  static constexpr auto columns() {
    using R = TimingRecord;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "row of `endpoints`"),
        column("clock_offset_us", &R::clock_offset_us, "us",
               "its clock minus rank 0's, before the window"),
        column("clock_drift_ppm", &R::clock_drift_ppm, "ppm",
               "how fast its clock runs; null until that can be told from the error"),
        column("clock_uncertainty_us", &R::clock_uncertainty_us, "us",
               "bound on the error of the offset"),
        column("first_start_us", &R::first_start_us, "us",
               "its first sending worker's start, after the agreed instant"),
        column("last_start_us", &R::last_start_us, "us",
               "its last sending worker's start, likewise"),
        column("first_stop_us", &R::first_stop_us, "us",
               "its first sending worker's stop, after the end of the cool-down"),
        column("last_stop_us", &R::last_stop_us, "us", "its last sending worker's stop, likewise"),
        column("workers", &R::workers, "", "timed threads, over all workloads"),
        column("yielded", &R::yielded, "", "they lacked a core each, and yielded when idle"),
        column("shared_with_main", &R::shared_with_main, "",
               "no core was left for the main thread, so it ran on theirs"),
        column("paused_us", &R::paused_us, "us",
               "the most of the window that one of its workers missed, in pauses of several ms"),
    };
  }
};

/// The sum of a workload's flows in one window.
struct TotalRecord {
  std::int32_t window{};
  std::int32_t workload{};
  std::int64_t flows{};
  std::int64_t failed_flows{};
  std::optional<double> gbps;
  std::optional<double> mops;
  std::optional<double> seconds;

  static constexpr const char* table = "totals";
  static constexpr auto columns() {
    using R = TotalRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("flows", &R::flows, "", "its rows in `flows`"),
        column("failed_flows", &R::failed_flows, "", "those that failed; a starved one has not"),
        column("gbps", &R::gbps, "Gb/s", "all that arrived, over all flows; null if none is ok"),
        column("mops", &R::mops, "Mop/s", "messages, likewise"),
        column("seconds", &R::seconds, "s", "from the first flow's start to the last one's end")
            .since(2),
    };
  }
};

/// How many operations of a mix were of one kind and size.
struct OperationRecord {
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  Operation op{};
  std::int64_t size{};
  std::int64_t ops{};

  static constexpr const char* table = "operations";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = OperationRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column(
            "rank", &R::rank, "",
            "the endpoint that counted: the initiator over RC, else the one that knew of arrival"),
        column("op", &R::op, "", "one operation of the workload's mix"),
        column("size", &R::size, "B", "its message size"),
        column("ops", &R::ops, "operations", "those known to have arrived inside the window"),
    };
  }
};

/// How often and how long a rank waited for one peer in lock-step.
struct WaitRecord {
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  Rank peer{};
  std::int64_t times_last{};
  double waited_us{};
  std::int64_t times_given_up{};

  static constexpr const char* table = "waits";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = WaitRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("rank", &R::rank, "", "the endpoint that waited, in a lock-step workload"),
        column("peer", &R::peer, "", "the one that it waited for"),
        column("times_last", &R::times_last, "iterations",
               "how often that was the last of two or more peers"),
        column("waited_us", &R::waited_us, "us", "how long it was the only one missing, in all"),
        column("times_given_up", &R::times_given_up, "iterations",
               "how often the rank went on without it"),
    };
  }
};

/// How hard one timed thread worked inside the window.
struct WorkerRecord {
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  bool sends{};
  std::optional<double> cpu_share;
  std::optional<double> busy_share;
  std::optional<std::int64_t> missed_packets;
  std::optional<std::int64_t> bad_packets;
  std::optional<std::int64_t> buffer_shortages;

  /// Whether the worker hardly ever waited, so that the network could have taken more.
  bool is_saturated() const { return busy_share >= 0.95; }

  static constexpr const char* table = "workers";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = WorkerRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("rank", &R::rank, "", "row of `endpoints`"),
        column("sends", &R::sends, "", "it initiates or streams, and does not only receive"),
        column("cpu_share", &R::cpu_share, "cores",
               "its CPU time, polling included; null with iterations"),
        column("busy_share", &R::busy_share, "",
               "the part of the time in which it had work; null too for latency in a closed loop"),
        column("missed_packets", &R::missed_packets, "packets",
               "DPDK: its port's imissed, from connecting through the drain; of the workers that "
               "share a port, the first has its counts")
            .since(4),
        column("bad_packets", &R::bad_packets, "packets", "ierrors, likewise").since(4),
        column("buffer_shortages", &R::buffer_shortages, "", "rx_nombuf, likewise").since(4),
    };
  }
};

enum class TrialOutcome : std::int8_t { passed, lost, behind, failed, receiver };
constexpr auto names_of(TrialOutcome) {
  return std::to_array<std::string_view>({"passed", "lost", "behind", "failed", "receiver"});
}

/// One step of a search for the highest rate, or for the longest burst.
struct TrialRecord {
  std::int32_t window{};
  std::int32_t workload{};
  std::optional<double> offered_gbps;
  double sent_gbps{};
  double arrived_gbps{};
  double loss{};
  double loss_limit{};
  TrialOutcome outcome{};
  std::optional<double> burst_us;
  std::optional<double> rest_us;
  std::optional<double> burst_bytes;
  std::optional<double> burst_ops;

  double rate_gbps() const { return offered_gbps.value_or(sent_gbps); }

  static constexpr const char* table = "trials";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = TrialRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("offered_gbps", &R::offered_gbps, "Gb/s", "the rate of each flow; null if unpaced"),
        column("sent_gbps", &R::sent_gbps, "Gb/s", "what a flow sent, on average"),
        column("arrived_gbps", &R::arrived_gbps, "Gb/s", "the slowest flow's goodput"),
        column("loss", &R::loss, "", "the share of its messages that the worst flow lost"),
        column("loss_limit", &R::loss_limit, "", "the most that passes"),
        column("outcome", &R::outcome, "",
               "behind if a generator could not hold the rate, failed if a flow did, and receiver "
               "if only the receiving hosts dropped a burst's messages"),
        column("burst_us", &R::burst_us, "us", "each burst's length; null in a search for a rate")
            .since(4),
        column("rest_us", &R::rest_us, "us", "the pause after each").since(4),
        column("burst_bytes", &R::burst_bytes, "B",
               "the payload that all flows sent in one burst, on average")
            .since(4),
        column("burst_ops", &R::burst_ops, "operations", "messages, likewise").since(4),
    };
  }
};

/// A value that a transport chose or was granted.
struct EffectiveRecord {
  std::int32_t window{};
  std::int32_t workload{};
  std::string name;
  std::string value;
  std::string ranks;

  static constexpr const char* table = "effective";
  static constexpr auto columns() {
    using R = EffectiveRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("name", &R::name, "", "what was chosen, such as depth or gid_index"),
        column("value", &R::value, "", "the value that was used"),
        column("ranks", &R::ranks, "", "the ranks that used it, as ranges"),
    };
  }
};

struct EventRecord {
  std::int32_t window{};
  Rank rank{};
  double at_seconds{};
  std::string event;
  std::int64_t count = 1;

  static constexpr const char* table = "events";
  static constexpr auto columns() {
    using R = EventRecord;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "the endpoint whose NIC raised it"),
        column("at_seconds", &R::at_seconds, "s", "when it was noticed, since the window opened"),
        column("event", &R::event, "", "the asynchronous event, such as a port error"),
        column("count", &R::count, "", "how often it came within a second of that"),
    };
  }
};

}  // namespace fabricmark
