#include "verdict/default_limits.hpp"

#include <algorithm>

#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

/// Shorter ones are too coarse for a margin of 5%.
constexpr Nanos shortest_window = 100 * millisecond;

bool is_tuned_down(const WorkloadSettings& settings, const std::vector<Endpoint>& endpoints) {
  const auto needs_more_qps = [&](const Endpoint& each) {
    return *settings.qps < qps_to_fill(each.ceiling_gbps().value_or(0));
  };
  if (settings.qps && std::ranges::any_of(endpoints, needs_more_qps)) return true;
  return settings.depth || settings.batch || settings.verbs.signal_interval ||
         settings.verbs.outstanding_reads || settings.verbs.receive_depth ||
         settings.buffers.working_set || settings.buffers.region_per_qp ||
         !settings.verbs.relaxed_ordering || settings.verbs.completions != Completions::poll ||
         (settings.op == Operation::read && settings.qps) || settings.qps > 16;
}

bool is_placed_normally(const WindowSettings& window) {
  const auto is_automatic = [](NumaRule rule) { return rule == NumaRule::automatic; };
  return window.cores.empty() && std::ranges::all_of(window.numa_rules(), is_automatic);
}

/// Says whether this holds for some endpoint that took part in the case.
bool any_nic_in(const CaseTally& tally, const std::function<bool(const Endpoint&)>& holds) {
  return std::ranges::any_of(tally.endpoints(), [&](const Endpoint& each) {
    return tally.workloads()[0].has_part(each.rank) && holds(each);
  });
}

std::optional<FloorObstacle> why_not_bulk_rdma(const CaseTally& tally, const Case& asked) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  const WorkloadTally& workload = tally.workloads()[0];
  if (settings.limits.expect != Expect::automatic) return FloorObstacle::turned_off;
  if (settings.limits.min_gbps || settings.limits.min_share || settings.limits.min_tx_gbps ||
      settings.limits.min_rx_gbps || settings.limits.min_tx_share || settings.limits.min_rx_share)
    return FloorObstacle::own_floors;
  if (!transport_info(settings.transport).fills_link) return FloorObstacle::not_rc;
  // A large working set or many regions can slow a healthy NIC, whose cache of pages they exceed.
  if (!is_plain(asked.window, settings) || asked.window.iterations ||
      settings.buffers.working_set || settings.buffers.region_per_qp || is_atomic(settings.op) ||
      settings.load.start_delay > 0)
    return FloorObstacle::not_plain;
  if (uses_memory(settings, Memory::gpu)) return FloorObstacle::gpu_memory;
  if (settings.size < large_message) return FloorObstacle::small_messages;
  if (asked.workloads.size() > 1) return FloorObstacle::shared_nic;
  if (is_tuned_down(settings, tally.endpoints())) return FloorObstacle::tuned_queues;
  if (!workload.has_all_ceilings()) return FloorObstacle::unknown_rate;
  if (any_nic_in(tally, &Endpoint::is_virtual)) return FloorObstacle::virtual_device;
  if (any_nic_in(tally, [](const Endpoint& each) { return each.bond_members > 1; }))
    return FloorObstacle::bond;
  return std::nullopt;
}

/// One small message at a time, between physical RDMA NICs, with no limit of its own.
bool is_unloaded_rdma_latency(const Case& asked, const std::vector<Endpoint>& endpoints) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return transport_info(settings.transport).recovery == Recovery::nic &&
         settings.measure != Measure::bandwidth && !settings.depth &&
         settings.size < large_message && !is_paced(settings) && !settings.limits.max_p50_us &&
         !settings.limits.max_mean_us && is_retested(asked) &&
         std::ranges::none_of(endpoints, &Endpoint::is_virtual);
}

/// Finds GPUDirect that misses its floor everywhere, as with ACS or an IOMMU.
std::optional<Diagnosis> find_slow_gpudirect(const CaseTally& tally, const Case& asked,
                                             const Conclusions& conclusions) {
  if (conclusions.usual == 0 || conclusions.usual >= threshold::behind ||
      conclusions.usual_may_collide || !has_gpudirect_floor(tally, asked))
    return std::nullopt;
  return Diagnosis{.kind = FindingKind::slow,
                   .proof = Proof::direct,
                   .measured = 100 * conclusions.usual,
                   .usual = 100 * threshold::behind};
}

}  // namespace

bool may_be_far(const CaseTally& tally) {
  return std::ranges::any_of(tally.endpoints(), &Endpoint::numa_hidden) ||
         std::ranges::any_of(tally.evidence().placements,
                             [](const auto& each) { return each.second.far; });
}

bool is_bulk_rdma(const CaseTally& tally, const Case& asked) {
  return !why_not_bulk_rdma(tally, asked);
}

std::optional<FloorObstacle> why_no_default_floors(const CaseTally& tally, const Case& asked) {
  if (const auto obstacle = why_not_bulk_rdma(tally, asked)) return obstacle;
  if (tally.log().contended()) return FloorObstacle::shared_nic;
  if (!is_placed_normally(asked.window) || may_be_far(tally)) return FloorObstacle::placement;
  if (asked.window.duration < shortest_window || asked.window.warmup == 0)
    return FloorObstacle::short_window;
  if (!tally.ranks_that_yielded().empty()) return FloorObstacle::crowded_cores;
  return std::nullopt;
}

bool has_gpudirect_floor(const CaseTally& tally, const Case& asked) {
  if (!uses_memory(asked.workloads[0].settings, Memory::gpu)) return false;
  Case in_host_memory = asked;
  WorkloadSettings& settings = in_host_memory.workloads[0].settings;
  settings.buffers.memory = settings.buffers.src_memory = settings.buffers.dst_memory =
      Memory::host;
  return !any_nic_in(tally, [](const Endpoint& each) { return each.gpu_path == GpuPath::other; }) &&
         !why_no_default_floors(tally, in_host_memory);
}

std::optional<Diagnosis> find_shared_miss(const CaseTally& tally, const Case& asked,
                                          const Conclusions& conclusions) {
  Diagnosis miss{.kind = FindingKind::slow, .proof = Proof::direct};
  if (is_unloaded_rdma_latency(asked, tally.endpoints()) && conclusions.usual > 0 &&
      1 / conclusions.usual > threshold::latency_us) {
    miss.measured = 1 / conclusions.usual;
    miss.usual = threshold::latency_us;
    return miss;
  }
  if (!is_bulk_rdma(tally, asked)) return find_slow_gpudirect(tally, asked, conclusions);
  const double usual =
      tally.log().contended() ? usual_total(tally.workloads()[0]) : conclusions.usual;
  const bool has_floors = !why_no_default_floors(tally, asked);
  if (usual == 0 || usual >= (has_floors ? threshold::usual_of_ceiling : threshold::congested_miss))
    return std::nullopt;
  miss.measured = 100 * usual;
  miss.usual = 100 * threshold::usual_of_ceiling;
  if (has_floors && conclusions.usual_may_collide && usual >= threshold::congested_miss) {
    miss.kind = FindingKind::congested;
    miss.proof = Proof::none;
  } else if (!tally.ranks_that_yielded().empty()) {
    miss.why_unproven = WhyUnproven::worker;
    miss.proof = Proof::none;
  } else if (usual < threshold::shared_miss) {
    miss.severity = Verdict::fail;
  }
  return miss;
}

}  // namespace fabricmark
