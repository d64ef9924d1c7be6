#include "transport/socket/socket.hpp"

#include <fmt/core.h>
#include <linux/tcp.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include "base/error.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

void require_descriptor(const Descriptor& socket) {
  if (socket || (errno != EMFILE && errno != ENFILE)) return;
  const auto cause = errno_text(errno);
  throw RunError(fmt::format(
      "cannot open a socket: {}; this rank may open {} files, so raise ulimit -n or lower qps",
      cause, open_file_limit().value_or(-1)));
}

}  // namespace

Descriptor open_socket(const Interface& interface, int type, std::uint16_t port, bool shares_port) {
  NativeAddress local({*interface.address, port});
  Descriptor opened(socket(local.family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  require_descriptor(opened);
  if (!opened) return opened;
  // An address alone does not choose the NIC where several share a subnet.
  if (setsockopt(opened.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.name.c_str(),
                 static_cast<socklen_t>(interface.name.size())) != 0 &&
      errno != EPERM) {
    return {};
  }
  if (type == SOCK_STREAM) {
    // The port is chosen later, when it can be shared between connections to different peers.
    set_option(opened.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    // Closing frees the five-tuple at once, even if the peer cannot be reached.
    set_option(opened.get(), SOL_SOCKET, SO_LINGER, linger{1, 0});
  }
  if (type == SOCK_STREAM || shares_port) set_option(opened.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(opened.get(), local.get(), NativeAddress::size()) != 0) return {};
  return opened;
}

std::pair<int, int> class_option(const Interface& interface) {
  return interface.address->is_ipv4() ? std::pair<int, int>(IPPROTO_IP, IP_TOS)
                                      : std::pair<int, int>(IPPROTO_IPV6, IPV6_TCLASS);
}

bool is_tied_to_interface(int socket) {
  std::array<char, IFNAMSIZ> name{};
  socklen_t size = name.size();
  return getsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, name.data(), &size) == 0 && name[0] != 0;
}

std::uint16_t port_of(int socket) {
  NativeAddress local;
  socklen_t size = NativeAddress::size();
  getsockname(socket, local.get(), &size);
  return local.port();
}

int begin_connect(int socket, const SocketAddress& address) {
  NativeAddress remote(address);
  return connect(socket, remote.get(), NativeAddress::size()) == 0 || errno == EINPROGRESS ? 0
                                                                                           : errno;
}

Descriptor accept_stream(int listener) {
  Descriptor stream(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  require_descriptor(stream);
  return stream;
}

int take_error(int socket) {
  const auto error = get_option<int>(socket, SOL_SOCKET, SO_ERROR);
  return error ? *error : errno;
}

void confirm_end_of_stream(int socket) { send(socket, "", 1, MSG_NOSIGNAL); }

bool queue_moved(int socket, int& last_length) {
  int length = 0;
  ioctl(socket, SIOCOUTQ, &length);
  return std::exchange(last_length, length) != length;
}

void tune_stream(int socket, std::int64_t unsent_limit) {
  if (set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1) != 0 ||
      set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(unsent_limit)) != 0) {
    throw RunError("cannot set a TCP socket's options: " + errno_text(errno));
  }
}

}  // namespace fabricmark
