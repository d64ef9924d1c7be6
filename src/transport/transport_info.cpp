#include "transport/transport_info.hpp"

#include <algorithm>

#include "base/columns.hpp"
#include "model/scenario.hpp"

namespace fabricmark {

// Each is defined in its transport's folder.
extern const TransportInfo undecided_transport, rc_transport, uc_transport, ud_transport,
    tcp_transport, udp_transport, nccl_transport, gpu_copy_transport, dpdk_transport;

const TransportInfo& transport_info(Transport transport) {
  switch (transport) {
    case Transport::automatic: return undecided_transport;
    case Transport::rc: return rc_transport;
    case Transport::uc: return uc_transport;
    case Transport::ud: return ud_transport;
    case Transport::tcp: return tcp_transport;
    case Transport::udp: return udp_transport;
    case Transport::nccl: return nccl_transport;
    case Transport::gpu_copy: return gpu_copy_transport;
    case Transport::dpdk: return dpdk_transport;
  }
  throw std::out_of_range("no transport has the number " +
                          std::to_string(static_cast<int>(transport)));
}

bool TransportInfo::has(Operation op) const { return std::ranges::count(operations, op) > 0; }

bool has_flows(Transport transport) { return transport_info(transport).traffic == Traffic::flows; }

std::string transports_that(const std::function<bool(const TransportInfo&)>& holds) {
  Strings names;
  for (const std::string& name : all_names<Transport>()) {
    const auto each = enum_named<Transport>(name);
    if (each != Transport::automatic && has_flows(each) && holds(transport_info(each)))
      names.push_back(name);
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names) + " or " + last;
}

Transport automatic_transport(bool has_rdma) { return has_rdma ? Transport::rc : Transport::tcp; }

Transport usual_transport_for(Operation op) {
  if (rc_transport.has(op)) return Transport::rc;
  return nccl_transport.has(op) ? Transport::nccl : Transport::gpu_copy;
}

bool is_plain(const WindowSettings& window, const WorkloadSettings& settings) {
  const TransportInfo& info = transport_info(settings.transport);
  // Elsewhere a plain stream has no whole messages, or cannot tell which of them arrived.
  const bool is_reliable_verbs = info.uses_rdma_port() && !info.is_lossy();
  const bool counts_or_walks =
      window.iterations || settings.buffers.working_set || settings.buffers.region_per_qp;
  return info.has_plain_loop && !settings.job.is_set() && !settings.load.search_loss &&
         (is_reliable_verbs || !counts_or_walks) && settings.measure == Measure::bandwidth &&
         settings.mix.empty() && !settings.validate && !is_paced(settings) &&
         settings.load.burst_on == 0 && !settings.load.lockstep &&
         !settings.forces_per_operation_loop && !settings.process.is_set() &&
         settings.pattern.name != "uniform_random";
}

bool needs_gpu(const WorkloadSettings& settings) {
  return !has_flows(settings.transport) || uses_memory(settings, Memory::gpu) ||
         uses_memory(settings, Memory::pinned);
}

bool needs_gpu(const Case& each) {
  return !each.skipped() && std::ranges::any_of(each.workloads, [](const Workload& workload) {
    return needs_gpu(workload.settings);
  });
}

bool follows_pattern(const WorkloadSettings& settings) {
  const Traffic traffic = transport_info(settings.transport).traffic;
  return traffic == Traffic::flows ||
         (traffic == Traffic::collectives && is_point_to_point(settings.op));
}

std::string pattern_name(const WorkloadSettings& settings) {
  if (!settings.job.traffic.empty()) return "traffic";
  if (settings.job.has_own_flows()) return std::string(name_of(settings.job.kind));
  return follows_pattern(settings) ? settings.pattern.name
                                   : std::string(name_of(settings.transport));
}

Grouping grouping_of(const WorkloadSettings& settings) {
  if (settings.gpu.group != Grouping::automatic) return settings.gpu.group;
  return transport_info(settings.transport).traffic == Traffic::copies ? Grouping::host
                                                                       : Grouping::all;
}

WorkloadSettings first_verbs_settings(const Scenario& scenario) {
  for (const Case& each : scenario.cases) {
    for (const Workload& workload : each.workloads) {
      if (transport_info(workload.settings.transport).uses_rdma_port()) return workload.settings;
    }
  }
  return {};
}

}  // namespace fabricmark
