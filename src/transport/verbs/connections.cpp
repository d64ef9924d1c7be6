#include "transport/verbs/connections.hpp"

#include <fmt/core.h>
#include <random>
#include "transport/verbs/pair_defaults.hpp"
#include "transport/verbs/retrying.hpp"

namespace fabricmark {

namespace {

/// Label 0 would leave the port to the NIC, so the lowest port takes a label whose halves cancel.
std::uint32_t label_for_port(std::int32_t port) {
  return port == roce_port_base ? 0x4001 : port - roce_port_base;
}

bool fetches(const WorkloadSettings& settings) {
  return reads(settings) || uses(settings, is_atomic);
}

std::optional<ibv_ece> query_options(ibv_qp* pair) {
  ibv_ece options{};
  if (ibv_query_ece(pair, &options) != 0) return std::nullopt;
  return options;
}

/// A driver may round it up, as mlx5 does to a power of two.
int granted_reads(ibv_qp* pair, int asked) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr creation{};
  return pair->state == IBV_QPS_RTS &&
                 ibv_query_qp(pair, &attributes, IBV_QP_MAX_QP_RD_ATOMIC, &creation) == 0 &&
                 attributes.max_rd_atomic > 0
             ? attributes.max_rd_atomic
             : asked;
}

}  // namespace

std::optional<IpAddress> manager_address(const ChosenNic& nic, const PortOffer& offer) {
  if (offer.link_layer != LinkLayer::roce)
    return nic.interface ? nic.interface->address : std::nullopt;
  if (offer.gids.empty() || offer.gids[0].gid.is_link_local()) return std::nullopt;
  return offer.gids[0].gid;
}

Connections::Connections(const EngineSetup& setup, const ChosenNic& nic, const RdmaPort& port,
                         ibv_pd* domain)
    : setup_(setup),
      settings_(setup.workload.settings),
      domain_(domain),
      device_traffic_class_(nic.port->traffic_class),
      gids_(port.gids),
      offer_(make_offer(port, nic, settings_)),
      pairs_(setup.ends.size()),
      problems_(setup.ends.size()) {
  for (auto& pairs : pairs_) pairs.resize(setup.qps);
  // Random starts keep stray packets of an earlier window from passing for this one's.
  std::random_device random;
  pair_settings_ = {.port = port.number,
                    .service_level = static_cast<int>(settings_.verbs.service_level),
                    .traffic_class = traffic_class_of(settings_, device_traffic_class_.value_or(0)),
                    .timeout = qp_timeout_of(settings_, setup.window.flow_timeout),
                    .first_sequence = random() & 0xffffff,
                    .retries = static_cast<int>(settings_.verbs.retries),
                    .rnr_retries = static_cast<int>(settings_.verbs.rnr_retries),
                    .queue_key = (random() & 0x3fffffff) + 1};
  if (settings_.verbs.connect != Connection::rdma_cm || !offer_.problem.empty()) return;
  if (const auto address = manager_address(nic, offer_)) {
    manager_.emplace(setup, pair_settings_, port.device, *address);
  } else {
    offer_.problem = "it has lost the IP address that rdma_cm needs";
  }
}

void Connections::adopt(const WorkerLanes::Member& member, ibv_qp* pair, const Region& region,
                        unsigned remote_access, std::uint32_t receives) {
  Pair& adopted = pairs_[member.end][member.stream];
  adopted = {pair,
             remote_access,
             {pair->qp_num,
              receives,
              {region.address(), region.remote_key, region.slots.count},
              std::nullopt},
             nullptr};
  if (manager_) return;
  if (const int error = initialise(pair, pair_settings_, offer_.pkey_index, remote_access)) {
    if (offer_.problem.empty())
      offer_.problem = "it refuses to initialise a queue pair: " + errno_text(error);
  } else if (negotiates_ece(settings_) && setup_.ends[member.end].initiator) {
    adopted.address.options = query_options(pair);
  }
}

std::vector<Bytes> Connections::addresses() const {
  std::vector<Bytes> all;
  for (const auto& pairs : pairs_) {
    EndAddress address{offer_,
                       {},
                       pair_settings_.first_sequence,
                       pair_settings_.queue_key,
                       manager_ ? manager_->address() : ListenerAddress{}};
    for (const Pair& pair : pairs) address.pairs.push_back(pair.address);
    all.push_back(pack(address));
  }
  return all;
}

Bytes Connections::address_of_unusable_port(const std::string& problem) {
  EndAddress address;
  address.port.problem = problem;
  return pack(address);
}

/// The label is the same at both ends. The queue pairs that a user asks for get consecutive labels,
/// and so different source ports. Those that only fill the link share their flow's route.
std::uint32_t Connections::flow_label(std::size_t end, std::int64_t stream) const {
  const auto first = lane_seed(setup_, {end, 0}, scramble(setup_.seed)) % distinct_labels;
  const auto usual = static_cast<std::uint32_t>(settings_.verbs.flow_label.value_or(
      1 + (first + (settings_.qps ? stream : 0)) % distinct_labels));
  const auto pinned = setup_.ends[end].pinned.src_port;
  if (pinned < roce_port_base || (usual != 0 && ibv_flow_label_to_udp_sport(usual) == pinned))
    return usual;
  return label_for_port(pinned);
}

bool Connections::is_ready(const WorkerLanes::Member& member) const {
  const Pair& pair = pairs_[member.end][member.stream];
  return pair.queue_pair->state == IBV_QPS_RTS &&
         (settings_.transport != Transport::ud || pair.handle);
}

PathKey Connections::key_of(const WorkerLanes::Member& member) const {
  const Path& path = paths_[member.end];
  const auto label = flow_label(member.end, member.stream);
  if (!path.problem.empty() || offer_.link_layer != LinkLayer::roce ||
      settings_.transport == Transport::ud || label == 0)
    return {};
  // The manager's own messages take other ports, and only a connection shows which GID it chose.
  if (manager_ && !problems_[member.end].empty() && !is_ready(member)) return {};
  const auto gid = std::ranges::find(gids_, path.local_gid.index, &GidEntry::index);
  if (gid == gids_.end() || !gid->roce_v2) return {};
  return {ibv_flow_label_to_udp_sport(label), roce_port};
}

/// Goes on from where an earlier try stopped. Runs on several threads, for different ends.
int Connections::bring_up(std::size_t end) {
  const bool initiator = setup_.ends[end].initiator;
  for (std::int64_t stream = 0; stream < setup_.qps; ++stream) {
    Pair& pair = pairs_[end][stream];
    ibv_qp* const queue_pair = pair.queue_pair;
    PairAddress& remote = remote_[end].pairs[stream];
    const auto label = flow_label(end, stream);
    setup_.keep_alive();
    if (queue_pair->state == IBV_QPS_INIT) {
      if (remote.options && ibv_set_ece(queue_pair, &*remote.options) != 0) {
        // A target may decline, but an initiator must take what its target has settled on.
        if (initiator) return EPROTO;
        remote.options.reset();
      }
      if (const int error =
              make_ready_to_receive(queue_pair, pair_settings_, paths_[end],
                                    {remote.number, remote_[end].first_sequence}, label))
        return error;
    }
    if (queue_pair->state == IBV_QPS_RTR) {
      if (const int error = make_ready_to_send(queue_pair, pair_settings_, paths_[end]))
        return error;
      if (remote.options && !initiator) pair.address.options = query_options(queue_pair);
    }
    if (queue_pair->qp_type != IBV_QPT_UD || pair.handle) continue;
    auto address = address_vector(pair_settings_, paths_[end], label);
    pair.handle.reset(ibv_create_ah(domain_, &address));
    if (!pair.handle) return errno != 0 ? errno : EINVAL;
  }
  return 0;
}

void Connections::bring_up_all(const std::function<bool(const FlowEnd&)>& is_due) {
  const auto errors = attempt_all(pairs_.size(), setup_.window.flow_timeout, [&](std::size_t end) {
    return problems_[end].empty() && is_due(setup_.ends[end]) ? bring_up(end) : 0;
  });
  for (std::size_t end = 0; end < errors.size(); ++end) {
    if (errors[end] == 0) continue;
    problems_[end] = "cannot connect a queue pair: " + (errors[end] == ETIMEDOUT
                                                            ? "the peer's address does not resolve"
                                                            : errno_text(errors[end]));
  }
}

void Connections::read_back_reads() {
  if (!fetches(settings_)) return;
  for (std::size_t end = 0; end < pairs_.size(); ++end) {
    if (setup_.ends[end].initiator)
      paths_[end].reads_out = granted_reads(pairs_[end][0].queue_pair, paths_[end].reads_out);
    setup_.keep_alive();
  }
}

void Connections::connect_by_manager() {
  std::vector<ConnectionManager::PairToConnect> wanted_pairs;
  for (std::size_t end = 0; end < pairs_.size(); ++end) {
    const auto first = setup_.ends[end].first_stream(setup_.qps);
    for (std::int32_t stream = 0; problems_[end].empty() && stream < setup_.qps; ++stream) {
      const Pair& pair = pairs_[end][stream];
      wanted_pairs.push_back({end, first + stream, pair.queue_pair, pair.remote_access,
                              flow_label(end, stream), &paths_[end], remote_[end].manager});
    }
  }
  manager_->connect(wanted_pairs, problems_);
}

void Connections::connect(const std::vector<Bytes>& remote) {
  for (std::size_t end = 0; end < remote.size(); ++end) {
    remote_.push_back(unpack<EndAddress>(remote[end]));
    const Path& path = paths_.emplace_back(find_path(offer_, remote_[end].port));
    problems_[end] = path.problem;
    // A NIC may report such a send as a success.
    if (path.problem.empty() && settings_.transport == Transport::ud &&
        largest_message(settings_) > path.mtu)
      problems_[end] = "a message is longer than the path's MTU";
  }
  if (manager_) {
    connect_by_manager();
  } else {
    bring_up_all([&](const FlowEnd& end) { return !negotiates_ece(settings_) || !end.initiator; });
  }
  read_back_reads();
}

void Connections::accept(const std::vector<Bytes>& remote) {
  for (std::size_t end = 0; end < remote.size(); ++end) {
    if (!setup_.ends[end].initiator || !problems_[end].empty()) continue;
    auto settled = unpack<EndAddress>(remote[end]);
    // The target's device may have failed since it first spoke.
    problems_[end] = find_path(offer_, settled.port).problem;
    if (problems_[end].empty()) remote_[end] = std::move(settled);
  }
  bring_up_all([](const FlowEnd& end) { return end.initiator; });
  read_back_reads();
}

Destination Connections::destination(const WorkerLanes::Member& member) const {
  const PairAddress& remote = remote_[member.end].pairs[member.stream];
  ibv_ah* const handle = pairs_[member.end][member.stream].handle.get();
  if (handle == nullptr) return {.region = remote.region, .receives = remote.receives};
  return {remote.region, handle, remote.number, remote_[member.end].queue_key};
}

std::string Connections::describe(std::size_t end) const {
  const Path& path = paths_[end];
  if (!path.problem.empty()) return "no path";
  const auto name = [&](const GidChoice& gid, int lid) {
    return path.global ? "GID " + gid.gid.text() : fmt::format("LID {}", lid);
  };
  auto from = name(path.local_gid, path.local_lid);
  auto to = name(path.remote_gid, path.remote_lid);
  if (!setup_.ends[end].initiator) std::swap(from, to);
  return fmt::format(
      "{} -> {}, MTU {}, traffic class {}, service level {}{}", from, to, path.mtu,
      path.traffic_class.value_or(pair_settings_.traffic_class), pair_settings_.service_level,
      path.lacks_router && !manager_ ? "; the ends are in different subnets and have no GID with a "
                                       "routable LID, so try connect rdma_cm"
                                     : "");
}

void Connections::note_effective(
    const std::function<void(const char*, const std::string&)>& note) const {
  for (std::size_t end = 0; end < paths_.size(); ++end) {
    const Path& path = paths_[end];
    if (!path.problem.empty()) continue;
    note("mtu", std::to_string(path.mtu));
    note("gid_index", std::to_string(path.local_gid.index));
    if (!manager_) note("pkey", fmt::format("{:#06x}", offer_.pkey));
    if (!manager_ && offer_.pkey_index != 0) note("pkey_index", std::to_string(offer_.pkey_index));
    if (path.global)
      note("traffic_class",
           std::to_string(path.traffic_class.value_or(pair_settings_.traffic_class)));
    if (device_traffic_class_) note("device_traffic_class", std::to_string(*device_traffic_class_));
    if (!setup_.ends[end].initiator) continue;
    if (fetches(settings_)) note("outstanding_reads", std::to_string(path.reads_out));
    if (settings_.transport == Transport::rc)
      note("qp_timeout", std::to_string(pair_settings_.timeout));
    const auto& options = remote_[end].pairs[0].options;
    if (negotiates_ece(settings_))
      note("ece", options ? fmt::format("{:#x}", options->options) : "unsupported");
  }
}

}  // namespace fabricmark
