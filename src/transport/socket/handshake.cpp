#include "transport/socket/handshake.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "base/port_range.hpp"
#include "base/units.hpp"
#include "transport/socket/socket_options.hpp"

namespace fabricmark {

Handshake::Handshake(const EngineSetup& setup, const Interface& interface)
    : setup_(setup), interface_(interface) {
  address_.listener.ip = *interface.address;
  std::int32_t pinned = 0;
  for (const FlowEnd& end : setup.ends) {
    if (!end.initiator) pinned = end.pinned.dst_port;
  }
  if (pinned == 0 || listen_on(pinned) != 0) {
    address_.error = take_data_port(setup.window.data_ports,
                                    [&](std::uint16_t port) { return listen_on(port); });
  }
  if (address_.error != 0) return;
  address_.listener.port = port_of(listener_.get());
  address_.token = random_token();
}

/// Returns 0 or an errno.
int Handshake::listen_on(std::int32_t port) {
  Descriptor socket = open_tuned_socket(interface_, setup_.workload.settings, port);
  if (!socket || listen(socket.get(), SOMAXCONN) != 0) return errno;
  listener_ = std::move(socket);
  return 0;
}

std::vector<Streams> Handshake::connect(const std::vector<ListenerAddress>& remote) {
  results_.resize(setup_.ends.size());
  for (std::size_t end = 0; end < setup_.ends.size(); ++end) {
    results_[end].sockets.resize(setup_.qps);
    results_[end].ports.resize(setup_.qps);
    missing_[end] = setup_.qps;
    if (const int error = address_.error != 0 ? address_.error : remote[end].error) {
      give_up(end, "an end cannot use its address: " + errno_text(error));
    } else if (remote[end].listener.ip.is_ipv4() != address_.listener.ip.is_ipv4()) {
      give_up(end, "one end has IPv4 and the other only IPv6");
    } else if (setup_.ends[end].initiator) {
      begin_calls(end, remote[end]);
    } else {
      answering_ends_[{setup_.ends[end].peer, setup_.ends[end].for_notices}] = end;
    }
  }
  // The deadline moves with progress, so that many slow connections do not add up to a failure.
  Nanos deadline = monotonic_now() + setup_.window.flow_timeout;
  while (!missing_.empty() && monotonic_now() < deadline) {
    const auto before = missing_.size();
    wait_and_serve();
    setup_.keep_alive();
    if (missing_.size() < before) deadline = monotonic_now() + setup_.window.flow_timeout;
  }
  while (!missing_.empty()) {
    const auto end = missing_.begin()->first;
    give_up(end,
            (setup_.ends[end].initiator ? "no answer within " : "no connection arrived within ") +
                format_duration(setup_.window.flow_timeout));
  }
  calls_.clear();
  callers_.clear();
  listener_.reset();
  return std::move(results_);
}

/// Returns 0 or an errno.
int Handshake::call_from(std::int32_t port, std::size_t end, std::int32_t stream,
                         const ListenerAddress& remote) {
  Descriptor socket = open_tuned_socket(interface_, setup_.workload.settings, port);
  if (!socket) return errno;
  const int error = begin_connect(socket.get(), remote.listener);
  // Another stream has this port towards the same listener.
  if (error == EADDRNOTAVAIL && port != 0) return EADDRINUSE;
  results_[end].ports[stream] = port_of(socket.get());
  if (error == 0)
    calls_.push_back(
        {std::move(socket), end, {remote.token, setup_.rank, first_stream(end) + stream}});
  return error;
}

void Handshake::begin_calls(std::size_t end, const ListenerAddress& remote) {
  const auto pinned = setup_.ends[end].pinned.src_port;
  for (std::int32_t stream = 0; stream < setup_.qps; ++stream) {
    const auto call = [&](std::int32_t port) { return call_from(port, end, stream, remote); };
    int error = pinned != 0 ? call(pinned) : EADDRINUSE;
    if (error == EADDRINUSE || error == EACCES)
      error = take_data_port(setup_.window.data_ports, call);
    if (error != 0) settle_stream(end, "cannot connect: " + errno_text(error));
  }
}

void Handshake::finish_call(Call& call) {
  Descriptor socket = std::move(call.socket);
  int error = take_error(socket.get());
  if (error == 0 && send(socket.get(), &call.hello, sizeof call.hello, MSG_NOSIGNAL) < 0)
    error = errno;
  if (error != 0) return settle_stream(call.end, "cannot connect: " + errno_text(error));
  keep(call.end, call.hello.stream - first_stream(call.end), std::move(socket));
}

void Handshake::hear(Caller& caller) {
  const auto count =
      recv(caller.socket.get(), reinterpret_cast<char*>(&caller.hello) + caller.received,
           sizeof caller.hello - caller.received, 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) return caller.socket.reset();
  caller.received += count;
  if (caller.received < sizeof caller.hello) return;
  Descriptor socket = std::move(caller.socket);
  const CallerHello& hello = caller.hello;
  const auto end = answering_ends_.find({hello.rank, hello.stream >= setup_.qps});
  if (hello.token == address_.token && end != answering_ends_.end() && hello.stream >= 0 &&
      hello.stream < 2 * setup_.qps) {
    keep(end->second, hello.stream - first_stream(end->second), std::move(socket));
  }
}

void Handshake::wait_and_serve() {
  std::vector<pollfd> watched;
  for (const auto& call : calls_) watched.push_back({call.socket.get(), POLLOUT, 0});
  for (const auto& caller : callers_) watched.push_back({caller.socket.get(), POLLIN, 0});
  watched.push_back({listener_.get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), 20) <= 0) return;

  auto result = watched.begin();
  for (auto& call : calls_) {
    if (result++->revents != 0) finish_call(call);
  }
  for (auto& caller : callers_) {
    if (result++->revents != 0) hear(caller);
  }
  std::erase_if(calls_, [](const Call& call) { return !call.socket; });
  std::erase_if(callers_, [](const Caller& caller) { return !caller.socket; });
  take_callers();
}

/// Strangers that stay silent must not use up the descriptors, so the oldest callers give way.
void Handshake::take_callers() {
  constexpr std::int64_t room_for_strangers = 64;
  const auto room = std::ssize(answering_ends_) * setup_.qps + room_for_strangers;
  // Half of that, so that every caller is heard once before it can be the oldest.
  for (std::int64_t taken = 0; taken < room / 2; ++taken) {
    Descriptor socket = accept_stream(listener_.get());
    if (!socket) return;
    if (std::ssize(callers_) == room) callers_.erase(callers_.begin());
    callers_.push_back({std::move(socket)});
  }
}

void Handshake::keep(std::size_t end, std::int32_t stream, Descriptor socket) {
  if (!missing_.contains(end) || results_[end].sockets[stream]) return;
  results_[end].sockets[stream] = std::move(socket);
  settle_stream(end);
}

/// The other streams go on after one has failed, so that each shows whether its own route works.
void Handshake::settle_stream(std::size_t end, const std::string& error) {
  if (results_[end].error.empty()) results_[end].error = error;
  if (--missing_.at(end) == 0) missing_.erase(end);
}

void Handshake::give_up(std::size_t end, const std::string& error) {
  missing_.erase(end);
  if (results_[end].error.empty()) results_[end].error = error;
}

}  // namespace fabricmark
