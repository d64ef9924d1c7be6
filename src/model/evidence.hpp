#pragma once

// What explains a figure: counters, ceilings, placement, load and the hosts' set-up. Each record is
// a table of the result file.

#include "base/enum_order.hpp"
#include "model/flow_records.hpp"
#include "model/window_records.hpp"

namespace fabricmark {

enum class CounterSource : std::int8_t { port, hardware, ethtool, interface };
constexpr auto names_of(CounterSource) {
  return std::to_array<std::string_view>({"counters", "hw_counters", "ethtool", "statistics"});
}

/// What a counter counts, whatever its vendor calls it.
enum class Meaning : std::int8_t {
  none,
  tx_bytes,
  rx_bytes,
  link_down,
  link_error,
  fec_uncorrected,
  icrc,
  nic_drop,
  discard,
  retries_exhausted,
  retransmit,
  sequence_error,
  rnr,
  pause_received,
  pause_sent,
  credit_wait,
  ecn,
  cnp_sent,
  cnp_received,
  fec_corrected,
  other_error
};
constexpr auto names_of(Meaning) {
  return std::to_array<std::string_view>(
      {"none",       "tx_bytes",          "rx_bytes",     "link_down",
       "link_error", "fec_uncorrected",   "icrc",         "nic_drop",
       "discard",    "retries_exhausted", "retransmit",   "sequence_error",
       "rnr",        "pause_received",    "pause_sent",   "credit_wait",
       "ecn",        "cnp_sent",          "cnp_received", "fec_corrected",
       "other_error"});
}
/// Such a counter moves for another reason than that traffic flows.
constexpr bool is_symptom(Meaning meaning) {
  return meaning != Meaning::none && meaning != Meaning::tx_bytes && meaning != Meaning::rx_bytes;
}
/// Counters are listed in this order, the gravest first.
constexpr auto place_in_lists(Meaning meaning) {
  using enum Meaning;
  constexpr std::array gravest_first{
      link_down, link_error, fec_uncorrected, icrc, nic_drop, discard, retries_exhausted,
      // Retransmission and congestion follow the errors.
      retransmit, sequence_error, rnr, pause_received, pause_sent, credit_wait, ecn, cnp_sent,
      cnp_received, fec_corrected, other_error, none, tx_bytes, rx_bytes};
  return place_in(gravest_first, meaning);
}

/// A counter that some ranks read. One that is not listed was missing, which is not zero.
struct CounterName {
  CounterSource source{};
  std::string name;
  Meaning meaning{};
  std::string ranks;

  static constexpr const char* table = "counter_names";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = CounterName;
    return std::tuple{
        column("source", &R::source, "", "a folder of the RDMA port or the interface, or ethtool"),
        column("name", &R::name, "", "the driver's own name"),
        column("meaning", &R::meaning, "", "what it counts, whatever the vendor"),
        column("ranks", &R::ranks, "", "the ranks that read it, as ranges; one for each port"),
    };
  }
};

struct CounterRecord {
  std::int32_t window{};
  Rank rank{};
  std::string port;
  CounterSource source{};
  std::string name;
  Meaning meaning{};
  std::optional<std::int64_t> before;
  std::optional<std::int64_t> after;
  std::optional<std::int64_t> change;
  bool saturated{};

  static constexpr const char* table = "counters";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = CounterRecord;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "the first rank on the port"),
        column("port", &R::port, "", "the RDMA port or the interface that counted"),
        column("source", &R::source, "", "as in `counter_names`"),
        column("name", &R::name, "", "likewise; a counter that stood still has no row"),
        column("meaning", &R::meaning, "", "likewise"),
        column("before", &R::before, "",
               "its raw value before the warm-up; for `link_down`, after the window before"),
        column("after", &R::after, "", "its raw value after the drain"),
        column("change", &R::change, "",
               "across wraps, and in bytes for data; null if saturated, reset or unreadable"),
        column("saturated", &R::saturated, "", "it is stuck at its largest value"),
    };
  }
};

struct CounterSample {
  std::int32_t window{};
  Rank rank{};
  std::string port;
  CounterSource source{};
  std::string name;
  double start_seconds{};
  double seconds{};
  std::optional<std::int64_t> change;

  static constexpr const char* table = "counter_samples";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = CounterSample;
    return std::tuple{
        column("window", &R::window, "",
               "row of `windows`; past its end if the window did not finish"),
        column("rank", &R::rank, "", "as in `counters`"),
        column("port", &R::port, "", "likewise"),
        column("source", &R::source, "", "likewise"),
        column("name", &R::name, "", "a counter that has a meaning, and moved in this interval"),
        column("start_seconds", &R::start_seconds, "s", "since the window opened"),
        column("seconds", &R::seconds, "s", "length of the interval"),
        column("change", &R::change, "", "as in `counters`"),
    };
  }
};

/// What a port should have carried, beside what it counted.
struct PortTraffic {
  std::int32_t window{};
  Rank rank{};
  Direction direction{};
  bool verbs{};
  std::int64_t payload_bytes{};
  std::optional<std::int64_t> counted_bytes;

  /// Whether the payload went round the port. Headers and other jobs only add to its count.
  bool bypassed() const { return counted_bytes && *counted_bytes < payload_bytes / 10 * 9; }

  static constexpr const char* table = "port_traffic";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = PortTraffic;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "the first rank on the port"),
        column("direction", &R::direction, "", "whether the data left it or reached it"),
        column("verbs", &R::verbs, "", "of verbs workloads, or else of socket workloads"),
        column("payload_bytes", &R::payload_bytes, "B",
               "known to have arrived, from warm-up through the drain, for all ranks on the port"),
        column("counted_bytes", &R::counted_bytes, "B",
               "the port's own count; null if it has none that can be relied on"),
    };
  }
};

struct CeilingRecord {
  std::int32_t window{};
  std::int32_t workload{};
  std::optional<Rank> rank;
  Direction direction{};
  std::optional<double> negotiated_gbps;
  std::optional<double> expected_gbps;

  static constexpr const char* table = "ceilings";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = CeilingRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("rank", &R::rank, "", "the endpoint; null for the workload's total"),
        column("direction", &R::direction, "", "of the data; for a total, the side that limits it"),
        column("negotiated_gbps", &R::negotiated_gbps, "Gb/s",
               "the most goodput that the links allow as they are; null for a virtual one"),
        column("expected_gbps", &R::expected_gbps, "Gb/s", "likewise, as they should be"),
    };
  }
};

struct PlacementRecord {
  std::int32_t window{};
  Rank rank{};
  std::optional<std::int32_t> numa_node;
  std::optional<std::int32_t> page_node;
  std::string cores;
  std::string reason;
  bool far{};

  static constexpr const char* table = "placements";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = PlacementRecord;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "row of `endpoints`"),
        column("numa_node", &R::numa_node, "", "the node that was chosen for the buffers"),
        column("page_node", &R::page_node, "",
               "where the kernel put a page that was touched just before them"),
        column("cores", &R::cores, "", "cores that the rank's workers could use"),
        column("reason", &R::reason, "", "why that node and those cores"),
        column("far", &R::far, "", "they are not on the NIC's node"),
    };
  }
};

struct HostLoad {
  std::int32_t window{};
  Rank rank{};
  std::optional<std::int32_t> cores;
  std::optional<double> busy_cores;
  std::optional<double> system_cores;
  std::optional<double> interrupt_cores;
  std::optional<double> stolen_cores;

  static constexpr const char* table = "host_load";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = HostLoad;
    return std::tuple{
        window_column<R>(),
        column("rank", &R::rank, "", "the host's first rank"),
        column("cores", &R::cores, "", "the host's online cores"),
        column("busy_cores", &R::busy_cores, "cores",
               "mean use inside the window, by all processes; null if it was too short to tell"),
        column("system_cores", &R::system_cores, "cores", "the part in system calls"),
        column("interrupt_cores", &R::interrupt_cores, "cores",
               "the part in hard and soft interrupts"),
        column("stolen_cores", &R::stolen_cores, "cores", "what a hypervisor withheld besides"),
    };
  }
};

/// One fact about a host or one of its NICs.
struct EnvironmentRecord {
  std::string host;
  std::string device;
  std::string name;
  std::string value;
  bool compared{};

  static constexpr const char* table = "environment";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = EnvironmentRecord;
    return std::tuple{
        column("host", &R::host, "", "host name"),
        column("device", &R::device, "", "the NIC, as in `endpoints`; empty for the host itself"),
        column("name", &R::name, "", "what was read, such as kernel or firmware"),
        column("value", &R::value, "", "empty if it could not be read"),
        column("compared", &R::compared, "", "hosts should agree in it, unlike in a serial number"),
    };
  }
};

}  // namespace fabricmark
