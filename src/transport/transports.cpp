#include "transport/transports.hpp"

#include "memory/slots.hpp"
#include "transport/socket/tcp_engine.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/rc_engine.hpp"

namespace fabricmark {

HostNics survey_nics() {
  const Sysfs sysfs;
  return {list_rdma_ports(sysfs), list_interfaces(sysfs)};
}

void check_workload(const Workload& workload, const ChosenNic& nic) {
  if (workload.settings.transport == Transport::tcp) return check_tcp(nic);
  check_rc(workload, nic);
}

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic) {
  if (setup.workload.settings.transport == Transport::tcp) return prepare_tcp(setup, nic);
  return prepare_rc(setup, nic);
}

std::int64_t buffer_bytes(const WorkloadSettings& settings) {
  if (settings.transport == Transport::tcp) return tcp_buffer_bytes(settings);
  return 2 * Slots(settings.size).bytes();
}

}  // namespace fabricmark
