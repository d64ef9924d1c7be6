#include "verdict/blame_parameters.hpp"

#include <algorithm>

#include "base/rate.hpp"
#include "fabric/ceiling.hpp"
#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/default_limits.hpp"
#include "verdict/earlier_rates.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

double loss_limit_of(const WorkloadSettings& settings) {
  return settings.limits.max_loss.value_or(transport_info(settings.transport).loss_limit);
}

/// Workers that take turns on a core are the limit long before one of them is busy all the time.
bool is_cpu_bound(const CaseTally& tally) {
  const WorkloadTally& workload = tally.workloads()[0];
  const bool crowded =
      !tally.ranks_that_yielded().empty() && workload.busiest.busy_share.value_or(1) > 0.5;
  return crowded || workload.saturated_ranks.size() * 4 > tally.endpoints().size() ||
         std::ranges::count(tally.endpoints(), "lo", &Endpoint::interface) > 0;
}

/// Some NICs shared a cable or a PCIe link that cannot carry them all.
bool hosts_limit_nics(const CaseTally& tally, const Case& asked) {
  Ceiling ceiling(tally.endpoints(), asked.workloads[0].settings);
  const auto alone = [&](NicSide side) { return ceiling.alone(side.rank, side.direction).gbps(); };
  return std::ranges::any_of(tally.log().observations(), [&](const Observation& observed) {
    const auto [tx, rx] = sides_of(observed.path);
    return !tally.endpoints()[tx.rank].is_virtual &&
           observed.ceiling < threshold::slow * std::min(alone(tx), alone(rx));
  });
}

void add_speed_parameters(const CaseTally& tally, const Case& asked, const Strings& switches,
                          BlameParameters& parameters) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  const WorkloadTally& workload = tally.workloads()[0];
  if (parameters.timed) {
    parameters.slow_below = threshold::behind;
    parameters.fails_below = 0;
    if (settings.limits.max_p50_us > 0)
      parameters.floor = parameters.failing_floor = 1 / *settings.limits.max_p50_us;
  } else if (settings.size < large_message || settings.validate) {
    parameters.fails_below = threshold::behind;
  }
  if (is_cpu_bound(tally)) {
    parameters.slow_below = threshold::far_behind;
    parameters.fails_below = std::min(parameters.fails_below, threshold::far_behind);
  }
  // A healthy NIC is slower from the other socket, and each retest would show that again.
  if (may_be_far(tally))
    parameters.fails_below = std::min(parameters.fails_below, threshold::behind);
  if (parameters.timed) return;
  if (!settings.limits.min_gbps && !settings.limits.min_share)
    parameters.clears_from = threshold::clearing;

  const WorkloadCeilings& ceilings = workload.ceilings;
  double highest = 0;
  for (const NicSide side : all_sides(std::ssize(tally.endpoints()))) {
    // A NIC that had no flow one way may get one in a retest.
    const double opposite = ceilings.of(side.facing(side.rank)).value_or(0);
    highest =
        std::max(highest, parameters.ceilings.emplace_back(ceilings.of(side).value_or(opposite)));
  }
  std::ranges::replace(parameters.ceilings, 0.0, highest);
  if (!workload.has_all_ceilings() || highest == 0) parameters.ceilings.clear();
  parameters.hosts_limit_nics = !parameters.ceilings.empty() && hosts_limit_nics(tally, asked);
  parameters.may_hide_a_limit =
      std::ranges::any_of(tally.endpoints(), &Endpoint::pcie_hidden) && is_bulk_rdma(tally, asked);
  if (parameters.shares_nics) {
    parameters.totals = compare_totals(tally, switches, loss_limit_of(settings));
    return;
  }
  if (const EarlierRate* rate = earlier_rate_of(tally))
    parameters.earlier = scores_of(*rate, parameters.ceilings);
  parameters.failing_floor =
      std::max({settings.limits.min_gbps, settings.limits.min_tx_gbps, settings.limits.min_rx_gbps})
          .value_or(0);
  if (!parameters.ceilings.empty()) {
    parameters.failing_floor =
        std::max(parameters.failing_floor / highest,
                 std::max({settings.limits.min_share, settings.limits.min_tx_share,
                           settings.limits.min_rx_share})
                     .value_or(0));
  }
  parameters.floor = parameters.failing_floor;
  if (parameters.floor > 0) parameters.clears_from = 0;
  if (has_gpudirect_floor(tally, asked)) parameters.floor = threshold::behind;
  if (why_no_default_floors(tally, asked)) return;
  parameters.floor = threshold::expected_of_ceiling;
  parameters.failing_floor = threshold::failing;
  parameters.has_default_floors = true;
}

}  // namespace

bool is_retested(const Case& asked) {
  if (asked.skipped() || asked.workloads.size() != 1 || asked.window.retests == 0) return false;
  const WorkloadSettings& settings = asked.workloads[0].settings;
  const bool by_default =
      has_flows(settings.transport) &&
      ((settings.pattern.name == "pairs" && !settings.job.is_set()) || asked.is_soak());
  return settings.limits.expect != Expect::none &&
         transport_info(settings.transport).traffic != Traffic::copies &&
         asked.window.blame.value_or(by_default);
}

bool has_comparable_flows(const Case& asked) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return asked.workloads.size() == 1 && settings.limits.expect == Expect::automatic &&
         settings.mix.empty() && !settings.load.lockstep && !settings.load.total_rate &&
         !settings.load.search_loss && !settings.job.is_set() && !settings.process.is_set() &&
         (!asked.window.iterations || settings.measure != Measure::bandwidth);
}

BlameParameters blame_parameters_of(const CaseTally& tally, const Case& asked,
                                    const Strings& switches) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  const auto all = [&](auto&& holds) {
    return std::ranges::all_of(asked.workloads, holds, &Workload::settings);
  };
  const bool timed = settings.measure != Measure::bandwidth;
  BlameParameters parameters{
      .verbs = transport_info(settings.transport).uses_rdma_port(),
      .timed = timed,
      .overflows_queues = transport_info(settings.transport).recovery != Recovery::nic && !timed,
      .has_many_packets = largest_message(settings) > smallest_mtu,
      .shares_nics = !timed && tally.log().contended(),
      .retests = is_retested(asked) ? asked.window.retests : 0};
  parameters.ports = asked.window.data_ports;
  if (all([](const WorkloadSettings& each) { return each.limits.expect == Expect::none; }))
    return parameters;
  parameters.link_downs = link_downs_in(tally);
  parameters.judges_stalls = all([](const WorkloadSettings& each) {
    return each.limits.expect == Expect::automatic && !each.load.lockstep && !each.job.is_set() &&
           !each.process.is_set();
  });
  // A job's transfers hold each other up and overflow queues by design. RC that waits for its
  // receiver's processing resends too, while the other transports count what that drops.
  if (asked.workloads.size() > 1 || settings.limits.expect != Expect::automatic ||
      settings.job.is_set() ||
      (settings.process.is_set() && !transport_info(settings.transport).is_lossy()))
    return parameters;
  // Without a retest, nothing tells a lost datagram from one that we sent too fast.
  if (parameters.retests > 0 || !transport_info(settings.transport).is_lossy())
    parameters.loss_limit = loss_limit_of(settings);
  parameters.judges_speed = has_comparable_flows(asked) &&
                            std::ranges::count(tally.workloads()[0].flows, FlowStatus::unconfirmed,
                                               &FlowTotal::status) == 0;
  if (parameters.judges_speed) add_speed_parameters(tally, asked, switches, parameters);
  return parameters;
}

std::map<Rank, std::int64_t> link_downs_in(const CaseTally& tally) {
  auto downs = tally.log().link_downs();
  std::erase_if(downs, [&](const auto& port) {
    return std::ranges::none_of(
        tally.workloads(), [&](const WorkloadTally& each) { return each.has_part(port.first); });
  });
  return downs;
}

Case as_retested(Case asked) {
  WorkloadSettings& settings = asked.workloads[0].settings;
  settings.process.kind = Process::none;
  if (!settings.job.is_set()) return asked;
  settings.size = settings.job.chunk_size.value_or(large_message);
  settings.job = {};
  asked.window.has_only_jobs = false;
  asked.window.job_deadline.reset();
  asked.window.duration =
      std::max(asked.window.duration, threshold::shortest_retest + settings.load.start_delay);
  return asked;
}

WindowSettings retest_window(const Case& planned, double gbps, int mtu) {
  const Case asked = as_retested(planned);
  WindowSettings window = asked.window;
  const WorkloadSettings& settings = asked.workloads[0].settings;
  if (window.iterations || !has_flows(settings.transport)) return window;
  // A stream counts bytes, so the size of its messages does not make its rate coarse.
  const double bytes =
      std::max(threshold::retest_packets * mtu,
               transport_info(settings.transport).is_stream()
                   ? 0
                   : threshold::retest_messages * static_cast<double>(largest_message(settings)));
  const double seconds =
      gbps > 0 ? std::min(bytes * 8 / gbps / 1e9, to_seconds(window.duration)) : 0;
  const Nanos needed =
      std::max(static_cast<Nanos>(seconds * 1e3) * millisecond, threshold::shortest_retest);
  window.duration = std::min(window.duration, needed + settings.load.start_delay);
  window.warmup =
      std::min(window.warmup, std::max(window.duration / 2, threshold::shortest_retest));
  return window;
}

}  // namespace fabricmark
