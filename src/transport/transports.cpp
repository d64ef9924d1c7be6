#include "transport/transports.hpp"

#include "model/operations.hpp"
#include "transport/socket/tcp_engine.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/support.hpp"
#include "transport/verbs/verbs_engine.hpp"

namespace fabricmark {

HostNics survey_nics() {
  const Sysfs sysfs;
  return {list_rdma_ports(sysfs), list_interfaces(sysfs)};
}

void check_workload(const WindowSettings& window, const Workload& workload, const ChosenNic& nic) {
  if (is_socket(workload.settings.transport)) return check_tcp(nic);
  check_verbs(window, workload, nic);
}

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic) {
  if (is_socket(setup.workload.settings.transport)) return prepare_tcp(setup, nic);
  return prepare_verbs(setup, nic);
}

std::int64_t buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                          std::int64_t lanes, std::int64_t depth) {
  if (is_socket(settings.transport)) return tcp_buffer_bytes(window, settings);
  return verbs_buffer_bytes(window, settings, lanes, depth);
}

}  // namespace fabricmark
