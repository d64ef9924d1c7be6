#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::array dpdk_operations{Operation::write, Operation::send};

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
    .size_problem = udp_size_problem,
    .tuning = {.poll_mode_driver = true},
    .takes_gpu_memory = true,
    .can_process = true,
    .is_counted_by_kernel = false,
    .has_plain_loop = false,
    .fills_link = false,
    .loss_limit = usual_loss_limit,
    .preflight = Transport::tcp,
    .has_own_reach_test = true,
    .peer_tool = PeerTool::iperf3,
    .peer_flags = "-u",
};

}  // namespace fabricmark
