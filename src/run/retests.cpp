#include "run/retests.hpp"

#include "base/rate.hpp"
#include "cluster/collectives.hpp"
#include "model/queue_pairs.hpp"
#include "placement/unable_ranks.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

/// Below every MTU, and room for UDP's stamp.
constexpr std::int64_t tiny_size = 16;
constexpr std::int64_t paced_size = 16 * kibibyte;

/// One at a time, since TCP would join them into a full packet. The data goes the same way.
void make_tiny(Case& retest) {
  const WorkloadSettings& asked = retest.workloads[0].settings;
  WorkloadSettings tiny = asked;
  tiny.mix.clear();
  tiny.op = asked.mix.empty() && asked.op == Operation::read ? Operation::read : Operation::send;
  tiny.size = tiny_size;
  tiny.measure = Measure::latency;
  tiny.depth = tiny.qps = 1;
  tiny.batch = tiny.verbs.signal_interval = tiny.buffers.working_set = tiny.verbs.inline_size =
      std::nullopt;
  tiny.validate = tiny.load.lockstep = tiny.socket.zero_copy = false;
  tiny.load.rate = tiny.load.total_rate = std::nullopt;
  tiny.load.burst_on = tiny.load.burst_off = tiny.load.start_delay = 0;
  retest.workloads[0].settings = tiny;
  retest.window.iterations = 8;
  retest.window.warmup = retest.window.cooldown = 0;
}

/// Small messages, since a large one leaves at the link's rate however it is paced.
void make_paced(WorkloadSettings& settings, double gbps) {
  settings.load.rate = Rate{gbps * 1e9, true};
  settings.load.total_rate = std::nullopt;
  settings.size = std::min(settings.size, paced_size);
  settings.socket.zero_copy = false;
}

Case retest_of(const Case& current, const RetestPlan& plan) {
  Case retest = current;
  retest.window.soak = 0;
  retest.window.duration = plan.duration;
  retest.window.warmup = plan.warmup;
  WorkloadSettings& settings = retest.workloads[0].settings;
  if (plan.flows.empty()) return retest;
  // A retest has one path key, and so have the queue pairs that a flow gets by default.
  if (settings.qps > 1) settings.qps.reset();
  retest.window.flow_paths = std::ssize(plan.flows) * most_default_qps;
  if (plan.traffic == RetestTraffic::tiny) make_tiny(retest);
  if (plan.traffic == RetestTraffic::paced) make_paced(settings, plan.gbps);
  return retest;
}

/// The data of a read comes from its target.
FlowChoice flows_of(const RetestPlan& plan, const WorkloadSettings& settings) {
  FlowChoice choice{.exact = plan.flows, .groups = plan.gpu_groups};
  if (!settings.mix.empty() || settings.op != Operation::read) return choice;
  for (KeyedPath& each : choice.exact)
    each = {each.to, each.from,
            each.key.reversed(transport_info(settings.transport).uses_rdma_port())};
  return choice;
}

}  // namespace

FlowChoice choose_flows(RankSession& session, const Case& current, std::int32_t case_id,
                        bool accepts) {
  // A soak must see whether a part recovers.
  if (current.skipped() || current.is_soak() || (!accepts && !is_retested(current))) return {};
  std::vector<int> groups;
  agree_with_root(session.messenger, [&] {
    groups = session.recorder->resting_groups(current);
    if (groups.empty()) return;
    const EndpointTable& table = *session.placement.table;
    if (has_traffic(table, current, without_unable(groups, current, table)))
      return session.recorder->note_resting(case_id);
    groups.clear();
  });
  return {.groups = broadcast(session.messenger, groups)};
}

void run_retests(RankSession& session, const Case& current, std::int32_t case_id,
                 std::int32_t& windows_run) {
  if (!is_retested(current)) return;
  const WorkloadSettings& settings = current.workloads[0].settings;
  while (true) {
    RetestPlan plan = session.recorder != nullptr ? session.recorder->retest_plan() : RetestPlan();
    // Only rank 0 needs the whole list of traces.
    const auto traces =
        std::exchange(plan.traces, std::vector<KeyedPath>(plan.traces.empty() ? 0 : 1));
    plan = broadcast(session.messenger, plan);
    if (plan.is_empty()) return;
    if (plan.traces.empty()) {
      run_window(session, retest_of(current, plan),
                 {.window = windows_run++, .case_id = case_id, .retest = true},
                 flows_of(plan, settings));
      continue;
    }
    auto found = trace_paths(session, current, traces);
    for (TraceRecord& each : found) each.window = windows_run - 1;
    agree_with_root(session.messenger, [&] { session.recorder->add_traces(found); });
  }
}

}  // namespace fabricmark
