#include "traffic/worker/worker_lanes.hpp"

#include <set>
#include "base/arithmetic.hpp"
#include "base/rate.hpp"
#include "model/workload_settings.hpp"
#include "traffic/tuning.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

namespace {

Role role_of(const EngineSetup& setup, const Protocol& protocol, const FlowEnd& end) {
  if (protocol.lockstep || protocol.job) return Role::both;
  const bool streams_back = protocol.plain && protocol.only_reads &&
                            transport_info(setup.workload.settings.transport).is_stream();
  if (end.initiator != streams_back) return Role::sender;
  return protocol.any(&MessageSpec::seen) ? Role::receiver : Role::passive;
}

std::int64_t wanted_depth(const EngineSetup& setup, std::int64_t size, std::int64_t flows,
                          std::int64_t qps) {
  const auto& settings = setup.workload.settings;
  if (settings.measure != Measure::bandwidth || settings.load.lockstep)
    return settings.depth.value_or(1);
  return settings.depth.value_or(default_depth(size, setup.fastest_link_gbps, flows, qps));
}

std::int64_t lanes_per_worker(const EngineSetup& setup) {
  return divide_up(setup.flow_counts.fewest_initiated * setup.qps, setup.workload.settings.threads);
}

/// Returns the operations in flight on all the lanes of a worker that scatters.
std::int64_t scattered_depth(const EngineSetup& setup, std::int64_t size) {
  const auto& settings = setup.workload.settings;
  const auto depth = wanted_depth(setup, size, 1, 1);
  return settings.depth || settings.measure != Measure::bandwidth
             ? depth
             : std::max(depth, lanes_per_worker(setup));
}

/// Any flow of a job may have the link to itself, and its chunks may be tiny. So the queues are
/// deep, and the loop limits the bytes in them.
std::int64_t job_depth(const EngineSetup& setup) {
  const auto& settings = setup.workload.settings;
  if (settings.depth) return *settings.depth;
  const auto lanes = std::max<std::int64_t>(1, setup.flow_counts.most_on_one_link * setup.qps);
  if (transport_info(settings.transport).is_stream())
    return std::clamp<std::int64_t>(mebibyte / lanes, 256, 4096);
  const auto chunk = chunk_size_of(settings);
  const auto alone =
      std::max<std::int64_t>(2, default_depth(chunk, setup.fastest_link_gbps, 1, setup.qps));
  // Validation needs a slot at both ends for each chunk in flight.
  constexpr std::int64_t slot_memory = 256 * mebibyte;
  if (settings.validate) return std::clamp<std::int64_t>(slot_memory / chunk / lanes, 2, alone);
  return std::max(alone, std::clamp<std::int64_t>(32768 / lanes, 16, 256));
}

std::int64_t lane_depth(const EngineSetup& setup, const Protocol& protocol, std::int64_t size) {
  if (protocol.job) return job_depth(setup);
  if (!protocol.scatters)
    return wanted_depth(setup, size, setup.flow_counts.fewest_initiated, setup.qps);
  // More than a lane's share, so that there is a choice, yet a slow lane leaves work for the
  // others.
  const auto in_all = scattered_depth(setup, size);
  const auto lanes = lanes_per_worker(setup);
  return std::min(in_all, divide_up(3 * in_all, 2 * lanes));
}

double lane_rate(const EngineSetup& setup, const MessageSequence& messages) {
  const auto& settings = setup.workload.settings;
  const auto total = settings.load.total_rate;
  const auto rate = total ? total : settings.load.rate;
  if (!rate) return 0;
  return rate->operations_per_second(messages.mean_size()) /
         static_cast<double>(setup.qps * (total ? setup.flow_counts.flows : 1));
}

LanePlan plan_lane(const EngineSetup& setup, const Protocol& protocol,
                   const WorkerLanes::Member& member) {
  const FlowEnd& end = setup.ends[member.end];
  const auto seed = lane_seed(setup, member, setup.seed);
  LanePlan plan{.initiator = end.initiator,
                .peer = end.peer,
                .messages = MessageSequence(
                    protocol, protocol.job ? std::vector<std::int64_t>{1} : end.weights, seed),
                .seed = scramble(seed),
                .key = lane_seed(setup, member, setup.salt),
                .quota = quota_of(setup, member),
                .for_notices = end.for_notices};
  if (protocol.paced) plan.operations_per_second = lane_rate(setup, plan.messages);

  // Flows that were not asked to start together must not fall into step; a flow's lanes take turns.
  const bool together = setup.window.iterations || setup.workload.settings.load.burst_on > 0;
  // N iterations take N gaps, so the first is due after one.
  const double offset = together
                            ? (setup.window.iterations ? 1 : 0)
                            : Random(lane_seed(setup, {member.end, 0}, ~setup.seed)).fraction();
  plan.phase = (static_cast<double>(member.stream) + offset) / static_cast<double>(setup.qps);
  return plan;
}

void add_job(WorkerPlan& worker_plan, const EngineSetup& setup, const WorkerLanes& worker) {
  const auto& settings = setup.workload.settings;
  worker_plan.chunk_size = static_cast<std::uint32_t>(chunk_size_of(settings));
  // A socket says for itself when it has enough.
  if (!settings.depth && !transport_info(settings.transport).is_stream())
    worker_plan.bytes_in_flight = bytes_in_flight(setup.fastest_link_gbps);
  std::set<Rank> announcers;
  for (const IncomingTransfer& each : setup.job->incoming) announcers.insert(each.src);
  for (std::size_t lane = 0; lane < worker.members.size(); ++lane) {
    LanePlan& plan = worker_plan.lanes[lane];
    if (plan.initiator) continue;
    plan.listens = plan.for_notices
                       ? worker.members[lane].stream == 0
                       : worker_plan.protocol.target_counts || announcers.contains(plan.peer);
  }
}

std::unique_ptr<WorkerPlan> worker_plan_for(const EngineSetup& setup, const Protocol& protocol,
                                            const WorkerLanes& worker) {
  const auto& settings = setup.workload.settings;
  auto worker_plan = std::make_unique<WorkerPlan>(
      WorkerPlan{.protocol = protocol,
                 .batch = static_cast<std::uint32_t>(settings.batch.value_or(longest_default_list)),
                 .arrivals = settings.load.arrivals,
                 .bursts = {settings.load.burst_on, settings.load.burst_off},
                 .reply_timeout = settings.load.reply_timeout,
                 .iterations = setup.window.iterations.value_or(INT64_MAX),
                 .flow_histograms = setup.flow_counts.flows <= setup.window.flow_histograms});

  std::set<std::pair<Rank, bool>> ends;
  if (protocol.lockstep) {
    for (const FlowEnd& end : setup.ends) ends.emplace(end.peer, end.initiator);
  }
  std::uint32_t flow = 0;
  for (std::size_t lane = 0; lane < worker.members.size(); ++lane) {
    if (lane > 0 && worker.members[lane].end != worker.members[lane - 1].end) ++flow;
    LanePlan& plan =
        worker_plan->lanes.emplace_back(plan_lane(setup, protocol, worker.members[lane]));
    plan.flow = flow;
    // Validation lays out its slots before it knows whose mix will use them.
    const auto size =
        protocol.validate ? typical_size(settings) : std::llround(plan.messages.mean_size());
    worker_plan->depth =
        std::max(worker_plan->depth, static_cast<std::uint32_t>(lane_depth(setup, protocol, size)));
    worker_plan->scattered_depth = std::max(
        worker_plan->scattered_depth, static_cast<std::uint32_t>(scattered_depth(setup, size)));
    plan.releases = protocol.lockstep && !ends.contains({plan.peer, !plan.initiator});
  }
  if (protocol.job) add_job(*worker_plan, setup, worker);
  return worker_plan;
}

using Hands = std::vector<std::vector<WorkerLanes::Member>>;

Hands deal_lanes(const EngineSetup& setup, const Protocol& protocol, Role role) {
  const auto threads =
      static_cast<std::size_t>(role == Role::passive ? 1 : setup.workload.settings.threads);
  Hands dealt;
  std::size_t turn = 0;
  for (std::size_t end = 0; end < setup.ends.size(); ++end) {
    if (role_of(setup, protocol, setup.ends[end]) != role) continue;
    for (std::int64_t stream = 0; stream < setup.qps; ++stream, ++turn) {
      if (turn < threads) dealt.emplace_back();
      dealt[turn % threads].push_back({end, stream});
    }
  }
  return dealt;
}

/// A transfer is striped by one worker, so a job's ends are dealt whole. The first worker counts
/// the triggers, and has all the ends for notices.
Hands deal_ends(const EngineSetup& setup) {
  Hands dealt;
  const auto give = [&](std::size_t end, std::size_t worker) {
    if (worker == dealt.size()) dealt.emplace_back();
    for (std::int64_t stream = 0; stream < setup.qps; ++stream)
      dealt[worker].push_back({end, stream});
  };
  std::size_t turn = 0;
  for (const bool initiator : {true, false}) {
    for (std::size_t end = 0; end < setup.ends.size(); ++end) {
      if (setup.ends[end].initiator != initiator) continue;
      give(end, setup.ends[end].for_notices ? 0 : turn++ % setup.workload.settings.threads);
    }
  }
  return dealt;
}

}  // namespace

std::uint64_t lane_seed(const EngineSetup& setup, const WorkerLanes::Member& member,
                        std::uint64_t seed) {
  const FlowEnd& end = setup.ends[member.end];
  return seed_of({static_cast<std::int64_t>(seed), end.initiator ? setup.rank : end.peer,
                  end.initiator ? end.peer : setup.rank, member.stream});
}

std::int64_t quota_of(const EngineSetup& setup, const WorkerLanes::Member& member) {
  const auto iterations = setup.window.iterations;
  return iterations ? (*iterations + setup.qps - 1 - member.stream) / setup.qps : INT64_MAX;
}

std::int64_t agreed_depth(const EngineSetup& setup, const Protocol& protocol) {
  return lane_depth(setup, protocol, typical_size(setup.workload.settings));
}

std::deque<WorkerLanes> assign_lanes(const EngineSetup& setup, const Protocol& protocol) {
  std::deque<WorkerLanes> workers;
  for (const Role role : {Role::sender, Role::receiver, Role::both, Role::passive}) {
    auto dealt =
        protocol.job && role == Role::both ? deal_ends(setup) : deal_lanes(setup, protocol, role);
    for (auto& members : dealt) workers.emplace_back(role, std::move(members));
  }
  if (protocol.plain) return workers;

  const auto backlog =
      std::min(Intervals(setup.window).count(), 2 * setup.rank_timeout / setup.window.interval);
  for (WorkerLanes& worker : workers) {
    worker.plan = worker_plan_for(setup, protocol, worker);
    worker.stats = std::make_unique<WorkerStats>(*worker.plan, backlog);
    setup.keep_alive();
  }
  return workers;
}

}  // namespace fabricmark
