#pragma once

#include "traffic/worker/worker_lanes.hpp"
#include "transport/verbs/region.hpp"
#include "transport/verbs/slot_map.hpp"

namespace fabricmark {

/// Returns the access that one end of a flow must give its peer.
unsigned remote_access(const Protocol& protocol, bool initiator);

/// The registered memory of one verbs engine, on the host or a GPU. What it is given must outlive
/// it.
class VerbsBuffers {
 public:
  VerbsBuffers(const EngineSetup& setup, const Protocol& protocol, const SlotMap& slots,
               const ChosenNic& nic, ibv_pd* domain);

  Region region_of(const WorkerLanes::Member& member) const;
  /// Registers more slots, for the receives whose data is checked or processed.
  Region add_receive_slots(const Slots& slots, bool initiator);
  /// Registers a ring of that many notices, in host memory, for each end that carries them.
  void add_notice_rings(std::int64_t entries);
  /// Returns how GPU memory is registered, if an end of this rank uses any.
  std::optional<GpuRoute> route() const { return route_; }
  /// Returns the GPU that can read the buffers of the targets, or null.
  const Gpu* gpu_of_targets() const;
  /// A thread calls this before it reads or frees the buffers.
  void enter_gpu() const;
  void note_effective(const std::function<void(const char*, const std::string&)>& note) const;

 private:
  RegisteredBuffer::Options options(bool initiator, unsigned access,
                                    bool registers_each_part) const;
  void create(const SlotMap& map, bool initiator);

  const EngineSetup& setup_;
  const WorkloadSettings& settings_ = setup_.workload.settings;
  const Protocol& protocol_;
  ibv_pd* domain_;
  const Gpu* gpu_ = nullptr;
  std::optional<GpuRoute> route_;
  std::optional<RegisteredBuffer> initiators_;
  std::optional<RegisteredBuffer> targets_;
  std::optional<RegisteredBuffer> notices_;
  std::deque<RegisteredBuffer> receives_;
};

std::int64_t verbs_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                                std::int64_t lanes, std::int64_t depth);

}  // namespace fabricmark
