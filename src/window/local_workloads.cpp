#include "window/local_workloads.hpp"

#include "cluster/collectives.hpp"
#include "patterns/flow_map.hpp"
#include "patterns/group_map.hpp"
#include "patterns/mix_map.hpp"
#include "traffic/tuning.hpp"
#include "transport/transport_info.hpp"
#include "transport/transports.hpp"
#include "transport/verbs/pair_defaults.hpp"

namespace fabricmark {
namespace {

/// What one end of a flow tells the other.
struct PeerMessage {
  std::size_t workload{};
  bool from_initiator{};
  bool for_notices{};
  Bytes body;

  static auto members(auto& self) {
    return std::tie(self.workload, self.from_initiator, self.for_notices, self.body);
  }
};

std::vector<FlowEnd> ends_at(const EndpointTable& table, const Workload& workload,
                             std::int64_t round, const WindowOverrides& choice, Rank self) {
  const MixMap mixes(table, workload);
  std::vector<FlowEnd> ends;
  for (const auto& [from, to, key] : choice.exact) {
    if (from == self) ends.push_back({to, true, mixes.weights(from), key});
    if (to == self) ends.push_back({from, false, mixes.weights(from), key});
  }
  if (!choice.exact.empty()) return ends;
  const FlowMap flows(table, workload, round, choice.groups);
  for (const Rank peer : flows.targets(self)) ends.push_back({peer, true, mixes.weights(self)});
  for (const Rank peer : flows.sources(self)) ends.push_back({peer, false, mixes.weights(peer)});
  return ends;
}

/// Who must tell whom an address: for NCCL, the group's lowest rank tells the others.
std::vector<FlowEnd> ends_of(const GroupPart& group, Transport transport, Rank self) {
  std::vector<FlowEnd> ends;
  if (transport_info(transport).traffic == Traffic::copies) {
    for (const Rank peer : group.targets) ends.push_back({peer, true});
    for (const Rank peer : group.sources) ends.push_back({peer, false});
    return ends;
  }
  for (const Rank peer : group.members) {
    const bool leads = self == group.members[0];
    if (leads != (peer == group.members[0])) ends.push_back({peer, leads});
  }
  return ends;
}

WindowSettings delayed(WindowSettings window, Nanos delay) {
  if (delay == 0) return window;
  window.warmup = 0;
  if (!window.is_open_ended()) window.duration -= delay;
  if (window.job_deadline) *window.job_deadline -= delay;
  return window;
}

FlowCounts count_flows(const std::vector<FlowEnd>& ends) {
  std::int64_t initiated = 0;
  std::int64_t targeted = 0;
  for (const FlowEnd& end : ends) {
    if (!end.for_notices) ++(end.initiator ? initiated : targeted);
  }
  return {initiated, initiated > 0 ? initiated : INT64_MAX, std::max(initiated, targeted)};
}

FlowCounts combine(const FlowCounts& a, const FlowCounts& b) {
  return {a.flows + b.flows, std::min(a.fewest_initiated, b.fewest_initiated),
          std::max(a.most_on_one_link, b.most_on_one_link)};
}

}  // namespace

std::vector<std::vector<Bytes>> swap_with_peers(
    Messenger& messenger, const std::vector<LocalWorkload>& workloads,
    const std::function<std::vector<Bytes>(const LocalWorkload&)>& say) {
  std::map<Rank, std::vector<PeerMessage>> messages;
  for (std::size_t local = 0; local < workloads.size(); ++local) {
    if (!workloads[local].engine) continue;
    auto bodies = say(workloads[local]);
    for (std::size_t index = 0; index < bodies.size(); ++index) {
      const FlowEnd& end = workloads[local].ends[index];
      messages[end.peer].push_back(
          {local, end.initiator, end.for_notices, std::move(bodies[index])});
    }
  }
  std::map<Rank, Bytes> outgoing;
  for (const auto& [peer, bundle] : messages) outgoing[peer] = pack(bundle);
  for (const auto& [peer, bytes] : messenger.exchange(std::move(outgoing))) {
    messages[peer] = unpack<std::vector<PeerMessage>>(bytes);
  }
  std::vector<std::vector<Bytes>> answers(workloads.size());
  for (std::size_t local = 0; local < workloads.size(); ++local) {
    for (const FlowEnd& end : workloads[local].ends) {
      for (PeerMessage& message : messages[end.peer]) {
        if (message.workload == local && message.from_initiator != end.initiator &&
            message.for_notices == end.for_notices)
          answers[local].push_back(std::move(message.body));
      }
    }
    if (answers[local].size() != workloads[local].ends.size())
      throw RunError("two ranks disagree about a flow; run one build on every host");
  }
  return answers;
}

static void settle_options(Messenger& messenger, const std::vector<LocalWorkload>& workloads,
                           const Case& current) {
  const auto agreements = swap_with_peers(
      messenger, workloads, [](const LocalWorkload& local) { return local.engine->addresses(); });
  agree(messenger, [&] {
    for (std::size_t index = 0; index < workloads.size(); ++index) {
      if (workloads[index].engine && negotiates_ece(current.workloads[index].settings))
        workloads[index].engine->accept(agreements[index]);
    }
  });
}

std::vector<LocalWorkload> connect_workloads(RankSession& session, const Case& current,
                                             WindowKey key, const WindowOverrides& choice) {
  Messenger& messenger = session.messenger;
  const Placement& placement = session.placement;
  std::vector<LocalWorkload> workloads;
  std::vector<FlowCounts> flow_counts;
  std::vector<GroupPart> groups;
  for (const Workload& workload : current.workloads) {
    const auto round = key.round == 0 ? 0 : key.round % rounds_of(*placement.table, workload);
    const Nanos delay = workload.settings.load.start_delay;
    const Transport transport = workload.settings.transport;
    const GroupPart& group = groups.emplace_back(
        !has_flows(transport)
            ? GroupMap(*placement.table, workload, round, choice.groups).part_of(messenger.rank())
            : GroupPart());
    LocalWorkload local{.window = std::make_unique<WindowSettings>(delayed(current.window, delay)),
                        .start_delay = delay};
    if (workload.settings.job.is_set()) {
      local.job = scatter_job(session, current, key, workloads.size(), choice.groups);
      local.ends = ends_in(*local.job.part);
    } else if (has_flows(transport)) {
      local.ends = ends_at(*placement.table, workload, round, choice, messenger.rank());
    } else {
      local.ends = ends_of(group, transport, messenger.rank());
    }
    workloads.push_back(std::move(local));
    flow_counts.push_back(count_flows(workloads.back().ends));
  }
  flow_counts = all_reduce(messenger, flow_counts, [](auto& all, const auto& more) {
    std::transform(all.begin(), all.end(), more.begin(), all.begin(), combine);
  });

  agree(messenger, [&] {
    for (std::size_t index = 0; index < workloads.size(); ++index) {
      if (workloads[index].ends.empty() && groups[index].members.empty()) continue;
      const Workload& workload = current.workloads[index];
      const auto qps = qps_per_flow(workload.settings, placement.fastest_link_gbps,
                                    flow_counts[index].flows, messenger.size());
      workloads[index].keeps_paths = has_flows(workload.settings.transport) &&
                                     flow_counts[index].flows * qps <= current.window.flow_paths;
      workloads[index].engine = prepare_engine(
          {.workload = workload,
           .window = *workloads[index].window,
           .rank = messenger.rank(),
           .ends = workloads[index].ends,
           .flow_counts = flow_counts[index],
           .qps = qps,
           .flow_series = keeps_flow_series(current.window, flow_counts[index].flows),
           .fastest_link_gbps = placement.fastest_link_gbps,
           .seed = seed_of({workload.settings.pattern.seed, static_cast<std::int64_t>(index),
                            key.repeat, key.round}),
           .salt = seed_of({key.window, static_cast<std::int64_t>(index)}),
           .rank_timeout = session.rank_timeout,
           .keep_alive = [&messenger] { messenger.poll(); },
           .group = groups[index],
           .job = workloads[index].job.part},
          placement.nic);
    }
  });
  const auto addresses = swap_with_peers(
      messenger, workloads, [](const LocalWorkload& local) { return local.engine->addresses(); });
  // A barrier after each, so that a rank that waits on a dead peer does not use up the time that
  // its live peers allow it for the next workload.
  for (std::size_t index = 0; index < workloads.size(); ++index) {
    agree(messenger, [&] {
      if (workloads[index].engine) workloads[index].engine->connect(addresses[index]);
    });
  }
  if (std::any_of(current.workloads.begin(), current.workloads.end(),
                  [](const Workload& each) { return negotiates_ece(each.settings); }))
    settle_options(messenger, workloads, current);
  return workloads;
}

}  // namespace fabricmark
