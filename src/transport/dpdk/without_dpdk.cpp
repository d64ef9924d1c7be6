// This takes the engine's place in a build that has no headers of DPDK.

#include "transport/transports.hpp"

namespace fabricmark {
namespace {

[[noreturn]] void lack_dpdk() {
  throw Unsupported(ExitStatus::could_not_run,
                    "this build has no DPDK; build it again where CMake finds rte_ethdev.h");
}

void check_dpdk(const WindowSettings&, const Workload&, const ChosenNic&, const DriverWait&) {
  lack_dpdk();
}

std::unique_ptr<Engine> prepare_dpdk(const EngineSetup&, const ChosenNic&) { lack_dpdk(); }

std::int64_t dpdk_buffer_bytes(const WindowSettings&, const WorkloadSettings&,
                               std::int64_t /*lanes*/, std::int64_t /*depth*/) {
  return 0;
}

}  // namespace

extern const EngineFactory dpdk_factory{check_dpdk, prepare_dpdk, dpdk_buffer_bytes};

}  // namespace fabricmark
