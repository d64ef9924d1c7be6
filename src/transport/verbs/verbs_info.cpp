#include <fmt/core.h>

#include "model/workload_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::array uc_operations{Operation::write, Operation::write_imm, Operation::send,
                                   Operation::send_imm};
constexpr std::array ud_operations{Operation::send, Operation::send_imm};

std::string ud_size_problem(const WorkloadSettings& settings, std::int64_t size) {
  constexpr std::int64_t largest_mtu = 4096;
  const auto mtu = settings.verbs.mtu.value_or(largest_mtu);
  if (size <= mtu) return "";
  return fmt::format("a UD message is one packet, and {} is above an MTU of {}; lower size",
                     format_bytes(size), mtu);
}

}  // namespace

extern constexpr TransportInfo rc_transport{
    .label = "RC",
    .traffic = Traffic::flows,
    .wire = WireProtocol::rdma,
    .delivery = Delivery::messages,
    .recovery = Recovery::nic,
    .operations = point_to_point_operations,
    .default_op = Operation::write,
    .default_size = 64 * kibibyte,
    .header_size = 0,
    .size_problem = nullptr,
    .tuning = {.queue_pairs = true, .retries = true, .shared_receive_queue = true},
    .takes_gpu_memory = true,
    .can_process = true,
    .is_counted_by_kernel = true,
    .shares_receive_queues = false,
    .has_plain_loop = true,
    .fills_link = true,
    .loss_limit = 1e-5,  // Go-back-N suffers from very little loss.
    .preflight = Transport::rc,
    .has_own_reach_test = false,
    .peer_tool = PeerTool::perftest,
    .peer_flags = ""};

extern constexpr TransportInfo uc_transport{.label = "UC",
                                            .traffic = Traffic::flows,
                                            .wire = WireProtocol::rdma,
                                            .delivery = Delivery::messages,
                                            .recovery = Recovery::none,
                                            .operations = uc_operations,
                                            .default_op = Operation::write,
                                            .default_size = 64 * kibibyte,
                                            .header_size = 0,
                                            .size_problem = nullptr,
                                            .tuning = {.queue_pairs = true},
                                            .takes_gpu_memory = true,
                                            .can_process = true,
                                            .is_counted_by_kernel = true,
                                            .shares_receive_queues = false,
                                            .has_plain_loop = true,
                                            .fills_link = false,
                                            .loss_limit = usual_loss_limit,
                                            .preflight = Transport::automatic,
                                            .has_own_reach_test = false,
                                            .peer_tool = PeerTool::perftest,
                                            .peer_flags = "-c UC"};

extern constexpr TransportInfo ud_transport{
    .label = "UD",
    .traffic = Traffic::flows,
    .wire = WireProtocol::rdma,
    .delivery = Delivery::datagrams,
    .recovery = Recovery::none,
    .operations = ud_operations,
    .default_op = Operation::send,
    .default_size = kibibyte,
    .header_size = 0,
    .size_problem = ud_size_problem,
    .tuning = {.queue_pairs = true, .shared_receive_queue = true},
    .takes_gpu_memory = true,
    .can_process = true,
    .is_counted_by_kernel = true,
    .shares_receive_queues = false,
    .has_plain_loop = true,
    .fills_link = false,
    .loss_limit = usual_loss_limit,
    .preflight = Transport::automatic,
    .has_own_reach_test = false,
    .peer_tool = PeerTool::perftest,
    .peer_flags = "-c UD"};

/// Until the hosts are known, `transport: auto` is checked as RC, and takes TCP's settings too.
extern constexpr TransportInfo undecided_transport = [] {
  TransportInfo info = rc_transport;
  info.tuning.sockets = info.tuning.congestion_control = true;
  info.fills_link = false;
  info.preflight = Transport::automatic;
  return info;
}();

}  // namespace fabricmark
