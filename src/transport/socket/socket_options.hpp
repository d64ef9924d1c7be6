#pragma once

#include "host/nic_choice.hpp"
#include "model/settings_fwd.hpp"
#include "transport/socket/socket.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {

/// Throws Unsupported unless this NIC and kernel can run a socket workload.
void check_sockets(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
                   const DriverWait& wait);

/// Opens a socket with the workload's buffers, class and congestion control. A connection that a
/// listener accepts inherits them.
Descriptor open_tuned_socket(const Interface& interface, const WorkloadSettings& settings,
                             std::int32_t port = 0);

/// Adds what the kernel granted this socket.
void note_granted(int socket, const Interface& interface, const WorkloadSettings& settings,
                  StringMap& values);

/// Returns a text such as "TCP 192.0.2.1 -> 192.0.2.2", from initiator to target.
std::string describe_socket_path(Transport transport, const IpAddress& local,
                                 const IpAddress& remote, bool initiator);

struct StreamHealth {
  std::int64_t retransmits{};
  std::int64_t needless_retransmits{};
  double rtt_us{};
};
std::optional<StreamHealth> read_stream_health(int socket);

/// Throws an UnfitNic unless the NIC has an interface with an address.
void check_interface(const WorkloadSettings& settings, const ChosenNic& nic);

}  // namespace fabricmark
