#include <fmt/core.h>

#include "settings/field.hpp"

namespace fabricmark {
namespace {

Setting limit(std::string name, Field tied, Kind kind, Precondition precondition,
              std::string help) {
  return {.name = std::move(name),
          .field = std::move(tied),
          .kind = kind,
          .precondition = precondition,
          .is_expectation = true,
          .help = std::move(help)};
}

template <auto Member>
Setting latency_limit(std::string name, std::string_view figure) {
  return limit(std::move(name), field<Member>(), Kind::micros, Precondition::timed,
               fmt::format("The limit on each flow's {}.", figure));
}

}  // namespace

std::vector<Setting> expect_settings() {
  return {
      {.name = "expect",
       .field = field<&LimitSettings::expect>(),
       .default_text = "auto",
       .help = "What is judged: auto is the limits below and the default floors; works is only "
               "that every endpoint has flows, and that they work; none turns limits and blame "
               "off. In a file it may be an object of the keys below."},
      limit("min_gbps", field<&LimitSettings::min_gbps>(), Kind::gbps, Precondition::bandwidth,
            "The floor for each flow, or where flows share a NIC, for that NIC's total. For NCCL, "
            "each group's bus bandwidth; for gpu_copy, each copy's rate."),
      limit("min_tx_gbps", field<&LimitSettings::min_tx_gbps>(), Kind::gbps,
            Precondition::bandwidth, "The floor for what each transmitting endpoint sends."),
      limit("min_rx_gbps", field<&LimitSettings::min_rx_gbps>(), Kind::gbps,
            Precondition::bandwidth, "The floor for what each receiving endpoint gets."),
      limit("min_total_gbps", field<&LimitSettings::min_total_gbps>(), Kind::gbps,
            Precondition::bandwidth, "The floor for the sum of all flows."),
      limit("min_share", field<&LimitSettings::min_share>(), Kind::percent, Precondition::bandwidth,
            "As min_gbps, as a share of the expected ceiling."),
      limit("min_tx_share", field<&LimitSettings::min_tx_share>(), Kind::percent,
            Precondition::bandwidth, "As min_tx_gbps, likewise."),
      limit("min_rx_share", field<&LimitSettings::min_rx_share>(), Kind::percent,
            Precondition::bandwidth, "As min_rx_gbps, likewise."),
      limit("min_fairness", field<&LimitSettings::min_fairness>(), Kind::ratio,
            Precondition::bandwidth,
            "The floor for Jain's index over the flows, which is 1 when all are equal."),
      latency_limit<&LimitSettings::max_mean_us>(
          "max_mean_us", "mean latency; of a pingpong, the whole round trip"),
      latency_limit<&LimitSettings::max_p50_us>("max_p50_us", "median latency"),
      latency_limit<&LimitSettings::max_p99_us>("max_p99_us", "99th percentile"),
      latency_limit<&LimitSettings::max_p999_us>("max_p999_us", "99.9th percentile"),
      latency_limit<&LimitSettings::max_latency_us>("max_latency_us", "longest latency"),
      limit("max_stall_us", field<&LimitSettings::max_stall_us>(), Kind::micros,
            Precondition::nothing,
            "The limit on the longest time in which a flow completed nothing."),
      limit("max_loss", field<&LimitSettings::max_loss>(), Kind::percent, Precondition::lossy,
            "The limit on the share of its messages that a flow loses."),
      limit("min_checked", field<&LimitSettings::min_checked>(), Kind::percent,
            Precondition::validated,
            "The floor for the share of each flow's bytes that were checked. Damage always fails."),
      limit("max_impact", field<&LimitSettings::max_impact>(), Kind::ratio, Precondition::victim,
            "The limit on a victim's slowdown, of the mean and of p99, or of a job's completion."),
      limit("max_completion_us", field<&LimitSettings::max_completion_us>(), Kind::micros,
            Precondition::job,
            "The limit on the time from a job's start until its last transfer ends."),
      limit("max_completion_ratio", field<&LimitSettings::max_completion_ratio>(), Kind::ratio,
            Precondition::job, "The limit on that time over the job's ideal time."),
      limit("max_transfer_us", field<&LimitSettings::max_transfer_us>(), Kind::micros,
            Precondition::job, "The limit on each transfer's completion time."),
      limit("max_slowdown", field<&LimitSettings::max_slowdown>(), Kind::ratio, Precondition::job,
            "The limit on each transfer's slowdown against an empty network."),
      limit("max_convergence_us", field<&LimitSettings::max_convergence_us>(), Kind::micros,
            Precondition::joins,
            "The limit on the time until rates are fair after this workload joins."),
      limit("min_burst_us", field<&LimitSettings::min_burst_us>(), Kind::micros,
            Precondition::burst_search, "The floor for the longest burst that the search finds."),
      limit(
          "max_trunk_share", field<&LimitSettings::max_trunk_share>(), Kind::percent,
          Precondition::nothing,
          "The limit on the load of any cable between switches, as a share of what it can carry."),
      limit("max_imbalance", field<&LimitSettings::max_imbalance>(), Kind::ratio,
            Precondition::nothing,
            "The limit on the most bytes on one of a switch's uplinks over their mean; 1 is even."),
      limit("max_counters", field<&LimitSettings::max_counters>(), Kind::mapping,
            Precondition::nothing,
            "How far a counter of any port may move in a case, by its name or its meaning, such as "
            "link_error=0 or np_cnp_sent=1000."),
      {.name = "blame",
       .field = field<&WindowSettings::blame>(),
       .help =
           "Trace routes, try every link between switches, and retest suspects; auto does after "
           "a test of pairs alone, and after each window of a soak."},
      {.name = "retests",
       .field = field<&WindowSettings::retests>(),
       .default_text = "24",
       .most = 1000,
       .help = "The most windows that blame may add to a case. Each tries many suspects."},
  };
}

}  // namespace fabricmark
