#include "results/loss_sources.hpp"

#include <algorithm>
#include "results/expected_port_bytes.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

namespace {

/// To UC and UD, a missing receive is a drop.
bool counts_drops(CounterSource source, Meaning meaning, bool verbs) {
  if (!verbs)
    return meaning == Meaning::nic_drop &&
           (source == CounterSource::ethtool || source == CounterSource::interface);
  return (meaning == Meaning::nic_drop || meaning == Meaning::rnr) &&
         source != CounterSource::interface;
}

}  // namespace

void summarise_losses(const CaseTally& tally, const WorkloadTally& workload,
                      const RunHeader& header, WorkloadFigures& figures) {
  if (!workload.lossy) return;
  const bool verbs = transport_info(workload.record.transport).uses_rdma_port();
  const auto ports = first_on_port(header.endpoints, verbs);
  std::map<Rank, std::int64_t> unexplained;
  std::map<Rank, std::int64_t> in_queues;
  for (const FlowTotal& flow : workload.flows) {
    const FlowExtraCounts& extras = workload.detail_of(flow).extras;
    unexplained[ports.at(flow.dst)] += extras.lost_ops - extras.receiver_drops();
    in_queues[ports.at(flow.dst)] += extras.queue_drops.value_or(0);
  }

  // A port's counters overlap, so the largest stands for all.
  std::map<Rank, std::int64_t> dropped;
  for (const auto& [rank, count] : workload.receivers.bad_packets())
    dropped[ports.at(rank)] += count;
  for (const auto& [key, counter] : tally.evidence().counters) {
    if (!counts_drops(counter.source, counter.meaning, verbs)) continue;
    const Rank port = ports.at(counter.rank);
    // mlx5 may count there what DPDK reports as missed.
    const auto explained = counter.name == "rx_out_of_buffer" ? in_queues[port] : 0;
    dropped[port] = std::max(dropped[port], counter.change.value_or(0) - explained);
  }

  figures.network_drops = 0;
  const auto is_telling = [&](const CounterName& name) {
    return counts_drops(name.source, name.meaning, verbs);
  };
  if (!workload.receivers.bad_packets().empty() ||
      (!tally.evidence().counters.empty() && std::ranges::any_of(header.counter_names, is_telling)))
    figures.nic_drops = 0;
  for (const auto& [port, lost] : unexplained) {
    const auto at_nic = std::min(lost, dropped[port]);
    if (figures.nic_drops) *figures.nic_drops += at_nic;
    *figures.network_drops += lost - at_nic;
  }
}

}  // namespace fabricmark
