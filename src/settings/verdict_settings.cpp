#include <fmt/core.h>

#include "settings/field.hpp"

namespace fabricmark {
namespace {

using Run = RunSettings;
using Window = WindowSettings;

Setting limit(std::string name, Field tied, Kind kind, Precondition precondition,
              std::string help) {
  return {.name = std::move(name),
          .field = tied,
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

std::vector<Setting> cluster_settings() {
  return {
      {.name = "link_pcie",
       .field = field<&Run::link_pcie>(),
       .kind = Kind::pcie_link,
       .is_expectation = true,
       .help = "The least PCIe link between any NIC and the CPU, such as gen5x16 or 32 GT/s x16."},
      {.name = "nics",
       .field = field<&Run::nics>(),
       .least = 1,
       .most = 1024,
       .is_expectation = true,
       .help = "How many NICs every host must bring to the run; auto is the commonest number, "
               "which only the preflight checks."},
      {.name = "gpu_count",
       .field = field<&Run::gpu_count>(),
       .least = 0,
       .most = 1024,
       .is_expectation = true,
       .alias_in_expect = "gpus",
       .help =
           "How many GPUs every host must have, also written as gpus inside expect; auto is "
           "the commonest number, which only the preflight checks. With 0, no GPU has to work."},
      {.name = "topology",
       .field = field<&Run::topology>(),
       .help = "A file that says how NICs and switches are cabled: Slurm's topology.conf, a CSV of "
               "host, device, switch and port, or a CSV of cables with the heading "
               "from,port,to,to_port. Only rank 0 reads it."},
      {.name = "acceptance",
       .field = field<&Run::acceptance>(),
       .help =
           "The run accepts hosts: its status is 0 only if it cleared every one, it goes on when "
           "a host is lost, and it never takes TCP unasked on hosts that have RDMA NICs."},
      {.name = "preflight",
       .field = field<&Run::preflight>(),
       .help =
           "Before the tests, check every endpoint's set-up and reachability, as `check` does."},
      {.name = "preflight_only",
       .field = field<&Run::preflight_only>(),
       .help = "Run the preflight, and leave the tests out."},
      {.name = "max_skipped",
       .field = field<&Run::max_skipped>(),
       .kind = Kind::percent,
       .default_text = "25%",
       .is_expectation = true,
       .help = "The preflight warns if it has to skip more of its checks than this."},
  };
}

std::vector<Setting> study_settings() {
  return {
      {.name = "schedule",
       .field = field<&PatternSettings::schedule>(),
       .default_text = "full",
       .precondition = Precondition::pairs,
       .help =
           "Which pairs meet: full is all; quick gives each endpoint two or three partners, near "
           "and far, in six rounds; uplinks sends every flow to another switch, in three."},
      {.name = "host_slice",
       .field = field<&PatternSettings::host_slice>(),
       .kind = Kind::host_slice,
       .help = "Only these hosts take part, of all in a seeded order: 0-20% and 20-100% share "
               "none. A cut leaves two hosts on each side."},
      {.name = "victim",
       .field = field<&WorkloadSettings::victim>(),
       .help = "Run this workload alone first, and report how much the test's other workloads slow "
               "it."},
  };
}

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
            "The limit on a victim's slowdown, of the mean and of p99."),
      limit("max_counters", field<&LimitSettings::max_counters>(), Kind::mapping,
            Precondition::nothing,
            "How far a counter of any port may move in a case, by its name or its meaning, such as "
            "link_error=0 or np_cnp_sent=1000."),
      {.name = "blame",
       .field = field<&Window::blame>(),
       .help =
           "Trace routes, try every link between switches, and retest suspects; auto does after "
           "a test of pairs alone, and after each window of a soak."},
      {.name = "retests",
       .field = field<&Window::retests>(),
       .default_text = "24",
       .most = 1000,
       .help = "The most windows that blame may add to a case. Each tries many suspects."},
  };
}

}  // namespace fabricmark
