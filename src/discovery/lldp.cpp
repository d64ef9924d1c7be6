#include "discovery/lldp.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#if FABRICMARK_HAS_LLDP
#include <lldp-const.h>
#include <lldpctl.h>
#endif

#include "base/library.hpp"
#include "base/owned.hpp"
#include "host/nic.hpp"

namespace fabricmark {

std::string mac_of(const Sysfs& sysfs, const std::string& interface) {
  constexpr std::string_view of_loopback = "00:00:00:00:00:00";
  const auto address = sysfs.text("class/net/" + interface + "/address").value_or("");
  return address.size() == of_loopback.size() && address != of_loopback ? address : "";
}

Strings lldp_interfaces(const Sysfs& sysfs, const std::string& interface) {
  Strings ports = physical_interfaces(sysfs, interface);
  for (std::string& port : ports) {
    // In switchdev mode the physical function also has an interface for each virtual one.
    for (const auto& name : sysfs.entries("class/net/" + port + "/device/physfn/net")) {
      const auto label = sysfs.text("class/net/" + name + "/phys_port_name").value_or("");
      if (label.find('f') == std::string::npos) port = name;
    }
  }
  return ports;
}

#if FABRICMARK_HAS_LLDP

namespace {

struct Lldpctl {
  Library<> library{"liblldpctl.so.4"};
  LIBRARY_FUNCTION(library, lldpctl_get_default_transport);
  LIBRARY_FUNCTION(library, lldpctl_log_callback);
  LIBRARY_FUNCTION(library, lldpctl_new);
  LIBRARY_FUNCTION(library, lldpctl_release);
  LIBRARY_FUNCTION(library, lldpctl_last_error);
  LIBRARY_FUNCTION(library, lldpctl_get_interfaces);
  LIBRARY_FUNCTION(library, lldpctl_get_port);
  LIBRARY_FUNCTION(library, lldpctl_atom_dec_ref);
  LIBRARY_FUNCTION(library, lldpctl_atom_get);
  LIBRARY_FUNCTION(library, lldpctl_atom_get_str);
  LIBRARY_FUNCTION(library, lldpctl_atom_get_int);
  LIBRARY_FUNCTION(library, lldpctl_atom_iter);
  LIBRARY_FUNCTION(library, lldpctl_atom_iter_next);
  LIBRARY_FUNCTION(library, lldpctl_atom_iter_value);
};

struct LldpdFailure {
  LldpObstacle obstacle;
};

/// The library's own connection waits for ever, so this gives it a socket that never blocks.
class LldpdClient {
 public:
  LldpdClient(const Lldpctl& calls, const KeepAlive& keep_alive, Nanos patience)
      : calls_(calls),
        keep_alive_(keep_alive),
        deadline_(monotonic_now() + patience),
        socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        connection_(calls.lldpctl_new(send_some, receive_some, &socket_), calls.lldpctl_release) {
    calls.lldpctl_log_callback([](int, const char*) {});
  }

  void connect_to(const std::string& path) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    while (connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      if (errno == EACCES || errno == EPERM) throw LldpdFailure{LldpObstacle::no_privilege};
      if (errno != EAGAIN) throw LldpdFailure{LldpObstacle::no_daemon};
      // lldpd lets five connections wait, and a host may have more ranks.
      wait_on(-1);
    }
  }

  std::vector<LldpPort> read(const Strings& wanted) {
    std::vector<LldpPort> ports;
    ports.reserve(wanted.size());
    for (const auto& name : wanted) ports.push_back({name});
    const Atom interfaces = fetch([&] { return calls_.lldpctl_get_interfaces(connection_.get()); });
    for (const Atom& interface : items_of(interfaces)) {
      const auto name = text_of(interface, lldpctl_k_interface_name);
      if (wanted.empty()) ports.push_back({name});
      const auto port = std::ranges::find(ports, name, &LldpPort::interface);
      if (port != ports.end())
        port->neighbours =
            neighbours_of(fetch([&] { return calls_.lldpctl_get_port(interface.get()); }));
    }
    return ports;
  }

 private:
  using Atom = std::unique_ptr<lldpctl_atom_t, void (*)(lldpctl_atom_t*)>;

  static ssize_t lldpctl_result(ssize_t moved) {
    if (moved >= 0) return moved;
    return errno == EAGAIN ? LLDPCTL_ERR_WOULDBLOCK : LLDPCTL_ERR_CALLBACK_FAILURE;
  }

  static ssize_t send_some(lldpctl_conn_t*, const std::uint8_t* data, size_t size, void* socket) {
    return lldpctl_result(send(static_cast<Descriptor*>(socket)->get(), data, size, MSG_NOSIGNAL));
  }

  static ssize_t receive_some(lldpctl_conn_t*, const std::uint8_t* data, size_t size,
                              void* socket) {
    return lldpctl_result(
        recv(static_cast<Descriptor*>(socket)->get(), const_cast<std::uint8_t*>(data), size, 0));
  }

  void wait_on(int descriptor) const {
    if (monotonic_now() > deadline_) throw LldpdFailure{LldpObstacle::no_answer};
    pollfd watched{descriptor, POLLIN, 0};
    poll(&watched, 1, 10);
    keep_alive_();
  }

  Atom owned(lldpctl_atom_t* atom) const { return {atom, calls_.lldpctl_atom_dec_ref}; }

  /// Repeats a request until its answer has come whole.
  template <class Request>
  Atom fetch(const Request& request) const {
    while (true) {
      if (Atom atom = owned(request())) return atom;
      if (calls_.lldpctl_last_error(connection_.get()) != LLDPCTL_ERR_WOULDBLOCK)
        throw LldpdFailure{LldpObstacle::not_understood};
      wait_on(socket_.get());
    }
  }

  std::vector<Atom> items_of(const Atom& list) const {
    std::vector<Atom> items;
    for (auto* at = calls_.lldpctl_atom_iter(list.get()); at != nullptr;
         at = calls_.lldpctl_atom_iter_next(list.get(), at))
      items.push_back(owned(calls_.lldpctl_atom_iter_value(list.get(), at)));
    return items;
  }

  std::string text_of(const Atom& atom, lldpctl_key_t key) const {
    const char* text = calls_.lldpctl_atom_get_str(atom.get(), key);
    return text != nullptr ? std::string(trim(text)) : "";
  }

  std::vector<LldpNeighbour> neighbours_of(const Atom& port) const {
    std::vector<LldpNeighbour> neighbours;
    const Atom list = owned(calls_.lldpctl_atom_get(port.get(), lldpctl_k_port_neighbors));
    for (const Atom& far : items_of(list)) {
      // lldpd hides what a neighbour repeats in another protocol, such as CDP.
      if (calls_.lldpctl_atom_get_int(far.get(), lldpctl_k_port_hidden) > 0) continue;
      const Atom chassis = owned(calls_.lldpctl_atom_get(far.get(), lldpctl_k_port_chassis));
      const auto enabled =
          calls_.lldpctl_atom_get_int(chassis.get(), lldpctl_k_chassis_cap_enabled);
      const bool forwards = (enabled & (LLDP_CAP_BRIDGE | LLDP_CAP_ROUTER)) != 0;
      const LldpRole stated = forwards ? LldpRole::forwards : LldpRole::station;
      neighbours.push_back(
          {text_of(chassis, lldpctl_k_chassis_id), text_of(chassis, lldpctl_k_chassis_name),
           text_of(chassis, lldpctl_k_chassis_descr), enabled > 0 ? stated : LldpRole::unstated,
           text_of(far, lldpctl_k_port_id), text_of(far, lldpctl_k_port_descr)});
    }
    return neighbours;
  }

  const Lldpctl& calls_;
  const KeepAlive& keep_alive_;
  Nanos deadline_;
  Descriptor socket_;
  std::unique_ptr<lldpctl_conn_t, int (*)(lldpctl_conn_t*)> connection_;
};

}  // namespace

LldpAnswer ask_lldpd(const Strings& interfaces, const KeepAlive& keep_alive, Nanos patience) {
  std::unique_ptr<Lldpctl> calls;
  try {
    calls = std::make_unique<Lldpctl>();
  } catch (const RunError&) {
    return {LldpObstacle::no_library};
  }
  LldpAnswer answer{.socket = environment(lldpd_socket_variable)};
  if (answer.socket.empty()) answer.socket = calls->lldpctl_get_default_transport();
  try {
    LldpdClient client(*calls, keep_alive, patience);
    client.connect_to(answer.socket);
    answer.ports = client.read(interfaces);
  } catch (const LldpdFailure& failure) {
    answer.obstacle = failure.obstacle;
  }
  const Sysfs sysfs;
  for (LldpPort& port : answer.ports) {
    // The members of a bond all show the bond's address.
    port.mac = sysfs.text("class/net/" + port.interface + "/bonding_slave/perm_hwaddr")
                   .value_or(mac_of(sysfs, port.interface));
  }
  return answer;
}

#else

LldpAnswer ask_lldpd(const Strings&, const KeepAlive&, Nanos) { return {LldpObstacle::not_built}; }

#endif

}  // namespace fabricmark
