#include "transport/verbs/path.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabricmark {
namespace {

constexpr int subnet_prefix_bits = 64;
/// The queue pair attributes have eight bits for it.
constexpr int most_outstanding_reads = 255;

std::string kinds_in(const PortOffer& offer) {
  Strings kinds;
  for (const auto& choice : offer.gids) kinds.emplace_back(name_of(choice.kind));
  return join(kinds);
}

/// A subnet manager that runs routers puts a floating LID into bytes 4 and 5 of a second GID. It is
/// valid in the other subnets.
int floating_lid(const IpAddress& gid) { return gid.bytes[4] << 8 | gid.bytes[5]; }

std::optional<GidChoice> routable_gid(const RdmaPort& port) {
  if (port.link_layer != LinkLayer::infiniband) return std::nullopt;
  for (const GidEntry& entry : port.gids) {
    if (floating_lid(entry.gid) != 0) return GidChoice{GidKind::infiniband, entry.index, entry.gid};
  }
  return std::nullopt;
}

bool share_infiniband_subnet(IpAddress one, IpAddress other) {
  for (IpAddress* gid : {&one, &other}) gid->bytes[4] = gid->bytes[5] = 0;
  return one.shares_prefix(other, subnet_prefix_bits);
}

void cross_router(const PortOffer& local, const PortOffer& remote, Path& path) {
  path.global = true;
  path.lacks_router = !local.routable_gid || !remote.routable_gid;
  if (path.lacks_router) return;
  path.local_gid = *local.routable_gid;
  path.remote_gid = *remote.routable_gid;
  path.remote_lid = floating_lid(path.remote_gid.gid);
}

std::string mismatch(const PortOffer& local, const PortOffer& remote) {
  if (!local.problem.empty()) return "a port cannot be used: " + local.problem;
  if (!remote.problem.empty()) return "a port cannot be used: " + remote.problem;
  if (local.link_layer != remote.link_layer) {
    return "one end is InfiniBand and the other Ethernet; choose like ports with --devices";
  }
  if ((local.pkey & partition_mask) != (remote.pkey & partition_mask)) {
    return fmt::format(
        "the ends are in different partitions, {:#06x} and {:#06x}; choose a common one with "
        "--pkey",
        local.pkey, remote.pkey);
  }
  if (((local.pkey | remote.pkey) & full_membership) == 0) {
    return fmt::format(
        "both ends are only limited members of partition {:#06x}; choose another with --pkey",
        local.pkey);
  }
  return "";
}

}  // namespace

PortOffer make_offer(const RdmaPort& port, const ChosenNic& nic, const WorkloadSettings& settings) {
  const auto index = pkey_index(port, partition_of(nic, settings));
  PortOffer offer{
      .problem = port.problem,
      .link_layer = port.link_layer,
      .lid = port.lid,
      .needs_grh = port.needs_grh,
      .gids = usable_gids(port, gid_filter(nic, settings)),
      .routable_gid = routable_gid(port),
      .mtu = static_cast<int>(settings.verbs.mtu.value_or(port.mtu)),
      .pkey_index = index.value_or(0),
      .pkey = index ? port.pkeys[*index] : 0,
      .reads_as_initiator = std::min(
          port.reads_as_initiator,
          static_cast<int>(settings.verbs.outstanding_reads.value_or(most_outstanding_reads))),
      .reads_as_target = std::min(port.reads_as_target, most_outstanding_reads)};
  if (!offer.problem.empty()) return offer;
  if (offer.gids.empty()) {
    offer.problem = "it has no such GID; its GIDs are: " + describe_gids(port);
  } else if (!index) {
    Strings pkeys;
    for (const int pkey : port.pkeys) {
      if ((pkey & partition_mask) != 0) pkeys.push_back(fmt::format("{:#06x}", pkey));
    }
    offer.problem =
        "it has no such P_Key; its P_Keys are: " + (pkeys.empty() ? "none" : join(pkeys));
  } else if (offer.mtu > port.mtu) {
    offer.problem = fmt::format("its active MTU is {}, below {}; lower mtu, or raise the link's",
                                port.mtu, offer.mtu);
  }
  return offer;
}

Path find_path(const PortOffer& local, const PortOffer& remote) {
  Path path;
  path.problem = mismatch(local, remote);
  if (!path.problem.empty()) return path;
  const auto ours =
      std::ranges::find_first_of(local.gids, remote.gids, {}, &GidChoice::kind, &GidChoice::kind);
  if (ours == local.gids.end()) {
    path.problem = fmt::format(
        "the ends have no kind of GID in common, [{}] and [{}]; give them addresses of one family",
        kinds_in(local), kinds_in(remote));
    return path;
  }
  path.local_gid = *ours;
  path.remote_gid = *std::ranges::find(remote.gids, ours->kind, &GidChoice::kind);
  path.local_lid = local.lid;
  path.remote_lid = remote.lid;
  path.global = local.link_layer == LinkLayer::roce || local.needs_grh || remote.needs_grh;
  if (local.link_layer == LinkLayer::infiniband &&
      !share_infiniband_subnet(path.local_gid.gid, path.remote_gid.gid))
    cross_router(local, remote, path);
  path.mtu = std::min(local.mtu, remote.mtu);
  path.reads_out = std::min(local.reads_as_initiator, remote.reads_as_target);
  path.reads_in = local.reads_as_target;
  return path;
}

}  // namespace fabricmark
