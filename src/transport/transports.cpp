#include "transport/transports.hpp"

#include <fmt/core.h>

#include "host/own_addresses.hpp"
#include "process/processing.hpp"
#include "transport/transport_info.hpp"
#include "transport/unfit_nic.hpp"
#include "transport/verbs/device.hpp"

namespace fabricmark {

// Each is defined beside its engine.
extern const EngineFactory verbs_factory, tcp_factory, udp_factory, nccl_factory, copy_factory,
    dpdk_factory;

namespace {

const EngineFactory& factory_of(Transport transport) {
  switch (transport) {
    case Transport::automatic:  // `plan` sizes it as RC. A run has resolved it.
    case Transport::rc:
    case Transport::uc:
    case Transport::ud: return verbs_factory;
    case Transport::tcp: return tcp_factory;
    case Transport::udp: return udp_factory;
    case Transport::nccl: return nccl_factory;
    case Transport::gpu_copy: return copy_factory;
    case Transport::dpdk: return dpdk_factory;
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
  if (workload.settings.process.is_set()) check_processing(workload.settings);
}

void check_ports_of_one_host(const WorkloadSettings& settings, const ChosenNic& nic,
                             const std::string& other) {
  const TransportInfo& transport = transport_info(settings.transport);
  if (!transport.tuning.sockets || !drops_packets_from(*nic.interface, other)) return;
  throw Unsupported(
      ExitStatus::could_not_run,
      fmt::format("the kernel drops {} between {} and {}, since both are its own; run "
                  "`fabricmark-cabled-ports up` with their interfaces as root first",
                  transport.label, nic.name, other));
}

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic) {
  return factory_of(setup.workload.settings.transport).prepare(setup, nic);
}

std::int64_t buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                          std::int64_t lanes, std::int64_t depth) {
  return factory_of(settings.transport).bytes(window, settings, lanes, depth) +
         processing_bytes(settings);
}

}  // namespace fabricmark
