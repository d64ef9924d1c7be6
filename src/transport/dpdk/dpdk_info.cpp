#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::array dpdk_operations{Operation::write, Operation::send};

/// A frame must fit a buffer of 16 KiB.
std::string dpdk_size_problem(const WorkloadSettings& settings, std::int64_t size) {
  return udp_size_problem(settings, size, 16000);
}

}  // namespace

extern constexpr TransportInfo dpdk_transport{
    .label = "DPDK",
    .traffic = Traffic::flows,
    .wire = WireProtocol::udp,
    .delivery = Delivery::datagrams,
    .recovery = Recovery::none,
    .operations = dpdk_operations,
    .default_op = Operation::send,
    .default_size = kibibyte,
    .header_size = udp_stamp_size,
    .size_problem = dpdk_size_problem,
    .tuning = {.poll_mode_driver = true},
    .takes_gpu_memory = true,
    .can_process = true,
    .is_counted_by_kernel = false,
    .shares_receive_queues = true,
    .has_plain_loop = false,
    .fills_link = false,
    .loss_limit = usual_loss_limit,
    .preflight = Transport::tcp,
    .has_own_reach_test = true,
    .peer_tool = PeerTool::iperf3,
    .peer_flags = "-u",
};

}  // namespace fabricmark
