// What a workload over DPDK asks of a NIC and its host.
#pragma once

#include "transport/dpdk/frames.hpp"
#include "transport/dpdk/packet_queue.hpp"
#include "transport/transports.hpp"

namespace fabricmark {

/// Returns `dpdk_driver`, with `auto` resolved.
DpdkDriver dpdk_driver_for(const WorkloadSettings& settings, const Interface& interface);

/// Returns nothing unless the interface is Ethernet, or loopback.
std::optional<MacAddress> mac_address_of(const Interface& interface);

/// Returns what the queues of a worker need, but for its GPU.
QueueNeeds queue_needs(const WorkloadSettings& settings, bool initiator);

/// This also starts DPDK.
void check_dpdk(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
                const DriverWait& wait);

std::int64_t dpdk_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                               std::int64_t lanes, std::int64_t depth);

}  // namespace fabricmark
