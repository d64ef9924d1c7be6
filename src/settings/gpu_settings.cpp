#include "settings/gpu_settings.hpp"

#include <fmt/core.h>
#include <set>
#include "settings/field.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

std::optional<SettingConflict> check_memory(const Workload& workload) {
  const WorkloadSettings& settings = workload.settings;
  // Where auto has led to TCP, it is the machine that lacks something.
  if (!transport_info(settings.transport).takes_gpu_memory && workload.origins.given("transport")) {
    return SettingConflict{{"src_memory", "dst_memory", "memory"},
                           fmt::format("{} has only host memory; use transport rc, uc or ud",
                                       name_of(settings.transport))};
  }
  if (settings.verbs.inline_size > 0 && sends_from_gpu(settings))
    return SettingConflict{{"inline"},
                           "the CPU cannot copy from GPU memory into a request; remove it"};
  if (settings.buffers.huge_pages && !uses_memory(settings, Memory::host))
    return SettingConflict{{"huge_pages"}, "is for host memory, which neither end has; remove it"};
  if (settings.load.lockstep && settings.verbs.srq == true &&
      memory_at(settings, true) != memory_at(settings, false)) {
    return SettingConflict{{"srq"},
                           "in lock-step it would mix the two ends' memories; turn it off"};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_transport(const WorkloadSettings& settings) {
  const Traffic traffic = transport_info(settings.transport).traffic;
  if (traffic == Traffic::collectives && reduces(settings.op) &&
      settings.size % element_size != 0) {
    return SettingConflict{
        {"size"}, fmt::format("{} sums floats; make size a multiple of 4", name_of(settings.op))};
  }
  if (follows_pattern(settings) && settings.pattern.name == "uniform_random") {
    return SettingConflict{
        {"pattern"},
        "NCCL needs to know each message's source beforehand, which uniform_random "
        "does not tell; use permutation or all_to_all"};
  }
  if (traffic == Traffic::copies && settings.gpu.group == Grouping::rail)
    return SettingConflict{{"group"}, "copies do not use rails; choose host or all"};
  if (settings.validate && settings.depth > 1)
    return SettingConflict{{"depth"},
                           "validate checks each result before the next operation; remove it"};
  return std::nullopt;
}

}  // namespace

std::vector<Setting> gpu_settings() {
  return {
      {.name = "gpus",
       .field = field<&RunSettings::gpus>(),
       .kind = Kind::names,
       .help = "The GPU of each rail, in the order of devices, by PCI address or CUDA's number. "
               "Default: the nearest to its NIC, which a virtual machine may hide."},
      {.name = "optional",
       .field = field<&WindowSettings::optional>(),
       .kind = Kind::flag,
       .fallback = "false",
       .help = "Where the hosts lack what the test needs, such as a GPU, or a flag rules it out, "
               "skip it with the reason "
               "and without a warning. The uplinks schedule then runs even without a topology."},
      {.name = "gpu_start_timeout",
       .field = field<&WindowSettings::gpu_start_timeout>(),
       .kind = Kind::duration,
       .fallback = "auto",
       .least = second,
       .most = 86400 * second,
       .help = "How long CUDA may take to start, and NCCL to connect. auto is 3 minutes, and for "
               "NCCL 0.1 s more for each member and 0.5 s for each peer of a send or receive."},
      {.name = "memory",
       .field = field<&BufferSettings::memory>(),
       .kind = Kind::choice,
       .fallback = "host",
       .choices = {"host", "gpu", "pinned"},
       .help = "Where a verbs workload's buffers are. gpu is GPUDirect RDMA; pinned is host memory "
               "that CUDA has pinned."},
      {.name = "src_memory",
       .field = field<&BufferSettings::src_memory>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Memory>(),
       .help = "The same for initiators alone; auto follows memory."},
      {.name = "dst_memory",
       .field = field<&BufferSettings::dst_memory>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Memory>(),
       .help = "The same for targets alone."},
      {.name = "registration",
       .field = field<&BufferSettings::registration>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Registration>(),
       .needs = Precondition::gpu_memory,
       .help = "How GPU memory is registered with the NIC; auto tries Data Direct, then dma-buf, "
               "then nvidia-peermem."},
      {.name = "group",
       .field = field<&GpuSettings::group>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Grouping>(),
       .needs = Precondition::groups,
       .help = "Which GPUs work together: all, or those of each host or rail, with the groups "
               "running at once. auto is all for nccl and host for gpu_copy."},
      {.name = "copier",
       .field = field<&GpuSettings::copier>(),
       .kind = Kind::choice,
       .fallback = "engine",
       .choices = all_names<Copier>(),
       .needs = Precondition::copies,
       .help = "What moves the bytes of gpu_copy: a copy engine, or a kernel."},
  };
}

bool is_idle_on_gpus(const Setting& setting, const WorkloadSettings& workload) {
  static const std::set<std::string> of_lanes{
      "mix",        "measure",     "qps",      "threads",       "batch",    "rate",
      "total_rate", "search_loss", "burst_on", "burst_off",     "lockstep", "memory",
      "src_memory", "dst_memory",  "arrivals", "traffic_class", "dscp",     "ecn"};
  static const std::set<std::string> of_patterns{"pattern", "bidirectional", "rails",    "to",
                                                 "senders", "flow_list",     "schedule", "rounds"};
  return !has_flows(workload.transport) &&
         (of_lanes.contains(setting.name) ||
          (!follows_pattern(workload) && of_patterns.contains(setting.name)));
}

std::optional<SettingConflict> check_gpu_settings(const Workload& workload) {
  if (!has_flows(workload.settings.transport)) return check_transport(workload.settings);
  return needs_gpu(workload.settings) ? check_memory(workload) : std::nullopt;
}

}  // namespace fabricmark
