#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::array nccl_operations{
    Operation::all_reduce, Operation::all_gather, Operation::reduce_scatter, Operation::broadcast,
    Operation::reduce,     Operation::all_to_all, Operation::send,           Operation::write};
constexpr std::array copy_operations{
    Operation::host_to_gpu, Operation::gpu_to_host, Operation::write,     Operation::read,
    Operation::broadcast,   Operation::gather,      Operation::all_to_all};

constexpr TransportInfo between_gpus(std::string_view label, Traffic traffic,
                                     std::span<const Operation> operations, Operation default_op) {
  return {.label = label,
          .traffic = traffic,
          .wire = WireProtocol::unknown,
          .delivery = Delivery::messages,
          .recovery = Recovery::gpu_library,
          .operations = operations,
          .default_op = default_op,
          .default_size = 256 * mebibyte,
          .header_size = 0,
          .size_problem = nullptr,
          .tuning = {},
          .takes_gpu_memory = false,
          .can_process = false,
          .is_counted_by_kernel = true,
          .shares_receive_queues = false,
          .has_plain_loop = false,
          .fills_link = false,
          .loss_limit = usual_loss_limit,
          .preflight = Transport::automatic,
          .has_own_reach_test = false,
          .peer_tool = PeerTool::none,
          .peer_flags = ""};
}

}  // namespace

extern constexpr TransportInfo nccl_transport =
    between_gpus("NCCL", Traffic::collectives, nccl_operations, Operation::all_reduce);
extern constexpr TransportInfo gpu_copy_transport =
    between_gpus("GPU copy", Traffic::copies, copy_operations, Operation::write);

}  // namespace fabricmark
