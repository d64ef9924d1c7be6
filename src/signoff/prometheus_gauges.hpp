#pragma once

// All that `show --prometheus` can print. The board and the alerts in monitoring/ use these names.

#include "signoff/prometheus_text.hpp"

namespace fabricmark::gauge {

inline constexpr Gauge last_run_time{"fabricmark_last_run_timestamp_seconds",
                                     "When the latest run ended."};
inline constexpr Gauge last_run_hosts{"fabricmark_last_run_hosts",
                                      "The hosts that took part in the latest run."};
inline constexpr Gauge last_run_verdict{"fabricmark_last_run_verdict",
                                        "1 for the verdict of the latest run, and else 0."};
inline constexpr Gauge verdict{"fabricmark_sign_off_verdict",
                               "1 for the verdict of all the runs together, and else 0."};
inline constexpr Gauge findings{"fabricmark_findings",
                                "The findings that no later run has answered."};
inline constexpr Gauge tests_left_out{"fabricmark_tests_left_out",
                                      "The most tests of one run that got no series."};

/// Hosts, NICs and links each have these.
struct OfState {
  Gauge state;
  Gauge evidence_time;
};
inline constexpr OfState host_state{
    {"fabricmark_host_state", "1 for the host's state, and else 0."},
    {"fabricmark_host_evidence_timestamp_seconds", "When the run that gave it its state ended."}};
inline constexpr OfState nic_state{
    {"fabricmark_nic_state", "1 for the NIC's state, and else 0."},
    {"fabricmark_nic_evidence_timestamp_seconds", "When the run that gave it its state ended."}};
inline constexpr OfState link_state{
    {"fabricmark_link_state", "1 for the state of one direction of a cable, and else 0."},
    {"fabricmark_link_evidence_timestamp_seconds", "When the run that gave it its state ended."}};

/// These come from the port at which a NIC's cable, or a link, ends.
struct OfPort {
  Gauge errors;
  Gauge corrected;
  Gauge watched;
  Gauge read_time;
};
inline constexpr OfPort nic_port{
    {"fabricmark_nic_port_errors",
     "Errors during a run, counted by the NIC (rx) or by its switch port (tx)."},
    {"fabricmark_nic_port_corrected_ratio", "The share of the bits that FEC corrected."},
    {"fabricmark_nic_port_watched_seconds", "How long the port's errors were counted."},
    {"fabricmark_nic_port_read_timestamp_seconds", "When the port was last read."}};
inline constexpr OfPort link_port{
    {"fabricmark_link_port_errors", "Errors during a run, counted by the receiving port."},
    {"fabricmark_link_port_corrected_ratio", "The share of the bits that FEC corrected."},
    {"fabricmark_link_port_watched_seconds", "How long the port's errors were counted."},
    {"fabricmark_link_port_read_timestamp_seconds", "When the port was last read."}};

inline constexpr Gauge nic_rate{
    "fabricmark_nic_goodput_bytes_per_second",
    "The NIC's best flow in a test, or its total if NICs had several flows at once."};
inline constexpr Gauge nic_rate_limit{"fabricmark_nic_goodput_limit_bytes_per_second",
                                      "The stated limit or default floor of that rate."};
inline constexpr Gauge nic_ceiling{"fabricmark_nic_ceiling_bytes_per_second",
                                   "The most goodput that its links should allow in that test."};
inline constexpr Gauge nic_latency{"fabricmark_nic_latency_seconds",
                                   "The median latency of the NIC's best flow in a test."};
inline constexpr Gauge nic_latency_limit{"fabricmark_nic_latency_limit_seconds",
                                         "The stated limit of that latency."};
inline constexpr Gauge nic_traffic_errors{
    "fabricmark_nic_traffic_errors", "How far the NIC's own counters moved during a run's tests."};
inline constexpr Gauge nic_measured_time{"fabricmark_nic_measured_timestamp_seconds",
                                         "When the run that gave its rates and latencies ended."};
inline constexpr Gauge nic_light{"fabricmark_nic_light_dbm",
                                 "The light of the weakest lane in use of the NIC's module."};
inline constexpr Gauge link_rate{"fabricmark_link_goodput_bytes_per_second",
                                 "The fastest flow that is known to have crossed the link."};
inline constexpr Gauge link_measured_time{"fabricmark_link_measured_timestamp_seconds",
                                          "When the run that gave its rate ended."};

}  // namespace fabricmark::gauge
