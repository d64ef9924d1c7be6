#include "model/gpu_work.hpp"

#include "model/workload_settings.hpp"

namespace fabricmark {

Memory memory_at(const WorkloadSettings& settings, bool initiator) {
  const Memory own = initiator ? settings.buffers.src_memory : settings.buffers.dst_memory;
  return own == Memory::automatic ? settings.buffers.memory : own;
}

bool uses_memory(const WorkloadSettings& settings, Memory memory) {
  return memory_at(settings, true) == memory || memory_at(settings, false) == memory;
}

bool sends_from_gpu(const WorkloadSettings& settings) {
  return memory_at(settings, true) == Memory::gpu ||
         (settings.measure == Measure::pingpong && memory_at(settings, false) == Memory::gpu);
}

bool has_root(Operation op) {
  return op == Operation::broadcast || op == Operation::reduce || op == Operation::gather;
}

bool reduces(Operation op) {
  return op == Operation::all_reduce || op == Operation::reduce_scatter || op == Operation::reduce;
}

bool is_in_pieces(Operation op) {
  return op == Operation::all_gather || op == Operation::reduce_scatter ||
         op == Operation::all_to_all;
}

bool copies_with_host(Operation op) {
  return op == Operation::host_to_gpu || op == Operation::gpu_to_host;
}

std::int64_t collective_size(Operation op, std::int64_t size, std::int64_t ranks) {
  const auto unit = is_in_pieces(op) ? ranks * piece_alignment : reduces(op) ? element_size : 1;
  return size / unit * unit;
}

double bus_factor(Operation op, std::int64_t ranks) {
  const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
  if (op == Operation::all_reduce) return 2 * others;
  return is_in_pieces(op) ? others : 1;
}

}  // namespace fabricmark
