#include "transport/transports.hpp"

#include "transport/gpu/copy_engine.hpp"
#include "transport/gpu/nccl_engine.hpp"
#include "transport/socket/socket_options.hpp"
#include "transport/socket/tcp_engine.hpp"
#include "transport/socket/udp_engine.hpp"
#include "transport/transport_info.hpp"
#include "transport/unfit_nic.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/support.hpp"
#include "transport/verbs/verbs_engine.hpp"

namespace fabricmark {
namespace {

/// A transport's own forms of the functions in transports.hpp. They are references, so that none
/// can be left out.
struct EngineFactory {
  decltype(check_workload)& check;
  decltype(prepare_engine)& prepare;
  decltype(buffer_bytes)& bytes;
};

/// `check_gpu_workload` checks the GPU, and its library asks nothing in particular of the NIC.
void accept_any_nic(const WindowSettings&, const Workload&, const ChosenNic&, const DriverWait&) {}

std::int64_t gpu_buffer_bytes(const WindowSettings&, const WorkloadSettings& settings,
                              std::int64_t lanes, std::int64_t /*depth*/) {
  return std::max<std::int64_t>(2, lanes) * settings.size;
}

EngineFactory factory_of(Transport transport) {
  switch (transport) {
    case Transport::automatic:  // `plan` sizes it as RC. A run has resolved it.
    case Transport::rc:
    case Transport::uc:
    case Transport::ud: return {check_verbs, prepare_verbs, verbs_buffer_bytes};
    case Transport::tcp: return {check_sockets, prepare_tcp, tcp_buffer_bytes};
    case Transport::udp: return {check_sockets, prepare_udp, udp_buffer_bytes};
    case Transport::nccl: return {accept_any_nic, prepare_nccl, gpu_buffer_bytes};
    case Transport::gpu_copy: return {accept_any_nic, prepare_copies, gpu_buffer_bytes};
  }
  throw std::out_of_range("a transport has no engine");
}

}  // namespace

HostNics survey_nics(std::optional<std::int64_t> ip_version, const DriverWait& wait) {
  const Sysfs sysfs;
  return {list_rdma_ports(sysfs, wait), list_interfaces(sysfs, ip_version)};
}

void check_workload(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
                    const DriverWait& wait) {
  const Transport transport = workload.settings.transport;
  if (!nic.problem.empty() && transport_info(transport).traffic != Traffic::copies)
    throw UnfitNic(RunError(describe_problem(nic)), FindingKind::port_down, nic.problem);
  factory_of(transport).check(window, workload, nic, wait);
}

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic) {
  return factory_of(setup.workload.settings.transport).prepare(setup, nic);
}

std::int64_t buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                          std::int64_t lanes, std::int64_t depth) {
  return factory_of(settings.transport).bytes(window, settings, lanes, depth);
}

}  // namespace fabricmark
