#include "results/observation_log.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "blame/thresholds.hpp"
#include "model/queue_pairs.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// A stall is this many times as long as the flow's other gaps between completions.
constexpr double gaps_in_a_stall = 5;

float stall_seconds_of(std::optional<double> stall_us, const FlowRecord& flow, std::int64_t bytes,
                       const WorkloadRecord& workload) {
  if (!stall_us || bytes == 0) return 0;
  const auto ops = flow.ops.value_or(0);
  // A stream shows its progress within a message too.
  const auto completions = std::max<std::int64_t>(
      1, workload.measure != Measure::bandwidth           ? ops
         : transport_info(workload.transport).is_stream() ? bytes / large_message
                                                          : std::min(ops, bytes / large_message));
  const double seconds = *stall_us / 1e6;
  return seconds * static_cast<double>(completions - 1) >
                 gaps_in_a_stall * (flow.seconds.value_or(0) - seconds)
             ? static_cast<float>(seconds)
             : 0;
}

/// Returns the share of a port's count that exceeds both the payload and the other port's count.
float foreign_share_at(const std::optional<PortTraffic>& port,
                       const std::optional<PortTraffic>& other) {
  if (!port || !other || !other->counted_bytes || port->counted_bytes <= 0) return 0;
  const auto ours = std::max(port->payload_bytes, *other->counted_bytes);
  return std::max(0.0F, 1 - static_cast<float>(ours) / static_cast<float>(*port->counted_bytes));
}

}  // namespace

void ObservationLog::add(const FlowRecord& flow, const WorkloadRecord& workload) {
  RankInWindow& src = ranks_.at(flow.src);
  RankInWindow& dst = ranks_.at(flow.dst);
  ++src.initiated;
  ++dst.targeted;
  const int failed = is_failure(flow.status) ? 1 : 0;
  if (!keeps_ || std::min(src.kept[0][failed], dst.kept[1][failed]) >= threshold::keys_at_a_time)
    return;
  ++src.kept[0][failed];
  ++dst.kept[1][failed];
  flows_.emplace(std::tuple(flow.workload, flow.src, flow.dst), FlowInWindow{flow, &workload});
}

void ObservationLog::add(const PathRecord& path) {
  if (const auto flow = flows_.find({path.workload, path.src, path.dst}); flow != flows_.end())
    flow->second.paths.push_back(path);
}

void ObservationLog::add(const LatencyRecord& latency) {
  if (!latency.rank || !latency.peer) return;
  if (const auto flow = flows_.find({latency.workload, *latency.rank, *latency.peer});
      flow != flows_.end())
    flow->second.latency_us = latency.p50_us ? latency.p50_us : latency.mean_us;
}

void ObservationLog::add(const CeilingRecord& ceiling) {
  if (!ceiling.rank || !ceiling.expected_gbps) return;
  ranks_.at(*ceiling.rank).ceiling.at(ceiling.direction == Direction::tx ? 0 : 1) =
      static_cast<float>(*ceiling.expected_gbps);
}

/// A port may have several counters of its link going down.
void ObservationLog::add(const CounterRecord& counter) {
  RankInWindow& rank = ranks_.at(counter.rank);
  if (counter.meaning == Meaning::sequence_error)
    rank.sequence_errors += counter.change.value_or(0);
  if (counter.meaning == Meaning::retransmit && counter.change > 0) rank.has_resent = true;
  if (counter.meaning == Meaning::link_down)
    rank.link_downs = std::max(rank.link_downs, counter.change.value_or(0));
}

void ObservationLog::add(const PortTraffic& traffic) {
  ranks_.at(traffic.rank).port.at(traffic.direction == Direction::tx ? 0 : 1) = traffic;
}

void ObservationLog::add(const TimingRecord& timing) {
  ranks_.at(timing.rank).paused_seconds = timing.paused_us.value_or(0) / 1e6;
}

void ObservationLog::add(const WorkerRecord& worker) {
  if (worker.is_saturated()) ranks_.at(worker.rank).out_of_cpu = true;
}

/// RC's sequence errors are a port's, and so a flow's only where it has a port to itself.
void ObservationLog::count_losses(const FlowInWindow& flow, Observation& observed) const {
  const FlowRecord& record = flow.record;
  if (record.sent_ops) {
    observed.losses = static_cast<float>(record.lost_ops.value_or(0) - record.receiver_drops());
    observed.packets = static_cast<float>(*record.sent_ops);
    return;
  }
  const bool kernel_resends = transport_info(flow.workload->transport).recovery == Recovery::kernel;
  const auto at_own_port = [](const RankInWindow& end) {
    return end.initiated + end.targeted == 1 ? end.sequence_errors : -1;
  };
  // Both ends count the same gap. A target may also count packets that switches have reordered, but
  // for those the initiator hears of no gap and resends nothing.
  const auto at_initiator = at_own_port(ranks_[record.src]);
  const auto events = kernel_resends
                          ? record.retransmits.value_or(0) - record.needless_retransmits.value_or(0)
                      : at_initiator == 0 && !ranks_[record.src].has_resent
                          ? 0
                          : std::max(at_initiator, at_own_port(ranks_[record.dst]));
  if (events < 0) return;
  const Endpoint& sender = (*endpoints_)[observed.path.from];
  const auto mtu =
      std::max(1, (kernel_resends ? sender.interface_mtu : sender.mtu).value_or(smallest_mtu));
  const auto bytes = record.src_total_bytes.value_or(record.bytes.value_or(0));
  const bool joins_messages = kernel_resends && flow.workload->measure == Measure::bandwidth;
  observed.losses = static_cast<float>(events);
  observed.packets = static_cast<float>(
      std::max(joins_messages ? 0 : record.ops.value_or(0), bytes / mtu) + events);
}

Observation ObservationLog::observe(const FlowInWindow& flow, bool retest) const {
  const FlowRecord& record = flow.record;
  const bool pulls = flow.workload->op == Operation::read;
  const bool timed = flow.workload->measure != Measure::bandwidth;
  const KeyedPath path{pulls ? record.dst : record.src, pulls ? record.src : record.dst};
  const RankInWindow& from = ranks_[path.from];
  const RankInWindow& to = ranks_[path.to];
  Observation observed{
      .path = path,
      .window = record.window,
      .status = record.status,
      .retest = retest,
      .exclusive = from.initiated + from.targeted + to.initiated + to.targeted == 2,
      .out_of_cpu = from.out_of_cpu || to.out_of_cpu,
      .bytes = record.bytes.value_or(0),
      .ceiling = std::fmin(from.ceiling[0], to.ceiling[1]),
      .stall_seconds = stall_seconds_of(record.longest_stall_us, record, record.bytes.value_or(0),
                                        *flow.workload),
      .paused_seconds = static_cast<float>(std::max(from.paused_seconds, to.paused_seconds)),
      .seconds = static_cast<float>(record.seconds.value_or(0))};
  if (is_failure(record.status) || record.status == FlowStatus::unconfirmed) return observed;
  observed.figure = timed ? flow.latency_us.value_or(NAN) : record.gbps.value_or(0);
  count_losses(flow, observed);
  if (!observed.exclusive || timed) return observed;
  observed.foreign_rx = foreign_share_at(to.port[1], from.port[0]);
  // Datagrams that were lost on the way look like another job's to their sender.
  if (!record.sent_ops) observed.foreign_tx = foreign_share_at(from.port[0], to.port[1]);
  return observed;
}

void ObservationLog::add_paths(const FlowInWindow& flow, Observation whole) {
  if (flow.paths.empty()) return observations_.push_back(whole);
  const auto key_of = [](const PathRecord& path) { return PathKey{path.src_port, path.dst_port}; };
  // Queue pairs that have one key take one route, and so are one observation.
  const bool is_spread =
      std::ranges::count(flow.paths, key_of(flow.paths[0]), key_of) < std::ssize(flow.paths);
  for (const PathRecord& path : std::span(flow.paths).first(is_spread ? flow.paths.size() : 1)) {
    Observation observed = whole;
    observed.path.key = key_of(path);
    if (observed.path.from != path.src)
      observed.path.key =
          observed.path.key.reversed(transport_info(flow.workload->transport).uses_rdma_port());
    if (is_spread) {
      observed.exclusive = false;
      observed.bytes = path.bytes.value_or(0);
      // The flow's failure is that of some lanes, unless only its two ends together could tell.
      if (std::ranges::any_of(flow.paths, is_failure, &PathRecord::status))
        observed.status = path.status;
      if (path.status == FlowStatus::unconfirmed && whole.status == FlowStatus::connect_failed)
        continue;
      observed.stall_seconds = stall_seconds_of(path.longest_stall_us, flow.record,
                                                path.bytes.value_or(0), *flow.workload);
      if (path.retransmits && flow.record.bytes > 0) {
        observed.losses = static_cast<float>(*path.retransmits);
        observed.packets *=
            static_cast<float>(path.bytes.value_or(0)) / static_cast<float>(*flow.record.bytes);
      }
    }
    observations_.push_back(observed);
  }
}

void ObservationLog::close_window(const WindowRecord& window) {
  for (const auto& [ends, flow] : flows_) add_paths(flow, observe(flow, window.retest));
  flows_.clear();
  for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) {
    const RankInWindow its = std::exchange(ranks_[rank], {});
    contended_ = contended_ || its.initiated > 1 || its.targeted > 1;
    if (its.link_downs > 0) link_downs_[rank] += its.link_downs;
  }
}

void ObservationLog::add_retest(const ObservationLog& retest, RetestTraffic traffic) {
  for (const Observation& each : retest.observations_)
    observations_.emplace_back(each).traffic = traffic;
  for (const auto& [rank, times] : retest.link_downs_) link_downs_[rank] += times;
}

}  // namespace fabricmark
