#include "transport/verbs/queue_sizes.hpp"

#include "traffic/job/chunk_channel.hpp"
#include "traffic/tuning.hpp"
#include "transport/verbs/slot_map.hpp"

namespace fabricmark {

namespace {

constexpr std::int64_t default_inline_limit = 128;
constexpr std::int64_t most_lanes_without_srq = 64;
constexpr std::int64_t usual_receives = 2048;
constexpr std::int64_t most_shared_receives = 16384;

std::int64_t sender_depth(const WorkerLanes& worker, const EngineSetup& setup,
                          const Protocol& protocol, const RdmaPort& port) {
  if (!protocol.plain) return worker.plan->depth;
  const auto& settings = setup.workload.settings;
  // A receiver must keep up with the deepest sender, which is the one with the fewest flows.
  const auto flows = worker.role == Role::receiver
                         ? setup.flow_counts.fewest_initiated
                         : std::ranges::count(setup.ends, true, &FlowEnd::initiator);
  return settings.depth.value_or(std::max(default_depth(settings.size, port.gbps, flows, setup.qps),
                                          settings.verbs.signal_interval.value_or(1)));
}

/// The queue is deep, so that a receiver that is briefly off its core does not stop the sender.
std::int64_t default_receives(const WorkerLanes& worker, const Protocol& protocol,
                              const ProcessSettings& process, std::int64_t depth, std::int64_t room,
                              bool shared) {
  const auto lanes = std::ssize(worker.members);
  const auto least = protocol.plain ? 2 * depth : most_replies(depth);
  auto wanted =
      worker.role == Role::sender ? 8 : std::max<std::int64_t>(usual_receives / lanes, 32);
  if (shared) wanted = std::clamp(least * lanes, usual_receives, most_shared_receives);
  if (protocol.validate) wanted = std::min(wanted, receive_memory / room / (shared ? 1 : lanes));
  // Where messages may be lost, half of the receives stay posted, so that each loss can be counted.
  if (process.is_set() && worker.role == Role::receiver)
    wanted = process.backlog(room) * (protocol.lossy ? 2 : 1) / (shared ? 1 : lanes);
  return std::max(least, wanted);
}

/// Room for inline data makes every entry of a send queue larger, so a job asks only for what one
/// of its notices or whole transfers can use.
std::int64_t job_inline_bytes(const WorkerLanes& worker, const EngineSetup& setup) {
  const auto& settings = setup.workload.settings;
  if (settings.verbs.inline_size) return *settings.verbs.inline_size;
  const auto sends_notices = [](const LanePlan& lane) {
    return lane.for_notices && lane.initiator;
  };
  std::int64_t largest =
      std::ranges::any_of(worker.plan->lanes, sends_notices) ? sizeof(Notice) : 0;
  if (sends_from_gpu(settings)) return largest;
  for (const Transfer& each : setup.job->outgoing) {
    if (each.bytes <= default_inline_limit) largest = std::max(largest, each.bytes);
  }
  return largest;
}

/// Says whether any of the worker's lanes may get immediates, or the credit for them.
bool job_needs_receives(const WorkerLanes& worker, const EngineSetup& setup,
                        const Protocol& protocol) {
  return protocol.target_counts ||
         std::ranges::any_of(
             worker.plan->lanes,
             [](const LanePlan& lane) { return lane.listens || lane.for_notices; }) ||
         std::ranges::any_of(setup.job->outgoing,
                             [](const Transfer& each) { return each.on_received != no_trigger; });
}

/// Each queue pair has receives of its own, since a shared queue could promise no lane its credit.
/// They have no buffers, and so cost little.
void add_job_queues(QueueShape& shape, const WorkerLanes& worker, const EngineSetup& setup,
                    const Protocol& protocol, const RdmaPort& port) {
  // Both of a pair's queues must fit in one completion queue.
  const auto most = std::min(port.most_requests, port.most_completions / 2);
  const auto within = [&](std::int64_t entries) {
    return static_cast<std::uint32_t>(std::min<std::int64_t>(entries, most));
  };
  const std::int64_t depth = worker.plan->depth;
  shape.send_depth = within(depth);
  shape.inline_size = static_cast<std::uint32_t>(job_inline_bytes(worker, setup));
  if (!job_needs_receives(worker, setup, protocol)) return;
  // Credit for a full send queue is then left while that for the last one is on its way.
  const auto usual = std::max(4 * depth, usual_receives / std::ssize(worker.members));
  shape.receive_depth = within(setup.workload.settings.verbs.receive_depth.value_or(usual));
}

}  // namespace

ibv_qp_type pair_type(Transport transport) {
  if (transport == Transport::rc) return IBV_QPT_RC;
  if (transport == Transport::uc) return IBV_QPT_UC;
  if (transport == Transport::ud) return IBV_QPT_UD;
  throw std::invalid_argument(std::string(name_of(transport)) + " has no type of queue pair");
}

int deepest_queue(const RdmaPort& port) {
  return std::min(port.most_requests, port.most_completions);
}

std::int64_t largest_request(const WorkloadSettings& settings) {
  return settings.job.is_set() ? chunk_size_of(settings) : largest_message(settings);
}

std::int64_t inline_bytes(const WorkloadSettings& settings) {
  if (sends_from_gpu(settings)) return 0;
  if (settings.job.is_set()) return settings.verbs.inline_size.value_or(0);
  std::int64_t largest = 0;
  for (const auto& [op, size] : kinds_of(settings)) {
    if ((is_write(op) || is_send(op)) &&
        size <= settings.verbs.inline_size.value_or(default_inline_limit))
      largest = std::max(largest, size);
  }
  return largest;
}

bool reads_arrivals(const WorkloadSettings& settings) {
  return settings.validate || settings.process.is_set();
}

std::int64_t receive_offset(const WorkloadSettings& settings) {
  constexpr std::int64_t routing_header = 40;
  return settings.transport == Transport::ud ? routing_header : 0;
}

std::int64_t receive_room(const Protocol& protocol, const WorkloadSettings& settings, Role role) {
  std::int64_t payload = 1;
  for (const MessageSpec& spec : protocol.specs) {
    if (is_send(spec.op))
      payload = std::max(payload, role == Role::sender ? spec.answer_size : spec.size);
  }
  return payload + receive_offset(settings);
}

QueueShape shape_for(const WorkerLanes& worker, const EngineSetup& setup, const Protocol& protocol,
                     const RdmaPort& port, const Device::Abilities& abilities) {
  const auto& settings = setup.workload.settings;
  QueueShape shape{.depth_is_demanded = settings.depth.has_value(),
                   .inline_is_demanded = settings.verbs.inline_size.has_value(),
                   .receive_depth_is_demanded = settings.verbs.receive_depth.has_value(),
                   .type = pair_type(settings.transport)};
  if (worker.role == Role::passive) return shape;
  shape.sleeps = settings.verbs.completions == Completions::event;
  if (protocol.job) {
    add_job_queues(shape, worker, setup, protocol, port);
    return shape;
  }
  const auto within = [](std::int64_t entries, int limit) {
    return static_cast<std::uint32_t>(std::min<std::int64_t>(entries, limit));
  };

  const auto depth = sender_depth(worker, setup, protocol, port);
  const bool replies = protocol.lockstep || protocol.any(&MessageSpec::answered);
  if (worker.sends()) {
    const auto extra = protocol.probes ? 1 : 0;
    shape.send_depth =
        within(depth * requests_per_operation(protocol) + extra, deepest_queue(port));
    shape.least_send_depth = static_cast<std::uint32_t>(requests_per_operation(protocol) + extra);
  }
  if (worker.role != Role::sender && replies)
    shape.send_depth = std::max(shape.send_depth, within(most_replies(depth), deepest_queue(port)));
  if (worker.sends() || protocol.pingpong)
    shape.inline_size = static_cast<std::uint32_t>(inline_bytes(settings));
  if (worker.role == Role::sender && !replies) return shape;

  const bool two_memories =
      worker.role == Role::both && memory_at(settings, true) != memory_at(settings, false);
  shape.shares_receives = settings.verbs.srq.value_or(
      std::ssize(worker.members) > most_lanes_without_srq && !two_memories &&
      abilities.deepest_shared_queue > 0 && shape.type != IBV_QPT_UC);
  const auto receives =
      default_receives(worker, protocol, settings.process, depth,
                       receive_room(protocol, settings, worker.role), shape.shares_receives);
  shape.receive_depth = within(
      settings.verbs.receive_depth.value_or(receives),
      shape.shares_receives ? std::min(abilities.deepest_shared_queue, port.most_completions / 2)
                            : deepest_queue(port));
  return shape;
}

}  // namespace fabricmark
