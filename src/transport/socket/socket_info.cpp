#include <fmt/core.h>

#include "model/workload_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::array tcp_operations{Operation::write, Operation::read, Operation::send};
constexpr std::array udp_operations{Operation::write, Operation::send};

}  // namespace

std::string udp_size_problem(const WorkloadSettings& settings, std::int64_t size,
                             std::int64_t most) {
  const TransportInfo& transport = transport_info(settings.transport);
  const auto least = transport.smallest_size(settings.validate);
  if (size >= least && size <= most) return "";
  return fmt::format("a {}{} message has {} to {} bytes, not {}; change size",
                     settings.validate ? "validated " : "", transport.label, least, most, size);
}

extern constexpr TransportInfo tcp_transport{
    .label = "TCP",
    .traffic = Traffic::flows,
    .wire = WireProtocol::tcp,
    .delivery = Delivery::stream,
    .recovery = Recovery::kernel,
    .operations = tcp_operations,
    .default_op = Operation::write,
    .default_size = 64 * kibibyte,
    .header_size = 0,
    .size_problem = nullptr,
    .tuning = {.sockets = true, .congestion_control = true},
    .takes_gpu_memory = false,
    .can_process = false,
    .is_counted_by_kernel = true,
    .shares_receive_queues = false,
    .has_plain_loop = true,
    .fills_link = false,
    .loss_limit = usual_loss_limit,
    .preflight = Transport::tcp,
    .has_own_reach_test = false,
    .peer_tool = PeerTool::iperf3,
    .peer_flags = ""};

extern constexpr TransportInfo udp_transport{
    .label = "UDP",
    .traffic = Traffic::flows,
    .wire = WireProtocol::udp,
    .delivery = Delivery::datagrams,
    .recovery = Recovery::none,
    .operations = udp_operations,
    .default_op = Operation::send,
    .default_size = kibibyte,
    .header_size = udp_stamp_size,
    .size_problem =
        [](const WorkloadSettings& settings, std::int64_t size) {
          return udp_size_problem(settings, size, largest_datagram);
        },
    .tuning = {.sockets = true, .offload = true},
    .takes_gpu_memory = false,
    .can_process = false,
    .is_counted_by_kernel = true,
    .shares_receive_queues = false,
    .has_plain_loop = false,
    .fills_link = false,
    .loss_limit = usual_loss_limit,
    .preflight = Transport::tcp,
    .has_own_reach_test = false,
    .peer_tool = PeerTool::iperf3,
    .peer_flags = "-u"};

}  // namespace fabricmark
