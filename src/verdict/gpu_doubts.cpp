#include "verdict/gpu_doubts.hpp"

#include <algorithm>

#include "model/gpu_work.hpp"

namespace fabricmark {
namespace {

template <class Record>
void add_stream_doubts(const std::vector<Record>& streams, StreamKind kind, const std::string& name,
                       CaseDoubts& doubts) {
  const auto failed = std::ranges::count_if(streams, is_failure, &Record::status);
  const auto starved = std::ranges::count(streams, FlowStatus::starved, &Record::status);
  if (failed > 0) doubts.emplace_back(FailedStreams{kind, failed, std::ssize(streams)});
  if (starved > 0) doubts.emplace_back(StarvedStreams{kind, name, starved, std::ssize(streams)});
}

/// The least that a collective must send between hosts that NVLink does not join: for each
/// operation of such a group, one rank's piece.
WideCount bytes_between_hosts(const WorkloadTally& workload,
                              const std::vector<Endpoint>& endpoints) {
  const auto island_of = [&](Rank rank) {
    const Endpoint& endpoint = endpoints.at(rank);
    return endpoint.nvlink_domain.empty() ? endpoint.host : endpoint.nvlink_domain;
  };
  std::map<Rank, std::int64_t> by_group;
  for (const CollectiveRecord& member : workload.gpus.members()) {
    if (member.status != FlowStatus::ok || island_of(member.rank) == island_of(member.group))
      continue;
    by_group[member.group] = member.total_ops * (member.size / member.group_size);
  }
  WideCount sum = 0;
  for (const auto& [group, bytes] : by_group) sum += bytes;
  return sum;
}

void add_route_doubt(const CaseTally& tally, const std::vector<Endpoint>& endpoints,
                     CaseDoubts& doubts) {
  const auto counted_bytes = tally.gpu_usages().sum_of(&GpuUsage::rdma_tx_bytes);
  WideCount least = 0;
  for (const auto& workload : tally.workloads()) least += bytes_between_hosts(workload, endpoints);
  if (counted_bytes && *counted_bytes < least / 10 * 9)
    doubts.emplace_back(NcclOffRdma{least, *counted_bytes});
}

void add_health_doubts(const CaseTally& tally, CaseDoubts& doubts) {
  std::map<std::pair<std::int32_t, std::int32_t>, std::set<Rank>> narrow;
  std::map<std::string, std::set<Rank>> throttled;
  for (const GpuUsage& usage : tally.gpu_usages().all()) {
    if (usage.pcie_width && usage.pcie_width < usage.best_pcie_width)
      narrow[{*usage.pcie_width, *usage.best_pcie_width}].insert(usage.rank);
    // A healthy GPU under load runs into its power cap.
    if (!usage.throttled.empty() && usage.throttled != "power cap")
      throttled[usage.throttled].insert(usage.rank);
  }
  for (const auto& [widths, ranks] : narrow)
    doubts.emplace_back(NarrowGpuLinks{widths.first, widths.second, ranks});
  for (const auto& [cause, ranks] : throttled) doubts.emplace_back(ThrottledGpus{cause, ranks});
}

}  // namespace

void add_gpu_doubts(const CaseTally& tally, const std::vector<Endpoint>& endpoints,
                    CaseDoubts& doubts) {
  for (const auto& workload : tally.workloads()) {
    add_stream_doubts(workload.gpus.members(), StreamKind::nccl_rank, workload.record.name, doubts);
    add_stream_doubts(workload.gpus.copies(), StreamKind::copy, workload.record.name, doubts);
  }
  add_route_doubt(tally, endpoints, doubts);
  add_health_doubts(tally, doubts);
}

}  // namespace fabricmark
