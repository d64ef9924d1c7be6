#include "run/placement.hpp"

#include <fmt/core.h>

#include <set>

#include "base/ranges.hpp"
#include "cluster/collectives.hpp"
#include "host/machine.hpp"
#include "model/operations.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

/// What a rank says first.
struct Arrival {
  std::string host;
  std::size_t kernel{};
  bool has_rdma{};

  static auto members(auto& self) { return std::tie(self.host, self.kernel, self.has_rdma); }
};

/// What a rank tells rank 0 once it has its NIC.
struct Claim {
  Endpoint endpoint;
  /// From the first rank of each host only: the NICs that its ranks take in order.
  Strings offered;
  bool far_from_nic{};

  static auto members(auto& self) {
    return std::tie(self.endpoint, self.offered, self.far_from_nic);
  }
};

struct Seating {
  std::vector<Seat> seats;
  Strings host_order;
  std::optional<double> fastest_link_gbps;

  static auto members(auto& self) {
    return std::tie(self.seats, self.host_order, self.fastest_link_gbps);
  }
};

std::string without_domain(const std::string& host) { return host.substr(0, host.find('.')); }

WorkloadSettings first_verbs_settings(const Scenario& scenario) {
  for (const Case& each : scenario.cases) {
    for (const Workload& workload : each.workloads) {
      if (!is_socket(workload.settings.transport)) return workload.settings;
    }
  }
  return {};
}

/// Ranks in different containers of one machine still share its cores.
CoreShare share_cores(Messenger& messenger, const std::vector<Arrival>& arrivals,
                      const Cores& wish) {
  const Rank self = messenger.rank();
  std::map<Rank, Bytes> outgoing;
  for (Rank rank = 0; rank < messenger.size(); ++rank) {
    if (rank != self && arrivals[rank].kernel == arrivals[self].kernel) outgoing[rank] = pack(wish);
  }
  auto incoming = messenger.exchange(std::move(outgoing));
  incoming[self] = pack(wish);
  std::vector<Cores> wishes;
  wishes.reserve(incoming.size());
  for (const auto& [rank, bytes] : incoming) wishes.push_back(unpack<Cores>(bytes));
  return deal_cores(wishes, std::distance(incoming.begin(), incoming.find(self)));
}

/// A NIC that the user named is a finding if it goes untested; any other is a warning.
void note_unused_nics(const std::map<std::string, Strings>& unused, const Scenario& scenario,
                      Placement& placement) {
  std::map<std::string, Strings> hosts_by_nics;
  for (const auto& [host, nics] : unused) {
    if (scenario.run.devices.empty()) {
      hosts_by_nics[fold_names(nics)].push_back(host);
      continue;
    }
    for (const auto& nic : nics) {
      placement.findings.push_back(
          {std::nullopt, "untested", host, nic, Direction::both,
           "it is in devices, but no rank was started for it",
           fmt::format("start {} on each host",
                       counted(std::ssize(scenario.run.devices), "rank"))});
    }
  }
  for (const auto& [nics, hosts] : hosts_by_nics) {
    placement.warnings.push_back(
        fmt::format("no rank was started for {} on {}; start more, or choose with --devices", nics,
                    fold_names(hosts)));
  }
}

Seating seat_ranks(const std::vector<Claim>& claims, const Scenario& scenario,
                   Placement& placement) {
  const Strings& fullest = std::max_element(claims.begin(), claims.end(), [](auto& a, auto& b) {
                             return a.offered.size() < b.offered.size();
                           })->offered;
  struct Host {
    const Strings* offered;
    std::vector<int> rails;
    std::ptrdiff_t ranks = 0;
  };
  std::map<std::string, Host> hosts;
  Strings launched;
  Strings far_hosts;
  Seating seating;
  for (const Claim& claim : claims) {
    Endpoint& endpoint = placement.endpoints.emplace_back(claim.endpoint);
    if (!hosts.contains(endpoint.host)) {
      hosts.emplace(endpoint.host, Host{&claim.offered, rails_of(claim.offered, fullest)});
      launched.push_back(endpoint.host);
    }
    Host& host = hosts.at(endpoint.host);
    endpoint.rail = host.rails[host.ranks++];
    if (claim.far_from_nic) far_hosts.push_back(endpoint.host);
    seating.seats.push_back(
        {endpoint.host, endpoint.device, endpoint.rail, endpoint.ceiling_gbps(),
         endpoint.device == endpoint.interface ? endpoint.rdma_device : endpoint.interface});
    seating.fastest_link_gbps = std::max(seating.fastest_link_gbps, endpoint.link_gbps);
  }
  std::map<std::string, Strings> unused;
  for (const auto& [name, host] : hosts) {
    if (host.ranks < std::ssize(*host.offered))
      unused[name].assign(host.offered->begin() + host.ranks, host.offered->end());
  }
  note_unused_nics(unused, scenario, placement);
  if (!far_hosts.empty()) {
    placement.warnings.push_back(
        fmt::format("{} on {} cannot run on their NIC's NUMA node; launch with mpirun --bind-to "
                    "none or srun --cpu-bind=none",
                    counted(std::ssize(far_hosts), "rank"), fold_names(far_hosts)));
  }
  seating.host_order = order_hosts(launched, scenario);
  return seating;
}

}  // namespace

Strings order_hosts(const Strings& launched, const Scenario& scenario) {
  if (scenario.run.hosts.empty()) return launched;
  std::set<std::string> unmatched(launched.begin(), launched.end());
  std::map<std::string, std::string> by_short_name;
  for (const auto& host : launched) by_short_name[without_domain(host)] = host;
  Strings ordered;
  Strings absent;
  for (const auto& name : scenario.run.hosts) {
    auto host = unmatched.contains(name) ? name : by_short_name[without_domain(name)];
    if (name == "localhost" && launched.size() == 1) host = launched[0];
    if (unmatched.erase(host) > 0) {
      ordered.push_back(host);
    } else {
      absent.push_back(name);
    }
  }
  if (absent.empty() && unmatched.empty()) return ordered;
  Strings causes;
  if (!absent.empty()) causes.push_back("no rank runs on " + fold_names(absent));
  if (!unmatched.empty())
    causes.push_back("ranks run on the unlisted " +
                     fold_names({unmatched.begin(), unmatched.end()}));
  throw InputError(fmt::format("{}: {}; give the launcher the same hosts, or leave hosts out",
                               scenario.places.of("hosts"), join(causes, ", and ")));
}

Placement place_ranks(Messenger& messenger, const Scenario& scenario) {
  const Rank self = messenger.rank();
  const Sysfs sysfs;
  HostNics nics;
  agree(messenger, [&] { nics = survey_nics(); });
  const Arrival arrival{host_name(), std::hash<std::string>()(kernel_identity()),
                        !nics.ports.empty()};
  const auto arrivals = broadcast(messenger, gather(messenger, std::vector{arrival}));
  messenger.set_names(
      [arrivals](Rank rank) { return fmt::format("rank {} ({})", rank, arrivals[rank].host); });

  const auto is_neighbour = [&](const Arrival& other) { return other.host == arrival.host; };
  const auto position = std::count_if(arrivals.begin(), arrivals.begin() + self, is_neighbour);
  const auto ranks_on_host =
      static_cast<int>(std::count_if(arrivals.begin(), arrivals.end(), is_neighbour));
  Placement placement;
  placement.cluster_has_rdma =
      std::any_of(arrivals.begin(), arrivals.end(), [](auto& each) { return each.has_rdma; });
  Claim claim;
  CoreWish wish;
  agree(messenger, [&] {
    const auto place = scenario.places.of("devices");
    const auto offered =
        offered_nics(nics, {scenario.run.devices, place, ranks_on_host,
                            ranks_on_host == messenger.size(), placement.cluster_has_rdma});
    placement.nic = find_nic(nics, offered[position], place);
    if (position == 0) claim.offered = offered;
    wish = wish_for_cores(sysfs, placement.nic.slot().numa_node, allowed_cores());
    pin_thread(wish.cores);
  });
  placement.cores = share_cores(messenger, arrivals, wish.cores);

  Endpoint& endpoint = claim.endpoint;
  endpoint.rank = self;
  endpoint.host = arrival.host;
  describe_nic(placement.nic, endpoint, first_verbs_settings(scenario));
  endpoint.numa_node = wish.numa_node ? wish.numa_node : node_of(sysfs, placement.cores.cores);
  endpoint.cores = fold_numbers(placement.cores.cores);
  endpoint.placement = wish.reason;
  claim.far_from_nic = wish.far;
  if (endpoint.numa_node) prefer_memory_node(*endpoint.numa_node);

  const auto claims = gather(messenger, std::vector{claim});
  Seating seating;
  agree_with_root(messenger, [&] { seating = seat_ranks(claims, scenario, placement); });
  seating = broadcast(messenger, seating);
  placement.fastest_link_gbps = seating.fastest_link_gbps;
  placement.grid = std::make_shared<Grid>(std::move(seating.seats), seating.host_order);
  messenger.set_names([grid = placement.grid](Rank rank) {
    return fmt::format("rank {} ({}, {})", rank, grid->seat(rank).host, grid->seat(rank).device);
  });
  return placement;
}

}  // namespace fabricmark
