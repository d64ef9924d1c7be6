#pragma once

#include <infiniband/verbs.h>

#include "base/owned.hpp"
#include "host/nic.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {

/// Lists every port of every RDMA device, usable or not, in natural order of their names.
std::vector<RdmaPort> list_rdma_ports(const Sysfs& sysfs, const DriverWait& wait = {});

/// An open RDMA device.
class Device {
 public:
  /// Throws a DeviceError if it is gone or cannot be opened.
  explicit Device(const std::string& name);

  ibv_context* context() const { return context_.get(); }
  /// Reads a port afresh, since states and GID indexes change when a link flaps.
  RdmaPort query_port(int number) const;
  int port_count() const;

  struct Abilities {
    bool atomics{};
    /// The depth is zero if it has no shared receive queues.
    int deepest_shared_queue{};
    int most_pairs{};
  };
  Abilities abilities() const;
  /// Takes the events without blocking. Each is acknowledged, or destroying its queue would hang.
  Strings take_events();

 private:
  std::string name_;
  Owned<ibv_context, ibv_close_device> context_;
};

}  // namespace fabricmark
