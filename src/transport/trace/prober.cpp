#include "transport/trace/prober.hpp"

#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>

#include <algorithm>
#include <deque>

namespace fabricmark {
namespace {

/// The time between a rank's probes, for each try. The last is a rank's share of a switch that
/// gives 400 answers a second to 48 NICs.
constexpr std::array probe_gaps{100 * microsecond, 1 * millisecond,  2 * millisecond,
                                16 * millisecond,  48 * millisecond, 120 * millisecond,
                                120 * millisecond, 120 * millisecond};
constexpr std::size_t most_open_probes = 128;
/// No answer is taken to come later than this.
constexpr Nanos latest_answer = 250 * millisecond;

struct IcmpAnswer {
  IpAddress sender;
  bool expired{};
  /// The first byte of the probe's payload, if the sender quoted so much.
  std::optional<int> quoted;
};

std::optional<IcmpAnswer> read_icmp_answer(int socket) {
  std::uint8_t first = 0;
  iovec body{&first, 1};
  alignas(cmsghdr) std::array<char, 256> control{};
  msghdr message{nullptr, 0, &body, 1, control.data(), control.size(), 0};
  const auto size = recvmsg(socket, &message, MSG_ERRQUEUE);
  const cmsghdr* const note = size < 0 ? nullptr : CMSG_FIRSTHDR(&message);
  if (note == nullptr) return std::nullopt;
  sock_extended_err error{};
  std::memcpy(&error, CMSG_DATA(note), sizeof error);
  const bool ipv4 = error.ee_origin == SO_EE_ORIGIN_ICMP;
  if (!ipv4 && error.ee_origin != SO_EE_ORIGIN_ICMP6) return std::nullopt;
  NativeAddress sender;
  std::memcpy(sender.get(), CMSG_DATA(note) + sizeof error,
              ipv4 ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
  return IcmpAnswer{sender.ip(), error.ee_type == (ipv4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED),
                    size > 0 ? std::optional<int>(first) : std::nullopt};
}

bool is_silent(const ProbedRoute::Hop& hop) { return !hop.router && !hop.refused; }

/// One try at every silent hop. A five-tuple has one socket, so a route's hops take turns.
class ProbePass {
 public:
  ProbePass(std::vector<ProbedRoute>& routes, Nanos gap, Nanos patience)
      : gap_(gap), patience_(patience) {
    for (auto route = routes.rbegin(); route != routes.rend(); ++route) queue_next(*route, 0);
  }

  bool is_over() const { return waiting_.empty() && open_.empty(); }

  /// Takes a few milliseconds at most.
  void advance() {
    Nanos wait = 2 * millisecond;
    if (!waiting_.empty() && open_.size() < most_open_probes) {
      if (monotonic_now() >= next_send_) send_next();
      wait = std::clamp<Nanos>(next_send_ - monotonic_now(), 0, wait);
    }
    std::vector<pollfd> watched;
    watched.reserve(open_.size());
    for (const Probe& probe : open_) watched.push_back({probe.socket.get(), 0, 0});
    // The time is read first, so that a pause of this process does not pass for silence.
    const Nanos now = monotonic_now();
    const timespec limit{0, wait};
    ppoll(watched.data(), watched.size(), &limit, nullptr);
    for (std::size_t index = 0; index < open_.size(); ++index) {
      Probe& probe = open_[index];
      const bool ended = watched[index].revents != 0 && hear(probe);
      if (!ended && now - probe.hop().asked < patience_) continue;
      probe.socket.reset();
      queue_next(*probe.route, probe.index + 1);
    }
    std::erase_if(open_, [](const Probe& probe) { return !probe.socket; });
  }

 private:
  struct Probe {
    ProbedRoute* route;
    std::size_t index;
    Descriptor socket{};

    ProbedRoute::Hop& hop() const { return route->hops[index]; }
  };

  /// A route that has begun goes first, so that a lack of time leaves some routes whole.
  void queue_next(ProbedRoute& route, std::size_t index) {
    while (index < route.hops.size() && !is_silent(route.hops[index])) ++index;
    if (index < route.hops.size()) waiting_.push_front({&route, index});
  }

  void send_next() {
    Probe probe = std::move(waiting_.front());
    waiting_.pop_front();
    const ProbedRoute& route = *probe.route;
    probe.socket = route.origin->open(route.type, route.port, probe.hop().ttl);
    if (!probe.socket) return;
    const int socket = probe.socket.get();
    const bool ipv4 = route.remote.ip.is_ipv4();
    set_option(socket, ipv4 ? IPPROTO_IP : IPPROTO_IPV6, ipv4 ? IP_RECVERR : IPV6_RECVERR, 1);
    if (begin_connect(socket, route.remote) != 0) return;
    const std::array<std::uint8_t, 16> payload{static_cast<std::uint8_t>(probe.hop().ttl)};
    if (route.type == SOCK_DGRAM && send(socket, payload.data(), payload.size(), 0) < 0) return;
    probe.hop().asked = monotonic_now();
    next_send_ = probe.hop().asked + gap_;
    open_.push_back(std::move(probe));
  }

  /// The kernel matches an answer to a SYN by its sequence number. An answer to a datagram may be a
  /// late one for another hop, so without a quotation it counts only if no other is due.
  static ProbedRoute::Hop* hop_of(const IcmpAnswer& answer, const Probe& probe) {
    if (probe.route->type == SOCK_STREAM) return &probe.hop();
    const Nanos now = monotonic_now();
    for (ProbedRoute::Hop& hop : probe.route->hops) {
      if (answer.quoted == hop.ttl) return &hop;
      if (!answer.quoted && &hop != &probe.hop() && is_silent(hop) && hop.asked != 0 &&
          now - hop.asked < latest_answer)
        return nullptr;
    }
    return answer.quoted ? nullptr : &probe.hop();
  }

  /// Returns whether the probe has ended.
  static bool hear(const Probe& probe) {
    ProbedRoute& route = *probe.route;
    while (const auto answer = read_icmp_answer(probe.socket.get())) {
      ProbedRoute::Hop* const hop = hop_of(*answer, probe);
      if (hop == nullptr) continue;
      hop->refused = !answer->expired;
      if (answer->expired) hop->router = answer->sender;
      if (hop->refused && answer->sender == route.remote.ip) route.arrived = true;
    }
    const int error = take_error(probe.socket.get());
    if (route.type == SOCK_DGRAM) return !is_silent(probe.hop());
    if (error == ECONNREFUSED && is_silent(probe.hop())) route.arrived = probe.hop().refused = true;
    return true;
  }

  Nanos gap_;
  Nanos patience_;
  Nanos next_send_ = 0;
  std::deque<Probe> waiting_;
  std::vector<Probe> open_;
};

struct AnswerCount {
  std::int64_t all{};
  std::int64_t first_hops{};
  std::int64_t silent_first_hops{};
};

AnswerCount count_answers(const std::vector<ProbedRoute>& routes) {
  AnswerCount count;
  for (const ProbedRoute& route : routes) {
    for (const ProbedRoute::Hop& hop : route.hops) {
      if (hop.router) ++count.all;
      if (hop.ttl == 1 && hop.asked != 0)
        ++(hop.router ? count.first_hops : count.silent_first_hops);
    }
  }
  return count;
}

}  // namespace

void probe_routes(std::vector<ProbedRoute>& routes, const ProbeLimits& limits,
                  const std::function<void()>& keep_alive) {
  const Nanos deadline = monotonic_now() + limits.total;
  std::int64_t answers = 0;
  int tries = limits.tries;
  for (int done = 0; done < std::min<int>(tries, probe_gaps.size()); ++done) {
    ProbePass pass(routes, probe_gaps[done], limits.patience << std::min(done, 2));
    if (pass.is_over()) return;
    while (!pass.is_over()) {
      if (monotonic_now() >= deadline) return;
      pass.advance();
      keep_alive();
    }
    // A cut is silent every time. A switch that rations answers some tries and not others.
    const AnswerCount count = count_answers(routes);
    if ((done > 0 && count.all > answers) || (count.first_hops > 0 && count.silent_first_hops > 0))
      tries = std::max(tries, done + 3);
    answers = count.all;
  }
}

}  // namespace fabricmark
