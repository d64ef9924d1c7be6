#include "settings/field.hpp"

namespace fabricmark {

std::vector<Setting> gpu_settings() {
  return {
      {.name = "gpus",
       .field = field<&RunSettings::gpus>(),
       .kind = Kind::names,
       .help = "The GPU of each rail, in the order of devices, by PCI address or CUDA's number. "
               "Default: the nearest to its NIC, which a virtual machine may hide."},
      {.name = "optional",
       .field = field<&WindowSettings::optional>(),
       .help = "Where the hosts lack what the test needs, such as a GPU, or a flag rules it out, "
               "skip it with the reason "
               "and without a warning. The uplinks schedule then runs even without a topology."},
      {.name = "gpu_start_timeout",
       .field = field<&WindowSettings::gpu_start_timeout>(),
       .kind = Kind::duration,
       .least = second,
       .most = 86400 * second,
       .help = "How long CUDA may take to start, and NCCL to connect. auto is 3 minutes, and for "
               "NCCL 0.1 s more for each member and 0.5 s for each peer of a send or receive."},
      {.name = "memory",
       .field = field<&BufferSettings::memory>(),
       .default_text = "host",
       .choices = {"host", "gpu", "pinned"},
       .help = "Where a verbs workload's buffers are. gpu is GPUDirect RDMA; pinned is host memory "
               "that CUDA has pinned."},
      {.name = "src_memory",
       .field = field<&BufferSettings::src_memory>(),
       .default_text = "auto",
       .help = "The same for initiators alone; auto follows memory."},
      {.name = "dst_memory",
       .field = field<&BufferSettings::dst_memory>(),
       .default_text = "auto",
       .help = "The same for targets alone."},
      {.name = "registration",
       .field = field<&BufferSettings::registration>(),
       .default_text = "auto",
       .precondition = Precondition::gpu_memory,
       .help = "How GPU memory is registered with the NIC; auto tries Data Direct, then dma-buf, "
               "then nvidia-peermem."},
      {.name = "group",
       .field = field<&GpuSettings::group>(),
       .default_text = "auto",
       .precondition = Precondition::groups,
       .help = "Which GPUs work together: all, or those of each host or rail, with the groups "
               "running at once. auto is all for nccl and host for gpu_copy."},
      {.name = "copier",
       .field = field<&GpuSettings::copier>(),
       .default_text = "engine",
       .precondition = Precondition::copies,
       .help = "What moves the bytes of gpu_copy: a copy engine, or a kernel."},
  };
}

}  // namespace fabricmark
