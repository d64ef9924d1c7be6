#include "transport/verbs/buffers.hpp"

#include "gpu/gpu_backend.hpp"
#include "model/workload_settings.hpp"
#include "traffic/job/chunk_channel.hpp"
#include "transport/verbs/queue_sizes.hpp"

namespace fabricmark {
namespace {

Slots shared_slots(const WorkloadSettings& settings) {
  return Slots(largest_request(settings) + receive_offset(settings), settings.buffers.working_set);
}

}  // namespace

unsigned remote_access(const Protocol& protocol, bool initiator) {
  unsigned access = 0;
  for (const MessageSpec& spec : protocol.specs) {
    if (is_write(spec.op) && (!initiator || protocol.pingpong)) access |= IBV_ACCESS_REMOTE_WRITE;
    if (spec.is_read() && !initiator) access |= IBV_ACCESS_REMOTE_READ;
    if (is_atomic(spec.op) && !initiator) access |= IBV_ACCESS_REMOTE_ATOMIC;
  }
  return access;
}

VerbsBuffers::VerbsBuffers(const EngineSetup& setup, const Protocol& protocol, const SlotMap& slots,
                           const ChosenNic& nic, ibv_pd* domain)
    : setup_(setup), protocol_(protocol), domain_(domain) {
  for (const FlowEnd& end : setup.ends) {
    if (end.for_notices) continue;
    const Memory memory = memory_at(settings_, end.initiator);
    if (memory != Memory::host && gpu_ == nullptr) gpu_ = &open_gpu(nic.gpu.ordinal.value());
    if (memory == Memory::gpu && !route_)
      route_ = find_gpu_route(nic, settings_.buffers.registration);
  }
  for (const bool initiator : {true, false}) create(slots, initiator);
}

RegisteredBuffer::Options VerbsBuffers::options(bool initiator, unsigned access,
                                                bool registers_each_part) const {
  const Memory memory = memory_at(settings_, initiator);
  // A flush may have to read it through the NIC.
  if (memory == Memory::gpu && reads_arrivals(settings_)) access |= IBV_ACCESS_REMOTE_READ;
  return {IBV_ACCESS_LOCAL_WRITE | access,
          settings_.verbs.relaxed_ordering,
          settings_.buffers.huge_pages,
          registers_each_part,
          memory,
          gpu_,
          route_.value_or(GpuRoute{})};
}

/// Lanes share the slots, unless each needs its own.
void VerbsBuffers::create(const SlotMap& map, bool initiator) {
  const auto lanes = setup_.qps * std::ranges::count_if(setup_.ends, [&](const FlowEnd& end) {
                       return end.initiator == initiator && !end.for_notices;
                     });
  if (lanes == 0) return;
  Slots slots = shared_slots(settings_);
  std::int64_t parts = settings_.buffers.region_per_qp ? lanes : 1;
  if (protocol_.validate) {
    const auto needed = initiator ? map.initiator_slots() : map.target_slots();
    slots = slots.times(std::max<std::int64_t>(1, needed));
    if (needed > 0) parts = lanes;
  } else {
    slots = slots.times(divide_up(slots.count, parts));
  }
  (initiator ? initiators_ : targets_)
      .emplace(
          domain_, slots, parts,
          options(initiator, remote_access(protocol_, initiator), settings_.buffers.region_per_qp),
          setup_.keep_alive);
}

void VerbsBuffers::add_notice_rings(std::int64_t entries) {
  const auto ends = std::ranges::count(setup_.ends, true, &FlowEnd::for_notices);
  notices_.emplace(
      domain_, Slots(entries * std::int64_t{sizeof(Notice)}).times(1), ends,
      RegisteredBuffer::Options{.access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE},
      setup_.keep_alive);
}

/// The ends of one side are neighbours, as are those for notices, so they get different parts.
Region VerbsBuffers::region_of(const WorkerLanes::Member& member) const {
  if (setup_.ends[member.end].for_notices) return notices_->part(member.end);
  const auto& buffer = setup_.ends[member.end].initiator ? initiators_ : targets_;
  return buffer->part(member.end * setup_.qps + member.stream);
}

Region VerbsBuffers::add_receive_slots(const Slots& slots, bool initiator) {
  return receives_.emplace_back(domain_, slots, 1, options(initiator, 0, false), setup_.keep_alive)
      .part(0);
}

const Gpu* VerbsBuffers::gpu_of_targets() const {
  return memory_at(settings_, false) == Memory::host ? nullptr : gpu_;
}

void VerbsBuffers::enter_gpu() const {
  if (gpu_ != nullptr) gpu_->enter();
}

void VerbsBuffers::note_effective(
    const std::function<void(const char*, const std::string&)>& note) const {
  for (const auto* buffer : {&initiators_, &targets_}) {
    if (!*buffer) continue;
    // A library or driver without it drops the flag, and no query tells.
    note("relaxed_ordering", (*buffer)->relaxed_ordering() ? "requested" : "false");
    if (settings_.buffers.working_set) note("working_set", std::to_string((*buffer)->bytes()));
  }
  if (route_) note("registration", std::string(name_of(*route_)));
}

std::int64_t verbs_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                                std::int64_t lanes, std::int64_t depth) {
  const Slots slots = shared_slots(settings);
  if (!settings.validate)
    return 2 * slots.bytes() + (settings.buffers.region_per_qp ? lanes * slots.stride : 0);
  const SlotMap map(Protocol(window, settings), depth);
  const auto own = std::max(map.initiator_slots(), map.target_slots()) * lanes * slots.stride;
  return own + (uses(settings, is_send) ? std::max(most_replies(depth) * lanes * slots.stride,
                                                   settings.threads * receive_memory)
                                        : 0);
}

}  // namespace fabricmark
