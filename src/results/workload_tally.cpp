#include "results/workload_tally.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include "base/arithmetic.hpp"
#include "base/ranges.hpp"

namespace fabricmark {

namespace {

FlowDetail& detail_for(WorkloadTally& workload, FlowTotal& flow) {
  if (flow.detail < 0) {
    flow.detail = static_cast<std::int32_t>(workload.details.size());
    workload.details.emplace_back();
  }
  return workload.details[flow.detail];
}

}  // namespace

void WorkloadTally::for_each_stream(bool by_group,
                                    const std::function<void(const StreamResult&)>& visit) const {
  for (const FlowTotal& flow : flows)
    visit({transmitter(flow), receiver(flow), flow.status, flow.gbps()});
  for (const CopyRecord& copy : gpus.copies()) visit({copy.from, copy.to, copy.status, copy.gbps});
  if (by_group) {
    for (const GroupSummary& group : gpus.groups())
      visit({group.slowest.value_or(group.group), {}, group.status, group.bus_gbps});
  } else {
    for (const CollectiveRecord& member : gpus.members())
      visit({member.rank, {}, member.status, member.bus_gbps});
  }
}

StreamCounts WorkloadTally::count_streams() const {
  StreamCounts counts;
  for_each_stream(false, [&](const StreamResult& stream) {
    ++counts.all;
    if (is_failure(stream.status)) ++counts.failed;
    if (stream.status == FlowStatus::starved) ++counts.starved;
    if (stream.status == FlowStatus::unconfirmed) ++counts.unconfirmed;
  });
  return counts;
}

double WorkloadTally::seconds() const {
  double sum = 0;
  for (const RepeatTotal& repeat : repeats) sum += repeat.seconds;
  return sum;
}

LatencyFigures WorkloadTally::latency(Timed timed, std::optional<MessageKind> kind) const {
  if (timed == Timed::post && !paced) timed = Timed::due;
  Histogram all;
  for (const auto& [key, histogram] : latencies) {
    if (key.first == timed && key.second == kind.value_or(key.second)) all.merge(histogram);
  }
  return figures_of(all);
}

std::string WorkloadTally::used_by(Rank rank, const std::string& name) const {
  const auto found = effective_ranks.find(name);
  if (found == effective_ranks.end()) return "";
  Strings values;
  for (const auto& [value, lists] : found->second) {
    if (std::ranges::any_of(lists, [&](const std::string& list) {
          return std::ranges::count(expand_numbers(list), rank) > 0;
        }))
      values.push_back(value);
  }
  return values.size() == 1 ? values[0] : "";
}

const FlowDetail& WorkloadTally::detail_of(const FlowTotal& flow) const {
  static const FlowDetail none;
  return flow.detail < 0 ? none : details[flow.detail];
}

std::string WorkloadTally::cause_of(const FlowTotal& flow) const {
  const auto found = causes.find({flow.src, flow.dst});
  return found != causes.end() ? found->second : "";
}

void WindowAccumulator::Span::include(const FlowRecord& flow) {
  if (flow.seconds) include(Span{flow.start_seconds, flow.start_seconds + *flow.seconds});
}

void WindowAccumulator::Span::include(const Span& other) {
  start = std::min(start, other.start);
  end = std::max(end, other.end);
}

void WindowAccumulator::add_to_sides(WorkloadTally& workload, const FlowRecord& flow) {
  const WorkloadRecord& record = workload.record;
  const auto bytes = flow.bytes.value_or(0);
  const auto message =
      record.size.value_or(bytes / std::max<std::int64_t>(1, flow.ops.value_or(0)));
  const auto add = [&](Rank from, Rank to, std::int64_t moved) {
    for (DirectionTotal* side : {&workload.tx.at(from), &workload.rx.at(to)}) {
      side->bytes += static_cast<double>(moved);
      side->certain_bytes += static_cast<double>(moved - (flow.bytes ? message : 0));
      side->has_flow = true;
      side->has_working_flow = side->has_working_flow || flow.status == FlowStatus::ok;
    }
    tx_[from].include(flow);
    rx_[to].include(flow);
  };
  const auto reverse = record.op == Operation::read ? bytes : flow.reverse_bytes.value_or(0);
  if (record.op == Operation::read || reverse > 0) add(flow.dst, flow.src, reverse);
  if (record.op != Operation::read && (reverse < bytes || bytes == 0))
    add(flow.src, flow.dst, bytes - reverse);
}

void WindowAccumulator::add(WorkloadTally& workload, const FlowRecord& flow) {
  add_to_sides(workload, flow);
  const std::size_t known = workload.flows.size();
  FlowTotal& total = workload.flows.find_or_add(flow.src, flow.dst);
  if (workload.flows.size() > known) {
    ++workload.tx[workload.transmitter(total)].flows;
    ++workload.rx[workload.receiver(total)].flows;
  }
  total.bytes += flow.bytes.value_or(0);
  total.ops += flow.ops.value_or(0);
  total.counted = total.counted || flow.bytes;
  if (flow.status != FlowStatus::connect_failed) total.seconds += flow.seconds.value_or(0);
  if (is_worse(flow.status, total.status)) {
    total.status = flow.status;
    workload.causes.erase({flow.src, flow.dst});
  }
  total.coarse = total.coarse || flow.coarse;
  total.worst_gbps = std::fmin(total.worst_gbps, static_cast<float>(flow.worst_gbps.value_or(NAN)));
  total.longest_stall_us =
      std::fmax(total.longest_stall_us, static_cast<float>(flow.longest_stall_us.value_or(NAN)));
  total.over_ceiling = total.over_ceiling || flow.over_ceiling;

  workload.paced = workload.paced || flow.due_ops;
  workload.lossy = workload.lossy || flow.sent_ops;
  workload.validated = workload.validated || flow.checked_bytes;
  workload.extras.add(flow);
  if (flow.due_ops || flow.sent_ops || flow.checked_bytes || flow.retransmits ||
      flow.status == FlowStatus::unconfirmed)
    detail_for(workload, total).extras.add(flow);

  ++sums_.total.flows;
  sums_.total.failed_flows += is_failure(flow.status) ? 1 : 0;
  sums_.span.include(flow);
  sums_.any_ok = sums_.any_ok || flow.status == FlowStatus::ok;
  sums_.bytes += static_cast<double>(flow.bytes.value_or(0));
  sums_.ops += static_cast<double>(flow.ops.value_or(0));
}

Histogram* WindowAccumulator::histogram_for(WorkloadTally& workload, const LatencyKey& key) {
  if (!key.rank) return nullptr;
  if (!key.peer) return &latencies_[{key.timed, {key.op, key.size.value_or(0)}}];
  FlowTotal* flow = workload.flows.find(*key.rank, *key.peer);
  if (flow == nullptr) throw std::out_of_range("a latency of a flow that is not there");
  return &detail_for(workload, *flow).latency;
}

void WindowAccumulator::close_sides(WorkloadTally& workload) {
  std::map<std::string, std::pair<Span, Span>> hosts;
  for (std::size_t rank = 0; rank < tx_.size(); ++rank) {
    const Span tx = std::exchange(tx_[rank], {});
    const Span rx = std::exchange(rx_[rank], {});
    workload.two_way = workload.two_way || (tx.seconds() > 0 && rx.seconds() > 0);
    workload.tx[rank].seconds += tx.seconds();
    workload.rx[rank].seconds += rx.seconds();
    auto& host = hosts[(*endpoints_)[rank].host];
    host.first.include(tx);
    host.second.include(rx);
  }
  for (const auto& [name, spans] : hosts) {
    workload.host_seconds[name].first += spans.first.seconds();
    workload.host_seconds[name].second += spans.second.seconds();
  }
}

void WindowAccumulator::close_latencies(WorkloadTally& workload, const WindowRecord& window) {
  const auto add_row = [&](Timed timed, Operation op, std::optional<std::int64_t> size,
                           const Histogram& histogram) {
    workload.window_latencies.push_back(
        {{window.window, workload.record.workload, std::nullopt, std::nullopt, op, size, timed},
         figures_of(histogram)});
  };
  workload.window_latencies.clear();
  std::map<Timed, Histogram> all_kinds;
  for (const auto& [key, histogram] : std::exchange(latencies_, {})) {
    const auto& [timed, kind] = key;
    if (kind.op != Operation::mix) add_row(timed, kind.op, kind.size, histogram);
    all_kinds[timed].merge(histogram);
    workload.latencies[key].merge(histogram);
    if (timed != Timed::post) repeat_latency_.merge(histogram);
  }
  for (const auto& [timed, histogram] : all_kinds)
    add_row(timed, Operation::mix, std::nullopt, histogram);
  workload.repeats.back().latency = figures_of(repeat_latency_);
}

void WindowAccumulator::close(WorkloadTally& workload, const WindowRecord& window) {
  close_sides(workload);

  Sums sums = std::exchange(sums_, {});
  const double seconds = sums.span.seconds();
  sums.total.window = window.window;
  sums.total.workload = workload.record.workload;
  if (seconds > 0) sums.total.seconds = seconds;
  if (sums.any_ok) {
    sums.total.gbps = gigabits_per_second(sums.bytes, seconds);
    sums.total.mops = sums.ops / seconds / 1e6;
  }
  workload.windows.push_back(sums.total);

  if (window.round == 0 || workload.repeats.empty()) {
    workload.repeats.push_back({});
    repeat_latency_.clear();
  }
  // GPUs time their streams themselves, so their rate stands for the whole window.
  const auto gpu_gbps = workload.gpus.close_window();
  RepeatTotal& repeat = workload.repeats.back();
  repeat.bytes += gpu_gbps ? *gpu_gbps / gigabits_per_second(1, window.seconds) : sums.bytes;
  repeat.seconds += gpu_gbps ? window.seconds : seconds;
  repeat.any_ok = repeat.any_ok || sums.any_ok || gpu_gbps;
  workload.carried_data = sums.total.flows > sums.total.failed_flows || gpu_gbps;
  close_latencies(workload, window);
  workload.job.close(window);
}

}  // namespace fabricmark
