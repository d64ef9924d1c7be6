#include "transport/socket/socket_options.hpp"

#include <fmt/core.h>
#include <linux/tcp.h>
#include <netinet/udp.h>
#include "base/error.hpp"
#include "transport/transport_info.hpp"
#include "transport/unfit_nic.hpp"

namespace fabricmark {

namespace {

/// This is enough for a receiver to miss a few milliseconds at 10 Gb/s.
constexpr std::int64_t usual_datagram_buffer = 4 * mebibyte;

std::optional<std::int64_t> receive_buffer_of(const WorkloadSettings& settings) {
  return settings.transport == Transport::udp
             ? settings.socket.receive_buffer.value_or(usual_datagram_buffer)
             : settings.socket.receive_buffer;
}

/// Only a privileged process may go past the system's limit.
void ask_for_buffer(int socket, int forcing, int plain, std::optional<std::int64_t> bytes) {
  if (bytes && set_option(socket, SOL_SOCKET, forcing, static_cast<int>(*bytes)) != 0)
    set_option(socket, SOL_SOCKET, plain, static_cast<int>(*bytes));
}

bool choose_algorithm(int socket, const std::string& name) {
  return name.empty() || setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.c_str(),
                                    static_cast<socklen_t>(name.size())) == 0;
}

Unsupported refuse_sockets(const std::string& cause) { return {ExitStatus::could_not_run, cause}; }

}  // namespace

void check_interface(const WorkloadSettings& settings, const ChosenNic& nic) {
  const std::string name(transport_info(settings.transport).label);
  if (!nic.interface)
    throw UnfitNic(refuse_sockets(fmt::format(
                       "{} has no network interface, which {} needs; set up IP on it, or name an "
                       "interface in --devices",
                       nic.name, name)),
                   FindingKind::unreachable,
                   "it has no network interface, which " + name + " needs");
  if (!nic.interface->address) {
    throw UnfitNic(
        refuse_sockets(fmt::format(
            "{} has no IP address, which {} needs, or none of the chosen ip_version; give "
            "it one, or name another in --devices",
            nic.interface->name, name)),
        FindingKind::unreachable, "it has no IP address, which " + name + " needs");
  }
}

void check_sockets(const WindowSettings&, const Workload& workload, const ChosenNic& nic,
                   const DriverWait&) {
  const auto& settings = workload.settings;
  check_interface(settings, nic);
  const bool datagrams = settings.transport == Transport::udp;
  const Descriptor probe = open_socket(*nic.interface, datagrams ? SOCK_DGRAM : SOCK_STREAM);
  if (!probe) return;
  if (!choose_algorithm(probe.get(), settings.socket.congestion_control)) {
    const auto cause = errno_text(errno);
    throw refuse_sockets(fmt::format(
        "{}: cannot use \"{}\": {}; choose from net.ipv4.tcp_allowed_congestion_control ({}), or "
        "load its module",
        workload.origins.of("congestion_control"), settings.socket.congestion_control, cause,
        first_line("/proc/sys/net/ipv4/tcp_allowed_congestion_control").value_or("unreadable")));
  }
  if (settings.socket.offload == true && set_option(probe.get(), IPPROTO_UDP, UDP_GRO, 1) != 0) {
    throw refuse_sockets(
        workload.origins.of("offload") +
        ": this kernel has no UDP offloads; turn it off, or use Linux 5.0 or later");
  }
}

Descriptor open_tuned_socket(const Interface& interface, const WorkloadSettings& settings,
                             std::int32_t port) {
  Descriptor socket =
      open_socket(interface, settings.transport == Transport::udp ? SOCK_DGRAM : SOCK_STREAM,
                  static_cast<std::uint16_t>(port));
  if (!socket) return socket;
  ask_for_buffer(socket.get(), SO_SNDBUFFORCE, SO_SNDBUF, settings.socket.send_buffer);
  ask_for_buffer(socket.get(), SO_RCVBUFFORCE, SO_RCVBUF, receive_buffer_of(settings));
  const auto [level, name] = class_option(interface);
  if (set_option(socket.get(), level, name, traffic_class_of(settings, 0)) != 0 ||
      !choose_algorithm(socket.get(), settings.socket.congestion_control)) {
    throw RunError("cannot set a socket's options: " + errno_text(errno));
  }
  return socket;
}

void note_granted(int socket, const Interface& interface, const WorkloadSettings& settings,
                  StringMap& values) {
  const auto note_buffer = [&](const std::string& name, int option,
                               std::optional<std::int64_t> wanted, const char* limit) {
    // The kernel doubles it, for its own bookkeeping.
    const int granted = get_option<int>(socket, SOL_SOCKET, option).value_or(0) / 2;
    if (wanted) values[name] = std::to_string(granted);
    if (granted < wanted) values[name + "_capped_by"] = limit;
  };
  note_buffer("send_buffer", SO_SNDBUF, settings.socket.send_buffer, "net.core.wmem_max");
  note_buffer("receive_buffer", SO_RCVBUF, receive_buffer_of(settings), "net.core.rmem_max");
  values["bound_to"] = is_tied_to_interface(socket) ? "interface" : "address";

  const auto [level, name] = class_option(interface);
  if (const auto granted = get_option<int>(socket, level, name);
      granted && traffic_class_of(settings, 0) != 0)
    values["traffic_class"] = std::to_string(*granted);
  if (settings.transport != Transport::tcp) return;
  if (const auto algorithm = get_option<std::array<char, 17>>(socket, IPPROTO_TCP, TCP_CONGESTION))
    values["congestion_control"] = algorithm->data();
}

std::string describe_socket_path(Transport transport, const IpAddress& local,
                                 const IpAddress& remote, bool initiator) {
  return fmt::format("{} {} -> {}", transport_info(transport).label,
                     (initiator ? local : remote).text(), (initiator ? remote : local).text());
}

std::optional<StreamHealth> read_stream_health(int socket) {
  const auto info = get_option<tcp_info>(socket, IPPROTO_TCP, TCP_INFO);
  if (!info) return std::nullopt;
  return StreamHealth{info->tcpi_total_retrans,
                      std::min(info->tcpi_dsack_dups, info->tcpi_total_retrans),
                      static_cast<double>(info->tcpi_rtt)};
}

}  // namespace fabricmark
