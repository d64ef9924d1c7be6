#pragma once

#include "traffic/engine.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// One end's streams, and why it does not have them all.
struct Streams {
  /// The socket is empty for a stream that did not connect.
  std::vector<Descriptor> sockets;
  /// The initiator called from these ports. A port is 0 if it could not call.
  std::vector<std::uint16_t> ports;
  std::string error;
};

/// Makes the TCP connections of one engine. Callers that do not know the token are turned away.
class Handshake {
 public:
  Handshake(const EngineSetup& setup, const Interface& interface);

  const ListenerAddress& address() const { return address_; }

  /// Calls and answers all at once, for at most the flow timeout. Each end has a result.
  std::vector<Streams> connect(const std::vector<ListenerAddress>& remote);

 private:
  struct Call {
    Descriptor socket;
    std::size_t end;
    CallerHello hello;
  };
  struct Caller {
    Descriptor socket;
    CallerHello hello{};
    std::size_t received = 0;
  };

  std::int32_t first_stream(std::size_t end) const {
    return setup_.ends[end].first_stream(setup_.qps);
  }
  int listen_on(std::int32_t port);
  int call_from(std::int32_t port, std::size_t end, std::int32_t stream,
                const ListenerAddress& remote);
  void begin_calls(std::size_t end, const ListenerAddress& remote);
  void finish_call(Call& call);
  void hear(Caller& caller);
  void take_callers();
  void wait_and_serve();
  void keep(std::size_t end, std::int32_t stream, Descriptor socket);
  void settle_stream(std::size_t end, const std::string& error = "");
  void give_up(std::size_t end, const std::string& error);

  const EngineSetup& setup_;
  const Interface& interface_;
  Descriptor listener_;
  ListenerAddress address_;
  /// Each is here under its peer, and whether it is for notices.
  std::map<std::pair<Rank, bool>, std::size_t> answering_ends_;
  std::vector<Call> calls_;
  std::vector<Caller> callers_;
  std::vector<Streams> results_;
  /// For each end that is still connecting, how many streams have neither connected nor failed.
  std::map<std::size_t, std::int64_t> missing_;
};

}  // namespace fabricmark
