#include "window/trunk_survey.hpp"

#include <algorithm>

#include "fabric/framing.hpp"
#include "fabric/reroutes.hpp"
#include "transport/transport_info.hpp"
#include "window/forwarding.hpp"

namespace fabricmark {
namespace {

/// So many keys are traced twice, which shows whether the switches route adaptively.
constexpr std::size_t repeated_keys = 16;

std::vector<TraceRecord> trace_lanes(RankSession& session, const Case& current,
                                     std::int32_t workload, const std::vector<LaneLoad>& lanes) {
  Case alone = current;
  alone.workloads = {current.workloads[workload]};
  std::vector<KeyedPath> paths;
  for (const LaneLoad& lane : lanes) {
    if (lane.workload == workload && lane.bytes > 0 && lane.path.key.has_ports())
      paths.push_back(lane.path);
  }
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  std::vector<TraceRecord> traces = trace_paths(session, alone, paths);
  paths.clear();
  for (const TraceRecord& trace : traces) {
    if (paths.size() < repeated_keys && hops_of(trace).size() > 2) paths.push_back(trace.path());
  }
  std::ranges::move(trace_paths(session, alone, paths), std::back_inserter(traces));
  return traces;
}

/// Returns the share of a link that the first workload's messages leave for payload.
double efficiency_of(const Endpoint& endpoint, const WorkloadSettings& settings) {
  const auto mtu =
      transport_info(settings.transport).uses_interface() ? endpoint.interface_mtu : endpoint.mtu;
  const MessageKind message =
      settings.job.is_set() ? MessageKind{settings.op, mebibyte} : kinds_of(settings)[0];
  if (mtu < smallest_mtu || !has_flows(settings.transport)) return 1;
  return static_cast<double>(message.size) /
         bytes_on_wire(settings.transport, message, framing_of(endpoint, settings.transport), *mtu);
}

}  // namespace

void record_trunk_loads(RankSession& session, const Case& current, const WindowRecord& window) {
  Messenger& messenger = session.messenger;
  const Placement& placement = session.placement;
  RowSink* const sink = session.sink;
  const auto lanes = sink != nullptr ? sink->lane_loads().all() : std::vector<LaneLoad>();
  std::vector<TraceRecord> traces;
  bool has_uncounted = sink != nullptr && sink->lane_loads().has_uncounted();
  TableReadings readings{.are_followed = true, .first_window = window.window};
  for (std::int32_t workload = 0; workload < std::ssize(current.workloads); ++workload) {
    const Transport transport = current.workloads[workload].settings.transport;
    readings.are_followed = readings.are_followed && transport_info(transport).uses_rdma_port();
    has_uncounted = has_uncounted || transport_info(transport).traffic == Traffic::collectives;
    if (has_flows(transport))
      std::ranges::move(trace_lanes(session, current, workload, lanes), std::back_inserter(traces));
  }
  if (readings.are_followed && any_rank(messenger, placement.reads_subnet.has_value())) {
    readings.reroutes =
        find_reroutes(placement.fabric, {}, reread_forwarding(messenger, placement), window.window);
    readings.are_confirmed = true;
  }
  if (sink == nullptr) return;

  const Fabric fabric(placement.endpoints, placement.fabric, traces, readings);
  const WindowTrunks rows =
      trunk_loads_of({fabric, placement.fabric, lanes, has_uncounted,
                      efficiency_of(placement.endpoints[0], current.workloads[0].settings)},
                     window);
  std::vector<LaneTrace> stored(traces.size());
  for (std::size_t at = 0; at < traces.size(); ++at) {
    static_cast<TraceRecord&>(stored[at]) = std::move(traces[at]);
    stored[at].window = window.window;
  }
  sink->add(stored);
  sink->add(rows.loads);
  sink->add(rows.switches);
  sink->add(std::vector{rows.whole});
}

}  // namespace fabricmark
