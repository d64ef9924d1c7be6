#include "transport/verbs/rc_engine.hpp"

#include <fmt/core.h>

#include <random>
#include <set>
#include <variant>

#include "traffic/lane_engine.hpp"
#include "traffic/loops.hpp"
#include "traffic/tuning.hpp"
#include "transport/verbs/bring_up.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/rc_links.hpp"
#include "transport/verbs/retrying.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t default_inline_limit = 128;

struct EndAddress {
  PortOffer port;
  std::vector<std::uint32_t> pair_numbers;
  std::uint32_t first_sequence{};
  RemoteRegion region;

  static auto members(auto& self) {
    return std::tie(self.port, self.pair_numbers, self.first_sequence, self.region);
  }
};

int deepest_queue(const RdmaPort& port) {
  return std::min(port.most_requests, port.most_completions);
}

unsigned remote_access(Operation op) {
  if (op == Operation::send) return 0;
  return op == Operation::write ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
}

class RcEngine final : public LaneEngine {
 public:
  RcEngine(const EngineSetup& wanted, const ChosenNic& nic);
  ~RcEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override;
  void connect(const std::vector<Bytes>& remote) override;
  void collect(Harvest& harvest) override;
  StringMap effective() const override;
  void close() override;

 private:
  using AnyLink = std::variant<std::monostate, RcSender, RcReceiver>;

  void work(std::size_t team, Duty& duty) override;
  std::string explain_completion(const Fault& fault) const override;
  std::string describe_path(std::size_t end) const override;
  std::int64_t largest_completion(std::size_t team, Lane lane) const override;
  Nanos stall_timeout() const override;

  QueueShape shape_for(const Team& team) const;
  PostingPlan plan_for(std::size_t team) const;
  void create_queues(std::size_t team);
  int bring_up(std::size_t end, const EndAddress& remote);

  RdmaPort port_;
  Device device_;
  PortOffer offer_;
  PairSettings pair_settings_;
  Owned<ibv_pd, ibv_dealloc_pd> domain_;
  std::optional<Region> initiator_region_;
  std::optional<Region> target_region_;
  // By team.
  std::deque<WorkerQueues> queues_;
  std::deque<AnyLink> links_;
  // By end.
  std::vector<std::vector<ibv_qp*>> pairs_;
  std::vector<Path> paths_;
};

RcEngine::RcEngine(const EngineSetup& wanted, const ChosenNic& nic)
    : LaneEngine(wanted,
                 {Role::sender,
                  wanted.workload.settings.op == Operation::send ? Role::receiver : Role::passive,
                  Role::sender}),
      port_(*nic.port),
      device_(port_.device),
      offer_(make_offer(device_.query_port(port_.number), nic, settings())),
      domain_(ibv_alloc_pd(device_.context())),
      pairs_(setup().ends.size(), std::vector<ibv_qp*>(setup().qps)) {
  if (!domain_) throw RunError("cannot allocate a protection domain: " + errno_text(errno));
  // A random start keeps stray packets of an earlier window from passing for this one's.
  std::random_device random;
  pair_settings_ = {.port = port_.number,
                    .service_level = static_cast<int>(settings().service_level),
                    .traffic_class = static_cast<int>(
                        settings().traffic_class.value_or(port_.traffic_class.value_or(0))),
                    .timeout = static_cast<int>(settings().qp_timeout),
                    .first_sequence = random() & 0xffffff};
  for (const Team& team : teams()) {
    const bool initiates = team.role == Role::sender;
    auto& region = initiates ? initiator_region_ : target_region_;
    if (region) continue;
    region.emplace(domain_.get(), Slots(settings().size),
                   IBV_ACCESS_LOCAL_WRITE | (initiates ? 0 : remote_access(settings().op)),
                   settings().relaxed_ordering);
  }
  for (std::size_t team = 0; team < teams().size(); ++team) create_queues(team);
}

QueueShape RcEngine::shape_for(const Team& team) const {
  if (team.role == Role::passive) return {};
  const auto lanes = std::ssize(team.members);
  const auto size = settings().size;
  // A receiver must keep up with the deepest sender, which is the one with the fewest flows.
  const auto flows = team.role == Role::receiver
                         ? setup().census.fewest_initiated
                         : std::count_if(setup().ends.begin(), setup().ends.end(),
                                         [](const FlowEnd& end) { return end.initiator; });
  const auto depth = settings().depth.value_or(default_depth(size, port_.gbps, flows, setup().qps));
  const auto within_limit = [&](std::int64_t entries) {
    return static_cast<std::uint32_t>(std::min<std::int64_t>(entries, deepest_queue(port_)));
  };
  if (team.role == Role::receiver) {
    // Deep, so that a receiver that is briefly off its core does not make the sender back off.
    return {.receive_depth = within_limit(std::max({2 * depth, 2048 / lanes, std::int64_t{32}}))};
  }
  const bool inlines = settings().op != Operation::read &&
                       size <= settings().inline_size.value_or(default_inline_limit);
  return {.send_depth = within_limit(depth),
          .inline_size = inlines ? static_cast<std::uint32_t>(size) : 0,
          .depth_is_demanded = settings().depth.has_value(),
          .inline_is_demanded = settings().inline_size.has_value()};
}

PostingPlan RcEngine::plan_for(std::size_t team) const {
  const std::int64_t depth = queues_[team].shape().send_depth;
  return {.op = settings().op,
          .size = settings().size,
          .batch = static_cast<std::uint32_t>(
              std::min(settings().batch.value_or(longest_default_list), depth)),
          .signal_interval = static_cast<std::uint32_t>(signal_interval(settings().size, depth)),
          .seat = setup().rank * settings().threads + static_cast<std::int64_t>(team)};
}

void RcEngine::create_queues(std::size_t index) {
  Team& team = teams()[index];
  auto& queues = queues_.emplace_back(domain_.get(), port_, shape_for(team), team.book,
                                      team.role != Role::passive);
  for (Lane lane = 0; lane < team.members.size(); ++lane) {
    queues.add_pair();
    pairs_[team.members[lane].end][team.members[lane].stream] = queues.pair(lane);
    const unsigned access = team.role == Role::sender ? 0 : remote_access(settings().op);
    if (const int error = initialise(queues.pair(lane), port_.number, offer_.pkey_index, access)) {
      if (offer_.problem.empty())
        offer_.problem = "it refuses to initialise a queue pair: " + errno_text(error);
    }
    setup().keep_alive();
  }
  auto& link = links_.emplace_back();
  if (team.role == Role::sender) {
    link.emplace<RcSender>(queues, team.book, *initiator_region_, plan_for(index));
  } else if (team.role == Role::receiver) {
    link.emplace<RcReceiver>(queues, team.book, *target_region_, settings().size, index);
  }
}

std::vector<Bytes> RcEngine::addresses() const {
  std::vector<Bytes> all;
  for (std::size_t end = 0; end < pairs_.size(); ++end) {
    EndAddress address{offer_, {}, pair_settings_.first_sequence, {}};
    for (const ibv_qp* pair : pairs_[end]) address.pair_numbers.push_back(pair->qp_num);
    if (!setup().ends[end].initiator)
      address.region = {target_region_->address(), target_region_->remote_key()};
    all.push_back(pack(address));
  }
  return all;
}

/// Goes on from where an earlier try stopped. Runs on several threads, for different ends.
int RcEngine::bring_up(std::size_t end, const EndAddress& remote) {
  for (std::size_t stream = 0; stream < pairs_[end].size(); ++stream) {
    ibv_qp* pair = pairs_[end][stream];
    int error = 0;
    if (pair->state == IBV_QPS_INIT) {
      error = make_ready_to_receive(pair, pair_settings_, paths_[end],
                                    {remote.pair_numbers[stream], remote.first_sequence});
    }
    if (error == 0 && pair->state == IBV_QPS_RTR)
      error = make_ready_to_send(pair, pair_settings_, paths_[end]);
    if (error != 0) return error;
  }
  return 0;
}

void RcEngine::connect(const std::vector<Bytes>& remote_bytes) {
  std::vector<EndAddress> remote;
  for (const auto& bytes : remote_bytes) {
    remote.push_back(unpack<EndAddress>(bytes));
    const Path& path = paths_.emplace_back(find_path(offer_, remote.back().port));
    if (!path.problem.empty()) fail_to_connect(paths_.size() - 1, path.problem);
  }
  const auto errors = attempt_all(
      remote.size(), setup().window.flow_timeout,
      [&](std::size_t end) { return is_connected(end) ? bring_up(end, remote[end]) : 0; },
      setup().keep_alive);
  for (std::size_t end = 0; end < errors.size(); ++end) {
    if (errors[end] == 0) continue;
    fail_to_connect(end, "cannot connect a queue pair: " +
                             (errors[end] == ETIMEDOUT ? "the peer's address does not resolve"
                                                       : errno_text(errors[end])));
  }
  for (std::size_t team = 0; team < teams().size(); ++team) {
    for (Lane lane = 0; lane < teams()[team].members.size(); ++lane) {
      const auto end = teams()[team].members[lane].end;
      if (!is_connected(end)) continue;
      if (auto* sender = std::get_if<RcSender>(&links_[team]))
        sender->aim(lane, remote[end].region);
      if (auto* receiver = std::get_if<RcReceiver>(&links_[team])) receiver->load(lane);
    }
  }
}

void RcEngine::work(std::size_t team, Duty& duty) {
  if (auto* sender = std::get_if<RcSender>(&links_[team])) return drive_sender(*sender, duty);
  drive_receiver(std::get<RcReceiver>(links_[team]), duty);
}

void RcEngine::collect(Harvest& harvest) {
  LaneEngine::collect(harvest);
  for (auto& event : device_.take_events()) harvest.events.push_back(std::move(event));
}

std::string RcEngine::explain_completion(const Fault& fault) const {
  return fmt::format("{} (status {}, vendor code {:#x})",
                     ibv_wc_status_str(static_cast<ibv_wc_status>(fault.code)), fault.code,
                     fault.vendor_code);
}

std::string RcEngine::describe_path(std::size_t end) const {
  const Path& path = paths_[end];
  if (!path.problem.empty()) return "no path";
  const auto name = [&](const GidChoice& gid, int lid) {
    return path.global ? "GID " + gid.gid.text() : fmt::format("LID {}", lid);
  };
  auto from = name(path.local_gid, path.local_lid);
  auto to = name(path.remote_gid, path.remote_lid);
  if (!setup().ends[end].initiator) std::swap(from, to);
  return fmt::format("{} -> {}, MTU {}, traffic class {}, service level {}", from, to, path.mtu,
                     pair_settings_.traffic_class, pair_settings_.service_level);
}

std::int64_t RcEngine::largest_completion(std::size_t team, Lane /*lane*/) const {
  return settings().size *
         (teams()[team].role == Role::sender ? plan_for(team).signal_interval : 1);
}

/// Nothing shows that a message is moving until it completes.
Nanos RcEngine::stall_timeout() const {
  return std::max(setup().window.flow_timeout,
                  4 * time_per_message(settings().size, port_.gbps,
                                       setup().census.most_on_one_link * setup().qps));
}

void RcEngine::close() {
  for (auto& queues : queues_) queues.destroy_pairs(setup().keep_alive);
}

StringMap RcEngine::effective() const {
  std::map<std::string, std::set<std::string>> seen;
  const auto note = [&](const char* name, const auto& value) {
    seen[name].insert(fmt::format("{}", value));
  };
  for (std::size_t team = 0; team < worker_count(); ++team) {
    const WorkerQueues& queues = queues_[team];
    note("thread_domain", queues.has_thread_domain());
    note("lock_free_polling", queues.polls_lock_free());
    if (teams()[team].role == Role::receiver) {
      note("receive_depth", queues.shape().receive_depth);
      continue;
    }
    note("depth", queues.shape().send_depth);
    note("inline", queues.shape().inline_size);
    note("batch", plan_for(team).batch);
    note("signal_interval", plan_for(team).signal_interval);
  }
  for (const auto* region : {&initiator_region_, &target_region_}) {
    if (*region) note("relaxed_ordering", (*region)->relaxed_ordering());
  }
  for (std::size_t end = 0; end < paths_.size(); ++end) {
    if (!paths_[end].problem.empty()) continue;
    note("mtu", paths_[end].mtu);
    note("gid_index", paths_[end].local_gid.index);
    note("pkey", fmt::format("{:#06x}", offer_.pkey));
    if (paths_[end].global) note("traffic_class", pair_settings_.traffic_class);
    if (port_.traffic_class) note("device_traffic_class", *port_.traffic_class);
    if (settings().op == Operation::read && setup().ends[end].initiator)
      note("outstanding_reads", paths_[end].reads_out);
  }
  auto values = LaneEngine::effective();
  for (const auto& [name, all] : seen) values[name] = join({all.begin(), all.end()}, "/");
  return values;
}

}  // namespace

void check_rc(const Workload& workload, const ChosenNic& nic) {
  if (!nic.port) {
    throw RunError(
        fmt::format("{} has no active RDMA device, which transport rc needs; name one in "
                    "--devices, or use --transport tcp",
                    nic.name));
  }
  const RdmaPort& port = *nic.port;
  const auto& settings = workload.settings;
  const auto refuse = [&](const char* setting, const std::string& cause) {
    return InputError(fmt::format("{}: {}", workload.places.of(setting), cause));
  };
  if (const auto most = std::min(port.largest_message, port.largest_region); settings.size > most) {
    throw refuse("size",
                 fmt::format("{} is more than the {} that {} takes in one message; lower it",
                             format_bytes(settings.size), format_bytes(most), nic.name));
  }
  if (settings.depth > deepest_queue(port)) {
    throw refuse("depth", fmt::format("{} is more than the {} that {} allows; lower it",
                                      *settings.depth, deepest_queue(port), nic.name));
  }
  const auto offer = make_offer(port, nic, settings);
  if (offer.problem.empty()) return;
  const auto cause = fmt::format("{} cannot be used: {}", nic.name, offer.problem);
  const char* culprit = offer.gids.empty() ? (settings.gid_index ? "gid_index" : "gid_subnet")
                        : offer.pkey == 0  ? "pkey"
                                           : "mtu";
  if (workload.places.given(culprit)) throw refuse(culprit, cause);
  throw RunError(cause);
}

std::unique_ptr<Engine> prepare_rc(const EngineSetup& setup, const ChosenNic& nic) {
  return std::make_unique<RcEngine>(setup, nic);
}

}  // namespace fabricmark
