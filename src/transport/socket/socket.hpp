#pragma once

#include "base/ip_address.hpp"
#include "base/owned.hpp"
#include "host/nic.hpp"
#include "transport/native_address.hpp"

namespace fabricmark {

/// A non-blocking socket of `type` that can only use `interface`. Throws if the process is out of
/// descriptors; any other failure leaves it empty, with errno set. Port 0 leaves the choice to
/// the kernel. A stream socket, or one that `shares_port`, can have a port that others of ours
/// hold.
Descriptor open_socket(const Interface& interface, int type, std::uint16_t port = 0,
                       bool shares_port = false);

template <class T>
int set_option(int socket, int level, int name, const T& value) {
  return setsockopt(socket, level, name, &value, sizeof value);
}

template <class T>
std::optional<T> get_option(int socket, int level, int name) {
  T value{};
  socklen_t size = sizeof value;
  return getsockopt(socket, level, name, &value, &size) == 0 ? std::optional(value) : std::nullopt;
}

/// Returns the level and name of the option for a socket's traffic class.
std::pair<int, int> class_option(const Interface& interface);

/// Says whether the kernel let us tie the socket to its interface, as it does for any user
/// since 5.7.
bool is_tied_to_interface(int socket);

std::uint16_t port_of(int socket);

/// Begins a connection. Returns 0 or an errno.
int begin_connect(int socket, const SocketAddress& address);

/// Returns an empty descriptor if no connection waits.
Descriptor accept_stream(int listener);

/// Returns and clears the socket's pending error.
int take_error(int socket);

/// Answers the end of a stream with one byte. A FIN would leave the other end in TIME_WAIT, where
/// it keeps the path key from other programs for a minute.
void confirm_end_of_stream(int socket);

/// Says whether the kernel's send queue has changed since it was `last_length`, which is updated.
/// On a slow link it shrinks for a long time before the socket takes more.
bool queue_moved(int socket, int& last_length);

/// Sends at once, and holds at most `unsent_limit` bytes back.
void tune_stream(int socket, std::int64_t unsent_limit);

}  // namespace fabricmark
