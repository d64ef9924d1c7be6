#include "window/tracing.hpp"

#include <set>

#include "model/case.hpp"
#include "transport/trace/hop_counter.hpp"
#include "transport/trace/prober.hpp"
#include "transport/transport_info.hpp"
#include "window/window_run.hpp"

namespace fabricmark {
namespace {

/// The tries at a pair's number of hops: how many ports each sends from, and how long it then
/// waits.
constexpr std::array<std::pair<int, Nanos>, 3> counting_rounds{
    {{2, 0}, {8, 5 * millisecond}, {24, 50 * millisecond}}};
/// A route through four tiers of switches has this many.
constexpr int longest_route = 7;
constexpr ProbeLimits limits_for_keys{3, 25 * millisecond, 3 * second};
constexpr ProbeLimits limits_for_reach{2, 25 * millisecond, second};
constexpr ProbeLimits limits_after_silence{1, 10 * millisecond, 10 * millisecond};

/// A path, on its way to one of its two ends.
struct TraceOrder {
  Rank rank{};
  KeyedPath path;
};

/// Gives each rank the paths that it is an end of. A subtree's ranks are consecutive.
std::vector<KeyedPath> scatter_paths(Messenger& messenger, const std::vector<KeyedPath>& wanted) {
  std::vector<TraceOrder> orders;
  if (messenger.rank() == 0) {
    std::set<std::pair<Rank, Rank>> pairs;
    for (const KeyedPath& path : std::set(wanted.begin(), wanted.end())) {
      if (!path.key.has_ports() || path.from == path.to) continue;
      orders.push_back({path.from, path});
      if (pairs.emplace(path.from, path.to).second) orders.push_back({path.to, path});
    }
    std::stable_sort(orders.begin(), orders.end(),
                     [](auto& a, auto& b) { return a.rank < b.rank; });
  } else {
    orders = unpack<std::vector<TraceOrder>>(messenger.receive(parent_of(messenger.rank())));
  }
  const auto children = children_of(messenger.rank(), messenger.size());
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    const auto first = std::ranges::lower_bound(orders, *child, {}, &TraceOrder::rank);
    messenger.send(*child, pack(std::vector(first, orders.end())));
    orders.erase(first, orders.end());
  }
  std::vector<KeyedPath> paths(orders.size());
  std::ranges::transform(orders, paths.begin(), &TraceOrder::path);
  return paths;
}

/// One rank's part in a call. It learns first how many hops each route has, so that no probe with a
/// wanted key need reach its destination: a RoCE NIC would take it for a damaged packet, and two
/// SYNs could open a connection.
class Tracing {
 public:
  Tracing(RankSession& session, const Case& traced, std::vector<KeyedPath> paths)
      : messenger_(session.messenger),
        memory_(session.traces),
        nic_(session.placement.nic),
        settings_(traced.workloads[0].settings),
        ports_(traced.window.data_ports),
        paths_(std::move(paths)) {}

  std::vector<TraceRecord> run() {
    meet_peers();
    count_hops();
    std::vector<TraceRecord> records;
    agree(messenger_, [&] {
      listen_again();
      find_reach();
      records = trace();
    });
    return records;
  }

 private:
  struct Offer {
    GidKind kind{};
    CounterAddress counter;
  };

  /// A peer that this rank sends probes towards.
  struct Target {
    const ProbeOrigin* origin{};
    CounterAddress counter;
    std::optional<int> hops{};
    /// While `hops` is unknown, this many switches are known to lie before the peer.
    int reach{};

    auto addresses() const {
      return std::pair(origin->interface.address->bytes, counter.socket.ip.bytes);
    }
    bool needs_count() const { return !hops && counter.socket.port != 0; }
    /// Makes one probe from any port to a harmless one.
    ProbedRoute test_probe(int ttl) const {
      return {origin, SOCK_DGRAM, 0, counter.socket, {{ttl}}};
    }
  };

  bool switches_are_silent() const { return memory_.answered == false; }

  template <class Say>
  std::map<Rank, Bytes> tell_peers(Say&& say) {
    std::map<Rank, Bytes> replies;
    for (const KeyedPath& path : paths_) {
      const Rank peer = path.from == messenger_.rank() ? path.to : path.from;
      if (!replies.contains(peer)) replies[peer] = pack(say(peer));
    }
    return messenger_.exchange(std::move(replies));
  }

  void meet_peers() {
    std::vector<Offer> ours;
    // This is also the barrier behind which every rank has closed its last window's sockets.
    agree(messenger_, [&] {
      if (!paths_.empty()) origins_ = probe_origins(nic_, settings_, ports_);
      for (const ProbeOrigin& origin : origins_)
        ours.push_back({origin.kind, counters_.emplace_back(origin).address()});
    });
    const auto replies = tell_peers([&](Rank) { return ours; });
    for (const KeyedPath& path : paths_) {
      if (path.from == messenger_.rank() && !targets_.contains(path.to))
        add_target(path.to, unpack<std::vector<Offer>>(replies.at(path.to)));
    }
  }

  void add_target(Rank peer, const std::vector<Offer>& offers) {
    for (const ProbeOrigin& origin : origins_) {
      const auto offer = std::ranges::find(offers, origin.kind, &Offer::kind);
      if (offer == offers.end()) continue;
      if (!origin.is_ip()) return;
      Target& target = targets_[peer] = {&origin, offer->counter};
      const auto known = memory_.hop_counts.find(target.addresses());
      if (known != memory_.hop_counts.end()) target.hops = known->second;
      if (origin.is_beside(target.counter.socket.ip)) target.hops = 0;
      return;
    }
  }

  /// Returns whether any target's hops are still to be counted.
  bool send_for_counts(int ports) {
    std::map<const ProbeOrigin*, std::vector<CounterAddress>> uncounted;
    for (const auto& [peer, target] : targets_) {
      if (target.needs_count()) uncounted[target.origin].push_back(target.counter);
    }
    for (int port = 0; port < ports; ++port) {
      for (const auto& [origin, counters] : uncounted)
        send_to_counters(*origin, messenger_.rank(), counters);
      messenger_.poll();
    }
    return !uncounted.empty();
  }

  void count_hops() {
    std::map<Rank, int> heard;
    for (const auto& [ports, wait] : counting_rounds) {
      const bool worth_it = !switches_are_silent() || wait <= limits_after_silence.total;
      if (!any_rank(messenger_, worth_it && send_for_counts(ports))) return;
      sleep_for(wait);
      for (HopCounter& counter : counters_) counter.read(heard);
      const auto replies = tell_peers([&](Rank peer) {
        return heard.contains(peer) ? std::optional(heard.at(peer)) : std::nullopt;
      });
      for (auto& [peer, target] : targets_) {
        if (!target.hops) target.hops = unpack<std::optional<int>>(replies.at(peer));
        if (target.hops) memory_.hop_counts[target.addresses()] = *target.hops;
      }
    }
  }

  void probe(std::vector<ProbedRoute>& routes, const ProbeLimits& limits) {
    probe_routes(routes, limits, [this] { messenger_.poll(); });
    for (const ProbedRoute& route : routes) {
      for (const ProbedRoute::Hop& hop : route.hops) {
        if (hop.asked != 0) memory_.answered = hop.router || memory_.answered == true;
      }
    }
  }

  /// Where no switch has ever answered, one probe shows whether that is still so.
  void listen_again() {
    const auto routed =
        std::ranges::find_if(targets_, [](const auto& each) { return each.second.hops != 0; });
    if (!switches_are_silent() || routed == targets_.end()) return;
    std::vector routes{routed->second.test_probe(1)};
    probe(routes, limits_after_silence);
  }

  void find_reach() {
    if (switches_are_silent()) return;
    std::vector<ProbedRoute> routes;
    std::vector<Target*> owners;
    for (auto& [peer, target] : targets_) {
      for (int ttl = 1; target.needs_count() && ttl <= longest_route; ++ttl) {
        routes.push_back(target.test_probe(ttl));
        owners.push_back(&target);
      }
    }
    probe(routes, limits_for_reach);
    for (std::size_t index = 0; index < routes.size(); ++index) {
      if (const auto& hop = routes[index].hops[0]; hop.router) owners[index]->reach = hop.ttl;
    }
  }

  std::vector<TraceRecord> trace() {
    std::vector<ProbedRoute> routes;
    std::vector<TraceRecord> records;
    for (const auto& [from, to, key] : paths_) {
      if (from != messenger_.rank() || !targets_.contains(to)) continue;
      const Target& target = targets_.at(to);
      routes.push_back({target.origin,
                        transport_info(settings_.transport).is_stream() ? SOCK_STREAM : SOCK_DGRAM,
                        static_cast<std::uint16_t>(key.src_port),
                        {target.counter.socket.ip, static_cast<std::uint16_t>(key.dst_port)}});
      for (int ttl = 1; ttl <= target.hops.value_or(target.reach); ++ttl)
        routes.back().hops.push_back({ttl});
      records.push_back({0, settings_.transport, from, to, key.src_port, key.dst_port, "", false});
    }
    const bool asks = !switches_are_silent();
    if (asks) probe(routes, limits_for_keys);
    for (std::size_t index = 0; index < routes.size(); ++index) {
      const ProbedRoute& route = routes[index];
      if (asks && !route.hops.empty() && route.hops[0].asked == 0) continue;
      describe(route, records[index]);
    }
    return records;
  }

  void describe(const ProbedRoute& route, TraceRecord& record) {
    const Target& target = targets_.at(record.dst);
    // The route has become shorter, so the next call must count again.
    if (route.arrived) memory_.hop_counts.erase(target.addresses());
    record.complete = target.hops && !route.arrived;
    Strings hops;
    for (const ProbedRoute::Hop& hop : route.hops)
      hops.push_back(hop.router ? hop.router->text() : "*");
    while (!record.complete && !hops.empty() && !route.hops[hops.size() - 1].router)
      hops.pop_back();
    record.hops = join(hops, " ");
  }

  Messenger& messenger_;
  TraceCache& memory_;
  const ChosenNic& nic_;
  const WorkloadSettings& settings_;
  std::optional<PortRange> ports_;
  std::vector<KeyedPath> paths_;
  std::vector<ProbeOrigin> origins_;
  std::vector<HopCounter> counters_;
  std::map<Rank, Target> targets_;
};

}  // namespace

std::vector<TraceRecord> trace_paths(RankSession& session, const Case& current,
                                     const std::vector<KeyedPath>& wanted) {
  Messenger& messenger = session.messenger;
  std::map<KeyedPath, TraceRecord> traced;
  gather_in_pieces(messenger, Tracing(session, current, scatter_paths(messenger, wanted)).run(),
                   [&](const std::vector<TraceRecord>& piece) {
                     for (const TraceRecord& record : piece) traced[record.path()] = record;
                   });
  std::vector<TraceRecord> records;
  if (messenger.rank() != 0) return records;
  records.reserve(wanted.size());
  for (const KeyedPath& path : wanted) {
    const auto found = traced.find(path);
    records.push_back(found != traced.end()
                          ? found->second
                          : TraceRecord{0, current.workloads[0].settings.transport, path.from,
                                        path.to, path.key.src_port, path.key.dst_port, "", false});
  }
  return records;
}

}  // namespace fabricmark
