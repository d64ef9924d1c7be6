#include <fmt/core.h>
#include <set>
#include <variant>
#include "host/own_addresses.hpp"
#include "traffic/job/job_loop.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/tuning.hpp"
#include "traffic/worker/lane_engine.hpp"
#include "transport/transports.hpp"
#include "transport/verbs/buffers.hpp"
#include "transport/verbs/connections.hpp"
#include "transport/verbs/driver_calls.hpp"
#include "transport/verbs/guarded_engine.hpp"
#include "transport/verbs/plain_links.hpp"
#include "transport/verbs/queue_sizes.hpp"
#include "transport/verbs/support.hpp"
#include "transport/verbs/verbs_channel.hpp"
#include "transport/verbs/verbs_chunk_channel.hpp"

namespace fabricmark {

namespace {

class VerbsEngine final : public LaneEngine {
 public:
  VerbsEngine(const EngineSetup& wanted, const ChosenNic& nic);
  ~VerbsEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override { return connections_->addresses(); }
  void connect(const std::vector<Bytes>& remote) override;
  void accept(const std::vector<Bytes>& remote) override;
  void collect(SampleBatch& batch) override;
  std::vector<FlowEndReport> reports(ReportScope scope) const override;
  StringMap effective() const override;
  void close() override;

 private:
  using AnyLink =
      std::variant<std::monostate, PlainSender, PlainReceiver, VerbsChannel, VerbsChunkChannel>;

  void work(std::size_t worker, WorkerContext& context) override;
  std::string explain_completion(const Fault& fault) const override;
  std::string describe_path(std::size_t end) const override { return connections_->describe(end); }
  PathKey key_of(const WorkerLanes::Member& member) const override {
    return connections_->key_of(member);
  }
  bool connected_alone(const WorkerLanes::Member& member) const override {
    return connections_->is_ready(member);
  }
  std::int64_t largest_completion(std::size_t worker, Lane lane) const override;
  Nanos stall_timeout() const override;

  void create_queues(std::size_t worker);
  void create_link(std::size_t worker);
  std::vector<Region> regions_of(const WorkerLanes& worker) const;
  void take_problems();
  std::uint32_t depth_of(std::size_t worker) const;
  std::uint32_t batch_of(std::size_t worker) const;
  std::uint32_t signal_interval_of(std::size_t worker) const;

  RdmaPort port_;
  Device device_;
  Device::Abilities abilities_ = device_.abilities();
  std::int64_t largest_message_ = largest_request(settings());
  SlotMap slots_{protocol(), agreed_depth(setup(), protocol())};
  // Each member below must outlive the next.
  Owned<ibv_pd, ibv_dealloc_pd> domain_;
  std::optional<VerbsBuffers> buffers_;
  std::optional<Connections> connections_;
  // Each worker has one of each.
  std::deque<SlotAccess> accesses_;
  /// The main thread reads the targets' counters with this, while workers may still use theirs.
  SlotAccess access_to_atomics_;
  std::deque<WorkerQueues> queues_;
  std::deque<AnyLink> links_;
};

VerbsEngine::VerbsEngine(const EngineSetup& wanted, const ChosenNic& nic)
    : LaneEngine(wanted),
      port_(*nic.port),
      device_(port_.device),
      domain_(ibv_alloc_pd(device_.context())) {
  if (!domain_) throw DeviceError("cannot allocate a protection domain: " + errno_text(errno));
  RdmaPort now = device_.query_port(port_.number);
  keep_own_gids(Sysfs(), list_own_addresses(), now);
  connections_.emplace(setup(), nic, now, domain_.get());
  buffers_.emplace(setup(), protocol(), slots_, nic, domain_.get());
  const auto make_access = [&] {
    if (!buffers_->route() || !reads_arrivals(settings())) return SlotAccess();
    return SlotAccess(domain_.get(), nic, *buffers_->route(), settings(),
                      setup().window.flow_timeout);
  };
  if (uses(settings(), is_atomic)) access_to_atomics_ = make_access();
  for (std::size_t worker = 0; worker < workers().size(); ++worker) {
    accesses_.push_back(make_access());
    create_queues(worker);
    create_link(worker);
  }
}

void VerbsEngine::create_queues(std::size_t index) {
  WorkerLanes& worker = workers()[index];
  const QueueShape wanted = shape_for(worker, setup(), protocol(), port_, abilities_);
  if (protocol().job && std::ranges::any_of(worker.plan->lanes, &LanePlan::for_notices))
    buffers_->add_notice_rings(std::max(wanted.send_depth, wanted.receive_depth));
  auto& queues = queues_.emplace_back(domain_.get(), port_, wanted, worker.lane_states,
                                      worker.role != Role::passive);
  for (Lane lane = 0; lane < worker.members.size(); ++lane) {
    const WorkerLanes::Member& member = worker.members[lane];
    const bool initiator = setup().ends[member.end].initiator;
    queues.add_pair();
    const bool gives_credit = protocol().job && worker.plan->lanes[lane].listens;
    connections_->adopt(member, queues.pair(lane), buffers_->region_of(member),
                        remote_access(protocol(), initiator),
                        gives_credit ? queues.shape().receive_depth : 0);
    if (protocol().validate && !initiator)
      slots_.prepare_target(worker.plan->lanes[lane], buffers_->region_of(member),
                            accesses_[index]);
    setup().keep_alive();
  }
}

std::uint32_t VerbsEngine::depth_of(std::size_t worker) const {
  const auto granted = queues_[worker].shape().send_depth;
  if (protocol().plain) return granted;
  return std::min(workers()[worker].plan->depth,
                  static_cast<std::uint32_t>((granted - (protocol().probes ? 1 : 0)) /
                                             requests_per_operation(protocol())));
}

std::uint32_t VerbsEngine::batch_of(std::size_t worker) const {
  return std::min(static_cast<std::uint32_t>(settings().batch.value_or(longest_default_list)),
                  depth_of(worker));
}

std::uint32_t VerbsEngine::signal_interval_of(std::size_t worker) const {
  if (protocol().timed || protocol().lockstep) return 1;
  // Any chunk may end a transfer, whose time would otherwise include the chunks behind it.
  if (protocol().job)
    return std::min(static_cast<std::uint32_t>(settings().verbs.signal_interval.value_or(1)),
                    batch_of(worker));
  const auto size = protocol().plain
                        ? largest_message_
                        : std::llround(workers()[worker].plan->lanes[0].messages.mean_size());
  const auto wanted = static_cast<std::uint32_t>(
      settings().verbs.signal_interval.value_or(signal_interval(size, depth_of(worker))));
  return std::min(wanted, protocol().plain ? depth_of(worker) : batch_of(worker));
}

std::vector<Region> VerbsEngine::regions_of(const WorkerLanes& worker) const {
  std::vector<Region> regions;
  regions.reserve(worker.members.size());
  for (const WorkerLanes::Member& member : worker.members)
    regions.push_back(buffers_->region_of(member));
  return regions;
}

void VerbsEngine::create_link(std::size_t index) {
  WorkerLanes& worker = workers()[index];
  WorkerQueues& queues = queues_[index];
  auto& link = links_.emplace_back();
  if (worker.role == Role::passive) return;
  if (protocol().job) {
    worker.plan->depth = depth_of(index);
    worker.plan->batch = batch_of(index);
    link.emplace<VerbsChunkChannel>(
        queues, worker.lane_states, *worker.stats,
        VerbsChunkChannel::Setup{*worker.plan, slots_, accesses_[index], signal_interval_of(index),
                                 regions_of(worker)});
    return;
  }
  const auto room = receive_room(protocol(), settings(), worker.role);
  const Region first = buffers_->region_of(worker.members[0]);
  const bool walks = settings().buffers.working_set || settings().buffers.region_per_qp;
  if (protocol().plain && worker.role == Role::receiver) {
    link.emplace<PlainReceiver>(queues, worker.lane_states, first, settings().size, room, index,
                                walks);
  } else if (protocol().plain) {
    const auto ring_number = setup().rank * settings().threads + static_cast<std::int64_t>(index);
    link.emplace<PlainSender>(queues, worker.lane_states, first,
                              PostingPlan{settings().op, settings().size, batch_of(index),
                                          signal_interval_of(index), ring_number, walks});
  } else {
    if (worker.sends()) worker.plan->depth = depth_of(index);
    if (protocol().timed && !protocol().paced) {
      // An empty poll takes less time than a reading of the clock, which would delay a completion.
      // A worker that is to wait for events must not spin first.
      if (!queues.shape().sleeps) worker.plan->polls_per_turn = 32;
      if (worker.sends()) worker.plan->cycle_counter = CycleCounter::find();
    }
    VerbsChannel::Setup channel{
        .plan = *worker.plan,
        .slots = slots_,
        .access = accesses_[index],
        .signal_interval = worker.sends() ? signal_interval_of(index) : 1,
        .regions = regions_of(worker),
        .receive_room = static_cast<std::uint32_t>(room),
        .receive_offset = static_cast<std::uint32_t>(receive_offset(settings())),
        .receive_slots = {}};
    const QueueShape& shape = queues.shape();
    if (reads_arrivals(settings()) && shape.receive_depth > 0) {
      const auto receives =
          shape.receive_depth * (shape.shares_receives ? 1 : std::ssize(worker.members));
      const bool has_targets =
          std::ranges::any_of(worker.plan->lanes, std::logical_not(), &LanePlan::initiator);
      channel.receive_slots =
          buffers_->add_receive_slots(Slots(room).times(receives), !has_targets);
      channel.processing = add_processing(worker, protocol().lossy ? (receives + 1) / 2 : receives,
                                          buffers_->gpu_of_targets());
    }
    link.emplace<VerbsChannel>(queues, worker.lane_states, *worker.stats, std::move(channel));
  }
}

void VerbsEngine::take_problems() {
  for (std::size_t end = 0; end < setup().ends.size(); ++end) {
    if (const auto& problem = connections_->problems()[end]; !problem.empty())
      fail_to_connect(end, problem);
  }
}

void VerbsEngine::connect(const std::vector<Bytes>& remote) {
  connections_->connect(remote);
  take_problems();
  for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
    if (!is_connected(member.end)) return;
    const Destination destination = connections_->destination(member);
    const std::uint64_t key = lane_seed(setup(), member, setup().salt);
    if (auto* sender = std::get_if<PlainSender>(&links_[worker]))
      sender->open(lane, buffers_->region_of(member), destination, key, quota_of(setup(), member));
    if (auto* receiver = std::get_if<PlainReceiver>(&links_[worker]))
      receiver->open(lane, buffers_->region_of(member), key);
    if (auto* channel = std::get_if<VerbsChannel>(&links_[worker]))
      channel->open(lane, destination);
    if (auto* channel = std::get_if<VerbsChunkChannel>(&links_[worker]))
      channel->open(lane, destination);
    setup().keep_alive();
  });
}

void VerbsEngine::accept(const std::vector<Bytes>& remote) {
  connections_->accept(remote);
  take_problems();
}

void VerbsEngine::work(std::size_t worker, WorkerContext& context) {
  if (auto* sender = std::get_if<PlainSender>(&links_[worker]))
    return drive_sender(*sender, context);
  if (auto* receiver = std::get_if<PlainReceiver>(&links_[worker]))
    return drive_receiver(*receiver, context);
  accesses_[worker].enter();
  if (auto* channel = std::get_if<VerbsChunkChannel>(&links_[worker]))
    return run_job(*channel, job(), worker, *workers()[worker].plan, context,
                   *workers()[worker].stats);
  run_per_operation(std::get<VerbsChannel>(links_[worker]), *workers()[worker].plan, context,
                    *workers()[worker].stats);
}

void VerbsEngine::collect(SampleBatch& batch) {
  LaneEngine::collect(batch);
  for (auto& event : device_.take_events()) batch.events.push_back(std::move(event));
}

std::vector<FlowEndReport> VerbsEngine::reports(ReportScope scope) const {
  auto reports = LaneEngine::reports(scope);
  if (!protocol().validate || !uses(settings(), is_atomic)) return reports;
  buffers_->enter_gpu();
  for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
    const LanePlan& plan = workers()[worker].plan->lanes[lane];
    auto& atomics = reports[report_of(member, scope)].atomics;
    atomics = atomics.value_or(0) +
              (plan.initiator
                   ? std::get<VerbsChannel>(links_[worker]).atomics_completed(lane)
                   : slots_.atomics_seen(plan, buffers_->region_of(member), access_to_atomics_));
  });
  return reports;
}

std::string VerbsEngine::explain_completion(const Fault& fault) const {
  const bool is_about_memory = fault.code == IBV_WC_LOC_PROT_ERR ||
                               fault.code == IBV_WC_REM_ACCESS_ERR ||
                               fault.code == IBV_WC_REM_OP_ERR;
  return fmt::format(
      "{} (status {}, vendor code {:#x}){}",
      ibv_wc_status_str(static_cast<ibv_wc_status>(fault.code)), fault.code, fault.vendor_code,
      is_about_memory && uses_memory(settings(), Memory::gpu)
          ? ", which with GPU memory points to PCIe ACS or an IOMMU; compare memory host"
          : "");
}

std::int64_t VerbsEngine::largest_completion(std::size_t worker, Lane lane) const {
  if (!protocol().plain && !protocol().job)
    return largest_message_ * workers()[worker].stats->lanes[lane].most_per_completion;
  if (!workers()[worker].sends()) return largest_message_;
  return largest_message_ *
         std::clamp<std::int64_t>(quota_of(setup(), workers()[worker].members[lane]), 1,
                                  signal_interval_of(worker));
}

/// Nothing shows that a message is moving until it completes.
Nanos VerbsEngine::stall_timeout() const {
  return std::max(setup().window.flow_timeout,
                  4 * time_per_message(largest_message_, port_.gbps,
                                       setup().flow_counts.most_on_one_link * setup().qps));
}

void VerbsEngine::close() {
  buffers_->enter_gpu();
  for (auto& queues : queues_) queues.destroy_pairs(setup().keep_alive);
}

StringMap VerbsEngine::effective() const {
  std::map<std::string, std::set<std::string>> seen;
  const auto note = [&](const char* name, const auto& value) {
    seen[name].insert(fmt::format("{}", value));
  };
  for (std::size_t worker = 0; worker < active_workers(); ++worker) {
    const WorkerQueues& queues = queues_[worker];
    note("thread_domain", queues.has_thread_domain());
    note("lock_free_polling", queues.polls_lock_free());
    if (workers()[worker].role != Role::sender) {
      note("receive_depth", queues.shape().receive_depth);
      note("srq", queues.shape().shares_receives);
    }
    if (!workers()[worker].sends()) continue;
    note("depth", protocol().scatters ? workers()[worker].plan->scattered_depth : depth_of(worker));
    note("inline", queues.shape().inline_size);
    note("batch", protocol().job ? workers()[worker].plan->batch : batch_of(worker));
    note("signal_interval", signal_interval_of(worker));
    if (protocol().timed)
      note("latency_clock", workers()[worker].plan->cycle_counter ? "tsc" : "monotonic");
  }
  for (const MessageSpec& spec : protocol().specs) {
    if (protocol().job && spec.noticed)
      note("carried_as", name_of(Operation::write_imm));
    else if (spec.carried_as != spec.op || spec.noticed)
      note("carried_as", spec.noticed ? "write+send_imm" : name_of(spec.carried_as));
  }
  buffers_->note_effective(note);
  if (buffers_->route() && reads_arrivals(settings())) note("gpu_flush", accesses_[0].flush_name());
  connections_->note_effective(note);

  auto values = LaneEngine::effective();
  for (const auto& [name, all] : seen) values[name] = join({all.begin(), all.end()}, "/");
  return values;
}

std::unique_ptr<Engine> prepare_verbs(const EngineSetup& setup, const ChosenNic& nic) {
  // It changes the environment, which only the main thread may do.
  std::optional<NoScatterToCqe> for_gpu_memory;
  if (std::ranges::any_of(setup.ends, [&](const FlowEnd& end) {
        return memory_at(setup.workload.settings, end.initiator) == Memory::gpu;
      }))
    for_gpu_memory.emplace();
  return guard_engine(setup, nic,
                      [](const EngineSetup& own, const ChosenNic& its) -> std::unique_ptr<Engine> {
                        return std::make_unique<VerbsEngine>(own, its);
                      });
}

}  // namespace

extern const EngineFactory verbs_factory{check_verbs, prepare_verbs, verbs_buffer_bytes};

}  // namespace fabricmark
